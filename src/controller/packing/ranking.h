#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "controller/caches/caches.h"
#include "pool/packing/ranks.h"

namespace tranche::controller::packing {

/// The ranks that the nodes should have. It is made for the nodes, slices and pools of one moment,
/// which takes a look at the whole cluster, and then follows each claim at little cost.
class Ranking {
 public:
  using ClaimName = std::pair<std::string, std::string>;  ///< With its namespace first.

  struct Relabelling {
    std::string node;
    std::optional<int> rank;
  };

  Ranking(const Caches& caches, const pool::Scheduling& chart);

  /// Counts the claim as the cache has it now. Calling it without need does no harm.
  void follow(const ClaimName& name);

  /// The highest ranks come first, since they decide where the next pods go.
  std::vector<Relabelling> relabellings();

 private:
  const Caches& caches_;
  // The index and the ranks point into these two.
  const std::vector<std::shared_ptr<const api::Node>> nodes_;
  const std::vector<std::shared_ptr<const api::ResourceSlice>> slices_;
  const dra::DeviceIndex devices_;
  pool::NodeRanks ranks_;
  std::map<ClaimName, std::shared_ptr<const api::ResourceClaim>> held_;
  api::ByName<int> rankOfNode_;
};

}  // namespace tranche::controller::packing
