#include "planner/history/queries.h"

#include <fmt/core.h>

#include <vector>

#include "base/ascii.h"
#include "base/text.h"

namespace tranche::planner::history {
namespace {

std::string percentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = ascii::isLetter(c) || ascii::isDigit(c) || c == '_';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string inSeconds(Time time) {
  const auto milliseconds = time.time_since_epoch().count();
  return fmt::format("{:.3f}", static_cast<double>(milliseconds) / 1000);
}

std::string rangeRequest(std::string_view query, Period ends, Duration step) {
  return fmt::format("/api/v1/query_range?query={}&start={}&end={}&step={}ms",
                     percentEncoded(query), inSeconds(ends.from), inSeconds(ends.to), step.count());
}

std::string tagged(std::string_view query, std::string_view measure) {
  return fmt::format(R"(label_replace({}, "measure", "{}", "", ""))", query, measure);
}

/// Of the rules for a `level`, which is pod or namespace.
std::string allMeasures(std::string_view level, Duration step) {
  std::vector<std::string> sums;
  sums.reserve(kMeasures.size());
  for (const Measure& measure : kMeasures) {
    sums.push_back(
        tagged(fmt::format("sum_over_time(tranche:{}:{}[{}ms])", level, measure.name, step.count()),
               measure.name));
  }
  return join(sums, " or ");
}

/// A pod whose label changes within a step counts for the value that it had longest.
std::string sumsByLabel(std::string_view key, Duration step) {
  // The rules keep a pod for two minutes after its daemon, and so its labels, have gone.
  const Duration range = step + std::chrono::minutes(3);
  return fmt::format(
      "sum by (measure, product, value) (({}) * on (namespace, pod) group_left (value) "
      "topk by (namespace, pod) (1, sum by (namespace, pod, value) "
      R"((count_over_time(tranche_pod_label{{key="{}", value!=""}}[{}ms]))) ^ 0))",
      allMeasures("pod", step), key, range.count());
}

}  // namespace

std::string samplesRequest(std::string_view selector, Period period) {
  return fmt::format("/api/v1/query?query={}&time={}",
                     percentEncoded(fmt::format("{}[{}ms]", selector, period.length().count())),
                     inSeconds(period.to));
}

std::string sumsRequest(const Grouping& grouping, Period period, Duration step) {
  const bool byLabel = grouping.kind == Grouping::Kind::kLabel;
  std::vector<std::string> parts{
      tagged(fmt::format("max(count_over_time({}[{}ms]))", kHeartbeatRule, step.count()),
             kEvaluationsMeasure),
      fmt::format("sum by (measure, product, {}) ({})", groupLabelOf(grouping),
                  allMeasures("namespace", step))};
  if (byLabel) parts.push_back(sumsByLabel(grouping.labelKey, step));
  return rangeRequest(join(parts, " or "), {period.from + step, period.to}, step);
}

std::string_view groupLabelOf(const Grouping& grouping) {
  return grouping.kind == Grouping::Kind::kLabel ? "value" : grouping.noun();
}

std::string liveSeriesRequest(Time now) {
  return rangeRequest(
      fmt::format("group by (__name__) ({{__name__=~\"tranche_node_pool_info|{}\"}})",
                  kHeartbeatRule),
      {now, now}, std::chrono::seconds(1));
}

}  // namespace tranche::planner::history
