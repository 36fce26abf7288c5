// The planner skips the nodes that cannot matter and recalls results. No answer may change by it.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "plan/fixture.h"

namespace tranche::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string sliceOn(std::string_view node, std::string_view devices, int sliceCount = 1) {
  return fmt::format(
      "---\n{{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {{name: {0}}}, "
      "spec: {{driver: gpu.example.com, nodeName: {0}, devices: [{1}], "
      "pool: {{name: {0}, generation: 1, resourceSliceCount: {2}}}}}}}\n",
      node, devices, sliceCount);
}

std::string sharedCard(int index, std::string_view attributes, std::string_view capacity) {
  return fmt::format(
      "{{name: gpu-{}, allowMultipleAllocations: true, attributes: {{{} any: {{bool: true}}}}, "
      "capacity: {{{}: {{value: 8}}}}}},",
      index, attributes, capacity);
}

std::string shareTemplate(std::string_view name, int amount, bool selects,
                          std::string_view constraints = "") {
  return fmt::format(
      "---\n{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: {}}}, "
      "spec: {{spec: {{devices: {{constraints: [{}], requests: [{{name: card, exactly: {{"
      "deviceClassName: gpu, capacity: {{requests: {{units: {}}}}}, selectors: [{}]}}}}]}}}}}}}}\n",
      name, constraints, amount,
      selects ? "{cel: {expression: \"device.attributes['gpu.example.com'].fast\"}}" : "");
}

/// Node a wins every tie, so a plan that looked no further would miss what is odd about b.
plan::Plan planBesideOddCard(const std::string& oddCard) {
  return planOf(node("a") + node("b") + gpus("a", 0) + sliceOn("b", oddCard) +
                    sliceOn("a", sharedCard(0, "fast: {bool: true},", "units")),
                shareTemplate("share", 1, true) + pod("app", usesTemplate("share")));
}

TEST(Shortcuts, SelectorErrorOnALosingNodeStopsThePod) {
  const auto plan = planBesideOddCard(sharedCard(0, "", "units"));
  EXPECT_THAT(outcomes(plan), ElementsAre("app Pending"));
  EXPECT_THAT(plan.pods[0].reason, HasSubstr("stops at node b"));
}

TEST(Shortcuts, FaultOnALosingNodeIsReported) {
  const auto plan =
      planBesideOddCard(sharedCard(0, "fast: {bool: true},", "gpu.example.com/units"));
  EXPECT_THAT(outcomes(plan), ElementsAre("app on a: gpu-0"));
  EXPECT_THAT(findingsOf(plan), ElementsAre("scheduler-fault Pod/default/app"));
}

TEST(Shortcuts, AFullNodeIsAskedAgainOnceADeviceIsDeallocatedThere) {
  const std::string cluster = node("a") + node("b") + node("c") + gpus("a", 1) + gpus("b", 2) +
                              gpus("c", 1) + allocatedClaim("idle", "a", "gpu-0");
  const std::string pods =
      claimTemplate("t") + pod("before", usesTemplate("t")) +
      pod("moves", usesClaim("idle") + "nodeSelector: {kubernetes.io/hostname: c},") +
      pod("after", usesTemplate("t"));
  EXPECT_THAT(outcomes(planOf(cluster, pods)),
              ElementsAre("before on b: gpu-0", "moves on c: gpu-0", "after on a: gpu-0"));
}

class RandomFleet {
 public:
  explicit RandomFleet(unsigned seed) : random_(seed) {}

  std::string cluster() {
    std::string text = gpus("n0", 0);
    for (int n = 0; n < 5; ++n) {
      const std::string name = fmt::format("n{}", n);
      text += node(name, oneIn(2) ? "ssd: here," : "",
                   oneIn(12) ? "taints: [{key: spot, effect: PreferNoSchedule}]" : "");
      std::string cards;
      for (int i = below(3); i > 0; --i) {
        cards += sharedCard(i, oneIn(20) ? "" : fmt::format("fast: {{bool: {}}},", !oneIn(3)),
                            oneIn(20) ? "gpu.example.com/units" : "units");
      }
      text += sliceOn(name, cards, oneIn(20) ? 2 : 1);
    }
    return text;
  }

