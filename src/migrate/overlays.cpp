#include "migrate/overlays.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "migrate/changes.h"
#include "migrate/kustomizations.h"
#include "migrate/unconverted.h"
#include "pool/conversion/names.h"

namespace tranche::migrate {
namespace {

using document::Node;

constexpr std::string_view kOverlayFix =
    "Convert the output of `kustomize build` with `tranche migrate -f -`, and copy each overlay's "
    "claims into its patch.";

bool speaksOfGpus(const Node& tree) {
  return std::ranges::any_of(tree.items(), speaksOfGpus) ||
         std::ranges::any_of(tree.members(), [](const document::Member& member) {
           const std::string_view key = member.key;
           return key.starts_with("nvidia.com/") || key == "resourceClaims" || key == "nodeName" ||
                  key == pool::kDraAnnotation ||
                  std::ranges::count(pool::kGpuAnnotations, key) > 0 ||
                  (key == "key" && member.value.text().starts_with("nvidia.com/gpu.")) ||
                  speaksOfGpus(member.value);
         });
}

/// Whether an operation of a JSON Patch needs, or undoes, something that conversion changes.
bool crossesConversion(const Node& operation) {
  const std::string_view path = operation["path"].text();
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  // A pod that moves to another namespace leaves its template behind.
  return path == "/metadata/namespace" || has("nvidia.com~1") || has("tranche.dev~1") ||
         has("/resourceClaims") || path.ends_with("/resources") || path.ends_with("/limits") ||
         path.ends_with("/requests") || (has("/resources/") && operation["op"].text() == "add");
}

bool bearsOnGpus(const KustomizePatch& patch) {
  return speaksOfGpus(patch.content) ||
         std::ranges::any_of(patch.content.items(), crossesConversion);
}

bool targets(const KustomizePatch& patch, const Object& object) {
  return !object.isPatch && !object.kind.empty() &&
         (patch.kind.empty() || patch.kind == object.kind) &&
         (patch.name.empty() || patch.name == object.name);
}

/// The patches that change an object on one of its routes.
std::vector<const KustomizePatch*> patchesOn(const Route& route, const Object& object,
                                             const Kustomizations& kustomizations) {
  // Those above a Flux Kustomization do not reach what it applies.
  auto end =
      std::ranges::find_if(route.chain, [&](auto each) { return !kustomizations[each].file; });
  if (end != route.chain.end()) ++end;
  std::set<std::size_t> patching(route.chain.begin(), end);
  for (auto each = route.chain.begin(); each != end; ++each) {
    const std::vector<std::size_t>& components = kustomizations[*each].components;
    patching.insert(components.begin(), components.end());
  }

  std::vector<const KustomizePatch*> patches;
  for (const std::size_t index : patching) {
    for (const KustomizePatch& patch : kustomizations[index].patches) {
      if (targets(patch, object)) patches.push_back(&patch);
    }
  }
  return patches;
}

Finding conflictWith(const Object& object, const Position& other) {
  return notMigrated(object, object.position(),
                     fmt::format("Kustomize merges it with {}, which also bears on its GPUs.",
                                 printable(toString(other))),
                     std::string(kOverlayFix));
}

std::optional<Finding> findConflictOfPatch(const Object& patch, const Repository& repository) {
  const Kustomizations& kustomizations = repository.kustomizations();
  const auto isIt = [&](const KustomizePatch* each) {
    return each->file == patch.file && each->position.line == patch.position().line;
  };
  bool hasBase = false;
  for (const Object& base : repository.objects()) {
    if (base.kind != patch.kind) continue;
    for (const Route& route : kustomizations.routesOfFile(base.file)) {
      const auto patches = patchesOn(route, base, kustomizations);
      if (std::ranges::none_of(patches, isIt)) continue;
      hasBase = true;
      if (speaksOfGpus(*base.root)) return conflictWith(patch, base.position());
      for (const KustomizePatch* other : patches) {
        if (!isIt(other) && bearsOnGpus(*other)) return conflictWith(patch, other->position);
      }
      if (base["metadata"]["namespace"] != patch["metadata"]["namespace"] && route.ns.empty()) {
        return conflictWith(patch, base.position());
      }
    }
  }
  if (hasBase) return std::nullopt;
  return notMigrated(patch, patch.position(),
                     "It is a patch to an object that is not among the files.",
                     std::string(kOverlayFix));
}

}  // namespace

std::optional<Finding> findOverlayConflict(const Object& object, const Repository& repository) {
  if (object.isPatch) return findConflictOfPatch(object, repository);
  const Kustomizations& kustomizations = repository.kustomizations();
  for (const Route& route : kustomizations.routesOfFile(object.file)) {
    for (const KustomizePatch* patch : patchesOn(route, object, kustomizations)) {
      if (bearsOnGpus(*patch)) return conflictWith(object, patch->position);
    }
  }
  return std::nullopt;
}

Findings findUnconvertedPatches(const Repository& repository) {
  Findings findings;
  for (const Kustomization& kustomization : repository.kustomizations().all()) {
    for (const KustomizePatch& patch : kustomization.patches) {
      const bool setsAmount = std::ranges::any_of(patch.content.items(), [](const Node& operation) {
        const std::string_view path = operation["path"].text();
        return (path.find("/resources/") != std::string_view::npos &&
                path.find("nvidia.com~1") != std::string_view::npos) ||
               findOldRequest(document::Mapping{{"limits", operation["value"]}});
      });
      const bool isObject = patch.file && patch.content.as<document::Mapping>();
      if (isObject || (!setsAmount && !findOldRequest(patch.content))) continue;
      findings.push_back(notMigrated({.root = &patch.content, .fileName = patch.position.file},
                                     patch.position,
                                     "This patch sets a GPU resource, and only patches that are "
                                     "partial objects in files of their own are converted.",
                                     std::string(kOverlayFix)));
    }
  }
  return findings;
}

}  // namespace tranche::migrate
