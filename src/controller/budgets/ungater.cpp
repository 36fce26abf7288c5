#include "controller/budgets/ungater.h"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "controller/budgets/expectations.h"
#include "controller/budgets/force_deletions.h"
#include "controller/budgets/gangs.h"
#include "controller/budgets/notices.h"
#include "controller/budgets/scheduling_timers.h"
#include "controller/caches/caches.h"
#include "pool/packing/ranks.h"
#include "quota/budget/capacity/calculator.h"
#include "quota/budget/decide.h"

namespace tranche::controller::budgets {

using namespace std::chrono_literals;
namespace budget = quota::budget;

namespace {

/// A ChargeCalculator for what the caches hold at one moment, with all that it points to.
class CachedCalculator {
 public:
  explicit CachedCalculator(const Caches& caches);
  CachedCalculator(const CachedCalculator&) = delete;
  CachedCalculator& operator=(const CachedCalculator&) = delete;

  quota::budget::ChargeCalculator& calculator() { return calculator_; }

 private:
  const std::vector<pool::GPUPool> pools_;
  const std::vector<api::DeviceClass> classes_;
  const std::vector<std::shared_ptr<const api::Node>> nodes_;
  const std::vector<std::shared_ptr<const api::ResourceSlice>> slices_;
  const quota::budget::Hardware hardware_;
  quota::budget::ChargeCalculator calculator_;
};

std::vector<api::DeviceClass> classesIn(const Caches& caches) {
  std::vector<api::DeviceClass> classes;
  for (const auto& each : caches.classes().items()) classes.push_back(*each);
  return classes;
}

/// The probe does not see this gate. Where it is off, the server drops `extendedResourceName`.
api::Release releaseIn(const Caches& caches) {
  api::Release release = caches.snapshot()->release;
  release.set(api::Gate::kExtendedResource, true);
  return release;
}

CachedCalculator::CachedCalculator(const Caches& caches)
    : pools_(caches.poolSpecs()),
      classes_(classesIn(caches)),
      nodes_(caches.nodes().items()),
      slices_(caches.slices().items()),
      hardware_{releaseIn(caches), pools_, classes_, pointersTo(nodes_), pointersTo(slices_)},
      calculator_(hardware_) {}

/// False for a node's heartbeat, and whatever else leaves the ChargeCalculator as it is.
bool changesCharges(const cluster::Change<api::Node>& change) {
  const auto facts = [](const api::Node& node) {
    return std::tie(node.unschedulable, node.taints, node.allocatable);
  };
  return !change.before || !change.after || facts(*change.before) != facts(*change.after) ||
         !pool::sameButForRank(change.before->metadata.labels, change.after->metadata.labels);
}

/// No write but a round's first is sent on an older decision. So an urgent pod does not wait behind
/// a long batch, and a leader that was frozen does not carry on with one.
constexpr auto kLongestBatch = 500ms;
constexpr auto kLongestRound = 2s;
/// What one round may spend on the selectors and affinities of one namespace.
constexpr auto kTimePerNamespace = 100ms;
/// A term's end waits for an ungating that is under way, so that the successor's lists show it.
constexpr auto kUngateTimeout = 3s;
/// Well under what the recorder queues.
constexpr std::size_t kEventsAtOnce = 100;

api::ResourceList amountsOf(const budget::Charge& charge) {
  return {{"memory", charge.memory}, {"compute", charge.compute}, {"devices", charge.devices}};
}

pool::BudgetStatus statusOf(const budget::Usage& usage) {
  return {usage.pool, usage.budget, amountsOf(usage.used), amountsOf(usage.waiting),
          static_cast<std::int64_t>(usage.waitingPods)};
}

bool isYield(const UngateExpectations::Sent& write) {
  return write.ungating.record.yielded && !budget::isGated(*write.pod->spec);
}

class Ungater final : public Reconciler {
 public:
  Ungater(const Replica& replica, OnUsage onUsage)
      : Reconciler(replica),
        onUsage_(std::move(onUsage)),
        gangs_(replica),
        loop_(replica, {"budgets"}, [this](Round& round) { reconcile(round); }) {
    watchHardware(caches_.pools(), [](const auto& change) { return !sameSpec(change); });
    watchHardware(caches_.nodes(), changesCharges);
    watchHardware(caches_.classes(), [](const auto&) { return true; });
    watchHardware(caches_.slices(), [](const auto&) { return true; });
    cachedIsStale_ = true;  // The first round may have come before those subscriptions.

    loop_.watch(caches_.pods(), [this](const auto& change) {
      const api::Pod& pod = change.object();
      if (!budget::isGated(*pod.spec) && !hasBudget(pod.metadata.ns)) return false;
      if (budget::hasFinished(pod)) forceDeletions_.noteFinished(pod.metadata.uid);
      return true;
    });
    loop_.watch(caches_.claims(), [this](const auto& change) {
      return !sameHolding(change) && hasBudget(change.object().metadata.ns);
    });
    loop_.keep(gangs_.subscribe([this] { loop_.wake(); }));
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// A change that `matters` also makes the calculator stale.
  template <typename T, typename Predicate>
  void watchHardware(const cluster::Cache<T>& cache, Predicate matters) {
    loop_.watch(cache, [this, matters](const cluster::Change<T>& change) {
      if (!matters(change)) return false;
      cachedIsStale_ = true;
      return true;
    });
  }

  bool hasBudget(std::string_view ns) const {
    return std::ranges::any_of(caches_.pools().items(), [ns](const auto& stored) {
      return budget::budgetOf(stored->pool, ns) != nullptr;
    });
  }

  /// A cluster without budgets or gated pods is spared the lists and the decision.
  bool hasWork() const {
    const auto budgets = [](const auto& stored) { return !stored->pool.budgets.empty(); };
    const auto gated = [](const PodPointer& pod) { return budget::isGated(*pod->spec); };
    return std::ranges::any_of(caches_.pools().items(), budgets) ||
           std::ranges::any_of(caches_.pods().items(), gated);
  }

  /// A watch may lag by any amount, and so hide what the last leader ungated.
  bool cachesAreOfThisTerm() {
    if (!std::exchange(refreshAsked_, true)) caches_.refresh();
    return caches_.refreshed();
  }

  quota::budget::ChargeCalculator& calculator() {
    // No watch reports a new Kubernetes release, so the calculator also expires with age.
    if (cachedIsStale_.exchange(false) || !cached_ || Clock::now() - cachedAt_ > 1min) {
      cached_.emplace(caches_);
      cachedAt_ = Clock::now();
    }
    return cached_->calculator();
  }

  void reconcile(Round& round) {
    if (!hasWork()) {
      cached_.reset();
      publish({});
      return;
    }
    if (!cachesAreOfThisTerm()) return round.requeueAfter(100ms);
    const Clock::time_point start = Clock::now();
    budget::ChargeCalculator& calculator = this->calculator();
    // Pods before claims: a claim outlives its pod, so its charge is then never missed in between.
    const std::vector<PodPointer> pods = podsThatMatter();
    const auto claims = caches_.claims().items();
    const auto terminating = forceDeletions_.update(pods, claims, start);

    budget::Snapshot snapshot = budget::snapshotOf(pointersTo(asPods(pods)), pointersTo(claims));
    for (const auto& claim : terminating) snapshot.terminating.push_back(budget::claimOf(*claim));
    if (!terminating.empty()) round.requeueAfter(1s);
    assert(snapshot.pods.size() == pods.size() && "snapshotOf() keeps the pods and their order");
    gangs_.update(pods, snapshot);
    if (const auto settles = timers_.update(pods, snapshot, start)) round.requeueAt(*settles);
    const budget::Decisions decisions =
        decide(calculator, snapshot, {Clock::now, kTimePerNamespace});

    std::vector<UngateExpectations::Sent> writes = expectations_.inDoubt();
    std::vector<Notices::Waiting> waiting;
    for (const budget::Decision& decision : decisions.pods) {
      const PodPointer& pod = pods[decision.pod];
      if (const auto* wait = std::get_if<budget::Wait>(&decision.outcome)) {
        waiting.push_back({pod.get(), wait});
        if (wait->kind == budget::Wait::Kind::kOutOfTime) round.requeueAfter(0ms);
      } else if (const auto& ungating = std::get<budget::Ungating>(decision.outcome);
                 budget::isGated(*pod->spec) ||
                 ungating.record != snapshot.pods[decision.pod].record) {
        writes.push_back({pod, ungating});
      }
    }
    for (const budget::Yield& yield : decisions.yields) {
      writes.push_back({pods[yield.pod], {yield.record}});
    }
    sendAll(round, std::move(writes),
            std::min(start + kLongestRound, Clock::now() + kLongestBatch));
    notify(round, waiting);
    publish(decisions.usage);
  }

  /// Those that are gated or have a budget, as they are after the ungatings that were sent.
  std::vector<PodPointer> podsThatMatter() {
    const std::vector<std::string> budgeted = budget::budgetedNamespaces(caches_.poolSpecs());
    std::vector<PodPointer> pods = caches_.pods().items();
    std::erase_if(pods, [&budgeted](const PodPointer& pod) {
      return !budget::isGated(*pod->spec) &&
             !std::ranges::binary_search(budgeted, pod->metadata.ns);
    });
    expectations_.overlay(pods);
    return pods;
  }

  void sendAll(Round& round, std::vector<UngateExpectations::Sent> writes,
               Clock::time_point until) {
    takeTurnsByNamespace(writes, [](const auto& each) { return each.pod->metadata.ns; });
    // Or pods that the server is slow to refuse could use up every round.
    std::stable_partition(writes.begin(), writes.end(), [this](const auto& each) {
      return !troubled_.contains(each.pod->metadata.uid);
    });
    std::erase_if(troubled_, [&writes](const std::string& uid) {
      return std::ranges::none_of(
          writes, [&uid](const auto& each) { return each.pod->metadata.uid == uid; });
    });
    writeUntil(until, round, writes, [&](const UngateExpectations::Sent& each) {
      isYield(each) ? sendYield(round, each) : sendUngating(round, each);
    });
  }

  cluster::ApiResult<document::Node> write(const UngateExpectations::Sent& sent) const {
    const api::Pod& pod = *sent.pod;
    return client_.patch({cluster::kPods, pod.metadata.ns, pod.metadata.name},
                         cluster::PatchType::kMerge, ungatePatch(pod, sent.ungating),
                         {.timeout = kUngateTimeout});
  }

  /// Unlike an ungating, it counts only once the cache shows it.
  void sendYield(Round& round, const UngateExpectations::Sent& sent) {
    const api::Pod& pod = *sent.pod;
    if (const auto written = write(sent); !written) {
      troubled_.insert(pod.metadata.uid);
      return round.failed("cannot release the pod's budget charge",
                          api::objectId("Pod", pod.metadata), written.error());
    }
    events_.record(
        {cluster::referenceToPod(pod.metadata), cluster::EventType::kNormal, "YieldedBudget",
         "The pod cannot be scheduled, so its part of the budget is released for waiting pods. "
         "It is charged again when the scheduler finds it a node."});
  }

  void sendUngating(Round& round, const UngateExpectations::Sent& sent) {
    const api::Pod& pod = *sent.pod;
    expectations_.sending(sent);
    const auto written = write(sent);
    if (written) {
      expectations_.answered(pod);
      if (budget::isGated(*pod.spec)) metrics_.podReleased();
      if (!notices_.wasTold(pod)) return;
      const std::string& pool = sent.ungating.record.pool;
      events_.record(
          {cluster::referenceToPod(pod.metadata), cluster::EventType::kNormal, "ReleasedByBudget",
           pool.empty()
               ? "The pod's scheduling gate was removed. It is not charged to any budget."
               : "The pod's scheduling gate was removed, and it will run in pool " + pool + "."});
      return;
    }
    const cluster::ApiError& error = written.error();
    if (error.conflict() || error.notFound()) {
      expectations_.answered(pod);
      return;
    }
    if (error.status >= 400 && error.status < 500) expectations_.refused(pod);
    round.failed("cannot remove the pod's budget gate", api::objectId("Pod", pod.metadata), error);
    if (troubled_.insert(pod.metadata.uid).second) {
      events_.record({cluster::referenceToPod(pod.metadata), cluster::EventType::kWarning,
                      "ReleaseFailed",
                      "The pod fits its budget, but it cannot be updated: " + error.message});
    }
  }

  void notify(Round& round, const std::vector<Notices::Waiting>& waiting) {
    const Clock::time_point now = Clock::now();
    const std::size_t room = events_.flush(0ms) ? kEventsAtOnce : 0;
    for (cluster::Event& event : notices_.take(waiting, now, room))
      events_.record(std::move(event));
    if (const auto due = notices_.nextDue()) round.requeueAt(std::max(*due, now + 500ms));
  }

  void publish(const std::vector<budget::Usage>& usage) {
    std::vector<pool::BudgetStatus> statuses;
    statuses.reserve(usage.size());
    for (const budget::Usage& each : usage) statuses.push_back(statusOf(each));
    if (statuses == published_) return;
    metrics_.budgets(statuses);
    onUsage_(statuses);
    published_ = std::move(statuses);
  }

  const OnUsage onUsage_;

  Gangs gangs_;
  SchedulingTimers timers_;
  ForceDeletions forceDeletions_;
  bool refreshAsked_ = false;
  std::atomic<bool> cachedIsStale_ = true;
  std::optional<CachedCalculator> cached_;
  Clock::time_point cachedAt_;
  UngateExpectations expectations_;
  std::set<std::string> troubled_;  ///< The UIDs of pods that could not be ungated.
  Notices notices_;
  std::optional<std::vector<pool::BudgetStatus>> published_;

  ReconcileLoop loop_;
};

}  // namespace

std::unique_ptr<Reconciler> startUngater(const Replica& replica, OnUsage onUsage) {
  return std::make_unique<Ungater>(replica, std::move(onUsage));
}

}  // namespace tranche::controller::budgets
