#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/hardware.h"
#include "host/nvml/types.h"
#include "node/claims/holders.h"
#include "node/claims/pods/live_pod.h"

// Whose memory is on a GPU.
namespace tranche::node::usage {

struct Sample {
  host::GpuUsage usage;
  std::map<int, std::vector<std::string>> podUidsByPid;  ///< As podUidsIn() gives them.
};

/// A claim on one device, over all its requests.
struct ClaimUse {
  gpu::ClaimRef claim;
  std::int64_t requestedBytes = 0;  ///< All of a device that is held outright.
  std::int64_t computePercent = 0;
  bool limited = true;  ///< Each of its requests is a share with an amount of memory.
  bool underLimiter = false;
  std::int64_t usedBytes = 0;
};

struct PodUse {
  claims::LivePod pod;
  std::vector<std::size_t> claims;  ///< Indexes into its DeviceUse's, ascending. Never empty.
  std::int64_t requestedBytes = 0;  ///< A claim's request is split evenly among its pods.
  std::int64_t usedBytes = 0;
  std::optional<int> utilizationPercent;
  std::vector<int> pids;    ///< Of its processes that NVML lists on the device.
  bool memoryKnown = true;  ///< NVML gave a figure for each of them.
  /// Whether the device did anything for it. Absent if NVML does not tell whose work it did.
  std::optional<bool> working;
};

/// A GPU or a MIG instance that claims hold.
struct DeviceUse {
  std::string name;
  std::string migProfile;
  std::optional<int> gpuInstanceId;
  std::vector<ClaimUse> claims;
  std::vector<PodUse> pods;
};

struct GpuUse {
  std::string uuid;
  std::vector<DeviceUse> devices;
  std::int64_t usedBytes = 0;
  /// What no pod of `devices` holds: the driver, MPS servers, and processes without a claim.
  std::int64_t unattributedBytes = 0;
  std::optional<int> utilizationPercent;
};

/// A process counts for a pod only if it is in the pod's cgroup and the pod has a claim on the
/// device. Both the pods and the claims, with `unattributedBytes`, add up to `usedBytes`.
GpuUse attribute(const gpu::Gpu& gpu, const Sample& sample, const claims::Records& records,
                 std::span<const claims::LivePod> pods);

}  // namespace tranche::node::usage