  std::string pods() {
    std::string text;
    for (int i = 0; i < 16; ++i) {
      const std::string uses = usesTemplate(fmt::format("share-{}", below(kShares)));
      const std::string where = oneIn(4) ? "nodeSelector: {ssd: here}," : "";
      text += pod(fmt::format("app-{}", i), uses + where,
                  fmt::format("requests: {{cpu: {}m}}", 300 * below(4)));
    }
    return text;
  }

  static std::string templates(std::string_view constraints) {
    std::string text;
    for (int i = 0; i < kShares; ++i) {
      text += shareTemplate(fmt::format("share-{}", i), 2 + i, i % 2 == 0, constraints);
    }
    return text;
  }

 private:
  static constexpr int kShares = 4;

  int below(unsigned limit) { return static_cast<int>(random_() % limit); }
  bool oneIn(unsigned odds) { return below(odds) == 0; }

  std::mt19937 random_;
};

TEST(Shortcuts, PlanAsIfEveryNodeWereAsked) {
  // Every device meets this constraint, but a claim that has one is tried on every node.
  const std::string constrained = RandomFleet::templates("{matchAttribute: gpu.example.com/any}");
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomFleet fleet(seed);
    const std::string cluster = fleet.cluster();
    const std::string pods = fleet.pods();
    const api::Release release({1, seed % 4 == 0 ? 35 : 36, 0});
    const auto quick = planOf(cluster, RandomFleet::templates("") + pods, release);
    const auto thorough = planOf(cluster, constrained + pods, release);
    ASSERT_EQ(outcomes(quick), outcomes(thorough));
    ASSERT_EQ(findingsOf(quick), findingsOf(thorough));
    for (std::size_t i = 0; i < quick.pods.size(); ++i) {
      ASSERT_EQ(quick.pods[i].reason, thorough.pods[i].reason);
    }
  }
}

/// A fleet whose cards have UUIDs, and pods that each have a claim and a choice of nodes of their
/// own.
class VariedFleet {
 public:
  VariedFleet(unsigned seed, int nodes) : random_(seed), nodes_(nodes) {}

  std::string cluster() {
    std::string text = gpus("n0", 0);
    for (int n = 0; n < nodes_; ++n) {
      const std::string name = fmt::format("n{}", n);
      std::string cards;
      for (int i = below(4); i > 0; --i) {
        const std::string uuid = fmt::format("uuid: {{string: n{}-{}}},", n, i);
        const std::string fast = fmt::format("fast: {{bool: {}}},", below(3) > 0);
        cards += sharedCard(i, below(60) == 0 ? fast : uuid + fast, "units");
      }
      text += node(name, fmt::format("rack: r{},", below(3))) + sliceOn(name, cards);
    }
    return text;
  }

