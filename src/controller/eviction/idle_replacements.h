#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "controller/eviction/mirror.h"

namespace tranche::controller::eviction {

/// Finds the pods that controllers make in place of those evicted as idle. A new leader does not
/// know them, and at worst evicts one more idle pod for each.
class IdleReplacements {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void noteEvicted(const api::Pod& pod, Time now);
  /// While it does, waiting() must be called after every change of the pods.
  bool expectsSome() const { return !expected_.empty(); }

  /// Their UIDs, for as long as they have no node.
  const std::set<std::string>& waiting(const Mirror& mirror, Time now);

 private:
  /// For each replacement that has yet to appear: the UID of its controller, and when to give up.
  std::multimap<std::string, Time> expected_;
  std::set<std::string> waiting_;
};

}  // namespace tranche::controller::eviction
