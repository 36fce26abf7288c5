#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "gpu/hardware.h"
#include "host/nvml/declarations.h"

namespace tranche::host {

/// Converts to Error, for callers that do not care which.
struct NvmlError : Error {
  enum class Call : std::uint8_t { kReturned, kPending, kHung };

  nvml::Return code = nvml::Return::kUnknown;
  Call call = Call::kReturned;

  /// The caller has stopped waiting. A change that had begun may still take effect.
  bool unanswered() const { return call != Call::kReturned; }
  /// This call, or one before it, has passed its timeout.
  bool hung() const { return call == Call::kHung; }
  /// A process holds the GPU or the instance. Trying later may work.
  bool inUse() const { return code == nvml::Return::kInUse; }
};

template <typename T = void>
using NvmlResult = Result<T, NvmlError>;

/// The GPUs that NVML lists, but calls lost.
struct LostGpus {
  std::set<std::string> uuids;
  std::size_t unnamed = 0;  ///< Those that were lost before they could be asked for their UUID.
  bool operator==(const LostGpus&) const = default;
};

struct Discovery {
  std::vector<gpu::Gpu> gpus;
  /// One for each GPU that could not be read, and is left out.
  std::vector<NvmlError> failures;
  LostGpus lost;  ///< They are among the failures.
};

struct MigMode {
  bool current = false;
  bool pending = false;  ///< What it will be after a reset.
  bool supported = true;
  bool operator==(const MigMode&) const = default;
};

struct ComputeInstance {
  int id = 0;
  std::string uuid;    ///< "MIG-...".
  bool whole = false;  ///< It has all the compute slices of its GPU instance.
  bool operator==(const ComputeInstance&) const = default;
};

/// NVML reuses the numbers of destroyed instances.
struct GpuInstance {
  int id = 0;
  int profileId = 0;
  gpu::Placement placement;
  std::vector<ComputeInstance> computeInstances;

  /// The compute instance that fills it. One that is empty or subdivided is no device of ours.
  const ComputeInstance* whole() const {
    return computeInstances.size() == 1 && computeInstances[0].whole ? computeInstances.data()
                                                                     : nullptr;
  }
  bool operator==(const GpuInstance&) const = default;
};

struct GpuProcess {
  int pid = 0;
  std::optional<std::int64_t> memoryBytes;
  std::optional<int> gpuInstanceId;  ///< Absent outside MIG mode.
  bool operator==(const GpuProcess&) const = default;
};

/// What a GPU is doing now. A figure that NVML does not give, as for utilisation in MIG mode, is
/// absent.
struct GpuUsage {
  std::optional<std::int64_t> usedBytes;  ///< With what the driver keeps for itself.
  std::optional<int> utilizationPercent;
  std::vector<GpuProcess> processes;
  /// Of the multiprocessors. Idle processes are left out, so one that is listed with 0 has only
  /// copied memory, encoded or decoded, or has just stopped.
  std::optional<std::map<int, int>> percentByPid;
};

enum class ComputeMode : unsigned {
  kDefault = nvml::kComputeModeDefault,
  kProhibited = nvml::kComputeModeProhibited,
  kExclusiveProcess = nvml::kComputeModeExclusiveProcess,
};

}  // namespace tranche::host
