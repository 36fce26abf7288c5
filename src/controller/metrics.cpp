#include "controller/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "base/mutex.h"
#include "pool/status.h"

namespace tranche::controller {

struct Metrics::Series {
  template <typename Metric>
  prometheus::Family<Metric>& add(prometheus::detail::Builder<Metric> builder,
                                  const std::string& name, const std::string& help) {
    return builder.Name("tranche_controller_" + name).Help(help).Register(registry);
  }

  using Counters = prometheus::Family<prometheus::Counter>;
  using Gauges = prometheus::Family<prometheus::Gauge>;

  prometheus::Registry registry;
  Counters& reviews =
      add(prometheus::BuildCounter(), "reviews_total", "Admission reviews that were answered.");
  prometheus::Family<prometheus::Histogram>& reviewSeconds =
      add(prometheus::BuildHistogram(), "review_duration_seconds", "Time taken by a review.");
  const prometheus::Histogram::BucketBoundaries buckets{0.0005, 0.001, 0.0025, 0.005, 0.01,
                                                        0.025,  0.1,   0.5,    2.5};
  Counters& reconciles =
      add(prometheus::BuildCounter(), "reconciles_total", "Rounds of each reconciler.");
  prometheus::Counter& templatesCreated =
      add(prometheus::BuildCounter(), "templates_created_total", "Templates that were generated.")
          .Add({});
  prometheus::Counter& templatesRemoved =
      add(prometheus::BuildCounter(), "templates_removed_total", "Unused templates removed.")
          .Add({});
  prometheus::Counter& podsReleased =
      add(prometheus::BuildCounter(), "pods_released_total", "Pods whose budget gate was removed.")
          .Add({});
  prometheus::Counter& podsPreempted = add(prometheus::BuildCounter(), "pods_preempted_total",
                                           "Pods evicted for one of higher priority.")
                                           .Add({});
  prometheus::Counter& podsMoved =
      add(prometheus::BuildCounter(), "pods_moved_total", "Pods evicted to defragment GPUs.")
          .Add({});
  prometheus::Counter& idlePodsEvicted =
      add(prometheus::BuildCounter(), "idle_pods_evicted_total", "Idle pods evicted for others.")
          .Add({});
  Gauges& expiry = add(prometheus::BuildGauge(), "certificate_expiry_timestamp_seconds",
                       "When the webhooks' certificate expires.");
  prometheus::Gauge& leader =
      add(prometheus::BuildGauge(), "leader", "1 while this replica holds the Lease.").Add({});
  Gauges& cached = add(prometheus::BuildGauge(), "cached_objects", "Objects in each cache.");
  Counters& readFailures =
      add(prometheus::BuildCounter(), "read_failures_total", "Failed reads of the API server.");

