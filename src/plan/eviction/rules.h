#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "plan/cluster.h"
#include "plan/kueue/managed.h"

namespace tranche::plan {

/// With the value "true", it exempts a pod from defragmentation.
inline constexpr std::string_view kDoNotMoveAnnotation = "tranche.dev/do-not-move";
/// Of the labels and annotations that Kueue puts on the pods that it admits.
inline constexpr std::string_view kKueuePrefix = "kueue.x-k8s.io/";

/// A group that the inputs lack may well be a gang.
bool mayBeInGang(const Pod& pod);

/// For whom Tranche's controller makes room, and whom it may evict for that. Disruption budgets are
/// left to the caller.
class EvictionRules {
 public:
  explicit EvictionRules(const Cluster& cluster);

  /// `preemptionPolicy` is left to the caller, since a PriorityClass may hold it.
  bool makesRoomFor(const Pod& pod, Eviction why);
  bool appliesOn(std::string_view node, Eviction why) const;
  bool mayEvict(const Pod& pod, std::int32_t priority, Eviction why);
  /// The pods that must go if the bound pod `holder` does: itself, or its whole gang. Empty if any
  /// of them may not be evicted for a pod of that priority.
  std::vector<const Pod*> goingWith(const Pod& holder, std::int32_t priority, Eviction why);

 private:
  bool belongsToKueue(const Pod& pod);
  bool isIdle(const Pod& pod) const;

  const Cluster& cluster_;
  const KueueScope kueue_;
  std::unordered_map<const Pod*, bool> ofKueue_;
  std::unordered_map<std::string_view, std::vector<const Pod*>> gangs_;
  std::set<std::string> workloadsWithIdlePods_;
};

}  // namespace tranche::plan
