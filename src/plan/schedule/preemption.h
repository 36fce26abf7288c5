#pragma once

#include "plan/cluster.h"
#include "scheduler/preemption/preemption.h"

// What preemption needs to know of a plan's pods, and what becomes of its victims.
namespace tranche::plan {

/// The place of each pod in the order of starting. Pods that have not started come last.
std::vector<std::int64_t> startOrder(const Cluster& cluster);
scheduler::DisruptionBudgets disruptionBudgetsIn(const Cluster& cluster,
                                                 scheduler::DisruptionBudgets::ReadBy reader);

/// Whether the scheduler has made the claim for this pod, so that it goes when the pod does.
bool isForExtendedResources(const Claim& claim, const Pod& pod);

void recordPreemption(const Pod& victim, const Pod& preemptor, std::optional<Eviction> byController,
                      Cluster& cluster);

/// For a pod that has left its node and its claims. If another pod would be made in its place,
/// `victim` becomes that pod and this returns true. Whoever moves a pod makes sure of that.
bool replaceVictim(Pod& victim, bool moved, Cluster& cluster);

/// Removes the victims that nothing replaced, and adds a finding for each workload for which pods
/// are evicted. It moves the cluster's pods, so call it last.
void concludePreemptions(Cluster& cluster);

}  // namespace tranche::plan
