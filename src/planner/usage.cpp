#include "planner/usage.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "api/resource_list.h"
#include "gpu/device.h"
#include "gpu/names.h"

namespace tranche::planner {
namespace {

using Kind = DeviceUsage::Kind;
using HoldingsByDevice = std::map<api::DeviceId, std::vector<Holding>>;

api::ResourceList withShortNames(const api::ResourceList& amounts, std::string_view driver) {
  api::ResourceList result;
  for (const auto& [name, amount] : amounts) result.emplace(shortName(name, driver), amount);
  return result;
}

api::ResourceList capacityOf(const api::Device& device, std::string_view driver) {
  api::ResourceList result;
  for (const auto& [name, capacity] : device.capacity) {
    result.emplace(shortName(name, driver), capacity.value);
  }
  return result;
}

/// Every allocation in the plan. Pods that share a claim share its holdings.
HoldingsByDevice collectHoldings(const plan::Plan& plan) {
  HoldingsByDevice holdings;
  for (const api::ResourceClaim& claim : plan.idleClaims) {
    if (!claim.allocation) continue;
    for (const auto& result : claim.allocation->results) {
      holdings[result.id].push_back(
          {.claim = claim.metadata.ns + "/" + claim.metadata.name,
           .consumed = withShortNames(result.consumedCapacity, result.id.driver),
           .share = result.shareID || !result.consumedCapacity.empty(),
           .adminAccess = result.adminAccess.value_or(false)});
    }
  }
  // By claim, and the place of the result within it.
  std::map<std::pair<std::string, std::size_t>, std::pair<api::DeviceId, std::size_t>> known;
  for (const plan::PlannedPod& pod : plan.pods) {
    if (!pod.bound()) continue;
    std::map<std::string_view, std::size_t> resultsByClaim;
    for (const plan::PlannedDevice& device : pod.devices) {
      std::vector<Holding>& onDevice = holdings[device.id];
      std::string claim = pod.ns + "/" + device.claim;
      const auto [entry, isNew] =
          known.try_emplace({claim, resultsByClaim[device.claim]++}, device.id, onDevice.size());
      if (!isNew && entry->second.first == device.id) {
        onDevice[entry->second.second].pods.push_back(&pod);
        continue;
      }
      onDevice.push_back({.claim = std::move(claim),
                          .pods = {&pod},
                          .consumed = withShortNames(device.consumed, device.id.driver),
                          .share = !device.shareID.empty() || !device.consumed.empty(),
                          .adminAccess = device.adminAccess,
                          .enforcement = device.enforcement});
    }
  }
  return holdings;
}

std::vector<Holding> take(HoldingsByDevice& holdings, const DeviceUsage& usage,
                          const api::Device& device) {
  auto entry = holdings.extract({usage.driver, usage.pool, device.name});
  return entry ? std::move(entry.mapped()) : std::vector<Holding>();
}

/// Gives `amounts` the next stretch of the device.
Extent reserve(DeviceUsage& usage, const api::ResourceList& amounts) {
  for (const auto& [name, amount] : amounts) usage.used[name] += amount;
  const double total = api::amountOf(usage.capacity, usage.measure).toDouble();
  const double size = total > 0 ? api::amountOf(amounts, usage.measure).toDouble() / total : 0;
  return {std::exchange(usage.fullness, usage.fullness + size), size};
}

void addWholeHoldings(DeviceUsage& usage, std::vector<Holding> holdings) {
  // A scheduler that knows nothing of shares gives away all of a shareable device.
  const auto outright = [](const Holding& each) { return !each.share && !each.adminAccess; };
  if (std::ranges::any_of(holdings, outright)) usage.kind = Kind::kExclusive;
  for (Holding& holding : holdings) {
    if (holding.adminAccess) {
      holding.consumed.clear();
    } else if (usage.kind == Kind::kExclusive) {
      holding.extent = {0, 1};
      usage.fullness += 1;
    } else {
      holding.extent = reserve(usage, holding.consumed);
    }
    usage.holdings.push_back(std::move(holding));
  }
}

/// The memory slices of the GPU, of which real ones have 4, 8 or 12. It is 0 if some instance does
/// not say where it lies.
int slotsOf(const gpu::PhysicalDevice& physical) {
  int end = 0;
  for (const api::Device* instance : physical.instances) {
    const auto slot = gpu::migSlotOf(*instance);
    if (!slot || !slot->placement) return 0;
    end = std::max(end, slot->placement->end());
  }
  return (end + 3) / 4 * 4;
}

Extent extentOnGrid(const api::Device& instance, int slots) {
  const auto slot = gpu::migSlotOf(instance);
  if (slots == 0 || !slot || !slot->placement) return {};
  return {static_cast<double>(slot->placement->start) / slots,
          static_cast<double>(slot->placement->size) / slots};
}

/// An instance takes all its memory from the GPU, however many claims share it.
void addInstance(DeviceUsage& usage, const api::Device& instance, int slots,
                 std::vector<Holding> holdings) {
  const std::string profile(migProfileOf(instance));
  const bool held = !std::ranges::all_of(holdings, &Holding::adminAccess);
  Extent extent;
  if (held || instance.consumesCounters.empty()) {
    const Quantity memory = api::amountOf(capacityOf(instance, usage.driver), "memory");
    const Extent place = extentOnGrid(instance, slots);
    usage.migLayout.push_back({instance.name, profile, memory, held, place});
    if (held) extent = reserve(usage, {{"memory", memory}});
    if (held && place.size > 0) extent = place;
    if (!held) usage.freeMigProfiles.push_back(profile);
  }
  for (Holding& holding : holdings) {
    holding.migDevice = instance.name;
    holding.migProfile = profile;
    if (!holding.adminAccess) holding.extent = extent;
    usage.holdings.push_back(std::move(holding));
  }
}

/// What there is to cut instances from. With static MIG only the instances themselves tell.
Quantity migMemory(const gpu::PhysicalDevice& physical) {
  if (physical.counters && physical.counters->counters.contains("memory")) {
    return api::amountOf(physical.counters->counters, "memory");
  }
  if (physical.whole)
    return api::amountOf(capacityOf(*physical.whole, physical.pool->driver()), "memory");
  Quantity sum;
  Quantity largest;
  for (const api::Device* instance : physical.instances) {
    const Quantity memory = api::amountOf(capacityOf(*instance, physical.pool->driver()), "memory");
    sum += memory;
    largest = std::max(largest, memory);
  }
  // Instances that draw on counters overlap, and the largest is the whole GPU.
  return physical.counters ? largest : sum;
}

std::string chooseMeasure(const api::ResourceList& capacity) {
  for (const char* name : {"shares", "memory"}) {
    if (capacity.contains(name)) return name;
  }
  return capacity.empty() ? "" : capacity.begin()->first;
}

DeviceUsage usageOf(const gpu::PhysicalDevice& physical, HoldingsByDevice& holdings) {
  const api::Device& any = physical.any();
  DeviceUsage usage{.name = std::string(physical.name),
                    .driver = physical.pool->driver(),
                    .pool = physical.pool->name(),
                    .product = std::string(gpu::textAttribute(any, gpu::kProductNameAttribute)),
                    .gpus = physical.pool->driver() == gpu::kDriverName &&
                            gpu::textAttribute(any, gpu::kTypeAttribute) != gpu::kVfioType};
  const bool partitioned =
      std::ranges::any_of(physical.instances, [&](const api::Device* instance) {
        return holdings.contains({usage.driver, usage.pool, instance->name});
      });
  if (physical.whole) {
    usage.kind = physical.whole->allowMultipleAllocations ? Kind::kShared : Kind::kExclusive;
    usage.capacity = capacityOf(*physical.whole, physical.pool->driver());
    usage.measure = chooseMeasure(usage.capacity);
    addWholeHoldings(usage, take(holdings, usage, *physical.whole));
  }
  if (partitioned || !physical.whole) {
    usage.kind = Kind::kMig;
    usage.capacity = {{"memory", migMemory(physical)}};
    usage.measure = "memory";
    const int slots = slotsOf(physical);
    for (const api::Device* instance : physical.instances) {
      addInstance(usage, *instance, slots, take(holdings, usage, *instance));
    }
    std::ranges::stable_sort(usage.holdings, {},
                             [](const Holding& each) { return each.extent.start; });
  }
  return usage;
}

/// An allocation may outlive the slice that offered its device.
void addUnlisted(HoldingsByDevice& holdings, std::map<std::string, NodeUsage>& nodes) {
  for (auto& [id, held] : holdings) {
    const auto& pods = held.back().pods;
    const std::string node = pods.empty() ? "" : pods.front()->node;
    DeviceUsage usage{.name = id.device,
                      .driver = id.driver,
                      .pool = id.pool,
                      .kind = held.front().consumed.empty() ? Kind::kExclusive : Kind::kShared,
                      .gpus = id.driver == gpu::kDriverName};
    addWholeHoldings(usage, std::move(held));
    nodes[node].devices.push_back(std::move(usage));
  }
}

DeviceUsage pluginUsage(const api::Node& node, const std::string& resource, const Quantity& total) {
  const bool gpus = resource.ends_with("/gpu") || resource.starts_with("nvidia.com/gpu.") ||
                    resource.starts_with("nvidia.com/mig-");
  DeviceUsage usage{.name = resource,
                    .kind = Kind::kDevicePlugin,
                    .gpus = gpus ? total.value() : 0,
                    .capacity = {{resource, total}},
                    .measure = resource};
  const auto product = node.metadata.labels.find("nvidia.com/gpu.product");
  if (gpus && product != node.metadata.labels.end()) usage.product = product->second;
  return usage;
}

void addDevicePlugins(const plan::Plan& plan, std::map<std::string, NodeUsage>& nodes) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Holding>> holdings;
  for (const plan::PlannedPod& pod : plan.pods) {
    if (!pod.bound()) continue;
    for (const auto& [resource, amount] : pod.devicePluginResources) {
      if (amount.isZero()) continue;
      holdings[{pod.node, resource}].push_back(
          {.pods = {&pod}, .consumed = {{resource, amount}}, .share = true});
    }
  }
  for (const api::Node& node : plan.nodes) {
    if (!node.allocatable) continue;
    for (const auto& [resource, total] : *node.allocatable) {
      DeviceUsage usage = pluginUsage(node, resource, total);
      if (auto held = holdings.extract({node.metadata.name, resource})) {
        addWholeHoldings(usage, std::move(held.mapped()));
      }
      if (usage.gpus > 0 || !usage.holdings.empty()) {
        nodes[node.metadata.name].devices.push_back(std::move(usage));
      }
    }
  }
}

/// GPUs first, and gpu-2 before gpu-10.
auto displayOrder(const DeviceUsage& usage) {
  return std::tuple(usage.gpus == 0, std::string_view(usage.driver), usage.name.size(),
                    std::string_view(usage.name));
}

}  // namespace

