#include "gpu/prepare/prepare.h"

#include <gtest/gtest.h>

#include "fixtures.h"
#include "gpu/device_status.h"
#include "gpu/enforcement.h"
#include "gpu/publish/publish.h"

namespace tranche::gpu {
namespace {

using Cause = Refusal::Cause;
using Config = api::DeviceAllocationConfiguration;
using DeviceResult = api::DeviceRequestAllocationResult;

Config config(const std::string& fields, Names requests = {},
              const std::string& kind = "GpuConfig") {
  const document::Document written =
      documentOf("apiVersion: resource.nvidia.com/v1beta1\nkind: " + kind + "\n" + fields);
  return {.requests = std::move(requests),
          .opaque = {"gpu.nvidia.com", written.root, {{written.file, 1, 1}}}};
}

Config timeSlice(const std::string& interval, Names requests = {}) {
  return config("sharing: {strategy: TimeSlicing, timeSlicingConfig: {interval: " + interval + "}}",
                std::move(requests));
}

Config mps(const std::string& fields) {
  return config("sharing: {strategy: MPS, mpsConfig: {" + fields + "}}");
}

DeviceResult outright(std::string device = "gpu-0", std::string request = "r") {
  return {.request = std::move(request), .id = {"gpu.nvidia.com", "", std::move(device)}};
}

DeviceResult shareOf(int gibibytes, int compute = 0) {
  DeviceResult deviceResult = outright();
  deviceResult.shareID = "share";
  deviceResult.consumedCapacity = {{"memory", Quantity::mebibytes(gibibytes * 1024)},
                                   {"compute", Quantity(compute)}};
  return deviceResult;
}

/// One node's driver, which holds what it prepares.
struct TestNode {
  explicit TestNode(Slices published) : slices(std::move(published)), devices(slices) {}
  explicit TestNode(std::string_view spec) : TestNode(slicesOf(spec)) {}

  Result<Preparation, Refusal> start(const std::string& claim,
                                     std::vector<DeviceResult> deviceResults,
                                     std::vector<Config> configs = {}) {
    for (DeviceResult& deviceResult : deviceResults)
      deviceResult.id.pool = slices.front().pool.name;
    auto prepared =
        prepare({.name = claim, .ns = "lab"}, {std::move(deviceResults), std::move(configs)},
                devices, holdings, options);
    if (prepared) holdings.hold(*prepared);
    return prepared;
  }

