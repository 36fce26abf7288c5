#include "node/metrics/reservations.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "gpu/catalogue.h"
#include "gpu/device.h"
#include "gpu/publish/publish.h"
#include "node/metrics/page.h"
#include "support/must.h"

namespace tranche::node::metrics {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using Mode = gpu::Sharing::Mode;

class Reserving : public testing::Test {
 protected:
  void offer(std::string_view model, gpu::Shape shape = {}) {
    const gpu::Catalogue catalogue = test::must(gpu::Catalogue::builtIn());
    inventory_.gpus = {{.product = test::must(catalogue.find(model))->product, .uuid = "GPU-0"}};
    inventory_.slices = gpu::publish("birch", inventory_.gpus,
                                     {.pool = "serve", .shape = std::move(shape)}, api::Release())
                            .slices;
  }

  /// A claim, which is a share unless it consumes nothing, and its pods.
  void hold(const std::vector<std::string>& pods, gpu::PreparedDevice device) {
    device.gpuUuid = "GPU-0";
    if (device.id.device.empty()) device.id.device = "gpu-0";
    if (!device.consumed.empty()) device.shareID = "share";
    claims::Record record;
    record.claim = {"lab", pods.front(), pods.front()};
    record.devices.emplace_back().prepared = std::move(device);
    records_.push_back(std::make_shared<const claims::Record>(record));
    for (const std::string& pod : pods) {
      pods_.push_back({.ns = "lab", .name = pod, .uid = pod, .claimNames = {pods.front()}});
    }
  }

  Quantity quarter() const { return Quantity(inventory_.gpus[0].product.memoryBytes.value() / 4); }

  std::map<std::string, double> gpusByPod() const {
    std::map<std::string, double> gpus;
    for (const Reservation& each : reservationsOf(inventory_, records_, pods_).items) {
      gpus[each.pod.name] += each.gpus;
    }
    return gpus;
  }

  std::string text() const {
    return page({}, reservationsOf(inventory_, records_, pods_), {}, Calls()).body;
  }

  claims::Inventory inventory_;
  claims::Records records_;
  std::vector<claims::LivePod> pods_;
};

TEST_F(Reserving, SplitsAClaimAmongItsPodsAndChargesNothingForAdminAccess) {
  offer("l4", {.sharing = {.mode = Mode::kExclusive}});
  hold({"a", "b"}, {});
  hold({"monitor"}, {.adminAccess = true});
  EXPECT_THAT(gpusByPod(), ElementsAre(Pair("a", 0.5), Pair("b", 0.5), Pair("monitor", 0)));
}

TEST_F(Reserving, MeasuresAShareAgainstWhatIsOffered) {
  offer("l4");
  hold({"a"}, {.consumed = {{"memory", quarter()}}});
  EXPECT_THAT(gpusByPod(), ElementsAre(Pair("a", DoubleEq(0.25))));
  offer("l4", {.sharing = {.memoryOvercommitPercent = 200}});
  EXPECT_THAT(gpusByPod(), ElementsAre(Pair("a", DoubleEq(0.125))));
}

TEST_F(Reserving, CountsReplicas) {
  offer("l4", {.sharing = {.mode = Mode::kReplicas, .replicas = 5}});
  hold({"a"}, {.consumed = {{"shares", Quantity(2)}}});
  EXPECT_THAT(gpusByPod(), ElementsAre(Pair("a", DoubleEq(0.4))));
}

TEST_F(Reserving, ChargesAnInstanceItsMemorySlices) {
  offer("h100", {.mig = {.mode = gpu::Mig::Mode::kDynamic}});
  hold({"a"}, {.id = {.device = "small"}, .mig = gpu::MigSlot{.profile = "1g.10gb"}});
  hold({"b"}, {.id = {.device = "large"}, .mig = gpu::MigSlot{.profile = "3g.40gb"}});
  EXPECT_THAT(gpusByPod(), ElementsAre(Pair("a", 0.125), Pair("b", 0.5)));
}

TEST_F(Reserving, SaysNothingOfTheNodeUntilItOffersDevices) {
  offer("l4");
  hold({"a"}, {});
  EXPECT_THAT(text(), HasSubstr("tranche_node_pool_info{pool=\"serve\"} 1"));
  EXPECT_THAT(text(), HasSubstr("pod=\"a\",pool=\"serve\",product=\"NVIDIA L4\"} 1"));
  inventory_.slices.clear();
  EXPECT_THAT(text(), Not(HasSubstr("tranche_node_pool_info")));
  EXPECT_THAT(text(), Not(HasSubstr("tranche_pod_gpus_reserved")));
}

TEST_F(Reserving, ServesABoundedNumberOfLabels) {
  offer("l4");
  hold({"a"}, {});
  for (int n = 100; n < 200; ++n) pods_[0].labels["example.com/" + std::to_string(n)] = "x";
  EXPECT_THAT(text(), HasSubstr("key=\"example.com/131\",value=\"x\"} 1"));
  EXPECT_THAT(text(), Not(HasSubstr("example.com/132")));
}

}  // namespace
}  // namespace tranche::node::metrics
