#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/meta.h"
#include "gpu/measurement.h"
#include "planner/usage.h"

// What is reserved against what is used: the answer of `tranche top`.
namespace tranche::planner {

enum class TopOf : std::uint8_t { kPods, kNamespaces, kGpus };

/// A pod, a namespace or a GPU, added up over its claims' devices.
struct TopRow {
  std::string ns;      ///< Empty for a GPU.
  std::string pod;     ///< Among pods, it is empty for the claims of a namespace that none uses.
  std::string node;    ///< Empty for a namespace.
  std::string device;  ///< Only a GPU has it.
  std::int64_t reservedBytes = 0;
  /// A figure is the sum of those that are known, so a utilisation of 100 is one busy GPU. The row
  /// is idle only if all of it is.
  gpu::Use use;
  /// What is reserved above the peak, and all that is reserved where it is idle or has no pod.
  std::optional<std::int64_t> wastedBytes;
  std::int64_t reservations = 0;
  std::int64_t unmeasured = 0;  ///< Of those, the ones whose use of memory is not known.
  std::string time;             ///< Of the oldest figure.
  bool sharesClaims = false;    ///< It is a pod, and has only its part of what some claim reserves.
  /// For a pod: by claim, an amount of memory for each device that would do, and is less.
  api::ByName<std::int64_t> smallerRequests;
};

struct Top {
  TopOf of = TopOf::kPods;
  std::vector<TopRow> rows;  ///< The worst waste first.
};

/// `nodes` are those of a Status. With `ns`, only that namespace and the GPUs that it is on count.
Top top(std::span<const NodeUsage> nodes, TopOf of, const std::optional<std::string>& ns);

}  // namespace tranche::planner
