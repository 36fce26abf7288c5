#include "report/text/bar.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace tranche::report {
namespace {

/// The boundary between cells that is nearest to a point of the device.
std::size_t boundaryAt(double point) {
  constexpr double kRoundingError = 1e-9;
  if (point <= 0) return 0;
  if (point >= 1 - kRoundingError) return kBarWidth;
  return std::clamp<std::size_t>(std::lround(point * kBarWidth), 1, kBarWidth - 1);
}

std::string repeated(std::string_view cell, std::size_t count) {
  std::string cells;
  for (std::size_t i = 0; i < count; ++i) cells += cell;
  return cells;
}

}  // namespace

void addBar(Page& page, std::span<const Segment> segments) {
  std::size_t filled = 0;
  for (const auto& [extent, tone, _] : segments) {
    const std::size_t end = boundaryAt(extent.start + extent.size);
    if (end <= filled || extent.size <= 0) continue;
    const std::size_t start = std::clamp(boundaryAt(extent.start), filled, end - 1);
    if (start > filled) page.add(repeated("░", start - filled), Tone::kFaint);
    page.add(repeated("█", end - start), tone);
    filled = end;
  }
  page.add(repeated("░", kBarWidth - filled), Tone::kFaint);
}

void addUnderline(Page& page, const Segment& segment) {
  if (segment.extent.size <= 0) {
    page.add(repeated("┄", kBarWidth), segment.tone);
    return;
  }
  const std::size_t left = page.column();
  const std::size_t end = boundaryAt(segment.extent.start + segment.extent.size);
  const std::size_t start = std::min(boundaryAt(segment.extent.start), end - 1);
  const auto used =
      static_cast<std::size_t>(std::ceil(segment.used * static_cast<double>(end - start)));
  page.padTo(left + start);
  page.add(repeated("━", used) + repeated("─", end - start - used), segment.tone);
  page.padTo(left + kBarWidth);
}

}  // namespace tranche::report
