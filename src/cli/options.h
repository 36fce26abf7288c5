#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tranche::cli {

struct ReleaseOptions {
  std::optional<std::string> kubeVersion;
  std::vector<std::string> featureGates;
  std::vector<std::string> runtimeConfig;
};

struct GpuOptions {
  std::vector<std::string> specs;
  std::vector<std::string> catalogues;
};

/// How to reach a running cluster.
struct LiveOptions {
  bool wanted = false;
  std::optional<std::string> context;
  std::optional<std::string> kubeconfig;
  std::optional<std::string> requestTimeout;

  bool inUse() const { return wanted || context || kubeconfig || requestTimeout; }
};

/// What exists already.
struct ClusterOptions {
  std::vector<std::string> dumps;
  LiveOptions live;
  GpuOptions gpus;
  ReleaseOptions release;
  std::optional<bool> extendedResourceToleration;  ///< Whether that admission plugin is on.

  bool given() const { return live.inUse() || !dumps.empty() || !gpus.specs.empty(); }
};

/// What is to be applied.
struct ManifestOptions {
  std::vector<std::string> paths;
  std::optional<std::string> ns;
  std::vector<std::string> kinds;
  std::vector<std::string> excluded;
  bool fetchesRemotes = false;
  bool runsPlugins = false;
};

/// What every command that reads objects and reports on them takes.
struct Query {
  ManifestOptions manifests;
  ClusterOptions cluster;
  std::vector<std::string> disabled;
  std::string output = "text";
};

struct PlanCommand : Query {
  std::vector<std::string> drained;
};
struct SizeCommand : Query {
  int spare = 0;
};
struct LintCommand : Query {};
struct StatusCommand : Query {};
struct TopCommand : Query {
  std::string of = "pods";
};
struct QuotaCommand : Query {};
struct ExplainCommand : Query {
  std::string subject;
};

struct MigrateCommand {
  ManifestOptions manifests;
  ClusterOptions cluster;
  std::string target = "tranche";
  bool write = false;
  bool force = false;
};

struct UsageCommand {
  LiveOptions live;
  std::string since;
  std::optional<std::string> until;
  std::string by = "namespace";
  std::vector<std::string> prices;
  std::optional<std::string> prometheus;
  std::string output = "text";
};

struct InventoryCommand {
  GpuOptions gpus;
  ReleaseOptions release;
  bool list = false;
};

/// The answer to --help, --version or a shell that completes a word.
struct PrintCommand {
  std::string text;
};

using Command =
    std::variant<PrintCommand, PlanCommand, ExplainCommand, LintCommand, StatusCommand, TopCommand,
                 QuotaCommand, SizeCommand, UsageCommand, MigrateCommand, InventoryCommand>;

}  // namespace tranche::cli
