#include "scheduler/plugins/node_kinds.h"

#include <optional>
#include <string>

#include "allocator/node_view.h"
#include "dra/lookalikes.h"

namespace tranche::scheduler {
namespace {

/// What selectors can tell of a device.
struct Sight {
  cel::Names read;
  cel::Names masked;
  std::vector<std::string> named;  ///< The constants that masked names are compared with.
};

/// Nothing if they may read anything.
std::optional<Sight> sightOf(std::span<const cel::Selector> selectors) {
  Sight sight;
  cel::Names unmasked;
  for (const cel::Selector& selector : selectors) {
    const std::optional<cel::Names> names = cel::namesRead(selector);
    if (!names) return std::nullopt;
    const cel::TextsByName compared = cel::namesOnlyCompared(selector);
    for (const std::string& name : *names) {
      sight.read.insert(name);
      const auto texts = dra::identifiesDevice(name) ? compared.find(name) : compared.end();
      if (texts == compared.end()) {
        unmasked.insert(name);
      } else {
        sight.named.insert(sight.named.end(), texts->second.begin(), texts->second.end());
      }
    }
  }
  sight.masked = sight.read;
  for (const std::string& name : unmasked) sight.masked.erase(name);
  return sight;
}

}  // namespace

void NodeKinds::forEach(std::span<const cel::Selector> selectors,
                        const std::function<void(const NodeSet&)>& visit) {
  NodeSet apart;
  if (const std::optional<Sight> sight = sightOf(selectors)) {
    const Division& division = divisionBy(sight->read, sight->masked);
    for (const std::string& text : sight->named) {
      for (auto [it, end] = division.nodesByMaskedValue.equal_range(text); it != end; ++it) {
        apart.insert(it->second);
      }
    }
    for (const NodeSet& kind : division.kinds) {
      if (const NodeSet rest = kind - apart; !rest.empty()) visit(rest);
    }
  } else {
    for (const auto& each : nodes_) apart.insert(each.first);
  }
  for (const std::size_t node : apart.members()) visit(NodeSet::only(node));
}

const NodeKinds::Division& NodeKinds::divisionBy(const cel::Names& read, const cel::Names& masked) {
  const auto [entry, isNew] = divisions_.try_emplace({read, masked});
  Division& division = entry->second;
  if (!isNew) return division;

  std::unordered_map<std::string, std::size_t> kindByLook;
  std::string look;
  std::string looks;
  for (const auto& [node, view] : nodes_) {
    looks.clear();
    for (const allocator::Candidate& candidate : view->devices) {
      const api::Device& device = *candidate.record->device;
      dra::describeLook(*candidate.record, &read, look, masked);
      // Without their feature gate, no selector runs on a device with binding conditions.
      looks += std::to_string(look.size()) + (device.bindingConditions.empty() ? '-' : '+');
      looks += look;
      if (masked.empty()) continue;
      for (const auto& [name, value] : device.attributes) {
        const auto* text = std::get_if<std::string>(&value);
        if (text && masked.contains(std::string_view(name).substr(name.find('/') + 1))) {
          division.nodesByMaskedValue.emplace(*text, node);
        }
      }
    }
    const auto [kind, isNewKind] = kindByLook.try_emplace(looks, division.kinds.size());
    if (isNewKind) division.kinds.emplace_back();
    division.kinds[kind->second].insert(node);
  }
  return division;
}

}  // namespace tranche::scheduler
