#pragma once

#include <optional>
#include <vector>

#include "scheduler/framework.h"

// The hooks of each plugin, in a namespace named after its package in kube-scheduler.

namespace tranche::scheduler {

namespace node_unschedulable {
std::optional<Rejection> filter(const api::PodSpec& pod, const api::Node& node);
}

namespace node_name {
std::optional<Rejection> filter(const api::PodSpec& pod, const api::Node& node);
}

namespace taint_toleration {
std::optional<Rejection> filter(const api::PodSpec& pod, const api::Node& node);
/// How many PreferNoSchedule taints the pod does not tolerate.
int score(const ScoreInput& input);
}  // namespace taint_toleration

namespace node_affinity {
/// Whether the node matches the pod's node selector and its required node affinity.
bool matches(const api::PodSpec& pod, const api::ObjectMeta& node);
/// All nodes that match, and perhaps others. It looks up the values that the pod names.
NodeSet mayMatch(const api::PodSpec& pod, Topology& topology);
std::optional<Rejection> filter(const api::PodSpec& pod, const api::Node& node);
/// The sum of the weights of the preferred terms that the node matches.
int score(const ScoreInput& input);
}  // namespace node_affinity

namespace node_ports {
/// A pod on the node whose host ports conflict with this one, or null.
const PodInfo* userOf(const api::HostPort& port, const NodeInfo& node);
std::optional<Rejection> filter(const Demand& demand, const NodeInfo& node,
                                const Snapshot& snapshot);
}  // namespace node_ports

namespace node_resources {
std::optional<Rejection> filter(const Demand& demand, const NodeInfo& node,
                                const Snapshot& snapshot);
int scoreLeastAllocated(const ScoreInput& input);
int scoreBalancedAllocation(const ScoreInput& input);
/// The extended resources among `requests` that a device plugin serves on the node.
api::ResourceList fromDevicePlugins(const Requests& requests, const api::Node& node,
                                    const Snapshot& snapshot);
}  // namespace node_resources

namespace volume_restrictions {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
}

namespace node_volume_limits {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
}

namespace volume_binding {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
std::vector<ScoredNodes> scoreAll(const PodInfo& pod, Snapshot& snapshot, const NodeSet& feasible);
}  // namespace volume_binding

namespace volume_zone {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
}

namespace pod_topology_spread {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
std::vector<ScoredNodes> scoreAll(const PodInfo& pod, Snapshot& snapshot, const NodeSet& feasible);
}  // namespace pod_topology_spread

namespace inter_pod_affinity {
void preFilter(const PodInfo& pod, Snapshot& snapshot, Exclusions& exclusions);
std::vector<ScoredNodes> scoreAll(const PodInfo& pod, Snapshot& snapshot, const NodeSet& feasible);
}  // namespace inter_pod_affinity

namespace dynamic_resources {
/// Only for the claims that are allocated. DeviceAllocator has the others.
std::optional<Rejection> filter(const Demand& demand, const NodeInfo& node,
                                const Snapshot& snapshot);
int score(const ScoreInput& input);
}  // namespace dynamic_resources

namespace image_locality {
int score(const ScoreInput& input);
}

}  // namespace tranche::scheduler
