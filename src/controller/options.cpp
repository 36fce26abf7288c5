#include "controller/options.h"

#include "api/names.h"
#include "daemon/flags.h"

namespace tranche::controller {
namespace {

void addSeconds(CLI::App& app, const std::string& flag, std::chrono::seconds& value, int least,
                const std::string& help) {
  constexpr int kTenYears = 10 * 366 * 24 * 60 * 60;
  app.add_option_function<int>(
         flag, [&value](const int& seconds) { value = std::chrono::seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->check(CLI::Range(least, kTenYears))
      ->default_str(std::to_string(value.count()));
}

void addLogin(CLI::App& app, Options& options) {
  daemon::addKubeconfig(app, options.kubeconfig);
  app.add_option("--namespace", options.namespaceName,
                 "Namespace of the controller's Lease, Secret, Service and service account. "
                 "Default: that of the pod or the kubeconfig")
      ->check([](const std::string& name) {
        return isDnsLabel(name) ? "" : "must be " + std::string(api::kDnsLabel.description);
      });
  app.add_option("--pod-name", options.podName, "Name of this replica in the Lease and in Events")
      ->envname("POD_NAME");
}

void addWebhooks(CLI::App& app, Options& options) {
  app.add_option("--webhook-port", options.webhookPort,
                 "Port for the admission webhooks; 0 picks a free port")
      ->check(CLI::Range(0, 65535));
  app.add_flag("--external-certificate", options.externalCertificate,
               "Serve the certificate from cert-manager instead of issuing one");
  app.add_option("--certificate-name", options.certificateNames,
                 "Extra DNS name or IP address for the webhook certificate")
      ->default_str("");
  addSeconds(app, "--certificate-lifetime", options.certificateLifetime, 1,
             "Lifetime of the webhook certificates that the controller issues");
  addSeconds(app, "--shutdown-delay", options.shutdownDelay, 0,
             "How long to keep serving webhooks after SIGTERM; a second signal ends the wait");
}

}  // namespace

Result<Options, int> parseOptions(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Reconciles GPUPools and budgets, and converts and checks workloads at admission.",
               kName);
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "tranche-controller " TRANCHE_VERSION);
  addLogin(app, options);
  addWebhooks(app, options);
  daemon::addDefaults(app, options.defaults);
  addSeconds(app, "--lease-duration", options.leaseDuration, 1,
             "How long a replica waits before it replaces a leader that has stopped renewing");
  addSeconds(app, "--template-grace", options.templateGrace, 0,
             "How long to keep a generated ResourceClaimTemplate after its last pod is gone");
  daemon::addObservability(app, options.httpPort, options.logLevel);
  app.footer(
      "The flags from --sharing-mode to --idle-action must match tranche-node's.\n"
      "$KUBECONFIG and ~/.kube/config are not read.");
  TRANCHE_CHECK(daemon::parseArguments(app, argc, argv));
  std::erase(options.defaults.shape.mig.profiles, "");
  return options;
}

}  // namespace tranche::controller
