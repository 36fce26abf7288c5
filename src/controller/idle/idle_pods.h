#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "controller/caches/caches.h"

namespace tranche::controller::idle {

/// A pod whose GPUs have done no work for its pool's `idle.after`.
struct IdlePod {
  PodPointer pod;
  std::string pool;  ///< Empty if its node is in none.
  pool::Idle policy;
  std::chrono::seconds idleFor{};
};

/// Whether the figure is too old to act on. A node renews it every ten minutes at the latest.
bool isStale(const api::Idleness& idleness, std::chrono::system_clock::time_point now);

std::vector<IdlePod> idlePodsIn(const Caches& caches, const pool::Scheduling& chart,
                                std::chrono::system_clock::time_point now);

}  // namespace tranche::controller::idle
