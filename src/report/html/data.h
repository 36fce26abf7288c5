#pragma once

#include <span>

#include "document/node.h"
#include "plan/plan.h"
#include "planner/usage.h"
#include "report/data.h"
#include "report/json/json.h"

// What the page's scripts are given. Only they read it, so its shape may change with them.
namespace tranche::report::html {

/// Writes the content of a page's script element. Members that are null, false or empty are left
/// out.
void writeData(document::Node data, const Sink& sink);

document::Node nodeData(const planner::NodeUsage& node);

/// The pods that do not start. Those of one workload or namespace with one reason are a group.
document::Sequence waitingData(const plan::Plan& plan);

/// The pods that admission converts, in groups.
document::Sequence conversionsData(const plan::Plan& plan);

/// The gravest first.
document::Sequence findingsData(Findings findings);

inline document::Sequence namesOf(std::span<const plan::PlannedPod* const> pods) {
  return listOf(pods, [](const plan::PlannedPod* pod) { return pod->name; });
}

}  // namespace tranche::report::html
