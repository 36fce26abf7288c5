#include "plan/eviction/decide.h"

#include <algorithm>

#include "plan/admit/existing.h"
#include "plan/admit/pod_claims.h"
#include "plan/admit/pod_volumes.h"
#include "plan/schedule/queue.h"
#include "plan/schedule/scheduling_cycle.h"

namespace tranche::plan {

Decision decideEvictions(Admitted& admitted) {
  Inputs& inputs = admitted.inputs;
  const scheduler::CompleteKinds storage = completeKindsOf(inputs);
  Cluster cluster = takeHardware(inputs, admitted.release);
  cluster.scheduling = std::move(admitted.scheduling);
  cluster.replacingIdlePods = std::move(admitted.replacingIdlePods);
  keepExisting(inputs, cluster);
  Admission admission(inputs, cluster);
  resolveClaims(admission, cluster);
  resolveVolumes(storage, cluster);

  std::vector<Pod*> queue;
  for (Pod& pod : cluster.pods) {
    if (!pod.outcome.alreadyRunning && pod.outcome.reason.empty()) queue.push_back(&pod);
  }
  std::ranges::stable_sort(queue, std::greater(), &Pod::priority);
  SchedulingCycle cycle(admission, cluster);
  placeInOrder(queue, cluster, cycle);

  Decision decision{std::move(cluster.evictions)};
  for (const Pod* pod : queue) {
    if (!pod->outcome.bound() || pod->stored() == nullptr) continue;
    decision.placed.push_back(
        {qualifiedName(pod->outcome.ns, pod->outcome.name), pod->outcome.node, pod->stored()});
  }
  return decision;
}

}  // namespace tranche::plan
