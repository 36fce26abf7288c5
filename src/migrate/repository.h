#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "base/result.h"
#include "document/edit/edit.h"
#include "document/node.h"
#include "document/patch.h"

namespace tranche::migrate {

class Kustomizations;

struct Source {
  std::string path;  ///< With slashes, as the diff shows it. Only its spelling is used.
  std::string bytes;
  bool standalone = false;  ///< No file can be put beside it, as with standard input.
  /// The folder in which it was found, above which no file is put; or its path, if it was named.
  std::string root;
};

struct File {
  FileName name;
  std::string bytes;
  bool standalone = false;
  std::string root;
  /// The top-level trees, as the editor numbers them. Lists are whole.
  std::vector<document::Node> documents;
  /// Why it is not YAML data, as with a Helm template. It then has no documents.
  std::optional<Error> unreadable;
  std::optional<document::EditableFile> editable;  ///< As given. Absent if it is unreadable.
  bool encrypted = false;                          ///< By SOPS. An edit to it is refused.
};

/// A mapping that is a document or an item of a List. It has no kind if it is, say, Helm values.
struct Object {
  std::size_t file = 0;      ///< In Repository::files().
  std::size_t document = 0;  ///< In File::documents.
  document::Path at;         ///< Within that document. Empty unless it is an item of a List.
  const document::Node* root = nullptr;
  FileName fileName;
  std::string apiVersion;
  std::string kind;
  std::string name;
  /// Where it ends up: a kustomization's or Flux Kustomization's target, else its own, else the
  /// default. The first, if overlays put it in several.
  std::string ns;
  bool isPatch = false;  ///< A kustomization merges it into another object, so it is partial.

  const document::Node& operator[](std::string_view key) const { return (*root)[key]; }
  /// `group` is empty for Kubernetes' core.
  bool is(std::string_view group, std::string_view kindName) const;
  /// Whether it is a schema or a record, which may mention GPUs but asks for none.
  bool onlyDescribes() const;
  /// As findings name it. For an object with no kind, its file.
  std::string id() const;
  Position position(document::Mark mark) const { return {fileName, mark.line, mark.column}; }
  Position position() const { return position(root->mark()); }
};

/// The files to migrate, and what follows from their places. Marks are always those of the files as
/// given, also after an earlier pass has changed a tree; what such a pass added has none.
class Repository {
 public:
  /// Sorts the files by path.
  Repository(std::vector<Source> sources, std::string defaultNamespace);
  // Objects point into the files.
  Repository(const Repository&) = delete;
  Repository& operator=(const Repository&) = delete;
  Repository(Repository&&) = default;
  Repository& operator=(Repository&&) = default;
  ~Repository() = default;

  const std::vector<File>& files() const { return files_; }
  const std::vector<Object>& objects() const { return objects_; }
  std::optional<std::size_t> findFile(std::string_view path) const;
  /// The first of the files at any depth below a folder, and the end of them. They are adjacent.
  std::pair<std::size_t, std::size_t> filesBelow(const std::string& folder) const;
  const Kustomizations& kustomizations() const { return *kustomizations_; }
  const std::string& defaultNamespace() const { return defaultNamespace_; }

  /// Takes the trees of `documents` for a file's. Earlier Objects are then void.
  void update(std::vector<std::pair<std::size_t, std::vector<document::Node>>> documents);

 private:
  void index();
  void addObjects(Object object);

  std::vector<File> files_;
  std::vector<std::string> paths_;  ///< Of the files, with "." and ".." resolved.
  std::vector<Object> objects_;
  std::string defaultNamespace_;
  std::shared_ptr<const Kustomizations> kustomizations_;
};

/// "apps/web" for "apps/web/pod.yaml", and nothing for "pod.yaml".
std::string folderOf(std::string_view path);
/// `relative` as seen from `folder`, with "." and ".." resolved.
std::string pathFrom(std::string_view folder, std::string_view relative);
/// The other way round.
std::string relativePath(std::string_view folder, std::string_view path);
/// The deepest folder that is or holds both.
std::string commonFolder(std::string_view a, std::string_view b);

}  // namespace tranche::migrate
