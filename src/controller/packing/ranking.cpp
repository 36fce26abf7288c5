#include "controller/packing/ranking.h"

#include <algorithm>
#include <functional>

#include "pool/defaults.h"

namespace tranche::controller::packing {
namespace {

/// With null in place of each node that is not packed.
std::vector<const api::Node*> packedAmong(std::vector<const api::Node*> nodes,
                                          std::span<const pool::GPUPool> pools,
                                          const pool::Scheduling& chart) {
  for (const api::Node*& node : nodes) {
    const pool::Scheduling scheduling = pool::schedulingOn(pools, node->metadata.labels, chart);
    if (scheduling.placement != pool::Placement::kPack) node = nullptr;
  }
  return nodes;
}

}  // namespace

Ranking::Ranking(const Caches& caches, const pool::Scheduling& chart)
    : caches_(caches),
      nodes_(caches.nodes().items()),
      slices_(caches.slices().items()),
      devices_(pointersTo(slices_)),
      ranks_(packedAmong(pointersTo(nodes_), caches.poolSpecs(), chart), devices_) {
  for (const auto& claim : caches.claims().items()) {
    if (!claim->allocation) continue;
    ranks_.hold(*claim->allocation);
    held_.emplace_hint(held_.end(), ClaimName(claim->metadata.ns, claim->metadata.name), claim);
  }
}

void Ranking::follow(const ClaimName& name) {
  if (const auto before = held_.extract(name); before && before.mapped()->allocation) {
    ranks_.release(*before.mapped()->allocation);
  }
  if (auto claim = caches_.claims().find(name.first, name.second); claim && claim->allocation) {
    ranks_.hold(*claim->allocation);
    held_.emplace(name, std::move(claim));
  }
}

std::vector<Ranking::Relabelling> Ranking::relabellings() {
  for (const auto& [node, rank] : ranks_.takeChanges()) {
    rankOfNode_[nodes_[node]->metadata.name] = rank;
  }
  std::vector<Relabelling> wrong;
  for (const auto& node : caches_.nodes().items()) {
    const api::ObjectMeta& metadata = node->metadata;
    const auto known = rankOfNode_.find(metadata.name);
    const auto rank = known == rankOfNode_.end() ? std::nullopt : std::optional(known->second);
    const auto label = metadata.labels.find(pool::kRankLabel);
    const bool isRight =
        label == metadata.labels.end() ? !rank : rank && label->second == std::to_string(*rank);
    if (!isRight) wrong.push_back({metadata.name, rank});
  }
  std::ranges::stable_sort(wrong, std::greater(), &Relabelling::rank);
  return wrong;
}

}  // namespace tranche::controller::packing
