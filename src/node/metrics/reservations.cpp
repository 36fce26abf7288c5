#include "node/metrics/reservations.h"

#include <algorithm>

#include "api/resource_list.h"
#include "dra/device.h"
#include "gpu/device.h"
#include "gpu/names.h"
#include "node/usage/attribution.h"

namespace tranche::node::metrics {
namespace {

const api::Device* findOffered(const claims::Inventory& inventory, std::string_view name) {
  for (const api::ResourceSlice& slice : inventory.slices) {
    const auto found = std::ranges::find(slice.devices, name, &api::Device::name);
    if (found != slice.devices.end()) return &*found;
  }
  return nullptr;
}

std::optional<std::string> poolOf(const claims::Inventory& inventory) {
  for (const api::ResourceSlice& slice : inventory.slices) {
    if (slice.devices.empty()) continue;
    return std::string(gpu::textAttribute(slice.devices.front(), gpu::kPoolAttribute));
  }
  return std::nullopt;
}

/// By memory slices, since those are what an instance keeps from others.
double partOfGpu(const gpu::Product& product, std::string_view migProfile) {
  if (migProfile.empty()) return 1;
  int size = 0;
  int all = 1;
  for (const gpu::MigProfile& profile : product.migProfiles) {
    for (const gpu::Placement& placement : profile.placements) {
      if (profile.name == migProfile) size = placement.size;
      all = std::max(all, placement.end());
    }
  }
  return static_cast<double>(size) / all;
}

/// Against what is offered, so that overcommitted memory does not make one GPU count as two.
double partOfDevice(const gpu::PreparedDevice& held, const api::Device* offered,
                    const gpu::Product& product) {
  if (held.adminAccess) return 0;
  if (!held.shareID) return 1;
  for (const std::string_view measure : {gpu::kSharesCapacity, gpu::kMemoryCapacity}) {
    const double all = offered ? dra::capacityOf(*offered, measure).toDouble() : 0;
    if (all > 0) return api::amountOf(held.consumed, measure).toDouble() / all;
  }
  // The device has been withdrawn, as it is before the GPU takes another shape.
  const double all = static_cast<double>(product.memoryBytes.value_or(0));
  return all > 0 ? api::amountOf(held.consumed, gpu::kMemoryCapacity).toDouble() / all : 0;
}

/// What each pod of each of the device's claims bears, as a part of the device.
std::vector<double> partsPerPod(const usage::DeviceUse& device, const api::Device* offered,
                                const gpu::Product& product, const claims::Records& records) {
  std::vector<double> parts;
  for (std::size_t index = 0; index < device.claims.size(); ++index) {
    const gpu::ClaimRef& claim = device.claims[index].claim;
    double part = 0;
    for (const auto& record : records) {
      if (record->claim.ns != claim.ns || record->claim.name != claim.name) continue;
      for (const host::records::Device& held : record->devices) {
        if (held.prepared.id.device != device.name) continue;
        part += partOfDevice(held.prepared, offered, product);
      }
    }
    const auto users = std::ranges::count_if(device.pods, [&](const usage::PodUse& use) {
      return std::ranges::count(use.claims, index) > 0;
    });
    parts.push_back(users > 0 ? part / static_cast<double>(users) : 0);
  }
  return parts;
}

}  // namespace

Reservations reservationsOf(const claims::Inventory& inventory, const claims::Records& records,
                            std::span<const claims::LivePod> pods) {
  Reservations reservations{.pool = poolOf(inventory)};
  for (const gpu::Gpu& gpu : inventory.gpus) {
    for (const usage::DeviceUse& device : usage::attribute(gpu, {}, records, pods).devices) {
      const std::vector<double> parts =
          partsPerPod(device, findOffered(inventory, device.name), gpu.product, records);
      for (const usage::PodUse& use : device.pods) {
        double part = 0;
        for (const std::size_t index : use.claims) part += parts[index];
        reservations.items.push_back({.pod = use.pod,
                                      .gpuMinor = gpu.minor,
                                      .gpuUuid = gpu.uuid,
                                      .product = gpu.product.name,
                                      .device = device.name,
                                      .migProfile = device.migProfile,
                                      .gpus = part * partOfGpu(gpu.product, device.migProfile),
                                      .memoryBytes = use.requestedBytes});
      }
    }
  }
  return reservations;
}

void LatestInventory::set(const claims::Inventory& inventory) {
  const MutexLock lock(mutex_);
  // Without NVML, which is unloaded only once everyone has let go of it.
  inventory_ = {.gpus = inventory.gpus, .slices = inventory.slices};
}

claims::Inventory LatestInventory::get() const {
  const MutexLock lock(mutex_);
  return inventory_;
}

}  // namespace tranche::node::metrics
