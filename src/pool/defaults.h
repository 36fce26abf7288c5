#pragma once

#include <set>
#include <span>
#include <string>

#include "api/read/reader.h"
#include "document/node.h"
#include "pool/gpu_pool.h"

// A pool follows the chart in each field of `sharing`, `mig`, `scheduling` and `idle` that it
// leaves out.
namespace tranche::pool {

/// The fields that can follow the chart, as the pool has them.
Defaults settingsOf(const GPUPool& pool);

// As those four members of a mapping, such as a pool's spec.
Defaults readDefaults(api::Reader at);
document::Node encode(const Defaults& defaults);
/// Only the fields that the pool states.
document::Node encodeStated(const GPUPool& pool);

/// For GPUPool::leftOut.
std::set<std::string> leftOutOf(const document::Node& spec);

/// A pool is read with the values that the chart has unless it is told otherwise. This gives it
/// those of one installation.
GPUPool withDefaults(GPUPool pool, const Defaults& chart);

/// That of the node's pool, or else the chart's. The pools must have been through withDefaults().
Scheduling schedulingOn(std::span<const GPUPool> pools, const api::Labels& nodeLabels,
                        const Scheduling& chart);

/// What `kubectl apply` makes of a manifest for a pool that is stored. Release 0.1.0 filled in each
/// field, and such a value stays, since no manifest ever had it to remove.
GPUPool appliedOver(GPUPool applied, const GPUPool& stored);

}  // namespace tranche::pool
