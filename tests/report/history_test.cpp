// What tests/monitoring/test_usage.py cannot get a real Prometheus to show.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/history/account.h"
#include "report/history/usage.h"
#include "support/must.h"

namespace tranche::planner::history {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Time kMidnight = std::chrono::sys_days(2026y / 9 / 1);

/// Evaluations from `first` to `last` after midnight.
Answer beating(Duration first, Duration last, Duration interval = 30s) {
  Series series{{{"__name__", std::string(kHeartbeatRule)}}};
  for (Duration at = first; at <= last; at += interval)
    series.points.push_back({kMidnight + at, 1});
  return {{series}};
}

Answer silent(Duration since, Duration at) {
  const double seconds = std::chrono::duration<double>(at - since).count();
  return {{{{{"__name__", std::string(kSilenceRule)}, {"node", "birch"}},
            {{kMidnight + at, seconds}}}}};
}

Recording recordingOf(Duration length, const std::vector<Answer>& answers) {
  return readRecording({kMidnight, kMidnight + length}, answers);
}

Duration weightOf(const Recording& recording) {
  Duration sum{};
  for (const Evaluation& each : recording.evaluations) sum += each.weight;
  return sum;
}

TEST(Periods, AreTimesAgoDatesOrTimes) {
  const auto parsed = [](std::string_view since, const std::optional<std::string>& until = {}) {
    const auto period = parsePeriod(since, until, kMidnight + 12h);
    return period ? toString(*period) : period.error().message;
  };
  EXPECT_EQ(parsed("30d"), "2026-08-02T12:00:00Z to 2026-09-01T12:00:00Z");
  EXPECT_EQ(parsed("1w1h30m", "90s"), "2026-08-25T10:30:00Z to 2026-09-01T11:58:30Z");
  EXPECT_EQ(parsed("2026-09-01", "2026-10-01"), "2026-09-01T00:00:00Z to 2026-09-01T12:00:00Z");
  EXPECT_THAT(parsed("2026-09-01T09:00:00+02:00"), HasSubstr("2026-09-01T07:00:00Z to"));
  for (const char* text : {"", "30", "d", "-1d", "1.5h", "1h1d", "1d1d", "1d ", "2026-02-30",
                           "99999999999999999999d"}) {
    EXPECT_THAT(parsed(text), HasSubstr("is not a time ago")) << text;
  }
  EXPECT_THAT(parsed("0s"), HasSubstr("is not in the past"));
  EXPECT_THAT(parsed("1d", "24h"), HasSubstr("is not later than"));
  EXPECT_THAT(parsed("2000d"), HasSubstr("longer than five years"));
  EXPECT_THAT(parsed("999999w"), HasSubstr("before 1970"));
}

TEST(Prices, AreNumbers) {
  const gpu::Catalogue catalogue = test::must(gpu::Catalogue::builtIn());
  for (const char* text : {"", "nan", "inf", "1e3", "-0", "$2", "2,5", "=2", "l4="}) {
    EXPECT_FALSE(Prices::parse(std::vector<std::string>{text}, catalogue)) << text;
  }
}

TEST(Recordings, MakeUpForASkippedEvaluation) {
  const Recording recording = recordingOf(1h, {beating(7s, 10min), beating(637s, 1h)});
  EXPECT_THAT(recording.gaps, IsEmpty());
  EXPECT_EQ(weightOf(recording), 1h);
}

TEST(Recordings, FollowAChangeOfTheInterval) {
  const Recording recording =
      recordingOf(2h, {beating(10s, 1h, 10s), beating(62min, 2h, 2min), beating(1h, 1h)});
  EXPECT_THAT(recording.gaps, IsEmpty());
  EXPECT_EQ(recording.evaluations.size(), 360 + 30);
}

TEST(Recordings, BlameNoNodeForAnOutageOfPrometheus) {
  const Recording recording = recordingOf(
      1h, {beating(0s, 10min), beating(20min, 1h), silent(10min, 20min), silent(40min, 50min)});
  EXPECT_THAT(recording.gaps, ElementsAre(Gap{{kMidnight + 10min, kMidnight + 19min + 30s}},
                                          Gap{{kMidnight + 40min, kMidnight + 50min}, "birch"}));
  EXPECT_EQ(weightOf(recording), 50min + 30s);
}

TEST(Recordings, KeepEveryEvaluationOffTheBounds) {
  EXPECT_EQ(recordingOf(1h, {beating(7ms, 1h)}).shift, 0ms);
  EXPECT_EQ(recordingOf(1h, {beating(0ms, 30min), beating(30min + 30001ms, 1h)}).shift, 2ms);
}

TEST(Accounts, AskAboutAYearAWeekAtATimeAndNotAboutItsGaps) {
  const Question question{{kMidnight, kMidnight + 364 * 24h}};
  EXPECT_EQ(accountRequests(question, recordingOf(364 * 24h, {beating(1h, 364 * 24h, 1h)})).size(),
            52);
  EXPECT_EQ(accountRequests(question, recordingOf(364 * 24h, {beating(30s, 1h)})).size(), 1);
}

TEST(Accounts, SayWhenAnotherReplicaAnswered) {
  const Question question{{kMidnight, kMidnight + 72h}};
  const Recording recording = recordingOf(72h, {beating(7ms, 6h)});
  const auto caveats = [&](double evaluations) {
    const Series counts{{{"measure", "evaluations"}}, {{kMidnight + 6h, evaluations}}};
    const std::vector<Answer> answers{{{counts}, {"a store is away"}}};
    return report::history::caveatsOf(account(question, recording, answers));
  };
  EXPECT_THAT(caveats(600), Contains(HasSubstr("disagree about 59m55s")));
  EXPECT_THAT(caveats(720), testing::Not(Contains(HasSubstr("disagree"))));
  EXPECT_THAT(caveats(720), Contains("Prometheus warns: a store is away"));
}

TEST(Accounts, SayWhyThereIsNone) {
  const Series daemon{{{"__name__", "tranche_node_pool_info"}}};
  const Period period{kMidnight, kMidnight + 1h};
  EXPECT_THAT(whyNothingIsRecorded(period, {{daemon}}), HasSubstr("lacks the recording rules"));
  EXPECT_THAT(whyNothingIsRecorded(period, beating(0s, 0s)), HasSubstr("has none from 2026-09-01"));
}

TEST(Answers, HoldOnlyTimesAndNumbers) {
  const auto read = [](std::string_view point) {
    return readAnswer(fmt::format(
        R"({{"data": {{"resultType": "matrix", "result": [{{"values": [{}]}}]}}}})", point));
  };
  EXPECT_EQ(test::must(read(R"([1788220800.001, "2"])")).series[0].points[0].time, kMidnight + 1ms);
  for (const char* point : {R"([1, "NaN"])", R"([1e300, "1"])", R"(["1", "1"])", "[1]", "[1, 1]"}) {
    EXPECT_FALSE(read(point)) << point;
  }
}

}  // namespace
}  // namespace tranche::planner::history
