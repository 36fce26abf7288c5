#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/finding.h"
#include "base/result.h"
#include "document/node.h"
#include "gpu/settings.h"

namespace tranche::pool {

inline constexpr std::string_view kApiVersion = "tranche.dev/v1alpha1";
inline constexpr std::string_view kKind = "GPUPool";

/// The name is also a device attribute's value and a label's, which takes the fewer characters.
inline constexpr std::size_t kMaxNameLength = 63;

enum class OnExceed : std::uint8_t { kReport, kEvict };

enum class Placement : std::uint8_t { kNone, kPack };

/// What the controller does about a pod whose GPUs do no work.
struct Idle {
  enum class Action : std::uint8_t { kReport, kEvict };
  std::chrono::seconds after = std::chrono::hours(1);
  Action action = Action::kReport;
  bool operator==(const Idle&) const = default;
};

/// What the controller adds to kube-scheduler's choices on a pool's nodes.
struct Scheduling {
  Placement placement = Placement::kPack;
  bool preemption = true;
  bool defragment = false;
  Idle idle;  ///< A manifest has it beside `scheduling`.
  bool operator==(const Scheduling&) const = default;
};

struct Dra {
  bool enable = false;
  std::string resourceClaimTemplateName;  ///< Used in place of a generated template.
  bool operator==(const Dra&) const = default;
};

/// What one namespace may hold of a pool. An absent limit does not limit.
struct Budget {
  std::string ns;
  std::optional<Quantity> memory;
  std::optional<Quantity> compute;
  std::optional<Quantity> devices;
  bool operator==(const Budget&) const = default;
};

/// The chart's `sharing`, `mig`, `scheduling` and `idle`. They hold for a node in no pool, and for
/// what a pool leaves out.
struct Defaults {
  gpu::Shape shape;
  bool mps = false;
  OnExceed onExceed = OnExceed::kReport;
  bool limiter = true;
  Scheduling scheduling;
  bool operator==(const Defaults&) const = default;
};

/// docs/guide/pools.md describes each field.
struct GPUPool {
  api::ObjectMeta metadata;
  std::int64_t generation = 0;      ///< `metadata.generation`; 0 until a server holds the pool.
  api::LabelSelector nodeSelector;  ///< An empty one selects every node.
  bool isDefault = false;
  gpu::Shape shape;
  bool mps = false;
  OnExceed onExceed = OnExceed::kReport;
  bool limiter = true;
  Scheduling scheduling;
  Dra dra;
  std::vector<Budget> budgets;
  /// The fields that follow the chart, as "mig.mode". See defaults.h.
  std::set<std::string> leftOut;
  bool operator==(const GPUPool&) const = default;
};

/// Whether the object is of this kind and group, in whatever version.
bool isGPUPool(const document::Node& object);

/// As `kubectl apply`: decodes strictly, defaults and validates, by the rules of the CRD. Gives
/// nothing for a refused pool, whose `rejected` findings go to `findings`.
std::optional<GPUPool> admitPool(const document::Document& document, Findings& findings);

/// For what a server holds: ignores unknown fields and checks only types. A mode of some later
/// release reads as the one that shares least.
std::optional<GPUPool> loadPool(const document::Document& document, Findings& findings);
Result<GPUPool> loadPool(const document::Node& object);

/// As a manifest: name, labels, annotations, and the spec as a server would store it.
document::Node encode(const GPUPool& pool);

// As a manifest spells them.
std::string_view toString(gpu::Sharing::Mode mode);
std::string_view toString(gpu::Mig::Mode mode);
std::string_view toString(OnExceed onExceed);
std::string_view toString(Placement placement);
std::string_view toString(Idle::Action action);

}  // namespace tranche::pool
