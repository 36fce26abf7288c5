#include "planner/history/account.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace tranche::planner::history {
namespace {

using namespace std::chrono_literals;

/// A part of a bar that Prometheus sums over.
struct Slot {
  Period range;  ///< Shifted.
  std::size_t bar = 0;
  std::int64_t evaluations = 0;
  Duration recorded{};

  /// What one evaluation in it stands for.
  double hoursEach() const {
    const std::chrono::duration<double, std::ratio<3600>> hours = recorded;
    return evaluations > 0 ? hours.count() / static_cast<double>(evaluations) : 0;
  }
};

Duration barLengthOf(Period period) {
  constexpr int kMostBars = 48;
  for (const Duration length : std::to_array<Duration>({1min, 5min, 15min, 1h, 6h})) {
    if (period.length() <= length * kMostBars) return length;
  }
  return 24h;
}

bool isByLabel(const Question& question) {
  return question.grouping.kind == Grouping::Kind::kLabel;
}

std::vector<Slot> slotsOf(const Question& question, const Recording& recording) {
  const Duration barLength = barLengthOf(question.period);
  // A pod counts for one value of a label in each slot.
  const Duration length = isByLabel(question) ? std::min<Duration>(barLength, 1h) : barLength;
  std::vector<Slot> slots;
  auto next = recording.evaluations.begin();
  const std::vector<Period> bars = cut(question.period, barLength);
  for (std::size_t bar = 0; bar < bars.size(); ++bar) {
    for (const Period& part : cut(bars[bar], length)) {
      Slot slot{{part.from + recording.shift, part.to + recording.shift}, bar};
      for (; next != recording.evaluations.end() && next->time <= slot.range.to; ++next) {
        ++slot.evaluations;
        slot.recorded += next->weight;
      }
      if (slot.evaluations > 0) slots.push_back(slot);
    }
  }
  return slots;
}

const Slot* slotEndingAt(std::span<const Slot> slots, Time end) {
  const auto found =
      std::ranges::lower_bound(slots, end, {}, [](const Slot& slot) { return slot.range.to; });
  return found != slots.end() && found->range.to == end ? &*found : nullptr;
}

void addTo(Hours& sum, const Hours& hours) {
  for (const Measure& measure : kMeasures) sum.*measure.hours += hours.*measure.hours;
}

/// By group, and then by product, the hours in each bar.
using Ledger = std::map<std::string, std::map<std::string, std::vector<Hours>>>;

void enter(const Series& series, std::span<const Slot> slots, const Account& account,
           Ledger& ledger) {
  const auto* measure = std::ranges::find(kMeasures, series.label("measure"), &Measure::name);
  if (measure == kMeasures.end()) return;
  std::vector<Hours>& bars = ledger[std::string(series.label(groupLabelOf(account.grouping)))]
                                   [std::string(series.label("product"))];
  bars.resize(account.bars.size());
  for (const Point& point : series.points) {
    const Slot* slot = slotEndingAt(slots, point.time);
    if (slot) bars[slot->bar].*measure->hours += point.value / measure->unit * slot->hoursEach();
  }
}

/// Turns the sum over all pods into that over the pods without the label.
void subtractLabelled(Ledger& ledger) {
  constexpr double kRoundingError = 1e-7;
  for (auto& [product, rest] : ledger[""]) {
    for (const auto& [name, products] : ledger) {
      const auto labelled = products.find(product);
      if (name.empty() || labelled == products.end()) continue;
      for (std::size_t bar = 0; bar < rest.size(); ++bar) {
        for (const Measure& measure : kMeasures) {
          double& left = rest[bar].*measure.hours;
          left -= labelled->second[bar].*measure.hours;
          if (left < kRoundingError) left = 0;
        }
      }
    }
  }
}

Duration disputedIn(std::span<const Answer> answers, std::span<const Slot> slots) {
  std::map<Time, double> counts;
  for (const Answer& answer : answers) {
    for (const Series& series : answer.series) {
      if (series.label("measure") != kEvaluationsMeasure) continue;
      for (const Point& point : series.points) counts[point.time] = point.value;
    }
  }
  std::chrono::duration<double, std::ratio<3600>> disputed{};
  for (const Slot& slot : slots) {
    const double off = std::abs(counts[slot.range.to] - static_cast<double>(slot.evaluations));
    // An evaluation may have been stored between the two requests.
    if (off > 1) disputed += std::min(off * slot.hoursEach(), 24.0) * 1h;
  }
  return std::chrono::round<Duration>(disputed);
}

void charge(Group& group, std::span<const Hours> bars, std::optional<double> price) {
  group.bars.resize(bars.size());
  for (std::size_t bar = 0; bar < bars.size(); ++bar) {
    addTo(group.bars[bar], bars[bar]);
    addTo(group.hours, bars[bar]);
    if (bars[bar].gpusReserved == 0 || !group.cost) continue;
    group.cost = price ? std::optional(*group.cost + *price * bars[bar].gpusReserved) : price;
  }
}

void addGroups(const Ledger& ledger, const Prices& prices, Account& account) {
  const std::optional<double> noCost = account.priced ? std::optional(0.0) : std::nullopt;
  account.total = {.cost = noCost, .bars = std::vector<Hours>(account.bars.size())};
  std::set<std::string> seen;
  for (const auto& [name, products] : ledger) {
    Group group{.name = name, .cost = noCost};
    for (const auto& [product, bars] : products) {
      charge(group, bars, prices.of(product));
      charge(account.total, bars, prices.of(product));
      seen.insert(product);
    }
    const auto counts = [&](const Measure& measure) { return group.hours.*measure.hours > 0; };
    if (std::ranges::any_of(kMeasures, counts)) account.groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(account.groups, std::greater(),
                           [](const Group& group) { return group.hours.gpusReserved; });

  const std::vector<std::string> products(seen.begin(), seen.end());
  account.unusedPrices = prices.unusedAmong(products);
  std::ranges::copy_if(products, std::back_inserter(account.unpricedProducts),
                       [&](const std::string& each) { return account.priced && !prices.of(each); });
}

}  // namespace

Duration Account::recorded() const {
  Duration sum{};
  for (const Bar& bar : bars) sum += bar.recorded;
  return sum;
}

std::vector<std::string> accountRequests(const Question& question, const Recording& recording) {
  // By label, Prometheus reads the series of every pod.
  const Duration longest = isByLabel(question) ? 24h : 7 * 24h;
  const std::vector<Slot> slots = slotsOf(question, recording);
  std::vector<std::string> requests;
  for (auto first = slots.begin(); first != slots.end();) {
    const Duration step = first->range.length();
    const auto end = std::find_if(first, slots.end(), [&](const Slot& slot) {
      return slot.range.length() != step || slot.range.to - first->range.from > longest;
    });
    requests.push_back(
        sumsRequest(question.grouping, {first->range.from, std::prev(end)->range.to}, step));
    first = end;
  }
  return requests;
}

Account account(const Question& question, const Recording& recording,
                std::span<const Answer> answers) {
  Account account{.period = question.period,
                  .grouping = question.grouping,
                  .priced = !question.prices.empty(),
                  .barLength = barLengthOf(question.period),
                  .gaps = recording.gaps};
  for (const Period& bar : cut(account.period, account.barLength)) account.bars.push_back({bar});
  const std::vector<Slot> slots = slotsOf(question, recording);
  for (const Slot& slot : slots) account.bars[slot.bar].recorded += slot.recorded;

  Ledger ledger;
  std::set<std::string> warnings;
  for (const Answer& answer : answers) {
    for (const Series& series : answer.series) enter(series, slots, account, ledger);
    warnings.insert(answer.warnings.begin(), answer.warnings.end());
  }
  if (isByLabel(question)) subtractLabelled(ledger);
  addGroups(ledger, question.prices, account);
  account.disputed = disputedIn(answers, slots);
  account.warnings.assign(warnings.begin(), warnings.end());
  return account;
}

std::string whyNothingIsRecorded(Period period, const Answer& liveSeries) {
  if (liveSeries.series.empty()) {
    return "it does not scrape Tranche's node daemons; set the chart's "
           "monitoring.podMonitor.create and monitoring.rules.create";
  }
  const auto isRule = [](const Series& each) { return each.label("__name__") == kHeartbeatRule; };
  if (std::ranges::none_of(liveSeries.series, isRule)) {
    return "it scrapes Tranche but lacks the recording rules; set the chart's "
           "monitoring.rules.create, and monitoring.labels if Prometheus selects rules by label";
  }
  return fmt::format("it records usage now, but has none from {}", toString(period));
}

}  // namespace tranche::planner::history
