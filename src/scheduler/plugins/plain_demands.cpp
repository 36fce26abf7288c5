#include "scheduler/plugins/plain_demands.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>
#include <variant>

#include "allocator/node_view.h"
#include "scheduler/framework.h"

namespace tranche::scheduler {
namespace {

/// A search with no more ways to choose devices ends far within the limits on time and steps.
constexpr double kMostWaysToChoose = 100'000;
constexpr std::size_t kMostRecentModels = 32;

/// A capacity can be misspelled only if one side gives its name a domain.
template <typename Capacities>
bool namesDomain(const Capacities& capacities) {
  return std::ranges::any_of(
      capacities, [](const auto& each) { return each.first.find('/') != std::string::npos; });
}

/// Null unless the claim has one request, on no terms but selectors, amounts and tolerations.
const api::DeviceSubRequest* lonePlainRequest(const api::DeviceClaim& claim) {
  if (claim.requests.size() != 1 || !claim.constraints.empty()) return nullptr;
  const api::DeviceRequest& request = claim.requests.front();
  if (request.firstAvailable || request.alternatives.empty()) return nullptr;
  const api::DeviceSubRequest& exactly = request.alternatives.front();
  const bool plain = exactly.allocationMode == api::AllocationMode::kExactCount &&
                     exactly.count >= 1 &&
                     std::cmp_less_equal(exactly.count, api::kMaxAllocationResults) &&
                     !(exactly.capacity && namesDomain(*exactly.capacity));
  return plain ? &exactly : nullptr;
}

bool isPlainDevice(const allocator::Candidate& candidate) {
  const allocator::DeviceRecord& record = *candidate.record;
  return !record.slice->access.nodeName.empty() && record.device->consumesCounters.empty() &&
         !namesDomain(record.device->capacity);
}

/// Those of the class, and then the request's own. Any that is missing makes the allocator fail.
std::vector<dra::Selectors::Expression*> expressionsOf(const api::DeviceSubRequest& request,
                                                       const ClusterView& cluster,
                                                       dra::Selectors& cache) {
  const api::DeviceClass* deviceClass = nullptr;
  for (const api::DeviceClass& each : cluster.classes) {
    if (each.metadata.name == request.deviceClassName) deviceClass = &each;
  }
  if (deviceClass == nullptr) return {};
  std::vector<dra::Selectors::Expression*> expressions;
  for (const auto* selectors : {&deviceClass->selectors, &request.selectors}) {
    for (const api::DeviceSelector& selector : *selectors) {
      if (selector.expression) expressions.push_back(&cache.expression(*selector.expression));
    }
  }
  return expressions;
}

}  // namespace

PlainDemands::PlainDemands(const ClusterView& cluster, allocator::Allocator& allocator)
    : cluster_(cluster),
      allocator_(allocator),
      checksWrongDevice_(cluster.release.enabled(api::Gate::kConsumableCapacity) &&
                         allocator::fault(allocator::FaultId::kCapacityOfWrongDevice)
                             .affects(cluster.release.version())) {}

const Offer* PlainDemands::offerFor(const Demand& demand) {
  if (checksWrongDevice_ || demand.unallocated.size() != 1) return nullptr;
  const api::DeviceSubRequest* request = lonePlainRequest(*demand.unallocated.front());
  if (request == nullptr || !demand.shape->extendedClaim.requests.empty()) return nullptr;
  if (!std::exchange(sorted_, true)) sortNodes();
  if (request->count > 1 && std::pow(mostDevices_, request->count) > kMostWaysToChoose) {
    return nullptr;
  }

  Selection& selection = selectionOf(*request);
  const NodeSet& odd = selection.offer.odd;
  if (odd.empty()) return &selection.offer;
  const auto [known, isNew] = selection.plainByShape.try_emplace(demand.shape, true);
  bool& plain = known->second;
  for (auto node = odd.from(0); isNew && plain && node; node = odd.from(*node + 1)) {
    plain = filterNode(*demand.shape->spec, cluster_.nodes[*node]).has_value();
  }
  return plain ? &selection.offer : nullptr;
}

void PlainDemands::sortNodes() {
  for (std::size_t node = 0; node < cluster_.nodes.size(); ++node) {
    const allocator::NodeView& view = allocator_.viewOf(cluster_.nodes[node]);
    if (!view.incompletePool.empty() || !view.invalidPool.empty() ||
        !std::ranges::all_of(view.devices, isPlainDevice)) {
      odd_.insert(node);
      continue;
    }
    mostDevices_ = std::max(mostDevices_, view.devices.size());
    if (view.devices.size() > api::kMaxAllocationResults) {
      large_.push_back(node);
    } else {
      kinds_.add(node, view);
    }
  }
}

PlainDemands::Selection& PlainDemands::selectionOf(const api::DeviceSubRequest& request) {
  std::vector<std::string_view> key{request.deviceClassName};
  for (const api::DeviceSelector& selector : request.selectors) {
    key.push_back(selector.expression ? *selector.expression : std::string_view());
  }
  const auto [entry, isNew] = selections_.try_emplace(std::move(key));
  if (isNew) entry->second.offer = survey(request);
  return entry->second;
}

Offer PlainDemands::survey(const api::DeviceSubRequest& request) {
  dra::Selectors& cache = allocator_.selectors();
  const auto expressions = expressionsOf(request, cluster_, cache);
  const auto isSelected = [&](const allocator::Candidate& candidate) {
    return std::ranges::all_of(expressions, [&](dra::Selectors::Expression* each) {
      return cache.match(*each, *candidate.record) == dra::Match::kYes;
    });
  };
  // A request for all matching devices fails if a selector fails on any.
  api::DeviceClaim everyMatch;
  everyMatch.requests.emplace_back().alternatives.push_back(
      {.deviceClassName = request.deviceClassName,
       .selectors = request.selectors,
       .allocationMode = api::AllocationMode::kAll});
  const std::array<const api::DeviceClaim*, 1> probe{&everyMatch};

  Offer offer{.odd = odd_};
  Accepted accepted;
  const auto tryOne = [&](const NodeSet& alike) {
    const api::Node& node = cluster_.nodes[alike.from(0).value_or(0)];
    if (std::holds_alternative<allocator::Failed>(allocator_.allocate(node, probe).answer)) {
      offer.odd |= alike;
      return;
    }
    std::vector<bool> devices;
    std::ranges::transform(allocator_.viewOf(node).devices, std::back_inserter(devices),
                           isSelected);
    if (std::ranges::count(devices, true) > 0) offer.nodes |= alike;
    accepted[std::move(devices)] |= alike;
  };
  std::vector<cel::Selector> selectors;
  for (const dra::Selectors::Expression* each : expressions) {
    if (each->compiled) selectors.push_back(*each->compiled);
  }
  kinds_.forEach(selectors, tryOne);
  // Whether such a request is too large for one of these depends on more than selectors see.
  for (const std::size_t node : large_) tryOne(NodeSet::only(node));
  offer.nodes |= offer.odd;
  offer.model = modelOf(request, std::move(accepted));
  return offer;
}

const api::DeviceSubRequest* PlainDemands::modelOf(const api::DeviceSubRequest& request,
                                                   Accepted accepted) {
  for (const auto& [theirs, model] : recentModels_) {
    if (theirs == accepted) return model;
  }
  if (recentModels_.size() == kMostRecentModels) recentModels_.clear();
  return recentModels_.emplace_back(std::move(accepted), &request).second;
}

}  // namespace tranche::scheduler
