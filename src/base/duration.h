#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tranche {

/// Days, hours, minutes and seconds in this order, each with at most six digits: "1h30m", "2d".
std::optional<std::chrono::seconds> parseDuration(std::string_view text);

/// As parseDuration() reads it, in the largest units.
std::string formatDuration(std::chrono::seconds duration);

/// Likewise, but cut short as kubectl's ages are: "2d3h", "1h5m", "12m", "40s".
std::string roundedDuration(std::chrono::seconds duration);

}  // namespace tranche
