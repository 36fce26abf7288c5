#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "base/timestamp.h"
#include "document/write.h"
#include "node/status/measurements.h"
#include "node/usage/meter.h"

namespace tranche::node::usage {
namespace {

using namespace std::chrono_literals;

using Percents = std::map<int, int>;

constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;

/// One claim on one GPU, sampled every two seconds. Pod N has the process N.
class MeteredClaim {
 public:
  explicit MeteredClaim(int pods = 1) {
    for (int i = 0; i < pods; ++i) addPod();
    usage.percentByPid.emplace();
    usage.utilizationPercent = 0;
  }

  void addPod() {
    const int pid = static_cast<int>(pods_.size());
    const std::string name = std::to_string(pid);
    pods_.push_back({.name = name, .uid = name, .claimNames = {"claim"}, .started = true});
    usage.processes.push_back({pid, kGibibyte});
    podUids_[pid] = {name};
  }

  std::optional<gpu::Measurement> runFor(std::chrono::seconds duration,
                                         std::chrono::seconds step = 2s) {
    claims::Record record{.claim = {"", "claim", "uid"}};
    record.devices.emplace_back().prepared.id.device = "gpu-0";
    const claims::Records records{std::make_shared<const claims::Record>(record)};
    Measurements measured;
    for (const auto end = now_ + duration; now_ < end;) {
      now_ += step;
      measured = meter_.measure(attribute({}, {usage, podUids_}, records, pods_).devices, now_, "");
    }
    return measured.empty() ? std::nullopt : std::optional(measured.at({"uid", "gpu-0"}));
  }

  gpu::Use useAfter(std::chrono::seconds duration, std::chrono::seconds step = 2s) {
    return runFor(duration, step).value_or(gpu::Measurement()).ofClaim;
  }

  host::GpuUsage usage;

