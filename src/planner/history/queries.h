#pragma once

#include <array>
#include <string>
#include <string_view>

#include "planner/history/period.h"
#include "planner/history/question.h"

// The PromQL of `tranche usage`. A request is a path of Prometheus' HTTP API, with its parameters.
namespace tranche::planner::history {

/// GPU-hours and GiB-hours.
struct Hours {
  double gpusReserved = 0;
  double gpusUsed = 0;
  double gpusUnmeasured = 0;  ///< The part of gpusReserved whose use is not known.
  double gibReserved = 0;
  double gibUsed = 0;
};

struct Measure {
  std::string_view name;  ///< The last part of its rules' names.
  double Hours::*hours;
  double unit;  ///< What its series say for one GPU or GiB.
};

inline constexpr auto kMeasures = std::to_array<Measure>({
    {"gpus_reserved", &Hours::gpusReserved, 1},
    {"gpus_used", &Hours::gpusUsed, 1},
    {"gpus_unmeasured", &Hours::gpusUnmeasured, 1},
    {"memory_reserved_bytes", &Hours::gibReserved, 1 << 30},
    {"memory_used_bytes", &Hours::gibUsed, 1 << 30},
});

inline constexpr std::string_view kHeartbeatRule = "tranche:cluster:nodes_counted";
inline constexpr std::string_view kSilenceRule = "tranche:node:silent_seconds";
/// The `measure` of the series that says how many evaluations each sum is of.
inline constexpr std::string_view kEvaluationsMeasure = "evaluations";

/// For every sample of these series in the period.
std::string samplesRequest(std::string_view selector, Period period);

/// For a sum over each `step` of the period, timed at its end, by the labels `measure`, `product`
/// and groupLabelOf(). By label, a series without a group is the sum over all pods.
std::string sumsRequest(const Grouping& grouping, Period period, Duration step);
std::string_view groupLabelOf(const Grouping& grouping);

/// For those of the node daemons' series and the rules' that have existed shortly before `now`.
std::string liveSeriesRequest(Time now);

}  // namespace tranche::planner::history
