#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "api/release.h"
#include "base/result.h"
#include "gpu/catalogue.h"
#include "gpu/spec.h"
#include "plan/admit/plugins.h"
#include "plan/inputs.h"
#include "pool/gpu_pool.h"

namespace tranche::plan {

using NodeNames = std::set<std::string, std::less<>>;

/// What a plan is told about a cluster besides its objects.
struct Installation {
  std::span<const gpu::Spec> specs;           ///< Further nodes, to invent.
  const gpu::Catalogue* catalogue = nullptr;  ///< Null for the built-in one.
  /// The chart's values. Without them, the slices tell.
  std::optional<pool::Defaults> chart;
  NodeNames upToDate;  ///< Nodes whose slices already follow the GPUPools of the manifests.
  bool hasController = true;
  AdmissionPlugins plugins;
};

/// All that a plan is made from. A plan consumes it, so to ask several questions of one input,
/// such as what happens without each node, admit it once and plan edited copies.
struct Admitted {
  Inputs inputs;
  api::Release release = api::Release();
  bool observing = false;  ///< The question is what the cluster holds now, so no pod is evicted.
  /// By name, the nodes that Tranche's driver and its controller both serve.
  api::ByName<pool::Scheduling> scheduling;
  /// The pods, as "namespace/name", for which a user is willing to move running pods.
  std::set<std::string> movesByHandFor;
  /// The pods, named likewise, that stand in for one that was evicted as idle. They would be just
  /// as idle, so no other idle pod is evicted for them.
  std::set<std::string> replacingIdlePods;
  std::vector<std::string> drained;  ///< Each as NODE or NODE/DEVICE.
};

/// Turns what was read into what the cluster would store: nodes publish their GPUs as their pools
/// say, workloads get their counts, and admission plugins and webhooks change or refuse the
/// manifests' claims and pod templates. What depends on the order of creation, such as quota, is
/// left to simulate(). Fails only if the specs come to too many nodes or devices.
Result<Admitted> admit(Inputs inputs, const api::Release& release,
                       const Installation& installation = {});

}  // namespace tranche::plan
