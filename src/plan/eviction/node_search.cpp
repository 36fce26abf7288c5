#include "plan/eviction/node_search.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <variant>

#include "api/resource_list.h"
#include "dra/device.h"
#include "gpu/device.h"
#include "gpu/names.h"
#include "scheduler/preemption/victim_search.h"

namespace tranche::plan {
namespace {

using Pods = std::vector<const Pod*>;

/// For one pod. It frees a node of eight whole GPUs, or a GPU of seven MIG instances.
constexpr std::size_t kMostMoves = 8;

bool isTerminating(const Pod& pod) { return !pod.metadata->deletionTimestamp.empty(); }

bool shareAClaim(const Pod& a, const Pod& b) {
  return std::ranges::find_first_of(a.claims, b.claims) != a.claims.end();
}

/// The bound pods of a node. Those that use a claim of `waiting` free nothing for it.
Pods podsOn(std::size_t node, const Pod& waiting, const EvictionContext& context) {
  Pods pods;
  for (const scheduler::PodInfo* info : context.scheduler.snapshot().nodeInfo(node).pods()) {
    if (info->id >= context.cluster.pods.size()) continue;
    const Pod& pod = context.cluster.pods[info->id];
    if (pod.outcome.bound() && !shareAClaim(pod, waiting)) pods.push_back(&pod);
  }
  return pods;
}

EvictionCost costOfEvicting(const Pods& victims, std::size_t node, Eviction why,
                            const EvictionContext& context) {
  std::vector<const scheduler::PodInfo*> infos;
  infos.reserve(victims.size());
  for (const Pod* victim : victims) infos.push_back(&context.demands.infoOf(*victim));
  return {isMove(why) ? victims.size() : 0,
          scheduler::costOf({node, std::move(infos)}, context.startOrder)};
}

Quantity memoryOf(const api::Device& device) {
  return dra::capacityOf(device, gpu::kMemoryCapacity);
}

Quantity memoryOf(const api::DeviceRequestAllocationResult& result, const dra::DeviceIndex& index) {
  const api::Device* device = index.find(result.id);
  if (device == nullptr || result.id.driver != gpu::kDriverName ||
      result.adminAccess.value_or(false)) {
    return {};
  }
  return result.shareID ? api::amountOf(result.consumedCapacity, gpu::kMemoryCapacity)
                        : memoryOf(*device);
}

/// Pods that leave together or not at all.
struct Occupant {
  Pods pods;                        ///< The first is on the node. The rest of a gang need not be.
  std::set<std::string_view> gpus;  ///< That they use on the node, by UUID or else by name.
  Quantity memory;                  ///< That they hold of those.
  bool usesSlots = false;           ///< They have a MIG instance.
};

class NodeSearch final : public scheduler::Occupants {
 public:
  NodeSearch(std::size_t node, Need& need, EvictionContext& context)
      : node_(node), need_(need), context_(context) {
    std::set<const Pod*> seen;
    for (const Pod* pod : podsOn(node, need.pod, context)) {
      if (isTerminating(*pod)) {
        terminating_.push_back(pod);
      } else if (!seen.contains(pod)) {
        const Pods going = context.rules.goingWith(*pod, need.priority, need.why);
        seen.insert(going.begin(), going.end());
        if (!going.empty() && budgetsAllow(going)) addOccupant(going);
      }
    }
  }

  std::optional<Clearing> run() {
    if (moving()) keepThoseWithRoom();
    if (occupants_.empty() && terminating_.empty()) return std::nullopt;
    sortOccupants();
    for (const Pod* pod : terminating_) trial_.setAbsent(*pod, true);
    std::optional<Clearing> clearing;
    if (const std::optional<Set> found = search()) {
      Pods victims = podsOf(*found);
      clearing = {costOfEvicting(victims, node_, need_.why, context_), std::move(victims),
                  terminating_, destinations_, turns_};
    }
    for (const Pod* pod : terminating_) trial_.setAbsent(*pod, false);
    return clearing;
  }

