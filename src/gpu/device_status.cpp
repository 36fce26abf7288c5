#include "gpu/device_status.h"

#include <algorithm>
#include <array>

#include "gpu/names.h"

namespace tranche::gpu {
namespace {

constexpr std::string_view kStatusVersion = "tranche.dev/v1alpha1";
constexpr std::string_view kStatusKind = "Enforcement";
constexpr auto kMechanismNames = std::to_array<std::string_view>(
    {"None", "Watchdog", "MPS", "Limiter", "CgroupLimit", "MIG", "WholeGPU"});

std::optional<Mechanism> parseMechanism(const document::Node& name) {
  const auto* found = std::ranges::find(kMechanismNames, name.text());
  if (found == kMechanismNames.end()) return std::nullopt;
  return static_cast<Mechanism>(found - kMechanismNames.begin());
}

/// A result of an allocation and an entry of a status name their device alike.
api::DeviceId deviceIdIn(const document::Node& entry) {
  return {std::string(entry["driver"].text()), std::string(entry["pool"].text()),
          std::string(entry["device"].text())};
}

bool hasEntryFor(const document::Sequence& entries, const DeviceStatus& status) {
  return std::ranges::any_of(entries, [&](const document::Node& entry) {
    return deviceIdIn(entry) == status.id && entry["shareID"].text() == status.shareID;
  });
}

/// Nothing for what no node would write, so that sums of these figures cannot overflow.
std::optional<std::int64_t> figureIn(const document::Node& node, std::int64_t most) {
  const auto* number = node.as<std::int64_t>();
  return number != nullptr && *number >= 0 && *number <= most ? std::optional(*number)
                                                              : std::nullopt;
}

std::chrono::seconds secondsIn(const document::Node& node) {
  return std::chrono::seconds(figureIn(node, std::int64_t{1} << 32).value_or(0));
}

Use readUse(const document::Node& use) {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 43;
  return {figureIn(use["memoryBytes"], kMostBytes), figureIn(use["peakMemoryBytes"], kMostBytes),
          figureIn(use["utilizationPercent"], 100), secondsIn(use["idleSeconds"])};
}

std::optional<Measurement> readMeasurement(const document::Node& use) {
  if (use["time"].text().empty()) return std::nullopt;
  Measurement measurement{std::string(use["time"].text()), secondsIn(use["measuredSeconds"]),
                          readUse(use)};
  for (const document::Member& pod : use["pods"].members()) {
    measurement.ofPods.emplace(pod.key, readUse(pod.value));
  }
  return measurement;
}

document::Node encodeStatus(const DeviceStatus& status) {
  document::Node entry = document::Mapping{
      {"driver", status.id.driver}, {"pool", status.id.pool}, {"device", status.id.device}};
  if (!status.shareID.empty()) entry.set("shareID", status.shareID);
  entry.set("data", document::Mapping{{"apiVersion", kStatusVersion},
                                      {"kind", kStatusKind},
                                      {"memory", toString(status.enforcement.memory)},
                                      {"compute", toString(status.enforcement.compute)}});
  if (status.measurement) entry.find("data")->set("use", encode(*status.measurement));
  return entry;
}

}  // namespace

std::string_view toString(Mechanism mechanism) {
  return kMechanismNames.at(static_cast<std::size_t>(mechanism));
}

document::Node encode(const Use& use) {
  document::Node data = document::Mapping{};
  if (use.memoryBytes) data.set("memoryBytes", *use.memoryBytes);
  if (use.peakMemoryBytes) data.set("peakMemoryBytes", *use.peakMemoryBytes);
  if (use.utilizationPercent) data.set("utilizationPercent", *use.utilizationPercent);
  if (use.idleFor.count() > 0) data.set("idleSeconds", use.idleFor.count());
  return data;
}

document::Node encode(const Measurement& measurement) {
  document::Node data = encode(measurement.ofClaim);
  data.set("time", measurement.time);
  data.set("measuredSeconds", measurement.measuredFor.count());
  document::Mapping pods;
  for (const auto& [name, use] : measurement.ofPods) pods.push_back({name, encode(use)});
  if (!pods.empty()) data.set("pods", std::move(pods));
  return data;
}

std::vector<DeviceStatus> readDeviceStatuses(const document::Node& claim) {
  std::vector<DeviceStatus> statuses;
  for (const document::Node& entry : claim["status"]["devices"].items()) {
    const document::Node& data = entry["data"];
    if (entry["driver"].text() != kDriverName || data["apiVersion"].text() != kStatusVersion ||
        data["kind"].text() != kStatusKind) {
      continue;
    }
    const auto memory = parseMechanism(data["memory"]);
    const auto compute = parseMechanism(data["compute"]);
    if (!memory || !compute) continue;
    statuses.push_back({deviceIdIn(entry),
                        std::string(entry["shareID"].text()),
                        {*memory, *compute},
                        readMeasurement(data["use"])});
  }
  return statuses;
}

std::optional<document::Sequence> withDeviceStatuses(const document::Node& claim,
                                                     std::span<const DeviceStatus> ours) {
  const document::Sequence& results = claim["status"]["allocation"]["devices"]["results"].items();
  document::Sequence entries = claim["status"]["devices"].items();
  std::erase_if(entries, [](const auto& entry) { return entry["driver"].text() == kDriverName; });

  std::vector<DeviceStatus> added;
  for (const DeviceStatus& status : ours) {
    // Admin access can give a claim one device twice, and the server takes only one entry.
    if (!hasEntryFor(results, status) || hasEntryFor(entries, status)) continue;
    entries.push_back(encodeStatus(status));
    added.push_back(status);
  }
  if (added.empty() || added == readDeviceStatuses(claim)) return std::nullopt;
  return entries;
}

}  // namespace tranche::gpu
