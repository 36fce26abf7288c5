#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "base/text.h"
#include "cli/completion.h"
#include "cli/help.h"

namespace tranche::cli {
namespace {

CLI::Option* addOptional(CLI::App& command, const char* names, const char* value,
                         std::optional<std::string>& target, const std::string& description) {
  const auto keep = [&target](const std::string& text) { target = text; };
  return command.add_option_function<std::string>(names, keep, description)
      ->option_text(value)
      ->take_last();
}

/// Returns the option for the files, which some commands require.
CLI::Option* addManifestOptions(CLI::App& command, ManifestOptions& options) {
  CLI::Option* files = command
                           .add_option("-f,--filename", options.paths,
                                       "Manifests to read: a file, a folder, or - for stdin")
                           ->option_text("PATH...");
  command.add_option("--exclude", options.excluded, "Leave out the files and folders that match")
      ->option_text("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--fetch-remote", options.fetchesRemotes,
                   "Let kustomize and helm download remote bases and charts");
  command.add_flag("--enable-plugins", options.runsPlugins, "Let kustomize run plugins");
  addOptional(command, "-n,--namespace", "NAME", options.ns,
              "Namespace for objects that do not set one");
  command
      .add_option("--kinds", options.kinds,
                  "File or folder that describes your own kinds of workload")
      ->option_text("PATH...");
  return files;
}

void addGpuOptions(CLI::App& command, GpuOptions& options) {
  command.add_option("--gpus", options.specs, "Add imaginary nodes with these GPUs")
      ->option_text("SPEC...");
  command.add_option("--catalogue", options.catalogues, "File or folder with your own GPU models")
      ->option_text("PATH...");
}

void addReleaseOptions(CLI::App& command, ReleaseOptions& options) {
  addOptional(command, "--kube-version", "X.Y[.Z]", options.kubeVersion,
              "Kubernetes version to model");
  command
      .add_option("--feature-gates", options.featureGates,
                  "Feature gates to set, such as DRAConsumableCapacity=true")
      ->option_text("LIST");
  command
      .add_option("--runtime-config", options.runtimeConfig,
                  "API versions to serve, such as resource.k8s.io/v1beta1=true")
      ->option_text("LIST");
}

void addKubectlOptions(CLI::App& command, LiveOptions& live, const std::string& remark) {
  addOptional(command, "--context", "NAME", live.context, "Kubeconfig context to use" + remark);
  addOptional(command, "--kubeconfig", "PATH", live.kubeconfig, "Kubeconfig file to use" + remark);
  addOptional(command, "--request-timeout", "TIME", live.requestTimeout,
              "Timeout for each request, such as 30s" + remark);
}

void addClusterOptions(CLI::App& command, ClusterOptions& options) {
  command
      .add_option("--cluster", options.dumps,
                  "Read the cluster from the output of kubectl get -o yaml or json")
      ->option_text("PATH...");
  LiveOptions& live = options.live;
  command.add_flag("--live", live.wanted, "Read a running cluster through kubectl");
  addKubectlOptions(command, live, "; implies --live");
  addGpuOptions(command, options.gpus);
  addReleaseOptions(command, options.release);
}

CLI::Option* restrictTo(CLI::Option* option, const std::vector<std::string>& choices) {
  return option->option_text(join(choices, "|"))->check([choices](const std::string& word) {
    if (std::ranges::find(choices, word) != choices.end()) return std::string();
    return "\"" + word + "\" is not one of " + join(choices, ", ");
  });
}

void addAdmissionOptions(CLI::App& command, ClusterOptions& options) {
  const auto addPluginSwitch = [&](const std::string& name, bool on, const std::string& help) {
    const auto set = [&options, on](const std::string&) {
      options.extendedResourceToleration = on;
    };
    return restrictTo(command.add_option_function<std::string>(name, set, help),
                      {"ExtendedResourceToleration"})
        ->option_text("NAME");
  };
  addPluginSwitch("--enable-admission-plugins", true, "Take ExtendedResourceToleration to be on")
      ->excludes(addPluginSwitch("--disable-admission-plugins", false,
                                 "Take it to be off; by default the cluster's pods tell"));
}

void addQueryOptions(CLI::App& command, Query& query, const std::vector<std::string>& formats) {
  addClusterOptions(command, query.cluster);
  addAdmissionOptions(command, query.cluster);
  command.add_option("--disable", query.disabled, "Do not report findings with these codes")
      ->option_text("CODE[,CODE]")
      ->allow_extra_args(false);
  restrictTo(command.add_option("-o,--output", query.output, "Output format (default: text)"),
             formats)
      ->take_last();
}

CLI::App& addSubcommand(CLI::App& app, const std::string& name, const char* description) {
  return *app.add_subcommand(name, description)
              ->group("Commands")
              ->footer(helpFooter(app.get_name(), name));
}

/// Adds a command whose options, once it is chosen and they are parsed, go to `chosen`.
template <typename Options>
std::pair<CLI::App&, Options&> addCommand(CLI::App& app, Command& chosen, const char* name,
                                          const char* description) {
  auto options = std::make_shared<Options>();
  CLI::App& command = addSubcommand(app, name, description);
  command.callback([options, &chosen] { chosen = *options; });
  return {command, *options};
}

void addPlan(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<PlanCommand>(
      app, chosen, "plan", "Show which GPU slice each pod would get, or why it gets none");
  addManifestOptions(command, options.manifests);
  command
      .add_option("--drain", options.drained,
                  "Drain a NODE or a NODE/GPU first, or try each node in turn")
      ->option_text("NODE...");
  addQueryOptions(command, options, {"text", "json", "html"});
}

void addSize(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<SizeCommand>(
      app, chosen, "size", "Show how many nodes of each kind the pods need");
  addManifestOptions(command, options.manifests)->required();
  command.add_option("--spare", options.spare, "Also survive the loss of this many nodes")
      ->option_text("N")
      ->check(CLI::Range(0, 100));
  addQueryOptions(command, options, {"text", "json"});
  command.get_option("--gpus")->required()->description("Kinds of node to compare");
}

void addExplain(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<ExplainCommand>(
      app, chosen, "explain", "Show why a pod or workload does not start, and how to fix it");
  command
      .add_option("POD-OR-WORKLOAD", options.subject, "What to explain, as [KIND/][NAMESPACE/]NAME")
      ->option_text(" ")
      ->required();
  addManifestOptions(command, options.manifests);
  addQueryOptions(command, options, {"text", "json"});
  // Or "-f app.yaml web" would take the pod for a second file.
  for (CLI::Option* option : command.get_options()) option->allow_extra_args(false);
}

void addLint(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<LintCommand>(
      app, chosen, "lint", "Find mistakes in manifests, with or without a cluster");
  addManifestOptions(command, options.manifests)->required();
  addQueryOptions(command, options, {"text", "json", "sarif"});
}

void addStatus(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<StatusCommand>(
      app, chosen, "status", "Show who holds each GPU, what still fits, and which pods wait");
  addOptional(command, "-n,--namespace", "NAME", options.manifests.ns,
              "Namespace to read if you may not list all namespaces");
  addQueryOptions(command, options, {"text", "json", "html"});
}

void addTop(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<TopCommand>(
      app, chosen, "top", "Show what is reserved against what is used, the worst waste first");
  restrictTo(command.add_option("WHAT", options.of, "What to list (default: pods)"),
             {"pods", "namespaces", "gpus"});
  addOptional(command, "-n,--namespace", "NAME", options.manifests.ns,
              "Show only this namespace, or the GPUs that it is on");
  addQueryOptions(command, options, {"text", "json"});
  // Or "--cluster dump.yaml gpus" would take the last word for a second file.
  for (CLI::Option* option : command.get_options()) option->allow_extra_args(false);
}

void addQuota(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<QuotaCommand>(
      app, chosen, "quota", "Show the use and limits of each queue, namespace and pool");
  addManifestOptions(command, options.manifests);
  addQueryOptions(command, options, {"text", "json", "kueue"});
}

void addUsage(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<UsageCommand>(
      app, chosen, "usage", "Show the GPU-hours and cost of each namespace, pool or label");
  command.add_option("--since", options.since, "Start of the period, such as 30d or 2026-09-01")
      ->option_text("TIME")
      ->required()
      ->take_last();
  addOptional(command, "--until", "TIME", options.until, "End of the period (default: now)");
  command.add_option("--by", options.by, "What to add up by (default: namespace)")
      ->option_text("namespace|pool|label=KEY")
      ->take_last();
  command.add_option("--price", options.prices, "Price of a GPU-hour, for all GPUs or one model")
      ->option_text("[MODEL=]PRICE...");
  addOptional(command, "--prometheus", "NAMESPACE/SERVICE:PORT", options.prometheus,
              "Prometheus to ask (default: look for it)");
  addKubectlOptions(command, options.live, "");
  restrictTo(command.add_option("-o,--output", options.output, "Output format (default: text)"),
             {"text", "json", "csv", "html"})
      ->take_last();
}

void addMigrate(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<MigrateCommand>(
      app, chosen, "migrate", "Rewrite manifests from the device plugin to DRA");
  addManifestOptions(command, options.manifests)->required();
  CLI::Option* write =
      command.add_flag("--write", options.write, "Change the files instead of printing a diff");
  command.add_flag("--force", options.force, "Write the files even if the proof fails")
      ->needs(write);
  restrictTo(
      command.add_option("--target", options.target, "DRA driver to migrate to (default: tranche)"),
      {"tranche", "nvidia"})
      ->take_last();
  addClusterOptions(command, options.cluster);
  addAdmissionOptions(command, options.cluster);
}

void addInventory(CLI::App& app, Command& chosen) {
  auto [command, options] = addCommand<InventoryCommand>(
      app, chosen, "inventory", "Print the Nodes, ResourceSlices and DeviceClasses for --gpus");
  command.add_flag("--list", options.list, "List the GPU models that --gpus accepts");
  addGpuOptions(command, options.gpus);
  addReleaseOptions(command, options.release);
}

void addCompletion(CLI::App& app, Command& chosen) {
  CLI::App& command = addSubcommand(app, "completion", "Print a shell's completion script");
  const auto print = [&chosen](const std::string& shell) {
    chosen = PrintCommand{std::string(completionScript(shell))};
  };
  restrictTo(command.add_option_function<std::string>("SHELL", print), {"bash", "zsh", "fish"})
      ->required();
}

CommandSyntax syntaxOf(const CLI::App& command) {
  CommandSyntax syntax{command.get_parent() ? command.get_name() : "", command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    OptionSyntax& added = syntax.options.emplace_back(
        OptionSyntax{{}, option->get_option_text(), option->get_description()});
    for (const std::string& name : option->get_snames()) added.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) added.names.push_back("--" + name);
  }
  return syntax;
}

PrintCommand completeWord(const CLI::App& app, std::vector<std::string> words) {
  std::vector<CommandSyntax> commands{syntaxOf(app)};
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(syntaxOf(*command));
  return {complete(commands, std::move(words))};
}

/// CLI11 takes arguments last first, and would read kubectl's "-o=json" as the value "=json".
std::vector<std::string> forCli11(std::vector<std::string> arguments) {
  for (std::string& argument : arguments) {
    if (argument.size() > 3 && argument[0] == '-' && argument[1] != '-' && argument[2] == '=') {
      argument.erase(2, 1);
    }
  }
  std::ranges::reverse(arguments);
  return arguments;
}

Error unknownCommand(CLI::App& app, const std::string& word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
  const auto meant = closestSpelling(word, names);
  return {"unknown command \"" + word + "\"; " +
          (meant ? "did you mean \"" + *meant + "\"?" : "see '" + app.get_name() + " --help'")};
}

Error usageError(CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> extras = app.remaining(true);
  const auto commands = app.get_subcommands();
  if (commands.empty() && !extras.empty() && !extras.front().starts_with('-')) {
    return unknownCommand(app, extras.front());
  }
  if (commands.empty() && extras.empty()) {
    return {"no command given; see '" + app.get_name() + " --help'"};
  }
  const std::string cause =
      extras.empty() ? error.what() : "unexpected argument \"" + extras.front() + "\"";
  const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
  return {cause + "; see '" + app.get_name() + " " + command + "--help'"};
}

}  // namespace

