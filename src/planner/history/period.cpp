#include "planner/history/period.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/read/timestamp.h"
#include "base/duration.h"
#include "base/text.h"
#include "base/timestamp.h"

namespace tranche::planner::history {
namespace {

namespace chrono = std::chrono;

constexpr chrono::days kLongestPeriod{5 * 366};

std::optional<Time> parseTimestamp(std::string_view text) {
  const bool isDate = text.size() == std::string_view("2026-09-01").size();
  const auto utc = api::normalizeTimestamp(std::string(text) + (isDate ? "T00:00:00Z" : ""));
  if (!utc) return std::nullopt;
  const auto field = [text = *utc](std::size_t at, std::size_t size) {
    return static_cast<int>(parseInteger(text.substr(at, size)).value_or(0));
  };
  return chrono::sys_days(chrono::year(field(0, 4)) / field(5, 2) / field(8, 2)) +
         chrono::hours(field(11, 2)) + chrono::minutes(field(14, 2)) +
         chrono::seconds(field(17, 2));
}

Result<Time> parseTime(std::string_view option, std::string_view text, Time now) {
  if (const auto ago = parseDuration(text)) return now - *ago;
  if (const auto time = parseTimestamp(text)) return *time;
  return fail(fmt::format(
      "{}: \"{}\" is not a time ago such as 30d or 12h, a date such as 2026-09-01, or a time such "
      "as 2026-09-01T08:00:00Z",
      option, text));
}

}  // namespace

Result<Period> parsePeriod(std::string_view since, const std::optional<std::string>& until,
                           Time now) {
  TRANCHE_TRY(const Time from, parseTime("--since", since, now));
  TRANCHE_TRY(const Time to, until ? parseTime("--until", *until, now) : now);
  if (from >= now) {
    return fail(
        fmt::format("--since {} is not in the past: it is now {}", since, toTimestamp(now)));
  }
  if (to <= from) {
    return fail(fmt::format("--until {} is not later than --since {}", until.value_or(""), since));
  }
  const Period period{from, std::min(to, now)};
  if (from < Time()) return fail(fmt::format("--since {} is before 1970", since));
  if (period.length() > kLongestPeriod) {
    return fail(fmt::format("--since {} makes the period longer than five years", since));
  }
  return period;
}

std::vector<Period> cut(Period period, Duration step) {
  std::vector<Period> parts;
  for (Time from = period.from; from < period.to; from = parts.back().to) {
    parts.push_back({from, std::min(from - from.time_since_epoch() % step + step, period.to)});
  }
  return parts;
}

std::string toString(Duration duration) {
  return roundedDuration(chrono::round<chrono::seconds>(duration));
}

std::string toString(Period period) {
  return toTimestamp(period.from) + " to " + toTimestamp(period.to);
}

}  // namespace tranche::planner::history
