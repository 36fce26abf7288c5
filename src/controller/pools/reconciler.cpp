#include "controller/pools/reconciler.h"

#include <algorithm>
#include <cassert>
#include <set>
#include <span>
#include <string>

#include "api/encode.h"
#include "api/matching.h"
#include "api/resource_claim.h"
#include "base/timestamp.h"
#include "cluster/client.h"
#include "controller/caches/cached_pod.h"
#include "daemon/log.h"
#include "pool/conversion/record.h"
#include "pool/gpu_pool.h"
#include "pool/membership.h"
#include "pool/pool_class.h"

namespace tranche::controller::pools {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// The writes to pools' DeviceClasses. Each names the version of the class that it was decided on,
// so a cache that lags gives a conflict and never a wrong write.

struct ClassWriter {
  const cluster::Client& client;
  const daemon::Logger& log;
  cluster::CallOptions call;

  /// Creates or repairs a pool's class, unless `existing` is someone else's. Gives the class as
  /// it then stands.
  cluster::ApiResult<api::DeviceClass> keep(api::DeviceClass wanted,
                                            const api::DeviceClass* existing) const;

  /// Deletes a class that a pool owns, or its stand-in, if the server confirms that the pool is
  /// gone. Allocated claims no longer need their class, so no running pod notices.
  cluster::ApiResult<> removeIfAbandoned(const api::DeviceClass& deviceClass) const;
};

/// Labels and annotations that others have added may stay.
bool isIntact(const api::DeviceClass& existing, const api::DeviceClass& wanted) {
  return api::encode(existing)["spec"] == api::encode(wanted)["spec"] &&
         existing.metadata.ownerReferences == wanted.metadata.ownerReferences &&
         api::matches(api::LabelSelector{.matchLabels = wanted.metadata.labels},
                      existing.metadata.labels);
}

document::Node repairPatch(const api::DeviceClass& existing, const api::DeviceClass& wanted) {
  document::Node patch = api::encode(wanted);
  patch.find("metadata")->set("resourceVersion", existing.metadata.resourceVersion);
  if (wanted.metadata.ownerReferences.empty()) patch.find("metadata")->set("ownerReferences", {});
  patch.find("spec")->set("config", {});
  patch.find("spec")->set("extendedResourceName", {});
  return patch;
}

/// The pools whose classes are named in claims that conversion wrote, for pods without a node.
std::set<std::string> poolsAwaitedBy(std::span<const PodPointer> pods) {
  std::set<std::string> pools;
  for (const PodPointer& pod : pods) {
    if (!pod->spec->nodeName.empty() || quota::budget::hasFinished(*pod)) continue;
    for (const auto& [claim, params] : pool::recordOf(pod->metadata).claims) {
      if (params && !params->pool.empty()) pools.insert(params->pool);
    }
  }
  return pools;
}

cluster::ApiResult<api::DeviceClass> ClassWriter::keep(api::DeviceClass wanted,
                                                       const api::DeviceClass* existing) const {
  const std::string& name = wanted.metadata.name;
  if (existing == nullptr) {
    TRANCHE_CHECK(client.create(cluster::kDeviceClasses, api::encode(wanted), call));
    log.info("created DeviceClass", {{"class", name}});
    return wanted;
  }
  if (!pool::isPoolClass(existing->metadata) || isIntact(*existing, wanted)) return *existing;
  TRANCHE_CHECK(client.patch({cluster::kDeviceClasses, "", name}, cluster::PatchType::kMerge,
                             repairPatch(*existing, wanted), call));
  log.info("repaired DeviceClass", {{"class", name}});
  return wanted;
}

cluster::ApiResult<> ClassWriter::removeIfAbandoned(const api::DeviceClass& deviceClass) const {
  const api::ObjectMeta& metadata = deviceClass.metadata;
  const auto poolName = pool::poolOfClass(metadata.name);
  if (!poolName || !metadata.deletionTimestamp.empty()) return {};
  if (!pool::isOwnedByPool(metadata) && !isIntact(deviceClass, pool::standInClassOf(*poolName))) {
    return {};
  }

  const cluster::Selection named{.resource = cluster::kGPUPools,
                                 .fieldSelector = "metadata.name=" + std::string(*poolName)};
  TRANCHE_TRY(const cluster::ObjectList owners, client.list(named, call));
  if (!owners.items.empty()) return {};
  TRANCHE_CHECK(client.remove({cluster::kDeviceClasses, "", metadata.name},
                              {metadata.uid, metadata.resourceVersion}, call));
  log.info("removed DeviceClass", {{"class", metadata.name}});
  return {};
}

/// Lets a burst of changes become one round, and keeps a fight over a class from spinning.
constexpr milliseconds kSettlingTime{100};

/// Every node watches the pools, and is sent each status. So the more of them there are, the less
/// often the figures are brought up to date.
milliseconds refreshInterval(std::size_t nodes) {
  return std::clamp<milliseconds>(milliseconds(5 * nodes), 1s, 30s);
}

bool isNews(const pool::Condition& condition, const document::Node& previous) {
  return std::ranges::none_of(previous["conditions"].items(), [&](const document::Node& old) {
    return old["type"].text() == condition.type && old["reason"].text() == condition.reason;
  });
}

}  // namespace

