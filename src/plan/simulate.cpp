#include "plan/simulate.h"

#include <unordered_set>

#include "gpu/names.h"
#include "plan/admit/admission.h"
#include "plan/admit/apply.h"
#include "plan/admit/existing.h"
#include "plan/admit/pod_claims.h"
#include "plan/admit/pod_volumes.h"
#include "plan/budgets.h"
#include "plan/cluster.h"
#include "plan/drain/drain.h"
#include "plan/kueue/queueing.h"
#include "plan/node_drivers.h"
#include "plan/schedule/packing.h"
#include "plan/schedule/preemption.h"
#include "plan/schedule/scheduler.h"
#include "plan/unmodelled.h"

namespace tranche::plan {
namespace {

void listDevices(const Claim& claim, std::vector<PlannedDevice>& devices) {
  auto held = claim.enforcement.begin();
  for (const api::DeviceRequestAllocationResult& result : claim.allocation->results) {
    devices.push_back({.claim = claim.name,
                       .request = result.request,
                       .id = result.id,
                       .shareID = result.shareID.value_or(""),
                       .consumed = result.consumedCapacity,
                       .adminAccess = result.adminAccess.value_or(false)});
    if (result.id.driver == gpu::kDriverName && held != claim.enforcement.end()) {
      devices.back().enforcement = *held++;
    }
  }
}

}  // namespace

Plan conclude(Cluster cluster) {
  Plan plan{.release = cluster.release,
            .nodes = std::move(cluster.nodes),
            .slices = std::move(cluster.slices),
            .preempted = std::move(cluster.preempted),
            .queues = std::move(cluster.queues),
            .budgets = std::move(cluster.budgets),
            .findings = std::move(cluster.findings)};
  std::unordered_set<const Claim*> used;
  plan.pods.reserve(cluster.pods.size());
  for (Pod& pod : cluster.pods) {
    for (const Claim* claim : pod.claims) {
      if (!pod.outcome.bound() || !claim->allocation) continue;
      listDevices(*claim, pod.outcome.devices);
      used.insert(claim);
    }
    plan.pods.push_back(std::move(pod.outcome));
  }
  for (Claim& claim : cluster.claims) {
    if (!claim.allocation || used.contains(&claim)) continue;
    plan.idleClaims.push_back({*claim.source, *claim.devices, std::move(claim.allocation)});
  }
  return plan;
}

Result<Cluster> settle(Admitted& admitted, const Progress& progress) {
  Inputs& inputs = admitted.inputs;
  const scheduler::CompleteKinds storage = completeKindsOf(inputs);
  Cluster cluster = takeHardware(inputs, admitted.release);
  cluster.observing = admitted.observing;
  cluster.scheduling = std::move(admitted.scheduling);
  cluster.movesByHandFor = std::move(admitted.movesByHandFor);
  cluster.replacingIdlePods = std::move(admitted.replacingIdlePods);
  labelNodesByPool(inputs, cluster);
  keepExisting(inputs, cluster);
  Admission admission(inputs, cluster);
  TRANCHE_CHECK(applyManifests(inputs, admission, cluster));
  QuotaHolders holders = admitToQueues(inputs, admission, cluster);
  resolveClaims(admission, cluster);
  resolveVolumes(storage, cluster);
  noteUnmodelledRules(cluster);
  TRANCHE_CHECK(takeOutOfService(admitted.drained, cluster));
  steerPods(inputs, cluster);
  Budgets budgets(inputs, cluster);
  startPods(schedule(admission, budgets, cluster, progress), cluster);
  budgets.conclude();
  checkAdmitted(inputs, std::move(holders), cluster);
  concludePreemptions(cluster);
  return cluster;
}

Result<Plan> simulate(Admitted admitted, const Progress& progress) {
  TRANCHE_TRY(Cluster cluster, settle(admitted, progress));
  return conclude(std::move(cluster));
}

}  // namespace tranche::plan
