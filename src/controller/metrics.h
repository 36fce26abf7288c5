#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/eviction/evictions.h"

namespace tranche::pool {
struct BudgetStatus;
}

namespace tranche::controller {

/// The controller's series, which docs/operate/metrics.md describes. Thread-safe. Labels are words
/// of the program's own, or the names of pools and namespaces.
class Metrics {
 public:
  /// GPUs that are free, but of no use to a pod that needs a whole GPU or a whole node.
  struct Stranded {
    double inUsedGpus = 0;
    std::int64_t onUsedNodes = 0;
  };
  using StrandedByPool = std::map<std::string, Stranded>;
  using PodsByPoolAndNamespace = std::map<std::pair<std::string, std::string>, std::int64_t>;

  Metrics();
  ~Metrics();

  /// `webhook` is such as "pods", and `outcome` such as "allowed", "converted", "refused", "error".
  void reviewed(std::string_view webhook, std::string_view outcome,
                std::chrono::duration<double> took);
  /// One round of `reconciler`, such as "pools".
  void reconciled(std::string_view reconciler, bool succeeded);
  void templateCreated();
  void templateRemoved();
  void podReleased();
  void podEvicted(plan::Eviction why);
  /// Replaces the series of all namespaces.
  void idlePods(const PodsByPoolAndNamespace& counts);
  /// Replaces the series of all budgets.
  void budgets(const std::vector<pool::BudgetStatus>& budgets);
  /// Replaces the series of all pools.
  void stranded(const StrandedByPool& pools);
  /// Of the certificate being served.
  void certificateExpires(std::chrono::system_clock::time_point when);
  void leading(bool leader);
  void cached(std::string_view kind, std::size_t objects);
  void readFailed(std::string_view kind);

  /// Prometheus' text format.
  std::string text() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace tranche::controller
