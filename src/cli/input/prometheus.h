#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/console.h"
#include "cli/input/kubectl.h"
#include "planner/history/answer.h"

// A cluster's Prometheus, reached through the API server's proxy for Services.
namespace tranche::cli {

struct ServicePort {
  std::string ns;
  std::string name;
  std::string port;  ///< A number or a name.

  /// Of NAMESPACE/SERVICE:PORT. Each part is then safe in a path.
  static Result<ServicePort> parse(std::string_view text);
  std::string toString() const { return ns + "/" + name + ":" + port; }
};

/// The Services that look like a Prometheus, the likeliest first. Fails if there is none.
Result<std::vector<ServicePort>> findPrometheus(const Kubectl& kubectl);

/// The answers to these paths of its API, of which a few are asked at a time.
Result<std::vector<planner::history::Answer>> askPrometheus(const Kubectl& kubectl,
                                                            const ServicePort& service,
                                                            std::span<const std::string> requests,
                                                            Console& console);

}  // namespace tranche::cli
