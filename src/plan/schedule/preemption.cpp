#include "plan/schedule/preemption.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/store.h"
#include "base/text.h"
#include "plan/admit/pod_volumes.h"

namespace tranche::plan {
namespace {

constexpr std::size_t kMaxVictimsNamed = 5;

/// A pod from the manifests counts too, so that the plan goes on to say whether it can start.
bool isReplaced(const Pod& pod) {
  if (pod.status == nullptr) return true;
  if (pod.outcome.owner.empty() || !pod.metadata->deletionTimestamp.empty()) return false;
  // A static pod's owner is its node, and the kubelet does not go through the scheduler.
  return !pod.outcome.owner.starts_with("Node/");
}

/// A StatefulSet gives the new pod the old name. Other controllers make one up.
std::string nameOfReplacement(const Pod& pod) {
  const bool keepsName =
      pod.status == nullptr || pod.replacement || pod.outcome.owner.starts_with("StatefulSet/");
  return keepsName ? pod.outcome.name : pod.outcome.name + "-replacement";
}

void reportMoves(Cluster& cluster) {
  for (const Evictions& each : cluster.evictions) {
    if (each.why != Eviction::kMove || each.victims.empty()) continue;
    cluster.findings.push_back(
        {.code = FindingCode::kMovesPods,
         .severity = Severity::kNote,
         .object = each.subject,
         .position = each.position,
         .message = fmt::format("To make room for {}, Tranche's controller would move {}.",
                                each.pods.front().name, each.describeMoves()),
         .fix = R"(To keep a pod where it is, annotate it with tranche.dev/do-not-move: "true".)"});
  }
}

/// For pods that are evicted for one workload, either all as idle or all for their priority.
Finding findingOf(std::span<const PreemptedPod* const> victims) {
  std::vector<std::string> names;
  for (const PreemptedPod* pod : victims) {
    if (names.size() == kMaxVictimsNamed) break;
    names.push_back(fmt::format("{} on node {}", qualifiedName(pod->ns, pod->name), pod->node));
  }
  const PreemptedPod& first = *victims.front();
  const bool idle = first.byController == Eviction::kIdle;
  const std::string pods = idle ? counted(std::ssize(victims), "idle pod")
                                : counted(std::ssize(victims), "pod") + " of lower priority";
  return {.code = FindingCode::kPreemptsPods,
          .severity = Severity::kWarning,
          .object = first.preemptor,
          .position = first.position,
          .message = fmt::format("To make room for it, {} would evict {}: {}.",
                                 first.byController ? "Tranche's controller" : "the scheduler",
                                 pods, joinSome(names, victims.size() - names.size())),
          .fix = idle ? "To keep an idle pod, give it a higher priority or a PodDisruptionBudget."
                      : "If it should wait instead, give it a PriorityClass with "
                        "preemptionPolicy: Never."};
}

}  // namespace

std::vector<std::int64_t> startOrder(const Cluster& cluster) {
  const auto startOf = [](const Pod& pod) {
    return pod.status == nullptr ? std::string_view() : std::string_view(pod.status->startTime);
  };
  std::vector<std::string_view> times(cluster.pods.size());
  std::ranges::transform(cluster.pods, times.begin(), startOf);
  std::ranges::sort(times);
  std::vector<std::int64_t> order;
  for (const Pod& pod : cluster.pods) {
    const std::string_view time = startOf(pod);
    order.push_back(time.empty() ? std::ssize(times)
                                 : std::ranges::lower_bound(times, time) - times.begin());
  }
  return order;
}

scheduler::DisruptionBudgets disruptionBudgetsIn(const Cluster& cluster,
                                                 scheduler::DisruptionBudgets::ReadBy reader) {
  std::vector<scheduler::DisruptionBudgets::Pod> pods;
  pods.reserve(cluster.pods.size());
  for (const Pod& pod : cluster.pods) {
    pods.push_back({pod.outcome.ns, &pod.metadata->labels, pod.outcome.alreadyRunning});
  }
  return {cluster.inputs->store().podDisruptionBudgets, pods, reader};
}

bool isForExtendedResources(const Claim& claim, const Pod& pod) {
  return claim.forExtendedResources ||
         (pod.status != nullptr && claim.name == pod.status->extendedResourceClaimName);
}

void recordPreemption(const Pod& victim, const Pod& preemptor, std::optional<Eviction> byController,
                      Cluster& cluster) {
  cluster.preempted.push_back(
      {.ns = victim.outcome.ns,
       .name = victim.outcome.name,
       .node = victim.outcome.node,
       .preemptedBy = qualifiedName(preemptor.outcome.ns, preemptor.outcome.name),
       .byController = byController,
       .preemptor = preemptor.subject(),
       .position = preemptor.outcome.position});
}

bool replaceVictim(Pod& victim, bool moved, Cluster& cluster) {
  PlannedPod& outcome = victim.outcome;
  const bool replaced = moved || isReplaced(victim);
  // The claim for its extended resources goes with it, and the scheduler makes the next one.
  std::erase_if(victim.claims, [&](const Claim* claim) {
    return !replaced || isForExtendedResources(*claim, victim);
  });
  outcome.status = PodStatus::kPending;
  outcome.alreadyRunning = false;
  outcome.node.clear();
  outcome.devicePluginResources.clear();
  victim.deleted = !replaced;
  if (!replaced) return false;

  if (!moved) outcome.name = nameOfReplacement(victim);
  victim.replacement = true;
  if (victim.status != nullptr) {
    api::PodSpec& unbound = cluster.edit(*victim.spec);
    unbound.nodeName.clear();
    victim.spec = &unbound;
    resolveVolumesOf(victim, cluster);
  }
  return true;
}

void concludePreemptions(Cluster& cluster) {
  reportMoves(cluster);
  std::erase_if(cluster.pods, [](const Pod& pod) { return pod.deleted; });
  std::map<std::pair<std::string_view, bool>, std::vector<const PreemptedPod*>> byPreemptor;
  for (const PreemptedPod& pod : cluster.preempted) {
    byPreemptor[{pod.preemptor, pod.byController == Eviction::kIdle}].push_back(&pod);
  }
  for (const auto& [_, victims] : byPreemptor) cluster.findings.push_back(findingOf(victims));
}

}  // namespace tranche::plan