  /// Whether the scheduler was asked for results that it keeps.
  bool keptResults() const { return keptResults_; }

 private:
  bool moving() const { return isMove(need_.why); }

  void setAbsent(std::size_t occupant, bool absent) override {
    for (const Pod* pod : occupants_[occupant].pods) trial_.setAbsent(*pod, absent);
  }

  bool podFits() override { return trial_.fit(need_.pod, node_).has_value(); }

  bool mayLeave(const Set& set) override {
    const Pods victims = podsOf(set);
    return budgetsAllow(victims) && (!moving() || allComeBack(victims));
  }

  bool costsLess(const Set& a, const Set& b) const override {
    return costOfEvicting(podsOf(a), node_, need_.why, context_) <
           costOfEvicting(podsOf(b), node_, need_.why, context_);
  }

  std::optional<Set> search() {
    if (podFits()) return Set();
    Set all(occupants_.size());
    std::iota(all.begin(), all.end(), 0);
    if (all.empty() || (moving() && !memorySuffices(all))) return std::nullopt;
    std::map<std::string_view, Set> byGpu;
    for (const std::size_t i : all) {
      for (const std::string_view gpu : occupants_[i].gpus) byGpu[gpu].push_back(i);
    }
    std::vector<Set> groups{all};
    for (const auto& [_, holders] : byGpu) {
      if (std::ranges::count(groups, holders) == 0) groups.push_back(holders);
    }
    return scheduler::findCheapestVictims(*this, groups);
  }

  void addOccupant(Pods pods) {
    const std::string& here = context_.cluster.nodes[node_].metadata.name;
    std::stable_partition(pods.begin(), pods.end(),
                          [&](const Pod* pod) { return pod->outcome.node == here; });
    Occupant& occupant = occupants_.emplace_back(Occupant{std::move(pods)});
    for (const Pod* pod : occupant.pods) {
      for (const Claim* claim : pod->claims) {
        if (pod->outcome.node != here || !claim->allocation) continue;
        for (const api::DeviceRequestAllocationResult& result : claim->allocation->results) {
          const api::Device* device = context_.devices.find(result.id);
          const std::string_view uuid = device == nullptr ? "" : gpu::gpuUuidOf(*device);
          occupant.gpus.insert(uuid.empty() ? std::string_view(result.id.device) : uuid);
          occupant.memory += memoryOf(result, context_.devices);
          occupant.usesSlots |= device != nullptr && gpu::isMig(*device);
        }
      }
    }
  }

  /// Those first that should stay. Among equals these are the holders of crowded GPUs and of little
  /// memory, since it would take many of them to make room, and then the oldest.
  void sortOccupants() {
    std::map<std::string_view, std::int64_t> crowd;
    for (const Occupant& occupant : occupants_) {
      for (const std::string_view gpu : occupant.gpus) crowd[gpu] += std::ssize(occupant.pods);
    }
    std::ranges::sort(occupants_, {}, [&](const Occupant& occupant) {
      const Pod& pod = *occupant.pods.front();
      const std::string_view gpu = occupant.gpus.empty() ? "" : *occupant.gpus.begin();
      return std::tuple(moving() ? 0 : -std::int64_t{pod.priority}, -crowd[gpu], gpu,
                        occupant.memory, context_.startOrder[idOf(pod)],
                        std::string_view(pod.outcome.ns), std::string_view(pod.outcome.name));
    });
    // Of those that one disruption budget covers, only the least important can go.
    std::vector<Occupant> guarded;
    std::vector<Occupant> others;
    Pods going;
    for (auto occupant = occupants_.rbegin(); occupant != occupants_.rend(); ++occupant) {
      const std::size_t before = going.size();
      going.insert(going.end(), occupant->pods.begin(), occupant->pods.end());
      const bool allowed = budgetsAllow(going);
      if (!allowed) going.resize(before);
      (allowed ? others : guarded).push_back(std::move(*occupant));
    }
    occupants_.assign(guarded.rbegin(), guarded.rend());
    occupants_.insert(occupants_.end(), others.rbegin(), others.rend());
  }

