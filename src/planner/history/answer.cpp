#include "planner/history/answer.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "document/read.h"

namespace tranche::planner::history {
namespace {

/// A point is [1435781430.781, "1"].
std::optional<Point> readPoint(const document::Node& node) {
  constexpr double kLatestSecond = 8e9;  // A system clock's nanoseconds overflow soon after.
  const document::Sequence& pair = node.items();
  if (pair.size() != 2) return std::nullopt;
  double seconds = -1;
  if (const auto* whole = pair[0].as<std::int64_t>()) seconds = static_cast<double>(*whole);
  if (const auto* fractional = pair[0].as<double>()) seconds = *fractional;

  const std::string_view text = pair[1].text();
  double value = 0;
  const bool isNumber = std::from_chars(text.begin(), text.end(), value).ec == std::errc();
  const bool isTime = seconds >= 0 && seconds < kLatestSecond;
  if (!isTime || !isNumber || !std::isfinite(value)) return std::nullopt;
  return Point{Time(Duration(std::llround(seconds * 1000))), value};
}

}  // namespace

std::string_view Series::label(std::string_view name) const {
  const auto found = labels.find(name);
  return found == labels.end() ? std::string_view() : found->second;
}

Result<Answer> readAnswer(std::string_view json) {
  const document::Node root = document::parse(json).value_or(document::Node());
  if (root["status"].text() == "error") return fail(std::string(root["error"].text()));
  if (root["data"]["resultType"].text() != "matrix") {
    return fail("its answer is not that of a Prometheus");
  }
  Answer answer;
  for (const document::Node& warning : root["warnings"].items()) {
    answer.warnings.emplace_back(warning.text());
  }
  for (const document::Node& result : root["data"]["result"].items()) {
    Series& series = answer.series.emplace_back();
    for (const document::Member& label : result["metric"].members()) {
      series.labels.emplace(label.key, label.value.text());
    }
    for (const document::Node& value : result["values"].items()) {
      const auto point = readPoint(value);
      if (!point) return fail("its answer has a sample that is not a time and a number");
      series.points.push_back(*point);
    }
  }
  return answer;
}

}  // namespace tranche::planner::history
