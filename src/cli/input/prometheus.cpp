#include "cli/input/prometheus.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/dns_names.h"
#include "base/ellipsis.h"
#include "base/text.h"
#include "document/read.h"

namespace tranche::cli {
namespace {

/// The usual charts name many other things after Prometheus, but put only the server on port 9090.
std::optional<ServicePort> asPrometheus(const document::Node& service) {
  const document::Node usualPort(9090);
  const std::string_view name = service["metadata"]["name"].text();
  if (name.find("prometheus") == name.npos) return std::nullopt;
  const document::Sequence& ports = service["spec"]["ports"].items();
  auto port = std::ranges::find_if(ports, [&](const document::Node& each) {
    return each["port"] == usualPort || each["targetPort"] == usualPort;
  });
  if (port == ports.end() && (name == "prometheus" || name.ends_with("prometheus-server"))) {
    port = ports.begin();
  }
  const auto* number = port == ports.end() ? nullptr : (*port)["port"].as<std::int64_t>();
  if (!number) return std::nullopt;
  return ServicePort{std::string(service["metadata"]["namespace"].text()), std::string(name),
                     std::to_string(*number)};
}

Error withRemedy(const Error& error, const ServicePort& service) {
  const std::string cause = ellipsized(error.message, 400);
  if (!isForbidden(error)) return {cause};
  return {fmt::format("{}; ask for a Role in {} that allows `get` on services/proxy", cause,
                      service.ns)};
}

}  // namespace

Result<ServicePort> ServicePort::parse(std::string_view text) {
  const std::vector<std::string_view> halves = split(text, '/');
  if (halves.size() == 2) {
    const std::vector<std::string_view> rest = split(halves[1], ':');
    if (rest.size() == 2 && isDnsLabel(halves[0]) && std::ranges::all_of(rest, isDnsLabel)) {
      return ServicePort{std::string(halves[0]), std::string(rest[0]), std::string(rest[1])};
    }
  }
  return fail(fmt::format(
      "--prometheus: \"{}\" is not NAMESPACE/SERVICE:PORT, such as monitoring/prometheus:9090",
      text));
}

Result<std::vector<ServicePort>> findPrometheus(const Kubectl& kubectl) {
  constexpr std::string_view kRemedy = "name one with --prometheus NAMESPACE/SERVICE:PORT";
  std::vector<ServicePort> found;
  const auto consider = [&found](const document::Document& service) {
    if (auto port = asPrometheus(service.root)) found.push_back(std::move(*port));
  };
  const Result<> listed = answerOf(kubectl.get({"services", "--all-namespaces", "--output=json"}))
                              .and_then([&](const std::string& json) {
                                return document::readDocuments(json, nullptr, consider);
                              });
  if (!listed) {
    return fail(fmt::format("cannot look for Prometheus: {}; {}", listed.error().message, kRemedy));
  }
  if (found.empty()) {
    return fail(fmt::format(
        "the history of usage is kept by Prometheus, and no Service of the cluster looks like "
        "one; {}",
        kRemedy));
  }
  // The operator puts every Prometheus of a namespace behind this one.
  std::stable_partition(found.begin(), found.end(),
                        [](const ServicePort& each) { return each.name != "prometheus-operated"; });
  return found;
}

Result<std::vector<planner::history::Answer>> askPrometheus(const Kubectl& kubectl,
                                                            const ServicePort& service,
                                                            std::span<const std::string> requests,
                                                            Console& console) {
  // Prometheus runs twenty queries at a time, and its rules and dashboards need some of them.
  constexpr std::size_t kAtOnce = 4;
  const std::string proxy = fmt::format("--raw=/api/v1/namespaces/{}/services/{}:{}/proxy",
                                        service.ns, service.name, service.port);
  std::vector<planner::history::Answer> answers;
  std::deque<Result<Process>> running;
  while (answers.size() < requests.size()) {
    while (running.size() < kAtOnce && answers.size() + running.size() < requests.size()) {
      running.push_back(kubectl.get({proxy + requests[answers.size() + running.size()]}));
    }
    if (console.progressDue()) {
      console.progress(
          fmt::format("Prometheus has answered {} of {} queries", answers.size(), requests.size()));
    }
    auto answer = answerOf(std::move(running.front())).and_then(planner::history::readAnswer);
    running.pop_front();
    if (!answer) return tl::unexpected(withRemedy(answer.error(), service));
    answers.push_back(std::move(*answer));
  }
  return answers;
}

}  // namespace tranche::cli
