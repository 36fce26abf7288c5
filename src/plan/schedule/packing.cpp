#include "plan/schedule/packing.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pool/packing/steering.h"
#include "scheduler/topology.h"

namespace tranche::plan {
namespace {

bool isPacked(const std::pair<const std::string, pool::Scheduling>& node) {
  return node.second.placement == pool::Placement::kPack;
}

}  // namespace

void steerPods(const Inputs& inputs, Cluster& cluster) {
  if (cluster.scheduling.empty()) return;
  std::vector<const api::DeviceClass*> classes;
  classes.reserve(cluster.classes.size());
  for (const api::DeviceClass& each : cluster.classes) classes.push_back(&each);
  const pool::SteeringContext context{inputs.pools(), classes,
                                      std::ranges::any_of(cluster.scheduling, isPacked)};

  // Replicas share their spec, and go on doing so.
  std::map<const api::PodSpec*, const api::PodSpec*> steered;
  for (Pod& pod : cluster.pods) {
    if (pod.status != nullptr) continue;
    const auto [known, isNew] = steered.try_emplace(pod.spec, pod.spec);
    if (isNew) {
      std::vector<const api::DeviceClaim*> claims;
      claims.reserve(pod.claims.size());
      for (const Claim* claim : pod.claims) claims.push_back(claim->devices);
      if (!pool::isSteered(*pod.metadata, *pod.spec, claims, context)) continue;
      api::PodSpec& spec = cluster.edit(*pod.spec);
      pool::steer(spec);
      known->second = &spec;
    }
    pod.spec = known->second;
  }
}

RankLabels::RankLabels(Cluster& cluster, scheduler::Snapshot& snapshot)
    : cluster_(cluster), snapshot_(snapshot) {
  std::vector<const api::Node*> packed(cluster.nodes.size());
  for (const auto& served : cluster.scheduling) {
    const std::optional<std::size_t> node = cluster.findNode(served.first);
    if (!node) continue;
    cluster.nodes[*node].metadata.labels.erase(std::string(pool::kRankLabel));
    if (isPacked(served)) packed[*node] = &cluster.nodes[*node];
  }
  if (std::ranges::none_of(cluster.scheduling, isPacked)) return;
  snapshot.topology().expectChanges(std::string(pool::kRankLabel));
  ranks_.emplace(packed, devices_.emplace(std::span<const api::ResourceSlice>(cluster.slices)));
  for (const Claim& claim : cluster.claims) {
    if (claim.allocation) ranks_->hold(*claim.allocation);
  }
  write();
}

void RankLabels::hold(const api::AllocationResult& allocation) {
  if (!ranks_) return;
  ranks_->hold(allocation);
  write();
}

void RankLabels::release(const api::AllocationResult& allocation) {
  if (!ranks_) return;
  ranks_->release(allocation);
  write();
}

void RankLabels::write() {
  for (const auto& [node, rank] : ranks_->takeChanges()) {
    cluster_.nodes[node].metadata.labels[std::string(pool::kRankLabel)] = std::to_string(rank);
    snapshot_.noteChange(node);
  }
}

}  // namespace tranche::plan
