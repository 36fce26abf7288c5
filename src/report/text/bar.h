#pragma once

#include <cstddef>
#include <span>

#include "planner/usage.h"
#include "report/text/page.h"

namespace tranche::report {

inline constexpr std::size_t kBarWidth = 24;

struct Segment {
  planner::Extent extent;
  Tone tone = Tone::kPlain;
  double used = 1;  ///< The part of it that is in use, as far as is known.
};

/// A device from end to end, filled where the segments lie. It looks empty or full only if it is.
void addBar(Page& page, std::span<const Segment> segments);

/// A line under the part of a bar that `segment` fills: dotted, and under all of the bar, if it
/// reserves nothing. It is thin where the reservation is not in use.
void addUnderline(Page& page, const Segment& segment);

}  // namespace tranche::report
