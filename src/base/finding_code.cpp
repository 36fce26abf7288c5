#include "base/finding_code.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace tranche {
namespace {

using enum FindingCode;
using enum Severity;

constexpr auto kFindingCodes = std::to_array<FindingCodeInfo>({
    {kRejected, "rejected", kError, "The API server would refuse the object"},
    {kPodsRefused, "pods-refused", kError,
     "The API server would accept the workload but refuse its pods"},
    {kBudgetNeverFits, "budget-never-fits", kError,
     "A pod is charged more than its namespace's whole budget"},
    {kFieldDropped, "field-dropped", kWarning,
     "The API server would silently drop a field whose feature gate is off"},
    {kImmutableSpec, "immutable-spec", kError,
     "A claim's or template's spec differs from the cluster's, and cannot be edited"},
    {kDocumentIgnored, "document-ignored", kError,
     "kubectl would silently ignore a document of the file"},
    {kUnreadableFile, "unreadable-file", kError, "A file that may hold manifests cannot be read"},
    {kNotModelled, "not-modelled", kNote, "The input uses a feature that the plan does not model"},
    {kCannotTell, "cannot-tell", kError,
     "The plan cannot follow something that may decide whether a GPU pod starts"},
    {kUnknownField, "unknown-field", kWarning,
     "A field is unknown, but the cluster's release is newer than any that the plan models"},
    {kUnknownFindingCode, "unknown-finding-code", kWarning,
     "The annotation tranche.dev/disable lists a code that does not exist"},
    {kClaimNotFound, "claim-not-found", kWarning,
     "A pod names a claim or template that does not exist"},
    {kClaimInOtherNamespace, "claim-in-other-namespace", kWarning,
     "A pod names a claim or template that exists only in another namespace"},
    {kClassNotFound, "class-not-found", kWarning,
     "A request names a DeviceClass that does not exist"},
    {kClaimUnused, "claim-unused", kWarning, "No container uses one of the pod's claims"},
    {kRequestNotFound, "request-not-found", kError,
     "A container names a request that its claim lacks"},
    {kDeviceTolerationOnPod, "device-toleration-on-pod", kWarning,
     "A pod tolerates a device's taint, which only a claim can do"},
    {kTrainjobDropsClaims, "trainjob-drops-claims", kWarning,
     "A TrainJob's resourcesPerNode removes the claim from its container"},
    {kRuntimeMissing, "runtime-missing", kNote,
     "The object that describes a workload's pods is not among the inputs"},
    {kVolumeNotFound, "volume-not-found", kError,
     "The input lacks an object that decides where a pod's volume is"},
    {kPodgroupApiOff, "podgroup-api-off", kWarning,
     "Kubernetes' own PodGroup API is not served by default"},
    {kTemplateDoesNotShare, "template-does-not-share", kError,
     "TimeSlicing or MPS in a template does not share a GPU between pods"},
    {kTimeSlicingReplicas, "time-slicing-replicas", kError,
     "TimeSlicing is given a replica count, which only the device plugin supports"},
    {kCapacityWithoutPolicy, "capacity-without-policy", kWarning,
     "A shareable device has a capacity with no request policy"},
    {kComputeWithoutMemory, "compute-without-memory", kWarning,
     "A request asks for compute but no memory, and so takes the whole GPU"},
    {kComputeNotEnforced, "compute-not-enforced", kNote,
     "A request reserves compute, but nothing enforces that limit"},
    {kAdminAccessToAll, "admin-access-to-all", kWarning,
     "Admin access to all devices does not work once they are shared or partitioned"},
    {kSelectorMissingAttribute, "selector-missing-attribute", kWarning,
     "A selector reads an attribute or capacity that some device lacks"},
    {kUnknownMigProfile, "unknown-mig-profile", kWarning,
     "A selector names a MIG profile that no known GPU has"},
    {kMemoryBelowNominal, "memory-below-nominal", kWarning,
     "A memory size excludes a GPU that is advertised as having that much"},
    {kMemoryBelowContext, "memory-below-context", kWarning,
     "A share is smaller than a CUDA context"},
    {kVllmMemoryUtilization, "vllm-memory-utilization", kWarning,
     "A share is too small for vLLM's --gpu-memory-utilization"},
    {kQualifiedCapacityName, "qualified-capacity-name", kWarning,
     "A request and its devices differ in whether a capacity's name has a domain"},
    {kUnknownCapacity, "unknown-capacity", kWarning,
     "A request asks for a capacity that none of its devices has"},
    {kPrepareRefused, "prepare-refused", kError,
     "The node's driver would refuse the claim, so its pods fail to start"},
    {kGpuConfigIgnored, "gpu-config-ignored", kWarning,
     "A GpuConfig or MigDeviceConfig has no effect"},
    {kNeedsNvidiaFeatureGate, "needs-nvidia-feature-gate", kNote,
     "The config needs a feature gate of NVIDIA's driver that is off by default"},
    {kTimeSliceConflict, "time-slice-conflict", kWarning,
     "A GPU keeps the time slice of an earlier claim"},
    {kDevicePluginBesideDra, "device-plugin-beside-dra", kWarning,
     "The device plugin and a DRA driver both offer a node's GPUs"},
    {kClusterPolicyBesideGpuCluster, "cluster-policy-beside-gpu-cluster", kError,
     "The GPU Operator is given both a ClusterPolicy and a GPUCluster"},
    {kMigManagerBesideDynamicMig, "mig-manager-beside-dynamic-mig", kWarning,
     "The GPU Operator's MIG manager undoes the MIG instances that are made on demand"},
    {kDcgmExporterMissesBusyGpus, "dcgm-exporter-misses-busy-gpus", kWarning,
     "A GPUCluster's dcgm-exporter misses the shared or partitioned GPUs that are busy"},
    {kPartialCluster, "partial-cluster", kWarning, "Part of the live cluster could not be read"},
    {kQuotaLimitsNothing, "quota-limits-nothing", kWarning,
     "Kubernetes counts nothing under a key of a ResourceQuota"},
    {kPodOnFaultedGpu, "pod-on-faulted-gpu", kWarning, "A pod runs on a GPU that has failed"},
    {kGpuFeatureGateOff, "gpu-feature-gate-off", kWarning,
     "GPUs are offered without shares, counters or taints, because a feature gate is off"},
    {kSharingUnavailable, "sharing-unavailable", kWarning,
     "A GPU is offered exclusively, because it cannot be shared safely"},
    {kDynamicMigUnavailable, "dynamic-mig-unavailable", kWarning,
     "A GPU cannot be partitioned on demand, so it keeps its current MIG layout"},
    {kNoMigInstances, "no-mig-instances", kWarning,
     "A GPU in MIG mode has no instances, so it offers no devices"},
    {kPoolsOverlap, "pools-overlap", kWarning,
     "An older GPUPool takes nodes that this one selects"},
    {kSeveralDefaultPools, "several-default-pools", kWarning,
     "More than one GPUPool is marked as the default"},
    {kPoolSelectsNoNode, "pool-selects-no-node", kWarning,
     "A GPUPool selects no node on which Tranche publishes GPUs"},
    {kSpecOverruled, "spec-overruled", kWarning,
     "A GPUPool overrides a setting that --gpus gives to a node"},
    {kGpuKeepsShape, "gpu-keeps-shape", kNote,
     "A GPU keeps its old settings until its claims are released"},
    {kUnknownAnnotation, "unknown-annotation", kWarning,
     "An annotation is a misspelling of one that Tranche reads"},
    {kNotConverted, "not-converted", kWarning,
     "A pod asks for GPUs in a syntax that will not be converted to a claim"},
    {kForeignSyntax, "foreign-syntax", kWarning,
     "A pod asks for a share in the syntax of HAMi, KAI or TensorFusion, and no pool converts it"},
    {kResizeUnavailable, "resize-unavailable", kWarning,
     "A pod is meant to be resized in place, which its claim prevents"},
    {kConversionWarning, "conversion-warning", kWarning,
     "A pod is converted, but some of its settings are lost"},
    {kKueueInadmissible, "kueue-inadmissible", kError,
     "Kueue cannot charge or queue the job, and will never admit it"},
    {kKueueResourceNotCovered, "kueue-resource-not-covered", kError,
     "The job is charged a resource for which its ClusterQueue has no quota"},
    {kKueueObjectNotFound, "kueue-object-not-found", kError,
     "A queue, flavor or priority class that Kueue needs does not exist"},
    {kKueueNamespaceNotSelected, "kueue-namespace-not-selected", kError,
     "A ClusterQueue does not admit workloads from the job's namespace, or from any namespace"},
    {kKueueSizedExtendedResource, "kueue-sized-extended-resource", kWarning,
     "Kueue charges a class by size, and so refuses its extended resource"},
    {kKueueCohortCycle, "kueue-cohort-cycle", kError, "The parents of cohorts form a cycle"},
    {kRolloutCannotSurge, "rollout-cannot-surge", kError,
     "A rolling update can never surge, because no device, budget or quota is left"},
    {kAutoscalerExceedsCapacity, "autoscaler-exceeds-capacity", kWarning,
     "Not all of an autoscaler's maximum replicas would start"},
    {kKueueNeverAdmits, "kueue-never-admits", kError,
     "No flavor of a workload's ClusterQueue both matches it and has enough quota"},
    {kKueueAdmitsUnplaceable, "kueue-admits-unplaceable", kWarning,
     "Kueue admits a workload whose pods cannot be placed"},
    {kDependsOnPodOrder, "depends-on-pod-order", kWarning,
     "Which pods start depends on the order in which they are scheduled"},
    {kDependsOnTies, "depends-on-ties", kError,
     "Which pods start depends on the scheduler's random choice among equally good nodes"},
    {kPreemptsPods, "preempts-pods", kWarning,
     "A pod starts by evicting idle or less important pods"},
    {kMovesPods, "moves-pods", kNote, "A pod starts once defragmentation has moved other pods"},
    {kDrainLosesPod, "drain-loses-pod", kError, "A drain evicts a pod that nothing replaces"},
    {kDrainBlocked, "drain-blocked", kError, "A PodDisruptionBudget stops a drain"},
    {kCannotLoseNode, "cannot-lose-node", kError, "A node's pods would not all run elsewhere"},
    {kSchedulerFault, "scheduler-fault", kWarning,
     "A known bug in the chosen Kubernetes version changes the plan"},
    {kSchedulerCrash, "scheduler-crash", kError,
     "The pod's claims crash the scheduler of the chosen Kubernetes version"},
    {kSchedulerTimeout, "scheduler-timeout", kWarning,
     "The scheduler is likely to time out on a pod's claims"},
    {kSearchLimit, "search-limit", kError,
     "The search for a pod's devices exceeded its step limit"},
    {kDevicePluginNodes, "device-plugin-nodes", kNote,
     "The nodes of --gpus run the device plugin, as the files set it up"},
    {kNotMigrated, "not-migrated", kWarning,
     "tranche migrate could not convert this, so it must be changed by hand"},
    {kMigratedDifferently, "migrated-differently", kNote,
     "tranche migrate converted this, but it will not behave quite as before"},
});

}  // namespace

std::span<const FindingCodeInfo> findingCodes() { return kFindingCodes; }

const FindingCodeInfo& infoOf(FindingCode code) {
  const auto* found = std::ranges::find(kFindingCodes, code, &FindingCodeInfo::code);
  assert(found != kFindingCodes.end() && "every code has a row in the table");
  return *found;
}

std::optional<FindingCode> findingCodeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFindingCodes, name, &FindingCodeInfo::name);
  return found == kFindingCodes.end() ? std::nullopt : std::optional(found->code);
}

std::string_view toString(Severity severity) {
  switch (severity) {
    case kError: return "error";
    case kWarning: return "warning";
    case kNote: return "note";
  }
  return {};
}

}  // namespace tranche
