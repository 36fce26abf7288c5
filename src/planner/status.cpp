#include "planner/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "allocator/allocator.h"
#include "base/text.h"
#include "plan/cluster.h"
#include "plan/explanation.h"
#include "planner/room.h"
#include "pool/membership.h"

namespace tranche::planner {
namespace {

std::vector<PoolUsage> poolUsage(const plan::Inputs& inputs) {
  std::vector<PoolUsage> pools;
  if (inputs.pools().empty()) return pools;
  for (pool::PoolStatus& status : pool::statusesOf({.pools = inputs.pools(),
                                  .nodes = inputs.all<api::Node>(),
                                  .slices = inputs.all<api::ResourceSlice>(),
                                  .claims = inputs.all<api::ResourceClaim>(),
                                  .classes = inputs.all<api::DeviceClass>()})) {
    const pool::GPUPool& spec = *pool::findPool(inputs.pools(), status.name);
    pools.push_back({spec, std::move(status)});
  }
  return pools;
}

std::shared_ptr<const plan::Explanation> bareExplanation(plan::Cause cause) {
  return std::make_shared<const plan::Explanation>(plan::Explanation{.cause = cause});
}

/// The node knows better than the plan what was prepared, what holds it, and what failed.
void correctBound(plan::PlannedPod& pod, const Remarks& remarks) {
  for (plan::PlannedDevice& device : pod.devices)
    device.enforcement = remarks.ofDriver(pod, device);
  if (remarks.prepared(pod)) {
    pod.status = plan::PodStatus::kScheduled;
    pod.reason.clear();
    pod.explanation.reset();
  }
  const std::string_view failure = remarks.ofKubelet(pod);
  if (failure.empty() || pod.status == plan::PodStatus::kFailsToStart) return;
  pod.status = plan::PodStatus::kFailsToStart;
  pod.reason = fmt::format("The kubelet says: {}", failure);
  pod.explanation = bareExplanation(plan::Cause::kRefusedByNode);
}

/// Where the plan cannot tell why a pod waits, the scheduler's own words are the best there is.
void correctUnbound(plan::PlannedPod& pod, const Observations& observations) {
  const bool blind = !observations.unreadable.empty();
  if (!pod.bound() && !blind) return;
  if (pod.bound()) unbind(pod);
  if (blind) {
    pod.reason = fmt::format("It is not bound, and finding out why would require reading {}.",
                             join(observations.unreadable, " and "));
    pod.explanation = bareExplanation(plan::Cause::kUnknown);
  }
  if (const std::string_view said = observations.remarks.ofScheduler(pod); !said.empty()) {
    pod.reason += fmt::format(" The scheduler last said: {}", said);
  }
}

/// Puts the allocations that exist in place of the plan's, which adds some and releases others.
void restoreAllocations(plan::Plan& plan, std::vector<api::ResourceClaim> allocated) {
  const auto nameOf = [](const api::ResourceClaim& claim) {
    return plan::qualifiedName(claim.metadata.ns, claim.metadata.name);
  };
  std::map<std::string, bool> used;
  for (const api::ResourceClaim& claim : allocated) used[nameOf(claim)] = false;
  for (plan::PlannedPod& pod : plan.pods) {
    std::erase_if(pod.devices, [&](const plan::PlannedDevice& device) {
      return !used.contains(plan::qualifiedName(pod.ns, device.claim));
    });
    for (const auto& device : pod.devices) used[plan::qualifiedName(pod.ns, device.claim)] = true;
  }
  std::erase_if(allocated, [&](const api::ResourceClaim& claim) { return used[nameOf(claim)]; });
  plan.idleClaims = std::move(allocated);
}

void charge(NamespaceUsage& total, const DeviceUsage& device, const Holding& holding) {
  // Claims that share a MIG instance each lie over all of it.
  const auto sharers =
      holding.migDevice.empty()
          ? 1
          : std::ranges::count(device.holdings, holding.migDevice, &Holding::migDevice);
  total.gpus +=
      holding.extent.size * static_cast<double>(device.gpus) / static_cast<double>(sharers);
  total.memory += reservedMemory(device, holding);
}

void addMeasurements(std::vector<NodeUsage>& nodes, const Remarks& remarks) {
  for (NodeUsage& node : nodes) {
    for (DeviceUsage& device : node.devices) {
      for (Holding& holding : device.holdings) {
        const std::string& name = holding.migDevice.empty() ? device.name : holding.migDevice;
        holding.measurement = remarks.measured(holding.claim, {device.driver, device.pool, name});
      }
    }
  }
}

std::vector<NamespaceUsage> namespaceTotals(const Status& status) {
  std::map<std::string, NamespaceUsage> totals;
  std::set<const plan::PlannedPod*> pods;
  std::set<std::string_view> claims;
  for (const NodeUsage& node : status.nodes) {
    for (const DeviceUsage& device : node.devices) {
      for (const Holding& holding : device.holdings) {
        if (device.gpus == 0 || holding.adminAccess) continue;
        const std::string& claim = holding.claim;
        NamespaceUsage& total = totals[std::string(holding.ns())];
        for (const plan::PlannedPod* pod : holding.pods) total.pods += pods.insert(pod).second;
        total.claims += !claim.empty() && claims.insert(claim).second;
        charge(total, device, holding);
      }
    }
  }
  for (const plan::PlannedPod& pod : status.plan.pods) {
    if (pod.status == plan::PodStatus::kPending) ++totals[pod.ns].pending;
    if (pod.status == plan::PodStatus::kQueued) ++totals[pod.ns].queued;
  }
  std::vector<NamespaceUsage> list;
  for (auto& [name, total] : totals) list.emplace_back(std::move(total)).name = name;
  return list;
}

}  // namespace

void unbind(plan::PlannedPod& pod) {
  std::string reason = fmt::format("It is not bound yet; there is room on node {}.", pod.node);
  if (pod.status == plan::PodStatus::kFailsToStart) {
    reason += " It would fail to start there. " + pod.reason;
  } else {
    pod.explanation = bareExplanation(plan::Cause::kWaiting);
  }
  pod.reason = std::move(reason);
  pod.status = plan::PodStatus::kPending;
  pod.node.clear();
  pod.devices.clear();
  pod.devicePluginResources.clear();
}

std::string taintPhrase(const api::Taint& taint) {
  return taint.key + (taint.value.empty() ? "" : "=" + taint.value) + ":" + taint.effect;
}

Result<Status> status(plan::Admitted admitted, const Observations& observations,
                      const Options& options) {
  admitted.observing = true;
  const plan::Inputs& inputs = admitted.inputs;
  const auto classes = inputs.copies<api::DeviceClass>();
  const auto taintRules = inputs.copies<api::DeviceTaintRule>();
  auto allocated = inputs.copies<api::ResourceClaim>();
  std::erase_if(allocated, [](const api::ResourceClaim& claim) { return !claim.allocation; });

  Status status;
  status.pools = poolUsage(inputs);
  TRANCHE_TRY(status.plan, plan(std::move(admitted), options));
  allocator::Allocator allocator(status.plan.release, status.plan.slices, classes, taintRules);
  for (const api::ResourceClaim& claim : allocated) allocator.hold(*claim.allocation);

  for (plan::PlannedPod& pod : status.plan.pods) {
    pod.alreadyRunning ? correctBound(pod, observations.remarks)
                       : correctUnbound(pod, observations);
  }
  restoreAllocations(status.plan, std::move(allocated));
  status.nodes = deviceUsage(status.plan);
  addMeasurements(status.nodes, observations.remarks);
  addRoom(status.plan, allocator, status.nodes);
  status.namespaces = namespaceTotals(status);
  return status;
}

}  // namespace tranche::planner
