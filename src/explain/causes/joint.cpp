#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "allocator/device.h"
#include "base/text.h"
#include "cel/attribute_expression.h"
#include "dra/selectors.h"
#include "explain/causes/causes.h"
#include "explain/causes/converted.h"
#include "explain/words.h"

namespace tranche::explain {
namespace {

/// The usable node with the most of the devices, and those.
std::pair<std::size_t, Devices> richestNode(const Inquiry& inquiry, const Devices& devices) {
  std::map<std::size_t, Devices> byNode;
  for (const std::size_t node : inquiry.usableNodesOf(devices)) byNode[node];
  for (const DeviceInfo* device : devices) {
    for (const std::size_t node : device->nodes) {
      if (const auto entry = byNode.find(node); entry != byNode.end()) {
        entry->second.push_back(device);
      }
    }
  }
  return *std::ranges::max_element(byNode, {},
                                   [](const auto& entry) { return entry.second.size(); });
}

std::int64_t mostThatFit(const Shortfall& at, std::size_t node, std::int64_t atMost) {
  api::DeviceClaim claim = at.subRequest.alone();
  api::DeviceSubRequest& spec = claim.requests[0].alternatives[0];
  spec.allocationMode = api::AllocationMode::kExactCount;
  spec.count = std::min<std::int64_t>(atMost, api::kMaxAllocationResults);
  while (spec.count > 0 && !at.inquiry.fits(node, {&claim, 1})) --spec.count;
  return spec.count;
}

void proposeCount(const Shortfall& at, std::int64_t count, Diagnosis& diagnosis) {
  if (count == 0) return;
  if (at.subRequest.converted())
    return proposeWrittenCount(*at.subRequest.converted(), count, diagnosis);
  const bool all = at.subRequest.spec().allocationMode == api::AllocationMode::kAll;
  const std::string less =
      fmt::format("{} instead of {}", counted(count, "device"),
                  all ? "all that match" : std::to_string(at.subRequest.spec().count));
  at.subRequest.propose(diagnosis,
                        {.text = fmt::format("Set {}count to {}.",
                                             all ? "allocationMode to ExactCount and " : "", count),
                         .less = less},
                        [count](api::DeviceSubRequest& spec) {
                          spec.allocationMode = api::AllocationMode::kExactCount;
                          spec.count = count;
                        });
  if (at.subRequest.claim != nullptr) return;
  for (const auto& entry : at.inquiry.demand().shape->requests.others) {
    if (!at.inquiry.snapshot().extended().mapped(entry.first)) continue;
    diagnosis.remedies.push_back(
        {.text = fmt::format("Ask for {} of {}.", count, entry.first),
         .position = at.subRequest.spec().origin,
         .edit = limitResource(at.inquiry.pod(), entry.first, Quantity(count)),
         .less = less});
  }
}

void noteHolders(const Inquiry& inquiry, const Devices& devices, Diagnosis& diagnosis) {
  if (inquiry.vacant()) return;
  diagnosis.allocations = allocationsOf(devices);
  if (!diagnosis.allocations.empty())
    diagnosis.text += "; other matching devices are held by " + holderNames(diagnosis.allocations);
}

/// Each device once, in the order of the snapshot.
Devices unionOf(const std::vector<const Sifted*>& requests, Devices Sifted::*which) {
  Devices devices;
  for (const Sifted* each : requests) {
    devices.insert(devices.end(), (each->*which).begin(), (each->*which).end());
  }
  std::ranges::sort(devices, {}, &DeviceInfo::index);
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  return devices;
}

bool covers(const api::DeviceConstraint& constraint, const SubRequest& subRequest) {
  return constraint.requests.empty() ||
         std::ranges::count(constraint.requests, subRequest.parent().name) > 0 ||
         std::ranges::count(constraint.requests, subRequest.name()) > 0;
}

/// "pci0000:00 (2 devices) and pci0000:20 (1 device)". Empty if no device has the attribute.
std::string attributeValues(const Inquiry& inquiry, const Sifted& request,
                            const std::string& attribute) {
  std::map<std::string, std::size_t> counts;
  const auto& derivedAttributes = request.subRequest.spec().derivedAttributes;
  const auto derived =
      std::ranges::find(derivedAttributes, attribute, &api::DerivedAttribute::name);
  if (derived == derivedAttributes.end()) {
    for (const DeviceInfo* each : request.survivors) {
      const auto* value = allocator::findAttribute(*each->slice, *each->device, attribute);
      if (value != nullptr) ++counts[plainValue(*value)];
    }
  } else if (const auto expression = cel::AttributeExpression::compile(
                 derived->expression, inquiry.cluster().release.celFeatures(),
                 cel::Environment::kStoredExpressions)) {
    for (const DeviceInfo* each : request.survivors) {
      const auto value = expression->evaluate(dra::factsOf({each->slice, each->device}));
      if (value) ++counts[plainValue(*value)];
    }
  }
  std::vector<std::string> values;
  values.reserve(counts.size());
  for (const auto& [value, count] : counts)
    values.push_back(
        fmt::format("{} ({})", value, counted(static_cast<std::int64_t>(count), "device")));
  return listed(values);
}

std::optional<std::string> attributeMeant(const Devices& devices, const std::string& attribute) {
  const std::size_t slash = attribute.find('/');
  const std::optional<Read> meant = nearMiss(
      {Read::Kind::kAttribute, attribute.substr(0, slash), attribute.substr(slash + 1)}, devices);
  if (!meant || meant->kind != Read::Kind::kAttribute) return std::nullopt;
  return meant->domain + '/' + meant->name;
}

/// Conversion asks for several GPUs by a request for each, and a constraint that keeps them apart.
Diagnosis whyTooFewGpus(const Inquiry& inquiry, const Want& want, std::vector<Sifted>& sifted) {
  std::vector<const Sifted*> requests;
  for (const Sifted& each : sifted) {
    if (each.subRequest.claim == want.claim) requests.push_back(&each);
  }
  std::map<std::size_t, std::int64_t> gpusOn;
  std::int64_t most = 0;
  for (const DeviceInfo* device : unionOf(requests, &Sifted::survivors)) {
    for (const std::size_t node : device->nodes) most = std::max(most, ++gpusOn[node]);
  }
  const std::int64_t needed = std::ssize(want.devices->requests);
  Diagnosis diagnosis{inquiry.shortage(gpusOn.size() > 1),
                      fmt::format("it asks for {} different GPUs on one node, and no node has more "
                                  "than {} that the pod could use",
                                  needed, std::min(most, needed - 1))};
  noteHolders(inquiry, unionOf(requests, &Sifted::suitable), diagnosis);
  proposeWrittenCount(*want.claim->converted, std::min(most, needed - 1), diagnosis);
  return diagnosis;
}

Diagnosis whyConstraintFails(const Inquiry& inquiry, const Want& want, std::size_t index,
                             std::vector<Sifted>& sifted) {
  if (want.claim != nullptr && want.claim->converted != nullptr) {
    return whyTooFewGpus(inquiry, want, sifted);
  }
  const api::DeviceConstraint& constraint = want.devices->constraints[index];
  const bool match = constraint.kind == api::DeviceConstraint::Kind::kMatchAttribute;
  const std::string label =
      fmt::format("{} {}", match ? "matchAttribute" : "distinctAttribute", constraint.attribute);
  const auto isCovered = [&](const Sifted& each) {
    return each.subRequest.claim == want.claim && covers(constraint, each.subRequest) &&
           !each.diagnosis;
  };
  const auto change = [&](const std::function<void(std::vector<api::DeviceConstraint>&)>& edit) {
    return editClaim(*want.claim, [spec = want.devices, edit](api::DeviceClaim& claim) {
      if (claim == *spec) edit(claim.constraints);
    });
  };

  Diagnosis diagnosis{inquiry.shortage(true)};
  std::vector<const Sifted*> covered;
  std::vector<std::string> clauses;
  for (Sifted& each : sifted) {
    if (!isCovered(each)) continue;
    const std::string values = attributeValues(inquiry, each, constraint.attribute);
    const auto meant =
        values.empty() ? attributeMeant(each.survivors, constraint.attribute) : std::nullopt;
    std::string detail =
        fmt::format("needs {} of the {}, {}",
                    each.funnel.needed == 0 ? "all" : std::to_string(each.funnel.needed),
                    countedDevices(each.survivors),
                    values.empty() ? "none of which has that attribute"
                                   : "on which the attribute is " + values);
    if (meant) detail += fmt::format(", but {} is published", *meant);
    each.funnel.steps.push_back({"constraint", "that meet " + label, 0, "it " + detail});
    clauses.push_back(fmt::format("request {} {}", each.subRequest.name(), detail));
    covered.push_back(&each);
    if (meant) {
      diagnosis.remedies.push_back(
          {fmt::format("In the constraint, replace {} with {}.", constraint.attribute, *meant),
           constraint.origin,
           change([index, meant](auto& constraints) { constraints[index].attribute = *meant; }),
           "constraint"});
    }
  }
  clauses.resize(std::min<std::size_t>(clauses.size(), 4));
  diagnosis.text =
      fmt::format("no choice of devices on one node meets {}; {}", label, join(clauses, "; "));
  noteHolders(inquiry, unionOf(covered, &Sifted::suitable), diagnosis);
  diagnosis.remedies.push_back(
      {fmt::format("Remove the constraint {}.", label), constraint.origin,
       change([at = static_cast<std::ptrdiff_t>(index)](auto& constraints) {
         constraints.erase(constraints.begin() + at);
       }),
       "constraint"});
  return diagnosis;
}

std::string whatItNeeds(const Inquiry& inquiry, const Sifted& request) {
  std::vector<std::string> amounts;
  for (const auto& [name, amount] :
       request.subRequest.spec().capacity.value_or(api::ResourceList())) {
    Quantity most;
    for (const DeviceInfo* each : request.survivors) {
      most = std::max(most,
                      inquiry.vacant() ? each->device->capacity.at(name).value : each->left(name));
    }
    amounts.push_back(fmt::format("{} of {} (at most {} is available)", amount.toString(), name,
                                  most.toString()));
  }
  std::vector<std::string> nodes;
  for (const std::size_t node : inquiry.usableNodesOf(request.survivors)) {
    nodes.push_back(inquiry.snapshot().nodeName(node));
  }
  return fmt::format("request {} needs {}{} of the {} on {}", request.subRequest.name(),
                     amounts.empty() ? "" : listed(amounts) + " from ",
                     request.funnel.needed == 0 ? "all" : std::to_string(request.funnel.needed),
                     countedDevices(request.survivors), listed(nodes, 3));
}

}  // namespace

Diagnosis whyTooFew(const Shortfall& at) {
  const bool all = at.subRequest.spec().allocationMode == api::AllocationMode::kAll;
  const auto [node, there] = richestNode(at.inquiry, at.devices);
  const std::string& name = at.inquiry.snapshot().nodeName(node);
  const std::int64_t needed = all ? std::ssize(there) + 1 : at.subRequest.spec().count;
  const std::int64_t most =
      mostThatFit(at, node, std::min<std::int64_t>(std::ssize(there), needed - 1));
  const bool overlap = most < std::ssize(there);

  Diagnosis diagnosis{at.inquiry.shortage(!all && !overlap && std::ssize(at.devices) >= needed)};
  if (all) {
    diagnosis.text = fmt::format(
        "allocationMode All needs every matching device of a node, and {} can provide only {}",
        name, most);
  } else {
    diagnosis.text = fmt::format(
        "a pod's devices must all be on one node, and the best node, {}, can provide only {}", name,
        most);
  }
  if (overlap)
    diagnosis.text += fmt::format(", because its {} devices overlap one another", there.size());
  noteHolders(at.inquiry, at.suitable, diagnosis);
  proposeCount(at, most, diagnosis);
  return diagnosis;
}

Diagnosis whyNotTogether(const Inquiry& inquiry, std::vector<Sifted>& sifted) {
  std::vector<const Sifted*> open;
  for (const Sifted& each : sifted) {
    if (!each.diagnosis) open.push_back(&each);
  }
  const Devices survivors = unionOf(open, &Sifted::survivors);
  const Nodes nodes = inquiry.usableNodesOf(survivors);

  // Add the constraints one by one, until one is too many.
  std::vector<api::DeviceClaim> claims;
  for (const Want& want : inquiry.wants()) claims.push_back({.requests = want.devices->requests});
  if (inquiry.fitsAnywhere(nodes, claims)) {
    for (std::size_t i = 0; i < claims.size(); ++i) {
      const Want& want = inquiry.wants()[i];
      for (std::size_t n = 0; n < want.devices->constraints.size(); ++n) {
        claims[i].constraints.push_back(want.devices->constraints[n]);
        if (!inquiry.fitsAnywhere(nodes, claims))
          return whyConstraintFails(inquiry, want, n, sifted);
      }
    }
  }

  std::vector<std::string> needs;
  std::int64_t needed = 0;
  for (const Sifted* each : open) {
    if (needs.size() < 4) needs.push_back(whatItNeeds(inquiry, *each));
    if (each->subRequest.alternative == 0) needed += each->funnel.needed;
  }
  Diagnosis diagnosis{inquiry.shortage(nodes.size() > 1 && std::ssize(survivors) >= needed)};
  diagnosis.text =
      fmt::format("{}: {}",
                  open.size() > 1 ? "each request fits alone, but not all together on one node"
                                  : "the scheduler takes none of the matching devices",
                  join(needs, "; "));
  noteHolders(inquiry, unionOf(open, &Sifted::suitable), diagnosis);
  diagnosis.suggest("Ask for less, or spread the requests over several pods.");
  return diagnosis;
}

}  // namespace tranche::explain
