#include "migrate/kustomizations.h"

#include <algorithm>
#include <set>

#include "document/read.h"
#include "gitops/kustomize.h"
#include "workload/kinds.h"

namespace tranche::migrate {
namespace {

using document::Node;

/// Kustomizations that all include one another have exponentially many.
constexpr std::size_t kMaxRoutes = 1024;

bool isKustomizationFile(const File& file) {
  return !file.documents.empty() && gitops::isKustomizationName(*file.name);
}

std::string folderOfFile(const File& file) { return pathFrom("", folderOf(*file.name)); }

std::string affixesOf(const Node& spec) {
  const std::string prefix(spec["namePrefix"].text());
  const std::string suffix(spec["nameSuffix"].text());
  return prefix.empty() && suffix.empty() ? "" : prefix + "*" + suffix;
}

/// Flux's path starts at the top of the Git repository, which may lie above or below ours.
std::optional<std::string> findFluxFolder(std::string_view path, const std::string& home,
                                          const Repository& repository) {
  const auto exists = [&](const std::string& folder) {
    const auto [first, end] = repository.filesBelow(folder);
    return first != end || repository.findFile(folder).has_value();
  };
  while (path.starts_with('/')) path.remove_prefix(1);
  std::string rest = pathFrom("", path);
  if (rest.empty()) return std::nullopt;  // Nothing tells where the top is.
  for (std::string top = home;; top = folderOf(top)) {
    if (std::string folder = pathFrom(top, rest); exists(folder)) return folder;
    if (top == folderOf(top)) break;
  }
  for (std::size_t slash = 0; (slash = rest.find('/')) != std::string::npos;) {
    rest.erase(0, slash + 1);
    if (exists(rest)) return rest;
  }
  return std::nullopt;
}

KustomizePatch patchOf(Node content, Position position, const Node& target) {
  const bool named = target.isNull();
  std::string kind((named ? content : target)["kind"].text());
  std::string name((named ? content["metadata"] : target)["name"].text());
  // A target's fields are regular expressions.
  for (std::string* text : {&kind, &name}) {
    if (text->find_first_of("*+?|([^$\\") != std::string::npos) text->clear();
  }
  return {.content = std::move(content),
          .position = std::move(position),
          .kind = std::move(kind),
          .name = std::move(name)};
}

}  // namespace

Kustomizations::Kustomizations(const Repository& repository)
    : owners_(repository.files().size()), isPatch_(repository.files().size()) {
  const std::vector<File>& files = repository.files();
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (!isKustomizationFile(files[file])) continue;
    const std::string folder = folderOfFile(files[file]);
    if (!byFolder_.emplace(folder, all_.size()).second) continue;
    owners_[file].push_back(all_.size());
    all_.push_back({.file = file, .folder = folder, .home = folder});
  }
  for (std::size_t index = 0; index < all_.size(); ++index) readKustomization(index, repository);

  std::vector<std::pair<std::size_t, std::size_t>> fluxInFile;
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (const Node& root : files[file].documents) {
      if (workload::apiGroupOf(root["apiVersion"].text()) != "kustomize.toolkit.fluxcd.io")
        continue;
      const std::size_t index = all_.size();
      readFlux(root["spec"], file, repository);
      if (all_.size() > index) fluxInFile.emplace_back(index, file);
    }
  }
  adoptValues(repository);
  for (const auto& [flux, file] : fluxInFile) {
    for (const std::size_t owner : owners_[file]) link(owner, flux);
  }
  routes_.resize(all_.size());
  for (std::size_t index = 0; index < all_.size(); ++index) {
    findRoutes(index);
    if (!all_[index].isComponent) continue;
    for (const std::size_t parent : all_[index].parents) all_[parent].components.push_back(index);
  }
}

void Kustomizations::readKustomization(std::size_t index, const Repository& repository) {
  Kustomization& self = all_[index];
  const std::size_t ownFile = self.file.value_or(0);
  const Node& root = repository.files()[ownFile].documents.front();
  self.ns = root["namespace"].text();
  self.affixes = affixesOf(root);
  self.isComponent = root["kind"].text() == "Component";
  for (const char* list : {"resources", "bases", "components"}) {
    for (const Node& entry : root[list].items()) {
      const std::string path = pathFrom(self.folder, entry.text());
      if (const auto child = byFolder_.find(path); child != byFolder_.end()) {
        link(index, child->second);
      } else if (const auto file = repository.findFile(path)) {
        addResource(index, *file);
      }
    }
  }
  // Such as a HelmRelease's values.
  for (const char* list : {"configMapGenerator", "secretGenerator"}) {
    for (const Node& generator : root[list].items()) {
      for (const Node& entry : generator["files"].items()) {
        const std::string_view path = entry.text().substr(entry.text().find('=') + 1);
        if (const auto file = repository.findFile(pathFrom(self.folder, path))) {
          owners_[*file].push_back(index);
        }
      }
    }
  }
  readPatches(index, root, ownFile, repository);
}

