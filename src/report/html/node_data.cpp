#include <algorithm>
#include <cmath>

#include "base/duration.h"
#include "base/text.h"
#include "planner/status.h"
#include "report/device_phrases.h"
#include "report/html/data.h"
#include "report/phrases.h"

namespace tranche::report::html {
namespace {

using document::Mapping;
using document::Node;

/// A part of a device, to more places than a screen or a total shows.
double rounded(double part) { return std::round(part * 1e6) / 1e6; }

Node useData(const planner::DeviceUsage& device, const planner::Holding& holding) {
  if (!holding.measurement) return {};
  const auto part = [&](auto figure) { return partOfReservation(device, holding, figure); };
  const gpu::Use& use = holding.measurement->ofClaim;
  const bool idle = use.idleFor.count() > 0;
  const std::string memory =
      use.memoryBytes ? "uses " + roundedBytes(Quantity(*use.memoryBytes)) : "";
  return Mapping{{"text", usePhrase(holding)},
                 {"brief", idle ? "idle for " + roundedDuration(use.idleFor) : memory},
                 {"idle", idle},
                 {"drawn", part(&gpu::Use::memoryBytes).has_value()},
                 {"used", rounded(part(&gpu::Use::memoryBytes).value_or(0))},
                 {"peak", rounded(part(&gpu::Use::peakMemoryBytes).value_or(0))}};
}

Node sliceData(const planner::DeviceUsage& device, const planner::Holding& holding) {
  const auto& pods = holding.pods;
  const auto failing =
      std::ranges::count(pods, plan::PodStatus::kFailsToStart, &plan::PlannedPod::status);
  // In a status, which alone knows of room, it goes without saying.
  const bool running = !device.room && failing == 0 && !pods.empty() &&
                       std::ranges::all_of(pods, &plan::PlannedPod::alreadyRunning);
  return Mapping{{"namespace", holding.ns()},
                 {"claim", holding.claimName()},
                 {"pods", namesOf(pods)},
                 {"instance", holding.migDevice},
                 {"amount", holdingPhrase(device, holding)},
                 {"held", enforcementPhrase(holding)},
                 {"use", useData(device, holding)},
                 {"start", rounded(holding.extent.start)},
                 {"size", rounded(holding.extent.size)},
                 {"admin", holding.adminAccess},
                 {"running", running},
                 {"fails", failing > 0}};
}

document::Sequence freeInstancesData(const planner::DeviceUsage& device) {
  const auto memory = device.capacity.find("memory");
  const double total = memory == device.capacity.end() ? 0 : memory->second.toDouble();
  document::Sequence instances;
  double end = device.fullness;
  for (const planner::MigInstance& instance : device.migLayout) {
    if (instance.held) continue;
    planner::Extent place = instance.place;
    if (place.size <= 0) place = {end, total > 0 ? instance.memory.toDouble() / total : 0};
    end += place.size;
    instances.emplace_back(Mapping{{"profile", instance.profile},
                                   {"start", rounded(place.start)},
                                   {"size", rounded(place.size)}});
  }
  return instances;
}

Node deviceData(const planner::DeviceUsage& device) {
  const bool plugin = device.kind == planner::DeviceUsage::Kind::kDevicePlugin;
  const auto slice = [&](const planner::Holding& holding) { return sliceData(device, holding); };
  return Mapping{{"name", device.name},
                 {"model", modelPhrase(device)},
                 {"plugin", plugin},
                 {"gpus", device.gpus},
                 {"fullness", rounded(device.fullness)},
                 {"overbooked", device.fullness > 1.001},
                 {"state", statePhrase(device)},
                 {"room", device.room ? roomPhrase(device) : ""},
                 {"taints", listOf(device.taints, planner::taintPhrase)},
                 {"freeInstances", freeInstancesData(device)},
                 {"slices", listOf(device.holdings, slice)}};
}

}  // namespace

Node nodeData(const planner::NodeUsage& node) {
  return Mapping{{"name", node.name},
                 {"obstacles", listOf(node.obstacles)},
                 {"devices", listOf(node.devices, deviceData)}};
}

}  // namespace tranche::report::html