  Slices slices;
  dra::DeviceIndex devices;
  Holdings holdings;
  PrepareOptions options;
};

std::optional<Cause> causeOf(const Result<Preparation, Refusal>& result) {
  return result ? std::nullopt : std::optional(result.error().cause);
}

TEST(Enforcement, NamesOnlyWhatHoldsWithoutTheLimiter) {
  using enum Mechanism;
  const auto changed = [](DeviceResult deviceResult, auto change) {
    change(deviceResult);
    return deviceResult;
  };
  const DeviceResult all = changed(shareOf(0), [](DeviceResult& deviceResult) {
    deviceResult.consumedCapacity["memory"] = Quantity::mebibytes(23034);
  });
  const DeviceResult admin =
      changed(shareOf(6), [](DeviceResult& deviceResult) { deviceResult.adminAccess = true; });
  const std::string instance = deviceNames(slicesOf("a30,mig=2g.12gb")).front();
  const auto onInstance = [&](DeviceResult& deviceResult) { deviceResult.id.device = instance; };
  struct Case {
    std::string spec;
    DeviceResult deviceResult;
    Enforcement expected;
    std::vector<Config> configs = {};
  };
  const Case cases[] = {
      {"l4", shareOf(6, 25), {kWatchdog, kNone}},
      {"l4,mps=true", shareOf(6, 25), {kMps, kMps}},
      {"l4,mps=true", shareOf(6), {kMps, kNone}},
      {"l4,cgroup-limit=true", shareOf(6, 25), {kCgroupLimit, kNone}},
      {"l4,cgroup-limit=true,mps=true", shareOf(6, 25), {kCgroupLimit, kMps}},
      {"l4,cgroup-limit=true", admin, {kNone, kNone}},
      {"l4,cgroup-limit=true", all, {kWholeGpu, kWholeGpu}},
      {"l4,sharing=4", all, {kWatchdog, kNone}},  // Shares of no memory still fit beside it.
      {"l4,sharing=unlimited,cgroup-limit=true,mps=true", shareOf(0), {kNone, kNone}},
      {"l4,sharing=memory,driver=nvidia", shareOf(6), {kNone, kNone}},
      {"l4,sharing=exclusive", outright(), {kWholeGpu, kWholeGpu}},
      {"l4,sharing=exclusive",
       outright(),
       {kWholeGpu, kMps},
       {mps("defaultActiveThreadPercentage: 50")}},
      {"a30,mig=2g.12gb,mps=true", outright(instance), {kMig, kMig}},
      {"a30,mig=2g.12gb,sharing=4,cgroup-limit=true",
       changed(shareOf(2), onInstance),
       {kWatchdog, kMig}},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.spec);
    TestNode node(each.spec);
    const api::Device& published = deviceNamed(node.slices, each.deviceResult.id.device);
    NodeMechanisms mechanisms = advertisedBy(published);
    mechanisms.limiter = false;
    node.options.mpsForShares = mechanisms.mpsForShares;
    const auto prepared = node.start("a", {each.deviceResult}, each.configs);
    ASSERT_TRUE(prepared) << prepared.error().message;
    const Enforcement held =
        enforcementOf({prepared->devices.front(), prepared->devices, published, mechanisms});
    EXPECT_EQ(toString(held.memory), toString(each.expected.memory));
    EXPECT_EQ(toString(held.compute), toString(each.expected.compute));
  }
}

TEST(Enforcement, TheLimiterHoldsOnlySharesAndPacesOnlyWhereItMay) {
  using enum Mechanism;
  const auto on = [](const std::string& device, DeviceResult deviceResult) {
    deviceResult.id.device = device;
    return deviceResult;
  };
  DeviceResult all = shareOf(0, 25);
  all.consumedCapacity["memory"] = Quantity::mebibytes(23034);
  DeviceResult admin = shareOf(6, 25);
  admin.adminAccess = true;
  const std::string instance = deviceNames(slicesOf("a30,mig=2g.12gb")).front();
  struct Case {
    std::string spec;
    std::vector<DeviceResult> deviceResults;
    bool limited;
    Enforcement expected;
  };
  const Case cases[] = {
      {"l4", {shareOf(6, 25)}, true, {kLimiter, kLimiter}},
      {"l4", {shareOf(6)}, true, {kLimiter, kNone}},
      {"l4", {shareOf(6, 25), shareOf(2)}, true, {kLimiter, kLimiter}},
      {"l4:2", {shareOf(6, 25), on("gpu-1", shareOf(6, 25))}, true, {kLimiter, kNone}},
      {"l4,mps=true", {shareOf(6, 25)}, true, {kLimiter, kMps}},
      {"l4,cgroup-limit=true", {shareOf(6, 25)}, true, {kCgroupLimit, kLimiter}},
      {"l4,sharing=4", {shareOf(6)}, true, {kLimiter, kNone}},
      {"l4,sharing=4", {shareOf(0)}, false, {kNone, kNone}},
      {"l4", {all}, false, {kWholeGpu, kWholeGpu}},
      {"l4", {admin}, false, {kNone, kNone}},
      {"l4,sharing=exclusive", {outright()}, false, {kWholeGpu, kWholeGpu}},
      {"a30,mig=2g.12gb,sharing=exclusive", {outright(instance)}, false, {kMig, kMig}},
      {"a30,mig=2g.12gb,sharing=4", {on(instance, shareOf(2))}, true, {kLimiter, kMig}},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.spec);
    Slices slices = slicesOf(each.spec);
    advertise({.limiter = true}, slices);
    TestNode node(std::move(slices));
    const api::Device& published = deviceNamed(node.slices, each.deviceResults.front().id.device);
    const NodeMechanisms mechanisms = advertisedBy(published);
    node.options.mpsForShares = mechanisms.mpsForShares;
    const auto prepared = node.start("a", each.deviceResults);
    ASSERT_TRUE(prepared) << prepared.error().message;
    const ClaimedDevice claimed{prepared->devices.front(), prepared->devices, published,
                                mechanisms};
    EXPECT_EQ(applies(kLimiter, claimed), each.limited);
    EXPECT_EQ(toString(enforcementOf(claimed).memory), toString(each.expected.memory));
    EXPECT_EQ(toString(enforcementOf(claimed).compute), toString(each.expected.compute));
  }
}

