#include "controller/eviction/idle_replacements.h"

#include <utility>

#include "api/lifecycle.h"

namespace tranche::controller::eviction {

void IdleReplacements::noteEvicted(const api::Pod& pod, Time now) {
  // A StatefulSet waits until the old pod has gone, and a Job backs off for up to six minutes.
  constexpr std::chrono::minutes kLongestWaitForReplacement{15};
  if (const api::OwnerReference* owner = api::controllerOf(pod.metadata)) {
    expected_.emplace(owner->uid, now + kLongestWaitForReplacement);
  }
}

const std::set<std::string>& IdleReplacements::waiting(const Mirror& mirror, Time now) {
  std::erase_if(expected_, [now](const auto& each) { return each.second < now; });
  if (expected_.empty() && waiting_.empty()) return waiting_;
  const std::set<std::string> known = std::exchange(waiting_, {});
  for (const auto& pod : mirror.pods().items()) {
    const api::OwnerReference* owner = api::controllerOf(pod->metadata);
    if (owner == nullptr || !pod->spec->nodeName.empty()) continue;
    if (known.contains(pod->metadata.uid) || expected_.extract(owner->uid)) {
      waiting_.insert(pod->metadata.uid);
    }
  }
  return waiting_;
}

}  // namespace tranche::controller::eviction
