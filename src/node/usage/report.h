#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "node/usage/attribution.h"
#include "node/usage/bypasses.h"
#include "node/usage/meter.h"
#include "node/usage/watchdog.h"

namespace tranche::node::usage {

struct GpuReport {
  gpu::Gpu gpu;
  std::optional<GpuUse> use;  ///< Absent if NVML did not answer.
};

/// Since the daemon started.
struct Tally {
  std::int64_t sampleErrors = 0;
  std::int64_t evictions = 0;
  std::int64_t evictionErrors = 0;
};

/// The outcome of one round of sampling.
struct Report {
  std::chrono::system_clock::time_point time;
  std::vector<GpuReport> gpus;
  std::vector<Excess> excesses;  ///< Those that have outlasted the grace period.
  std::vector<LimitedPod> limitedPods;
  Tally tally;
  Measurements measurements;
};

}  // namespace tranche::node::usage