TEST(Enforcement, AttributesFitTheFullestDevice) {
  Slices slices = slicesOf("h100,mig=7g.80gb,sharing=4,mps=true,cgroup-limit=true");
  advertise({.limiter = true}, slices);
  for (const api::ResourceSlice& slice : slices) {
    for (const api::Device& device : slice.devices) {
      EXPECT_TRUE(advertisedBy(device).mpsForShares);
      EXPECT_LE(device.attributes.size() + device.capacity.size(), 32);
    }
  }
}

TEST(Enforcement, StatusKeepsOtherDriversAndNamesOnlyWhatIsAllocated) {
  document::Node claim = documentOf(R"(status:
  allocation: {devices: {results: [{driver: gpu.nvidia.com, pool: birch, device: gpu-0, shareID: a}]}}
  devices: [{driver: net.example.com, pool: birch, device: nic}]
)")
                             .root;
  const DeviceStatus held{{"gpu.nvidia.com", "birch", "gpu-0"},
                          "a",
                          {Mechanism::kMps, Mechanism::kNone},
                          Measurement{"2026-01-01T00:00:00Z",
                                      std::chrono::hours(1),
                                      {1, 2, 0, std::chrono::minutes(5)},
                                      {{"pod", {}}}}};
  const std::vector<DeviceStatus> ours{held, held, {held.id, "of an earlier allocation"}};
  const document::Sequence entries = withDeviceStatuses(claim, ours).value_or(document::Sequence());
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0]["device"].text(), "nic");

  claim.find("status")->set("devices", entries);
  EXPECT_EQ(readDeviceStatuses(claim), std::vector{held});
  EXPECT_FALSE(withDeviceStatuses(claim, ours));
}

TEST(GpuConfig, NamesTheFieldAndTheFix) {
  struct Case {
    Config config;
    std::string field;
    std::string fix;
  };
  const Case cases[] = {
      {config("shareing: {}"), "shareing", "Did you mean `sharing`?"},
      {config("strategy: MPS"), "strategy", "`strategy` belongs under `sharing`."},
      {config("sharing: {}"), "sharing.strategy", "Set it to one of TimeSlicing, MPS."},
      {config("sharing: {strategy: Timeslicing}"), "sharing.strategy",
       "Did you mean `TimeSlicing`?"},
      {config("sharing: {strategy: MPS}", {}, "GPUConfig"), "kind", "Did you mean `GpuConfig`?"},
      {timeSlice("long"), "sharing.timeSlicingConfig.interval", "Did you mean `Long`?"},
      {config("sharing: {strategy: TimeSlicing, mpsConfig: {}}"), "sharing.mpsConfig",
       "Remove it, or set the strategy to MPS."},
      {config("sharing: {strategy: MPS, timeSlicingConfig: {}}"), "sharing.timeSlicingConfig",
       "Remove it, or set the strategy to TimeSlicing."},
      {config("sharing: {strategy: TimeSlicing, timeSlicingConfig: {}}", {}, "MigDeviceConfig"),
       "sharing.timeSlicingConfig", "Only `mpsConfig`, `strategy` can stand here."},
      {mps("defaultActiveThreadPercentage: 101"), "sharing.mpsConfig.defaultActiveThreadPercentage",
       "Give the part of the GPU's threads as a percentage."},
      {mps("defaultActiveThreadPercentage: '50'"),
       "sharing.mpsConfig.defaultActiveThreadPercentage", "Remove the quotes."},
      {mps("defaultPinnedDeviceMemoryLimit: 4096"),
       "sharing.mpsConfig.defaultPinnedDeviceMemoryLimit", "Give it a unit, as in 4Gi."},
      {mps("defaultPerDevicePinnedMemoryLimit: {'1': 1Gi}"),
       "sharing.mpsConfig.defaultPerDevicePinnedMemoryLimit[1]",
       "Use an index below 1, or defaultPinnedDeviceMemoryLimit."},
      {config("", {"r"}, "MigDeviceConfig"), "kind", "Use GpuConfig."},
  };
  TestNode node("l4");
  for (const Case& each : cases) {
    const auto result = node.start("a", {outright()}, {each.config});
    ASSERT_EQ(causeOf(result), Cause::kBadConfig) << each.field;
    EXPECT_EQ(result.error().field, each.field);
    EXPECT_EQ(result.error().fix, each.fix);
    EXPECT_NE(result.error().message.find(each.field), std::string::npos);
    EXPECT_GT(result.error().position.line, 0U);
  }
}

