#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "plan/eviction/node_search.h"

namespace tranche::plan {

/// What makes a pod fit, or all the waiting pods of a gang.
struct Room {
  std::vector<Assignment> pods;
  std::vector<const Pod*> victims;
  std::vector<const Pod*> terminating;   ///< They must be gone too, but are leaving anyway.
  std::vector<Assignment> destinations;  ///< Of the victims' replacements, if they are moved.
  std::vector<const Pod*> turns;         ///< See Clearing.
};

/// The decision behind preemption for devices, the eviction of idle pods, and defragmentation. The
/// plan carries it out, `explain` proposes it, and the controller follows the plan.
class RoomFinder {
 public:
  RoomFinder(const Cluster& cluster, scheduler::Scheduler& scheduler, Demands& demands);

  /// For a pod that fits no node, or a gang that does not fit as a whole. It leaves the scheduler
  /// as it was.
  std::optional<Room> find(std::span<const Pod* const> pods, Eviction why);
  /// Call it for each pod that is preempted, by whomever.
  void notePreempted(const scheduler::PodInfo& victim) {
    if (context_.budgets.evict(victim.id)) shortlists_.clear();
  }

 private:
  /// The nodes that may be able to take pods of one kind, by the least that each would cost.
  struct Shortlist {
    std::set<EvictionCost> costs;
    std::map<std::size_t, EvictionCost> costOfNode;
    scheduler::NodeSet stale;
    std::size_t changesSeen = 0;

    void set(std::size_t node, const std::optional<EvictionCost>& cost);
  };

  std::optional<Clearing> cheapestClearing(Need need);
  Shortlist& shortlistFor(const Need& need);
  std::optional<Room> findForGang(std::span<const Pod* const> pods, std::int32_t priority,
                                  Eviction why);
  void spareNeedless(Room& room, std::int32_t priority, Eviction why);
  bool fitsWithout(const Room& room, std::span<const Pod* const> victims);

  EvictionContext context_;
  std::map<std::tuple<Eviction, std::int32_t, scheduler::Demand>, Shortlist> shortlists_;
  /// The snapshot's changes, less those that searches have made and undone.
  std::vector<std::size_t> changes_;
  std::size_t snapshotChangesSeen_ = 0;
};

}  // namespace tranche::plan
