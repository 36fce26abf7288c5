#include "node/claims/pods/live_pod.h"

#include <algorithm>

namespace tranche::node::claims {
namespace {

bool saysReady(const document::Node& condition) {
  return condition["type"].text() == "Ready" && condition["status"].text() == "True";
}

bool isNamed(const document::Node& claim) { return !claim["resourceClaimName"].text().empty(); }

bool hasHadContainer(const document::Node& statuses) {
  return std::ranges::any_of(statuses.items(), [](const document::Node& status) {
    return !status["containerID"].text().empty();
  });
}

std::optional<api::OwnerReference> readController(const document::Node& metadata) {
  for (const document::Node& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"] != document::Node(true)) continue;
    return api::OwnerReference{.apiVersion = std::string(owner["apiVersion"].text()),
                               .kind = std::string(owner["kind"].text()),
                               .name = std::string(owner["name"].text()),
                               .uid = std::string(owner["uid"].text()),
                               .controller = true};
  }
  return std::nullopt;
}

api::Labels readLabels(const document::Node& metadata) {
  api::Labels labels;
  for (const document::Member& label : metadata["labels"].members()) {
    labels.emplace(label.key, label.value.text());
  }
  return labels;
}

std::vector<std::string> readClaimNames(const document::Node& pod) {
  std::vector<std::string> names;
  const auto add = [&](const document::Node& entry) {
    const std::string_view name = entry["resourceClaimName"].text();
    if (!name.empty()) names.emplace_back(name);
  };
  std::ranges::for_each(pod["spec"]["resourceClaims"].items(), add);
  std::ranges::for_each(pod["status"]["resourceClaimStatuses"].items(), add);
  add(pod["status"]["extendedResourceClaimStatus"]);
  return names;
}

}  // namespace

std::optional<LivePod> readLivePod(const document::Node& pod) {
  const document::Node& metadata = pod["metadata"];
  const document::Node& status = pod["status"];
  const std::string_view phase = status["phase"].text();
  if (phase == "Succeeded" || phase == "Failed") return std::nullopt;
  return LivePod{
      .ns = std::string(metadata["namespace"].text()),
      .name = std::string(metadata["name"].text()),
      .uid = std::string(metadata["uid"].text()),
      .controller = readController(metadata),
      .claimNames = readClaimNames(pod),
      .namesClaim = std::ranges::any_of(pod["spec"]["resourceClaims"].items(), isNamed),
      .started = phase == "Running" || hasHadContainer(status["containerStatuses"]) ||
                 hasHadContainer(status["initContainerStatuses"]),
      .ready = std::ranges::any_of(status["conditions"].items(), saysReady),
      .terminating = !metadata["deletionTimestamp"].isNull(),
      .trackedByJob = std::ranges::count(metadata["finalizers"].items(), kJobTrackingFinalizer,
                                         &document::Node::text) > 0,
      .labels = readLabels(metadata)};
}

std::vector<LivePod> usersOf(const gpu::ClaimRef& claim, std::span<const LivePod> pods) {
  std::vector<LivePod> users;
  std::ranges::copy_if(pods, std::back_inserter(users), [&](const LivePod& pod) {
    return pod.ns == claim.ns && std::ranges::count(pod.claimNames, claim.name) > 0;
  });
  return users;
}

std::vector<std::string> uidsOf(std::span<const LivePod> pods) {
  std::vector<std::string> uids;
  std::ranges::transform(pods, std::back_inserter(uids), &LivePod::uid);
  return uids;
}

}  // namespace tranche::node::claims
