#include "scheduler/domains.h"

#include <algorithm>
#include <utility>

namespace tranche::scheduler {
namespace {

constexpr std::size_t kMaxNodesInList = 32;

}  // namespace

Domains::Domains(std::span<const api::Node> nodes, std::string topologyKey)
    : topologyKey_(std::move(topologyKey)), domainOf_(nodes.size()) {
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const api::Labels& labels = nodes[node].metadata.labels;
    const auto label = labels.find(topologyKey_);
    if (label == labels.end()) continue;
    const auto [entry, isNew] = byValue_.try_emplace(label->second, domains_.size());
    if (isNew) domains_.emplace_back();
    domains_[entry->second].list.push_back(node);
    domainOf_[node] = entry->second;
    labelled_.insert(node);
  }
  for (std::uint32_t i = 0; i < domains_.size(); ++i) {
    Domain& domain = domains_[i];
    if (domain.list.size() == 1) {
      alone_.insert(domain.list.front());
    } else {
      shared_.push_back(i);
    }
    if (domain.list.size() <= kMaxNodesInList) continue;
    NodeSet& set = domain.set.emplace();
    for (const std::size_t node : std::exchange(domain.list, {})) set.insert(node);
  }
}

std::optional<std::uint32_t> Domains::find(const std::string& value) const {
  const auto found = byValue_.find(value);
  return found == byValue_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Domains::countAmong(const NodeSet& nodes) const {
  const auto isAmong = [&](std::size_t node) { return nodes.contains(node); };
  return (alone_ & nodes).size() + std::ranges::count_if(shared_, [&](std::uint32_t i) {
           const Domain& domain = domains_[i];
           return domain.set ? domain.set->intersects(nodes)
                             : std::ranges::any_of(domain.list, isAmong);
         });
}

void Domains::insertInto(NodeSet& set, std::uint32_t domain) const {
  const Domain& members = domains_[domain];
  if (members.set) set |= *members.set;
  for (const std::size_t node : members.list) set.insert(node);
}

void Domains::eraseFrom(NodeSet& set, std::uint32_t domain) const {
  const Domain& members = domains_[domain];
  if (members.set) set -= *members.set;
  for (const std::size_t node : members.list) set.erase(node);
}

DomainCounts::DomainCounts(const Domains& domains, const NodeSet* eligible)
    : domains_(&domains),
      eligible_(eligible),
      eligibleDomains_(domains.countAmong(eligible != nullptr ? *eligible : domains.labelled())) {}

void DomainCounts::add(std::size_t node, int times) {
  const std::optional<std::uint32_t> domain = domains_->domainOf(node);
  if (!domain || (eligible_ != nullptr && !eligible_->contains(node))) return;
  std::int64_t& count = counts_[*domain];
  if (const auto old = levels_.find(count); old != levels_.end()) {
    domains_->eraseFrom(old->second.nodes, *domain);
    if (--old->second.domains == 0) levels_.erase(old);
  }
  count += times;
  if (count == 0) {
    counts_.erase(*domain);
    return;
  }
  Level& level = levels_[count];
  ++level.domains;
  domains_->insertInto(level.nodes, *domain);
}

NodeSet DomainCounts::occupied() const {
  NodeSet nodes;
  for (const auto& [_, level] : levels_) nodes |= level.nodes;
  return nodes;
}

std::int64_t DomainCounts::minimum() const {
  return levels_.empty() || counts_.size() < eligibleDomains_ ? 0 : levels_.begin()->first;
}

}  // namespace tranche::scheduler
