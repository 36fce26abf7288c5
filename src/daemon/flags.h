#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <string>
#include <vector>

#include "base/duration.h"
#include "base/result.h"
#include "daemon/log.h"
#include "gpu/settings.h"
#include "gpu/spec.h"

// The flags that the daemons share. CLI11 is slow to compile: include this from options.cpp only.
namespace tranche::daemon {

template <typename Enum>
void addChoice(CLI::App& app, const std::string& flag, Enum& value,
               const std::map<std::string, Enum>& choices, const std::string& help) {
  std::vector<std::string> words;
  std::string byDefault;
  for (const auto& [word, choice] : choices) {
    words.push_back(word);
    if (choice == value) byDefault = word;
  }
  app.add_option_function<std::string>(
         flag, [&value, choices](const std::string& word) { value = choices.at(word); }, help)
      ->check(CLI::IsMember(words))
      ->default_str(byDefault);
}

inline void addShape(CLI::App& app, gpu::Shape& shape) {
  constexpr int kMaxOvercommitPercent = 10'000;
  using Sharing = gpu::Sharing::Mode;
  addChoice(app, "--sharing-mode", shape.sharing.mode,
            {{"exclusive", Sharing::kExclusive},
             {"memory", Sharing::kMemory},
             {"replicas", Sharing::kReplicas},
             {"unlimited", Sharing::kUnlimited}},
            "How claims share a GPU");
  app.add_option("--sharing-replicas", shape.sharing.replicas,
                 "Maximum number of claims per GPU in replicas mode")
      ->check(CLI::Range(1, gpu::kMaxReplicas));
  app.add_option("--memory-overcommit-percent", shape.sharing.memoryOvercommitPercent,
                 "Percentage of a GPU's memory that claims may request in memory mode")
      ->check(CLI::Range(100, kMaxOvercommitPercent));
  addChoice(app, "--mig-mode", shape.mig.mode,
            {{"static", gpu::Mig::Mode::kStatic}, {"dynamic", gpu::Mig::Mode::kDynamic}},
            "Publish the MIG instances that exist, or create them on demand");
  app.add_option("--mig-profiles", shape.mig.profiles,
                 "Comma-separated MIG profiles to offer in dynamic mode. Default: all")
      ->delimiter(',')
      ->default_str("");
}

template <typename Idle>
void addIdle(CLI::App& app, Idle& idle) {
  using Action = decltype(idle.action);
  const auto setAfter = [&idle](const std::string& text) {
    const auto after = parseDuration(text);
    if (!after) throw CLI::ValidationError("--idle-after", "must be a duration, such as 1h30m");
    idle.after = *after;
  };
  app.add_option_function<std::string>("--idle-after", setAfter,
                                       "How long a pod's GPUs do no work before it counts as idle")
      ->type_name("DURATION")
      ->default_str(formatDuration(idle.after));
  addChoice(app, "--idle-action", idle.action,
            {{"report", Action::kReport}, {"evict", Action::kEvict}},
            "Whether the controller also evicts an idle pod for one that waits");
}

template <typename Scheduling>
void addScheduling(CLI::App& app, Scheduling& scheduling) {
  using Placement = decltype(scheduling.placement);
  addChoice(app, "--placement", scheduling.placement,
            {{"pack", Placement::kPack}, {"none", Placement::kNone}},
            "Whether the controller steers GPU pods to the nodes where they strand least");
  app.add_option("--preemption", scheduling.preemption,
                 "Whether the controller evicts pods of lower priority for their devices")
      ->default_str("true");
  app.add_flag("--defragment", scheduling.defragment,
               "Whether the controller moves pods so that a fragmented request fits");
  addIdle(app, scheduling.idle);
}

/// The chart's `sharing`, `mig`, `scheduling` and `idle`, into the members of a pool::Defaults.
template <typename Defaults>
void addDefaults(CLI::App& app, Defaults& defaults) {
  using OnExceed = decltype(defaults.onExceed);
  addShape(app, defaults.shape);
  app.add_option("--limiter", defaults.limiter,
                 "Enforce each share's memory and compute limits with the CUDA limiter")
      ->default_str("true");
  app.add_flag("--mps", defaults.mps, "Enforce each share's memory and compute limits with MPS");
  addChoice(app, "--on-exceed", defaults.onExceed,
            {{"report", OnExceed::kReport}, {"evict", OnExceed::kEvict}},
            "Whether to report or evict a pod whose claim keeps exceeding its memory limit");
  addScheduling(app, defaults.scheduling);
}

inline void addKubeconfig(CLI::App& app, std::string& path) {
  app.add_option(
         "--kubeconfig", path,
         "Kubeconfig file for running outside a cluster. Default: the pod's service account")
      ->type_name("PATH");
}

inline void addObservability(CLI::App& app, int& httpPort, Level& logLevel) {
  app.add_option("--http-port", httpPort,
                 "Port for /healthz, /readyz and /metrics; 0 picks a free port and logs it")
      ->check(CLI::Range(0, 65535));
  addChoice(app, "--log-level", logLevel,
            {{"debug", Level::kDebug},
             {"info", Level::kInfo},
             {"warn", Level::kWarn},
             {"error", Level::kError}},
            "Lowest level of message to log");
}

/// Fails with the exit status, having printed the help, the version or the mistake.
inline Result<void, int> parseArguments(CLI::App& app, int argc, const char* const* argv) {
  constexpr int kUsageStatus = 2;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return tl::unexpected(app.exit(error) == 0 ? 0 : kUsageStatus);
  }
  return {};
}

}  // namespace tranche::daemon
