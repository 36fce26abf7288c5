#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "api/meta.h"

namespace tranche::gpu {

/// What a claim or a pod makes of one device. A figure that NVML does not give is absent.
struct Use {
  std::optional<std::int64_t> memoryBytes;
  std::optional<std::int64_t> peakMemoryBytes;
  std::optional<int> utilizationPercent;  ///< The mean of the last minute, rounded up.
  /// Zero unless the device is known to have done no work for it for a minute or more.
  std::chrono::seconds idleFor{};
  bool operator==(const Use&) const = default;
};

/// What a node has measured of one claim on one device.
struct Measurement {
  /// So that a status stays under the API server's 10 KiB, even with the longest names.
  static constexpr std::size_t kMostPods = 24;

  std::string time;  ///< Of the last sample. RFC 3339 in UTC, so it orders as text.
  std::chrono::seconds measuredFor{};  ///< The peaks cover at least this long.
  Use ofClaim;
  api::ByName<Use> ofPods;  ///< Empty unless several pods share the claim.
  bool operator==(const Measurement&) const = default;
};

}  // namespace tranche::gpu
