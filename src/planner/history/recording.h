#pragma once

#include <span>
#include <string>
#include <vector>

#include "planner/history/answer.h"
#include "planner/history/period.h"

namespace tranche::planner::history {

/// One run of the rules of deploy/chart/files/usage-rules.yaml.
struct Evaluation {
  Time time;
  Duration weight{};  ///< The part of the period that it stands for.
};

struct Gap {
  Period period;
  std::string node;  ///< Empty if nothing at all was recorded.
  bool operator==(const Gap&) const = default;
};

/// When the rules ran, and so what is known of a period.
struct Recording {
  /// Oldest first. Their weights and the gaps without a node add up to the period.
  std::vector<Evaluation> evaluations;
  std::vector<Gap> gaps;  ///< Those without a node first, and then by time.
  /// Added to the bounds of every range, so that no evaluation lies on one. Prometheus 2 would
  /// count it in both neighbours, while shortening the range would make Prometheus 3 lose it.
  Duration shift{};
};

/// Paths of Prometheus' API.
std::vector<std::string> recordingRequests(Period period);

Recording readRecording(Period period, std::span<const Answer> answers);

}  // namespace tranche::planner::history
