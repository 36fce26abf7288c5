#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "gpu/measurement.h"
#include "node/usage/attribution.h"

namespace tranche::node::usage {

/// By the claim's UID and the device's name.
using Measurements = std::map<std::pair<std::string, std::string>, gpu::Measurement>;

/// Turns rounds of samples into peaks, means and idle times. Time that it has not watched, as
/// before a restart, never counts as idle.
class Meter {
 public:
  using Clock = std::chrono::steady_clock;
  /// The span of a mean, the shortest idle time, and how long a claim runs before it has figures.
  static constexpr std::chrono::seconds kWindow{60};

  /// Takes one round, whose time of day is `time`. A claim that the round lacks is forgotten.
  Measurements measure(std::span<const DeviceUse> devices, Clock::time_point now,
                       const std::string& time);

 private:
  /// One sample of a pod, or of all the pods of a claim.
  struct Reading {
    std::optional<std::int64_t> memoryBytes;
    std::optional<int> utilizationPercent;
    bool idle = false;
  };

  class Series {
   public:
    gpu::Use add(const Reading& reading, Clock::time_point now);

   private:
    gpu::Use use_;
    std::deque<std::pair<Clock::time_point, int>> percents_;
    std::optional<Clock::time_point> idleSince_;
    Clock::time_point last_;
  };

  struct ClaimHistory {
    Clock::time_point start;
    Series ofClaim;
    std::map<std::string, Series> ofPods;  ///< By UID.
  };

  static Reading readingOf(const PodUse& pod);
  static gpu::Measurement add(ClaimHistory& history, const ClaimUse& claim,
                              std::span<const PodUse* const> pods, Clock::time_point now);

  std::map<Measurements::key_type, ClaimHistory> histories_;
};

}  // namespace tranche::node::usage
