#include "controller/caches/caches.h"

#include <cassert>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "base/mutex.h"
#include "cluster/release_probe.h"
#include "cluster/work_queue.h"
#include "controller/caches/trim.h"
#include "gpu/names.h"
#include "pool/defaults.h"

namespace tranche::controller {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReleaseKind = "Release";

Result<std::optional<StoredPool>> storedPoolOf(document::Node object, const pool::Defaults& chart) {
  document::Node* status = object.find("status");
  TRANCHE_TRY(pool::GPUPool typed, pool::loadPool(object));
  return StoredPool{pool::withDefaults(std::move(typed), chart),
                    status ? std::move(*status) : document::Node()};
}

}  // namespace

bool sameSpec(const cluster::Change<StoredPool>& change) {
  const auto version = [](const pool::GPUPool& pool) {
    return std::tie(pool.metadata.uid, pool.generation, pool.metadata.deletionTimestamp);
  };
  return change.before && change.after &&
         version(change.before->pool) == version(change.after->pool);
}

bool sameHolding(const cluster::Change<api::ResourceClaim>& change) {
  const auto holding = [](const api::ResourceClaim& claim) {
    const api::ObjectMeta& metadata = claim.metadata;
    return std::tie(metadata.uid, metadata.deletionTimestamp, metadata.annotations,
                    metadata.ownerReferences, claim.allocation, claim.reservedFor);
  };
  return change.before && change.after && holding(*change.before) == holding(*change.after);
}

std::function<void(const cluster::ApiError&)> readFailureReporter(std::string_view kind,
                                                                  Metrics& metrics,
                                                                  const daemon::Logger& log) {
  return [kind, &metrics, &log](const cluster::ApiError& error) {
    metrics.readFailed(kind);
    log.warn("cannot read from the API server", {{"kind", kind}, {"error", toString(error)}});
  };
}

struct Caches::State {
  /// A watch that broke is tried again within `longestRetry` and a half.
  template <typename T>
  cluster::Cache<T> watch(const cluster::Selection& selection,
                          const std::function<Result<std::optional<T>>(document::Node)>& decode,
                          std::chrono::milliseconds longestRetry = 5s) {
    const auto onError = readFailureReporter(selection.resource.kind, metrics, log);
    return {client, selection, {.decode = decode, .reflector = {onError, 100ms, longestRetry}}};
  }

  template <typename Visit>
  void forEachCache(const Visit& visit) const {
    visit(cluster::kGPUPools.kind, pools);
    visit(cluster::kDeviceClasses.kind, classes);
    visit(cluster::kNodes.kind, nodes);
    visit(cluster::kResourceSlices.kind, slices);
    visit(cluster::kResourceClaims.kind, claims);
    visit(cluster::kResourceClaimTemplates.kind, templates);
    visit(cluster::kPods.kind, pods);
    visit(cluster::kResourceQuotas.kind, quotas);
  }

  /// The kinds that have never been read, as a list for people.
  std::string unread() const {
    std::string kinds;
    const auto add = [&kinds](std::string_view kind) {
      kinds.append(kinds.empty() ? "" : ", ").append(kind);
    };
    forEachCache([&add](std::string_view kind, const auto& cache) {
      if (!cache.synced()) add(kind);
    });
    const MutexLock lock(mutex);
    if (!release) add(kReleaseKind);
    return kinds;
  }

  /// Feature gates change when the API servers restart, and no watch reports that.
  cluster::Requeue probe(const std::stop_token& stop) {
    cluster::ApiResult<api::Release> probed = cluster::probeRelease(client, {}, stop);
    if (!probed) {
      if (!stop.stop_requested()) readFailureReporter(kReleaseKind, metrics, log)(probed.error());
      return {.rateLimited = true};
    }
    const MutexLock lock(mutex);
    release = std::move(*probed);
    snapshotTaker.wake();
    return {.after = cluster::jittered(1min)};
  }

  cluster::Requeue takeSnapshot() {
    if (!unread().empty()) return {.after = 20ms};
    auto fresh = std::make_shared<Snapshot>();
    for (const auto& stored : pools.items()) fresh->pools.push_back(stored->pool);
    for (const auto& slice : slices.items()) {
      fresh->gpuTypes.merge(pool::gpuTypesOf(*slice));
      fresh->slicesByNode[slice->pool.name].push_back(slice);
    }
    const MutexLock lock(mutex);
    assert(release && "unread() has found it, and nothing resets it");
    fresh->release = *release;
    snapshot = std::move(fresh);
    return {};
  }

  const cluster::Client client;
  const pool::Defaults chart;
  Metrics& metrics;
  const daemon::Logger& log;

