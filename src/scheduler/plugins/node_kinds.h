#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cel/names_read.h"
#include "scheduler/node_set.h"

namespace tranche::allocator {
struct NodeView;
}

namespace tranche::scheduler {

/// A fleet has many nodes and few kinds of them, so selectors need to run on one node of each kind.
/// Nodes are of one kind if the selectors give the same answers for their devices, in order.
class NodeKinds {
 public:
  /// All nodes must be added before the first is visited. The view must outlive this.
  void add(std::size_t node, const allocator::NodeView& view) { nodes_.emplace_back(node, &view); }

  /// Visits the nodes of each kind, which are never none.
  void forEach(std::span<const cel::Selector> selectors,
               const std::function<void(const NodeSet&)>& visit);

 private:
  /// The kinds for all selectors that read the same names. Where they only compare a name such as
  /// the UUID with constants, its values are masked: just the nodes that they name stand apart.
  struct Division {
    std::vector<NodeSet> kinds;
    std::unordered_multimap<std::string_view, std::size_t> nodesByMaskedValue;
  };

  const Division& divisionBy(const cel::Names& read, const cel::Names& masked);

  std::vector<std::pair<std::size_t, const allocator::NodeView*>> nodes_;
  std::map<std::pair<cel::Names, cel::Names>, Division> divisions_;
};

}  // namespace tranche::scheduler