  /// Each pod asks for at least `leastCount` cards. Only a `choosy` one selects cards and nodes.
  std::string pods(int count, int leastCount, bool choosy, std::string_view constraints) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      const int cards = leastCount + below(2);
      const int units = 1 + below(9);
      text += fmt::format(
          "---\n{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: "
          "t{}}}, spec: {{spec: {{devices: {{constraints: [{}], requests: [{{name: r{}, exactly: "
          "{{deviceClassName: gpu, count: {}, capacity: {{requests: {{units: {}}}}}, "
          "selectors: [{}]}}}}]}}}}}}}}\n",
          i, constraints, i, cards, units, choosy ? selector() : "");
      const std::string where = choosy ? placement() : "";
      const std::string name = fmt::format("app-{}", i);
      const std::string spec = usesTemplate(fmt::format("t{}", i)) + where;
      const std::string cpu = fmt::format("requests: {{cpu: {}m}}", 500 * below(3));
      // The scheduler spreads replicas, by a score that depends on how many nodes have room.
      text += i % 4 == 0 ? workloadOf("Deployment", name, "replicas: 2,", spec, cpu)
                         : pod(name, spec, cpu);
    }
    return text;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  std::string anyNode() { return fmt::format("n{}", below(nodes_ + 1)); }

  std::string selector() {
    constexpr std::array kTests{"true",
                                "g.fast",
                                "g.uuid == '{0}-1'",
                                "g.?uuid.orValue('') != '{0}-1'",
                                "has(g.uuid) && g.uuid in ['{0}-2', '{1}-1', '{1}-2']",
                                "g.?uuid.orValue('') == '{0}-1' && g.absent",
                                "has(g.uuid) && g.uuid.startsWith('{0}')",
                                "g.exists(name, g[name] == '{0}-1')"};
    const std::array named{anyNode(), anyNode()};
    return fmt::format(
        "{{cel: {{expression: \"cel.bind(g, device.attributes['gpu.example.com'], {})\"}}}}",
        fmt::format(fmt::runtime(kTests.at(random_() % kTests.size())), named[0], named[1]));
  }

  std::string placement() {
    constexpr std::array kTerms{
        "{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [{0}, {1}]}}]}}",
        "{{matchExpressions: [{{key: kubernetes.io/hostname, operator: NotIn, values: [{0}]}}]}}",
        "{{matchFields: [{{key: metadata.name, operator: NotIn, values: [{0}]}}]}}",
        "{{matchFields: [{{key: metadata.name, operator: In, values: [{0}]}}]}}, "
        "{{matchExpressions: [{{key: rack, operator: In, values: [r1]}}]}}"};
    const char* labels = below(4) == 0 ? "nodeSelector: {rack: r0}," : "";
    if (below(2) == 0) return labels;
    const std::array named{anyNode(), anyNode()};
    return fmt::format(
        "{} affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "{{nodeSelectorTerms: [{}]}}}}}},",
        labels,
        fmt::format(fmt::runtime(kTerms.at(random_() % kTerms.size())), named[0], named[1]));
  }

  std::mt19937 random_;
  int nodes_;
};

/// With a constraint that every card meets, each pod's claim is tried on every node.
void expectPlannedAsTheLongWay(unsigned seed, int nodes, int pods, int leastCount, bool choosy) {
  SCOPED_TRACE(seed);
  const auto planWith = [&](std::string_view constraints) {
    VariedFleet fleet(seed, nodes);
    const std::string cluster = fleet.cluster();
    plan::Plan plan = planOf(cluster, fleet.pods(pods, leastCount, choosy, constraints),
                             api::Release({1, seed % 4 == 0 ? 35 : 36, 0}));
    // Its rehearsals draw lots, and a node that is tried in vain uses one up.
    std::erase_if(plan.findings,
                  [](const Finding& each) { return each.code == FindingCode::kDependsOnTies; });
    return plan;
  };
  const plan::Plan quick = planWith("");
  const plan::Plan thorough = planWith("{matchAttribute: gpu.example.com/any}");
  ASSERT_GT(std::ssize(quick.pods), pods);
  ASSERT_EQ(outcomes(quick), outcomes(thorough));
  ASSERT_EQ(findingsOf(quick), findingsOf(thorough));
  for (std::size_t i = 0; i < quick.pods.size(); ++i) {
    ASSERT_EQ(quick.pods[i].reason, thorough.pods[i].reason);
  }
}

TEST(Shortcuts, PodsThatNameCardsAndNodesArePlannedAsIfEveryNodeWereAsked) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    expectPlannedAsTheLongWay(seed, seed % 3 == 0 ? 40 : 5, 20, 1, true);
  }
}

TEST(Shortcuts, PodsWithSeveralCardsTakeTiedNodesInTheSameTurn) {
  // A plan of this size is not rehearsed, and takes tied nodes in turn.
  for (unsigned seed = 0; seed < 2; ++seed) expectPlannedAsTheLongWay(seed, 60, 100, 2, false);
}

}  // namespace
}  // namespace tranche::test