PoolReconciler::PoolReconciler(const Replica& replica)
    : Reconciler(replica),
      loop_(replica, {.name = "pools", .retry = {1s, 20s}, .resync = 1h, .cacheLagRetry = 1s},
            [this](Round& round) { reconcile(round); }) {
  const auto soon = [this](const auto&) { refreshSoon(); };
  loop_.keep(caches_.nodes().subscribe(soon));
  loop_.keep(caches_.slices().subscribe(soon));
  loop_.keep(caches_.claims().subscribe([this](const auto& change) {
    if (!sameHolding(change)) refreshSoon();
  }));
  loop_.keep(caches_.pods().subscribe([this](const auto& change) {
    if (change.before && change.before->spec->nodeName.empty()) refreshSoon();
  }));
  loop_.keep(caches_.classes().subscribe([this](const auto&) { loop_.wake(kSettlingTime); }));
  loop_.keep(caches_.pools().subscribe([this](const auto& change) {
    sameSpec(change) ? refreshSoon() : loop_.wake(kSettlingTime);
  }));
}

void PoolReconciler::showBudgets(std::vector<pool::BudgetStatus> budgets) {
  const MutexLock lock(mutex_);
  budgets_ = std::move(budgets);
  refreshSoon();
}

/// For a change that bears only on the figures.
void PoolReconciler::refreshSoon() {
  const auto left = std::chrono::ceil<milliseconds>(nextRefresh_.load() - Round::Clock::now());
  loop_.wake(std::max(left, kSettlingTime));
}

void PoolReconciler::reconcile(Round& round) {
  nextRefresh_ = Round::Clock::now() + refreshInterval(caches_.nodes().size());
  const auto stored = caches_.pools().items();
  std::vector<pool::GPUPool> pools;
  pools.reserve(stored.size());
  for (const auto& each : stored) pools.push_back(each->pool);

  reconcileClassesOfDeletedPools(round);
  if (pools.empty()) return;

  const ClassWriter writer{client_, log_, round.call()};
  std::vector<api::DeviceClass> classes;
  bool lagging = false;
  for (const pool::GPUPool* each : pool::sortedByAge(pools)) {
    const auto existing = caches_.classes().find("", pool::className(each->metadata.name));
    auto kept = writer.keep(pool::deviceClassOf(*each), existing.get());
    if (kept) {
      classes.push_back(std::move(*kept));
      continue;
    }
    round.failed("cannot write the pool's DeviceClass", each->metadata.name, kept.error());
    if (existing) classes.push_back(*existing);
    lagging = lagging || kept.error().alreadyExists();
  }
  // A status made now would call a class missing that is only missing from the cache.
  if (lagging) return;

  const auto nodes = caches_.nodes().items();
  const auto slices = caches_.slices().items();
  const auto claims = caches_.claims().items();
  pool::ClusterView view{pools, pointersTo(nodes), pointersTo(slices), pointersTo(claims)};
  for (const api::DeviceClass& each : classes) view.classes.push_back(&each);
  {
    const MutexLock lock(mutex_);
    view.budgets = budgets_;
  }
  for (const pool::PoolStatus& status : pool::statusesOf(view)) {
    const pool::GPUPool* pool = pool::findPool(pools, status.name);
    assert(pool && "statusesOf() describes only the pools of the view");
    const auto written = writeStatus(*stored[pool - pools.data()], status, round.call());
    if (!written) round.failed("cannot write the pool's status", status.name, written.error());
  }
}

void PoolReconciler::reconcileClassesOfDeletedPools(Round& round) const {
  const ClassWriter writer{client_, log_, round.call()};
  const std::set<std::string> awaited = poolsAwaitedBy(caches_.pods().items());
  for (const std::string& name : awaited) {
    if (caches_.pools().find("", name)) continue;
    const auto existing = caches_.classes().find("", pool::className(name));
    if (const auto kept = writer.keep(pool::standInClassOf(name), existing.get()); !kept) {
      round.failed("cannot keep the deleted pool's DeviceClass", name, kept.error());
    }
  }
  for (const auto& each : caches_.classes().items()) {
    const auto owner = pool::poolOfClass(each->metadata.name);
    if (!owner || caches_.pools().find("", *owner) || awaited.contains(std::string(*owner)))
      continue;
    const auto removed = writer.removeIfAbandoned(*each);
    if (!removed) round.failed("cannot remove the pool's DeviceClass", *owner, removed.error());
  }
}

cluster::ApiResult<> PoolReconciler::writeStatus(const StoredPool& stored,
                                                 const pool::PoolStatus& status,
                                                 const cluster::CallOptions& call) const {
  using document::Mapping;
  const std::string now = toTimestamp(std::chrono::system_clock::now());
  document::Node wanted = pool::encode(status, stored.status, now);
  if (wanted == stored.status) return {};

  const api::ObjectMeta& metadata = stored.pool.metadata;
  const document::Node object = Mapping{
      {"apiVersion", pool::kApiVersion},
      {"kind", pool::kKind},
      {"metadata", Mapping{{"name", metadata.name}, {"resourceVersion", metadata.resourceVersion}}},
      {"status", std::move(wanted)}};
  TRANCHE_CHECK(client_.updateStatus(cluster::kGPUPools, object, call));

  for (const pool::Condition& condition : status.conditions) {
    if (!condition.needsAttention || !isNews(condition, stored.status)) continue;
    events_.record({.object = {std::string(pool::kApiVersion), std::string(pool::kKind), "",
                               metadata.name, metadata.uid},
                    .reason = condition.reason,
                    .message = condition.message});
  }
  return {};
}

}  // namespace tranche::controller::pools
