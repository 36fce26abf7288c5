#include "controller/idle/idle_pods.h"

#include <algorithm>

#include "api/lifecycle.h"
#include "base/timestamp.h"
#include "pool/idle.h"
#include "pool/membership.h"

namespace tranche::controller::idle {

bool isStale(const api::Idleness& idleness, std::chrono::system_clock::time_point now) {
  return idleness.time < toTimestamp(now - std::chrono::minutes(15));
}

std::vector<IdlePod> idlePodsIn(const Caches& caches, const pool::Scheduling& chart,
                                std::chrono::system_clock::time_point now) {
  const std::vector<pool::GPUPool> pools = caches.poolSpecs();
  const auto isIdle = [](const auto& claim) { return claim->idleness.has_value(); };
  const auto isOutdated = [now](const auto& claim) {
    return claim->idleness && isStale(*claim->idleness, now);
  };
  std::vector<IdlePod> found;
  for (const PodPointer& pod : caches.pods().items()) {
    if (api::hasFinished(*pod) || !pod->metadata.deletionTimestamp.empty()) continue;
    const auto claims = caches.claimsOf(*pod);
    if (std::ranges::none_of(claims, isIdle) || std::ranges::any_of(claims, isOutdated)) continue;
    const auto node = caches.nodes().find("", pod->spec->nodeName);
    if (!node) continue;
    const pool::GPUPool* pool = pool::poolOfNode(pools, node->metadata.labels);
    const pool::Idle& policy = (pool != nullptr ? pool->scheduling : chart).idle;
    if (const auto idleFor = pool::idleTooLong(pod->status, claims, policy)) {
      found.push_back({pod, pool != nullptr ? pool->metadata.name : "", policy, *idleFor});
    }
  }
  return found;
}

}  // namespace tranche::controller::idle
