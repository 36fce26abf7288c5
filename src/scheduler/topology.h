#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "scheduler/domains.h"
#include "scheduler/pod_selector.h"

namespace tranche::scheduler {

class Snapshot;

/// An affinity or anti-affinity term that pods on the nodes have, and where those pods are.
struct PlacedTerm {
  PodSelector selector;
  /// What it adds to the score of a pod that it selects. Nothing for required anti-affinity.
  std::optional<std::int32_t> weight;
  DomainCounts owners;
  std::map<std::size_t, const PodInfo*> ownersById;  ///< Only for required anti-affinity.
};

/// What the plugins that look across nodes need to know, kept up to date as pods come and go.
///
/// kube-scheduler counts all pods again for each pod that it schedules. Here each distinct selector
/// is counted once, when it is first asked for. Pods and selectors find each other through an index
/// of labels, so a new pod touches only the counts that may include it.
class Topology {
 public:
  explicit Topology(const Snapshot& snapshot);

  /// Counts a pod on the node, or with `times` -1 takes it away.
  void count(const PodInfo& pod, std::size_t node, int times);

  const NodeSet& allNodes() const { return allNodes_; }
  const Domains& domainsOf(const std::string& topologyKey);
  /// The nodes whose label has one of these values, or all nodes if that label may change.
  NodeSet mayHaveLabel(const std::string& key, std::span<const std::string> values);
  NodeSet nodesNamed(std::span<const std::string> names) const;
  /// Says that this label, unlike the others, changes while pods are placed.
  void expectChanges(std::string key) { changingLabels_.insert(std::move(key)); }
  /// Those of `among` that pass `test`, which runs only the first time that `name` is given. Equal
  /// sets have one address.
  const NodeSet& nodesWhere(const std::string& name, const NodeSet& among,
                            const std::function<bool(const api::Node&)>& test);

  bool matches(const PodSelector& selector, const PodInfo& pod) const;
  /// The selected pods in each domain. `eligible`, if given, must come from nodesWhere().
  const DomainCounts& countsOf(const PodSelector& selector, const std::string& topologyKey,
                               const NodeSet* eligible = nullptr);
  /// The terms of other pods that select this one.
  std::vector<const PlacedTerm*> termsSelecting(const PodInfo& pod) const;
  /// Whether any pod that has been on a node has an affinity or anti-affinity term.
  bool hasTerms() const { return !terms_.empty(); }
  /// The selectors of the Services that select this pod.
  std::vector<const PodSelector*> servicesSelecting(const PodInfo& pod) const;

 private:
  struct Counter {
    PodSelector selector;
    DomainCounts counts;
  };
  struct KnownPod {
    const PodInfo* pod = nullptr;
    std::optional<std::size_t> node;
    const api::Labels* indexedBy = nullptr;  ///< A pod may come back with other labels.
  };
  /// By the keys of PodSelector, the places in a list of whatever may match.
  using Index = std::unordered_map<std::size_t, std::vector<std::size_t>>;

  PodSelector::IndexKeys rarestKeys(const PodSelector& selector, const Index& selectors) const;
  void indexPods();
  void notePod(const PodInfo& pod, std::optional<std::size_t> node);
  void countTerm(const PodInfo& pod, const api::PodAffinityTerm& term,
                 std::optional<std::int32_t> weight, std::size_t node, int times);

  const Snapshot& snapshot_;
  NodeSet allNodes_;
  NamespaceLabels namespaces_;
  std::map<std::string, Domains> domains_;
  std::set<std::string> changingLabels_;
  std::unordered_multimap<std::size_t, NodeSet> nodeSets_;  ///< By a hash of their members.
  std::unordered_map<std::string, const NodeSet*> nodeSetsByName_;

  /// Pods are indexed only once there is a counter, which many plans never have.
  std::vector<KnownPod> pods_;
  std::unordered_map<const PodInfo*, std::size_t> placeOfPod_;
  Index podIndex_;

  std::deque<Counter> counters_;
  std::unordered_map<std::string, std::size_t> placeOfCounter_;
  Index counterIndex_;

  std::deque<PlacedTerm> terms_;
  std::unordered_map<std::string, std::size_t> placeOfTerm_;
  Index termIndex_;

  std::vector<PodSelector> services_;
  Index serviceIndex_;
};

}  // namespace tranche::scheduler
