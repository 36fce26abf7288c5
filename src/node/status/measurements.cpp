#include "node/status/measurements.h"

#include <algorithm>
#include <cstdlib>

#include "base/timestamp.h"

namespace tranche::node::status {
namespace {

using namespace std::chrono_literals;

/// A stored time is that of a sample, which is a few seconds older than its write.
constexpr auto kShortestPause = 65s;
constexpr auto kLongestPause = 10min;

/// By more than a tenth, and by more than `noise`.
bool hasMoved(std::optional<std::int64_t> from, std::optional<std::int64_t> to,
              std::int64_t noise) {
  if (!from || !to || *from == 0 || *to == 0) return from != to;
  return std::abs(*to - *from) > std::max(*from / 10, noise);
}

bool hasMoved(const gpu::Use& from, const gpu::Use& to) {
  constexpr std::int64_t kNoiseBytes = 64 << 20;
  constexpr int kNoisePercent = 10;
  return hasMoved(from.memoryBytes, to.memoryBytes, kNoiseBytes) ||
         hasMoved(from.peakMemoryBytes, to.peakMemoryBytes, kNoiseBytes) ||
         hasMoved(from.utilizationPercent, to.utilizationPercent, kNoisePercent) ||
         hasMoved(from.idleFor.count(), to.idleFor.count(), 0);
}

bool hasMoved(const gpu::Measurement& from, const gpu::Measurement& to) {
  const auto isLike = [](const auto& a, const auto& b) {
    return a.first == b.first && !hasMoved(a.second, b.second);
  };
  return hasMoved(from.ofClaim, to.ofClaim) || !std::ranges::equal(from.ofPods, to.ofPods, isLike);
}

void keepPeaks(gpu::Measurement& current, const gpu::Measurement& stored) {
  const auto keep = [](gpu::Use& use, const gpu::Use& before) {
    use.peakMemoryBytes = std::max(use.peakMemoryBytes, before.peakMemoryBytes);
  };
  current.measuredFor = std::max(current.measuredFor, stored.measuredFor);
  keep(current.ofClaim, stored.ofClaim);
  for (auto& [name, use] : current.ofPods) {
    if (const auto before = stored.ofPods.find(name); before != stored.ofPods.end()) {
      keep(use, before->second);
    }
  }
}

}  // namespace

std::vector<gpu::DeviceStatus> statusesToStore(std::vector<gpu::DeviceStatus> current,
                                               std::span<const gpu::DeviceStatus> stored,
                                               std::chrono::system_clock::time_point now) {
  // A time far in the future is from before the clock was set back.
  const auto isWithin = [now](const gpu::Measurement& measurement, std::chrono::seconds pause) {
    return measurement.time > toTimestamp(now - pause) &&
           measurement.time < toTimestamp(now + pause);
  };
  std::vector<gpu::DeviceStatus> unchanged = current;
  bool due = false;
  bool tooSoon = false;
  for (std::size_t i = 0; i < current.size(); ++i) {
    const auto entry = std::ranges::find(stored, current[i].id, &gpu::DeviceStatus::id);
    const auto& before = unchanged[i].measurement =
        entry == stored.end() ? std::nullopt : entry->measurement;
    std::optional<gpu::Measurement>& measured = current[i].measurement;
    tooSoon |= before && isWithin(*before, kShortestPause);
    // A monitor that is stuck keeps giving its last round, which is no news.
    if (!measured || !isWithin(*measured, 5s)) {
      measured = before;
    } else if (before) {
      keepPeaks(*measured, *before);
      due |= !isWithin(*before, kLongestPause) || hasMoved(*before, *measured);
    } else {
      due = true;
    }
  }
  return due && !tooSoon ? current : unchanged;
}

}  // namespace tranche::node::status
