#include "report/text/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "planner/status.h"
#include "report/device_phrases.h"
#include "report/phrases.h"
#include "report/text/bar.h"

namespace tranche::report {
namespace {

constexpr std::size_t kMaxDevicesShown = 32;
constexpr std::size_t kMaxRowsPerDevice = 16;
constexpr std::array kHolderTones = {Tone::kCyan, Tone::kMagenta, Tone::kBlue};

/// A line under a bar: one holding, or those of a workload's replicas that lie side by side.
struct HolderRow {
  Segment segment;
  std::string amount;
  const planner::Holding* first = nullptr;
  std::vector<const plan::PlannedPod*> pods;
  std::size_t holdings = 1;
};

bool continues(const HolderRow& row, const planner::Holding& next, const std::string& amount) {
  if (row.amount != amount || row.first->pods.size() != 1 || next.pods.size() != 1) return false;
  if (row.first->enforcement != next.enforcement) return false;
  if (row.first->measurement || next.measurement) return false;
  constexpr double kRoundingError = 1e-9;
  const planner::Extent& drawn = row.segment.extent;
  if (next.extent.start > drawn.start + drawn.size + kRoundingError) return false;
  const plan::PlannedPod& a = *row.pods.front();
  const plan::PlannedPod& b = *next.pods.front();
  return !a.owner.empty() && a.owner == b.owner && a.status == b.status &&
         a.alreadyRunning == b.alreadyRunning && &b != row.pods.back();
}

std::vector<HolderRow> holderRows(const planner::DeviceUsage& device) {
  std::vector<HolderRow> rows;
  for (const planner::Holding& holding : device.holdings) {
    std::string amount = holdingPhrase(device, holding);
    if (!rows.empty() && continues(rows.back(), holding, amount)) {
      HolderRow& row = rows.back();
      row.segment.extent.size =
          holding.extent.start + holding.extent.size - row.first->extent.start;
      row.pods.push_back(holding.pods.front());
      ++row.holdings;
      continue;
    }
    const Tone tone = kHolderTones[rows.size() % kHolderTones.size()];
    const double used = partOfReservation(device, holding, &gpu::Use::memoryBytes).value_or(1);
    rows.push_back({{holding.extent, tone, used}, std::move(amount), &holding, holding.pods});
  }
  for (HolderRow& row : rows) {
    if (row.holdings > 1) row.amount += " each";
  }
  return rows;
}

void addHolders(Page& page, const planner::DeviceUsage& device, const HolderRow& row) {
  if (row.pods.empty()) {
    page.add("claim " + row.first->claim).add("  used by no pod", Tone::kFaint);
    return;
  }
  page.add(podNames(row.pods));
  if (row.first->pods.size() > 1) {
    page.add(fmt::format("  sharing claim {}", row.first->claimName()), Tone::kFaint);
  }
  if (std::ranges::count(row.pods, plan::PodStatus::kFailsToStart, &plan::PlannedPod::status) > 0) {
    page.add("  fails to start", Tone::kBad);
  } else if (!device.room && std::ranges::all_of(row.pods, &plan::PlannedPod::alreadyRunning)) {
    page.add("  running", Tone::kFaint);
  }
  if (const auto& measured = row.first->measurement) {
    const bool idle = measured->ofClaim.idleFor.count() > 0;
    page.add("  " + usePhrase(*row.first), idle ? Tone::kWarning : Tone::kPlain);
  }
  if (const std::string held = enforcementPhrase(*row.first); !held.empty()) {
    page.add("  " + held, Tone::kFaint);
  }
}

void addRoomLines(Page& page, const planner::DeviceUsage& device, std::size_t column) {
  for (const api::Taint& taint : device.taints) {
    page.padTo(column).add("tainted " + planner::taintPhrase(taint), Tone::kWarning).endLine();
  }
  // Nothing is known of a device that only its allocations tell of.
  if (device.capacity.empty() && device.product.empty()) return;
  // The line above says as much of a device that is all free or all taken.
  const planner::Room& room = *device.room;
  if (room.empty() ? device.fullness >= 1 : room.whole && room.migProfiles.empty()) return;
  page.padTo(column).add("fits: ", Tone::kFaint);
  page.add(roomPhrase(device), room.empty() ? Tone::kFaint : Tone::kGood).endLine();
}

void addDevice(Page& page, const planner::DeviceUsage& device, std::size_t barColumn) {
  std::vector<HolderRow> rows = holderRows(device);
  std::vector<Segment> segments;
  segments.reserve(rows.size());
  for (const HolderRow& row : rows) segments.push_back(row.segment);
  addBar(page.add("  ").add(device.name).padTo(barColumn), segments);
  page.add("  ").add(statePhrase(device), rows.empty() ? Tone::kFaint : Tone::kPlain);
  if (device.fullness > 1.001) page.add("  overbooked", Tone::kBad);
  if (heldWhole(device)) {
    addHolders(page.add("  "), device, rows.front());
    rows.clear();
  }
  page.endLine();

  const std::size_t textColumn = barColumn + kBarWidth + 2;
  const auto shown =
      std::span(rows).first(device.room ? rows.size() : std::min(rows.size(), kMaxRowsPerDevice));
  std::size_t amountWidth = 0;
  for (const HolderRow& row : shown) amountWidth = std::max(amountWidth, widthOf(row.amount));
  for (const HolderRow& row : shown) {
    addUnderline(page.padTo(barColumn), row.segment);
    addHolders(page.padTo(textColumn).add(row.amount).padTo(textColumn + amountWidth + 2), device,
               row);
    page.endLine();
  }
  if (shown.size() < rows.size()) {
    const std::string more = fmt::format("and {} more", rows.size() - shown.size());
    page.padTo(textColumn).add(more, Tone::kFaint).endLine();
  }
  if (!device.freeMigProfiles.empty()) {
    page.padTo(textColumn)
        .add("free: " + join(device.freeMigProfiles, ", "), Tone::kFaint)
        .endLine();
  }
  if (device.room) addRoomLines(page, device, textColumn);
}

void addNode(Page& page, const planner::NodeUsage& node,
             std::span<const planner::DeviceUsage* const> shown) {
  std::map<std::string, std::int64_t> models;
  for (const planner::DeviceUsage& device : node.devices) {
    const bool counts = device.kind == planner::DeviceUsage::Kind::kDevicePlugin;
    models[modelPhrase(device)] += counts ? device.capacity.at(device.measure).value() : 1;
  }
  std::vector<std::string> parts;
  parts.reserve(models.size());
  for (const auto& [model, count] : models) parts.push_back(fmt::format("{} × {}", count, model));
  page.gap().add(node.name.empty() ? "Not tied to one node" : node.name, Tone::kStrong);
  page.add("  ").add(join(parts, ", "), Tone::kFaint).endLine();
  for (const std::string& obstacle : node.obstacles) {
    page.add("  ").prose(obstacle, Tone::kWarning).endLine();
  }

  std::size_t nameWidth = 0;
  for (const planner::DeviceUsage* device : shown)
    nameWidth = std::max(nameWidth, widthOf(device->name));
  for (const planner::DeviceUsage* device : shown) addDevice(page, *device, nameWidth + 4);
}

void addModelTotals(Page& page, std::span<const planner::NodeUsage> nodes) {
  struct Total {
    double count = 0;
    double used = 0;
    double free = 0;
  };
  std::map<std::string, Total> totals;
  std::size_t nameWidth = 0;
  for (const planner::NodeUsage& node : nodes) {
    for (const planner::DeviceUsage& device : node.devices) {
      const auto count = static_cast<double>(std::max<std::int64_t>(device.gpus, 1));
      const double used = count * std::min(device.fullness, 1.0);
      const bool divisible = device.kind == planner::DeviceUsage::Kind::kDevicePlugin;
      Total& total = totals[modelPhrase(device)];
      total.count += count;
      total.used += used;
      if (divisible || device.holdings.empty()) total.free += count - used;
    }
  }
  for (const auto& entry : totals) nameWidth = std::max(nameWidth, widthOf(entry.first));
  page.gap().add("All nodes", Tone::kStrong).endLine();
  for (const auto& [model, total] : totals) {
    const double fullness = total.used / total.count;
    addBar(page.add("  ").add(model).padTo(nameWidth + 4),
           std::array{Segment{{0, fullness}, kHolderTones[0]}});
    page.add(fmt::format("  {:.0f}% reserved, {:.0f} of {:.0f} unused", 100 * fullness, total.free,
                         total.count));
    page.endLine();
  }
}

bool gainsPods(const planner::DeviceUsage& device) {
  return std::ranges::any_of(device.holdings, [](const planner::Holding& holding) {
    return !std::ranges::all_of(holding.pods, &plan::PlannedPod::alreadyRunning);
  });
}

/// The heading of a node is enough for devices that are idle and no GPUs.
bool deservesBar(const planner::DeviceUsage& device) {
  return device.gpus > 0 || !device.holdings.empty();
}

}  // namespace

void addDevices(Page& page, std::span<const planner::NodeUsage> nodes) {
  std::size_t bars = 0;
  for (const planner::NodeUsage& node : nodes)
    bars += std::ranges::count_if(node.devices, deservesBar);
  const bool large = std::max(bars, nodes.size()) > kMaxDevicesShown;
  if (large) addModelTotals(page, nodes);

  std::size_t wanted = 0;
  for (const planner::NodeUsage& node : nodes) {
    std::vector<const planner::DeviceUsage*> shown;
    for (const planner::DeviceUsage& device : node.devices) {
      const bool wants = large ? gainsPods(device) : deservesBar(device);
      if (wants && ++wanted <= kMaxDevicesShown) shown.push_back(&device);
    }
    if (!large || !shown.empty()) addNode(page, node, shown);
  }
  if (wanted > kMaxDevicesShown) {
    const auto more = static_cast<std::int64_t>(wanted - kMaxDevicesShown);
    page.gap().add(
        fmt::format("New pods also take {}; -o json lists them all.", counted(more, "more device")),
        Tone::kFaint);
    page.endLine();
  }
}

void addDevicesWithRoom(Page& page, std::span<const planner::NodeUsage> nodes) {
  std::size_t bars = 0;
  for (const planner::NodeUsage& node : nodes) {
    std::vector<const planner::DeviceUsage*> shown;
    for (const planner::DeviceUsage& device : node.devices) {
      if (deservesBar(device) || !device.taints.empty()) shown.push_back(&device);
    }
    addNode(page, node, shown);
    bars += shown.size();
  }
  // Last, where it is still on the screen.
  if (bars > kMaxDevicesShown) addModelTotals(page, nodes);
}

}  // namespace tranche::report
