#include <malloc.h>

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cluster/client.h"
#include "cluster/events.h"
#include "cluster/work_queue.h"
#include "daemon/http.h"
#include "daemon/log.h"
#include "daemon/signals.h"
#include "host/files/files.h"
#include "host/limiter/pacer.h"
#include "host/limiter/probe_program.h"
#include "node/check/check.h"
#include "node/claims/api_server.h"
#include "node/claims/claims.h"
#include "node/claims/pods/failures.h"
#include "node/health/monitor.h"
#include "node/kubelet/plugin.h"
#include "node/metrics/page.h"
#include "node/options.h"
#include "node/publishing/publisher.h"
#include "node/publishing/rivals.h"
#include "node/state_folder.h"
#include "node/status/status_writer.h"
#include "node/usage/monitor.h"

namespace tranche::node {
namespace {

using namespace std::chrono_literals;
using cluster::QueueWorker;
using cluster::Requeue;
using Task = QueueWorker::Task;

Result<cluster::Client> connectToCluster(const Options& options) {
  TRANCHE_TRY(cluster::Config config, cluster::loadConfig(options.kubeconfig));
  return cluster::Client::make(std::move(config), {.userAgent = "tranche-node/" TRANCHE_VERSION});
}

cluster::RecorderOptions recorderOptions(const Options& options, const daemon::Logger& log) {
  return {.component = "tranche-node",
          .host = options.nodeName,
          .onError = [&log](const cluster::ApiError& error) {
            log.warn("dropped an Event", {{"error", error.message}});
          }};
}

Task sweeping(claims::Claims& claims, const claims::PodWatch& pods, const daemon::Logger& log) {
  return [&claims, &pods, &log](const auto&) -> Requeue {
    const Result<> swept = claims.sweep(pods);
    if (swept) return {.after = cluster::jittered(1min)};
    log.warn("cannot check the prepared claims", {{"error", swept.error().message}});
    return {.rateLimited = true};
  };
}

/// Shares each GPU's time among the claims that have the limiter. It goes by the records, so it
/// takes over the claims of an earlier daemon, and it needs no API server.
Task pacing(const claims::Claims& claims, const daemon::Logger& log) {
  using host::limiter::Pacer;
  // Less than a container takes to start and make a context.
  static constexpr std::chrono::milliseconds kFollowEvery{500};
  return [&claims, &log, pacer = std::make_shared<Pacer>(), followAt = Pacer::Clock::time_point(),
          failing = false](const auto&) mutable {
    if (Pacer::Clock::now() >= followAt) {
      const Result<> followed = pacer->follow(claims.pacedShares());
      if (!followed && !failing) {
        log.warn("cannot enforce a claim's compute limit", {{"error", followed.error().message}});
      }
      failing = !followed;
      followAt = Pacer::Clock::now() + kFollowEvery;
    }
    return Requeue{.after = pacer->step(Pacer::Clock::now()).value_or(kFollowEvery)};
  };
}

Task checking(health::Monitor& monitor, publishing::Publisher& publisher) {
  return [&monitor, &publisher](const auto&) {
    if (monitor.check()) publisher.refresh();
    return Requeue{.after = 1s};
  };
}

/// Runs `step` on the node's pods every second, and less often while it fails.
Task withPods(const claims::PodWatch& watch, const char* failure, const daemon::Logger& log,
              std::function<Result<>(std::span<const claims::LivePod>)> step) {
  return [&watch, failure, &log, step = std::move(step)](const auto&) -> Requeue {
    const Result<> done = watch.synced() ? step(watch.pods()) : Result<>();
    if (done) return {.after = 1s};
    log.warn(failure, {{"error", done.error().message}});
    return {.rateLimited = true};
  };
}

Task tracking(claims::Claims& claims, const claims::PodWatch& watch,
              publishing::Publisher& publisher, const daemon::Logger& log) {
  auto step = [&claims, &publisher, known = std::vector<claims::Terminating>()](auto pods) mutable {
    Result<> followed = claims.follow(pods);
    if (auto now = claims.terminating(); now != known) {
      known = std::move(now);
      publisher.refresh();
    }
    return followed;
  };
  return withPods(watch, "cannot track the pods of the prepared claims", log, std::move(step));
}

Task handlingFailures(claims::Claims& claims, const claims::PodWatch& watch,
                      const health::Monitor& health, const daemon::Logger& log) {
  return withPods(watch, "cannot notify or replace the pods on a failed GPU", log, [&](auto pods) {
    return claims.handleFailures({health.report(claims.records()), health.taints()}, pods);
  });
}

std::string stateFolder(const Options& options) {
  return stateFolderIn(kubelet::pluginFolder(options.kubeletRoot));
}

publishing::Options publisherOptions(const Options& options, claims::Claims& claims,
                                     QueueWorker& sweeper, usage::Monitor& monitor,
                                     health::Monitor& health, metrics::LatestInventory& latest) {
  return {
      .nodeName = options.nodeName,
      .podUid = options.podUid,
      .kubeletRoot = options.kubeletRoot,
      .stateFolder = stateFolder(options),
      .driver = options.driver,
      .defaults = options.defaults,
      .cgroupLimit = options.cgroupLimit,
      .onSettings =
          [&monitor](const following::Settings& settings) { monitor.configure(settings.onExceed); },
      .onInventory =
          [&claims, &sweeper, &monitor, &health, &latest](claims::Inventory inventory) {
            latest.set(inventory);
            monitor.update(inventory);
            health.update(inventory);
            claims.update(std::move(inventory));
            sweeper.wake();
          },
      .taints = [&health] { return health.taints(); },
      .unhealthy = [&health] { return health.unhealthy(); },
      .limiterProbe = [&claims](const auto& driver) { return claims.limiterProbe(driver); },
      .records = [&claims] { return claims.records(); },
      .terminating = [&claims] { return claims.terminating(); }};
}

kubelet::Driver driverOf(claims::Claims& claims, publishing::Publisher& publisher,
                         const health::Monitor& health, metrics::Calls& calls) {
  using enum metrics::Calls::Operation;
  // The kubelet may call before the GPUs have been found, and would retry only after a minute.
  const auto awaitStart = [&publisher, limit = std::chrono::steady_clock::now() + 15s] {
    while (std::chrono::steady_clock::now() < limit && !publisher.published()) {
      std::this_thread::sleep_for(50ms);
    }
  };
  const auto prepare = [&claims, &calls, &publisher, awaitStart](const gpu::ClaimRef& claim) {
    awaitStart();
    auto devices = calls.measure(kPrepare, [&] { return claims.prepare(claim); });
    publisher.claimsChanged();
    return devices;
  };
  const auto unprepare = [&claims, &calls, &publisher](const gpu::ClaimRef& claim) {
    auto done = calls.measure(kUnprepare, [&] { return claims.unprepare(claim); });
    publisher.claimsChanged();
    return done;
  };
  return {
      prepare, unprepare, [&claims, &health] { return health.report(claims.records()); },
      [&publisher](Result<> registration) { publisher.setRegistration(std::move(registration)); }};
}

Result<daemon::HttpServer> serveProbes(int port, const kubelet::Plugin& plugin,
                                       const publishing::Publisher& publisher,
                                       const daemon::Page& metrics) {
  const auto healthy = [&plugin, &publisher] {
    return publisher.driverResponds().and_then([&plugin] { return plugin.healthy(); });
  };
  const auto ready = [&plugin, &publisher] {
    return publisher.published().and_then([&plugin] { return plugin.registered(); });
  };
  return daemon::HttpServer::start(port, {{"/healthz", daemon::probe(healthy)},
                                          {"/readyz", daemon::probe(ready)},
                                          {"/metrics", metrics}});
}

/// Fails only for what waiting cannot cure; an absent API server or driver is waited for.
Result<> serve(const Options& options, const daemon::Logger& log) {
  const daemon::ShutdownSignal shutdown;
  const kubelet::GrpcLogging grpcLogging(log);
  const std::string instance = options.podUid.empty() ? host::files::randomToken() : options.podUid;
  TRANCHE_TRY(const kubelet::Sockets sockets, kubelet::socketsOf(options.kubeletRoot, instance));
  TRANCHE_TRY(const cluster::Client client, connectToCluster(options));
  for (const std::string& socket : kubelet::removeDeadSockets(options.kubeletRoot)) {
    log.info("removed the socket of a dead instance", {{"socket", socket}});
  }

  // These stop in the opposite order, each before what it calls.
  cluster::EventRecorder events(client, recorderOptions(options, log));
  claims::Claims claims(
      {options.nodeName, kubelet::pluginFolder(options.kubeletRoot), options.cdiRoot,
       options.mpsRoot, options.kubeletRoot, options.mountShares},
      client, events, log);
  const claims::PodWatch pods(options.nodeName, client, log);
  QueueWorker sweeper(sweeping(claims, pods, log), {2s, 1min});
  const QueueWorker pacer(pacing(claims, log));
  usage::Monitor monitor({options.nodeName, [&] { return claims.records(); },
                          [&] { return pods.pods(); }, [&] { return claims.limitedShares(); }},
                         client, events, log);
  const QueueWorker statusWriter(status::StatusWriter(claims, monitor, client, log), {1s, 30s});
  health::Monitor health(options.nodeName, stateFolder(options), options.mpsRoot, events, log);
  metrics::LatestInventory inventory;
  publishing::Publisher publisher(
      publisherOptions(options, claims, sweeper, monitor, health, inventory), client, events, log);
  const QueueWorker checker(checking(health, publisher));
  QueueWorker tracker(tracking(claims, pods, publisher, log), {1s, 10s});
  const cluster::Subscription podsChange = pods.subscribe([&tracker] { tracker.wake(); });
  const QueueWorker failureHandler(handlingFailures(claims, pods, health, log), {1s, 10s});
  metrics::Calls calls;
  kubelet::Plugin plugin(sockets, driverOf(claims, publisher, health, calls), log);
  const auto metrics = [&] {
    metrics::Reservations held;
    if (pods.synced())
      held = metrics::reservationsOf(inventory.get(), claims.records(), pods.pods());
    return metrics::page(*monitor.report(), held, health.taints(), calls);
  };
  TRANCHE_TRY(const daemon::HttpServer probes,
              serveProbes(options.httpPort, plugin, publisher, metrics));
  log.info("serving probes", {{"port", probes.port()}});

  do {
    TRANCHE_CHECK(plugin.tend(publishing::findNvidiaDraPlugin(options.kubeletRoot)));
    malloc_trim(0);  // Or a burst's memory would stay ours for ever.
  } while (!shutdown.wait(1s));

  log.info("stopping");
  events.flush(1s);
  return {};
}

}  // namespace
}  // namespace tranche::node

int main(int argc, char** argv) {
  using namespace tranche;
  if (argc > 1 && std::string_view(argv[1]) == "check") return node::check::run(argc - 1, argv + 1);
  if (argc > 1 && std::string_view(argv[1]) == host::limiter::kProbeProgramCommand) {
    return host::limiter::probeProgramMain({argv + 2, argv + argc});
  }
  const auto options = node::parseOptions(argc, argv);
  if (!options) return options.error();

  mallopt(M_ARENA_MAX, 1);  // glibc would give each thread a heap, and never take it back.
  const daemon::Logger log(options->logLevel);
  log.info("starting", {{"version", TRANCHE_VERSION}, {"node", options->nodeName}});
  return daemon::logExit(log, node::serve(*options, log));
}