TEST(Prepare, TheStrongestConfigWinsWhole) {
  const auto winner = [](std::vector<Config> configs, const char* spec = "l4") {
    return TestNode(spec)
        .start("a", {outright("gpu-0", "r/big")}, std::move(configs))
        .value()
        .devices[0]
        .timeSlice;
  };
  Config ofClass = timeSlice("Medium");
  ofClass.source = Config::Source::kFromClass;
  const Config foreign{.opaque = {"other.example.com", "anything"}};
  EXPECT_EQ(winner({}), std::nullopt);
  EXPECT_EQ(winner({ofClass, foreign}), api::TimeSlice::kMedium);
  EXPECT_EQ(winner({timeSlice("Short"), ofClass}), api::TimeSlice::kShort);
  EXPECT_EQ(winner({timeSlice("Short", {"r/big"}), timeSlice("Long")}), api::TimeSlice::kLong);
  EXPECT_EQ(winner({timeSlice("Short"), timeSlice("Long", {"other"})}), api::TimeSlice::kShort);
  EXPECT_EQ(winner({timeSlice("Short"), config("")}), std::nullopt);
  EXPECT_EQ(winner({timeSlice("Short"), config("", {}, "MigDeviceConfig")}),
            api::TimeSlice::kShort);
  EXPECT_EQ(winner({timeSlice("Long", {"r"})}), api::TimeSlice::kLong);
  EXPECT_EQ(winner({timeSlice("Long", {"r"})}, "l4,driver=nvidia"), std::nullopt);
}

TEST(Prepare, RefusesTheShareThatOverbooks) {
  TestNode node("t4");
  EXPECT_TRUE(node.start("a", {shareOf(10, 60)}));
  EXPECT_EQ(node.start("b", {shareOf(6)}).error().message,
            "gpu-0 is overbooked: 10Gi of its 15Gi memory is already allocated, and 6Gi more does "
            "not fit");
  EXPECT_EQ(causeOf(node.start("b", {shareOf(1, 41)})), Cause::kOverbooked);
  EXPECT_EQ(causeOf(node.start("b", {shareOf(3), shareOf(3)})), Cause::kOverbooked);
  EXPECT_TRUE(node.start("a", {shareOf(10, 60)})) << "preparing is repeatable";
  EXPECT_TRUE(node.start("b", {shareOf(2), shareOf(3, 40)}));
  EXPECT_FALSE(node.start("c", {shareOf(1)}));
  node.holdings.remove({"lab", "a", ""});
  EXPECT_TRUE(node.start("c", {shareOf(10)}));

  TestNode nvidia("t4,sharing=memory,driver=nvidia");
  EXPECT_TRUE(nvidia.start("a", {shareOf(10)}));
  EXPECT_TRUE(nvidia.start("b", {shareOf(10)})) << "NVIDIA's driver never adds shares up";
}

