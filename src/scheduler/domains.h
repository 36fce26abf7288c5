#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/cluster_objects.h"
#include "scheduler/node_set.h"

namespace tranche::scheduler {

/// The topology domains of one label: the nodes that have the same value of it.
class Domains {
 public:
  Domains(std::span<const api::Node> nodes, std::string topologyKey);

  const std::string& topologyKey() const { return topologyKey_; }
  /// The nodes that have the label.
  const NodeSet& labelled() const { return labelled_; }
  std::optional<std::uint32_t> domainOf(std::size_t node) const { return domainOf_[node]; }
  /// The domain whose nodes have this value of the label.
  std::optional<std::uint32_t> find(const std::string& value) const;
  /// How many domains have one of these nodes.
  std::size_t countAmong(const NodeSet& nodes) const;

  void insertInto(NodeSet& set, std::uint32_t domain) const;
  void eraseFrom(NodeSet& set, std::uint32_t domain) const;

 private:
  /// A large domain such as a zone is quicker as a set, and a small one as a list.
  struct Domain {
    std::vector<std::size_t> list;
    std::optional<NodeSet> set;
  };

  std::string topologyKey_;
  std::vector<Domain> domains_;
  std::unordered_map<std::string, std::uint32_t> byValue_;
  std::vector<std::optional<std::uint32_t>> domainOf_;
  NodeSet labelled_;
  NodeSet alone_;                      ///< The nodes that have a domain to themselves.
  std::vector<std::uint32_t> shared_;  ///< The other domains.
};

/// A number of pods for each domain. The domains are kept grouped by that number, so a rule about
/// them costs one operation on a NodeSet for each distinct number, however many there are.
class DomainCounts {
 public:
  struct Level {
    std::size_t domains = 0;
    NodeSet nodes;
  };

  /// Only pods on `eligible` nodes count, if that is given. Both must outlive this.
  DomainCounts(const Domains& domains, const NodeSet* eligible);

  /// Counts a pod on the node, or with `times` -1 takes one away.
  void add(std::size_t node, int times);

  const Domains& domains() const { return *domains_; }
  /// By their number of pods. Domains with none are left out.
  const std::map<std::int64_t, Level>& levels() const { return levels_; }
  /// The nodes of the domains that have any pod.
  NodeSet occupied() const;
  /// How many domains have an eligible node.
  std::size_t eligibleDomains() const { return eligibleDomains_; }
  /// The fewest pods in any of those.
  std::int64_t minimum() const;

 private:
  const Domains* domains_;
  const NodeSet* eligible_;
  std::size_t eligibleDomains_;
  std::unordered_map<std::uint32_t, std::int64_t> counts_;  ///< None is zero.
  std::map<std::int64_t, Level> levels_;
};

}  // namespace tranche::scheduler
