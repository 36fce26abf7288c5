#include "planner/remarks.h"

#include <algorithm>

#include "plan/cluster.h"

namespace tranche::planner {

void Remarks::add(const document::Node& object) {
  if (object["kind"].text() == "ResourceClaim") addClaim(object);
  if (object["apiVersion"].text() != "v1") return;
  if (object["kind"].text() == "Pod") addPod(object);
  if (object["kind"].text() == "Event") addEvent(object);
}

void Remarks::addPod(const document::Node& pod) {
  if (pod["status"]["phase"].text() != "Pending") return;
  const document::Node& metadata = pod["metadata"];
  Waiting waiting{.uid = std::string(metadata["uid"].text())};
  for (const document::Node& condition : pod["status"]["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    const bool holds = condition["status"].text() == "True";
    // The kubelet makes a sandbox only once every claim is prepared.
    if (type == "PodReadyToStartContainers") waiting.prepared = holds;
    if (type == "PodScheduled" && !holds) waiting.unschedulable = condition["message"].text();
  }
  waiting_[plan::qualifiedName(metadata["namespace"].text(), metadata["name"].text())] =
      std::move(waiting);
}

void Remarks::addEvent(const document::Node& event) {
  const std::string uid(event["involvedObject"]["uid"].text());
  if (event["reason"].text() != "FailedPrepareDynamicResources" || uid.empty()) return;
  const std::string_view time = event["lastTimestamp"].text();
  Failure& latest = failures_[uid];
  if (time >= latest.time) latest = {std::string(time), std::string(event["message"].text())};
}

void Remarks::addClaim(const document::Node& claim) {
  std::vector<gpu::DeviceStatus> statuses = gpu::readDeviceStatuses(claim);
  if (statuses.empty()) return;
  const document::Node& metadata = claim["metadata"];
  devices_[plan::qualifiedName(metadata["namespace"].text(), metadata["name"].text())] =
      std::move(statuses);
}

const Remarks::Waiting* Remarks::find(const plan::PlannedPod& pod) const {
  const auto found = waiting_.find(plan::qualifiedName(pod.ns, pod.name));
  return found == waiting_.end() ? nullptr : &found->second;
}

std::string_view Remarks::ofScheduler(const plan::PlannedPod& pod) const {
  const Waiting* waiting = find(pod);
  return waiting ? waiting->unschedulable : std::string_view();
}

bool Remarks::prepared(const plan::PlannedPod& pod) const {
  const Waiting* waiting = find(pod);
  return waiting && waiting->prepared;
}

std::string_view Remarks::ofKubelet(const plan::PlannedPod& pod) const {
  const Waiting* waiting = find(pod);
  if (!waiting || waiting->prepared) return {};
  const auto failure = failures_.find(waiting->uid);
  return failure == failures_.end() ? std::string_view() : failure->second.message;
}

std::optional<gpu::Enforcement> Remarks::ofDriver(const plan::PlannedPod& pod,
                                                  const plan::PlannedDevice& device) const {
  const auto claim = devices_.find(plan::qualifiedName(pod.ns, device.claim));
  if (claim == devices_.end()) return std::nullopt;
  for (const gpu::DeviceStatus& status : claim->second) {
    if (status.id == device.id && status.shareID == device.shareID) return status.enforcement;
  }
  return std::nullopt;
}

std::optional<gpu::Measurement> Remarks::measured(const std::string& claim,
                                                  const api::DeviceId& device) const {
  const auto statuses = devices_.find(claim);
  if (statuses == devices_.end()) return std::nullopt;
  const auto status = std::ranges::find(statuses->second, device, &gpu::DeviceStatus::id);
  return status == statuses->second.end() ? std::nullopt : status->measurement;
}

}  // namespace tranche::planner
