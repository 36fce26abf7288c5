#include "base/duration.h"

#include <array>
#include <span>
#include <utility>

#include "base/text.h"

namespace tranche {
namespace {

constexpr std::size_t kMostDigitsOfAUnit = 6;
constexpr auto kUnitsOfTime =
    std::to_array<std::pair<char, std::chrono::seconds>>({{'w', std::chrono::weeks(1)},
                                                          {'d', std::chrono::days(1)},
                                                          {'h', std::chrono::hours(1)},
                                                          {'m', std::chrono::minutes(1)},
                                                          {'s', std::chrono::seconds(1)}});

}  // namespace

std::optional<std::chrono::seconds> parseDuration(std::string_view text) {
  std::optional<std::chrono::seconds> total;
  for (const auto& [letter, unit] : kUnitsOfTime) {
    const std::size_t digits = text.find_first_not_of("0123456789");
    if (digits == 0 || digits > kMostDigitsOfAUnit || text[digits] != letter) continue;
    total = total.value_or(std::chrono::seconds()) + *parseInteger(text.substr(0, digits)) * unit;
    text.remove_prefix(digits + 1);
  }
  return text.empty() ? total : std::nullopt;
}

std::string formatDuration(std::chrono::seconds duration) {
  std::string text;
  // People count a month in days, and not in weeks.
  for (const auto& [letter, unit] : std::span(kUnitsOfTime).subspan(1)) {
    if (duration >= unit) text += std::to_string(duration / unit) + letter;
    duration %= unit;
  }
  return text.empty() ? "0s" : text;
}

std::string roundedDuration(std::chrono::seconds duration) {
  using namespace std::chrono;
  if (duration >= days(1)) return formatDuration(floor<hours>(duration));
  return formatDuration(duration >= hours(1) ? floor<minutes>(duration) : duration);
}

}  // namespace tranche
