#include "scheduler/scheduler.h"

#include <algorithm>

#include "scheduler/plugins/plugins.h"
#include "scheduler/topology.h"

namespace tranche::scheduler {
namespace {

/// These bound the memory that results take: in proportion to the nodes, and to about 250 MB.
constexpr std::size_t kMaxResultsKeptPerNode = 600;
constexpr std::size_t kMaxResultsKept = 2'000'000;
/// Once so many nodes have lacked a device for one pod, it pays to find out which others do.
constexpr std::size_t kMissesBeforeLookUp = 16;

NodeSet nodesIn(const Exclusions& exclusions) {
  NodeSet nodes;
  for (const Exclusion& exclusion : exclusions) nodes |= exclusion.nodes;
  return nodes;
}

/// As Candidates::rejections(), for a demand with nothing to allocate, but it keeps no results.
std::map<Rejection, std::size_t> countRejections(const Demand& demand, const Exclusions& exclusions,
                                                 const Snapshot& snapshot) {
  std::map<Rejection, std::size_t> counts;
  for (std::size_t node = 0; node < snapshot.size(); ++node) {
    auto local = filter(demand, snapshot.nodeInfo(node), snapshot);
    if (const auto rejection = firstRejection(std::move(local), exclusions, node)) {
      ++counts[*rejection];
    }
  }
  return counts;
}

/// For a plain demand.
bool wantsSeveral(const Demand& demand) {
  return demand.unallocated.front()->requests.front().alternatives.front().count > 1;
}

}  // namespace

void Scheduler::deallocate(const api::AllocationResult& allocation) {
  devices_.deallocate(allocation);
  // Results that go by this address would outlive the allocation.
  if (namedInCandidates_.erase(&allocation) == 0) return;
  std::erase_if(candidates_, [&](const auto& entry) {
    return std::ranges::count(entry.first.allocated, &allocation, &AllocatedClaim::allocation) > 0;
  });
}

Attempt Scheduler::schedule(const PodInfo& pod, const Demand& demand, bool estimateTimeout) {
  const Exclusions exclusions = preFilter(pod, snapshot_);
  if (auto obvious = obviousAttempt(pod, demand, exclusions)) return std::move(*obvious);

  Attempt attempt;
  const NodeSet excluded = nodesIn(exclusions);
  Candidates& candidates = candidatesFor(demand);
  const Ranking& ranking = candidates.ranking();
  if (const auto node = candidates.refresh(snapshot_, devices_, excluded)) {
    attempt.halt = {*node, std::get<Halt>(candidates.result(*node).answer)};
  } else {
    attempt.fit = chooseFit(pod, demand, ranking, ranking.nodes() - excluded);
  }
  attempt.faults = candidates.faultsAgainst(excluded);
  if (estimateTimeout && !attempt.halt) {
    const auto chosen = attempt.fit ? std::optional(attempt.fit->node) : std::nullopt;
    attempt.timeout = candidates.findTimeout(devices_, excluded, chosen);
  }
  if (!attempt.fit) attempt.rejections = candidates.rejections(exclusions);
  return attempt;
}

NodeResult Scheduler::filterOn(const PodInfo& pod, const Demand& demand, std::size_t node,
                               DeviceAllocator::Allocations* allocations) {
  auto rejection = firstRejection(filter(demand, snapshot_.nodeInfo(node), snapshot_),
                                  preFilter(pod, snapshot_), node);
  return rejection ? NodeResult{std::move(*rejection)}
                   : devices_.allocate(demand, node, allocations);
}

bool Scheduler::lacksDevicesOn(const Demand& demand, std::size_t node) {
  const NodeResult result = devices_.allocate(demand, node);
  const auto* rejection = std::get_if<Rejection>(&result.answer);
  return rejection != nullptr && rejection->kind == Rejection::Kind::kNoDevices;
}

Scheduler::Ranked Scheduler::rank(const PodInfo& pod, const Demand& demand) {
  const NodeSet excluded = nodesIn(preFilter(pod, snapshot_));
  Candidates& candidates = candidatesFor(demand);
  if (candidates.refresh(snapshot_, devices_, excluded)) return {};
  Ranked ranked{.feasible = candidates.ranking().nodes() - excluded};
  ranked.best = candidates.ranking().best(scoreAll(pod, snapshot_, ranked.feasible));
  return ranked;
}

Candidates& Scheduler::candidatesFor(const Demand& demand) {
  if (resultsKept_ > std::min(kMaxResultsKept, kMaxResultsKeptPerNode * snapshot_.size())) {
    candidates_.clear();
    resultsKept_ = 0;
  }
  const auto [entry, isNew] = candidates_.try_emplace(demand, demand, snapshot_);
  if (isNew) {
    resultsKept_ += entry->second.size();
    for (const AllocatedClaim& claim : demand.allocated)
      namedInCandidates_.insert(claim.allocation);
  }
  return entry->second;
}

/// For a demand with nothing to allocate.
Ranking Scheduler::rankOnce(const Demand& demand, const NodeSet& nodes) const {
  Ranking ranking;
  for (auto node = nodes.from(0); node; node = nodes.from(*node + 1)) {
    const NodeInfo& info = snapshot_.nodeInfo(*node);
    if (!filter(demand, info, snapshot_)) {
      ranking.insert(*node, score({*demand.shape, info, snapshot_}));
    }
  }
  return ranking;
}

/// The best of the nodes that pass all filters and have the devices.
std::optional<Fit> Scheduler::chooseFit(const PodInfo& pod, const Demand& demand,
                                        const Ranking& ranking, const NodeSet& feasible) {
  if (feasible.empty()) return std::nullopt;
  const std::optional<NodeSet> sample = tieBreaker_.sample(feasible, snapshot_.size());
  const std::optional<std::size_t> node =
      tieBreaker_.choose(ranking.best(scoreAll(pod, snapshot_, sample ? *sample : feasible)));
  if (!node) return std::nullopt;
  Fit fit{*node};
  fit.faults = devices_.allocate(demand, *node, &fit.allocations).faults;
  return fit;
}

/// A plain claim changes no node's score, so pods that differ only in such claims share the ranking
/// that they have without them.
std::optional<Attempt> Scheduler::obviousAttempt(const PodInfo& pod, const Demand& demand,
                                                 Exclusions exclusions) {
  if (demand.onlyNode || tieBreaker_.samples(snapshot_.size())) return std::nullopt;
  const Offer* offer = devices_.offerFor(demand);
  if (offer == nullptr) return std::nullopt;

  const NodeSet excluded = nodesIn(exclusions);
  const Demand withoutClaim{.shape = demand.shape, .allocated = demand.allocated};
  const auto kept = [&]() -> const Candidates& {
    Candidates& candidates = candidatesFor(withoutClaim);
    candidates.refresh(snapshot_, devices_, excluded);
    return candidates;
  };
  // Keeping results pays only from the second pod of a shape, and many have no second.
  const NodeSet possible = node_affinity::mayMatch(*demand.shape->spec, snapshot_.topology());
  std::optional<Ranking> once;
  const bool isFirst = shapesRanked_.insert(demand.shape).second;
  if (isFirst || possible.isFew()) once = rankOnce(withoutClaim, possible);
  const Ranking& ranking = once ? *once : kept().ranking();

  const NodeSet feasible = ranking.nodes() - excluded;
  if (const NodeSet left = feasible - devices_.exhausted(demand); !left.empty()) {
    // Scores across nodes depend on which of them have the devices, unless they are all equal.
    std::vector<ScoredNodes> parts;
    if (!wantsSeveral(demand)) parts = scoreAll(pod, snapshot_, left);
    std::optional<Fit> fit =
        parts.size() == 1 ? firstFit(demand, *offer, ranking, std::move(parts.front()))
                          : chooseFit(pod, demand, ranking, rooms_.withRoom(demand, *offer, left));
    if (fit) return Attempt{.fit = std::move(fit)};
  }
  // A request that the release cannot take at all is an error, and the same on every node.
  if (const auto node = feasible.from(0); node && !lacksDevicesOn(demand, *node)) {
    return std::nullopt;
  }
  exclusions.push_back({{Rejection::Kind::kNoDevices}, snapshot_.topology().allNodes()});
  return Attempt{.rejections = isFirst ? countRejections(withoutClaim, exclusions, snapshot_)
                                       : kept().rejections(exclusions)};
}

/// Tries the best node first, since one device is mostly to be had there.
std::optional<Fit> Scheduler::firstFit(const Demand& demand, const Offer& offer,
                                       const Ranking& ranking, ScoredNodes feasible) {
  NodeSet& exhausted = devices_.exhausted(demand);
  const std::span parts(&feasible, 1);
  NodeSet hopeful = offer.nodes;
  std::size_t misses = 0;
  const auto fitOrDrop = [&](std::size_t node) -> std::optional<Fit> {
    if (hopeful.contains(node)) {
      Fit fit{node};
      devices_.allocate(demand, node, &fit.allocations);
      if (!fit.allocations.empty()) return fit;
      if (++misses == kMissesBeforeLookUp) hopeful = rooms_.withRoom(demand, offer, feasible.nodes);
    }
    exhausted.insert(node);
    feasible.nodes.erase(node);
    return std::nullopt;
  };
  // Only a node that has a device may set the scale of the scores.
  const auto hasDevice = [&](std::size_t node) { return fitOrDrop(node).has_value(); };
  for (bool scaled = false; !scaled;) {
    scaled = std::ranges::all_of(ranking.yardsticks(parts), hasDevice);
  }
  for (NodeSet best = ranking.best(parts); !best.empty(); best = ranking.best(parts)) {
    while (const std::optional<std::size_t> node = tieBreaker_.choose(best)) {
      if (auto fit = fitOrDrop(*node)) return fit;
      best.erase(*node);
    }
  }
  return std::nullopt;
}

}  // namespace tranche::scheduler
