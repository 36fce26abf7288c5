#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "gpu/device_status.h"

namespace tranche::node::status {

/// The entries that a claim's status should have at `now`, given those that it has. `current` has
/// what limits each device, and what this daemon has measured there, if anything.
///
/// Every write costs etcd and each watcher of claims. So the stored figures stay for a minute at
/// least, and for ten minutes unless the new ones differ enough to matter to a reader. A peak from
/// before a restart is kept.
std::vector<gpu::DeviceStatus> statusesToStore(std::vector<gpu::DeviceStatus> current,
                                               std::span<const gpu::DeviceStatus> stored,
                                               std::chrono::system_clock::time_point now);

}  // namespace tranche::node::status
