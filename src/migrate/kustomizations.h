#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "migrate/repository.h"

// Which files are built together, by kustomize and by Flux.
namespace tranche::migrate {

/// An entry of `patches`, or of one of the older lists.
struct KustomizePatch {
  document::Node content;  ///< A partial object, or a JSON Patch.
  Position position;
  std::optional<std::size_t> file;  ///< Unless it is written inline.
  // Of the objects that it changes. Empty means any.
  std::string kind;
  std::string name;
};

/// A kustomization.yaml, or a Flux Kustomization.
struct Kustomization {
  std::optional<std::size_t> file;  ///< Absent for Flux's, which takes all files of its folder.
  std::string folder;
  std::string home;  ///< The folder in which it is written.
  std::string ns;
  std::string affixes;  ///< What it adds to every name, if anything, as "PREFIX*SUFFIX".
  bool isComponent = false;
  std::vector<std::size_t> files;  ///< Its resources.
  std::vector<KustomizePatch> patches;
  std::vector<std::size_t> parents;
  std::vector<std::size_t> components;  ///< The Components that it includes.
};

/// One way in which a file or kustomization reaches a cluster.
struct Route {
  /// From the innermost kustomization outwards. Empty for a file that none lists.
  std::vector<std::size_t> chain;
  std::string root;  ///< Equal for what is applied together.
  std::string ns;    ///< What the chain sets, if anything.
  std::string affixes;
};

class Kustomizations {
 public:
  /// Reads only the repository's files.
  explicit Kustomizations(const Repository& repository);

  const Kustomization& operator[](std::size_t index) const { return all_[index]; }
  const std::vector<Kustomization>& all() const { return all_; }

  // Never empty.
  const std::vector<Route>& routesOf(std::size_t kustomization) const {
    return routes_[kustomization];
  }
  std::vector<Route> routesOfFile(std::size_t file) const;

  /// Those that name the file, as a resource, a patch or a generator's input, or that are it.
  const std::vector<std::size_t>& owners(std::size_t file) const { return owners_[file]; }
  bool hasOneIn(std::string_view folder) const { return byFolder_.contains(folder); }
  bool isPatch(std::size_t file) const { return isPatch_[file]; }

 private:
  void readKustomization(std::size_t index, const Repository& repository);
  void adoptValues(const Repository& repository);
  void readFlux(const document::Node& spec, std::size_t file, const Repository& repository);
  void readPatches(std::size_t index, const document::Node& spec, std::size_t writtenIn,
                   const Repository& repository);
  void addResource(std::size_t index, std::size_t file);
  void link(std::size_t parent, std::size_t child);
  const std::vector<Route>& findRoutes(std::size_t index);

  std::vector<Kustomization> all_;
  api::ByName<std::size_t> byFolder_;
  std::vector<std::vector<Route>> routes_;
  std::vector<std::vector<std::size_t>> owners_;
  std::vector<bool> isPatch_;
};

}  // namespace tranche::migrate
