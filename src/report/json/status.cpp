#include <cmath>
#include <utility>

#include "api/encode.h"
#include "gpu/device_status.h"
#include "report/data.h"
#include "report/json/json.h"
#include "report/pools.h"

namespace tranche::report {
namespace {

using document::Mapping;
using document::Node;
using document::Sequence;

Node holdingData(const planner::Holding& holding) {
  Node data = Mapping{{"namespace", holding.ns()}};
  if (!holding.claim.empty()) data.set("claim", holding.claimName());
  data.set("pods", listOf(holding.pods, [](const auto* pod) { return pod->name; }));
  if (!holding.migDevice.empty()) {
    data.set("device", holding.migDevice);
    data.set("profile", holding.migProfile);
  }
  if (!holding.consumed.empty()) data.set("consumed", api::encode(holding.consumed));
  if (holding.adminAccess) data.set("adminAccess", true);
  if (holding.measurement) data.set("use", gpu::encode(*holding.measurement));
  return data;
}

Node instanceData(const planner::MigInstance& instance) {
  return Mapping{{"device", instance.device},
                 {"profile", instance.profile},
                 {"memory", instance.memory.toString()},
                 {"held", instance.held}};
}

Node taintData(const api::Taint& taint) {
  return Mapping{{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}};
}

Node roomData(const planner::Room& room) {
  Node data = Mapping{{"whole", room.whole}};
  if (!room.share.empty()) data.set("share", api::encode(room.share));
  data.set("migProfiles", listOf(room.migProfiles));
  return data;
}

std::string_view kindName(planner::DeviceUsage::Kind kind) {
  switch (kind) {
    case planner::DeviceUsage::Kind::kExclusive: return "Exclusive";
    case planner::DeviceUsage::Kind::kShared: return "Shared";
    case planner::DeviceUsage::Kind::kMig: return "MIG";
    case planner::DeviceUsage::Kind::kDevicePlugin: return "DevicePlugin";
  }
  return {};
}

Node deviceData(const planner::NodeUsage& node, const planner::DeviceUsage& device) {
  return Mapping{{"node", node.name},
                 {"driver", device.driver},
                 {"pool", device.pool},
                 {"device", device.name},
                 {"product", device.product},
                 {"kind", kindName(device.kind)},
                 {"capacity", api::encode(device.capacity)},
                 {"free", api::encode(planner::freeCapacity(device))},
                 {"holders", listOf(device.holdings, holdingData)},
                 {"migLayout", listOf(device.migLayout, instanceData)},
                 {"taints", listOf(device.taints, taintData)},
                 {"fits", roomData(device.room.value_or(planner::Room()))}};
}

Node nodeData(const planner::NodeUsage& node) {
  return Mapping{{"name", node.name}, {"obstacles", listOf(node.obstacles)}};
}

Node namespaceData(const planner::NamespaceUsage& total) {
  return Mapping{{"name", total.name},
                 {"gpus", std::round(total.gpus * 1000) / 1000},
                 {"memory", total.memory.toString()},
                 {"claims", total.claims},
                 {"pods", total.pods},
                 {"pending", total.pending},
                 {"queued", total.queued}};
}

}  // namespace

void writeJson(const planner::Status& status, const Sink& sink) {
  Sequence nodes;
  Sequence devices;
  for (const planner::NodeUsage& node : status.nodes) {
    if (!node.name.empty()) nodes.push_back(nodeData(node));
    for (const planner::DeviceUsage& device : node.devices)
      devices.push_back(deviceData(node, device));
  }
  sink("{");
  writeMembers(status.plan, sink);
  writeList("nodes", nodes, std::identity(), sink);
  writeList("devices", devices, std::identity(), sink);
  writeList("namespaces", status.namespaces, namespaceData, sink);
  writeList("pools", status.pools, poolData, sink);
  sink("\n}\n");
}

}  // namespace tranche::report
