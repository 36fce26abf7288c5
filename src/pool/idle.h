#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "api/pod.h"
#include "api/resource_claim.h"
#include "pool/gpu_pool.h"

namespace tranche::pool {

/// Whether any of the devices is a GPU, or part of one. Admin access holds nothing.
bool holdsGpus(const api::AllocationResult& allocation);

/// How long a pod has been idle, if that is at least the pool's `idle.after`. `claims` point to all
/// of its claims, in any type that has their `allocation` and `idleness`.
///
/// A pod is idle only if each of its GPU claims is, since evicting one user of a claim that another
/// keeps busy would free nothing. What was measured before the pod started says nothing of it.
template <typename Claims>
std::optional<std::chrono::seconds> idleTooLong(const api::PodStatus& pod, const Claims& claims,
                                                const Idle& policy) {
  std::optional<std::chrono::seconds> least;
  for (const auto& claim : claims) {
    if (!claim->allocation || !holdsGpus(*claim->allocation)) continue;
    const std::optional<api::Idleness>& idle = claim->idleness;
    if (!idle || idle->duration < policy.after || idle->time <= pod.startTime) return std::nullopt;
    least = std::min(least.value_or(idle->duration), idle->duration);
  }
  return least;
}

}  // namespace tranche::pool
