#include "scheduler/candidates.h"

#include <algorithm>

namespace tranche::scheduler {
namespace {

/// Past this, judging every node again costs no more than finding those that changed.
constexpr std::size_t kChangesPerNodeWorthReading = 16;

/// A node's labels and taints do not change with what runs on it. A trial may lift its cordon.
bool isPermanent(const NodeResult& result) {
  const auto* why = std::get_if<Rejection>(&result.answer);
  return why != nullptr && why->kind != Rejection::Kind::kCordoned &&
         why->kind <= Rejection::Kind::kNodeAffinity;
}

}  // namespace

NodeResult judge(const Demand& demand, std::size_t node, const Snapshot& snapshot,
                 DeviceAllocator& devices, DeviceAllocator::Allocations* allocations) {
  const NodeInfo& info = snapshot.nodeInfo(node);
  if (auto rejection = filter(demand, info, snapshot)) return {std::move(*rejection)};
  NodeResult result = devices.allocate(demand, node, allocations);
  if (auto* total = std::get_if<Score>(&result.answer)) {
    *total = score({*demand.shape, info, snapshot, result.alternatives});
  }
  return result;
}

Candidates::Candidates(Demand demand, const Snapshot& snapshot)
    : demand_(std::move(demand)),
      firstNode_(demand_.onlyNode.value_or(0)),
      results_(demand_.onlyNode ? 1 : snapshot.size()),
      unjudged_(NodeSet::firstN(results_.size())),
      changesSeen_(snapshot.changes().size()) {}

std::optional<std::size_t> Candidates::refresh(const Snapshot& snapshot, DeviceAllocator& devices,
                                               const NodeSet& excluded) {
  const auto changes = snapshot.changes().subspan(changesSeen_);
  changesSeen_ += changes.size();
  if (changes.size() > kChangesPerNodeWorthReading * size() ||
      std::ranges::count(changes, Snapshot::kEveryNode) > 0) {
    for (std::size_t i = 0; i < size(); ++i) forget(firstNode_ + i);
  } else {
    for (const std::size_t node : changes) {
      if (node >= firstNode_ && node < firstNode_ + size()) forget(node);
    }
  }
  // The scheduler searches for devices only on nodes that pass the other filters.
  if (const auto halted = (halting_ - excluded).from(0)) return halted;
  for (auto i = unjudged_.from(0); i; i = unjudged_.from(*i)) {
    const std::size_t node = firstNode_ + *i;
    record(node, judge(demand_, node, snapshot, devices));
    if (halting_.contains(node) && !excluded.contains(node)) return node;
  }
  return std::nullopt;
}

std::map<Rejection, std::size_t> Candidates::rejections(const Exclusions& exclusions) const {
  std::vector<std::pair<const Rejection*, const NodeSet*>> reasons;
  NodeSet left = ranking_.nodes();
  left |= halting_;
  for (const auto& [reason, nodes] : rejected_) {
    reasons.emplace_back(&reason, &nodes);
    left |= nodes;
  }
  for (const auto& [reason, nodes] : exclusions) reasons.emplace_back(&reason, &nodes);
  std::ranges::stable_sort(reasons, {}, [](const auto& each) { return each.first->kind; });

  std::map<Rejection, std::size_t> counts;
  for (const auto& [reason, nodes] : reasons) {
    if (const std::size_t count = (left & *nodes).size()) counts[*reason] += count;
    left -= *nodes;
  }
  return counts;
}

std::vector<const allocator::Fault*> Candidates::faultsAgainst(const NodeSet& excluded) const {
  std::vector<const allocator::Fault*> faults;
  for (const auto& [fault, nodes] : faults_) {
    if (!(nodes - excluded).empty()) faults.push_back(fault);
  }
  std::ranges::sort(faults, {}, &allocator::Fault::name);
  return faults;
}

std::optional<std::pair<std::size_t, allocator::Timeout>> Candidates::findTimeout(
    DeviceAllocator& devices, const NodeSet& excluded, std::optional<std::size_t> chosen) {
  const auto timesOut = [&](std::size_t node) {
    if (untimed_.contains(node)) {
      untimed_.erase(node);
      if (auto timeout = devices.timeout(demand_, node)) timeouts_[node] = std::move(*timeout);
    }
    return timeouts_.contains(node);
  };
  if (chosen && timesOut(*chosen)) return *timeouts_.find(*chosen);
  for (const auto& known : timeouts_) {
    if (!excluded.contains(known.first)) return known;
  }
  for (auto node = untimed_.from(0); node; node = untimed_.from(*node + 1)) {
    if (!excluded.contains(*node) && timesOut(*node)) return *timeouts_.find(*node);
  }
  return std::nullopt;
}

void Candidates::forget(std::size_t node) {
  if (unjudged_.contains(node - firstNode_)) return;
  std::optional<NodeResult>& result = results_[node - firstNode_];
  if (isPermanent(*result)) return;
  if (const auto* total = std::get_if<Score>(&result->answer)) {
    ranking_.erase(node, *total);
  } else {
    for (const allocator::Fault* fault : result->faults) faults_[fault].erase(node);
  }
  if (const auto* why = std::get_if<Rejection>(&result->answer)) rejected_[*why].erase(node);
  halting_.erase(node);
  untimed_.erase(node);
  timeouts_.erase(node);
  result.reset();
  unjudged_.insert(node - firstNode_);
}

void Candidates::record(std::size_t node, NodeResult result) {
  if (const auto* total = std::get_if<Score>(&result.answer)) {
    ranking_.insert(node, *total);
  } else {
    for (const allocator::Fault* fault : result.faults) faults_[fault].insert(node);
  }
  if (const auto* why = std::get_if<Rejection>(&result.answer)) rejected_[*why].insert(node);
  if (std::holds_alternative<Halt>(result.answer)) halting_.insert(node);
  if (result.mayTimeOut) untimed_.insert(node);
  results_[node - firstNode_] = std::move(result);
  unjudged_.erase(node - firstNode_);
}

}  // namespace tranche::scheduler