Result<Command> parseCommandLine(std::string_view program, std::vector<std::string> arguments) {
  CLI::App app(
      "Tranche plans how pods share NVIDIA GPUs through Dynamic Resource Allocation (DRA).\n",
      program.ends_with("kubectl-tranche") ? "kubectl tranche" : "tranche");
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "tranche " TRANCHE_VERSION, "Print the version");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.footer(helpFooter(app.get_name(), ""));
  app.require_subcommand(1);

  Command chosen;
  for (const auto add : {addPlan, addExplain, addLint, addStatus, addTop, addQuota, addSize,
                         addUsage, addMigrate, addInventory, addCompletion}) {
    add(app, chosen);
  }
  if (program.ends_with("kubectl_complete-tranche")) return completeWord(app, std::move(arguments));
  if (!arguments.empty() && arguments.front() == "__complete") {
    return completeWord(app, {arguments.begin() + 1, arguments.end()});
  }
  try {
    app.parse(forCli11(std::move(arguments)));
  } catch (const CLI::CallForHelp&) {
    const auto commands = app.get_subcommands();
    return PrintCommand{commands.empty() ? app.help() : commands.front()->help(app.get_name())};
  } catch (const CLI::CallForVersion&) {
    return PrintCommand{app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    return tl::unexpected(usageError(app, error));
  }
  return chosen;
}

}  // namespace tranche::cli
