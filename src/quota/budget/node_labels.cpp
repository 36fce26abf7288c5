#include "quota/budget/node_labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "api/lifecycle.h"
#include "gpu/digest.h"
#include "pool/membership.h"
#include "quota/budget/gate.h"
#include "scheduler/plugins/plugins.h"

namespace tranche::quota::budget {
namespace {

/// A label's value has 63 characters, of which the digest and its hyphen take 17.
constexpr std::size_t kLongestNameInLabel = 46;

using LabelValue = std::optional<std::string>;

LabelValue valueOfLabel(const api::Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? LabelValue() : found->second;
}

void setLabel(api::Labels& labels, std::string_view key, const LabelValue& value) {
  labels.erase(std::string(key));
  if (value) labels.emplace(key, *value);
}

/// All that decides which node is in which pool.
std::string membershipAsText(std::span<const pool::GPUPool* const> pools) {
  std::string text;
  for (const pool::GPUPool* pool : pools) {
    text += pool->metadata.name + ":";
    for (const auto& [key, value] : pool->nodeSelector.matchLabels) {
      text += fmt::format("{}={},", key, value);
    }
    for (const api::Requirement& each : pool->nodeSelector.matchExpressions) {
      text += fmt::format("{} {} {},", each.key, static_cast<int>(each.op),
                          fmt::join(each.values, " "));
    }
    text += ";";
  }
  return text;
}

/// Gives the label the first of these values that the most pods accept: `wanted`, the present one,
/// none, and those that the pods select. The last restore a label that was taken from under a pod.
void relabelAround(std::span<const api::PodSpec* const> pods, std::string_view key,
                   const LabelValue& wanted, api::ObjectMeta& node) {
  std::vector<LabelValue> values{wanted, valueOfLabel(node.labels, key), std::nullopt};
  for (const api::PodSpec* pod : pods) values.push_back(valueOfLabel(pod->nodeSelector, key));
  const auto accepting = [&](const LabelValue& value) {
    setLabel(node.labels, key, value);
    return std::ranges::count_if(
        pods, [&](const auto* pod) { return scheduler::node_affinity::matches(*pod, node); });
  };
  setLabel(node.labels, key, *std::ranges::max_element(values, {}, accepting));
}

}  // namespace

api::ByName<std::string> budgetsLabelsOf(std::span<const pool::GPUPool> pools) {
  const std::vector<const pool::GPUPool*> present = pool::sortedByAge(pools);
  const std::uint64_t membership = gpu::digest(membershipAsText(present));
  api::ByName<std::string> labels;
  for (const pool::GPUPool* pool : present) {
    if (pool->budgets.empty()) continue;
    std::set<std::string_view> namespaces;
    for (const pool::Budget& budget : pool->budgets) namespaces.insert(budget.ns);
    const std::string& name = pool->metadata.name;
    const std::string state = fmt::format("{} {} {}", membership, name, fmt::join(namespaces, " "));
    labels[name] = fmt::format("{:.{}}-{:016x}", name, kLongestNameInLabel, gpu::digest(state));
  }
  return labels;
}

bool selectsByPool(const api::PodSpec& pod) {
  if (pod.nodeSelector.contains(kPoolLabel)) return true;
  if (!pod.requiredNodeAffinity) return false;
  const auto ours = [](const auto& each) {
    return each.key == kPoolLabel || each.key == kBudgetsLabel;
  };
  return std::ranges::any_of(pod.requiredNodeAffinity->nodeSelectorTerms, [&](const auto& term) {
    return std::ranges::any_of(term.matchExpressions, ours);
  });
}

NodeLabeller::NodeLabeller(std::span<const pool::GPUPool> pools,
                           std::span<const api::Pod* const> pods)
    : pools_(pools), budgetsLabels_(budgetsLabelsOf(pools)) {
  for (const api::Pod* pod : pods) {
    if (api::hasFinished(*pod) || !selectsByPool(*pod->spec)) continue;
    if (!pod->spec->nodeName.empty() || pod->metadata.annotations.contains(kChargedAnnotation)) {
      podsByNode_[pod->spec->nodeName].push_back(pod->spec.get());
    }
  }
}

api::Labels NodeLabeller::labelsOf(const api::ObjectMeta& node, const pool::GPUPool* pool) const {
  const auto bound = podsByNode_.find(node.name);
  const Specs none;
  const Specs& pods = bound == podsByNode_.end() ? none : bound->second;
  api::ObjectMeta relabelled{.name = node.name, .labels = node.labels};

  const LabelValue name = pool ? LabelValue(pool->metadata.name) : std::nullopt;
  relabelAround(pods, kPoolLabel, name, relabelled);
  if (awaitedAsItIs(node, relabelled)) relabelled.labels = node.labels;
  relabelAround(pods, kBudgetsLabel, valueOfLabel(budgetsLabels_, name.value_or("")), relabelled);
  return relabelled.labels;
}

bool NodeLabeller::awaitedAsItIs(const api::ObjectMeta& node,
                                 const api::ObjectMeta& relabelled) const {
  const LabelValue present = valueOfLabel(node.labels, kPoolLabel);
  const auto pending = podsByNode_.find("");
  if (!present || pool::findPool(pools_, *present) || pending == podsByNode_.end()) return false;
  return std::ranges::any_of(pending->second, [&](const api::PodSpec* pod) {
    return scheduler::node_affinity::matches(*pod, node) &&
           !scheduler::node_affinity::matches(*pod, relabelled);
  });
}

}  // namespace tranche::quota::budget
