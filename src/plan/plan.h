#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "api/release.h"
#include "api/resource_claim.h"
#include "api/resource_slice.h"
#include "base/finding.h"
#include "gpu/mechanism.h"
#include "plan/eviction/evictions.h"

namespace tranche::plan {

struct BudgetReport;
struct Converted;    // plan/converted.h
struct Explanation;  // plan/explanation.h
struct QueueReport;  // plan/kueue/report.h

enum class PodStatus : std::uint8_t {
  kScheduled,
  kPending,
  kQueued,        ///< Held back by Kueue or a budget.
  kFailsToStart,  ///< Bound, but the node will refuse it.
};

struct PlannedDevice {
  std::string claim;
  std::string request;
  api::DeviceId id;
  std::string shareID;  ///< Empty if the device is held outright.
  api::ResourceList consumed;
  bool adminAccess = false;
  std::optional<gpu::Enforcement> enforcement;  ///< Absent unless it is a GPU that is prepared.
};

struct PlannedPod {
  std::string ns;
  std::string name;
  std::string owner;  ///< The workload it comes from, as findings name objects; else empty.
  Position position;
  PodStatus status = PodStatus::kPending;
  bool alreadyRunning = false;
  std::string node;
  /// The nodes among which the scheduler picks at random, `node` included. Empty if there is only
  /// one, and in a large plan.
  std::vector<std::string> tiedNodes;
  std::string drainedFrom;  ///< The node that a drain takes it from.
  std::string movedFor;     ///< The pod, as "namespace/name", that defragmentation moves it for.
  std::vector<PlannedDevice> devices;
  api::ResourceList devicePluginResources;  ///< What the node's device plugins give it.
  std::string reason;                       ///< One sentence, unless it is scheduled.
  std::string queuedBy;  ///< The queue or pool that it waits for, as findings name objects.
  /// What lies behind `reason`, once planner::plan() has run. Like pods share one.
  std::shared_ptr<const Explanation> explanation;
  /// Null unless admission converts it. The replicas of a manifest share one.
  std::shared_ptr<const Converted> converted;
  /// The claims and templates that it names, as findings name objects. Only if it was asked about.
  std::vector<std::string> claimSources;

  bool bound() const {
    return status == PodStatus::kScheduled || status == PodStatus::kFailsToStart;
  }
};

/// A pod that is evicted for one of higher priority. Its replacement, if a controller makes one, is
/// a PlannedPod of its own.
struct PreemptedPod {
  std::string ns;
  std::string name;
  std::string node;
  std::string preemptedBy;  ///< "namespace/name".
  /// Why Tranche's controller evicts it. Absent if it is the scheduler that does.
  std::optional<Eviction> byController;
  std::string preemptor;  ///< That pod's workload, as findings name objects.
  Position position;      ///< Of that workload.
};

/// The cluster as it would be once the manifests are applied and the scheduler has settled.
struct Plan {
  api::Release release;
  /// If the manifests make several plans, the kustomizations or charts that set this one apart.
  std::vector<std::string> roots;
  std::vector<api::Node> nodes;  ///< By name.
  std::vector<api::ResourceSlice> slices;
  std::vector<PlannedPod> pods;  ///< Those already running, then the others in input order.
  std::vector<PreemptedPod> preempted;
  /// Allocated claims that no pod above uses. They hold their devices all the same.
  std::vector<api::ResourceClaim> idleClaims;
  std::shared_ptr<const QueueReport> queues;    ///< Null without Kueue's objects.
  std::shared_ptr<const BudgetReport> budgets;  ///< Null without budgets.
  Findings findings;
};

}  // namespace tranche::plan
