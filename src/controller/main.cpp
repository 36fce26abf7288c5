#include <malloc.h>

#include <array>
#include <chrono>
#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "cluster/election.h"
#include "cluster/events.h"
#include "controller/budgets/node_labels.h"
#include "controller/budgets/ungater.h"
#include "controller/budgets/webhook_scope.h"
#include "controller/certificates/reconciler.h"
#include "controller/eviction/evictor.h"
#include "controller/extended_resource.h"
#include "controller/idle/notifier.h"
#include "controller/options.h"
#include "controller/packing/ranker.h"
#include "controller/packing/stranded.h"
#include "controller/pools/reconciler.h"
#include "controller/quotas/gate_remover.h"
#include "controller/replica.h"
#include "controller/templates/reconciler.h"
#include "controller/webhook_server.h"
#include "daemon/http.h"
#include "daemon/signals.h"

namespace tranche::controller {
namespace {

using namespace std::chrono_literals;

// With the default --lease-duration, the leader renews the Lease every 2 s and stops its work after
// 10 s without a renewal. Another replica takes over once it has seen no change for 15 s, or within
// 3 s if the leader frees the Lease on SIGTERM. Each measures this on its own monotonic clock, so
// the nodes' clocks need not agree.

/// What runs only while the Lease is held.
class Leader {
 public:
  explicit Leader(const Replica& replica) : replica_(replica) {
    replica_.metrics.leading(true);
    replica_.log.info("leading");
  }

  ~Leader() {
    ungater_.reset();
    replica_.metrics.budgets({});  // They are the successor's to report.
    replica_.metrics.leading(false);
    replica_.log.info("no longer leading");
  }

 private:
  const Replica& replica_;
  pools::PoolReconciler pools_{replica_};
  const std::array<std::unique_ptr<Reconciler>, 8> reconcilers_{
      templates::startTemplateReconciler(replica_),
      startExtendedResourceRestorer(replica_),
      budgets::startNodeLabeller(replica_),
      budgets::startWebhookScope(replica_),
      quotas::startGateRemover(replica_),
      packing::startRanker(replica_),
      idle::startNotifier(replica_),
      eviction::startEvictor(replica_)};
  std::unique_ptr<Reconciler> ungater_ =
      budgets::startUngater(replica_, [this](const auto& usage) { pools_.showBudgets(usage); });
};

/// Has `replica`, which must outlive the election, run the reconcilers while it holds the Lease.
cluster::ElectionOptions electionOptions(const Replica& replica) {
  return {.namespaceName = replica.options.namespaceName,
          .name = kName,
          .identity = replica.options.podName + "_" + std::to_string(std::random_device()()),
          .leaseDuration = replica.options.leaseDuration,
          .lead = [&replica] { return std::make_shared<Leader>(replica); },
          .onError =
              [&replica](const cluster::ApiError& error) {
                replica.log.warn("cannot reach the Lease", {{"error", toString(error)}});
              }};
}

Result<cluster::Client> connectWith(const cluster::Config& config) {
  // A page of pods is parsed whole, so its size decides the peak of memory.
  return cluster::Client::make(
      config, {.userAgent = "tranche-controller/" TRANCHE_VERSION, .pageSize = 250});
}

cluster::RecorderOptions recorderOptions(const Options& options, const daemon::Logger& log) {
  return {.component = kName,
          .host = options.podName,
          .onError = [&log](const cluster::ApiError& error) {
            log.warn("dropped an Event", {{"error", error.message}});
          }};
}

Result<daemon::HttpServer> serveProbes(const Replica& replica,
                                       const certificates::CertificateReconciler& certificates) {
  const auto ready = [&replica, &certificates] {
    return replica.caches.synced().and_then([&certificates] { return certificates.ready(); });
  };
  const auto metrics = [&replica] {
    replica.caches.measure();
    packing::measureStranded(replica);
    return daemon::Reply{200, replica.metrics.text(), "text/plain; version=0.0.4; charset=utf-8"};
  };
  return daemon::HttpServer::start(replica.options.httpPort,
                                   {{"/healthz", daemon::probe([] { return Result<>(); })},
                                    {"/readyz", daemon::probe(ready)},
                                    {"/metrics", metrics}});
}

/// Until the signal. A replica stands only once it has read the cluster, or it would take the
/// unread for gone.
void standForElection(const Replica& replica, const cluster::Client& client,
                      const daemon::ShutdownSignal& shutdown) {
  while (!replica.caches.synced()) {
    if (shutdown.wait(50ms)) return;
  }
  replica.log.info("the caches have synced");
  const cluster::Election election(client, electionOptions(replica));
  do {
    malloc_trim(0);  // Or a burst's memory would stay ours for ever.
  } while (!shutdown.wait(1min));
}

/// Fails only for what waiting cannot cure; an absent API server is waited for.
Result<> serve(Options options, const daemon::Logger& log) {
  const daemon::ShutdownSignal shutdown;
  TRANCHE_TRY(const cluster::Config config, cluster::loadConfig(options.kubeconfig));
  TRANCHE_TRY(const cluster::Client client, connectWith(config));
  TRANCHE_TRY(const cluster::Client leaseClient, connectWith(config));
  if (options.namespaceName.empty()) options.namespaceName = config.namespaceName;

  // These stop in the opposite order, each before what it calls.
  Metrics metrics;
  cluster::EventRecorder events(client, recorderOptions(options, log));
  const Caches caches(client, options.defaults, metrics, log);
  const Replica replica{options, client, caches, events, metrics, log};
  TRANCHE_TRY(daemon::HttpsServer webhooks, serveWebhooks(replica));
  const auto certificates = certificates::startCertificateReconciler(replica, webhooks);
  TRANCHE_TRY(const daemon::HttpServer probes, serveProbes(replica, *certificates));
  log.info("serving", {{"webhookPort", webhooks.port()}, {"httpPort", probes.port()}});

  standForElection(replica, leaseClient, shutdown);

  // The API server goes on calling until the Service has forgotten this pod.
  log.info("stopping");
  webhooks.drain();
  shutdown.wait(options.shutdownDelay);
  events.flush(1s);
  return {};
}

}  // namespace
}  // namespace tranche::controller

int main(int argc, char** argv) {
  using namespace tranche;
  const auto options = controller::parseOptions(argc, argv);
  if (!options) return options.error();

  mallopt(M_ARENA_MAX, 2);  // glibc would give each thread a heap, and never take it back.
  const daemon::Logger log(options->logLevel);
  log.info("starting", {{"version", TRANCHE_VERSION}});
  return daemon::logExit(log, controller::serve(*options, log));
}