  mutable Mutex mutex;
  std::optional<api::Release> release ABSL_GUARDED_BY(mutex);
  std::shared_ptr<const Snapshot> snapshot ABSL_GUARDED_BY(mutex);

  // These have threads, and stop in the opposite order, each before what it calls.
  cluster::Cache<StoredPool> pools = watch<StoredPool>(
      {cluster::kGPUPools},
      [this](document::Node object) { return storedPoolOf(std::move(object), chart); }, 500ms);
  cluster::Cache<api::DeviceClass> classes =
      watch<api::DeviceClass>({cluster::kDeviceClasses}, trimmed<api::DeviceClass>);
  cluster::Cache<api::Node> nodes = watch<api::Node>({cluster::kNodes}, trimmedNode);
  cluster::Cache<api::ResourceSlice> slices = watch<api::ResourceSlice>(
      {cluster::kResourceSlices, "", "spec.driver=" + std::string(gpu::kDriverName)},
      trimmed<api::ResourceSlice>);
  cluster::Cache<api::ResourceClaim> claims =
      watch<api::ResourceClaim>({cluster::kResourceClaims}, trimmedClaim);
  cluster::Cache<api::ResourceClaimTemplate> templates = watch<api::ResourceClaimTemplate>(
      {cluster::kResourceClaimTemplates}, trimmed<api::ResourceClaimTemplate>);
  cluster::Cache<CachedPod> pods = watch<CachedPod>({cluster::kPods}, trimmedPod);
  cluster::Cache<api::ResourceQuota> quotas =
      watch<api::ResourceQuota>({cluster::kResourceQuotas}, trimmedQuota);

  cluster::QueueWorker snapshotTaker{[this](const auto&) { return takeSnapshot(); }};
  cluster::QueueWorker prober{[this](const auto& stop) { return probe(stop); }, {200ms, 5s}};
  cluster::Subscription onPools = pools.subscribe([this](const auto&) { snapshotTaker.wake(); });
  cluster::Subscription onSlices = slices.subscribe([this](const auto&) { snapshotTaker.wake(); });
};

Caches::Caches(const cluster::Client& client, const pool::Defaults& chart, Metrics& metrics,
               const daemon::Logger& log)
    : state_(new State{client, chart, metrics, log}) {
  state_->snapshotTaker.wake();  // For what changed before the subscriptions.
}

Caches::~Caches() = default;

Result<> Caches::synced() const {
  if (snapshot()) return {};
  const std::string unread = state_->unread();
  return fail(unread.empty() ? "the caches are being filled" : "not read yet: " + unread);
}

std::shared_ptr<const Snapshot> Caches::snapshot() const {
  const MutexLock lock(state_->mutex);
  return state_->snapshot;
}

void Caches::measure() const {
  state_->forEachCache([this](std::string_view kind, const auto& cache) {
    state_->metrics.cached(kind, cache.size());
  });
}

void Caches::refresh() const {
  state_->forEachCache([](std::string_view, const auto& cache) { cache.refresh(); });
}

bool Caches::refreshed() const {
  bool all = true;
  state_->forEachCache(
      [&all](std::string_view, const auto& cache) { all = all && cache.refreshed(); });
  return all;
}

std::vector<pool::GPUPool> Caches::poolSpecs() const {
  std::vector<pool::GPUPool> specs;
  for (const auto& stored : state_->pools.items()) specs.push_back(stored->pool);
  return specs;
}

std::vector<std::shared_ptr<const api::ResourceClaim>> Caches::claimsOf(const api::Pod& pod) const {
  std::vector<std::shared_ptr<const api::ResourceClaim>> found;
  const auto add = [&](const std::string& name) {
    if (auto claim = claims().find(pod.metadata.ns, name)) found.push_back(std::move(claim));
  };
  add(pod.status.extendedResourceClaimName);
  for (const auto& entry : pod.spec->resourceClaims) add(entry.resourceClaimName);
  for (const auto& [_, generated] : pod.status.resourceClaimStatuses) add(generated);
  return found;
}

const cluster::Cache<StoredPool>& Caches::pools() const { return state_->pools; }
const cluster::Cache<api::DeviceClass>& Caches::classes() const { return state_->classes; }
const cluster::Cache<api::Node>& Caches::nodes() const { return state_->nodes; }
const cluster::Cache<api::ResourceSlice>& Caches::slices() const { return state_->slices; }
const cluster::Cache<api::ResourceClaim>& Caches::claims() const { return state_->claims; }
const cluster::Cache<api::ResourceClaimTemplate>& Caches::templates() const {
  return state_->templates;
}
const cluster::Cache<CachedPod>& Caches::pods() const { return state_->pods; }
const cluster::Cache<api::ResourceQuota>& Caches::quotas() const { return state_->quotas; }

}  // namespace tranche::controller
