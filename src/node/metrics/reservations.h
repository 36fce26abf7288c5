#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "node/claims/holders.h"
#include "node/claims/inventory.h"
#include "node/claims/pods/live_pod.h"

// What each pod holds, which `tranche usage` charges for. It follows from the records and not from
// a sample, so it is exact at every scrape, and known even while NVML does not answer.
namespace tranche::node::metrics {

/// A pod's part of one device.
struct Reservation {
  claims::LivePod pod;
  int gpuMinor = 0;
  std::string gpuUuid;
  std::string product;
  std::string device;
  std::string migProfile;
  double gpus = 0;  ///< The part of a whole GPU. Those of a full GPU add up to 1.
  std::int64_t memoryBytes = 0;
};

struct Reservations {
  /// Absent while the node offers nothing, when a share's size is unknown. Empty for no pool.
  std::optional<std::string> pool;
  std::vector<Reservation> items;
};

Reservations reservationsOf(const claims::Inventory& inventory, const claims::Records& records,
                            std::span<const claims::LivePod> pods);

/// Hands the publisher's inventory to the thread that serves the page. Thread-safe.
class LatestInventory {
 public:
  void set(const claims::Inventory& inventory);
  claims::Inventory get() const;

 private:
  mutable Mutex mutex_;
  claims::Inventory inventory_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tranche::node::metrics