  std::size_t idOf(const Pod& pod) const { return context_.demands.infoOf(pod).id; }

  Pods podsOf(const Set& set) const {
    Pods pods;
    for (const std::size_t i : set) {
      pods.insert(pods.end(), occupants_[i].pods.begin(), occupants_[i].pods.end());
    }
    return pods;
  }

  bool budgetsAllow(const Pods& victims) const {
    if (need_.why == Eviction::kMoveByHand || context_.budgets.empty()) return true;
    std::vector<std::size_t> ids;
    ids.reserve(need_.alreadyEvicted.size() + victims.size());
    for (const Pod* pod : need_.alreadyEvicted) ids.push_back(idOf(*pod));
    for (const Pod* pod : victims) ids.push_back(idOf(*pod));
    return context_.budgets.allowEvictionOf(ids);
  }

  /// A MIG instance may also come back in slots that other moves free. Such exchanges are not
  /// sought among shares, where they seldom help and would take most of the search.
  void keepThoseWithRoom() {
    for (const Occupant& occupant : occupants_) {
      const Pod& replacement = trial_.replacementOf(*occupant.pods.front());
      const auto [known, isNew] = need_.hasRoom.try_emplace(context_.demands.of(replacement));
      if (isNew) known->second = trial_.fit(replacement, std::nullopt).has_value();
      keptResults_ |= isNew;
      if (known->second) withRoom_.insert(occupant.pods.front());
    }
    std::erase_if(occupants_, [this](const Occupant& occupant) {
      return !occupant.usesSlots && !withRoom_.contains(occupant.pods.front());
    });
  }

  /// A quick test that rules out most nodes of a full cluster. No moves can help unless the node's
  /// GPUs have the memory for the pod and for the holders that have nowhere else to go.
  bool memorySuffices(const Set& all) {
    const dra::Pool* pool =
        context_.devices.findPool(gpu::kDriverName, context_.cluster.nodes[node_].metadata.name);
    if (pool == nullptr) return true;
    for (const std::size_t i : all) setAbsent(i, true);
    const std::optional<scheduler::Fit> fit = trial_.fit(need_.pod, node_);
    for (const std::size_t i : all) setAbsent(i, false);
    if (!fit) return false;

    Quantity left;
    for (const gpu::PhysicalDevice& each : gpu::physicalDevicesOf(*pool)) {
      if (each.whole != nullptr) left += memoryOf(*each.whole);
      for (const api::Device* instance : each.instances) {
        if (each.whole == nullptr) left += memoryOf(*instance);
      }
    }
    std::set<const Claim*> staying;
    for (const Pod* pod : podsOn(node_, need_.pod, context_)) {
      if (!withRoom_.contains(pod)) staying.insert(pod->claims.begin(), pod->claims.end());
    }
    const auto take = [&](const api::AllocationResult& allocation) {
      for (const auto& result : allocation.results) left -= memoryOf(result, context_.devices);
    };
    for (const Claim* claim : staying) {
      if (claim->allocation) take(*claim->allocation);
    }
    std::ranges::for_each(fit->allocations, take);
    return left.sign() >= 0;
  }

  /// The pod is bound first, since the node is reserved for it. The replacements then come in an
  /// order that nobody controls, so two opposite orders must work.
  bool allComeBack(const Pods& victims) {
    const auto keepsAClaim = [this](const Pod* victim) {
      return std::ranges::any_of(victim->claims, [this](const Claim* claim) {
        return claim->allocation && !trial_.isFreed(*claim);
      });
    };
    if (victims.size() > kMostMoves || std::ranges::any_of(victims, keepsAClaim)) return false;
    const std::size_t before = trial_.placedCount();
    trial_.place(need_.pod, node_);
    auto destinations = destinationsOf(victims);
    const bool all =
        destinations && (victims.size() == 1 || destinationsOf({victims.rbegin(), victims.rend()}));
    trial_.unplaceSince(before);
    if (!all) return need_.why == Eviction::kMove && fitInTurn(victims);
    destinations_ = std::move(*destinations);
    turns_.clear();
    return true;
  }

