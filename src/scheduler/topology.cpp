#include "scheduler/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/store.h"
#include "scheduler/snapshot.h"

namespace tranche::scheduler {
namespace {

/// InterPodAffinity's `hardPodAffinityWeight`: a pod's required affinity also attracts the pods
/// that it selects.
constexpr std::int32_t kHardPodAffinityWeight = 1;

/// What the index has under any of the keys, once each and in order.
template <typename Index>
std::vector<std::size_t> lookUp(const Index& index, const PodSelector::IndexKeys& keys) {
  std::vector<std::size_t> places;
  for (const std::size_t key : keys) {
    const auto found = index.find(key);
    if (found == index.end()) continue;
    places.insert(places.end(), found->second.begin(), found->second.end());
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

template <typename Index>
void enter(std::size_t place, const PodSelector::IndexKeys& keys, Index& index) {
  for (const std::size_t key : keys) index[key].push_back(place);
}

}  // namespace

Topology::Topology(const Snapshot& snapshot)
    : snapshot_(snapshot), allNodes_(NodeSet::firstN(snapshot.size())) {
  const ClusterView& cluster = snapshot.cluster();
  for (const api::Namespace* each : cluster.namespaces) {
    api::Labels& labels = namespaces_[each->metadata.name] = each->metadata.labels;
    labels["kubernetes.io/metadata.name"] = each->metadata.name;
  }
  if (cluster.store == nullptr) return;
  for (const auto& [_, service] : cluster.store->services) {
    if (service.selector.empty()) continue;
    PodSelector selector;
    selector.requireNamespace(service.metadata.ns);
    selector.require(api::LabelSelector{.matchLabels = service.selector});
    enter(services_.size(), rarestKeys(selector, serviceIndex_), serviceIndex_);
    services_.push_back(std::move(selector));
  }
}

void Topology::count(const PodInfo& pod, std::size_t node, int times) {
  const api::PodSpec& spec = *pod.spec;
  for (const api::PodAffinityTerm& term : spec.podAntiAffinity.required) {
    countTerm(pod, term, std::nullopt, node, times);
  }
  for (const api::PodAffinityTerm& term : spec.podAffinity.required) {
    countTerm(pod, term, kHardPodAffinityWeight, node, times);
  }
  for (const auto& [weight, term] : spec.podAffinity.preferred) {
    countTerm(pod, term, weight, node, times);
  }
  for (const auto& [weight, term] : spec.podAntiAffinity.preferred) {
    countTerm(pod, term, -std::max(weight, 0), node, times);
  }

  if (counters_.empty()) return;
  notePod(pod, times > 0 ? std::optional(node) : std::nullopt);
  for (const std::size_t place : lookUp(counterIndex_, PodSelector::indexKeysOf(pod))) {
    Counter& counter = counters_[place];
    if (matches(counter.selector, pod)) counter.counts.add(node, times);
  }
}

const Domains& Topology::domainsOf(const std::string& topologyKey) {
  return domains_.try_emplace(topologyKey, snapshot_.cluster().nodes, topologyKey).first->second;
}

NodeSet Topology::mayHaveLabel(const std::string& key, std::span<const std::string> values) {
  if (changingLabels_.contains(key)) return allNodes_;
  const Domains& domains = domainsOf(key);
  NodeSet nodes;
  for (const std::string& value : values) {
    if (const auto domain = domains.find(value)) domains.insertInto(nodes, *domain);
  }
  return nodes;
}

NodeSet Topology::nodesNamed(std::span<const std::string> names) const {
  NodeSet nodes;
  for (const std::string& name : names) {
    if (const auto node = snapshot_.findNode(name)) nodes.insert(*node);
  }
  return nodes;
}

const NodeSet& Topology::nodesWhere(const std::string& name, const NodeSet& among,
                                    const std::function<bool(const api::Node&)>& test) {
  const NodeSet*& known = nodeSetsByName_[name];
  if (known != nullptr) return *known;
  NodeSet nodes;
  std::size_t hash = 0;
  for (const std::size_t node : among.members()) {
    if (!test(snapshot_.cluster().nodes[node])) continue;
    nodes.insert(node);
    hash = hash * 1'000'003 + node;
  }
  for (auto [it, end] = nodeSets_.equal_range(hash); it != end; ++it) {
    if (it->second == nodes) return *(known = &it->second);
  }
  return *(known = &nodeSets_.emplace(hash, std::move(nodes))->second);
}

bool Topology::matches(const PodSelector& selector, const PodInfo& pod) const {
  return selector.matches(pod, namespaces_);
}

const DomainCounts& Topology::countsOf(const PodSelector& selector, const std::string& topologyKey,
                                       const NodeSet* eligible) {
  const Domains& domains = domainsOf(topologyKey);
  const auto [entry, isNew] = placeOfCounter_.try_emplace(
      fmt::format("{} {} {}", fmt::ptr(&domains), fmt::ptr(eligible), selector.key()),
      counters_.size());
  if (!isNew) return counters_[entry->second].counts;

  if (counters_.empty()) indexPods();
  const PodSelector::IndexKeys keys = rarestKeys(selector, counterIndex_);
  enter(entry->second, keys, counterIndex_);
  DomainCounts& counts = counters_.emplace_back(Counter{selector, {domains, eligible}}).counts;
  for (const std::size_t place : lookUp(podIndex_, keys)) {
    const KnownPod& known = pods_[place];
    if (known.node && matches(selector, *known.pod)) counts.add(*known.node, 1);
  }
  return counts;
}

std::vector<const PlacedTerm*> Topology::termsSelecting(const PodInfo& pod) const {
  std::vector<const PlacedTerm*> terms;
  if (terms_.empty()) return terms;
  for (const std::size_t place : lookUp(termIndex_, PodSelector::indexKeysOf(pod))) {
    const PlacedTerm& term = terms_[place];
    if (!term.owners.levels().empty() && matches(term.selector, pod)) terms.push_back(&term);
  }
  return terms;
}

std::vector<const PodSelector*> Topology::servicesSelecting(const PodInfo& pod) const {
  std::vector<const PodSelector*> selectors;
  if (services_.empty()) return selectors;
  for (const std::size_t place : lookUp(serviceIndex_, PodSelector::indexKeysOf(pod))) {
    if (matches(services_[place], pod)) selectors.push_back(&services_[place]);
  }
  return selectors;
}

/// A label that all of a chart's workloads share would make each of their pods try every selector.
PodSelector::IndexKeys Topology::rarestKeys(const PodSelector& selector,
                                            const Index& selectors) const {
  const auto entries = [&](const PodSelector::IndexKeys& keys) {
    std::size_t total = 0;
    for (const Index* index : {&selectors, &podIndex_}) {
      for (const std::size_t key : keys) {
        if (const auto found = index->find(key); found != index->end()) {
          total += found->second.size();
        }
      }
    }
    return total;
  };
  const std::vector<PodSelector::IndexKeys> choices = selector.possibleIndexKeys();
  return *std::ranges::min_element(choices, {}, entries);
}

void Topology::indexPods() {
  for (std::size_t node = 0; node < snapshot_.size(); ++node) {
    for (const PodInfo* pod : snapshot_.nodeInfo(node).pods()) notePod(*pod, node);
  }
}

void Topology::notePod(const PodInfo& pod, std::optional<std::size_t> node) {
  const auto [entry, isNew] = placeOfPod_.try_emplace(&pod, pods_.size());
  if (isNew) pods_.push_back({&pod});
  KnownPod& known = pods_[entry->second];
  known.node = node;
  if (std::exchange(known.indexedBy, pod.labels) != pod.labels) {
    enter(entry->second, PodSelector::indexKeysOf(pod), podIndex_);
  }
}

void Topology::countTerm(const PodInfo& pod, const api::PodAffinityTerm& term,
                         std::optional<std::int32_t> weight, std::size_t node, int times) {
  PodSelector selector = PodSelector::of(term, pod);
  const Domains& domains = domainsOf(term.topologyKey);
  const auto [entry, isNew] =
      placeOfTerm_.try_emplace(fmt::format("{} {} {} {}", fmt::ptr(&domains), weight.has_value(),
                                           weight.value_or(0), selector.key()),
                               terms_.size());
  if (isNew) {
    enter(entry->second, rarestKeys(selector, termIndex_), termIndex_);
    terms_.push_back({std::move(selector), weight, {domains, nullptr}});
  }
  PlacedTerm& placed = terms_[entry->second];
  placed.owners.add(node, times);
  if (weight) return;
  if (times > 0) {
    placed.ownersById[pod.id] = &pod;
  } else {
    placed.ownersById.erase(pod.id);
  }
}

}  // namespace tranche::scheduler
