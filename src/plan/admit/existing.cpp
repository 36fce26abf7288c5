#include "plan/admit/existing.h"

#include <algorithm>
#include <unordered_set>

#include "api/lifecycle.h"
#include "plan/admit/conversion.h"
#include "plan/admit/rollout/unchanged.h"
#include "plan/ownership.h"

namespace tranche::plan {
namespace {

/// The pods that make way for new ones, and the claims that were generated for them.
struct Departures {
  std::unordered_set<std::string> pods;
  std::unordered_set<std::string> claims;

  void add(const api::Pod& pod) {
    const std::string& ns = pod.metadata.ns;
    pods.insert(qualifiedName(ns, pod.metadata.name));
    claims.insert(qualifiedName(ns, pod.status.extendedResourceClaimName));
    for (const auto& [_, claim] : pod.status.resourceClaimStatuses) {
      claims.insert(qualifiedName(ns, claim));
    }
  }

  bool takes(const api::ObjectMeta& claim) const {
    const api::OwnerReference* owner = api::controllerOf(claim);
    return claims.contains(qualifiedName(claim.ns, claim.name)) ||
           (owner != nullptr && owner->kind == "Pod" &&
            pods.contains(qualifiedName(claim.ns, owner->name)));
  }
};

Departures keepPods(const Inputs& inputs, Cluster& cluster) {
  const Ownership ownership(inputs);
  const auto unchanged = unchangedReplicas(inputs, ownership);
  Departures departures;
  for (const Inputs::Entry& given : inputs.entries()) {
    const Inputs::Entry& entry = isUnchangedPod(given) ? *given.replaces : given;
    const auto* pod = entry.as<api::Pod>();
    if (pod == nullptr) continue;
    if (entry.replaces) departures.add(*entry.replaces->as<api::Pod>());
    if (entry.applied) continue;

    std::string owner = ownership.ownerOf(pod->metadata);
    const auto kept = unchanged.find(&entry);
    const ReplicaOf replica = kept == unchanged.end() ? ReplicaOf() : kept->second;
    if ((ownership.applied(owner) && replica.set == nullptr) || api::hasFinished(*pod)) {
      departures.add(*pod);
      continue;
    }
    const bool bound = !pod->spec->nodeName.empty();
    cluster.pods.push_back(
        {.outcome = {.ns = pod->metadata.ns,
                     .name = pod->metadata.name,
                     .owner = std::move(owner),
                     .position = pod->metadata.origin,
                     .status = bound ? PodStatus::kScheduled : PodStatus::kPending,
                     .alreadyRunning = bound,
                     .node = pod->spec->nodeName,
                     .converted = recordedConversion(*pod, inputs)},
         .spec = pod->spec.get(),
         .metadata = &pod->metadata,
         .entry = &entry,
         .status = &pod->status,
         .priority = pod->spec->priority.value_or(0),
         .podSet = replica.set,
         .gang = shared(replica.set ? inputs.gangOf(*replica.workload, *replica.set)
                                    : inputs.gangOf(entry))});
  }
  std::stable_partition(cluster.pods.begin(), cluster.pods.end(),
                        [](const Pod& pod) { return pod.outcome.alreadyRunning; });
  return departures;
}

}  // namespace

Claim& addClaim(const api::ResourceClaim& claim, Cluster& cluster) {
  Claim& added = cluster.claims.emplace_back(Claim{.name = claim.metadata.name,
                                                   .source = &claim.metadata,
                                                   .devices = &claim.devices,
                                                   .allocation = claim.allocation,
                                                   .idleness = claim.idleness});
  for (const auto& consumer : claim.reservedFor) added.reservedFor.push_back(consumer.name);
  cluster.claimsByName[qualifiedName(claim.metadata.ns, claim.metadata.name)] = &added;
  return added;
}

void keepExisting(const Inputs& inputs, Cluster& cluster) {
  const Departures departures = keepPods(inputs, cluster);
  for (const Inputs::Entry& entry : inputs.entries()) {
    if (entry.applied && !entry.replaces) continue;
    const api::ObjectMeta& metadata = entry.metadata();
    if (const auto* claimTemplate = entry.as<api::ResourceClaimTemplate>()) {
      cluster.templates[qualifiedName(metadata.ns, metadata.name)] = claimTemplate;
    }
    const auto* claim = entry.as<api::ResourceClaim>();
    if (claim == nullptr || departures.takes(metadata)) continue;

    Claim& kept = addClaim(*claim, cluster);
    const std::size_t left = std::erase_if(kept.reservedFor, [&](const std::string& pod) {
      return departures.pods.contains(qualifiedName(metadata.ns, pod));
    });
    if (left > 0 && kept.reservedFor.empty()) kept.allocation.reset();
  }
}

}  // namespace tranche::plan