  /// The scheduler gives a claim the first placement that is free, so some sets of MIG instances
  /// fit a GPU only if the large ones come first.
  bool fitInTurn(const Pods& victims) {
    std::vector<std::pair<Quantity, const Pod*>> bySize;
    const auto add = [&](const Pod& pod, const Pod& newcomer) {
      const scheduler::Fit fit = trial_.fit(newcomer, node_).value_or(scheduler::Fit());
      Quantity memory;
      for (const api::AllocationResult& each : fit.allocations) {
        for (const auto& result : each.results) memory += memoryOf(result, context_.devices);
      }
      bySize.emplace_back(memory, &pod);
    };
    add(need_.pod, need_.pod);
    for (const Pod* victim : victims) add(*victim, trial_.replacementOf(*victim));
    std::ranges::stable_sort(bySize,
                             [](const auto& a, const auto& b) { return b.first < a.first; });

    const std::size_t before = trial_.placedCount();
    Pods turns;
    for (const auto& [_, pod] : bySize) {
      if (!trial_.place(pod == &need_.pod ? *pod : trial_.replacementOf(*pod), node_)) break;
      turns.push_back(pod);
    }
    trial_.unplaceSince(before);
    if (turns.size() < bySize.size()) return false;
    turns_ = std::move(turns);
    destinations_.clear();
    for (const Pod* victim : victims) destinations_.push_back({victim, node_});
    return true;
  }

  std::optional<std::vector<Assignment>> destinationsOf(const Pods& victims) {
    const std::size_t before = trial_.placedCount();
    std::vector<Assignment> destinations;
    for (const Pod* victim : victims) {
      const bool anywhere = withRoom_.contains(victim);
      keptResults_ |= anywhere;
      const auto node = trial_.place(trial_.replacementOf(*victim),
                                     anywhere ? std::nullopt : std::optional(node_));
      if (!node) break;
      destinations.push_back({victim, *node});
    }
    trial_.unplaceSince(before);
    if (destinations.size() < victims.size()) return std::nullopt;
    return destinations;
  }

  const std::size_t node_;
  Need& need_;
  EvictionContext& context_;
  Trial& trial_ = context_.trial;
  std::vector<Occupant> occupants_;
  Pods terminating_;
  std::set<const Pod*> withRoom_;
  // These two are for the last set that was allowed, which is the best.
  std::vector<Assignment> destinations_;
  Pods turns_;
  bool keptResults_ = false;
};

}  // namespace

std::optional<EvictionCost> leastCostOn(std::size_t node, Need& need, EvictionContext& context) {
  if (!context.rules.appliesOn(context.cluster.nodes[node].metadata.name, need.why)) return {};
  std::optional<EvictionCost> least;
  for (const Pod* pod : podsOn(node, need.pod, context)) {
    if (isTerminating(*pod)) return costOfEvicting({}, node, need.why, context);
    if (!context.rules.mayEvict(*pod, need.priority, need.why)) continue;
    const EvictionCost cost = costOfEvicting({pod}, node, need.why, context);
    if (!least || cost < *least) least = cost;
  }
  return least;
}

std::optional<Clearing> findClearing(std::size_t node, Need& need, EvictionContext& context) {
  const scheduler::Demand demand = context.demands.of(need.pod);
  if (scheduler::filterNode(*need.pod.spec, context.cluster.nodes[node]) ||
      !context.scheduler.lacksDevicesOn(demand, node)) {
    return std::nullopt;
  }
  scheduler::Snapshot& snapshot = context.scheduler.snapshot();
  const std::size_t changes = snapshot.changes().size();
  NodeSearch search(node, need, context);
  std::optional<Clearing> clearing = search.run();
  if (!search.keptResults()) snapshot.forgetChangesSince(changes);
  return clearing;
}

}  // namespace tranche::plan
