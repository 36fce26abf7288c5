#include "pool/status.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "api/resource_list.h"
#include "base/text.h"
#include "gpu/names.h"
#include "pool/conditions.h"
#include "pool/defaults.h"
#include "pool/membership.h"
#include "pool/node_tally.h"
#include "pool/pool_class.h"
#include "pool/shape.h"

namespace tranche::pool {
namespace {

/// Of what one node says, so that none can make its pool's status too large to store.
constexpr std::size_t kMaxQuotedBytes = 400;

struct PoolTally {
  PoolStatus status;
  Observations seen;
  std::set<std::size_t> claims;  ///< By their place in the ClusterView.
};

std::string excerpt(std::string_view text) { return printable(text.substr(0, kMaxQuotedBytes)); }

bool isBehind(const NodeTally& node, const GPUPool& pool) {
  if (node.offeredAs && *node.offeredAs != pool.metadata.name) return true;
  if (!node.report) return false;
  const NodeReport& report = *node.report;
  const bool namesake =
      !report.poolUid.empty() && !pool.metadata.uid.empty() && report.poolUid != pool.metadata.uid;
  return report.pool != pool.metadata.name || namesake || report.generation < pool.generation;
}

void addReport(PoolTally& tally, std::string_view node, const NodeReport& report) {
  for (WaitingGpu gpu : report.waiting) {
    ++tally.status.gpusWaiting;
    if (tally.status.waiting.size() == kMaxListedWaiting) continue;
    gpu.name = excerpt(gpu.name);
    tally.status.waiting.push_back({std::string(node), std::move(gpu)});
  }
  for (const auto& [code, message, fix] : report.fallbacks) {
    auto& groups = code == toString(FindingCode::kGpuFeatureGateOff) ? tally.seen.gatesOff
                                                                     : tally.seen.otherFallbacks;
    groups[excerpt(message) + "." + (fix.empty() ? "" : " " + excerpt(fix))].push_back(node);
  }
}

void addNode(PoolTally& tally, const GPUPool& pool, std::string_view name,
             const dra::DeviceIndex& index) {
  // The driver names each pool of devices after its node.
  const dra::Pool* published = index.findPool(gpu::kDriverName, name);
  const NodeTally node = published ? tallyNode(*published) : NodeTally();
  PoolStatus& status = tally.status;
  ++status.nodes;
  status.gpus += node.gpus;
  status.gpusInUse += node.gpusInUse;
  for (const auto& [measure, amount] : node.capacity) {
    status.capacity[measure] += amount;
    status.allocated.try_emplace(measure);
  }
  for (const auto& [measure, amount] : node.allocated) status.allocated[measure] += amount;
  if (published && node.gpus > 0) {
    for (const auto& [device, allocations] : published->allocations) {
      for (const dra::Allocation& each : allocations) tally.claims.insert(each.claim);
    }
  }

  if (node.offeredAs == pool.metadata.name) tally.seen.offersGpus = true;
  if (node.otherDriver) tally.seen.onOtherDriver.push_back(name);
  if (node.report) {
    for (const UnhealthyGpu& gpu : node.report->unhealthy) {
      tally.seen.unhealthyGpus[excerpt(gpu.message)].push_back(name);
    }
  }
  if (isBehind(node, pool)) tally.seen.behind.push_back(name);
  if (node.report && node.report->pool == pool.metadata.name) addReport(tally, name, *node.report);
}

document::Node encodeAmounts(const api::ResourceList& amounts) {
  document::Mapping members;
  for (const auto& [name, amount] : amounts) members.push_back({name, amount.toString()});
  return members;
}

std::vector<BudgetStatus> busiestOf(std::vector<BudgetStatus> budgets, std::string_view pool) {
  std::erase_if(budgets, [pool](const BudgetStatus& each) { return each.pool != pool; });
  const auto load = [](const BudgetStatus& each) {
    return std::tuple(each.waitingPods, api::amountOf(each.used, "memory"));
  };
  std::ranges::stable_sort(budgets, std::greater(), load);
  if (budgets.size() > kMaxListedBudgets) budgets.resize(kMaxListedBudgets);
  return budgets;
}

document::Node encodeBudgets(const std::vector<BudgetStatus>& budgets) {
  document::Sequence items;
  for (const BudgetStatus& each : budgets) {
    items.emplace_back(document::Mapping{{"namespace", each.budget.ns},
                                         {"limits", encodeAmounts(limitsOf(each.budget))},
                                         {"used", encodeAmounts(each.used)},
                                         {"waiting", encodeAmounts(each.waiting)},
                                         {"waitingPods", each.waitingPods}});
  }
  return items;
}

document::Node encodeCondition(const Condition& condition, std::int64_t generation,
                               const document::Node& previous, std::string_view now) {
  const std::string_view status = condition.status ? "True" : "False";
  std::string_view since = now;
  for (const document::Node& old : previous["conditions"].items()) {
    if (old["type"].text() == condition.type && old["status"].text() == status) {
      since = old["lastTransitionTime"].text();
    }
  }
  return document::Mapping{{"type", condition.type},           {"status", status},
                           {"reason", condition.reason},       {"message", condition.message},
                           {"observedGeneration", generation}, {"lastTransitionTime", since}};
}

}  // namespace

api::ResourceList limitsOf(const Budget& budget) {
  api::ResourceList limits;
  if (budget.memory) limits["memory"] = *budget.memory;
  if (budget.compute) limits["compute"] = *budget.compute;
  if (budget.devices) limits["devices"] = *budget.devices;
  return limits;
}

std::vector<PoolStatus> statusesOf(const ClusterView& cluster) {
  dra::DeviceIndex index(cluster.slices);
  for (std::size_t i = 0; i < cluster.claims.size(); ++i) {
    if (const auto& allocation = cluster.claims[i]->allocation) index.add(*allocation, i);
  }
  std::map<std::string_view, const api::Node*> nodes;
  for (const api::Node* node : cluster.nodes) nodes[node->metadata.name] = node;

  std::map<const GPUPool*, PoolTally> tallies;
  for (const auto& [name, node] : nodes) {
    const auto selecting = poolsSelecting(cluster.pools, node->metadata.labels);
    if (selecting.empty()) continue;
    const GPUPool* owner = selecting.front();
    addNode(tallies[owner], *owner, name, index);
    for (const GPUPool* newer : std::span(selecting).subspan(1)) {
      tallies[newer].seen.lostTo[owner->metadata.name].push_back(name);
      tallies[owner].seen.keptFrom[newer->metadata.name].push_back(name);
    }
  }

  std::vector<PoolStatus> statuses;
  for (const GPUPool* pool : sortedByAge(cluster.pools)) {
    auto& [status, seen, claims] = tallies[pool];
    status.name = pool->metadata.name;
    status.observedGeneration = pool->generation;
    status.settings = settingsOf(*pool);
    status.claims = std::ssize(claims);
    status.conditions = conditionsOf(*pool, status, seen, cluster);
    if (cluster.budgets) status.budgets = busiestOf(*cluster.budgets, status.name);
    statuses.push_back(std::move(status));
  }
  return statuses;
}

document::Node encode(const PoolStatus& status, const document::Node& previous,
                      std::string_view now) {
  using document::Mapping;
  document::Sequence waiting;
  for (const auto& [node, gpu] : status.waiting) {
    waiting.emplace_back(Mapping{{"node", node},
                                 {"gpu", gpu.name},
                                 {"state", toString(gpu.state)},
                                 {"shape", excerpt(describe(gpu.shape))}});
  }
  document::Sequence conditions;
  for (const Condition& each : status.conditions) {
    conditions.push_back(encodeCondition(each, status.observedGeneration, previous, now));
  }
  const document::Node settings = encode(status.settings);
  document::Node tree = Mapping{{"observedGeneration", status.observedGeneration},
                                {"deviceClassName", className(status.name)},
                                {"sharing", settings["sharing"]},
                                {"mig", settings["mig"]},
                                {"scheduling", settings["scheduling"]},
                                {"idle", settings["idle"]},
                                {"nodes", status.nodes},
                                {"gpus", status.gpus},
                                {"gpusInUse", status.gpusInUse},
                                {"gpusWaiting", status.gpusWaiting},
                                {"claims", status.claims},
                                {"capacity", encodeAmounts(status.capacity)},
                                {"allocated", encodeAmounts(status.allocated)},
                                {"conditions", std::move(conditions)}};
  if (!waiting.empty()) tree.set("waiting", std::move(waiting));
  document::Node budgets = status.budgets ? encodeBudgets(*status.budgets) : previous["budgets"];
  if (!budgets.items().empty()) tree.set("budgets", std::move(budgets));
  return tree;
}

}  // namespace tranche::pool
