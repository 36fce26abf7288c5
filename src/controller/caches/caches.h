#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "api/cluster_objects.h"
#include "api/pod.h"
#include "api/release.h"
#include "api/resource_claim.h"
#include "api/resource_slice.h"
#include "cluster/watch/cache.h"
#include "controller/caches/cached_pod.h"
#include "controller/metrics.h"
#include "daemon/log.h"
#include "pool/conversion/context.h"
#include "pool/gpu_pool.h"

// Until every cache has been read once, a replica is not ready, answers reviews with an error and
// does not stand for election. About once a minute it also asks for the server's version, and finds
// its feature gates with a dry run.
namespace tranche::controller {

struct StoredPool {
  pool::GPUPool pool;
  document::Node status;  ///< As the server holds it.
};

/// Whether at most its status or its metadata has changed.
bool sameSpec(const cluster::Change<StoredPool>& change);

/// Whether it holds the same for the same pods, as it does when a node has only reported its use.
bool sameHolding(const cluster::Change<api::ResourceClaim>& change);

template <typename T>
std::vector<const T*> pointersTo(const std::vector<std::shared_ptr<const T>>& items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const auto& item : items) pointers.push_back(item.get());
  return pointers;
}

/// The same pods, for what needs no more of them than api::Pod has.
inline std::vector<std::shared_ptr<const api::Pod>> asPods(const std::vector<PodPointer>& cached) {
  return {cached.begin(), cached.end()};
}

/// A callback that counts and logs each failure to read objects of `kind`, which must outlive it.
std::function<void(const cluster::ApiError&)> readFailureReporter(std::string_view kind,
                                                                  Metrics& metrics,
                                                                  const daemon::Logger& log);

/// What every review needs to know, as of one moment.
struct Snapshot {
  std::vector<pool::GPUPool> pools;  ///< In order of name.
  api::Release release;              ///< With the gates that a dry run shows.
  pool::GpuTypes gpuTypes;
  api::ByName<std::vector<std::shared_ptr<const api::ResourceSlice>>> slicesByNode;
};

/// The controller's copy of the cluster, fed by watches. Every replica has one. While the API
/// server is away it stays as it was last read. Thread-safe.
///
/// Of an object's annotations, only those under tranche.dev/ and resource.kubernetes.io/ are kept.
class Caches {
 public:
  /// Pools are kept with `chart` in the fields that they leave out.
  Caches(const cluster::Client& client, const pool::Defaults& chart, Metrics& metrics,
         const daemon::Logger& log);
  ~Caches();

  /// Fails, naming what is missing, until everything has been read once.
  Result<> synced() const;

  /// Null until synced. Costs a pointer's copy.
  std::shared_ptr<const Snapshot> snapshot() const;

  /// Brings the metrics of their sizes up to date.
  void measure() const;

  /// Lists everything again. Once refreshed(), nothing is older than this call.
  void refresh() const;
  bool refreshed() const;

  const cluster::Cache<StoredPool>& pools() const;
  /// A copy of those, which unlike the snapshot's is never behind them.
  std::vector<pool::GPUPool> poolSpecs() const;
  const cluster::Cache<api::DeviceClass>& classes() const;
  const cluster::Cache<api::Node>& nodes() const;
  /// Those of the driver gpu.nvidia.com.
  const cluster::Cache<api::ResourceSlice>& slices() const;
  const cluster::Cache<api::ResourceClaim>& claims() const;
  /// Those of the pod's claims that exist.
  std::vector<std::shared_ptr<const api::ResourceClaim>> claimsOf(const api::Pod& pod) const;
  const cluster::Cache<api::ResourceClaimTemplate>& templates() const;
  /// Those that may want a device or bear on one that does, in any phase. See trimmedPod().
  const cluster::Cache<CachedPod>& pods() const;
  /// Those that limit GPUs.
  const cluster::Cache<api::ResourceQuota>& quotas() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tranche::controller
