#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/cluster_objects.h"
#include "api/pod.h"
#include "api/release.h"
#include "api/resource_claim.h"
#include "plan/eviction/evictions.h"
#include "plan/inputs.h"
#include "plan/plan.h"

// The simulation's working state. It points into the Inputs that it is made from.

namespace tranche::scheduler {
class VolumeBinder;
struct VolumeClaim;
}  // namespace tranche::scheduler

namespace tranche::plan {

struct Claim {
  std::string name;
  /// Of the claim itself, or of the template that it is made from.
  const api::ObjectMeta* source = nullptr;
  const api::DeviceClaim* devices = nullptr;
  bool generated = false;             ///< By this plan, from a template.
  bool forExtendedResources = false;  ///< Made by the scheduler in this plan.
  bool ofGroup = false;  ///< Reserved for a gang as a whole, so for any number of its pods.
  std::optional<api::AllocationResult> allocation;
  std::vector<std::string> reservedFor;       ///< Names of its consumers.
  std::vector<gpu::Enforcement> enforcement;  ///< Of its GPUs in order, once it is prepared.
  const Converted* converted = nullptr;   ///< Set if the user wrote neither it nor its template.
  std::optional<api::Idleness> idleness;  ///< As it is stored, so it holds only for running pods.

  /// The manifest behind it, as findings name objects.
  std::string sourceId() const;
};

struct Pod {
  PlannedPod outcome;
  const api::PodSpec* spec = nullptr;
  const api::ObjectMeta* metadata = nullptr;  ///< Its own, or its template's.
  const Inputs::Entry* entry = nullptr;       ///< The Pod, or the applied workload that makes it.
  std::size_t set = 0;                        ///< Which of that workload's sets it is in.
  const api::PodStatus* status = nullptr;     ///< Only if the pod exists already.
  std::int32_t priority = 0;
  std::optional<std::size_t> daemonNode;  ///< The node that a DaemonSet made it for.
  std::vector<Claim*> claims;
  std::vector<scheduler::VolumeClaim*> volumeClaims;
  /// Of the applied workload that makes it, or that finds it running and leaves it so.
  const workload::PodSet* podSet = nullptr;
  std::shared_ptr<const workload::Gang> gang;
  bool heldByGang = false;  ///< It is Pending for its gang's sake, as its reason says.
  /// Its job is suspended, so neither it nor its claims exist, and no quota counts them.
  bool suspended = false;
  bool further = false;      ///< It is only tried out, and is not among the cluster's pods.
  bool replacement = false;  ///< It stands for the pod that is made after an eviction.
  bool deleted = false;      ///< It was preempted, and no controller replaces it.

  /// What findings about this pod point at: its workload, or else itself.
  std::string subject() const;
  /// The object, if the cluster has this very pod and not only the one that it replaces.
  const api::Pod* stored() const;
};

struct Cluster {
  api::Release release;
  std::vector<api::Node> nodes;  ///< By name.
  std::vector<api::ResourceSlice> slices;
  std::vector<api::DeviceClass> classes;
  std::vector<api::DeviceTaintRule> taintRules;
  bool observing = false;                    ///< See Admitted.
  api::ByName<pool::Scheduling> scheduling;  ///< Likewise.
  std::set<std::string> movesByHandFor;      ///< Likewise.
  std::set<std::string> replacingIdlePods;   ///< Likewise.

  std::vector<Pod> pods;
  std::vector<PreemptedPod> preempted;
  std::vector<Evictions> evictions;  ///< Those for devices, in order.
  /// For each set of pods that a rollout or an autoscaler may add to, what a further pod is like.
  std::vector<Pod> furtherReplicas;
  std::deque<Claim> claims;
  std::deque<api::ResourceClaim> extendedClaims;  ///< Behind those that the scheduler makes.
  // These three are keyed by qualifiedName().
  std::unordered_map<std::string, Claim*> claimsByName;
  std::unordered_map<std::string, const api::ResourceClaimTemplate*> templates;
  std::unordered_map<std::string, std::string> refusedClaims;  ///< With the reason.

  std::shared_ptr<scheduler::VolumeBinder> volumeBinder;  ///< Null if no pod has a volume.

  std::deque<api::PodSpec> editedSpecs;
  std::shared_ptr<const Inputs> convertedAgain;  ///< Jobs that their flavors send to another pool.
  std::shared_ptr<const QueueReport> queues;
  std::shared_ptr<const BudgetReport> budgets;
  Findings findings;
  const Inputs* inputs = nullptr;  ///< For the objects that stay there, such as Services.

  /// A copy of `spec` to change, which lives as long as the cluster.
  api::PodSpec& edit(const api::PodSpec& spec) { return editedSpecs.emplace_back(spec); }
  std::optional<std::size_t> findNode(std::string_view name) const;
  const api::DeviceClass* findClass(std::string_view name) const;
};

std::shared_ptr<const workload::Gang> shared(std::optional<workload::Gang> gang);

/// "namespace/name".
std::string qualifiedName(std::string_view ns, std::string_view name);

/// Moves the nodes and devices out of `inputs`. A slice whose Node is absent implies that node.
Cluster takeHardware(Inputs& inputs, const api::Release& release);

}  // namespace tranche::plan
