#include "node/usage/meter.h"

#include <algorithm>
#include <vector>

namespace tranche::node::usage {
namespace {

/// A round that comes later than this has missed too much.
constexpr std::chrono::seconds kLongestGapInSamples{20};

std::vector<const PodUse*> podsOfClaim(const DeviceUse& device, std::size_t claim) {
  std::vector<const PodUse*> pods;
  for (const PodUse& use : device.pods) {
    if (std::ranges::count(use.claims, claim) > 0) pods.push_back(&use);
  }
  return pods;
}

}  // namespace

gpu::Use Meter::Series::add(const Reading& reading, Clock::time_point now) {
  // Loading a model hardly shows as utilisation, but memory that changes is a sign of life too.
  const bool undisturbed =
      reading.memoryBytes == use_.memoryBytes && now - last_ <= kLongestGapInSamples;
  last_ = now;
  if (!reading.idle || !undisturbed) idleSince_.reset();
  if (reading.idle && !idleSince_) idleSince_ = now;
  const auto idleFor = std::chrono::floor<std::chrono::seconds>(now - idleSince_.value_or(now));
  use_.idleFor = idleFor >= kWindow ? idleFor : std::chrono::seconds();

  use_.memoryBytes = reading.memoryBytes;
  use_.peakMemoryBytes = std::max(use_.peakMemoryBytes, reading.memoryBytes);

  if (reading.utilizationPercent) percents_.emplace_back(now, *reading.utilizationPercent);
  while (!percents_.empty() && now - percents_.front().first >= kWindow) percents_.pop_front();
  int total = 0;
  for (const auto& [_, percent] : percents_) total += percent;
  const auto count = static_cast<int>(percents_.size());
  use_.utilizationPercent.reset();
  if (count > 0) use_.utilizationPercent = std::min((total + count - 1) / count, 100);
  return use_;
}

Meter::Reading Meter::readingOf(const PodUse& pod) {
  Reading reading{.idle = pod.pod.started && pod.working == false};
  if (pod.memoryKnown) reading.memoryBytes = pod.usedBytes;
  if (pod.working.has_value()) reading.utilizationPercent = pod.utilizationPercent;
  return reading;
}

gpu::Measurement Meter::add(ClaimHistory& history, const ClaimUse& claim,
                            std::span<const PodUse* const> pods, Clock::time_point now) {
  gpu::Measurement measurement{.measuredFor =
                                   std::chrono::floor<std::chrono::seconds>(now - history.start)};
  Reading all{.memoryBytes = claim.usedBytes, .idle = true};
  auto earlier = std::exchange(history.ofPods, {});
  for (const PodUse* pod : pods) {
    const Reading reading = readingOf(*pod);
    if (!reading.memoryBytes) all.memoryBytes.reset();
    if (reading.utilizationPercent) {
      all.utilizationPercent = all.utilizationPercent.value_or(0) + *reading.utilizationPercent;
    }
    // A pod that joins an idle claim has not been idle for that long.
    all.idle &= reading.idle && earlier.contains(pod->pod.uid);
    Series& series = history.ofPods[pod->pod.uid] = std::move(earlier[pod->pod.uid]);
    const gpu::Use use = series.add(reading, now);
    if (pods.size() > 1 && measurement.ofPods.size() < gpu::Measurement::kMostPods) {
      measurement.ofPods.emplace(pod->pod.name, use);
    }
  }
  measurement.ofClaim = history.ofClaim.add(all, now);
  return measurement;
}

Measurements Meter::measure(std::span<const DeviceUse> devices, Clock::time_point now,
                            const std::string& time) {
  auto earlier = std::exchange(histories_, {});
  Measurements measurements;
  for (const DeviceUse& device : devices) {
    for (std::size_t index = 0; index < device.claims.size(); ++index) {
      const std::vector<const PodUse*> pods = podsOfClaim(device, index);
      if (std::ranges::none_of(pods, [](const PodUse* use) { return use->pod.started; })) continue;
      const ClaimUse& claim = device.claims[index];
      const Measurements::key_type key{claim.claim.uid, device.name};
      ClaimHistory& history = histories_[key] =
          std::move(earlier.try_emplace(key, ClaimHistory{.start = now}).first->second);
      gpu::Measurement measurement = add(history, claim, pods, now);
      measurement.time = time;
      // A little past the window, so that the first figures of a claim that never works say so.
      if (measurement.measuredFor >= kWindow + std::chrono::seconds(5)) {
        measurements.emplace(key, std::move(measurement));
      }
    }
  }
  return measurements;
}

}  // namespace tranche::node::usage
