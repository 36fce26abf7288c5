#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "document/node.h"
#include "gpu/device_status.h"
#include "plan/plan.h"

namespace tranche::planner {

/// What a cluster's own scheduler, kubelets and node drivers have said of its pods.
class Remarks {
 public:
  /// Takes note of Pods, Events and ResourceClaims, in any order, and passes over other objects.
  void add(const document::Node& object);

  /// Why the scheduler last turned the pod away. Empty if it has not.
  std::string_view ofScheduler(const plan::PlannedPod& pod) const;
  /// Whether its claims are known to be prepared, though it has not started.
  bool prepared(const plan::PlannedPod& pod) const;
  /// Why its claims could not be prepared. Empty if they could, even at a later try.
  std::string_view ofKubelet(const plan::PlannedPod& pod) const;
  /// What holds one of its devices, if the claim's status says.
  std::optional<gpu::Enforcement> ofDriver(const plan::PlannedPod& pod,
                                           const plan::PlannedDevice& device) const;
  /// What the claim "namespace/name" makes of a device, if its status says.
  std::optional<gpu::Measurement> measured(const std::string& claim,
                                           const api::DeviceId& device) const;

 private:
  struct Waiting {
    std::string uid;
    std::string unschedulable;
    bool prepared = false;
  };
  struct Failure {
    std::string time;
    std::string message;
  };

  const Waiting* find(const plan::PlannedPod& pod) const;
  void addPod(const document::Node& pod);
  void addEvent(const document::Node& event);
  void addClaim(const document::Node& claim);

  std::unordered_map<std::string, Waiting> waiting_;   ///< By "namespace/name".
  std::unordered_map<std::string, Failure> failures_;  ///< By the pod's UID.
  /// By the claim's "namespace/name".
  std::unordered_map<std::string, std::vector<gpu::DeviceStatus>> devices_;
};

}  // namespace tranche::planner
