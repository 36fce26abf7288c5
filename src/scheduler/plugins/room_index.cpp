#include "scheduler/plugins/room_index.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <variant>

namespace tranche::scheduler {
namespace {

/// Twice this still fits in 64 bits.
constexpr std::int64_t kLargestToRound = std::int64_t{1} << 61;

}  // namespace

NodeSet RoomIndex::withRoom(const Demand& demand, const Offer& offer, const NodeSet& among) {
  const NodeSet nodes = among & offer.nodes;
  Answers& answers = answersFor(demand);
  if (const NodeSet unknown = nodes - answers.known - offer.odd; !unknown.isFew()) {
    const NodeSet certain = ask(rounded(demand, offer, Rounding::kUp), unknown);
    const NodeSet possible = ask(rounded(demand, offer, Rounding::kDown), unknown - certain);
    answers.fits -= unknown;
    answers.fits |= certain;
    answers.known |= unknown - possible;
  }
  return ask(demand, nodes);
}

RoomIndex::Answers& RoomIndex::answersFor(const Demand& demand) {
  Answers& answers = answers_[demand.unallocated.front()];
  const std::size_t seen = std::exchange(answers.changesSeen, snapshot_.changes().size());
  if (answers.known.empty()) return answers;
  for (const std::size_t node : snapshot_.changes().subspan(seen)) {
    if (node == Snapshot::kEveryNode) {
      answers.known = {};
    } else {
      answers.known.erase(node);
    }
  }
  return answers;
}

NodeSet RoomIndex::ask(const Demand& demand, const NodeSet& among) {
  Answers& answers = answersFor(demand);
  for (const std::size_t node : (among - answers.known).members()) {
    if (std::holds_alternative<Score>(devices_.allocate(demand, node).answer)) {
      answers.fits.insert(node);
    } else {
      answers.fits.erase(node);
    }
  }
  answers.known |= among;
  return among & answers.fits;
}

/// With the model's selectors, and with powers of two as amounts.
Demand RoomIndex::rounded(const Demand& demand, const Offer& offer, Rounding rounding) {
  api::DeviceSubRequest request = demand.unallocated.front()->requests.front().alternatives.front();
  request.deviceClassName = offer.model->deviceClassName;
  request.selectors = offer.model->selectors;
  if (request.capacity) {
    for (auto& [_, amount] : *request.capacity) {
      if (!amount.isInteger() || amount.sign() <= 0 || amount.value() > kLargestToRound) continue;
      const auto whole = static_cast<std::uint64_t>(amount.value());
      amount = Quantity(static_cast<std::int64_t>(
          rounding == Rounding::kUp ? std::bit_ceil(whole) : std::bit_floor(whole)));
    }
  }
  RoundKey key(offer.model, request.count, request.capacity);
  api::DeviceClaim claim;
  claim.requests.emplace_back().alternatives.push_back(std::move(request));
  const auto [first, last] = roundClaims_.equal_range(key);
  auto found = std::find_if(first, last, [&](const auto& each) { return each.second == claim; });
  if (found == last) found = roundClaims_.emplace(std::move(key), std::move(claim));
  return {.shape = demand.shape, .unallocated = {&found->second}};
}

}  // namespace tranche::scheduler
