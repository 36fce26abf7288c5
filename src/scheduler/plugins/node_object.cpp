// The plugins that look only at the Node object.

#include <algorithm>

#include "api/matching.h"
#include "scheduler/plugins/plugins.h"
#include "scheduler/topology.h"

namespace tranche::scheduler {
namespace {

/// The first entry of the pod's node selector that the node lacks, or null.
const api::Labels::value_type* missingLabel(const api::PodSpec& pod, const api::ObjectMeta& node) {
  for (const auto& wanted : pod.nodeSelector) {
    const auto label = node.labels.find(wanted.first);
    if (label == node.labels.end() || label->second != wanted.second) return &wanted;
  }
  return nullptr;
}

bool matchesRequiredAffinity(const api::PodSpec& pod, const api::ObjectMeta& node) {
  return !pod.requiredNodeAffinity || api::matches(*pod.requiredNodeAffinity, node);
}

NodeSet mayMatchTerm(const api::NodeSelectorTerm& term, Topology& topology) {
  using enum api::Requirement::Operator;
  NodeSet nodes = topology.allNodes();
  for (const api::Requirement& test : term.matchExpressions) {
    if (test.op == kIn) nodes &= topology.mayHaveLabel(test.key, test.values);
  }
  for (const api::Requirement& test : term.matchFields) {
    if (test.op == kIn) nodes &= topology.nodesNamed(test.values);
  }
  return nodes;
}

}  // namespace

std::optional<Rejection> node_unschedulable::filter(const api::PodSpec& pod,
                                                    const api::Node& node) {
  if (!node.unschedulable ||
      api::tolerates(pod.tolerations,
                     {.key = "node.kubernetes.io/unschedulable", .effect = "NoSchedule"})) {
    return std::nullopt;
  }
  return Rejection{Rejection::Kind::kCordoned};
}

std::optional<Rejection> node_name::filter(const api::PodSpec& pod, const api::Node& node) {
  if (pod.nodeName.empty() || pod.nodeName == node.metadata.name) return std::nullopt;
  return Rejection{Rejection::Kind::kNodeName};
}

std::optional<Rejection> taint_toleration::filter(const api::PodSpec& pod, const api::Node& node) {
  for (const api::Taint& taint : node.taints) {
    if (taint.effect == "PreferNoSchedule" || api::tolerates(pod.tolerations, taint)) continue;
    const std::string value = taint.value.empty() ? "" : "=" + taint.value;
    return Rejection{Rejection::Kind::kTaint, taint.key + value + ":" + taint.effect};
  }
  return std::nullopt;
}

int taint_toleration::score(const ScoreInput& input) {
  const auto counts = [&](const api::Taint& taint) {
    return taint.effect == "PreferNoSchedule" &&
           !api::tolerates(input.shape.spec->tolerations, taint);
  };
  return static_cast<int>(std::ranges::count_if(input.node.node().taints, counts));
}

bool node_affinity::matches(const api::PodSpec& pod, const api::ObjectMeta& node) {
  return missingLabel(pod, node) == nullptr && matchesRequiredAffinity(pod, node);
}

NodeSet node_affinity::mayMatch(const api::PodSpec& pod, Topology& topology) {
  NodeSet nodes;
  if (pod.requiredNodeAffinity) {
    for (const api::NodeSelectorTerm& term : pod.requiredNodeAffinity->nodeSelectorTerms) {
      nodes |= mayMatchTerm(term, topology);
    }
  } else {
    nodes = topology.allNodes();
  }
  for (const auto& [key, value] : pod.nodeSelector) {
    nodes &= topology.mayHaveLabel(key, {&value, 1});
  }
  return nodes;
}

std::optional<Rejection> node_affinity::filter(const api::PodSpec& pod, const api::Node& node) {
  if (const auto* label = missingLabel(pod, node.metadata)) {
    return Rejection{Rejection::Kind::kNodeSelector, label->first + "=" + label->second};
  }
  if (matchesRequiredAffinity(pod, node.metadata)) return std::nullopt;
  return Rejection{Rejection::Kind::kNodeAffinity};
}

int node_affinity::score(const ScoreInput& input) {
  const auto* terms = input.shape.preferences;
  return terms == nullptr ? 0 : input.node.weightOf(*terms);
}

}  // namespace tranche::scheduler
