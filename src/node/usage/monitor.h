#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "base/mutex.h"
#include "cluster/events.h"
#include "cluster/work_queue.h"
#include "daemon/log.h"
#include "node/claims/api_server.h"
#include "node/claims/inventory.h"
#include "node/usage/overheads.h"
#include "node/usage/report.h"
#include "pool/gpu_pool.h"

namespace tranche::node::usage {

struct Options {
  std::string nodeName;
  /// These are called on the monitor's threads.
  std::function<claims::Records()> records;
  std::function<std::vector<claims::LivePod>()> pods;
  std::function<std::vector<claims::LimitedShare>()> limitedShares;
};

/// Samples the GPUs on a thread of its own, and acts on claims that stay over their memory and on
/// processes that get past the limiter. A second thread, which never waits for the API server,
/// measures overheads for the limiter.
class Monitor {
 public:
  /// `events` and `log` must outlive it.
  Monitor(Options options, cluster::Client client, cluster::EventRecorder& events,
          const daemon::Logger& log);

  /// The GPUs to sample from now on. Any thread may call.
  void update(const claims::Inventory& inventory);

  /// Until this is called it only reports. Any thread may call.
  void configure(pool::OnExceed onExceed) { evicts_ = onExceed == pool::OnExceed::kEvict; }

  /// The latest, never null. Any thread may ask, and none waits for NVML.
  std::shared_ptr<const Report> report() const;

 private:
  /// By GPU UUID.
  using Samples = std::map<std::string, Sample>;

  claims::Inventory inventory() const;
  std::shared_ptr<const host::Nvml> nvml() const;
  void round();
  Samples sample(const claims::Inventory& inventory);
  std::vector<ShareSlots> readSlots();
  void act(const Excess& excess, const DeviceUse& device);
  void warnOfBypass(const LimitedPod& limited);
  void evict(const claims::LivePod& pod, const std::string& why);

  const Options options_;
  const claims::ApiServer server_;
  const daemon::Logger& log_;
  std::atomic<bool> evicts_ = false;
  Watchdog watchdog_;
  Meter meter_;
  OpenShares openShares_;
  BypassDetector bypasses_;
  OverheadMeter overheads_;
  Tally tally_;
  std::set<std::string> unreadable_;            ///< GPUs whose failure has been logged.
  Persistence<std::string> unreadableLedgers_;  ///< By folder.

  mutable Mutex mutex_;
  claims::Inventory inventory_ ABSL_GUARDED_BY(mutex_);  ///< Without its slices.
  std::shared_ptr<const Report> report_ ABSL_GUARDED_BY(mutex_);

  // Last, so that they stop before the rest goes.
  cluster::QueueWorker thread_;
  cluster::QueueWorker overheadThread_;
};

}  // namespace tranche::node::usage
