#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/result.h"
#include "plan/admit/admission.h"
#include "plan/cluster.h"
#include "plan/eviction/room_finder.h"
#include "plan/schedule/demand.h"
#include "plan/schedule/packing.h"
#include "plan/schedule/scheduler_findings.h"
#include "scheduler/preemption/preemption.h"
#include "scheduler/scheduler.h"

namespace tranche::plan {

/// Places one pod at a time, and can take placements back.
class SchedulingCycle {
 public:
  SchedulingCycle(Admission& admission, Cluster& cluster);

  /// A pod that names its node never meets the scheduler; the kubelet has the only say.
  void admitToNamedNode(Pod& pod);
  /// Binds the pod, or gives it a reason.
  void place(Pod& pod);
  /// For pods that place() has turned away and that must start together. If evictions give them
  /// their devices, it carries those out, binds the pods and returns true.
  bool makeRoomFor(std::span<Pod* const> pods);
  /// Takes a bound pod off its node. A claim that no other pod uses gives up its devices.
  void evict(Pod& victim);
  /// Whether its last attempt failed for a reason that placing another pod could lift.
  bool awaitsOtherPods(const Pod& pod) const { return awaiting_.contains(&pod); }
  /// Has place() fill in each pod's `tiedNodes`, which takes a search of every node.
  void listTiedNodes() { listsTiedNodes_ = true; }

  scheduler::Scheduler& kubeScheduler() { return scheduler_; }
  Demands& demands() { return demands_; }

  std::size_t boundCount() const { return bindings_.size(); }
  std::vector<Pod*> bound() const;
  /// Goes back to when boundCount() was `count`.
  void unbindSince(std::size_t count);
  /// While on, nothing is done that unbindSince() cannot undo, and nothing is reported.
  void rehearse(bool on);

  /// The pods that controllers have made for the victims of preemption since the last call.
  std::vector<Pod*> takeReplacements() { return std::exchange(replacements_, {}); }
  /// How many times room has come free: a pod was preempted, or an unused allocation given up.
  std::size_t deallocations() const { return deallocations_; }
  /// Whether a pod that place() has turned away lacks devices on some node.
  bool lacksDevices(const Pod& pod);

 private:
  struct Binding {
    Pod* pod = nullptr;
    std::size_t node = 0;
    std::vector<Claim*> allocated;
    std::vector<scheduler::VolumeClaim*> givenVolumes;
    bool madeExtendedClaim = false;
  };

  Result<> checkSchedulable(const Pod& pod) const;
  std::vector<std::string> tiedNodesFor(const Pod& pod, const scheduler::Demand& demand);
  void occupy(Pod& pod, std::size_t node);
  void bind(Binding binding);
  Result<std::size_t> kubeletAdmits(const Pod& pod);
  bool deallocateStrandedClaim(const Pod& pod, const scheduler::Attempt& attempt);
  std::optional<std::size_t> preemptFor(const Pod& pod, const scheduler::Demand& demand);
  bool mayEvictFor(std::span<Pod* const> pods, Eviction why) const;
  void carryOut(const Room& room, Eviction why);
  void bindOn(Pod& pod, std::size_t node);
  void preempt(Pod& victim, const Pod& preemptor, std::optional<Eviction> byController);
  void deallocate(Claim& claim);
  void allocateAndBind(Pod& pod, const scheduler::Demand& demand, scheduler::Fit fit);
  Result<> addExtendedClaim(Pod& pod, std::size_t node);

  Admission& admission_;
  Cluster& cluster_;
  scheduler::Scheduler scheduler_;
  scheduler::Snapshot& snapshot_ = scheduler_.snapshot();
  RankLabels ranks_{cluster_, snapshot_};
  Demands demands_;
  SchedulerFindings findings_;
  std::size_t deallocations_ = 0;
  bool rehearsing_ = false;
  bool listsTiedNodes_ = false;
  std::unordered_set<const Pod*> awaiting_;
  std::vector<Binding> bindings_;
  // These two are made when they are first needed.
  std::optional<scheduler::DefaultPreemption> preemption_;
  std::optional<RoomFinder> roomFinder_;
  std::vector<const scheduler::PodInfo*> preempted_;
  bool preemptsAnywhere_ = false;
  bool defragmentsAnywhere_ = false;
  bool evictsIdlePodsAnywhere_ = false;
  std::int32_t lowestBoundPriority_ = std::numeric_limits<std::int32_t>::max();
  std::vector<Pod*> replacements_;
};

}  // namespace tranche::plan
