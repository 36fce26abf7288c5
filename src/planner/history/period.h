#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// `tranche usage`, from its question to its account. It does not ask Prometheus itself: it says
// what to ask (queries.h), and adds up the answers (account.h).
namespace tranche::planner::history {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

struct Period {
  Time from;
  Time to;

  Duration length() const { return to - from; }
  bool operator==(const Period&) const = default;
};

/// Of --since and --until. A period that would end in the future ends now.
Result<Period> parsePeriod(std::string_view since, const std::optional<std::string>& until,
                           Time now);

/// Cuts it at every multiple of `step` since 1970, so that days begin at midnight in UTC.
std::vector<Period> cut(Period period, Duration step);

/// "3d4h", "5m30s": the two largest units.
std::string toString(Duration duration);

/// "2026-09-01T00:00:00Z to 2026-10-01T00:00:00Z".
std::string toString(Period period);

}  // namespace tranche::planner::history
