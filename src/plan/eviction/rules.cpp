#include "plan/eviction/rules.h"

#include <algorithm>
#include <array>

#include "api/lifecycle.h"
#include "pool/idle.h"
#include "workload/gang.h"

namespace tranche::plan {
namespace {

/// Whether its controller makes another pod at no cost. A Job counts an eviction as a failure.
bool isReplica(const Pod& pod) {
  // The last three are known from their manifests, and make their pods through one of the others.
  constexpr auto kKinds =
      std::to_array<std::string_view>({"ReplicaSet", "ReplicationController", "StatefulSet",
                                       "Deployment", "InferenceService", "Notebook"});
  if (pod.status == nullptr) return std::ranges::count(kKinds, pod.entry->kind()) > 0;
  const api::OwnerReference* owner = api::controllerOf(*pod.metadata);
  return owner != nullptr && owner->controller && std::ranges::count(kKinds, owner->kind) > 0;
}

bool canMove(const Pod& pod) {
  const auto mark = pod.metadata->annotations.find(kDoNotMoveAnnotation);
  return (mark == pod.metadata->annotations.end() || mark->second != "true") && !mayBeInGang(pod) &&
         !pod.daemonNode;
}

}  // namespace

bool mayBeInGang(const Pod& pod) {
  return pod.gang && (pod.gang->missing || pod.gang->minMembers > 1);
}

EvictionRules::EvictionRules(const Cluster& cluster) : cluster_(cluster), kueue_(*cluster.inputs) {
  for (const Pod& pod : cluster.pods) {
    if (mayBeInGang(pod)) gangs_[pod.gang->key].push_back(&pod);
    if (!pod.outcome.owner.empty() && isIdle(pod)) workloadsWithIdlePods_.insert(pod.outcome.owner);
  }
}

bool EvictionRules::makesRoomFor(const Pod& pod, Eviction why) {
  if (!pod.metadata->deletionTimestamp.empty() || (pod.gang && pod.gang->missing)) return false;
  // A scheduler that has nominated a node is making room itself. That is also how a release that
  // preempts for claims (KEP-5690) shows it.
  if (pod.stored() != nullptr && !pod.status->nominatedNodeName.empty()) return false;
  if (why == Eviction::kMoveByHand) {
    return !mayBeInGang(pod) &&
           cluster_.movesByHandFor.contains(qualifiedName(pod.outcome.ns, pod.outcome.name));
  }
  // Another scheduler may have reasons of its own to keep a pod waiting, but gangs often need one.
  if (!mayBeInGang(pod) && !workload::usesDefaultScheduler(*pod.spec)) return false;
  if (why == Eviction::kIdle) {
    // A workload that leaves its GPUs idle needs no more, unless it cannot work until it is whole.
    return !cluster_.replacingIdlePods.contains(qualifiedName(pod.outcome.ns, pod.outcome.name)) &&
           (mayBeInGang(pod) || !workloadsWithIdlePods_.contains(pod.outcome.owner));
  }
  return why == Eviction::kPreemption ? !belongsToKueue(pod) : !mayBeInGang(pod);
}

bool EvictionRules::appliesOn(std::string_view node, Eviction why) const {
  if (why == Eviction::kMoveByHand) return true;
  const auto scheduling = cluster_.scheduling.find(node);
  if (scheduling == cluster_.scheduling.end()) return false;
  if (why == Eviction::kIdle) return scheduling->second.idle.action == pool::Idle::Action::kEvict;
  return why == Eviction::kMove ? scheduling->second.defragment : scheduling->second.preemption;
}

std::vector<const Pod*> EvictionRules::goingWith(const Pod& holder, std::int32_t priority,
                                                 Eviction why) {
  if (!mayEvict(holder, priority, why)) return {};
  if (!mayBeInGang(holder)) return {&holder};
  std::vector<const Pod*> members;
  for (const Pod* member : gangs_.at(holder.gang->key)) {
    if (!member->outcome.bound() || !member->metadata->deletionTimestamp.empty()) continue;
    if (!mayEvict(*member, priority, why)) return {};
    members.push_back(member);
  }
  return members;
}

bool EvictionRules::mayEvict(const Pod& pod, std::int32_t priority, Eviction why) {
  const auto hasGpus = [](const Claim* claim) {
    return claim->allocation && pool::holdsGpus(*claim->allocation);
  };
  if (!pod.outcome.bound() || std::ranges::none_of(pod.claims, hasGpus)) return false;
  if (why == Eviction::kMoveByHand) return pod.outcome.alreadyRunning && canMove(pod);
  // The replacement of a more important pod would take the room straight back.
  if (why == Eviction::kPreemption ? pod.priority >= priority : pod.priority > priority) {
    return false;
  }
  if (why == Eviction::kMove && !(isReplica(pod) && canMove(pod))) return false;
  if (why == Eviction::kIdle && (!isIdle(pod) || pod.outcome.owner.starts_with("DaemonSet/"))) {
    return false;
  }
  return appliesOn(pod.outcome.node, why) && !belongsToKueue(pod);
}

bool EvictionRules::isIdle(const Pod& pod) const {
  if (!pod.outcome.alreadyRunning || pod.status == nullptr) return false;
  const auto scheduling = cluster_.scheduling.find(pod.outcome.node);
  return scheduling != cluster_.scheduling.end() &&
         pool::idleTooLong(*pod.status, pod.claims, scheduling->second.idle);
}

bool EvictionRules::belongsToKueue(const Pod& pod) {
  const auto [known, isNew] = ofKueue_.try_emplace(&pod);
  if (isNew) {
    const auto isKueues = [](const auto& entry) { return entry.first.starts_with(kKueuePrefix); };
    known->second = std::ranges::any_of(pod.metadata->labels, isKueues) ||
                    std::ranges::any_of(pod.metadata->annotations, isKueues) ||
                    kueue_.ofPods(*pod.entry, *pod.metadata);
  }
  return known->second;
}

}  // namespace tranche::plan
