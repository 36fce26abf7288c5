#include "plan/schedule/scheduling_cycle.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "gpu/publish/placeholders.h"
#include "plan/admit/pod_volumes.h"
#include "plan/schedule/reasons.h"
#include "scheduler/plugins/plugins.h"
#include "scheduler/volumes/binder.h"

namespace tranche::plan {
namespace {

using scheduler::Rejection;

bool reserves(const Pod& pod, const Claim& claim) {
  return std::ranges::count(claim.reservedFor, pod.outcome.name) > 0;
}

void reserve(const Pod& pod, Claim& claim) {
  if (!reserves(pod, claim)) claim.reservedFor.push_back(pod.outcome.name);
}

}  // namespace

/// What holds a pod back before any node is looked at.
Result<> SchedulingCycle::checkSchedulable(const Pod& pod) const {
  if (!pod.spec->schedulingGates.empty()) {
    return fail(fmt::format("It waits until its scheduling gate is removed: {}.",
                            join(pod.spec->schedulingGates, ", ")));
  }
  for (const Claim* claim : pod.claims) {
    if (claim->reservedFor.size() >= api::kMaxReservedFor && !claim->ofGroup &&
        !reserves(pod, *claim)) {
      return fail(
          fmt::format("ResourceClaim {} is already reserved for {} pods, which is the maximum.",
                      claim->name, api::kMaxReservedFor));
    }
    if (claim->allocation) continue;
    for (const api::DeviceRequest& request : claim->devices->requests) {
      for (const api::DeviceSubRequest& alternative : request.alternatives) {
        if (cluster_.findClass(alternative.deviceClassName) != nullptr) continue;
        return fail(fmt::format("Request {} names DeviceClass {}, which does not exist.",
                                request.name, alternative.deviceClassName));
      }
    }
  }
  return checkVolumeClaims(pod);
}

SchedulingCycle::SchedulingCycle(Admission& admission, Cluster& cluster)
    : admission_(admission),
      cluster_(cluster),
      scheduler_(viewOf(cluster)),
      demands_(cluster, snapshot_),
      findings_(cluster) {
  for (const auto& [_, scheduling] : cluster.scheduling) {
    preemptsAnywhere_ |= scheduling.preemption;
    defragmentsAnywhere_ |= scheduling.defragment;
    evictsIdlePodsAnywhere_ |= scheduling.idle.action == pool::Idle::Action::kEvict;
  }
  for (const Claim& claim : cluster.claims) {
    if (claim.allocation) scheduler_.hold(*claim.allocation);
  }
  for (Pod& pod : cluster.pods) {
    if (!pod.outcome.alreadyRunning) continue;
    if (const auto node = cluster.findNode(pod.outcome.node)) occupy(pod, *node);
  }
}

void SchedulingCycle::admitToNamedNode(Pod& pod) {
  pod.outcome.node = pod.spec->nodeName;
  const Result<std::size_t> node = kubeletAdmits(pod);
  if (node) return bind({.pod = &pod, .node = *node});
  pod.outcome.status = PodStatus::kFailsToStart;
  pod.outcome.reason = node.error().message;
}

void SchedulingCycle::place(Pod& pod) {
  pod.heldByGang = false;
  awaiting_.erase(&pod);
  if (auto ready = checkSchedulable(pod); !ready) {
    pod.outcome.reason = ready.error().message;
    return;
  }
  scheduler::Demand demand;
  scheduler::Attempt attempt;
  do {
    demand = demands_.of(pod);
    attempt = scheduler_.schedule(demands_.infoOf(pod), demand, findings_.wantsTimeout(pod));
  } while (!attempt.fit && !rehearsing_ && deallocateStrandedClaim(pod, attempt));
  if (const auto node = attempt.fit || attempt.halt ? std::nullopt : preemptFor(pod, demand)) {
    demand = demands_.of(pod);
    demand.onlyNode = node;
    attempt = scheduler_.schedule(demands_.infoOf(pod), demand);
  }
  findings_.noteAttempt(pod, attempt);
  if (attempt.fit) {
    std::vector<std::string> tied = tiedNodesFor(pod, demand);
    allocateAndBind(pod, demand, std::move(*attempt.fit));
    if (pod.outcome.bound()) pod.outcome.tiedNodes = std::move(tied);
    return;
  }
  if (const std::array alone{&pod}; !attempt.halt && !mayBeInGang(pod) && makeRoomFor(alone))
    return;
  for (const auto& [rejection, _] : attempt.rejections) {
    if (scheduler::awaitsOtherPods(rejection.kind)) awaiting_.insert(&pod);
  }
  pod.outcome.reason = whyUnschedulable(attempt, demand, cluster_);
}

void SchedulingCycle::unbindSince(std::size_t count) {
  for (; bindings_.size() > count; bindings_.pop_back()) {
    const Binding& binding = bindings_.back();
    Pod& pod = *binding.pod;
    snapshot_.removePod(demands_.infoOf(pod), binding.node);
    for (Claim* claim : pod.claims) std::erase(claim->reservedFor, pod.outcome.name);
    for (Claim* claim : binding.allocated) deallocate(*claim);
    for (auto* claim : binding.givenVolumes) cluster_.volumeBinder->unreserve(*claim);
    if (binding.madeExtendedClaim) {
      admission_.refund(pod.outcome.ns, *pod.claims.back()->devices, pod.spec);
      pod.claims.pop_back();
    }
    pod.outcome.status = PodStatus::kPending;
    pod.outcome.node.clear();
    pod.outcome.tiedNodes.clear();
    pod.outcome.devicePluginResources.clear();
  }
}

void SchedulingCycle::rehearse(bool on) {
  rehearsing_ = on;
  findings_.mute(on);
}

bool SchedulingCycle::lacksDevices(const Pod& pod) {
  const scheduler::Attempt attempt = scheduler_.schedule(demands_.infoOf(pod), demands_.of(pod));
  return std::ranges::any_of(attempt.rejections, [](const auto& entry) {
    const Rejection& why = entry.first;
    return why.kind == Rejection::Kind::kNoDevices || (why.kind == Rejection::Kind::kInsufficient &&
                                                       why.detail.find('/') != std::string::npos);
  });
}

std::vector<Pod*> SchedulingCycle::bound() const {
  std::vector<Pod*> pods;
  pods.reserve(bindings_.size());
  for (const Binding& binding : bindings_) pods.push_back(binding.pod);
  return pods;
}

std::vector<std::string> SchedulingCycle::tiedNodesFor(const Pod& pod,
                                                       const scheduler::Demand& demand) {
  std::vector<std::string> names;
  if (!listsTiedNodes_ || rehearsing_) return names;
  for (const std::size_t node : scheduler_.rank(demands_.infoOf(pod), demand).best.members()) {
    names.push_back(cluster_.nodes[node].metadata.name);
  }
  if (names.size() == 1) names.clear();
  return names;
}

void SchedulingCycle::occupy(Pod& pod, std::size_t node) {
  const scheduler::PodInfo& info = demands_.infoOf(pod);
  snapshot_.addPod(info, node);
  pod.outcome.devicePluginResources = scheduler::node_resources::fromDevicePlugins(
      info.shape->requests, cluster_.nodes[node], snapshot_);
  for (Claim* claim : pod.claims) reserve(pod, *claim);
  lowestBoundPriority_ = std::min(lowestBoundPriority_, pod.priority);
  findings_.noteBound(pod);
}

void SchedulingCycle::bind(Binding binding) {
  Pod& pod = *binding.pod;
  const std::size_t node = binding.node;
  pod.outcome.status = PodStatus::kScheduled;
  pod.outcome.node = cluster_.nodes[node].metadata.name;
  pod.outcome.reason.clear();
  occupy(pod, node);
  bindings_.push_back(std::move(binding));
  const api::ResourceList& asked = demands_.infoOf(pod).shape->requests.others;
  for (const auto& [resource, _] : asked) {
    if (resource.find('/') != std::string::npos &&
        snapshot_.extended().overlooked(resource, asked, cluster_.nodes[node])) {
      findings_.noteOverlooked(pod, resource);
    }
  }
}

Result<std::size_t> SchedulingCycle::kubeletAdmits(const Pod& pod) {
  const std::string& name = pod.spec->nodeName;
  const auto node = cluster_.findNode(name);
  if (!node) return fail(fmt::format("Its nodeName is {}, and there is no such node.", name));
  if (!pod.outcome.reason.empty()) return fail(pod.outcome.reason);
  TRANCHE_CHECK(checkVolumeClaims(pod));

  scheduler::Demand demand = demands_.of(pod);
  if (!demand.unallocated.empty() ||
      !snapshot_.extended().claimFor(*pod.spec, cluster_.nodes[*node]).requests.empty()) {
    return fail(
        "It sets nodeName, which bypasses the scheduler, so nothing allocates its devices; "
        "select the node by its kubernetes.io/hostname label instead.");
  }
  // The kubelet runs only the filters that look at its own node, and ignores NoSchedule taints.
  api::PodSpec spec = *pod.spec;
  spec.tolerations.push_back({.op = api::Toleration::Operator::kExists, .effect = "NoSchedule"});
  const scheduler::Shape shape{&spec, demand.shape->requests};
  demand.shape = &shape;
  if (const auto rejection = scheduler::filter(demand, snapshot_.nodeInfo(*node), snapshot_)) {
    return fail(fmt::format("Node {} {}.", name, describe(*rejection)));
  }
  return *node;
}

/// The scheduler gives up an allocation that keeps a pod off a node, if no other pod uses it.
bool SchedulingCycle::deallocateStrandedClaim(const Pod& pod, const scheduler::Attempt& attempt) {
  for (Claim* claim : pod.claims) {
    const bool unused = claim->reservedFor.size() == (reserves(pod, *claim) ? 1U : 0U);
    if (!unused || !attempt.rejections.contains({Rejection::Kind::kClaimElsewhere, claim->name})) {
      continue;
    }
    deallocate(*claim);
    claim->reservedFor.clear();
    ++deallocations_;
    return true;
  }
  return false;
}

void SchedulingCycle::deallocate(Claim& claim) {
  scheduler_.deallocate(*claim.allocation);
  ranks_.release(*claim.allocation);
  claim.allocation.reset();
}

void SchedulingCycle::allocateAndBind(Pod& pod, const scheduler::Demand& demand,
                                      scheduler::Fit fit) {
  for (const api::AllocationResult& allocation : fit.allocations) {
    if (auto allowed = gpu::checkNoPlaceholder(allocation); !allowed) {
      pod.outcome.reason = std::move(allowed.error().message);
      return;
    }
  }
  Binding binding{.pod = &pod,
                  .node = fit.node,
                  .madeExtendedClaim = fit.allocations.size() > demand.unallocated.size()};
  if (binding.madeExtendedClaim) {
    if (auto added = addExtendedClaim(pod, fit.node); !added) {
      pod.outcome.reason = fmt::format("The claim for its extended resources would be refused: {}.",
                                       added.error().message);
      return;
    }
  }
  auto allocation = fit.allocations.begin();
  for (Claim* claim : pod.claims) {
    if (claim->allocation) continue;
    claim->allocation = std::move(*allocation++);
    scheduler_.hold(*claim->allocation);
    ranks_.hold(*claim->allocation);
    binding.allocated.push_back(claim);
  }
  if (!pod.volumeClaims.empty()) {
    binding.givenVolumes = cluster_.volumeBinder->reserve(pod.volumeClaims, fit.node);
  }
  bind(std::move(binding));
}

Result<> SchedulingCycle::addExtendedClaim(Pod& pod, std::size_t node) {
  api::ResourceClaim made{
      .metadata = {.name = pod.outcome.name + "-extended-resources",
                   .ns = pod.outcome.ns,
                   .origin = {pod.outcome.position}},
      .devices = snapshot_.extended().claimFor(*pod.spec, cluster_.nodes[node])};
  TRANCHE_CHECK(admission_.charge(pod.outcome.ns, made.devices, pod.spec));
  const api::ResourceClaim& kept = cluster_.extendedClaims.emplace_back(std::move(made));
  pod.claims.push_back(&cluster_.claims.emplace_back(Claim{.name = kept.metadata.name,
                                                           .source = &kept.metadata,
                                                           .devices = &kept.devices,
                                                           .forExtendedResources = true}));
  return {};
}

}  // namespace tranche::plan
