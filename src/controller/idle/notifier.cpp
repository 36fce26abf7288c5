#include "controller/idle/notifier.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/duration.h"
#include "controller/idle/idle_pods.h"

namespace tranche::controller::idle {
namespace {

using namespace std::chrono_literals;

/// The API server keeps an Event for an hour.
constexpr auto kRepeatNoticeAfter = 55min;
/// A recorder drops what it cannot queue, and a new leader finds all idle pods at once.
constexpr int kMostNoticesInARound = 50;

cluster::Event noticeFor(const IdlePod& idle) {
  const bool evicts = idle.policy.action == pool::Idle::Action::kEvict;
  return {
      cluster::referenceToPod(idle.pod->metadata), cluster::EventType::kWarning, "GPUIdle",
      fmt::format("The pod's GPUs have done no work for {}. {}", roundedDuration(idle.idleFor),
                  evicts ? "It may be evicted for a pod that waits for them."
                         : "If it no longer needs them, stop it so that others can have them.")};
}

class Notifier final : public Reconciler {
 public:
  explicit Notifier(const Replica& replica)
      : Reconciler(replica),
        chart_(replica.options.defaults.scheduling),
        loop_(replica, {"idle"}, [this](Round& round) { reconcile(round); }) {
    loop_.watch(caches_.pools(), [](const auto& change) { return !sameSpec(change); });
    loop_.keep(caches_.claims().subscribe([this](const auto& change) {
      const auto isIdle = [](const auto& claim) { return claim && claim->idleness; };
      // Nothing here is urgent, and in a large cluster some claim has always just been written.
      if (isIdle(change.before) || isIdle(change.after)) loop_.wake(5s);
    }));
  }

 private:
  /// The series are the successor's to report.
  struct Withdrawal {
    Metrics& metrics;
    ~Withdrawal() { metrics.idlePods({}); }
  };

  void reconcile(Round& round) {
    const auto now = Round::Clock::now();
    const auto earlier = std::exchange(toldAt_, {});
    Metrics::PodsByPoolAndNamespace counts;
    int notices = 0;
    for (const IdlePod& idle : idlePodsIn(caches_, chart_, std::chrono::system_clock::now())) {
      const api::ObjectMeta& pod = idle.pod->metadata;
      ++counts[{idle.pool, pod.ns}];
      const auto told = earlier.find(pod.uid);
      if (told != earlier.end() && now < told->second + kRepeatNoticeAfter) {
        toldAt_.insert(*told);
      } else if (++notices > kMostNoticesInARound) {
        round.requeueAfter(2s);
      } else {
        events_.record(noticeFor(idle));
        toldAt_.emplace(pod.uid, now);
      }
    }
    if (counts.empty()) counts.try_emplace({});  // No idle pods is a figure too.
    metrics_.idlePods(counts);
  }

  const pool::Scheduling chart_;
  std::map<std::string, Round::Clock::time_point> toldAt_;  ///< By the pod's UID.
  const Withdrawal withdrawal_{metrics_};
  ReconcileLoop loop_;
};

}  // namespace

std::unique_ptr<Reconciler> startNotifier(const Replica& replica) {
  return std::make_unique<Notifier>(replica);
}

}  // namespace tranche::controller::idle
