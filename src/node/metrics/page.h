#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "daemon/http.h"
#include "node/metrics/reservations.h"
#include "node/usage/report.h"

namespace prometheus {
struct MetricFamily;
}

namespace tranche::node::metrics {

/// How long the kubelet's calls take, and how many fail. Thread-safe.
class Calls {
 public:
  enum class Operation : std::uint8_t { kPrepare, kUnprepare };

  Calls();
  ~Calls();

  /// Runs `call`, which returns a Result.
  template <typename Call>
  auto measure(Operation operation, const Call& call) {
    const auto start = std::chrono::steady_clock::now();
    auto result = call();
    observe(operation, std::chrono::steady_clock::now() - start, result.has_value());
    return result;
  }

  std::vector<prometheus::MetricFamily> collect() const;

 private:
  void observe(Operation operation, std::chrono::duration<double> took, bool succeeded);

  struct Series;
  std::unique_ptr<Series> series_;
};

/// The health monitor's, by UUID.
using Taints = api::ByName<std::vector<api::Taint>>;

/// Prometheus' text format. docs/operate/metrics.md describes the series, whose names are for ever.
daemon::Reply page(const usage::Report& report, const Reservations& reservations,
                   const Taints& taints, const Calls& calls);

}  // namespace tranche::node::metrics
