#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/history/answer.h"
#include "planner/history/queries.h"
#include "planner/history/question.h"
#include "planner/history/recording.h"

namespace tranche::planner::history {

/// A namespace, a pool, a label's value, or the total.
struct Group {
  std::string name;  ///< Empty for the pods in no pool or without the label.
  Hours hours;
  std::optional<double> cost;  ///< Absent unless all that it reserved has a price.
  std::vector<Hours> bars;     ///< As the account's.
};

/// A part of the period, for a chart.
struct Bar {
  Period period;
  Duration recorded{};
};

struct Account {
  Period period;
  Grouping grouping;
  bool priced = false;        ///< A price was given.
  std::vector<Group> groups;  ///< By reserved GPU-hours, the most first.
  Group total;
  Duration barLength{};  ///< The first and the last may be shorter.
  std::vector<Bar> bars;

  std::vector<Gap> gaps;
  std::vector<std::string> unpricedProducts;
  std::vector<std::string> unusedPrices;
  /// By how much the sums' recording differs from that which the gaps are of, as it can when one
  /// Service has several replicas of Prometheus behind it.
  Duration disputed{};
  std::vector<std::string> warnings;  ///< Prometheus' own.

  Duration recorded() const;
};

/// Each is small enough for Prometheus' limits on points and time, however long the period.
std::vector<std::string> accountRequests(const Question& question, const Recording& recording);

/// Of the answers to those.
Account account(const Question& question, const Recording& recording,
                std::span<const Answer> answers);

/// Why nothing was recorded in the period, given the answer to liveSeriesRequest().
std::string whyNothingIsRecorded(Period period, const Answer& liveSeries);

}  // namespace tranche::planner::history
