#include "migrate/templates/homes.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "api/encode.h"
#include "base/text.h"
#include "migrate/templates/templates.h"

namespace tranche::migrate {
namespace {

constexpr std::string_view kTemplatesFile = "gpu-claim-templates.yaml";
constexpr std::string_view kUnlistedTemplatesFile = "gpu-claim-templates-unlisted.yaml";

/// One template that one object needs, on one of its routes.
struct TemplateNeed {
  std::size_t change = 0;
  const Object* user = nullptr;
  const api::ResourceClaimTemplate* wanted = nullptr;
  Route route;
  Destination destination;
  std::string writtenNamespace;  ///< What the template would say beside its user.
};

/// As a person would write it, without the defaults.
document::Node manifestOfTemplate(api::ResourceClaimTemplate made, const std::string& ns) {
  made.metadata.ns = ns;
  const auto dropDefaults = [](document::Node& request) {
    request.erase("allocationMode");
    if (request["count"] == document::Node(1)) request.erase("count");
  };
  document::Node manifest = api::encode(made);
  document::Node* requests = manifest.find("spec")->find("spec")->find("devices")->find("requests");
  for (document::Node& request : *requests->as<document::Sequence>()) {
    if (document::Node* exactly = request.find("exactly")) {
      dropDefaults(*exactly);
    } else {
      std::ranges::for_each(*request.find("firstAvailable")->as<document::Sequence>(),
                            dropDefaults);
    }
  }
  return manifest;
}

/// Finds homes for the template of one name.
class HomeFinder {
 public:
  HomeFinder(std::vector<TemplateNeed> needs, std::set<Destination> provided,
             const Repository& repository)
      : needs_(std::move(needs)), provided_(std::move(provided)), repository_(repository) {
    for (const TemplateNeed& need : needs_) {
      Unmet& unmet = unmet_[need.destination];
      unmet.needs.push_back(&need);
      for (const std::size_t index : need.route.chain) ++unmet.usersBelow[index];
    }
  }

  void run(std::vector<Support>& supports) {
    for (const TemplateNeed& need : needs_) {
      if (provided_.contains(need.destination)) continue;
      const std::optional<Home> home = need.route.chain.empty() ? looseHome(need) : bestHome(need);
      if (!home) {
        supports.push_back(
            {fail(fmt::format("none of its kustomizations can put a template in namespace {}",
                              printable(need.destination.ns))),
             {need.change}});
        Unmet& unmet = unmet_.at(need.destination);
        unmet.needs.pop_front();
        for (const std::size_t index : need.route.chain) --unmet.usersBelow[index];
        continue;
      }
      supports.push_back(supportOf(*home, need));
      provided_.insert(home->destinations.begin(), home->destinations.end());
    }
  }

 private:
  /// The needs with one destination that have not been given up, in order.
  struct Unmet {
    std::deque<const TemplateNeed*> needs;
    std::map<std::size_t, std::size_t> usersBelow;  ///< By kustomization.
  };

  struct Home {
    Addition addition;
    std::string ns;
    std::set<Destination> destinations;
  };

  /// The needs that it would meet, in order.
  std::vector<const TemplateNeed*> needsMetBy(const Home& home) const {
    std::vector<const TemplateNeed*> needs;
    for (const Destination& destination : home.destinations) {
      const auto unmet = unmet_.find(destination);
      if (unmet != unmet_.end()) std::ranges::copy(unmet->second.needs, std::back_inserter(needs));
    }
    std::ranges::sort(needs);
    return needs;
  }

  /// A manifest that can be applied without the template. A file of Helm values gets its own note.
  const Object* findUserApartFrom(const Home& home) const {
    for (const TemplateNeed* need : needsMetBy(home)) {
      const bool loose = need->route.chain.empty() && !need->user->kind.empty();
      const bool sameFile = home.addition.before && need->user->file == home.addition.beside;
      if (loose && !sameFile) return need->user;
    }
    return nullptr;
  }

  Support supportOf(Home home, const TemplateNeed& first) const {
    const File& beside = repository_.files()[home.addition.beside];
    Change change(*first.user);
    const std::string& name = first.wanted->metadata.name;
    const std::string path =
        beside.standalone ? *beside.name : pathFrom(folderOf(*beside.name), home.addition.fileName);
    change.summary = fmt::format("gets the template {}, in {}", name, path);
    if (const Object* user = findUserApartFrom(home)) {
      change.findings.push_back(
          migratedDifferently(*user, user->position(),
                              fmt::format("Its template {} is in {}, which no kustomization lists.",
                                          name, printable(path)),
                              "Apply that file too. Its pods wait until the template exists."));
    }
    home.addition.content = manifestOfTemplate(*first.wanted, home.ns);
    change.additions.push_back(std::move(home.addition));
    Support support{std::move(change)};
    for (const TemplateNeed* need : needsMetBy(home)) support.neededBy.insert(need->change);
    return support;
  }