 private:
  std::vector<claims::LivePod> pods_;
  std::map<int, std::vector<std::string>> podUids_;
  Meter meter_;
  Meter::Clock::time_point now_;
};

TEST(Meter, GivesThePeakAndTheMeanOnceAClaimHasRunForAMinute) {
  MeteredClaim claim;
  claim.usage.processes[0].memoryBytes = 5 * kGibibyte;
  EXPECT_FALSE(claim.runFor(60s));
  claim.usage.processes[0].memoryBytes = 2 * kGibibyte;
  claim.usage.percentByPid = Percents{{0, 80}};
  EXPECT_EQ(claim.useAfter(30s), (gpu::Use{2 * kGibibyte, 5 * kGibibyte, 40}));
}

TEST(Meter, CountsIdleTimeFromTheLastSignOfLife) {
  const std::vector<std::function<void(MeteredClaim&)>> signs{
      [](MeteredClaim& claim) {
        claim.usage.percentByPid = Percents{{0, 1}};
      },
      [](MeteredClaim& claim) {
        claim.usage.percentByPid = Percents{{0, 0}};
      },  // It decodes video.
      [](MeteredClaim& claim) {
        claim.usage.percentByPid = Percents{{99, 50}};
      },  // An MPS server works.
      [](MeteredClaim& claim) { claim.usage.utilizationPercent = 50; },
      [](MeteredClaim& claim) { claim.usage.processes[0].memoryBytes = 2 * kGibibyte; },
      [](MeteredClaim& claim) { claim.runFor(1h, 1h); },  // The daemon was stuck.
      [](MeteredClaim& claim) { claim.addPod(); }};
  for (std::size_t i = 0; i < signs.size(); ++i) {
    MeteredClaim claim;
    EXPECT_EQ(claim.useAfter(604s).idleFor, 10min);
    signs[i](claim);
    EXPECT_EQ(claim.useAfter(2s).idleFor, 0s) << i;
    claim.usage.percentByPid.emplace();
    claim.usage.utilizationPercent = 0;
    EXPECT_EQ(claim.useAfter(50s).idleFor, 0s) << i;
    EXPECT_NEAR(claim.useAfter(70s).idleFor / 1.0s, 120, 2) << i;
  }
}

TEST(Meter, LeavesUnknownWhatNvmlDoesNotSay) {
  MeteredClaim claim;
  claim.usage.percentByPid.reset();  // As in MIG mode.
  EXPECT_EQ(claim.useAfter(1h), (gpu::Use{kGibibyte, kGibibyte}));

  MeteredClaim unified;
  unified.usage.processes[0].memoryBytes.reset();
  unified.usage.percentByPid = Percents{{0, 30}};
  EXPECT_EQ(unified.useAfter(2min), (gpu::Use{.utilizationPercent = 30}));
}

TEST(Meter, ASharedClaimIsBusyWhileOneOfItsPodsIs) {
  MeteredClaim claim(2);
  claim.usage.percentByPid = Percents{{1, 30}};
  const gpu::Measurement measured = claim.runFor(602s).value_or(gpu::Measurement());
  EXPECT_EQ(measured.ofClaim, (gpu::Use{2 * kGibibyte, 2 * kGibibyte, 30}));
  EXPECT_EQ(measured.ofPods.at("0"), (gpu::Use{kGibibyte, kGibibyte, 0, 10min}));
  EXPECT_EQ(measured.ofPods.at("1"), (gpu::Use{kGibibyte, kGibibyte, 30}));
}

TEST(Meter, TheFiguresOfAnyClaimFitIntoItsStatus) {
  const gpu::Use widest{1000 * kGibibyte, 1000 * kGibibyte, 100, 10'000h};
  gpu::Measurement measured = MeteredClaim(256).runFor(2min).value_or(gpu::Measurement());
  for (const auto& [name, _] : std::exchange(measured.ofPods, {})) {
    measured.ofPods[name + std::string(253 - name.size(), 'a')] = widest;
  }
  const std::size_t bytes = document::toJson(gpu::encode(measured)).size();
  EXPECT_GT(bytes, 5000);
  EXPECT_LT(bytes, 10'000);
}

/// A claim's status on the API server.
struct StoredClaim {
  /// Lets a second pass, and returns whether a daemon with these figures would write.
  bool offer(const std::optional<gpu::Use>& use, std::chrono::seconds age = 1s) {
    now += 1s;
    std::vector<gpu::DeviceStatus> current(1);
    if (use) current[0].measurement = {.time = toTimestamp(now - age), .ofClaim = *use};
    const auto before = std::exchange(entries, status::statusesToStore(current, entries, now));
    return before != entries;
  }

  int writesIn(std::chrono::seconds duration, const std::function<gpu::Use(int)>& useAt) {
    int writes = 0;
    for (int second = 0; second < duration.count(); ++second) writes += offer(useAt(second));
    return writes;
  }

  gpu::Use use() const { return entries[0].measurement.value_or(gpu::Measurement()).ofClaim; }

  std::chrono::system_clock::time_point now{500'000h};
  std::vector<gpu::DeviceStatus> entries{1};
};

TEST(StoredFigures, AreNeverWrittenTwiceInAMinute) {
  std::mt19937 random(1);
  StoredClaim claim;
  std::vector<std::chrono::system_clock::time_point> writes;
  for (int second = 0; second < 3600; ++second) {
    const auto bytes = static_cast<std::int64_t>(random() % 80) * kGibibyte;
    const std::chrono::seconds age(random() % 5);
    if (claim.offer(gpu::Use{bytes, bytes, random() % 101}, age)) writes.push_back(claim.now);
  }
  EXPECT_GT(writes.size(), 50);
  for (std::size_t i = 1; i < writes.size(); ++i) EXPECT_GE(writes[i] - writes[i - 1], 1min);
}

TEST(StoredFigures, OfASteadyClaimAreWrittenEveryTenMinutes) {
  const auto jittering = [](int second) {
    return gpu::Use{9 * kGibibyte + second % 7 * (kGibibyte / 10), 10 * kGibibyte, 90 + second % 9};
  };
  EXPECT_EQ(StoredClaim().writesIn(59min, jittering), 6);
}

TEST(StoredFigures, KeepUpWithIdleTimeAndWithItsEnd) {
  StoredClaim claim;
  claim.writesIn(1h, [](int second) { return gpu::Use{0, 0, 0, 1min + second * 1s}; });
  EXPECT_GT(claim.use().idleFor, 55min);
  claim.writesIn(65s, [](int) { return gpu::Use{0, 0, 1}; });
  EXPECT_EQ(claim.use().idleFor, 0s);
}

TEST(StoredFigures, OutliveARestartAndAStuckMonitor) {
  StoredClaim claim;
  EXPECT_TRUE(claim.offer(gpu::Use{8 * kGibibyte, 9 * kGibibyte}));
  claim.now += 1h;
  EXPECT_FALSE(claim.offer(std::nullopt));
  EXPECT_FALSE(claim.offer(gpu::Use{0, 0}, 30min));
  EXPECT_TRUE(claim.offer(gpu::Use{kGibibyte, kGibibyte}));
  EXPECT_EQ(claim.use(), (gpu::Use{kGibibyte, 9 * kGibibyte}));
}

TEST(StoredFigures, GoOnAfterTheClockIsSetBack) {
  StoredClaim claim;
  EXPECT_TRUE(claim.offer(gpu::Use{0, 0}));
  claim.now -= 24h;
  EXPECT_TRUE(claim.offer(gpu::Use{0, 0}));
}

}  // namespace
}  // namespace tranche::node::usage
