#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/history/usage.h"

namespace tranche::report::history {
namespace {

using planner::history::Gap;

std::string describe(const Gap& gap) {
  const std::string when =
      fmt::format("{} ({})", toString(gap.period), planner::history::toString(gap.period.length()));
  if (gap.node.empty()) return fmt::format("Nothing was recorded from {}.", when);
  return fmt::format("Node {} did not report from {}.", gap.node, when);
}

void addGaps(std::vector<Gap> gaps, std::vector<std::string>& caveats) {
  constexpr std::size_t kMostShown = 8;
  if (gaps.empty()) return;
  const std::size_t shown = std::min(gaps.size(), kMostShown);
  const std::size_t more = gaps.size() - shown;
  std::ranges::stable_sort(gaps, std::greater(), [](const Gap& gap) {
    return std::pair(gap.node.empty(), gap.period.length());
  });
  gaps.resize(shown);
  std::ranges::stable_sort(gaps, {}, [](const Gap& gap) { return gap.period.from; });
  std::ranges::transform(gaps, std::back_inserter(caveats), describe);
  if (more > 0) caveats.push_back(fmt::format("-o json lists these gaps and {} more.", more));
  caveats.emplace_back("What pods held during a gap is not counted.");
}

}  // namespace

std::vector<std::string> caveatsOf(const Account& account) {
  std::vector<std::string> caveats;
  addGaps(account.gaps, caveats);
  if (account.disputed.count() > 0) {
    caveats.push_back(fmt::format(
        "Prometheus' answers disagree about {} of the period, as replicas with different gaps do. "
        "Give --prometheus a Service that selects one replica.",
        planner::history::toString(account.disputed)));
  }
  for (const std::string& warning : account.warnings) {
    caveats.push_back("Prometheus warns: " + warning);
  }
  const auto partly = [](const auto& group) { return isPartlyMeasured(group.hours); };
  if (std::ranges::any_of(account.groups, partly)) {
    caveats.push_back(fmt::format(
        "The use of {:.2f} reserved GPU-hours is unknown, as it always is on MIG instances.",
        account.total.hours.gpusUnmeasured));
  }
  if (!account.unpricedProducts.empty()) {
    caveats.push_back(fmt::format("There is no --price for {}, so some costs are unknown.",
                                  join(account.unpricedProducts, ", ")));
  }
  if (!account.unusedPrices.empty()) {
    caveats.push_back(fmt::format("No pod held a GPU that --price calls {}.",
                                  join(account.unusedPrices, " or ")));
  }
  const bool onlyUnnamed = account.groups.size() == 1 && account.groups.front().name.empty();
  if (onlyUnnamed && !account.grouping.labelKey.empty()) {
    caveats.push_back(fmt::format("No pod had the label {}.", account.grouping.labelKey));
  }
  return caveats;
}

std::optional<double> usedGpuHours(const planner::history::Hours& hours) {
  const bool unknown = hours.gpusUsed == 0 && hours.gpusUnmeasured > 0.999 * hours.gpusReserved;
  return unknown ? std::nullopt : std::optional(hours.gpusUsed);
}

bool isPartlyMeasured(const planner::history::Hours& hours) {
  // Every pod is unmeasured until the first sample after its start.
  return hours.gpusUnmeasured > 0.01 * hours.gpusReserved;
}

std::string nameOf(const planner::history::Group& group) {
  return group.name.empty() ? "(none)" : group.name;
}

}  // namespace tranche::report::history
