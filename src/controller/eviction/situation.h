#pragma once

#include <chrono>
#include <set>
#include <string>

#include "controller/eviction/mirror.h"
#include "plan/admit/admit.h"

// From what the controller has read to the inputs of the decision that it shares with a plan.
namespace tranche::controller::eviction {

/// Whether the scheduler has turned away a pod that evictions might help. It needs no Mirror.
bool anyPodMayNeedRoom(const Caches& caches, const pool::Scheduling& chart);

/// What the leader knows of some pods beyond what is stored, by their UIDs.
struct Knowledge {
  std::set<std::string> evicted;        ///< The caches may not show that yet.
  std::set<std::string> leftAlone;      ///< They are not evicted, and nothing is evicted for them.
  std::set<std::string> replacingIdle;  ///< See plan::Admitted::replacingIdlePods.
};

/// The cluster as it will be once the reservations are lifted and the claims of the pods that are
/// gone have been deallocated.
plan::Admitted situationOf(const Caches& caches, const Mirror& mirror,
                           const pool::Scheduling& chart, const Knowledge& knowledge,
                           std::chrono::system_clock::time_point now);

}  // namespace tranche::controller::eviction
