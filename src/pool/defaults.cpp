#include "pool/defaults.h"

#include <fmt/core.h>

#include "base/duration.h"
#include "document/read.h"
#include "pool/membership.h"
#include "pool/shape.h"

namespace tranche::pool {
namespace {

constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

/// Calls `visit` with each field's name, and its value in a pool and in another pool or the chart.
template <typename Other, typename Visit>
void forEachSetting(GPUPool& pool, const Other& other, const Visit& visit) {
  gpu::Sharing& sharing = pool.shape.sharing;
  visit("sharing.mode", sharing.mode, other.shape.sharing.mode);
  visit("sharing.replicas", sharing.replicas, other.shape.sharing.replicas);
  visit("sharing.memoryOvercommitPercent", sharing.memoryOvercommitPercent,
        other.shape.sharing.memoryOvercommitPercent);
  visit("sharing.mps", pool.mps, other.mps);
  visit("sharing.onExceed", pool.onExceed, other.onExceed);
  visit("sharing.limiter", pool.limiter, other.limiter);
  visit("mig.mode", pool.shape.mig.mode, other.shape.mig.mode);
  visit("mig.profiles", pool.shape.mig.profiles, other.shape.mig.profiles);
  visit("scheduling.placement", pool.scheduling.placement, other.scheduling.placement);
  visit("scheduling.preemption", pool.scheduling.preemption, other.scheduling.preemption);
  visit("scheduling.defragment", pool.scheduling.defragment, other.scheduling.defragment);
  visit("idle.after", pool.scheduling.idle.after, other.scheduling.idle.after);
  visit("idle.action", pool.scheduling.idle.action, other.scheduling.idle.action);
}

std::string nameOfSetting(const document::Member& group, const document::Member& field) {
  return fmt::format("{}.{}", group.key, field.key);
}

OnExceed readOnExceed(api::Reader at) {
  if (!at.present()) return OnExceed::kReport;
  return static_cast<OnExceed>(at.oneOf({"report", "evict"}).value_or(0));
}

Placement readPlacement(api::Reader at) {
  if (!at.present()) return Placement::kPack;
  return static_cast<Placement>(at.oneOf({"none", "pack"}).value_or(0));
}

Idle readIdle(api::Reader at) {
  Idle idle;
  if (const api::Reader after = at["after"]; after.present()) {
    const std::optional<std::chrono::seconds> duration = parseDuration(after.string());
    after.require(duration.has_value(), "must be a duration, such as 30m, 1h30m or 2d");
    idle.after = duration.value_or(idle.after);
  }
  if (const api::Reader action = at["action"]; action.present()) {
    idle.action = static_cast<Idle::Action>(action.oneOf({"report", "evict"}).value_or(0));
  }
  return idle;
}

Scheduling readScheduling(api::Reader at, api::Reader idle) {
  return {readPlacement(at["placement"]), at["preemption"].boolean(true),
          at["defragment"].boolean(), readIdle(idle)};
}

document::Node lastAppliedSpec(const api::ObjectMeta& stored) {
  const auto annotation = stored.annotations.find(kLastApplied);
  if (annotation == stored.annotations.end()) return {};
  return document::parse(annotation->second).value_or(document::Node())["spec"];
}

}  // namespace

Defaults settingsOf(const GPUPool& pool) {
  return {pool.shape, pool.mps, pool.onExceed, pool.limiter, pool.scheduling};
}

Defaults readDefaults(api::Reader at) {
  const api::Reader sharing = at["sharing"];
  return {readShape(at), sharing["mps"].boolean(), readOnExceed(sharing["onExceed"]),
          sharing["limiter"].boolean(true), readScheduling(at["scheduling"], at["idle"])};
}

document::Node encode(const Defaults& defaults) {
  document::Node tree = encode(defaults.shape);
  document::Node& sharing = *tree.find("sharing");
  sharing.set("mps", defaults.mps);
  sharing.set("onExceed", toString(defaults.onExceed));
  sharing.set("limiter", defaults.limiter);
  const Scheduling& scheduling = defaults.scheduling;
  tree.set("scheduling", document::Mapping{{"placement", toString(scheduling.placement)},
                                           {"preemption", scheduling.preemption},
                                           {"defragment", scheduling.defragment}});
  tree.set("idle", document::Mapping{{"after", formatDuration(scheduling.idle.after)},
                                     {"action", toString(scheduling.idle.action)}});
  return tree;
}

document::Node encodeStated(const GPUPool& pool) {
  const document::Node all = encode(settingsOf(pool));
  document::Node tree;
  for (const document::Member& group : all.members()) {
    document::Node stated;
    for (const document::Member& field : group.value.members()) {
      if (!pool.leftOut.contains(nameOfSetting(group, field))) stated.set(field.key, field.value);
    }
    if (!stated.isNull()) tree.set(group.key, std::move(stated));
  }
  return tree;
}

std::set<std::string> leftOutOf(const document::Node& spec) {
  const document::Node all = encode(Defaults());
  std::set<std::string> names;
  for (const document::Member& group : all.members()) {
    for (const document::Member& field : group.value.members()) {
      if (spec[group.key][field.key].isNull()) names.insert(nameOfSetting(group, field));
    }
  }
  return names;
}

GPUPool withDefaults(GPUPool pool, const Defaults& chart) {
  forEachSetting(pool, chart, [&pool](const char* name, auto& own, const auto& charts) {
    if (pool.leftOut.contains(name)) own = charts;
  });
  return pool;
}

Scheduling schedulingOn(std::span<const GPUPool> pools, const api::Labels& nodeLabels,
                        const Scheduling& chart) {
  const GPUPool* pool = poolOfNode(pools, nodeLabels);
  return pool != nullptr ? pool->scheduling : chart;
}

GPUPool appliedOver(GPUPool applied, const GPUPool& stored) {
  const std::set<std::string> neverApplied = leftOutOf(lastAppliedSpec(stored.metadata));
  // A field that is left out was read with the very value that 0.1.0 filled in.
  forEachSetting(applied, stored, [&](const char* name, const auto& read, const auto& kept) {
    if (read == kept && !stored.leftOut.contains(name) && neverApplied.contains(name)) {
      applied.leftOut.erase(name);
    }
  });
  return applied;
}

}  // namespace tranche::pool
