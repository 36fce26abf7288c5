#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/text.h"
#include "scheduler/plugins/plugins.h"
#include "scheduler/topology.h"

namespace tranche::scheduler {
namespace {

using api::TopologySpreadConstraint;
using api::UnsatisfiableAction;

constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";

/// A constraint of one pod, and the pods that it counts.
struct Spread {
  const TopologySpreadConstraint* constraint = nullptr;
  PodSelector selector;
  const DomainCounts* counts = nullptr;
};

/// Nodes that have the same counts under every constraint so far.
struct SpreadGroup {
  double penalty = 0;
  NodeSet nodes;
};

/// The nodes whose pods count. They must have the label of each of `all`.
const NodeSet& eligibleNodes(const PodInfo& pod, const TopologySpreadConstraint& constraint,
                             std::span<const Spread> all, Topology& topology) {
  const api::PodSpec& spec = *pod.spec;
  const bool byAffinity = constraint.nodeAffinityPolicy == api::NodeInclusionPolicy::kHonor &&
                          (!spec.nodeSelector.empty() || spec.requiredNodeAffinity);
  const bool byTaints = constraint.nodeTaintsPolicy == api::NodeInclusionPolicy::kHonor;
  std::string name = fmt::format("spread {} {} {}", byAffinity, byTaints,
                                 fmt::ptr(byAffinity || byTaints ? pod.shape : nullptr));
  for (const Spread& each : all) name.append(" ").append(each.constraint->topologyKey);
  const NodeSet among = byAffinity ? node_affinity::mayMatch(spec, topology) : topology.allNodes();
  return topology.nodesWhere(name, among, [&](const api::Node& node) {
    const auto hasLabel = [&](const Spread& each) {
      return node.metadata.labels.contains(each.constraint->topologyKey);
    };
    return std::ranges::all_of(all, hasLabel) &&
           (!byAffinity || node_affinity::matches(spec, node.metadata)) &&
           (!byTaints || !taint_toleration::filter(spec, node));
  });
}

void narrowToPeers(const PodInfo& pod, PodSelector& selector) {
  // Unlike anywhere else in Kubernetes, an empty selector counts no pod here.
  if (selector.ignoresLabels()) selector.selectNothing();
  selector.requireNamespace(pod.ns);
  selector.skipTerminating();
}

std::vector<Spread> ownSpreads(const PodInfo& pod, UnsatisfiableAction action, Topology& topology) {
  std::vector<Spread> spreads;
  for (const TopologySpreadConstraint& constraint : pod.spec->topologySpreadConstraints) {
    if (constraint.whenUnsatisfiable != action) continue;
    PodSelector& selector = spreads.emplace_back(Spread{&constraint}).selector;
    selector.require(constraint.labelSelector);
    selector.requireLike(*pod.labels, constraint.matchLabelKeys, api::Requirement::Operator::kIn);
    narrowToPeers(pod, selector);
  }
  for (Spread& each : spreads) {
    each.counts = &topology.countsOf(each.selector, each.constraint->topologyKey,
                                     &eligibleNodes(pod, *each.constraint, spreads, topology));
  }
  return spreads;
}

/// For a pod with no constraint of its own. They count the pods that its Services and its
/// controller all select, and apply even to a node that lacks one of the labels.
std::vector<Spread> defaultSpreads(const PodInfo& pod, Topology& topology) {
  static const std::vector<TopologySpreadConstraint> kDefaults{
      {.maxSkew = 3, .topologyKey = std::string(kHostnameLabel)},
      {.maxSkew = 5, .topologyKey = "topology.kubernetes.io/zone"}};
  PodSelector selector;
  for (const PodSelector* service : topology.servicesSelecting(pod)) selector.require(*service);
  if (pod.controllerSelector != nullptr) selector.require(*pod.controllerSelector);
  if (selector.ignoresLabels()) return {};
  narrowToPeers(pod, selector);

  const NodeSet& eligible = eligibleNodes(pod, kDefaults.front(), {}, topology);
  std::vector<Spread> spreads;
  for (const TopologySpreadConstraint& constraint : kDefaults) {
    if (topology.domainsOf(constraint.topologyKey).labelled().empty()) continue;
    spreads.push_back(
        {&constraint, {}, &topology.countsOf(selector, constraint.topologyKey, &eligible)});
  }
  return spreads;
}

void excludeForSkew(const PodInfo& pod, const Spread& spread, const Topology& topology,
                    Exclusions& exclusions) {
  const TopologySpreadConstraint& constraint = *spread.constraint;
  const auto domains = static_cast<std::int64_t>(spread.counts->eligibleDomains());
  const bool tooFewDomains = domains < constraint.minDomains;
  const std::int64_t minimum = tooFewDomains ? 0 : spread.counts->minimum();
  const int self = topology.matches(spread.selector, pod) ? 1 : 0;
  for (const auto& [pods, level] : spread.counts->levels()) {
    if (pods + self - minimum <= constraint.maxSkew) continue;
    const std::string against =
        tooFewDomains ? fmt::format(
                            "the minimum counts as 0, since minDomains is {} and there are "
                            "only {}",
                            constraint.minDomains, domains)
                      : fmt::format("the emptiest has {}", minimum);
    exclusions.push_back(
        {{Rejection::Kind::kSkew,
          fmt::format("maxSkew {} of the pod's spread over {} (the domain has {} with {}, and {})",
                      constraint.maxSkew, constraint.topologyKey, counted(pods, "pod"),
                      spread.selector.labelsInWords(), against)},
         level.nodes});
  }
}

/// A pod weighs more the more domains there are to choose from.
double weightOfOnePod(const Domains& domains, const NodeSet& scored) {
  // The nodes without the label count as one more domain.
  const std::size_t choices =
      domains.topologyKey() == kHostnameLabel
          ? scored.size()
          : domains.countAmong(scored) + ((scored - domains.labelled()).empty() ? 0 : 1);
  return std::log(static_cast<double>(choices + 2));
}

std::vector<SpreadGroup> divideByCount(std::vector<SpreadGroup> groups, const Spread& spread,
                                       double weight) {
  std::vector<SpreadGroup> divided;
  for (SpreadGroup& group : groups) {
    const auto splitOff = [&](const NodeSet& nodes, std::int64_t pods) {
      if (!group.nodes.intersects(nodes)) return;
      const double penalty =
          static_cast<double>(pods) * weight + (spread.constraint->maxSkew - 1.0);
      divided.push_back({group.penalty + penalty, group.nodes & nodes});
      group.nodes -= nodes;
    };
    for (const auto& [pods, level] : spread.counts->levels()) splitOff(level.nodes, pods);
    splitOff(spread.counts->domains().labelled(), 0);
    if (!group.nodes.empty()) divided.push_back(std::move(group));
  }
  return divided;
}

}  // namespace

void pod_topology_spread::preFilter(const PodInfo& pod, Snapshot& snapshot,
                                    Exclusions& exclusions) {
  Topology& topology = snapshot.topology();
  for (const Spread& spread : ownSpreads(pod, UnsatisfiableAction::kDoNotSchedule, topology)) {
    exclusions.push_back({{Rejection::Kind::kNoTopologyLabel, spread.constraint->topologyKey},
                          topology.allNodes() - spread.counts->domains().labelled()});
    // A DaemonSet's pod has an affinity for its one node, which leaves nothing to compare with.
    const bool alone =
        pod.daemon && spread.constraint->nodeAffinityPolicy == api::NodeInclusionPolicy::kHonor;
    if (!alone) excludeForSkew(pod, spread, topology, exclusions);
  }
}

std::vector<ScoredNodes> pod_topology_spread::scoreAll(const PodInfo& pod, Snapshot& snapshot,
                                                       const NodeSet& feasible) {
  Topology& topology = snapshot.topology();
  const bool byDefault = pod.spec->topologySpreadConstraints.empty();
  const std::vector<Spread> spreads =
      byDefault ? defaultSpreads(pod, topology)
                : ownSpreads(pod, UnsatisfiableAction::kScheduleAnyway, topology);
  if (spreads.empty()) return {};

  NodeSet scored = feasible;
  for (const Spread& spread : spreads) {
    if (!byDefault) scored &= spread.counts->domains().labelled();
  }
  if (scored.empty()) return {};
  std::vector<SpreadGroup> groups{{0, scored}};
  for (const Spread& spread : spreads) {
    const double weight = weightOfOnePod(spread.counts->domains(), scored);
    groups = divideByCount(std::move(groups), spread, weight);
  }

  const auto rounded = [](const SpreadGroup& group) { return std::llround(group.penalty); };
  const std::int64_t lowest = rounded(*std::ranges::min_element(groups, {}, rounded));
  const std::int64_t highest = rounded(*std::ranges::max_element(groups, {}, rounded));
  std::vector<ScoredNodes> scores;
  for (SpreadGroup& group : groups) {
    const std::int64_t points = highest == 0
                                    ? kMaxNodeScore
                                    : kMaxNodeScore * (highest + lowest - rounded(group)) / highest;
    scores.push_back({static_cast<int>(points), std::move(group.nodes)});
  }
  if (NodeSet ignored = feasible - scored; !ignored.empty()) {
    scores.push_back({0, std::move(ignored)});
  }
  return scores;
}

}  // namespace tranche::scheduler
