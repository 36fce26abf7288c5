#include "controller/eviction/situation.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_set>

#include "api/lifecycle.h"
#include "base/timestamp.h"
#include "controller/caches/trim.h"
#include "controller/idle/idle_pods.h"
#include "plan/admit/chart.h"
#include "plan/cluster.h"
#include "pool/packing/ranks.h"

namespace tranche::controller::eviction {
namespace {

/// A pod that is still there this long after its grace period is not waited for.
constexpr std::chrono::minutes kLongestOverstay{5};

/// No pod outranks it, so it is neither preempted nor moved.
void makeImmovable(api::Pod& pod) {
  api::PodSpec spec = *pod.spec;
  spec.priority = std::numeric_limits<std::int32_t>::max();
  pod.spec = std::make_shared<const api::PodSpec>(std::move(spec));
  pod.metadata.deletionTimestamp.clear();
}

/// Among pods of one priority, those that room was made for come first, and then the oldest.
auto turnOf(const std::shared_ptr<const WholePod>& pod) {
  const bool hasReservation =
      std::ranges::count(pod->spec->tolerations, pool::kReservedTaint, &api::Toleration::key) > 0;
  return std::tuple(!hasReservation, std::string_view(pod->metadata.creationTimestamp));
}

void addPods(std::vector<std::shared_ptr<const WholePod>> pods, const Knowledge& knowledge,
             std::chrono::system_clock::time_point now, plan::Inputs& inputs) {
  const std::string overdue = toTimestamp(now - kLongestOverstay);
  std::ranges::stable_sort(pods, {}, turnOf);
  for (const auto& stored : pods) {
    api::Pod pod = static_cast<const api::Pod&>(*stored);
    std::string& deletion = pod.metadata.deletionTimestamp;
    if (deletion.empty() && knowledge.evicted.contains(pod.metadata.uid)) {
      deletion = toTimestamp(now);
    }
    const bool leftAlone = knowledge.leftAlone.contains(pod.metadata.uid);
    if (pod.spec->nodeName.empty()) {
      if (leftAlone || !deletion.empty()) continue;
    } else if (deletion.empty() ? leftAlone : deletion < overdue) {
      makeImmovable(pod);
    }
    inputs.addExisting(std::move(pod), stored->group);
  }
}

void addClaims(const Caches& caches, std::span<const std::shared_ptr<const WholePod>> pods,
               std::chrono::system_clock::time_point now, plan::Inputs& inputs) {
  std::unordered_set<std::string_view> present;
  for (const auto& pod : pods) present.insert(pod->metadata.uid);
  const auto isGone = [&present](const api::ConsumerReference& consumer) {
    return consumer.resource == "pods" && !present.contains(consumer.uid);
  };
  for (const auto& stored : caches.claims().items()) {
    api::ResourceClaim claim = *stored;
    if (std::erase_if(claim.reservedFor, isGone) > 0 && claim.reservedFor.empty()) {
      claim.allocation.reset();
    }
    if (claim.idleness && idle::isStale(*claim.idleness, now)) claim.idleness.reset();
    inputs.addExisting(std::move(claim));
  }
}

bool evictsIdlePods(const pool::Idle& policy) {
  return policy.action == pool::Idle::Action::kEvict;
}

}  // namespace

bool anyPodMayNeedRoom(const Caches& caches, const pool::Scheduling& chart) {
  pool::Scheduling anywhere = chart;
  for (const auto& stored : caches.pools().items()) {
    anywhere.preemption |= stored->pool.scheduling.preemption;
    anywhere.defragment |= stored->pool.scheduling.defragment;
    if (evictsIdlePods(stored->pool.scheduling.idle)) anywhere.idle = stored->pool.scheduling.idle;
  }
  std::optional<std::int32_t> highestWaiting;
  std::int32_t lowestHolder = std::numeric_limits<std::int32_t>::max();
  for (const PodPointer& pod : caches.pods().items()) {
    const std::int32_t priority = pod->spec->priority.value_or(0);
    if (!pod->spec->nodeName.empty()) {
      if (hasClaims(*pod) && !api::hasFinished(*pod))
        lowestHolder = std::min(lowestHolder, priority);
    } else if (pod->scheduling == quota::budget::Scheduling::kUnschedulable) {
      highestWaiting = std::max(highestWaiting.value_or(priority), priority);
    }
  }
  if (!highestWaiting || *highestWaiting < lowestHolder) return false;
  if (anywhere.defragment || (anywhere.preemption && *highestWaiting > lowestHolder)) return true;
  return evictsIdlePods(anywhere.idle) &&
         std::ranges::any_of(idle::idlePodsIn(caches, chart, std::chrono::system_clock::now()),
                             evictsIdlePods, &idle::IdlePod::policy);
}

plan::Admitted situationOf(const Caches& caches, const Mirror& mirror,
                           const pool::Scheduling& chart, const Knowledge& knowledge,
                           std::chrono::system_clock::time_point now) {
  const std::shared_ptr<const Snapshot> snapshot = caches.snapshot();
  plan::Admitted situation{.release = snapshot->release};
  plan::Inputs& inputs = situation.inputs;
  for (const auto& stored : caches.nodes().items()) {
    api::Node node = *stored;
    std::erase_if(node.taints, [](const auto& taint) { return taint.key == pool::kReservedTaint; });
    inputs.addExisting(std::move(node));
  }
  for (const auto& each : caches.slices().items()) inputs.addExisting(*each);
  for (const auto& each : caches.classes().items()) inputs.addExisting(*each);
  for (const auto& each : caches.templates().items()) inputs.addExisting(*each);
  const auto pods = mirror.pods().items();
  addClaims(caches, pods, now, inputs);
  addPods(pods, knowledge, now, inputs);
  for (const auto& pod : pods) {
    if (!knowledge.replacingIdle.contains(pod->metadata.uid)) continue;
    situation.replacingIdlePods.insert(plan::qualifiedName(pod->metadata.ns, pod->metadata.name));
  }
  mirror.addAllButPods(inputs);
  situation.scheduling = plan::schedulingByNode(inputs, snapshot->pools, chart);
  return situation;
}

}  // namespace tranche::controller::eviction
