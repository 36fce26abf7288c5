#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/result.h"
#include "planner/history/period.h"

namespace tranche::planner::history {

struct Point {
  Time time;
  double value = 0;  ///< Finite.
};

struct Series {
  api::Labels labels;
  std::vector<Point> points;

  /// Empty if it has no such label, which to Prometheus is the same.
  std::string_view label(std::string_view name) const;
};

struct Answer {
  std::vector<Series> series;
  std::vector<std::string> warnings;  ///< Such as that a remote store did not answer.
};

/// Reads a matrix from Prometheus' HTTP API.
Result<Answer> readAnswer(std::string_view json);

}  // namespace tranche::planner::history