TEST(Prepare, ADeviceHeldOutrightAdmitsOnlyAdmins) {
  for (const char* spec : {"l4", "l4,driver=nvidia"}) {
    TestNode node(spec);
    DeviceResult admin = outright();
    admin.adminAccess = true;
    EXPECT_TRUE(node.start("monitor", {admin}));
    EXPECT_TRUE(node.start("a", {outright()}));
    EXPECT_EQ(node.start("b", {outright()}).error().message,
              "gpu-0 is already held by claim lab/a");
    EXPECT_EQ(causeOf(node.start("b", {shareOf(1)})), Cause::kConflict);
    EXPECT_TRUE(node.start("second-monitor", {admin}));
    EXPECT_EQ(causeOf(node.start("b", {outright("gpu-1")})), Cause::kUnknownDevice);
  }
}

TEST(Prepare, MigInstancesMustNotOverlap) {
  for (const char* spec : {"h100:2,mig=dynamic", "h100:2,mig=dynamic,driver=nvidia"}) {
    TestNode node(spec);
    const auto first = node.start("a", {outright("gpu-0-mig-3g40gb-9-4")});
    EXPECT_EQ(first.value().devices[0].mig, (MigSlot{"3g.40gb", 9, Placement{4, 4}, ""}));
    EXPECT_EQ(causeOf(node.start("b", {outright("gpu-0-mig-1g10gb-me-20-6")})), Cause::kConflict);
    EXPECT_EQ(causeOf(node.start("b", {shareOf(1)})), Cause::kConflict);
    EXPECT_TRUE(node.start("b", {outright("gpu-0-mig-1g10gb-19-3")}));
    EXPECT_TRUE(node.start("c", {outright("gpu-1")}));
    EXPECT_EQ(causeOf(node.start("d", {outright("gpu-1-mig-1g10gb-19-0")})), Cause::kConflict);
  }
}

TEST(Prepare, TheFirstTimeSliceStays) {
  TestNode node("l4");
  EXPECT_TRUE(node.start("plain", {shareOf(1)}));
  EXPECT_TRUE(node.start("a", {shareOf(1)}, {timeSlice("Long")}).value().warnings.empty());
  const Preparation second = node.start("b", {shareOf(1)}, {timeSlice("Short")}).value();
  EXPECT_EQ(second.devices[0].timeSlice, api::TimeSlice::kLong);
  ASSERT_EQ(codesOf(second.warnings), Names{"time-slice-conflict"});
  EXPECT_EQ(second.warnings[0].object, "ResourceClaim/lab/b");
}

TEST(Prepare, NvidiasDriverHasItsOwnRules) {
  TestNode node("l4,sharing=8,driver=nvidia");
  EXPECT_EQ(codesOf(node.start("a", {shareOf(0)}, {timeSlice("Default")}).value().warnings),
            Names{"needs-nvidia-feature-gate"});
  EXPECT_TRUE(node.start("b", {shareOf(0)}, {config("sharing: {strategy: TimeSlicing}")}));
  EXPECT_EQ(causeOf(node.start("c", {shareOf(0)}, {timeSlice("Short")})), Cause::kConflict);
  EXPECT_EQ(causeOf(node.start("c", {shareOf(0)})), Cause::kConflict);
  EXPECT_EQ(causeOf(node.start("c", {shareOf(0)}, {mps("")})), Cause::kBadConfig);
  EXPECT_FALSE(TestNode("h100,mig=dynamic,driver=nvidia").start("a", {outright()}, {mps("")}));
  EXPECT_TRUE(TestNode("h100,driver=nvidia").start("a", {outright()}, {mps("")}));
}

