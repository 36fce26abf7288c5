#include "report/html.h"

#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "document/write.h"
#include "report/html/data.h"
#include "report/phrases.h"
#include "report/pools.h"
#include "report/summary.h"

namespace tranche::report {
namespace html {
namespace {

using document::Mapping;
using document::Node;

#include "embedded_page.inc"

bool saysNothing(const document::Member& member) {
  const Node& value = member.value;
  return value.isNull() || value == Node(false) || value == Node("") ||
         value == Node(document::Sequence());
}

/// Drops empty members, which would be most of a large page, and makes invisible characters show.
void tidy(Node& node) {
  if (auto* text = node.as<std::string>()) {
    *text = printable(*text);
  } else if (auto* items = node.as<document::Sequence>()) {
    for (Node& item : *items) tidy(item);
  } else if (auto* members = node.as<Mapping>()) {
    std::erase_if(*members, saysNothing);
    for (document::Member& member : *members) tidy(member.value);
  }
}

/// Only a "<" can end a script element or change how it is read, and JSON can do without.
void writeScriptText(std::string_view json, const Sink& sink) {
  std::string_view escape;
  for (const std::string_view part : split(json, '<')) {
    sink(std::exchange(escape, "\\u003c"));
    sink(part);
  }
}

Node namespaceData(const planner::NamespaceUsage& usage) {
  return Mapping{
      {"name", usage.name},     {"gpus", usage.gpus}, {"memory", roundedBytes(usage.memory)},
      {"claims", usage.claims}, {"pods", usage.pods}, {"pending", usage.pending},
      {"queued", usage.queued}};
}

void writePage(std::string_view subject, const plan::Plan& plan,
               std::span<const planner::NodeUsage> nodes,
               std::span<const planner::NamespaceUsage> namespaces,
               std::span<const planner::PoolUsage> pools, const Sink& sink) {
  const Summary summary = summarize(plan);
  Node data =
      Mapping{{"subject", subject},
              {"kubeVersion", plan.release.version().toString()},
              {"passes", summary.passes()},
              {"starting", summary.scheduled - summary.failsToStart - summary.alreadyRunning}};
  data.set("nodes", listOf(nodes, nodeData));
  data.set("waiting", waitingData(plan));
  data.set("conversions", conversionsData(plan));
  data.set("findings", findingsData(plan.findings));
  data.set("namespaces", listOf(namespaces, namespaceData));
  data.set("pools", listOf(poolTable(pools), [](const auto& row) { return listOf(row); }));
  data.set("poolNotes", listOf(poolNotes(pools)));

  sink(kPageBeforeData);
  writeData(std::move(data), sink);
  sink(kPageAfterData);
}

}  // namespace

void writeData(Node data, const Sink& sink) {
  tidy(data);
  writeScriptText(document::toJson(data), sink);
}

}  // namespace html

void writeHtml(const plan::Plan& plan, const Sink& sink) {
  html::writePage("plan", plan, planner::deviceUsage(plan), {}, {}, sink);
}

void writeHtml(const planner::Status& status, const Sink& sink) {
  html::writePage("status", status.plan, status.nodes, status.namespaces, status.pools, sink);
}

}  // namespace tranche::report
