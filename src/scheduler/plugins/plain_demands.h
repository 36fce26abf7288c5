#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "allocator/allocator.h"
#include "scheduler/plugins/node_kinds.h"
#include "scheduler/pod_info.h"
#include "scheduler/snapshot.h"

namespace tranche::scheduler {

/// What the nodes have for the requests with one class and one list of selectors.
struct Offer {
  NodeSet nodes;  ///< Those that may have a device which the selectors accept.
  NodeSet odd;    ///< Those of them on which the requests are not plain.
  /// A request whose class and selectors accept the same devices on the other nodes. Offers that
  /// agree mostly have the same one.
  const api::DeviceSubRequest* model = nullptr;
};

/// Knows the demands whose claim every node simply has room for or not, whatever is allocated.
/// No node can fail on such a claim, meet a fault of the scheduler over it, or score higher for it,
/// so the allocator need not be asked about nodes that would lose anyway.
class PlainDemands {
 public:
  PlainDemands(const ClusterView& cluster, allocator::Allocator& allocator);

  /// Null unless the demand is plain. It lives as long as this object.
  const Offer* offerFor(const Demand& demand);

 private:
  struct Selection {
    Offer offer;
    std::unordered_map<const Shape*, bool> plainByShape;
  };
  /// The nodes, by which of their devices are accepted.
  using Accepted = std::map<std::vector<bool>, NodeSet>;

  void sortNodes();
  Selection& selectionOf(const api::DeviceSubRequest& request);
  Offer survey(const api::DeviceSubRequest& request);
  const api::DeviceSubRequest* modelOf(const api::DeviceSubRequest& request, Accepted accepted);

  const ClusterView& cluster_;
  allocator::Allocator& allocator_;
  bool checksWrongDevice_;
  bool sorted_ = false;
  NodeSet odd_;                     ///< The nodes on which no demand is plain.
  std::vector<std::size_t> large_;  ///< Those with more devices than a claim can hold.
  NodeKinds kinds_;                 ///< All others.
  std::size_t mostDevices_ = 0;     ///< On any node that is not odd.
  std::map<std::vector<std::string_view>, Selection> selections_;
  std::vector<std::pair<Accepted, const api::DeviceSubRequest*>> recentModels_;
};

}  // namespace tranche::scheduler
