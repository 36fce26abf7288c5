#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "scheduler/plugins/dynamic_resources.h"

namespace tranche::scheduler {

/// Knows the nodes whose free devices suffice for a plain demand, and asks the allocator about few.
///
/// A node with room for a larger request has room for a smaller one. So each request is put between
/// two with round amounts, whose answers all requests of about that size share.
class RoomIndex {
 public:
  RoomIndex(const Snapshot& snapshot, DeviceAllocator& devices)
      : snapshot_(snapshot), devices_(devices) {}

  NodeSet withRoom(const Demand& demand, const Offer& offer, const NodeSet& among);

 private:
  struct Answers {
    std::size_t changesSeen = 0;
    NodeSet known;
    NodeSet fits;  ///< Only those that are known count.
  };
  enum class Rounding : std::uint8_t { kDown, kUp };
  using RoundKey =
      std::tuple<const api::DeviceSubRequest*, std::int64_t, std::optional<api::ResourceList>>;

  /// Without those for nodes that have changed.
  Answers& answersFor(const Demand& demand);
  /// Asks the allocator about each of the nodes that has no answer.
  NodeSet ask(const Demand& demand, const NodeSet& among);
  Demand rounded(const Demand& demand, const Offer& offer, Rounding rounding);

  const Snapshot& snapshot_;
  DeviceAllocator& devices_;
  std::unordered_map<const api::DeviceClaim*, Answers> answers_;
  std::multimap<RoundKey, api::DeviceClaim> roundClaims_;
};

}  // namespace tranche::scheduler
