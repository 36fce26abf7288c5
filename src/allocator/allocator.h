#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "allocator/faults.h"
#include "allocator/outcome.h"
#include "api/cluster_objects.h"
#include "api/release.h"
#include "api/resource_claim.h"
#include "api/resource_slice.h"
#include "dra/device.h"

namespace tranche::dra {
class Selectors;
}

namespace tranche::allocator {

struct NodeView;

struct Options {
  /// A step is about the work of looking at one device.
  std::uint64_t stepLimit = 10'000'000;
  /// When to skip the parts of the search that cannot change its answer.
  enum class Pruning : std::uint8_t { kWhenHard, kAlways, kNever };
  Pruning pruning = Pruning::kWhenHard;
  /// Faults of the release to leave out.
  FaultSet withoutFaults;
};

/// A device as a new claim would find it.
struct OfferedDevice : dra::PublishedDevice {
  std::span<const api::Taint> taints;  ///< Those that block it, from its slice and from rules.
  bool heldOutright = false;
  bool shared = false;
  api::ResourceList capacityLeft;
  bool countersLeft = true;  ///< Whether the scheduler finds enough of the counters it consumes.
};

/// The devices that the scheduler finds for one node.
struct NodeDevices {
  std::vector<OfferedDevice> devices;  ///< In the order of the search.
  std::vector<std::string>
      brokenPools;  ///< The first incomplete and the first invalid, as clauses.
};

/// The scheduler's choice of devices, for one cluster and what is allocated in it so far.
/// Everything passed to the constructor must outlive it. Nodes are told apart by name.
class Allocator {
 public:
  Allocator(const api::Release& release, std::span<const api::ResourceSlice> slices,
            std::span<const api::DeviceClass> classes,
            std::span<const api::DeviceTaintRule> taintRules, Options options = {});
  ~Allocator();

  /// Solves a pod's unallocated claims together on one node, and holds nothing. Share IDs are
  /// left as zeros. The cost depends on the devices that this node can reach, not on the cluster.
  Outcome allocate(const api::Node& node, std::span<const api::DeviceClaim* const> claims);

  /// An estimate of the CPU time that the real scheduler takes for the same. It stops counting soon
  /// after kFilterTimeoutSeconds, and is 0 unless the answer is Allocated or NoFit.
  double schedulerSeconds(const api::Node& node, std::span<const api::DeviceClaim* const> claims);
  /// Nothing if the scheduler is expected to finish in time.
  std::optional<Timeout> timeout(const api::Node& node,
                                 std::span<const api::DeviceClaim* const> claims);

  /// Counts an allocation as in use.
  void hold(const api::AllocationResult& allocation);
  /// Undoes hold().
  void deallocate(const api::AllocationResult& allocation);

  /// For explaining an answer, together with the tests in capacity.h and device.h.
  NodeDevices devicesOn(const api::Node& node);
  /// What the search sees of the node, and the cache that knows those devices. For shortcuts.
  const NodeView& viewOf(const api::Node& node);
  dra::Selectors& selectors();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tranche::allocator
