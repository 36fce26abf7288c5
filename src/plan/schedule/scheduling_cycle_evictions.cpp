// The part of SchedulingCycle that evicts: as kube-scheduler does for CPU, memory and the like, and
// as Tranche's controller does for devices.

#include <algorithm>

#include "plan/schedule/preemption.h"
#include "plan/schedule/scheduling_cycle.h"

namespace tranche::plan {
namespace {

Evictions recordOf(const Room& room, Eviction why, const Cluster& cluster) {
  const auto onNode = [](const Pod& pod, const std::string& node) {
    return PodOnNode{qualifiedName(pod.outcome.ns, pod.outcome.name), node, pod.stored()};
  };
  const Pod& first = *room.pods.front().pod;
  Evictions record{.why = why, .subject = first.subject(), .position = first.outcome.position};
  for (const Assignment& each : room.pods) {
    record.pods.push_back(onNode(*each.pod, cluster.nodes[each.node].metadata.name));
  }
  for (const Pod* pod : room.victims) record.victims.push_back(onNode(*pod, pod->outcome.node));
  for (const Pod* pod : room.turns) record.turns.push_back(onNode(*pod, record.pods.front().node));
  return record;
}

}  // namespace

/// Evicts pods of lower priority if that lets the pod fit, and returns the node that they leave.
std::optional<std::size_t> SchedulingCycle::preemptFor(const Pod& pod,
                                                       const scheduler::Demand& demand) {
  // An eviction cannot be undone, as the placements of a rehearsal or of a gang must be.
  if (rehearsing_ || cluster_.observing || pod.gang || pod.priority <= lowestBoundPriority_ ||
      !admission_.mayPreempt(*pod.spec)) {
    return std::nullopt;
  }
  if (!preemption_) {
    preemption_.emplace(
        scheduler_, startOrder(cluster_),
        disruptionBudgetsIn(cluster_, scheduler::DisruptionBudgets::ReadBy::kScheduler));
  }
  const auto victims = preemption_->findVictims(demands_.infoOf(pod), demand);
  if (!victims) return std::nullopt;
  for (const scheduler::PodInfo* info : victims->pods)
    preempt(cluster_.pods[info->id], pod, std::nullopt);
  ++deallocations_;
  return victims->node;
}

bool SchedulingCycle::makeRoomFor(std::span<Pod* const> pods) {
  using enum Eviction;
  // The least harm comes first. An idle pod loses no work, and one that is moved runs again.
  for (const Eviction why : {kMoveByHand, kIdle, kMove, kPreemption}) {
    if (!mayEvictFor(pods, why)) continue;
    if (!roomFinder_) {
      roomFinder_.emplace(cluster_, scheduler_, demands_);
      for (const scheduler::PodInfo* victim : preempted_) roomFinder_->notePreempted(*victim);
    }
    const std::vector<const Pod*> waiting(pods.begin(), pods.end());
    if (const std::optional<Room> room = roomFinder_->find(waiting, why)) {
      carryOut(*room, why);
      return true;
    }
  }
  return false;
}

/// The tests that need no search. EvictionRules has the others.
bool SchedulingCycle::mayEvictFor(std::span<Pod* const> pods, Eviction why) const {
  if (rehearsing_ || (cluster_.observing && why != Eviction::kMoveByHand)) return false;
  const auto mayPreempt = [this](const Pod* pod) {
    return pod->priority > lowestBoundPriority_ && admission_.mayPreempt(*pod->spec);
  };
  const auto isOn = [&] {
    switch (why) {
      case Eviction::kMoveByHand: return !cluster_.movesByHandFor.empty();
      case Eviction::kIdle: return evictsIdlePodsAnywhere_;
      case Eviction::kMove: return defragmentsAnywhere_;
      case Eviction::kPreemption: return preemptsAnywhere_ && std::ranges::all_of(pods, mayPreempt);
    }
    return false;
  };
  return isOn() && std::ranges::all_of(
                       pods, [this](const Pod* pod) { return checkSchedulable(*pod).has_value(); });
}

void SchedulingCycle::carryOut(const Room& room, Eviction why) {
  const auto editable = [this](const Pod* pod) -> Pod& {
    return cluster_.pods[demands_.infoOf(*pod).id];
  };
  Evictions record = recordOf(room, why, cluster_);
  for (const Pod* pod : room.terminating) {
    evict(editable(pod));
    replaceVictim(editable(pod), false, cluster_);
  }
  for (const Pod* pod : room.victims) {
    Pod& victim = editable(pod);
    if (!isMove(why)) {
      preempt(victim, *room.pods.front().pod, why);
      continue;
    }
    evict(victim);
    replaceVictim(victim, true, cluster_);
    victim.outcome.movedFor = record.pods.front().name;
  }
  ++deallocations_;

  for (const Pod* pod : room.turns) bindOn(editable(pod), room.pods.front().node);
  for (const Assignment& each : room.pods) {
    if (room.turns.empty()) bindOn(editable(each.pod), each.node);
  }
  for (const Assignment& each : room.destinations) {
    Pod& moved = editable(each.pod);
    if (!moved.outcome.bound()) place(moved);
    record.destinations.push_back(moved.outcome.bound() ? moved.outcome.node
                                                        : cluster_.nodes[each.node].metadata.name);
    if (!moved.outcome.bound()) replacements_.push_back(&moved);
  }
  cluster_.evictions.push_back(std::move(record));
}

/// For a pod that a trial has shown to fit there.
void SchedulingCycle::bindOn(Pod& pod, std::size_t node) {
  const scheduler::Demand demand = demands_.of(pod);
  scheduler::Fit fit{node};
  scheduler_.filterOn(demands_.infoOf(pod), demand, node, &fit.allocations);
  pod.heldByGang = false;
  allocateAndBind(pod, demand, std::move(fit));
}

void SchedulingCycle::preempt(Pod& victim, const Pod& preemptor,
                              std::optional<Eviction> byController) {
  const scheduler::PodInfo& info = demands_.infoOf(victim);
  preempted_.push_back(&info);
  if (preemption_) preemption_->noteEvicted(info);
  if (roomFinder_) roomFinder_->notePreempted(info);
  recordPreemption(victim, preemptor, byController, cluster_);
  evict(victim);
  if (!replaceVictim(victim, false, cluster_)) return;
  replacements_.push_back(&victim);
  if (byController == Eviction::kIdle) {
    cluster_.replacingIdlePods.insert(qualifiedName(victim.outcome.ns, victim.outcome.name));
  }
}

void SchedulingCycle::evict(Pod& victim) {
  if (const auto node = cluster_.findNode(victim.outcome.node)) {
    snapshot_.removePod(demands_.infoOf(victim), *node);
  }
  if (!victim.outcome.alreadyRunning) {
    std::erase_if(bindings_, [&](const Binding& binding) { return binding.pod == &victim; });
  }
  for (Claim* claim : victim.claims) {
    std::erase(claim->reservedFor, victim.outcome.name);
    if (claim->reservedFor.empty() && claim->allocation) deallocate(*claim);
  }
}

}  // namespace tranche::plan
