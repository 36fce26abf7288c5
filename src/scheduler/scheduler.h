#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "scheduler/candidates.h"
#include "scheduler/plugins/room_index.h"
#include "scheduler/snapshot.h"
#include "scheduler/tie_breaker.h"

namespace tranche::scheduler {

/// A node for a pod, and the devices that the pod gets there.
struct Fit {
  std::size_t node = 0;
  /// One for each unallocated claim, and then one for the extended resources, if DRA serves them.
  DeviceAllocator::Allocations allocations;
  std::vector<const allocator::Fault*> faults;  ///< Those that changed the choice of devices.
};

/// What comes of one attempt to find a pod a node.
struct Attempt {
  std::optional<Fit> fit;
  /// The node at which the attempt was given up, and why.
  std::optional<std::pair<std::size_t, Halt>> halt;
  /// How many nodes give each reason. Only if there is no fit.
  std::map<Rejection, std::size_t> rejections;
  std::vector<const allocator::Fault*> faults;  ///< Those for which nodes were ruled out.
  /// A node on which the real scheduler would run out of time. Only if that was asked for.
  std::optional<std::pair<std::size_t, allocator::Timeout>> timeout;
};

/// kube-scheduler's choice of a node and of devices for one pod at a time. It changes nothing by
/// itself: the caller adds the pod to the snapshot and holds its allocations, or does not.
class Scheduler {
 public:
  explicit Scheduler(ClusterView cluster) : snapshot_(std::move(cluster)) {}

  Snapshot& snapshot() { return snapshot_; }
  TieBreaker& tieBreaker() { return tieBreaker_; }
  void hold(const api::AllocationResult& allocation) { devices_.hold(allocation); }
  /// Pass the same object that Demands named, if any did.
  void deallocate(const api::AllocationResult& allocation);

  /// Runs all filters and scores. The estimate of a timeout can take a while.
  Attempt schedule(const PodInfo& pod, const Demand& demand, bool estimateTimeout = false);
  /// Runs all filters on one node. If they pass, `allocations` gets what a Fit would have.
  NodeResult filterOn(const PodInfo& pod, const Demand& demand, std::size_t node,
                      DeviceAllocator::Allocations* allocations = nullptr);
  /// Whether the node's free devices do not suffice, whatever else it has.
  bool lacksDevicesOn(const Demand& demand, std::size_t node);

  struct Ranked {
    NodeSet feasible;
    NodeSet best;  ///< Those that tie for the highest score.
  };
  /// The nodes among which schedule() chooses. It takes no shortcut.
  Ranked rank(const PodInfo& pod, const Demand& demand);

 private:
  Candidates& candidatesFor(const Demand& demand);
  Ranking rankOnce(const Demand& demand, const NodeSet& nodes) const;
  std::optional<Attempt> obviousAttempt(const PodInfo& pod, const Demand& demand,
                                        Exclusions exclusions);
  std::optional<Fit> firstFit(const Demand& demand, const Offer& offer, const Ranking& ranking,
                              ScoredNodes feasible);
  std::optional<Fit> chooseFit(const PodInfo& pod, const Demand& demand, const Ranking& ranking,
                               const NodeSet& feasible);

  Snapshot snapshot_;
  DeviceAllocator devices_{snapshot_};
  RoomIndex rooms_{snapshot_, devices_};
  TieBreaker tieBreaker_;
  std::map<Demand, Candidates> candidates_;
  std::size_t resultsKept_ = 0;
  std::unordered_set<const api::AllocationResult*> namedInCandidates_;
  std::unordered_set<const Shape*> shapesRanked_;
};

}  // namespace tranche::scheduler
