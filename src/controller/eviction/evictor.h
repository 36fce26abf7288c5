#pragma once

#include <memory>

#include "controller/reconciler.h"

namespace tranche::controller::eviction {

/// Preempts, defragments and evicts idle pods: it carries out the evictions that a plan of the
/// cluster would make for the pods that kube-scheduler has turned away. The caches must have
/// synced.
///
/// It keeps no record of a preemption. Pods that are terminating count as gone, so a new leader
/// finds that the same room needs no further victim.
std::unique_ptr<Reconciler> startEvictor(const Replica& replica);

}  // namespace tranche::controller::eviction
