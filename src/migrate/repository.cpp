#include "migrate/repository.h"

#include <algorithm>
#include <filesystem>

#include "api/meta.h"
#include "document/list.h"
#include "migrate/kustomizations.h"
#include "workload/kinds.h"

namespace tranche::migrate {
namespace {

/// Some of them can be read as YAML, but they are not what is applied.
bool isChartTemplate(std::string path, const api::ByName<Source>& all) {
  if (all.at(path).bytes.find("{{") == std::string::npos) return false;
  for (; path != folderOf(path); path = folderOf(path)) {
    if (std::filesystem::path(path).filename() == "templates" &&
        all.contains(pathFrom(folderOf(path), "Chart.yaml"))) {
      return true;
    }
  }
  return false;
}

File readSource(Source source, bool isTemplate) {
  File file{.name = std::make_shared<const std::string>(std::move(source.path)),
            .bytes = std::move(source.bytes),
            .standalone = source.standalone,
            .root = pathFrom("", source.root)};
  auto read = isTemplate ? fail("it is a Helm template", {file.name})
                         : document::EditableFile::read(file.bytes, file.name);
  if (!read) {
    file.unreadable = std::move(read.error());
    return file;
  }
  for (const document::Document& each : read->documents()) {
    file.documents.push_back(each.root);
    file.encrypted = file.encrypted || each.root["sops"].find("mac") != nullptr;
  }
  file.editable = std::move(*read);
  return file;
}

}  // namespace

bool Object::is(std::string_view group, std::string_view kindName) const {
  return kind == kindName && workload::apiGroupOf(apiVersion) == group;
}

bool Object::onlyDescribes() const {
  return is("", "Node") || is("apiextensions.k8s.io", "CustomResourceDefinition");
}

std::string Object::id() const {
  if (kind.empty()) return fileName ? *fileName : "";
  const bool clusterScoped = kind.starts_with("Cluster") || kind == "GPUPool" ||
                             kind == "GPUCluster" || kind == "DeviceClass" ||
                             kind == "ResourceSlice" || kind == "Node" || kind == "Namespace";
  return api::objectId(kind, {.name = name, .ns = clusterScoped ? "" : ns});
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its items are moved from.
Repository::Repository(std::vector<Source> sources, std::string defaultNamespace)
    : defaultNamespace_(std::move(defaultNamespace)) {
  api::ByName<Source> byPath;
  for (Source& source : sources) {
    std::string path = pathFrom("", source.path);
    byPath.try_emplace(std::move(path), std::move(source));
  }
  for (auto& [path, source] : byPath) {
    const bool isTemplate = isChartTemplate(path, byPath);
    files_.push_back(readSource(std::move(source), isTemplate));
    paths_.push_back(path);
  }
  kustomizations_ = std::make_shared<const Kustomizations>(*this);
  index();
}

std::optional<std::size_t> Repository::findFile(std::string_view path) const {
  const std::string wanted = pathFrom("", path);
  const auto found = std::ranges::lower_bound(paths_, wanted);
  if (found == paths_.end() || *found != wanted) return std::nullopt;
  return found - paths_.begin();
}

std::pair<std::size_t, std::size_t> Repository::filesBelow(const std::string& folder) const {
  const std::string prefix = folder.empty() ? "" : folder + "/";
  const auto start = [&](std::string_view path) { return path.substr(0, prefix.size()); };
  const auto first = std::ranges::lower_bound(paths_, std::string_view(prefix), {}, start);
  const auto end = std::ranges::upper_bound(paths_, std::string_view(prefix), {}, start);
  return {first - paths_.begin(), end - paths_.begin()};
}

void Repository::update(
    // NOLINTNEXTLINE(performance-unnecessary-value-param): its items are moved from.
    std::vector<std::pair<std::size_t, std::vector<document::Node>>> documents) {
  for (auto& [file, trees] : documents) files_[file].documents = std::move(trees);
  index();
}

void Repository::index() {
  objects_.clear();
  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (std::size_t document = 0; document < files_[file].documents.size(); ++document) {
      addObjects({.file = file,
                  .document = document,
                  .root = &files_[file].documents[document],
                  .fileName = files_[file].name,
                  .isPatch = kustomizations_->isPatch(file)});
    }
  }
}

/// `object` comes with the version and kind that its list gives it, if any.
void Repository::addObjects(Object object) {
  if (!object.root->as<document::Mapping>()) return;
  if (const auto list = document::ListType::of(*object.root); list && object.root->find("items")) {
    const document::Sequence& items = object["items"].items();
    for (std::size_t index = 0; index < items.size(); ++index) {
      Object item = object;
      item.at.insert(item.at.end(), {"items", index});
      item.root = &items[index];
      item.apiVersion = list->itemKind.empty() ? "" : list->apiVersion;
      item.kind = list->itemKind;
      addObjects(std::move(item));
    }
    return;
  }
  if (!object["apiVersion"].isNull()) object.apiVersion = object["apiVersion"].text();
  // Values may have a `kind` of their own, such as a chart's choice of controller.
  if (!object["kind"].isNull() && !object.apiVersion.empty()) object.kind = object["kind"].text();
  const document::Node& metadata = object["metadata"];
  object.name = metadata[metadata["name"].isNull() ? "generateName" : "name"].text();
  object.ns = kustomizations_->routesOfFile(object.file).front().ns;
  if (object.ns.empty()) object.ns = metadata["namespace"].text();
  if (object.ns.empty()) object.ns = defaultNamespace_;
  objects_.push_back(std::move(object));
}

std::string folderOf(std::string_view path) {
  return std::filesystem::path(path).parent_path().string();
}

std::string pathFrom(std::string_view folder, std::string_view relative) {
  std::string path = (std::filesystem::path(folder) / relative).lexically_normal().string();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path == "." ? "" : path;
}

std::string relativePath(std::string_view folder, std::string_view path) {
  return std::filesystem::path(pathFrom("", path))
      .lexically_relative(pathFrom("", folder))
      .string();
}

std::string commonFolder(std::string_view a, std::string_view b) {
  const std::filesystem::path first = pathFrom("", a);
  const std::filesystem::path second = pathFrom("", b);
  const auto end = std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first;
  std::filesystem::path common;
  for (auto part = first.begin(); part != end; ++part) common /= *part;
  return common.string();
}

}  // namespace tranche::migrate
