#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tranche::scheduler {

/// A set of nodes, by their places in a Snapshot. It has one bit for each node, so that a rule
/// about thousands of nodes is applied in a few dozen instructions.
class NodeSet {
 public:
  /// The nodes from 0 to `count` - 1.
  static NodeSet firstN(std::size_t count) {
    NodeSet set;
    set.words_.assign(count / kWordBits, ~std::uint64_t{0});
    set.words_.push_back(bitOf(count) - 1);
    return set;
  }

  static NodeSet only(std::size_t node) {
    NodeSet set;
    set.insert(node);
    return set;
  }

  void insert(std::size_t node) {
    if (node / kWordBits >= words_.size()) words_.resize(node / kWordBits + 1);
    words_[node / kWordBits] |= bitOf(node);
  }

  void erase(std::size_t node) {
    if (node / kWordBits < words_.size()) words_[node / kWordBits] &= ~bitOf(node);
  }

  bool contains(std::size_t node) const { return (wordAt(node / kWordBits) & bitOf(node)) != 0; }

  bool empty() const {
    return std::ranges::all_of(words_, [](std::uint64_t word) { return word == 0; });
  }

  std::size_t size() const {
    std::size_t count = 0;
    for (const std::uint64_t word : words_) count += word == 0 ? 0 : std::popcount(word);
    return count;
  }

  /// Whether it costs less to look at each member than to keep or share results for all nodes.
  bool isFew() const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < words_.size() && count <= kFew; ++i) {
      if (words_[i] != 0) count += std::popcount(words_[i]);
    }
    return count <= kFew;
  }

  /// The first member that is not below `node`.
  std::optional<std::size_t> from(std::size_t node) const {
    std::uint64_t below = bitOf(node) - 1;
    for (std::size_t i = node / kWordBits; i < words_.size(); ++i, below = 0) {
      if (const auto word = words_[i] & ~below) return i * kWordBits + std::countr_zero(word);
    }
    return std::nullopt;
  }

  /// In ascending order.
  std::vector<std::size_t> members() const {
    std::vector<std::size_t> nodes;
    for (auto node = from(0); node; node = from(*node + 1)) nodes.push_back(*node);
    return nodes;
  }

  bool intersects(const NodeSet& other) const {
    const std::size_t common = std::min(words_.size(), other.words_.size());
    for (std::size_t i = 0; i < common; ++i) {
      if ((words_[i] & other.words_[i]) != 0) return true;
    }
    return false;
  }

  NodeSet& operator|=(const NodeSet& other) {
    if (words_.size() < other.words_.size()) words_.resize(other.words_.size());
    for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }

  NodeSet& operator&=(const NodeSet& other) {
    if (words_.size() > other.words_.size()) words_.resize(other.words_.size());
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }

  NodeSet& operator-=(const NodeSet& other) {
    const std::size_t common = std::min(words_.size(), other.words_.size());
    for (std::size_t i = 0; i < common; ++i) words_[i] &= ~other.words_[i];
    return *this;
  }

  friend NodeSet operator&(NodeSet a, const NodeSet& b) { return std::move(a &= b); }
  friend NodeSet operator-(NodeSet a, const NodeSet& b) { return std::move(a -= b); }

  bool operator==(const NodeSet& other) const {
    for (std::size_t i = 0; i < std::max(words_.size(), other.words_.size()); ++i) {
      if (wordAt(i) != other.wordAt(i)) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t kFew = 16;
  static constexpr std::size_t kWordBits = 64;
  static std::uint64_t bitOf(std::size_t node) { return std::uint64_t{1} << node % kWordBits; }
  std::uint64_t wordAt(std::size_t i) const { return i < words_.size() ? words_[i] : 0; }

  std::vector<std::uint64_t> words_;
};

}  // namespace tranche::scheduler
