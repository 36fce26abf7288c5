#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "migrate/settings/targets.h"
#include "pool/shape.h"

namespace tranche::migrate {
namespace {

document::Node sharingSettings(const gpu::Shape& shape, bool mps) {
  document::Node sharing = document::Mapping{{"mode", pool::toString(shape.sharing.mode)}};
  if (shape.sharing.mode == gpu::Sharing::Mode::kReplicas) {
    sharing.set("replicas", shape.sharing.replicas);
  }
  if (mps) sharing.set("mps", true);
  return sharing;
}

/// Without the defaults that a reader does not need. What it leaves out follows the chart, which
/// has MPS if the default pool has.
document::Node briefManifest(const pool::GPUPool& made, bool chartHasMps) {
  document::Node manifest = pool::encode(made);
  document::Node& spec = reach(manifest, {"spec"});
  if (!made.isDefault) spec.erase("default");
  document::Node& sharing = spec.set("sharing", sharingSettings(made.shape, made.mps));
  if (chartHasMps) sharing.set("mps", made.mps);
  spec.erase("mig");
  spec.erase("scheduling");
  spec.erase("idle");
  reach(spec, {"dra"}).erase("resourceClaimTemplateName");
  return manifest;
}

/// Tranche runs where the plugin ran, and finds the host as the plugin did.
void copyPlacement(const Install& install, document::Node& values) {
  if (const std::string_view root = driverRootOf(install); !root.empty()) {
    values.set("driverRoot", root);
  }
  const std::string_view kubelet = install.values["hostPaths"]["kubeletRootDir"].text();
  if (kubelet.starts_with('/')) values.set("kubeletRoot", kubelet);

  const document::Node* pod = &install.values;
  if (install.isOperator()) pod = &install.values["daemonsets"];
  if (install.kind == Install::Kind::kPluginDaemonSet) pod = &install.values["template"]["spec"];
  for (const std::string_view key : {"nodeSelector", "affinity", "tolerations"}) {
    const document::Node& value = (*pod)[key];
    if (!value.members().empty() || !value.items().empty()) reach(values, {"node", key}) = value;
  }
}

document::Node trancheValues(const Switchover& switchover) {
  const std::vector<pool::GPUPool>& pools = switchover.settings.pools;
  document::Node values = document::Mapping{};
  // For a node that comes up before its pool, or after the pool is deleted.
  if (const auto fallback = std::ranges::find_if(pools, &pool::GPUPool::isDefault);
      fallback != pools.end() && fallback->shape != gpu::Shape()) {
    values.set("sharing", sharingSettings(fallback->shape, fallback->mps));
  }
  for (const Install& install : switchover.installs) {
    if (install.runsPlugin()) copyPlacement(install, values);
  }
  return values;
}

}  // namespace

void moveToTranche(Switchover& switchover) {
  const Object& subject = *switchover.change.subject;
  for (const Install& install : switchover.installs) {
    if (!install.runsDraDriver()) continue;
    switchover.findings.push_back(notMigrated(
        *install.object, {}, "NVIDIA's DRA driver runs here, and Tranche waits until it is gone.",
        "Hand its nodes over as docs/guide/migration.md describes."));
  }
  if (runsOnlyDraDriver(switchover.installs)) return;

  const bool chartHasMps =
      std::ranges::any_of(switchover.settings.pools,
                          [](const pool::GPUPool& each) { return each.isDefault && each.mps; });
  std::vector<std::string> names;
  for (const pool::GPUPool& made : switchover.settings.pools) {
    switchover.change.additions.push_back(
        {briefManifest(made, chartHasMps), subject.file, "gpu-pools.yaml", true,
         "How Tranche shares GPUs. Install its chart first, which defines GPUPool."});
    names.push_back(fmt::format("{} ({})", made.metadata.name, pool::describe(made.shape)));
  }
  if (!names.empty()) {
    switchover.deeds.push_back(
        fmt::format("adds the GPUPool{} {}", names.size() > 1 ? "s" : "", join(names, ", ")));
  }
  const bool begins =
      !names.empty() || std::ranges::any_of(switchover.installs, &Install::runsPlugin);
  if (!begins) return;
  if (switchover.find(Install::Kind::kTrancheChart) == nullptr) {
    const document::Node values = trancheValues(switchover);
    if (!values.members().empty())
      switchover.addValues("tranche-values", "Tranche's chart", values);
  }
  retirePlugins(switchover);
  switchover.change.findings.push_back(migratedDifferently(
      subject, {},
      "These files need Tranche to be installed, and the device plugin to be gone from every node.",
      "Move the nodes as docs/guide/migration.md describes before you apply them."));
}

}  // namespace tranche::migrate
