#include "planner/history/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "planner/history/queries.h"

namespace tranche::planner::history {
namespace {

using namespace std::chrono_literals;

struct Pace {
  Duration interval;   ///< The usual time between two evaluations.
  Duration tolerance;  ///< Any longer is a gap.
};

std::vector<Time> heartbeatsIn(std::span<const Answer> answers) {
  std::vector<Time> times;
  for (const Answer& answer : answers) {
    for (const Series& series : answer.series) {
      if (series.label("__name__") != kHeartbeatRule) continue;
      for (const Point& point : series.points) times.push_back(point.time);
    }
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

/// Bounds are whole seconds, and a group of rules keeps to one fraction of a second.
Duration shiftAvoiding(std::span<const Time> times) {
  std::set<Duration> fractions;
  for (const Time time : times) fractions.insert(time.time_since_epoch() % 1s);
  Duration shift{};
  while (fractions.contains(shift)) ++shift;
  return shift % 1s;
}

/// Of each evaluation from those around it, since the interval may have been changed.
Pace paceAt(std::span<const Time> times, std::size_t index) {
  constexpr std::size_t kNeighbours = 4;
  constexpr Duration kShippedInterval = 30s;
  // Prometheus forgets a series after five minutes, so no rule can be slower.
  constexpr Duration kSlowest = 5min;
  std::vector<Duration> steps;
  const std::size_t end = std::min(index + kNeighbours + 1, times.size());
  for (std::size_t i = std::max(index, kNeighbours + 1) - kNeighbours; i < end; ++i) {
    if (times[i] - times[i - 1] <= kSlowest) steps.push_back(times[i] - times[i - 1]);
  }
  std::ranges::sort(steps);
  const Duration interval = steps.empty() ? kShippedInterval : steps[steps.size() / 2];
  // A busy Prometheus skips an evaluation now and then.
  return {interval, std::max<Duration>(interval * 5 / 2, 5s)};
}

void weigh(Period period, std::span<const Time> times, Recording& recording) {
  Time known = period.from;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Time time = std::min(times[i], period.to);
    const Pace pace = paceAt(times, i);
    if (time - known > pace.tolerance) {
      recording.gaps.push_back({{known, time - pace.interval}});
      known = time - pace.interval;
    }
    recording.evaluations.push_back({times[i], time - known});
    known = time;
  }
  if (times.empty() || period.to - known > paceAt(times, times.size() - 1).tolerance) {
    recording.gaps.push_back({{known, period.to}});
  } else {
    recording.evaluations.back().weight += period.to - known;
  }
}

std::vector<Gap> silencesIn(Period period, std::span<const Answer> answers) {
  // Every sample of one silence points back to the same moment.
  std::map<std::pair<Time, std::string_view>, Time> ends;
  for (const Answer& answer : answers) {
    for (const Series& series : answer.series) {
      if (series.label("__name__") != kSilenceRule || series.label("node").empty()) continue;
      for (const Point& point : series.points) {
        const std::chrono::duration<double> silent(std::clamp(point.value, 0.0, 1e9));
        const Time start = point.time - std::chrono::round<Duration>(silent);
        Time& end = ends[{std::max(start, period.from), series.label("node")}];
        end = std::max(end, std::min(point.time, period.to));
      }
    }
  }
  std::vector<Gap> gaps;
  for (const auto& [key, end] : ends) {
    if (key.first < end) gaps.push_back({{key.first, end}, std::string(key.second)});
  }
  return gaps;
}

/// When Prometheus comes back, it has not heard from any node for as long as it was away.
bool explains(const Gap& general, const Gap& silence) {
  constexpr Duration kSlack = 3min;
  return silence.period.from >= general.period.from - kSlack &&
         silence.period.from < general.period.to && silence.period.to > general.period.from &&
         silence.period.to <= general.period.to + kSlack;
}

}  // namespace

std::vector<std::string> recordingRequests(Period period) {
  const std::string selector = fmt::format("{{__name__=~\"{}|{}\"}}", kHeartbeatRule, kSilenceRule);
  std::vector<std::string> requests;
  for (const Period& part : cut(period, std::chrono::weeks(1))) {
    // A second more at each end leaves room for the shift.
    requests.push_back(samplesRequest(selector, {part.from - 1s, part.to + 1s}));
  }
  return requests;
}

Recording readRecording(Period period, std::span<const Answer> answers) {
  std::vector<Time> times = heartbeatsIn(answers);
  Recording recording{.shift = shiftAvoiding(times)};
  std::erase_if(times, [&](Time time) {
    return time <= period.from + recording.shift || time > period.to + recording.shift;
  });
  weigh(period, times, recording);

  std::vector<Gap> silences = silencesIn(period, answers);
  std::erase_if(silences, [&](const Gap& silence) {
    return std::ranges::any_of(recording.gaps,
                               [&](const Gap& general) { return explains(general, silence); });
  });
  std::ranges::move(silences, std::back_inserter(recording.gaps));
  return recording;
}

}  // namespace tranche::planner::history
