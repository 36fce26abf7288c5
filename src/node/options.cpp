#include "node/options.h"

#include <string>
#include <vector>

#include "api/names.h"
#include "daemon/flags.h"

namespace tranche::node {
namespace {

/// The kubelet is given our paths, so they must mean the same to it.
void addPath(CLI::App& app, const std::string& flag, std::string& value, const std::string& help) {
  app.add_option(flag, value, help)->type_name("PATH")->transform([](std::string path) {
    if (!path.starts_with('/')) throw CLI::ValidationError("must be an absolute path");
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
  });
}

void addIdentity(CLI::App& app, Options& options) {
  app.add_option("--node-name", options.nodeName, "Name of the Node that this daemon runs on")
      ->envname("NODE_NAME")
      ->required()
      ->check([](const std::string& name) {
        return isDnsSubdomain(name) ? "" : "must be " + std::string(api::kDnsSubdomain.description);
      });
  app.add_option(
         "--pod-uid", options.podUid,
         "UID of this pod, to distinguish it from the pod that it replaces. Default: random")
      ->envname("POD_UID");
  daemon::addKubeconfig(app, options.kubeconfig);
}

void addFolders(CLI::App& app, Options& options) {
  addPath(app, "--host-root", options.driver.hostRoot,
          "Where the host's root file system is mounted");
  addPath(app, "--driver-root", options.driver.driverRoot,
          "Where NVIDIA's driver is on the host. Default: search the usual places");
  addPath(app, "--kubelet-root", options.kubeletRoot,
          "The kubelet's --root-dir. Its plugins and plugins_registry folders must be mounted "
          "at the same paths as on the host");
  addPath(app, "--cdi-root", options.cdiRoot, "Where the container runtime reads CDI specs");
  addPath(app, "--mps-root", options.mpsRoot,
          "Folder shared with tranche-mps, mounted at the same path as on the host");
}

}  // namespace

Result<Options, int> parseOptions(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Publishes and prepares this node's NVIDIA GPUs as the DRA driver gpu.nvidia.com.",
               "tranche-node");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "tranche-node " TRANCHE_VERSION);
  addIdentity(app, options);
  addFolders(app, options);
  daemon::addDefaults(app, options.defaults);
  app.add_option("--cgroup-limit", options.cgroupLimit,
                 "Have the driver limit each container's memory, where it can")
      ->default_str("true");
  app.add_flag("--mount-shares", options.mountShares,
               "Keep each share's files on a small tmpfs. Mounts must propagate to the host");
  daemon::addObservability(app, options.httpPort, options.logLevel);
  app.footer(
      "The node's GPUPool overrides the flags from --sharing-mode to --idle-action.\n"
      "A field that the pool leaves out has the flag's value.\n"
      "`tranche-node check` reports on this node, and changes nothing.");
  TRANCHE_CHECK(daemon::parseArguments(app, argc, argv));
  std::erase(options.defaults.shape.mig.profiles, "");
  return options;
}

Result<CheckOptions, int> parseCheckOptions(int argc, const char* const* argv) {
  CheckOptions options;
  CLI::App app("Checks whether this node can provide GPUs to pods. It changes nothing.",
               "tranche-node check");
  app.option_defaults()->always_capture_default();
  addFolders(app, options.node);
  daemon::addChoice(app, "-o,--output", options.json, {{"text", false}, {"json", true}},
                    "Output format");
  app.footer(R"(Run it as root, with the paths that the daemon was given.
It queries NVML, runs `containerd --version`, reads the runtime's configuration, and connects
to the sockets of MPS daemons and of other GPU plugins. NVML itself may load the kernel module
and create missing device nodes. The limiter's result is that of the daemon's last probe.

With -o json it prints one object, in which anything that was not found is null:
  ok           true if no problem is an error
  driver       root, version, nvml {path, usable}, the number of libraries that a container
               gets, and mps {installed, daemons [{name, answers}]}
  gpus         [{uuid, minor, productName, pciBusID, memoryBytes, mig (on, off or
               unsupported), migInstances [{profile, uuid}]}]
  runtime      name, version, config, cdi, cdiSpecDirs
  enforcement  MIG, CgroupLimit, Limiter, MPS and Watchdog, each {available, reason}.
               Available means that some GPU could use it, not that it is turned on
  problems     [{code, severity, message, fix}], errors first

The exit status is 1 if a problem is an error, 2 for a wrong flag, and otherwise 0.)");
  TRANCHE_CHECK(daemon::parseArguments(app, argc, argv));
  return options;
}

}  // namespace tranche::node
