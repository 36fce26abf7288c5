#include "migrate/helm/values.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/text.h"
#include "pool/conversion/names.h"
#include "pool/conversion/read/resources.h"

namespace tranche::migrate::helm {
namespace {

using document::Mark;
using document::Member;
using document::Node;
using document::Path;

/// By file, the releases whose `valuesFrom` names what a kustomization generates from it.
api::ByName<std::vector<const Object*>> releasesByValuesFile(const Repository& repository) {
  std::map<std::string_view, std::set<const Object*>> releasesBySource;
  for (const Object& release : repository.objects()) {
    if (!isRelease(release)) continue;
    for (const Node& source : release["spec"]["valuesFrom"].items()) {
      releasesBySource[source["name"].text()].insert(&release);
    }
  }
  api::ByName<std::vector<const Object*>> releases;
  for (const Object& kustomization : repository.objects()) {
    for (const char* key : {"configMapGenerator", "secretGenerator"}) {
      for (const Node& generator : kustomization[key].items()) {
        const std::string folder = folderOf(*kustomization.fileName);
        std::set<std::string> files;
        for (const Node& one : generator["files"].items()) {
          files.insert(pathFrom(folder, one.text().substr(one.text().find('=') + 1)));
        }
        for (const Object* release : releasesBySource[generator["name"].text()]) {
          if (commonFolder(folder, folderOf(*release->fileName)) != folder) continue;
          for (const std::string& file : files) releases[file].push_back(release);
        }
      }
    }
  }
  return releases;
}

std::string namespaceOfPods(const Object& release) {
  const std::string_view target = release["spec"]["targetNamespace"].text();
  return target.empty() ? release.ns : std::string(target);
}

void collectGpuRequests(const Node& tree, const Path& at, std::vector<GpuRequestSite>& found) {
  auto mark = gpuRequestIn(tree, "podAnnotations");
  if (!mark) mark = gpuRequestIn(tree, "annotations");
  if (mark) found.push_back({at, *mark});
  for (const Member& member : tree.members()) {
    collectGpuRequests(member.value, at / member.key, found);
  }
  for (std::size_t index = 0; index < tree.items().size(); ++index) {
    collectGpuRequests(tree.items()[index], at / index, found);
  }
}

}  // namespace

bool isRelease(const Object& object) { return object.is("helm.toolkit.fluxcd.io", "HelmRelease"); }

bool readsValuesFrom(const Object& release, std::string_view name) {
  return std::ranges::any_of(release["spec"]["valuesFrom"].items(),
                             [&](const Node& source) { return source["name"].text() == name; });
}

std::vector<Values> findValues(const Repository& repository) {
  std::vector<Values> found;
  api::ByName<std::vector<const Object*>> releases = releasesByValuesFile(repository);
  for (const Object& object : repository.objects()) {
    if (isRelease(object)) {
      found.push_back({&object, Path{"spec", "values"}, &object["spec"]["values"], &object,
                       namespaceOfPods(object)});
    } else if (object.kind.empty() || object.apiVersion.empty()) {
      const std::vector<const Object*>& readers = releases[*object.fileName];
      const Object* release = readers.size() == 1 ? readers.front() : nullptr;
      found.push_back({&object,
                       {},
                       object.root,
                       release,
                       release ? namespaceOfPods(*release) : object.ns,
                       readers.size() > 1});
    }
  }
  return found;
}

void setAt(Node& tree, const Path& path, Node value) {
  Node* node = &tree;
  for (const auto& step : std::span(path).first(path.size() - 1)) {
    if (const auto* index = std::get_if<std::size_t>(&step)) {
      node = &node->as<document::Sequence>()->at(*index);
    } else {
      Node* member = node->find(std::get<std::string>(step));
      node = member ? member : &node->set(std::get<std::string>(step), document::Mapping{});
    }
  }
  const auto& key = std::get<std::string>(path.back());
  if (value.isNull()) {
    node->erase(key);
  } else {
    node->set(key, std::move(value));
  }
}

Path operator/(Path path, Path::value_type step) {
  path.push_back(std::move(step));
  return path;
}

std::string dotted(const Path& path) {
  std::vector<std::string> steps;
  for (const auto& step : path) {
    const auto* index = std::get_if<std::size_t>(&step);
    steps.push_back(index ? std::to_string(*index) : std::get<std::string>(step));
  }
  return join(steps, ".");
}

bool isEmpty(const Node& value) {
  return value.isNull() || value == Node("") || value == Node(document::Sequence{}) ||
         value == Node(document::Mapping{});
}

std::optional<Mark> gpuRequestIn(const Node& holder, std::string_view annotations) {
  for (const char* key : {"limits", "requests"}) {
    for (const Member& amount : holder["resources"][key].members()) {
      const bool none =
          isEmpty(amount.value) || amount.value == Node(0) || amount.value == Node("0");
      if (pool::isGpuResource(amount.key) && !none) return amount.mark;
    }
  }
  for (const Member& annotation : holder[annotations].members()) {
    if (std::ranges::count(pool::kGpuAnnotations, annotation.key) > 0) return annotation.mark;
  }
  return std::nullopt;
}

std::vector<GpuRequestSite> findGpuRequests(const Node& tree) {
  std::vector<GpuRequestSite> found;
  collectGpuRequests(tree, {}, found);
  return found;
}

}  // namespace tranche::migrate::helm
