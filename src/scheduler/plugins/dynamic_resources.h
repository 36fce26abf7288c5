#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "allocator/allocator.h"
#include "scheduler/framework.h"
#include "scheduler/plugins/plain_demands.h"

namespace tranche::scheduler {

/// Ends a pod's attempt, whatever other nodes might say.
struct Halt {
  enum class Kind : std::uint8_t { kError, kCrash, kStepLimit };
  Kind kind = Kind::kError;
  std::string message;
};

/// The result of filtering and scoring one node for a demand.
struct NodeResult {
  std::variant<Rejection, Score, Halt> answer;
  std::vector<const allocator::Fault*> faults;
  int alternatives = 0;     ///< Higher the earlier the `firstAvailable` entries that were chosen.
  bool mayTimeOut = false;  ///< Whether DeviceAllocator::timeout() is worth asking.
};

/// The part of the DynamicResources plugin that has state: which devices are allocated, and what
/// the search for a pod's devices last found on each node.
class DeviceAllocator {
 public:
  using Allocations = std::vector<api::AllocationResult>;

  /// It notes in `snapshot` the nodes whose devices change.
  explicit DeviceAllocator(Snapshot& snapshot);

  /// Searches the node for the demand's unallocated claims, and holds nothing. If they fit, the
  /// answer is an empty Score, and `allocations` gets one for each, then the extended claim's.
  NodeResult allocate(const Demand& demand, std::size_t node, Allocations* allocations = nullptr);
  /// Whether the real scheduler would run out of time before it had that result.
  std::optional<allocator::Timeout> timeout(const Demand& demand, std::size_t node);

  void hold(const api::AllocationResult& allocation);
  void deallocate(const api::AllocationResult& allocation);

  /// See PlainDemands.
  const Offer* offerFor(const Demand& demand) { return plainDemands_.offerFor(demand); }
  /// The nodes that are known to have no device for a plain demand. The caller adds to the set, and
  /// a node leaves it when a device is deallocated there.
  NodeSet& exhausted(const Demand& demand) { return exhausted_[demand.unallocated.front()]; }

 private:
  using Claims = std::vector<const api::DeviceClaim*>;

  NodeResult search(const Claims& claims, std::size_t node, Allocations* allocations);
  NodeResult recallOrSearch(const Claims& claims, std::size_t node);
  /// The claims to allocate. The last may be `extended`, which this fills in.
  Claims claimsOf(const Demand& demand, std::size_t node, api::DeviceClaim& extended) const;
  /// The one node that has the device, or kEveryNode. Nothing if it is not published.
  std::optional<std::size_t> nodeOf(const api::DeviceId& device) const;
  void noteChange(const api::AllocationResult& allocation);

  Snapshot& snapshot_;
  const ClusterView& cluster_;
  allocator::Allocator allocator_;
  PlainDemands plainDemands_{cluster_, allocator_};
  /// By node, since its devices last changed. Pods often differ in CPU or memory but not in claims.
  std::vector<std::vector<std::pair<Claims, NodeResult>>> claimResults_;
  std::unordered_map<const api::DeviceClaim*, NodeSet> exhausted_;
  /// By driver and pool: its one node, or kEveryNode.
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> nodeOfPool_;
};

}  // namespace tranche::scheduler
