#include "plan/eviction/room_finder.h"

#include <algorithm>

#include "plan/schedule/preemption.h"

namespace tranche::plan {
namespace {

/// Bounds the memory that shortlists take.
constexpr std::size_t kMostNodesShortlisted = 500'000;

}  // namespace

RoomFinder::RoomFinder(const Cluster& cluster, scheduler::Scheduler& scheduler, Demands& demands)
    : context_{cluster,
               scheduler,
               demands,
               EvictionRules(cluster),
               Trial(cluster, scheduler, demands),
               disruptionBudgetsIn(cluster, scheduler::DisruptionBudgets::ReadBy::kEvictionApi),
               startOrder(cluster),
               dra::DeviceIndex(cluster.slices)} {}

std::optional<Room> RoomFinder::find(std::span<const Pod* const> pods, Eviction why) {
  const auto eligible = [&](const Pod* pod) { return context_.rules.makesRoomFor(*pod, why); };
  if (!std::ranges::all_of(pods, eligible)) return std::nullopt;
  const std::int32_t priority = std::ranges::min(pods, {}, &Pod::priority)->priority;
  if (pods.size() > 1) return findForGang(pods, priority, why);

  std::optional<Clearing> clearing = cheapestClearing({*pods.front(), priority, why});
  if (!clearing) return std::nullopt;
  return Room{{{pods.front(), clearing->cost.ofVictims.node}},
              std::move(clearing->victims),
              std::move(clearing->terminating),
              std::move(clearing->destinations),
              std::move(clearing->turns)};
}

void RoomFinder::Shortlist::set(std::size_t node, const std::optional<EvictionCost>& cost) {
  if (const auto old = costOfNode.extract(node)) costs.erase(old.mapped());
  if (!cost) return;
  costOfNode.emplace(node, *cost);
  costs.insert(*cost);
}

/// Searches the node that promises most, until what it really costs is no more than others promise.
std::optional<Clearing> RoomFinder::cheapestClearing(Need need) {
  Shortlist& shortlist = shortlistFor(need);
  scheduler::Snapshot& snapshot = context_.scheduler.snapshot();
  // The result for a node that is ruled out by pods elsewhere is good for this attempt only.
  scheduler::NodeSet unsettled = scheduler::nodesJudgedByOthers(
      context_.demands.infoOf(need.pod), context_.demands.of(need.pod), snapshot);
  shortlist.stale |= unsettled;
  for (const std::size_t node : shortlist.stale.members()) {
    shortlist.set(node, leastCostOn(node, need, context_));
  }
  shortlist.stale = std::move(unsettled);

  std::optional<Clearing> best;
  while (!shortlist.costs.empty() && (!best || *shortlist.costs.begin() < best->cost)) {
    const std::size_t node = shortlist.costs.begin()->ofVictims.node;
    std::optional<Clearing> clearing = findClearing(node, need, context_);
    shortlist.set(node, clearing ? std::optional(clearing->cost) : std::nullopt);
    if (clearing && (!best || clearing->cost < best->cost)) best = std::move(clearing);
  }
  snapshotChangesSeen_ = snapshot.changes().size();
  return best;
}

RoomFinder::Shortlist& RoomFinder::shortlistFor(const Need& need) {
  const scheduler::Snapshot& snapshot = context_.scheduler.snapshot();
  const std::span<const std::size_t> recent = snapshot.changes().subspan(snapshotChangesSeen_);
  changes_.insert(changes_.end(), recent.begin(), recent.end());
  if (shortlists_.size() * snapshot.size() > kMostNodesShortlisted) shortlists_.clear();

  const auto [entry, isNew] =
      shortlists_.try_emplace({need.why, need.priority, context_.demands.of(need.pod)});
  Shortlist& shortlist = entry->second;
  bool everyNode = isNew;
  for (std::size_t i = shortlist.changesSeen; i < changes_.size() && !everyNode; ++i) {
    everyNode = changes_[i] == scheduler::Snapshot::kEveryNode;
    if (!everyNode) shortlist.stale.insert(changes_[i]);
  }
  shortlist.changesSeen = changes_.size();
  if (everyNode) shortlist.stale = scheduler::NodeSet::firstN(snapshot.size());
  return shortlist;
}

std::optional<Room> RoomFinder::findForGang(std::span<const Pod* const> pods, std::int32_t priority,
                                            Eviction why) {
  Trial& trial = context_.trial;
  Room room;
  const auto evict = [&trial](const std::vector<const Pod*>& some, std::vector<const Pod*>& all) {
    for (const Pod* pod : some) trial.setAbsent(*pod, true);
    all.insert(all.end(), some.begin(), some.end());
  };
  for (const Pod* pod : pods) {
    std::optional<std::size_t> node = trial.place(*pod, std::nullopt);
    if (!node) {
      const auto clearing = cheapestClearing({*pod, priority, why, room.victims});
      if (!clearing) break;
      evict(clearing->victims, room.victims);
      evict(clearing->terminating, room.terminating);
      node = trial.place(*pod, clearing->cost.ofVictims.node);
    }
    room.pods.push_back({pod, *node});
  }
  trial.unplaceSince(0);
  for (const Pod* pod : room.victims) trial.setAbsent(*pod, false);
  const bool allFit = room.pods.size() == pods.size();
  if (allFit) spareNeedless(room, priority, why);
  for (const Pod* pod : room.terminating) trial.setAbsent(*pod, false);
  // They counted on evictions that disruption budgets may now never see.
  if (!room.victims.empty() && !context_.budgets.empty()) shortlists_.clear();
  return allFit ? std::optional(std::move(room)) : std::nullopt;
}

/// What is evicted for a later member may have made room for an earlier one too.
void RoomFinder::spareNeedless(Room& room, std::int32_t priority, Eviction why) {
  std::vector<const Pod*> byImportance = room.victims;
  std::ranges::stable_sort(byImportance, std::greater(), &Pod::priority);
  std::set<const Pod*> judged;
  for (const Pod* victim : byImportance) {
    if (judged.contains(victim)) continue;
    std::vector<const Pod*> fewer = room.victims;
    for (const Pod* pod : context_.rules.goingWith(*victim, priority, why)) {
      judged.insert(pod);
      std::erase(fewer, pod);
    }
    if (fitsWithout(room, fewer)) room.victims = std::move(fewer);
  }
}

bool RoomFinder::fitsWithout(const Room& room, std::span<const Pod* const> victims) {
  Trial& trial = context_.trial;
  for (const Pod* pod : victims) trial.setAbsent(*pod, true);
  const bool fits = std::ranges::all_of(room.pods, [&trial](const Assignment& each) {
    return trial.place(*each.pod, each.node).has_value();
  });
  trial.unplaceSince(0);
  for (const Pod* pod : victims) trial.setAbsent(*pod, false);
  return fits;
}

}  // namespace tranche::plan
