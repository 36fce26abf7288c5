#include "report/device_phrases.h"

#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "report/phrases.h"

namespace tranche::report {
namespace {

/// A GPU's engine counts would crowd out what people ask for.
bool worthShowing(const planner::DeviceUsage& device, const std::string& name,
                  const Quantity& amount) {
  return !amount.isZero() &&
         (device.gpus == 0 || name == device.measure || name == "memory" || name == "compute");
}

std::string_view mechanismPhrase(gpu::Mechanism mechanism) {
  switch (mechanism) {
    case gpu::Mechanism::kNone: return "not enforced";
    case gpu::Mechanism::kWatchdog: return "watched";
    case gpu::Mechanism::kMps: return "enforced by MPS";
    case gpu::Mechanism::kLimiter: return "enforced by the limiter";
    case gpu::Mechanism::kCgroupLimit: return "enforced by cgroup";
    case gpu::Mechanism::kMig: return "enforced by MIG";
    case gpu::Mechanism::kWholeGpu: break;
  }
  return "";
}

/// Never rounded, so that the amount can be asked for as it stands.
std::string sharePhrase(const planner::DeviceUsage& device, const api::ResourceList& share) {
  const auto amount = share.find(device.measure);
  if (amount == share.end()) return "a share";
  if (device.measure == "shares") return counted(amount->second.value(), "share");
  if (device.measure == "memory") {
    if (amount->second.isZero()) return "a share that reserves no memory";
    const auto compute = share.find("compute");
    const bool limited = compute != share.end() && compute->second < Quantity(100);
    return amount->second.toString() +
           (limited ? ", " + compute->second.toString() + "% compute" : "");
  }
  return amount->second.toString() + " " + device.measure;
}

}  // namespace

std::string modelPhrase(const planner::DeviceUsage& device) {
  if (device.kind == planner::DeviceUsage::Kind::kDevicePlugin) {
    return (device.product.empty() ? device.name : device.product) + " (device plugin)";
  }
  return device.product.empty() ? device.driver : device.product;
}

std::string amountPhrase(const planner::DeviceUsage& device, const std::string& name,
                         const Quantity& amount, const Quantity* total) {
  if (name == "memory") return roundedBytes(amount) + (total ? " of " + roundedBytes(*total) : "");
  if (name == "compute" && device.gpus > 0) return amount.toString() + "% compute";
  if (name == "shares" && !total) return counted(amount.value(), "share");
  const std::string figure = amount.toString() + (total ? " of " + total->toString() : "");
  return device.kind == planner::DeviceUsage::Kind::kDevicePlugin ? figure : figure + " " + name;
}

bool heldWhole(const planner::DeviceUsage& device) {
  if (device.holdings.size() != 1 || device.fullness != 1) return false;
  if (device.kind != planner::DeviceUsage::Kind::kShared)
    return device.kind == planner::DeviceUsage::Kind::kExclusive;
  return device.measure == "memory" && std::ranges::none_of(device.used, [&](const auto& used) {
           return used.first != device.measure && worthShowing(device, used.first, used.second);
         });
}

std::string holdingPhrase(const planner::DeviceUsage& device, const planner::Holding& holding) {
  std::vector<std::string> parts;
  if (!holding.migProfile.empty()) parts.push_back(holding.migProfile);
  if (holding.adminAccess) parts.emplace_back("admin access");
  for (const auto& [name, amount] : holding.consumed) {
    if (!worthShowing(device, name, amount)) continue;
    const bool leads = name == device.measure && holding.migProfile.empty();
    parts.insert(leads ? parts.begin() : parts.end(), amountPhrase(device, name, amount));
  }
  if (!parts.empty()) return join(parts, ", ");
  return holding.extent.size > 0 ? "whole" : "no limit";
}

std::string enforcementPhrase(const planner::Holding& holding) {
  if (!holding.enforcement || holding.adminAccess) return "";
  const auto phraseFor = [&](std::string_view capacity, gpu::Mechanism mechanism) {
    const auto amount = holding.consumed.find(capacity);
    const bool asked = amount != holding.consumed.end() && !amount->second.isZero();
    return std::string(asked || mechanism != gpu::Mechanism::kNone ? mechanismPhrase(mechanism)
                                                                   : "");
  };
  std::string memory = phraseFor("memory", holding.enforcement->memory);
  const std::string compute = phraseFor("compute", holding.enforcement->compute);
  if (memory == compute) return memory;
  std::vector<std::string> parts;
  if (!memory.empty()) parts.push_back("memory " + memory);
  if (!compute.empty()) parts.push_back("compute " + compute);
  return join(parts, ", ");
}

std::string usePhrase(const planner::Holding& holding) {
  if (!holding.measurement) return {};
  const gpu::Use& use = holding.measurement->ofClaim;
  std::string phrase =
      use.memoryBytes ? "uses " + roundedBytes(Quantity(*use.memoryBytes)) : "memory unknown";
  if (use.peakMemoryBytes > use.memoryBytes) {
    phrase += ", peak " + roundedBytes(Quantity(*use.peakMemoryBytes));
  }
  if (use.idleFor.count() > 0) return phrase + ", idle for " + roundedDuration(use.idleFor);
  if (!use.utilizationPercent) return phrase + ", utilisation unknown";
  return fmt::format("{}, {}% busy", phrase, *use.utilizationPercent);
}

std::optional<double> partOfReservation(const planner::DeviceUsage& device,
                                        const planner::Holding& holding,
                                        std::optional<std::int64_t> gpu::Use::*figure) {
  const auto bytes = holding.measurement ? holding.measurement->ofClaim.*figure : std::nullopt;
  const double reserved = planner::reservedMemory(device, holding).toDouble();
  if (!bytes || reserved <= 0) return std::nullopt;
  return std::min(static_cast<double>(*bytes) / reserved, 1.0);
}

std::string statePhrase(const planner::DeviceUsage& device) {
  const auto total = device.capacity.find(device.measure);
  const bool measured = total != device.capacity.end();
  const bool idle = std::ranges::all_of(device.holdings, &planner::Holding::adminAccess);
  if (idle && device.freeMigProfiles.empty()) {
    if (!measured) return "free";
    if (device.measure == "shares") return counted(total->second.value(), "share") + " free";
    return amountPhrase(device, device.measure, total->second) + " free";
  }
  if (device.kind == planner::DeviceUsage::Kind::kExclusive || heldWhole(device)) {
    return device.measure == "memory" ? "all " + roundedBytes(total->second) : "in use";
  }
  std::vector<std::string> parts;
  for (const auto& [name, capacity] : device.capacity) {
    const auto used = device.used.find(name);
    if (used == device.used.end() || !worthShowing(device, name, used->second)) continue;
    parts.insert(name == device.measure ? parts.begin() : parts.end(),
                 amountPhrase(device, name, used->second, &capacity));
  }
  if (device.kind == planner::DeviceUsage::Kind::kMig) {
    return parts.empty() ? "MIG, all free" : "MIG, " + join(parts, ", ");
  }
  return parts.empty() ? "shared, nothing reserved" : join(parts, ", ");
}

std::string roomPhrase(const planner::DeviceUsage& device) {
  if (!device.room || device.room->empty()) return "nothing";
  const planner::Room& room = *device.room;
  std::vector<std::string> parts;
  if (room.whole && (room.share.empty() || device.measure != "shares")) {
    parts.emplace_back(device.gpus > 0 ? "whole GPU" : "whole device");
  } else if (!room.share.empty()) {
    parts.push_back(sharePhrase(device, room.share));
  }
  if (!room.migProfiles.empty()) parts.push_back("MIG " + room.migProfiles.front());
  return join(parts, " or ");
}

}  // namespace tranche::report
