// `tranche usage`.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/prometheus.h"
#include "planner/history/account.h"
#include "report/history/usage.h"

namespace tranche::cli {
namespace {

namespace history = planner::history;

struct Recorder {
  ServicePort service;
  history::Recording recording;
};

history::Time wholeSecondNow() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

Result<history::Question> questionOf(const UsageCommand& command) {
  TRANCHE_TRY(const gpu::Catalogue catalogue, gpu::Catalogue::builtIn());
  history::Question question;
  TRANCHE_TRY(question.period,
              history::parsePeriod(command.since, command.until, wholeSecondNow()));
  TRANCHE_TRY(question.grouping, history::Grouping::parse(command.by));
  TRANCHE_TRY(question.prices, history::Prices::parse(command.prices, catalogue));
  return question;
}

Result<std::vector<ServicePort>> servicesToAsk(const UsageCommand& command,
                                               const Kubectl& kubectl) {
  std::vector<ServicePort> named;
  if (command.prometheus) {
    TRANCHE_TRY(named.emplace_back(), ServicePort::parse(*command.prometheus));
  }
  // A login may need the terminal, and its failure is no fault of Prometheus.
  const auto greeted = answerOf(kubectl.get({"--raw=/version"}, Process::Place::kForeground));
  if (!greeted) return fail("cannot read the cluster: " + greeted.error().message);
  return named.empty() ? findPrometheus(kubectl) : named;
}

Result<history::Recording> fetchRecording(const Kubectl& kubectl, const ServicePort& service,
                                          history::Period period, Console& console) {
  TRANCHE_TRY(const auto answers,
              askPrometheus(kubectl, service, history::recordingRequests(period), console));
  history::Recording recording = history::readRecording(period, answers);
  if (!recording.evaluations.empty()) return recording;
  const std::vector probe{history::liveSeriesRequest(wholeSecondNow())};
  TRANCHE_TRY(const auto live, askPrometheus(kubectl, service, probe, console));
  return fail(history::whyNothingIsRecorded(period, live.front()));
}

/// The one that has recorded the period. Whoever has a namespace can call a Service "prometheus",
/// so the figures for a bill are never taken from the first of several.
Result<Recorder> chooseRecorder(const Kubectl& kubectl, std::span<const ServicePort> services,
                                history::Period period, Console& console) {
  std::optional<Recorder> chosen;
  std::vector<std::string> causes;
  for (const ServicePort& service : services) {
    if (chosen && chosen->service.ns == service.ns) continue;
    auto recording = fetchRecording(kubectl, service, period, console);
    if (!recording) {
      causes.push_back(fmt::format("{}: {}", service.toString(), recording.error().message));
    } else if (chosen) {
      return fail(fmt::format("both {} and {} have recorded usage; choose one with --prometheus",
                              chosen->service.toString(), service.toString()));
    } else {
      chosen = Recorder{service, std::move(*recording)};
    }
  }
  if (chosen) return std::move(*chosen);
  return fail("cannot read usage from Prometheus at " + join(causes, "; nor at "));
}

void writeAccount(const history::Account& account, const std::string& source,
                  std::string_view format, Console& console) {
  if (format == "json") {
    console.write(report::history::toJson(account, source));
  } else if (format == "html") {
    report::history::writeHtml(account, source, console.sink());
  } else if (format == "csv") {
    console.write(report::history::toCsv(account));
    for (const std::string& caveat : report::history::caveatsOf(account)) console.tell(caveat);
  } else {
    console.write(report::history::toText(account, source, console.style()));
  }
}

}  // namespace

Result<ExitStatus> run(const UsageCommand& command, Console& console) {
  TRANCHE_TRY(const history::Question question, questionOf(command));
  const Kubectl kubectl(command.live);
  TRANCHE_TRY(const std::vector<ServicePort> services, servicesToAsk(command, kubectl));
  TRANCHE_TRY(const Recorder recorder, chooseRecorder(kubectl, services, question.period, console));
  const std::string source = recorder.service.toString();
  const auto answers = askPrometheus(
      kubectl, recorder.service, history::accountRequests(question, recorder.recording), console);
  if (!answers) {
    return fail(fmt::format("cannot read usage from Prometheus at {}: {}", source,
                            answers.error().message));
  }
  writeAccount(history::account(question, recorder.recording, *answers), source, command.output,
               console);
  return ExitStatus::kPassed;
}

}  // namespace tranche::cli