  /// In the file of its users if they have only one, and else in a new file above them all.
  Home looseHome(const TemplateNeed& first) const {
    const File& file = repository_.files()[first.user->file];
    const std::string ownFolder = folderOf(*file.name);
    std::string folder = ownFolder;
    bool oneFile = true;
    for (const TemplateNeed* need : unmet_.at(first.destination).needs) {
      folder = commonFolder(folder, folderOf(*need->user->fileName));
      oneFile = oneFile && need->user->file == first.user->file;
    }
    if (commonFolder(folder, file.root) != file.root) folder = ownFolder;

    Home home{{.beside = first.user->file}, first.writtenNamespace, {first.destination}};
    const bool takesManifests = !first.user->kind.empty() && !file.name->ends_with(".json");
    const bool namedAlone = file.root == pathFrom("", *file.name);
    if (file.standalone || ((oneFile || namedAlone) && takesManifests)) {
      home.addition.fileName = relativePath(ownFolder, *file.name);
      home.addition.before = first.user->document;
      home.addition.isResource = !first.user->kind.empty();
    } else {
      // A kustomization there may need a file of its own, which must not hold a template twice.
      const bool isTaken = repository_.kustomizations().hasOneIn(pathFrom("", folder));
      home.addition.fileName = relativePath(
          ownFolder, pathFrom(folder, isTaken ? kUnlistedTemplatesFile : kTemplatesFile));
    }
    return home;
  }

  std::optional<Home> homeIn(std::size_t index, const TemplateNeed& need) const {
    const Kustomization& kustomization = repository_.kustomizations()[index];
    const std::vector<Route>& routes = repository_.kustomizations().routesOf(index);
    if (!kustomization.file && kustomization.files.empty()) return std::nullopt;
    const std::size_t beside = kustomization.file ? *kustomization.file : kustomization.files[0];
    Home home{{.beside = beside,
               .fileName = relativePath(folderOf(*repository_.files()[beside].name),
                                        pathFrom(kustomization.folder, kTemplatesFile))},
              need.writtenNamespace};
    // The namespace may be set between here and the user.
    const auto setsNone = [](const Route& route) { return route.ns.empty(); };
    if (index != need.route.chain.front() && !need.route.ns.empty() &&
        std::ranges::any_of(routes, setsNone)) {
      home.ns = need.destination.ns;
    }
    for (const Route& route : routes) {
      Destination destination = destinationOf(route, home.ns, repository_);
      if (provided_.contains(destination)) return std::nullopt;
      home.destinations.insert(std::move(destination));
    }
    if (!home.destinations.contains(need.destination)) return std::nullopt;
    return home;
  }

  /// Of the kustomizations that build a user with the first one's destination: the one that serves
  /// the most builds, as a base does; then the one above the most users; then the innermost.
  std::optional<Home> bestHome(const TemplateNeed& first) const {
    std::optional<Home> best;
    std::pair<std::size_t, std::size_t> bestScore;
    std::set<std::size_t> tried;
    for (const TemplateNeed* need : unmet_.at(first.destination).needs) {
      for (const std::size_t index : need->route.chain) {
        std::optional<Home> home = tried.insert(index).second ? homeIn(index, *need) : std::nullopt;
        if (!home) continue;
        std::size_t served = 0;
        std::size_t users = 0;
        for (const Destination& destination : home->destinations) {
          const auto unmet = unmet_.find(destination);
          if (unmet == unmet_.end() || unmet->second.needs.empty()) continue;
          ++served;
          const auto below = unmet->second.usersBelow.find(index);
          if (below != unmet->second.usersBelow.end()) users += below->second;
        }
        if (const std::pair score(served, users); score > bestScore) {
          bestScore = score;
          best = std::move(home);
        }
      }
    }
    return best;
  }

  const std::vector<TemplateNeed> needs_;
  std::map<Destination, Unmet> unmet_;
  std::set<Destination> provided_;
  const Repository& repository_;
};

}  // namespace

std::vector<Support> houseTemplates(std::span<const Change> changes, const Context& context) {
  const Repository& repository = context.repository;
  api::ByName<std::vector<TemplateNeed>> needs;
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const Object& user = *changes[index].subject;
    for (const api::ResourceClaimTemplate& wanted : changes[index].templates) {
      const std::string& ns = wanted.metadata.ns;
      const std::string written(ns == user.ns ? user["metadata"]["namespace"].text() : ns);
      for (const Route& route : repository.kustomizations().routesOfFile(user.file)) {
        needs[wanted.metadata.name].push_back({index, &user, &wanted, route,
                                               destinationOfPods(route, user, ns, repository),
                                               written});
      }
    }
  }
  std::vector<Support> supports;
  for (auto& [name, ofName] : needs) {
    HomeFinder(std::move(ofName), context.templates.destinationsOf(name), repository).run(supports);
  }
  return supports;
}

}  // namespace tranche::migrate
