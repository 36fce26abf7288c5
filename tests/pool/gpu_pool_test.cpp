#include "pool/gpu_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "document/read.h"
#include "pool/node_report.h"
#include "pool/shape.h"
#include "support/must.h"

namespace tranche::pool {
namespace {

document::Document manifestWithSpec(const std::string& spec) {
  return {{},
          test::must(document::parse("apiVersion: tranche.dev/v1alpha1\nkind: GPUPool\n"
                                     "metadata: {name: a, generation: 3}\nspec:\n  " +
                                     spec))};
}

TEST(PoolReader, ReadsBackWhatItEncodes) {
  Findings findings;
  auto pool = admitPool(
      manifestWithSpec("{nodeSelector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: "
                       "NotIn, values: [d]}]}, default: true, sharing: {mode: replicas, replicas: "
                       "2, mps: true, onExceed: evict, limiter: false}, "
                       "mig: {mode: dynamic, profiles: [1g.5gb]}, "
                       "scheduling: {placement: none, preemption: false, defragment: true}, "
                       "idle: {after: 90m, action: evict}, "
                       "dra: {enable: true}, budgets: [{namespace: e, limits: {memory: 1Gi}}]}"),
      findings);
  ASSERT_TRUE(pool);
  EXPECT_EQ(pool->generation, 3);
  EXPECT_FALSE(pool->limiter);
  EXPECT_EQ(pool->scheduling,
            (Scheduling{
                Placement::kNone, false, true, {std::chrono::minutes(90), Idle::Action::kEvict}}));
  EXPECT_EQ(describe(pool->shape), "2 replicas, dynamic MIG (1g.5gb)");
  pool->generation = 0;
  EXPECT_EQ(admitPool({{}, encode(*pool)}, findings), pool);
}

TEST(PoolReader, NamesTheLineAndTheLikelySpelling) {
  Findings findings;
  EXPECT_FALSE(admitPool(manifestWithSpec("sharing:\n    mode: replica"), findings));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].code, FindingCode::kRejected);
  EXPECT_EQ(findings[0].object, "GPUPool/a");
  EXPECT_EQ(findings[0].position.line, 6);
  EXPECT_THAT(findings[0].fix, testing::HasSubstr("`replicas`"));
}

TEST(PoolReader, TakesAStoredPoolOfALaterReleaseCautiously) {
  const GPUPool pool =
      test::must(loadPool(manifestWithSpec("{new: 1, sharing: {mode: new, onExceed: new}, "
                                           "scheduling: {placement: new}}")
                              .root));
  EXPECT_EQ(pool.shape.sharing.mode, gpu::Sharing::Mode::kExclusive);
  EXPECT_EQ(pool.onExceed, OnExceed::kReport);
  EXPECT_EQ(pool.scheduling.placement, Placement::kNone);
  EXPECT_FALSE(loadPool(manifestWithSpec("dra: {enable: maybe}").root));
}

TEST(NodeReportAnnotation, ReadsBack) {
  const NodeReport report{.pool = "a",
                          .poolUid = "uid",
                          .generation = 7,
                          .waiting = {{"gpu-1",
                                       "GPU-1",
                                       WaitingGpu::State::kBlocked,
                                       {{gpu::Sharing::Mode::kReplicas, 3, 120},
                                        {gpu::Mig::Mode::kDynamic, {"1g.5gb"}}}}},
                          .fallbacks = {{"code", "a \"quoted\"\nmessage", "fix"}}};
  api::ObjectMeta slice;
  EXPECT_FALSE(readReport(slice));
  writeReport(report, slice);
  EXPECT_EQ(readReport(slice), report);
}

TerminatingClaim terminatingShare(const std::string& name) {
  return {"team",
          name,
          "uid-of-" + name,
          {{.request = "gpu",
            .id = {"gpu.nvidia.com", "node", "gpu-0"},
            .shareID = "share",
            .consumedCapacity = {{"memory", Quantity::mebibytes(4096)}}}}};
}

TEST(NodeReportAnnotation, ListsTerminatingClaims) {
  const NodeReport report{.terminating = {terminatingShare("a"), terminatingShare("b")}};
  api::ObjectMeta slice;
  writeReport(report, slice);
  EXPECT_EQ(readReport(slice), report);
}

TEST(NodeReportAnnotation, KeepsTheFirstTerminatingClaimsThatFit) {
  NodeReport report;
  for (int n = 0; n < 2000; ++n) report.terminating.push_back(terminatingShare(std::to_string(n)));
  api::ObjectMeta slice;
  writeReport(report, slice);
  EXPECT_LT(slice.annotations.begin()->second.size(), std::size_t{256} << 10);
  const NodeReport read = readReport(slice).value();
  EXPECT_GT(read.terminating.size(), 500);
  report.terminating.resize(read.terminating.size());
  EXPECT_EQ(read, report);
}

TEST(NodeReportAnnotation, IsAbsentIfDamaged) {
  for (const char* text : {"", "{", "[]", "7", R"({"pool": "a", "waiting": 1})"}) {
    EXPECT_FALSE(readReport({.annotations = {{std::string(kReportAnnotation), text}}})) << text;
  }
}

}  // namespace
}  // namespace tranche::pool