  Mutex mutex;
  std::vector<prometheus::MetricFamily> budgets ABSL_GUARDED_BY(mutex);
  std::vector<prometheus::MetricFamily> stranded ABSL_GUARDED_BY(mutex);
  std::vector<prometheus::MetricFamily> idlePods ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}
Metrics::~Metrics() = default;

void Metrics::reviewed(std::string_view webhook, std::string_view outcome,
                       std::chrono::duration<double> took) {
  const std::string name(webhook);
  series_->reviews.Add({{"webhook", name}, {"outcome", std::string(outcome)}}).Increment();
  series_->reviewSeconds.Add({{"webhook", name}}, series_->buckets).Observe(took.count());
}

void Metrics::reconciled(std::string_view reconciler, bool succeeded) {
  // Both series start together, or increase() would miss the first failure.
  const std::string name(reconciler);
  series_->reconciles.Add({{"reconciler", name}, {"result", "success"}}).Increment(succeeded);
  series_->reconciles.Add({{"reconciler", name}, {"result", "error"}}).Increment(!succeeded);
}

void Metrics::templateCreated() { series_->templatesCreated.Increment(); }
void Metrics::templateRemoved() { series_->templatesRemoved.Increment(); }

void Metrics::podReleased() { series_->podsReleased.Increment(); }

void Metrics::podEvicted(plan::Eviction why) {
  if (why == plan::Eviction::kIdle) return series_->idlePodsEvicted.Increment();
  (plan::isMove(why) ? series_->podsMoved : series_->podsPreempted).Increment();
}

void Metrics::idlePods(const PodsByPoolAndNamespace& counts) {
  prometheus::Registry registry;
  auto& pods = prometheus::BuildGauge()
                   .Name("tranche_controller_idle_pods")
                   .Help("Pods whose GPUs have done no work for their pool's idle.after.")
                   .Register(registry);
  for (const auto& [where, count] : counts) {
    pods.Add({{"pool", where.first}, {"namespace", where.second}}).Set(static_cast<double>(count));
  }
  const MutexLock lock(series_->mutex);
  series_->idlePods = registry.Collect();
}

void Metrics::budgets(const std::vector<pool::BudgetStatus>& budgets) {
  prometheus::Registry registry;
  const auto family = [&registry](const std::string& name, const std::string& help) -> auto& {
    return prometheus::BuildGauge()
        .Name("tranche_controller_budget_" + name)
        .Help(help)
        .Register(registry);
  };
  auto& limit = family("limit", "What a namespace may hold of a pool.");
  auto& used = family("used", "What is charged to a budget.");
  auto& waiting = family("waiting", "What the pods that wait for a budget would add.");
  auto& waitingPods = family("waiting_pods", "Pods that wait for a budget.");
  for (const pool::BudgetStatus& each : budgets) {
    prometheus::Labels labels{{"pool", each.pool}, {"namespace", each.budget.ns}};
    waitingPods.Add(labels).Set(static_cast<double>(each.waitingPods));
    const auto set = [&labels](Series::Gauges& gauges, const api::ResourceList& amounts) {
      for (const auto& [resource, amount] : amounts) {
        labels["resource"] = resource;
        gauges.Add(labels).Set(amount.toDouble());
      }
    };
    set(limit, limitsOf(each.budget));
    set(used, each.used);
    set(waiting, each.waiting);
  }
  const MutexLock lock(series_->mutex);
  series_->budgets = registry.Collect();
}

void Metrics::stranded(const StrandedByPool& pools) {
  prometheus::Registry registry;
  auto& gpus = prometheus::BuildGauge()
                   .Name("tranche_controller_stranded_gpus")
                   .Help("Free capacity within GPUs that are in use, and within nodes that are.")
                   .Register(registry);
  for (const auto& [pool, each] : pools) {
    gpus.Add({{"pool", pool}, {"within", "gpu"}}).Set(each.inUsedGpus);
    gpus.Add({{"pool", pool}, {"within", "node"}}).Set(static_cast<double>(each.onUsedNodes));
  }
  const MutexLock lock(series_->mutex);
  series_->stranded = registry.Collect();
}

void Metrics::certificateExpires(std::chrono::system_clock::time_point when) {
  series_->expiry.Add({}).Set(static_cast<double>(std::chrono::system_clock::to_time_t(when)));
}

void Metrics::leading(bool leader) { series_->leader.Set(leader ? 1 : 0); }

void Metrics::cached(std::string_view kind, std::size_t objects) {
  const prometheus::Labels labels{{"kind", std::string(kind)}};
  series_->cached.Add(labels).Set(static_cast<double>(objects));
  series_->readFailures.Add(labels);  // At zero, so that increase() sees the first failure.
}

void Metrics::readFailed(std::string_view kind) {
  series_->readFailures.Add({{"kind", std::string(kind)}}).Increment();
}

std::string Metrics::text() const {
  std::vector<prometheus::MetricFamily> families = series_->registry.Collect();
  const MutexLock lock(series_->mutex);
  families.insert(families.end(), series_->budgets.begin(), series_->budgets.end());
  families.insert(families.end(), series_->stranded.begin(), series_->stranded.end());
  families.insert(families.end(), series_->idlePods.begin(), series_->idlePods.end());
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tranche::controller
