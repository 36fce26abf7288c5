#include "host/nvml/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>

#include "base/text.h"
#include "host/driver/resolve.h"
#include "host/files/files.h"
#include "host/nvml/mig.h"
#include "host/nvml/names.h"

namespace tranche::host::nvml {
namespace {

std::optional<std::map<int, int>> percentByPid(const Library& library, DeviceHandle device,
                                               std::chrono::seconds window) {
  constexpr unsigned kRoom = 1024;
  const auto since = (std::chrono::system_clock::now() - window).time_since_epoch();
  std::vector<ProcessUtilizationSample> samples(kRoom);
  unsigned count = kRoom;
  const auto answer = library.nvmlDeviceGetProcessUtilization(device, samples.data(), &count,
                                                              since / std::chrono::microseconds(1));
  std::map<int, int> latest;
  if (failedWith(answer, Return::kNotFound)) return latest;  // Nothing has run.
  if (!answer) return std::nullopt;
  samples.resize(std::min(count, kRoom));
  std::ranges::sort(samples, {}, &ProcessUtilizationSample::timeStamp);
  for (const ProcessUtilizationSample& sample : samples) {
    const auto pid = static_cast<int>(sample.pid);
    const bool works = (sample.smUtil | sample.memUtil | sample.encUtil | sample.decUtil) != 0;
    if (works || latest.contains(pid)) latest[pid] = static_cast<int>(sample.smUtil);
  }
  return latest;
}

std::string nameOfNumber(std::span<const std::string_view> names,
                         const NvmlResult<unsigned>& number, std::string_view otherwise) {
  return std::string(number && *number < names.size() ? names[*number] : otherwise);
}

SemVer versionOf(int major, int minor) {
  return {.major = static_cast<std::uint64_t>(major), .minor = static_cast<std::uint64_t>(minor)};
}

NvmlResult<gpu::Product> readProduct(const Library& library, DeviceHandle device) {
  gpu::Product product;
  TRANCHE_TRY(product.name, askText(library.nvmlDeviceGetName, device));
  product.brand =
      nameOfNumber(kBrands, ask<unsigned>(library.nvmlDeviceGetBrand, device), "Unknown");
  product.architecture = nameOfNumber(
      kArchitectures, ask<unsigned>(library.nvmlDeviceGetArchitecture, device), "Unknown");

  int major = 0;
  int minor = 0;
  TRANCHE_CHECK(library.nvmlDeviceGetCudaComputeCapability(device, &major, &minor));
  product.computeCapability = versionOf(major, minor);

  if (const auto memory = ask<Memory>(library.nvmlDeviceGetMemoryInfo, device);
      !unsupported(memory)) {
    TRANCHE_CHECK(memory);
    product.memoryBytes = static_cast<std::int64_t>(memory->total);
  }
  TRANCHE_TRY(product.migProfiles, migProfiles(library, device));
  return product;
}

/// As the kernel writes it: in lower case, and the domain padded to four digits, not eight.
std::string kernelBusId(const PciInfo& pci) {
  std::string id = toLower({pci.busId, ::strnlen(pci.busId, sizeof pci.busId)});
  while (id.size() > std::strlen("0000:65:00.0") && id.starts_with('0')) id.erase(0, 1);
  return id;
}

void readTopology(const std::string& sys, gpu::Gpu& gpu) {
  const auto folder = resolveInside(sys, "bus/pci/devices/" + gpu.pciBusId);
  if (!folder) return;
  // "/devices/pci0000:64/0000:64:00.0/0000:65:00.0". A virtual bus may come before the root.
  for (const std::string_view name : split(*folder, '/')) {
    if (name.starts_with("pci") && name.find(':') != std::string_view::npos) {
      gpu.pcieRoot = name;
      break;
    }
  }
  const auto text = files::read(joinPath(sys, *folder) + "/numa_node");
  const auto node = text ? parseInteger(trim(*text)) : std::nullopt;
  if (node && *node >= 0) gpu.numaNode = static_cast<int>(*node);
}

NvmlResult<> readMig(const Library& library, DeviceHandle device, gpu::Gpu& gpu) {
  TRANCHE_TRY(const MigMode mode, migMode(library, device));
  gpu.migEnabled = mode.current;
  TRANCHE_TRY(const auto existing, instances(library, device));
  for (const GpuInstance& instance : existing) {
    if (const ComputeInstance* whole = instance.whole()) {
      gpu.migInstances.push_back({instance.profileId, instance.placement, whole->uuid});
    }
  }
  return {};
}

NvmlResult<std::vector<ProcessInfo>> askProcesses(
    const Function<Return(DeviceHandle, unsigned*, ProcessInfo*)>& function, DeviceHandle device) {
  constexpr unsigned kRoomForNewcomers = 64;
  std::vector<ProcessInfo> infos;
  for (unsigned count = 0, attemptsLeft = 3;; --attemptsLeft) {
    count += kRoomForNewcomers;
    infos.resize(count);
    const auto answer = function(device, &count, infos.data());
    if (failedWith(answer, Return::kInsufficientSize) && attemptsLeft > 0) continue;
    TRANCHE_CHECK(answer);
    infos.resize(count);
    return infos;
  }
}

GpuProcess toProcess(const ProcessInfo& info) {
  GpuProcess process{.pid = static_cast<int>(info.pid)};
  if (info.usedGpuMemory != kNotAvailable) {
    process.memoryBytes = static_cast<std::int64_t>(info.usedGpuMemory);
  }
  if (info.gpuInstanceId != kNoInstance) {
    process.gpuInstanceId = static_cast<int>(info.gpuInstanceId);
  }
  return process;
}

}  // namespace

NvmlResult<System> describeSystem(const Library& library) {
  TRANCHE_TRY(const auto count, ask<unsigned>(library.nvmlDeviceGetCount_v2));
  TRANCHE_TRY(const std::string text, askText(library.nvmlSystemGetDriverVersion));
  const auto version = SemVer::normalize(text);
  if (!version) return failure(fmt::format("the driver's version, {}, is not a number", text));
  // The _v2 of this call needs libcuda on the loader's path.
  TRANCHE_TRY(const int cuda, ask<int>(library.nvmlSystemGetCudaDriverVersion));
  return System{count, *version, versionOf(cuda / 1000, cuda % 1000 / 10)};
}

NvmlResult<Identity> identify(const Library& library, unsigned index) {
  TRANCHE_TRY(const auto device, ask<DeviceHandle>(library.nvmlDeviceGetHandleByIndex_v2, index));
  TRANCHE_TRY(std::string uuid, askText(library.nvmlDeviceGetUUID, device));
  return Identity{std::move(uuid), device};
}

NvmlResult<gpu::Gpu> describe(const Library& library, DeviceHandle device, const std::string& sys) {
  gpu::Gpu gpu;
  TRANCHE_TRY(gpu.uuid, askText(library.nvmlDeviceGetUUID, device));
  TRANCHE_TRY(const auto minor, ask<unsigned>(library.nvmlDeviceGetMinorNumber, device));
  gpu.minor = static_cast<int>(minor);
  TRANCHE_TRY(gpu.product, readProduct(library, device));

  TRANCHE_TRY(const auto pci, ask<PciInfo>(library.nvmlDeviceGetPciInfo_v3, device));
  gpu.pciBusId = kernelBusId(pci);
  readTopology(sys, gpu);

  const auto addressing = ask<AddressingMode>(library.nvmlDeviceGetAddressingMode, device);
  if (addressing) gpu.addressingMode = nameOfNumber(kAddressingModes, addressing->value, "");
  gpu.vgpuGuest =
      ask<unsigned>(library.nvmlDeviceGetVirtualizationMode, device) == kVirtualizationVgpu;
  TRANCHE_CHECK(readMig(library, device, gpu));
  return gpu;
}

NvmlResult<std::vector<GpuProcess>> processes(const Library& library, DeviceHandle device) {
  // A GPU that cannot list compute processes must not pass for idle. The other kinds may not apply.
  TRANCHE_TRY(auto infos, askProcesses(library.nvmlDeviceGetComputeRunningProcesses_v3, device));
  for (const auto* function : {&library.nvmlDeviceGetGraphicsRunningProcesses_v3,
                               &library.nvmlDeviceGetMPSComputeRunningProcesses_v3}) {
    const auto answer = askProcesses(*function, device);
    if (unsupported(answer)) continue;
    TRANCHE_TRY(const auto more, answer);
    infos.insert(infos.end(), more.begin(), more.end());
  }

  std::vector<GpuProcess> found;
  for (const ProcessInfo& info : infos) {
    const GpuProcess process = toProcess(info);
    const bool listed = std::ranges::any_of(found, [&](const GpuProcess& other) {
      return other.pid == process.pid && other.gpuInstanceId == process.gpuInstanceId;
    });
    if (!listed) found.push_back(process);
  }
  return found;
}

NvmlResult<GpuUsage> usage(const Library& library, DeviceHandle device,
                           std::chrono::seconds window) {
  GpuUsage found;
  TRANCHE_TRY(found.processes, processes(library, device));
  if (const auto memory = ask<Memory>(library.nvmlDeviceGetMemoryInfo, device)) {
    found.usedBytes = static_cast<std::int64_t>(memory->used);
  }
  if (const auto rates = ask<Utilization>(library.nvmlDeviceGetUtilizationRates, device)) {
    found.utilizationPercent = static_cast<int>(rates->gpu);
    found.percentByPid = percentByPid(library, device, window);
  }
  return found;
}

}  // namespace tranche::host::nvml
