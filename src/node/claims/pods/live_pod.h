#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "document/node.h"
#include "gpu/prepare/preparation.h"

namespace tranche::node::claims {

/// The Job controller counts a pod's failure only while the pod has this finalizer.
inline constexpr std::string_view kJobTrackingFinalizer = "batch.kubernetes.io/job-tracking";

/// A pod that is bound to this node and has not finished.
struct LivePod {
  std::string ns;
  std::string name;
  std::string uid;
  std::optional<api::OwnerReference> controller;
  std::vector<std::string> claimNames;
  bool namesClaim = false;  ///< One of its claims is not generated for it, and so outlives it.
  bool started = false;     ///< It has had a container, so its claims were prepared.
  bool ready = false;
  bool terminating = false;
  bool trackedByJob = false;  ///< It has kJobTrackingFinalizer.
  api::Labels labels;
};

/// Nothing if the pod has finished.
std::optional<LivePod> readLivePod(const document::Node& pod);

/// Those that use the claim. It goes by name, as a claim that was deleted has no `reservedFor`.
std::vector<LivePod> usersOf(const gpu::ClaimRef& claim, std::span<const LivePod> pods);

std::vector<std::string> uidsOf(std::span<const LivePod> pods);

}  // namespace tranche::node::claims
