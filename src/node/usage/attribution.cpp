#include "node/usage/attribution.h"

#include <algorithm>
#include <cassert>

#include "gpu/names.h"

namespace tranche::node::usage {
namespace {

std::int64_t consumedOf(const gpu::PreparedDevice& device, std::string_view capacity) {
  const auto found = device.consumed.find(capacity);
  return found == device.consumed.end() ? 0 : found->second.value();
}

std::int64_t requestedOf(const gpu::PreparedDevice& device, const gpu::Product& product) {
  if (device.adminAccess) return 0;
  if (device.shareID) return consumedOf(device, gpu::kMemoryCapacity);
  if (!device.mig) return product.memoryBytes.value_or(0);
  const auto profile =
      std::ranges::find(product.migProfiles, device.mig->profile, &gpu::MigProfile::name);
  return profile == product.migProfiles.end() ? 0 : profile->memoryMiB << 20;
}

DeviceUse& entryOf(std::vector<DeviceUse>& devices, const host::records::Device& held) {
  const auto found = std::ranges::find(devices, held.prepared.id.device, &DeviceUse::name);
  DeviceUse& device = found != devices.end() ? *found : devices.emplace_back();
  device.name = held.prepared.id.device;
  if (held.prepared.mig) device.migProfile = held.prepared.mig->profile;
  if (held.instance) device.gpuInstanceId = held.instance->gpuInstanceId;
  return device;
}

/// By name, as pods know their claims: a deleted claim that lingers is one with its successor.
ClaimUse& entryOf(std::vector<ClaimUse>& uses, const gpu::ClaimRef& claim) {
  const auto found = std::ranges::find_if(uses, [&](const ClaimUse& use) {
    return use.claim.ns == claim.ns && use.claim.name == claim.name;
  });
  return found != uses.end() ? *found : uses.emplace_back(ClaimUse{.claim = claim});
}

std::vector<DeviceUse> heldDevices(const gpu::Gpu& gpu, const claims::Records& records) {
  std::vector<DeviceUse> devices;
  for (const auto& record : records) {
    for (const host::records::Device& held : record->devices) {
      const gpu::PreparedDevice& prepared = held.prepared;
      if (prepared.gpuUuid != gpu.uuid) continue;
      ClaimUse& use = entryOf(entryOf(devices, held).claims, record->claim);
      const std::int64_t requested = requestedOf(prepared, gpu.product);
      use.requestedBytes += requested;
      use.computePercent += consumedOf(prepared, gpu::kComputeCapacity);
      use.limited = use.limited && prepared.shareID && requested > 0;
      use.underLimiter = use.underLimiter || held.limiter;
    }
  }
  return devices;
}

void addPods(DeviceUse& device, std::span<const claims::LivePod> pods) {
  std::vector<std::int64_t> users(device.claims.size());
  for (const claims::LivePod& pod : pods) {
    std::vector<std::size_t> held;
    for (std::size_t index = 0; index < device.claims.size(); ++index) {
      const gpu::ClaimRef& claim = device.claims[index].claim;
      if (claim.ns != pod.ns || std::ranges::count(pod.claimNames, claim.name) == 0) continue;
      held.push_back(index);
      ++users[index];
    }
    if (!held.empty()) device.pods.push_back({.pod = pod, .claims = std::move(held)});
  }

  std::vector<std::int64_t> dealt(device.claims.size());
  for (PodUse& use : device.pods) {
    for (const std::size_t index : use.claims) {
      assert(users[index] > 0 && "the loop above counted this pod among the claim's users");
      const std::int64_t part =
          (device.claims[index].requestedBytes - dealt[index]) / users[index]--;
      dealt[index] += part;
      use.requestedBytes += part;
    }
  }
}

/// The outermost of the process's cgroups that is a pod of this node, or empty.
std::string_view ownerOf(int pid, const Sample& sample, std::span<const claims::LivePod> pods) {
  const auto uids = sample.podUidsByPid.find(pid);
  if (uids == sample.podUidsByPid.end()) return {};
  for (const std::string& uid : uids->second) {
    if (std::ranges::count(pods, uid, &claims::LivePod::uid) > 0) return uid;
  }
  return {};
}

void addProcesses(DeviceUse& device, const Sample& sample, std::span<const claims::LivePod> pods) {
  const auto& percents = sample.usage.percentByPid;
  for (PodUse& use : device.pods) {
    if (!percents) continue;
    use.utilizationPercent = 0;
    use.working = false;
  }
  for (const host::GpuProcess& process : sample.usage.processes) {
    if (process.gpuInstanceId != device.gpuInstanceId) continue;
    const auto use =
        std::ranges::find(device.pods, ownerOf(process.pid, sample, pods),
                          [](const PodUse& each) -> std::string_view { return each.pod.uid; });
    if (use == device.pods.end()) continue;
    use->pids.push_back(process.pid);
    use->usedBytes += process.memoryBytes.value_or(0);
    use->memoryKnown &= process.memoryBytes.has_value();
    if (percents && percents->contains(process.pid)) {
      *use->utilizationPercent += percents->at(process.pid);
      use->working = true;
    }
  }
}

/// Work that no pod's process accounts for may be any pod's: an MPS server can stand for its
/// clients, and a process that has ended, or runs in a sandbox, is in no pod's cgroup.
void doubtIdleness(DeviceUse& device, const host::GpuUsage& usage) {
  if (!usage.percentByPid) return;
  const auto isOfAPod = [&device](const auto& busy) {
    return std::ranges::any_of(device.pods, [&busy](const PodUse& use) {
      return std::ranges::count(use.pids, busy.first) > 0;
    });
  };
  const bool explained = usage.percentByPid->empty()
                             ? usage.utilizationPercent.value_or(0) == 0
                             : std::ranges::all_of(*usage.percentByPid, isOfAPod);
  for (PodUse& use : device.pods) {
    if (!explained && use.working == false) use.working.reset();
  }
}

/// Nothing tells which of a pod's claims a process is using, so each bears its proportion.
void chargeClaims(std::vector<ClaimUse>& uses, const PodUse& pod) {
  const auto weightOf = [&](std::size_t index) {
    return std::max<std::int64_t>(uses[index].requestedBytes >> 20, 1);
  };
  std::int64_t weights = 0;
  for (const std::size_t index : pod.claims) weights += weightOf(index);
  std::int64_t left = pod.usedBytes;
  for (const std::size_t index : pod.claims) {
    const double fraction = static_cast<double>(weightOf(index)) / static_cast<double>(weights);
    const auto part = static_cast<std::int64_t>(static_cast<double>(left) * fraction);
    uses[index].usedBytes += part;
    left -= part;
    weights -= weightOf(index);
  }
}

}  // namespace

GpuUse attribute(const gpu::Gpu& gpu, const Sample& sample, const claims::Records& records,
                 std::span<const claims::LivePod> pods) {
  GpuUse use{.uuid = gpu.uuid,
             .devices = heldDevices(gpu, records),
             .utilizationPercent = sample.usage.utilizationPercent};
  std::int64_t attributed = 0;
  for (DeviceUse& device : use.devices) {
    addPods(device, pods);
    addProcesses(device, sample, pods);
    doubtIdleness(device, sample.usage);
    for (const PodUse& pod : device.pods) {
      chargeClaims(device.claims, pod);
      attributed += pod.usedBytes;
    }
  }
  // The card is read a moment after its processes, one of which may have ended meanwhile.
  use.usedBytes = std::max(sample.usage.usedBytes.value_or(0), attributed);
  use.unattributedBytes = use.usedBytes - attributed;
  return use;
}

}  // namespace tranche::node::usage
