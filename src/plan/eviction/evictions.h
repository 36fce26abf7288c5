#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/position.h"

namespace tranche::plan {

/// Why pods are evicted to free their devices.
enum class Eviction : std::uint8_t {
  kPreemption,
  kIdle,        ///< By the controller, under `idle.action: evict`.
  kMove,        ///< By the controller, under `scheduling.defragment`.
  kMoveByHand,  ///< By a user, who is not bound by the controller's rules.
};

/// Whether the victims' replacements must all start again.
constexpr bool isMove(Eviction why) {
  return why == Eviction::kMove || why == Eviction::kMoveByHand;
}

struct PodOnNode {
  std::string name;  ///< "namespace/name".
  std::string node;
  const api::Pod* stored = nullptr;  ///< In the inputs. Null if the cluster does not have it yet.
};

/// The evictions that let one pod start, or all the waiting pods of a gang.
struct Evictions {
  Eviction why = Eviction::kPreemption;
  std::vector<PodOnNode> pods;
  std::vector<PodOnNode> victims;         ///< Empty if it is enough that others are terminating.
  std::vector<std::string> destinations;  ///< For each victim of a move, its replacement's node.
  /// If the order matters in which the pod and the victims' replacements are bound: that order.
  std::vector<PodOnNode> turns;
  std::string subject;  ///< The first pod's workload, as findings name objects.
  Position position;    ///< Of that workload.

  /// "lab/web-0 from node birch to node alder".
  std::string describeMoves() const;
};

}  // namespace tranche::plan
