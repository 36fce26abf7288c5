#include "planner/top.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace tranche::planner {
namespace {

/// What one claim holds of one device, over all its requests.
struct Reservation {
  const Holding* holding = nullptr;
  std::int64_t bytes = 0;
};

std::vector<Reservation> reservationsOn(const DeviceUsage& device) {
  std::vector<Reservation> reservations;
  for (const Holding& holding : device.holdings) {
    if (holding.adminAccess) continue;
    const auto same = std::ranges::find_if(reservations, [&holding](const Reservation& each) {
      return !holding.claim.empty() && each.holding->claim == holding.claim &&
             each.holding->migDevice == holding.migDevice;
    });
    Reservation& entry =
        same != reservations.end() ? *same : reservations.emplace_back(Reservation{&holding});
    entry.bytes += reservedMemory(device, holding).value();
  }
  return reservations;
}

template <typename Number>
void addIfKnown(std::optional<Number>& sum, std::optional<Number> figure) {
  if (figure) sum = sum.value_or(0) + *figure;
}

/// `use` is what the row makes of its `reserved` part of the holding.
void addToRow(TopRow& row, const Holding& holding, std::int64_t reserved, const gpu::Use& use) {
  row.use.idleFor = row.reservations++ == 0 ? use.idleFor : std::min(row.use.idleFor, use.idleFor);
  row.reservedBytes += reserved;
  row.unmeasured += !use.memoryBytes;
  addIfKnown(row.use.memoryBytes, use.memoryBytes);
  addIfKnown(row.use.peakMemoryBytes, use.peakMemoryBytes);
  addIfKnown(row.use.utilizationPercent, use.utilizationPercent);
  if (holding.pods.empty() || use.idleFor.count() > 0) {
    addIfKnown(row.wastedBytes, {reserved});
  } else if (use.peakMemoryBytes) {
    addIfKnown(row.wastedBytes, {std::max<std::int64_t>(reserved - *use.peakMemoryBytes, 0)});
  }
  if (const auto& measured = holding.measurement) {
    if (row.time.empty() || measured->time < row.time) row.time = measured->time;
  }
}

gpu::Use useOfClaim(const Holding& holding) {
  if (holding.pods.empty()) return {.memoryBytes = 0, .peakMemoryBytes = 0};
  return holding.measurement ? holding.measurement->ofClaim : gpu::Use();
}

gpu::Use useOfPod(const Holding& holding, const std::string& pod) {
  if (!holding.measurement) return {};
  const api::ByName<gpu::Use>& pods = holding.measurement->ofPods;
  if (pods.empty() && holding.pods.size() == 1) return holding.measurement->ofClaim;
  const auto own = pods.find(pod);
  return own == pods.end() ? gpu::Use() : own->second;
}

/// The peak and a quarter more, for what happens between samples. It is all that is reserved unless
/// there is reason to trust the peak, and enough to gain.
std::int64_t sufficientBytes(const Reservation& reservation) {
  constexpr std::int64_t kGibibyte = 1 << 30;
  const Holding& holding = *reservation.holding;
  const std::int64_t peak = useOfClaim(holding).peakMemoryBytes.value_or(0);
  if (peak == 0 || holding.measurement->measuredFor < std::chrono::minutes(10)) {
    return reservation.bytes;
  }
  const std::int64_t step = peak < 2 * kGibibyte ? kGibibyte / 4 : kGibibyte;
  const std::int64_t enough = (peak + peak / 4 + step - 1) / step * step;
  // The next smaller MIG profile has about half the memory, and none is smaller than one slice.
  const bool gains =
      holding.migDevice.empty() || holding.share
          ? enough <= reservation.bytes / 5 * 4
          : enough <= reservation.bytes / 2 && !holding.migProfile.starts_with("1g.");
  return gains ? enough : reservation.bytes;
}

class TopRows {
 public:
  explicit TopRows(TopOf of) : of_(of) {}

  TopRow& ofGpu(const NodeUsage& node, const DeviceUsage& device) {
    return entry({.node = node.name, .device = device.name});
  }

  void add(const NodeUsage& node, const DeviceUsage& device, const Reservation& reservation) {
    const Holding& holding = *reservation.holding;
    if (of_ == TopOf::kPods && !holding.pods.empty()) return addPods(reservation);
    TopRow& row =
        of_ == TopOf::kGpus ? ofGpu(node, device) : entry({.ns = std::string(holding.ns())});
    addToRow(row, holding, reservation.bytes, useOfClaim(holding));
  }

  std::vector<TopRow> takeWorstFirst() {
    // One amount must do for every device of a claim.
    for (const auto& [holding, need] : needs_) {
      if (need.sufficient >= need.reserved) continue;
      holding.first->smallerRequests.emplace(holding.second, need.sufficient);
    }
    std::vector<TopRow> rows;
    rows.reserve(rows_.size());
    for (auto& [_, row] : rows_) rows.push_back(std::move(row));
    std::ranges::stable_sort(rows, std::greater(), [](const TopRow& row) {
      return std::tuple(row.wastedBytes, row.use.idleFor, row.reservedBytes);
    });
    return rows;
  }

 private:
  /// The most of each over a claim's devices.
  struct Need {
    std::int64_t reserved = 0;
    std::int64_t sufficient = 0;
  };

  TopRow& entry(const TopRow& named) {
    return rows_.try_emplace({named.ns, named.pod, named.node, named.device}, named).first->second;
  }

  void addPods(const Reservation& reservation) {
    const Holding& holding = *reservation.holding;
    for (const plan::PlannedPod* pod : holding.pods) {
      TopRow& row = entry({.ns = pod->ns, .pod = pod->name, .node = pod->node});
      addToRow(row, holding, reservation.bytes / std::ssize(holding.pods),
               useOfPod(holding, pod->name));
      row.sharesClaims |= holding.pods.size() > 1;
      Need& need = needs_[{&row, holding.claimName()}];
      need.reserved = std::max(need.reserved, reservation.bytes);
      need.sufficient = std::max(need.sufficient, sufficientBytes(reservation));
    }
  }

  const TopOf of_;
  std::map<std::tuple<std::string, std::string, std::string, std::string>, TopRow> rows_;
  std::map<std::pair<TopRow*, std::string_view>, Need> needs_;  ///< By pod and claim.
};

}  // namespace

Top top(std::span<const NodeUsage> nodes, TopOf of, const std::optional<std::string>& ns) {
  const auto isWanted = [&ns](const Reservation& each) { return !ns || each.holding->ns() == *ns; };
  TopRows rows(of);
  for (const NodeUsage& node : nodes) {
    for (const DeviceUsage& device : node.devices) {
      if (device.gpus == 0) continue;
      const std::vector<Reservation> reservations = reservationsOn(device);
      const bool asAWhole =
          of == TopOf::kGpus && (!ns || std::ranges::any_of(reservations, isWanted));
      if (asAWhole) rows.ofGpu(node, device);
      for (const Reservation& each : reservations) {
        if (asAWhole || isWanted(each)) rows.add(node, device, each);
      }
    }
  }
  return {of, rows.takeWorstFirst()};
}

}  // namespace tranche::planner