TEST(Prepare, MpsLimitsAreTheLowerOfConfigAndShare) {
  TestNode node("h100");
  const auto limits = [&](DeviceResult deviceResult, std::vector<Config> configs) {
    return node.start("a", {std::move(deviceResult)}, std::move(configs)).value().devices[0].mps;
  };
  const Config half = mps("defaultActiveThreadPercentage: 50, defaultPinnedDeviceMemoryLimit: 4Gi");
  EXPECT_EQ(limits(shareOf(6, 25), {}), std::nullopt);
  EXPECT_EQ(limits(shareOf(6, 25), {half}), (MpsLimits{25, 4096}));
  EXPECT_EQ(limits(shareOf(2), {half}), (MpsLimits{50, 2048}));
  node.options.mpsForShares = true;
  EXPECT_EQ(limits(shareOf(6), {}), (MpsLimits{std::nullopt, 6144}));
  EXPECT_EQ(limits(outright(), {}), std::nullopt);
}

TEST(Prepare, PerDeviceMpsLimitsGoByUuidOrItsRank) {
  std::vector gpus{gpuOf("l4", 0), gpuOf("l4", 1), gpuOf("l4", 2)};
  gpus[0].uuid = "GPU-z";
  TestNode node(publish("n", gpus, {}, api::Release()).slices);
  const Preparation prepared =
      node.start("a", {outright("gpu-0"), outright("gpu-1"), outright("gpu-2")},
                 {mps("defaultPinnedDeviceMemoryLimit: 1Gi, "
                      "defaultPerDevicePinnedMemoryLimit: {'2': 2Gi, GPU-1: 3G}")})
          .value();
  EXPECT_EQ(prepared.devices[0].mps->pinnedMemoryMiB, 2048);
  EXPECT_EQ(prepared.devices[1].mps->pinnedMemoryMiB, 2861);
  EXPECT_EQ(prepared.devices[2].mps->pinnedMemoryMiB, 1024);
}

TEST(Prepare, MpsNeedsVolta) {
  Gpu pascal = gpuOf("t4");
  pascal.product.computeCapability = {6, 1};
  TestNode node(publish("n", std::vector{pascal}, {}, api::Release()).slices);
  EXPECT_EQ(causeOf(node.start("a", {shareOf(1)}, {mps("")})), Cause::kBadConfig);
  node.options.mpsForShares = true;
  EXPECT_EQ(node.start("a", {shareOf(1)}).value().devices[0].mps, std::nullopt);
}

TEST(Prepare, WarnsOfAConfigThatDoesNothing) {
  const Preparation mig =
      TestNode("a30,mig=4g.24gb")
          .start("a", {outright("gpu-0-mig-4g24gb-0-0")},
                 {config("sharing: {strategy: TimeSlicing}", {}, "MigDeviceConfig")})
          .value();
  EXPECT_EQ(mig.devices[0].timeSlice, std::nullopt);
  EXPECT_TRUE(mig.devices[0].mig->uuid.starts_with("MIG-"));
  EXPECT_EQ(codesOf(mig.warnings), Names{"gpu-config-ignored"});

  const Preparation wrongKind =
      TestNode("a30,mig=4g.24gb").start("a", {outright("gpu-0-mig-4g24gb-0-0")}, {mps("")}).value();
  EXPECT_EQ(wrongKind.devices[0].mps, std::nullopt);
  EXPECT_EQ(codesOf(wrongKind.warnings), Names{"gpu-config-ignored"});

  DeviceResult admin = outright();
  admin.adminAccess = true;
  const Preparation monitor = TestNode("l4").start("a", {admin}, {timeSlice("Long")}).value();
  EXPECT_EQ(monitor.devices[0].timeSlice, std::nullopt);
  EXPECT_EQ(codesOf(monitor.warnings), Names{"gpu-config-ignored"});
}

TEST(Prepare, APlaceholderIsNoGpu) {
  TestNode node(slicesOf("l4", withGates({1, 34, 3})));
  EXPECT_EQ(causeOf(node.start("a", {outright("placeholder-0-0")})), Cause::kBadConfig);
}

}  // namespace
}  // namespace tranche::gpu