/// Values beside a kustomization are for its `helmCharts`, or for a chart whose rendered files it
/// lists. Either way, their pods go where its objects go.
void Kustomizations::adoptValues(const Repository& repository) {
  for (std::size_t index = 0; index < repository.files().size(); ++index) {
    const File& file = repository.files()[index];
    const auto beside = byFolder_.find(folderOfFile(file));
    const auto isObject = [](const Node& root) { return root.find("kind") != nullptr; };
    if (beside == byFolder_.end() || !owners_[index].empty() || file.documents.empty()) continue;
    if (std::ranges::none_of(file.documents, isObject)) owners_[index].push_back(beside->second);
  }
}

void Kustomizations::readFlux(const Node& spec, std::size_t file, const Repository& repository) {
  const std::string home = folderOfFile(repository.files()[file]);
  const auto folder = findFluxFolder(spec["path"].text(), home, repository);
  if (!folder) return;
  const std::size_t index = all_.size();
  all_.push_back({.folder = *folder,
                  .home = home,
                  .ns = std::string(spec["targetNamespace"].text()),
                  .affixes = affixesOf(spec)});
  readPatches(index, spec, file, repository);
  for (const Node& entry : spec["components"].items()) {
    const auto component = byFolder_.find(pathFrom(*folder, entry.text()));
    if (component != byFolder_.end()) link(index, component->second);
  }
  if (const auto own = byFolder_.find(*folder); own != byFolder_.end()) {
    return link(index, own->second);
  }
  // Flux makes one up, of all files and of the topmost kustomizations below.
  for (auto [each, end] = repository.filesBelow(*folder); each < end; ++each) {
    const std::string place = folderOfFile(repository.files()[each]);
    std::optional<std::size_t> topmost;
    for (std::string above = place; above.size() > folder->size(); above = folderOf(above)) {
      if (const auto found = byFolder_.find(above); found != byFolder_.end()) {
        topmost = found->second;
      }
    }
    topmost ? link(index, *topmost) : addResource(index, each);
  }
}

void Kustomizations::readPatches(std::size_t index, const Node& spec, std::size_t writtenIn,
                                 const Repository& repository) {
  const FileName& name = repository.files()[writtenIn].name;
  for (const char* list : {"patches", "patchesStrategicMerge", "patchesJson6902"}) {
    for (const Node& entry : spec[list].items()) {
      const auto field = [&](const char* key) {
        return (entry.find(key) ? entry[key] : entry).text();
      };
      std::vector<KustomizePatch>& patches = all_[index].patches;
      const auto file = repository.findFile(pathFrom(all_[index].folder, field("path")));
      if (!file) {
        // What cannot be read would not build either.
        (void)document::readDocuments(field("patch"), name, [&](document::Document inlined) {
          patches.push_back(
              patchOf(std::move(inlined.root), inlined.position(entry.mark()), entry["target"]));
        });
        continue;
      }
      owners_[*file].push_back(index);
      isPatch_[*file] = true;
      for (const Node& root : repository.files()[*file].documents) {
        const Position position{repository.files()[*file].name, root.mark().line,
                                root.mark().column};
        patches.emplace_back(patchOf(root, position, entry["target"])).file = file;
      }
    }
  }
}

void Kustomizations::addResource(std::size_t index, std::size_t file) {
  all_[index].files.push_back(file);
  owners_[file].push_back(index);
}

/// Never makes a cycle, as Flux's own Kustomization would, which applies the file that it is in.
void Kustomizations::link(std::size_t parent, std::size_t child) {
  std::set<std::size_t> above{parent};
  for (std::vector<std::size_t> open{parent}; !open.empty();) {
    const std::size_t next = open.back();
    open.pop_back();
    for (const std::size_t each : all_[next].parents) {
      if (above.insert(each).second) open.push_back(each);
    }
  }
  std::vector<std::size_t>& parents = all_[child].parents;
  if (!above.contains(child) && std::ranges::count(parents, parent) == 0) parents.push_back(parent);
}

const std::vector<Route>& Kustomizations::findRoutes(std::size_t index) {
  std::vector<Route>& routes = routes_[index];
  if (!routes.empty()) return routes;
  const Kustomization& self = all_[index];
  for (const std::size_t parent : self.parents) {
    for (const Route& route : findRoutes(parent)) {
      if (routes.size() < kMaxRoutes) routes.push_back(route);
    }
  }
  if (routes.empty()) routes.push_back({.root = self.home + "/"});
  for (Route& route : routes) {
    route.chain.insert(route.chain.begin(), index);
    // What lies above a Flux Kustomization changes that object, not the ones that it applies.
    if (!self.file || route.ns.empty()) route.ns = self.ns;
    route.affixes = self.file ? route.affixes + self.affixes : self.affixes;
  }
  return routes;
}

std::vector<Route> Kustomizations::routesOfFile(std::size_t file) const {
  std::vector<Route> routes;
  for (const std::size_t owner : owners_[file]) {
    routes.insert(routes.end(), routes_[owner].begin(), routes_[owner].end());
  }
  if (routes.empty()) routes.emplace_back();
  return routes;
}

}  // namespace tranche::migrate