std::string_view migProfileOf(const api::Device& instance) {
  const std::string_view profile = gpu::textAttribute(instance, gpu::kProfileAttribute);
  return profile.empty() ? instance.name : profile;
}

std::string_view shortName(std::string_view name, std::string_view driver) {
  const bool qualified = name.starts_with(driver) && name.substr(driver.size()).starts_with('/');
  return qualified ? name.substr(driver.size() + 1) : name;
}

api::ResourceList freeCapacity(const DeviceUsage& device) {
  const bool taken = device.kind == Kind::kExclusive && device.fullness > 0;
  api::ResourceList free = device.capacity;
  for (auto& [name, amount] : free) {
    amount = taken ? Quantity() : std::max(amount - api::amountOf(device.used, name), Quantity());
  }
  return free;
}

Quantity reservedMemory(const DeviceUsage& device, const Holding& holding) {
  if (!holding.consumed.empty()) return api::amountOf(holding.consumed, "memory");
  const auto instance =
      std::ranges::find(device.migLayout, holding.migDevice, &MigInstance::device);
  return instance != device.migLayout.end() ? instance->memory
                                            : api::amountOf(device.capacity, "memory");
}

std::vector<NodeUsage> deviceUsage(const plan::Plan& plan) {
  HoldingsByDevice holdings = collectHoldings(plan);
  std::map<std::string, NodeUsage> byName;
  const dra::DeviceIndex index(plan.slices);
  for (const auto& [id, pool] : index.pools()) {
    for (const gpu::PhysicalDevice& physical : gpu::physicalDevicesOf(pool)) {
      byName[std::string(physical.node)].devices.push_back(usageOf(physical, holdings));
    }
  }
  addUnlisted(holdings, byName);
  addDevicePlugins(plan, byName);

  std::vector<NodeUsage> nodes;
  for (auto& [name, node] : byName) {
    node.name = name;
    std::ranges::stable_sort(node.devices, {}, displayOrder);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace tranche::planner
