#include "cli/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/input/live.h"
#include "cli/input/load.h"
#include "cli/outcomes.h"
#include "lint/switches.h"
#include "plan/cluster.h"
#include "planner/planner.h"
#include "planner/status.h"
#include "quota/kueue_setup.h"
#include "report/findings.h"
#include "report/html.h"
#include "report/inventory.h"
#include "report/json/json.h"
#include "report/quota.h"
#include "report/size.h"
#include "report/summary.h"
#include "report/text/explanation.h"
#include "report/text/text.h"
#include "report/top.h"

namespace tranche::cli {
namespace {

ExitStatus exitStatus(bool passed) { return passed ? ExitStatus::kPassed : ExitStatus::kFailed; }

Result<planner::Options> planOptions(const Query& query, Console& console) {
  auto switches = lint::Switches::parse(query.disabled);
  if (!switches) return fail("--disable: " + switches.error().message);
  const auto progress = [&console](std::size_t done, std::size_t total) {
    if (console.progressDue()) console.progress(fmt::format("Tried {} of {} pods", done, total));
  };
  return planner::Options{.switches = std::move(*switches), .progress = progress};
}

/// For the commands that ask the user's cluster when they are given nothing else.
Result<std::vector<Loaded>> loadOrAsk(const Query& query, Console& console) {
  ClusterOptions cluster = query.cluster;
  cluster.live.wanted |=
      query.manifests.paths.empty() && cluster.dumps.empty() && cluster.gpus.specs.empty();
  return load(query.manifests, cluster, console);
}

Result<planner::Status> loadStatus(const Query& query, Console& console) {
  TRANCHE_TRY(const planner::Options options, planOptions(query, console));
  TRANCHE_TRY(std::vector<Loaded> only, loadOrAsk(query, console));
  return planner::status(std::move(only.front().cluster), only.front().observations, options);
}

/// For output that has room for only one of several plans.
void tellOfChoice(const std::vector<std::string>& roots, std::size_t plans, Console& console) {
  if (plans < 2) return;
  console.tell(
      fmt::format("these files make {} separate plans, and this is the one for {}; to see "
                  "another, give its folder to -f",
                  plans, join(roots, ", ")));
}

void hintAtNodes(const plan::Plan& plan, const Query& query, Console& console) {
  if (!plan.nodes.empty() || plan.pods.empty() || query.manifests.paths.empty()) return;
  console.tell("there are no nodes: add some with --gpus SPEC, or give --cluster PATH or --live");
}

/// With manifests, what would come of them; without, what is.
Result<plan::Plan> planToExplain(const ExplainCommand& command, Loaded& loaded,
                                 const planner::Options& options) {
  if (!command.manifests.paths.empty()) {
    TRANCHE_TRY(plan::Plan plan, planner::plan(std::move(loaded.cluster), options));
    traceToSources(plan, loaded, options.switches);
    return plan;
  }
  TRANCHE_TRY(planner::Status status,
              planner::status(std::move(loaded.cluster), loaded.observations, options));
  return std::move(status.plan);
}

bool allStart(std::span<const plan::PlannedPod* const> pods) {
  return std::ranges::all_of(
      pods, [](const plan::PlannedPod* pod) { return pod->status == plan::PodStatus::kScheduled; });
}

/// Of several plans, the first in which the subject does not start, or else the first that has it.
Result<plan::Plan> choosePlanToExplain(const ExplainCommand& command, std::span<Loaded> all,
                                       const planner::Options& options) {
  std::optional<std::pair<int, plan::Plan>> chosen;
  for (Loaded& loaded : all) {
    TRANCHE_TRY(plan::Plan plan, planToExplain(command, loaded, options));
    const auto pods = explain::findPods(plan, *options.subject);
    const int interest = !pods ? 0 : allStart(*pods) ? 1 : 2;
    if (!chosen || interest > chosen->first) chosen.emplace(interest, std::move(plan));
  }
  return std::move(chosen->second);
}

void tellFindings(const Findings& findings, Console& console) {
  for (const Finding& each : findings) {
    const std::string where = each.position.file ? toString(each.position) + ": " : "";
    console.tell(fmt::format("{}{}[{}]: {}", where, toString(each.severity), toString(each.code),
                             each.message));
    if (!each.fix.empty()) console.tell("fix: " + each.fix);
  }
}

/// The user's own, and those that have a claim, a template or a budget.
std::set<std::string> namespacesOnGpus(const Loaded& loaded) {
  std::set<std::string> namespaces{loaded.ns};
  for (const plan::Inputs::Entry& entry : loaded.cluster.inputs.entries()) {
    if (entry.as<api::ResourceClaim>() || entry.as<api::ResourceClaimTemplate>()) {
      namespaces.insert(entry.metadata().ns);
    }
  }
  for (const pool::GPUPool& pool : loaded.cluster.inputs.pools()) {
    for (const pool::Budget& budget : pool.budgets) namespaces.insert(budget.ns);
  }
  return namespaces;
}

Result<ExitStatus> writeKueueSetup(Loaded loaded, const lint::Switches& switches,
                                   Console& console) {
  if (!loaded.observations.unreadable.empty()) {
    return fail("cannot work out quotas without reading " +
                join(loaded.observations.unreadable, " and "));
  }
  const std::set<std::string> namespaces = namespacesOnGpus(loaded);
  Findings findings = switches.filter(loaded.cluster.inputs.findings());
  std::erase_if(findings, [](const Finding& each) { return each.severity == Severity::kNote; });
  tellFindings(findings, console);

  const plan::Cluster cluster = plan::takeHardware(loaded.cluster.inputs, loaded.cluster.release);
  if (cluster.nodes.empty()) {
    return fail(
        "there are no nodes to work out quotas from: add some with --gpus SPEC, or give "
        "--cluster PATH or --live");
  }
  TRANCHE_TRY(const quota::KueueSetup setup,
              quota::fitKueue(loaded.cluster.inputs.pools(), cluster.nodes, cluster.slices));
  console.write(quota::toYaml(setup, namespaces));
  return exitStatus(report::passes(findings));
}

}  // namespace

Result<ExitStatus> run(const PrintCommand& command, Console& console) {
  console.write(command.text);
  return ExitStatus::kPassed;
}

Result<ExitStatus> run(const PlanCommand& command, Console& console) {
  if (command.manifests.paths.empty() && command.drained.empty()) {
    return fail("--filename is required, unless --drain is given; see 'tranche plan --help'");
  }
  TRANCHE_TRY(planner::Options options, planOptions(command, console));
  std::vector<std::string> drained = command.drained;
  options.drainsEachNode = std::erase(drained, "each") > 0;
  TRANCHE_TRY(std::vector<Loaded> all, loadOrAsk(command, console));
  std::vector<plan::Plan> plans;
  for (Loaded& loaded : all) {
    loaded.cluster.drained = drained;
    TRANCHE_TRY(plans.emplace_back(), planner::plan(std::move(loaded.cluster), options));
    traceToSources(plans.back(), loaded, options.switches);
  }
  hintAtNodes(plans.front(), command, console);
  // A script that reads only the first plan must not miss a failure.
  const auto failing = std::stable_partition(plans.begin(), plans.end(),
                                             [](const plan::Plan& plan) {
                                               return !report::summarize(plan).passes();
                                             }) -
                       plans.begin();
  if (command.output == "json") {
    report::writeJson(plans, console.sink());
  } else if (command.output == "html") {
    tellOfChoice(plans.front().roots, plans.size(), console);
    report::writeHtml(plans.front(), console.sink());
  } else {
    console.write(report::toText(plans, console.style()));
  }
  return exitStatus(failing == 0);
}

Result<ExitStatus> run(const ExplainCommand& command, Console& console) {
  TRANCHE_TRY(planner::Options options, planOptions(command, console));
  TRANCHE_TRY(std::vector<Loaded> all, loadOrAsk(command, console));
  options.subject = {command.subject, all.front().ns};
  TRANCHE_TRY(plan::Plan plan, choosePlanToExplain(command, all, options));
  tellOfChoice(plan.roots, all.size(), console);
  hintAtNodes(plan, command, console);
  const auto pods = explain::findPods(plan, *options.subject);
  // What could not be read bears on any pod, and may be why there is none.
  for (Finding& finding : plan.findings) {
    if (finding.code != FindingCode::kPartialCluster) continue;
    if (pods) {
      finding.object = fmt::format("Pod/{}/{}", pods->front()->ns, pods->front()->name);
    } else {
      console.tell(finding.message);
    }
  }
  if (!pods) return tl::unexpected(pods.error());
  console.write(command.output == "json" ? report::explanationJson(plan, *pods)
                                         : report::explanationText(plan, *pods, console.style()));
  return exitStatus(allStart(*pods));
}

Result<ExitStatus> run(const LintCommand& command, Console& console) {
  TRANCHE_TRY(const planner::Options options, planOptions(command, console));
  TRANCHE_TRY(std::vector<Loaded> all, load(command.manifests, command.cluster, console));
  Findings findings;
  for (Loaded& loaded : all) {
    TRANCHE_TRY(Findings found, planner::findings(std::move(loaded.cluster), options));
    traceToSources(found, loaded, options.switches);
    std::ranges::move(found, std::back_inserter(findings));
  }
  if (all.size() > 1) dropRepeats(findings);
  if (command.output == "json") {
    console.write(report::lintJson(findings));
  } else if (command.output == "sarif") {
    console.write(report::toSarif(findings, TRANCHE_VERSION));
  } else {
    console.write(report::lintText(findings, console.style()));
  }
  return exitStatus(report::passes(findings));
}

Result<ExitStatus> run(const StatusCommand& command, Console& console) {
  TRANCHE_TRY(const planner::Status status, loadStatus(command, console));
  if (command.output == "json") {
    report::writeJson(status, console.sink());
  } else if (command.output == "html") {
    report::writeHtml(status, console.sink());
  } else {
    console.write(report::toText(status, console.style()));
  }
  return exitStatus(report::summarize(status.plan).passes());
}

Result<ExitStatus> run(const TopCommand& command, Console& console) {
  TRANCHE_TRY(const planner::Status status, loadStatus(command, console));
  // Of the findings, only those on what could not be read bear on this answer.
  Findings unread = status.plan.findings;
  std::erase_if(unread, [](const Finding& each) {
    return each.code != FindingCode::kPartialCluster && each.code != FindingCode::kRejected &&
           each.code != FindingCode::kUnreadableFile;
  });
  tellFindings(unread, console);
  using enum planner::TopOf;
  const planner::TopOf of =
      command.of == "pods" ? kPods : (command.of == "gpus" ? kGpus : kNamespaces);
  const planner::Top top = planner::top(status.nodes, of, command.manifests.ns);
  console.write(command.output == "json" ? report::toJson(top)
                                         : report::toText(top, console.style()));
  return exitStatus(report::passes(unread));
}

Result<ExitStatus> run(const QuotaCommand& command, Console& console) {
  TRANCHE_TRY(const planner::Options options, planOptions(command, console));
  TRANCHE_TRY(std::vector<Loaded> all, loadOrAsk(command, console));
  Loaded& loaded = all.front();
  tellOfChoice(loaded.roots, all.size(), console);
  if (command.output == "kueue") {
    return writeKueueSetup(std::move(loaded), options.switches, console);
  }
  TRANCHE_TRY(planner::QuotaReport quota, planner::quotaReport(std::move(loaded.cluster), options));
  traceToSources(quota.plan, loaded, options.switches);
  hintAtNodes(quota.plan, command, console);
  console.write(command.output == "json" ? report::toJson(quota)
                                         : report::toText(quota, console.style()));
  return exitStatus(report::passes(quota));
}

Result<ExitStatus> run(const SizeCommand& command, Console& console) {
  TRANCHE_TRY(const planner::Options options, planOptions(command, console));
  const GpuOptions& gpus = command.cluster.gpus;
  TRANCHE_TRY(const gpu::Catalogue catalogue, loadCatalogue(gpus, console));
  TRANCHE_TRY(const std::vector<gpu::Spec> specs, parseSpecs(gpus, catalogue));
  if (std::ranges::any_of(specs, [](const gpu::Spec& spec) { return spec.nodes != 1; })) {
    return fail("--gpus: size works out the number of nodes, so leave it out, as in h100:8");
  }
  std::vector<gitops::File> files;
  TRANCHE_TRY(std::vector<Loaded> all,
              loadUnadmitted(command.manifests, command.cluster, files, console));
  Loaded& loaded = all.front();
  tellOfChoice(loaded.roots, all.size(), console);
  std::ranges::move(loaded.failures, std::back_inserter(loaded.cluster.inputs.findings()));
  loaded.failures.clear();
  const planner::SizingQuestion question{std::move(loaded.cluster.inputs),
                                         loaded.cluster.release,
                                         {.catalogue = &catalogue, .plugins = loaded.plugins},
                                         options.switches,
                                         command.spare};
  std::vector<planner::Sizing> answers;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    TRANCHE_TRY(answers.emplace_back(), planner::size(question, specs[i], gpus.specs[i]));
    traceToSources(answers.back().errors, loaded, options.switches);
  }
  console.write(command.output == "json" ? report::toJson(answers)
                                         : report::toText(answers, console.style()));
  return exitStatus(report::passes(answers));
}

Result<ExitStatus> run(const InventoryCommand& command, Console& console) {
  if (command.list != command.gpus.specs.empty()) {
    return fail("inventory takes either --gpus SPEC or --list; see 'tranche inventory --help'");
  }
  TRANCHE_TRY(const api::Release release,
              chooseRelease(command.release, std::nullopt, {}, console));
  if (command.list) {
    TRANCHE_TRY(const gpu::Catalogue catalogue, loadCatalogue(command.gpus, console));
    console.write(report::toText(catalogue, console.style()));
    return ExitStatus::kPassed;
  }
  TRANCHE_TRY(const gpu::Inventory inventory, inventCluster(command.gpus, release, console));
  tellFindings(inventory.notes, console);
  report::writeYaml(inventory, console.sink());
  return ExitStatus::kPassed;
}

}  // namespace tranche::cli
