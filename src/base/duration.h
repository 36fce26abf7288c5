#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tranche {

/// Weeks, days, hours, minutes and seconds in this order, each with at most six digits: "1h30m".
std::optional<std::chrono::seconds> parseDuration(std::string_view text);

/// As parseDuration() reads it, in the largest units up to days.
std::string formatDuration(std::chrono::seconds duration);

/// Likewise, but rounded down to the two largest units: "2d3h", "1h5m", "12m30s".
std::string roundedDuration(std::chrono::seconds duration);

}  // namespace tranche
