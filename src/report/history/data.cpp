// The account for programs: JSON, CSV, and the page's scripts.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/ascii.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "document/write.h"
#include "report/data.h"
#include "report/history/usage.h"
#include "report/html/data.h"

namespace tranche::report::history {
namespace {

using document::Mapping;
using document::Node;
using planner::history::Duration;
using planner::history::Group;
using planner::history::Hours;

#include "embedded_history.inc"

Node figureOf(std::optional<double> amount) {
  return amount ? Node(std::round(*amount * 1e6) / 1e6) : Node();
}

Node secondsOf(Duration duration) {
  return std::chrono::round<std::chrono::seconds>(duration).count();
}

Node nameOrNull(const std::string& name) { return name.empty() ? Node() : Node(name); }

/// These are also the columns of the CSV.
Mapping figuresOf(const Group& group) {
  return {{"gpuHoursReserved", figureOf(group.hours.gpusReserved)},
          {"gpuHoursUsed", figureOf(usedGpuHours(group.hours))},
          {"gpuHoursUnmeasured", figureOf(group.hours.gpusUnmeasured)},
          {"gibHoursReserved", figureOf(group.hours.gibReserved)},
          {"gibHoursUsed", figureOf(group.hours.gibUsed)},
          {"cost", figureOf(group.cost)}};
}

Node groupData(const Group& group) {
  Mapping data = figuresOf(group);
  data.insert(data.begin(), {"name", nameOrNull(group.name)});
  return data;
}

Node gapData(const planner::history::Gap& gap) {
  return Mapping{{"from", toTimestamp(gap.period.from)},
                 {"to", toTimestamp(gap.period.to)},
                 {"node", nameOrNull(gap.node)}};
}

Node accountData(const Account& account, std::string_view source) {
  const std::string& key = account.grouping.labelKey;
  return Mapping{{"since", toTimestamp(account.period.from)},
                 {"until", toTimestamp(account.period.to)},
                 {"by", key.empty() ? std::string(account.grouping.noun()) : "label=" + key},
                 {"prometheus", source},
                 {"recordedSeconds", secondsOf(account.recorded())},
                 {"groups", listOf(account.groups, groupData)},
                 {"total", figuresOf(account.total)},
                 {"gaps", listOf(account.gaps, gapData)},
                 {"notes", listOf(caveatsOf(account))}};
}

/// Quotes do not stop a spreadsheet from running =1+1 or making a number of 1e5 or 007, but an
/// apostrophe in front does.
std::string csvText(std::string_view text) {
  std::string field = text.empty() || ascii::isLetter(text.front()) ? "\"" : "\"'";
  for (const char c : printable(text)) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

Node drawnGroup(const Group& group) {
  Node data = figuresOf(group);
  data.set("name", nameOf(group));
  data.set("partlyMeasured", isPartlyMeasured(group.hours));
  return data;
}

Node barsOf(const Group& group) {
  return listOf(group.bars, [](const Hours& hours) {
    return document::Sequence{figureOf(hours.gpusReserved), figureOf(hours.gpusUsed),
                              figureOf(hours.gibReserved), figureOf(hours.gibUsed)};
  });
}

}  // namespace

std::string toJson(const Account& account, std::string_view source) {
  return document::toPrettyJson(accountData(account, source));
}

std::string toCsv(const Account& account) {
  std::string csv = csvText(account.grouping.noun()) + ",since,until";
  for (const document::Member& column : figuresOf({})) csv += "," + column.key;
  csv += "\r\n";
  for (const Group& group : account.groups) {
    csv += fmt::format("{},{},{}", csvText(group.name), toTimestamp(account.period.from),
                       toTimestamp(account.period.to));
    for (const document::Member& column : figuresOf(group)) {
      const auto* amount = column.value.as<double>();
      csv += amount ? fmt::format(",{:.6f}", *amount) : ",";
    }
    csv += "\r\n";
  }
  return csv;
}

void writeHtml(const Account& account, std::string_view source, const Sink& sink) {
  constexpr std::size_t kColours = 8;
  Node data = accountData(account, source);
  data.set("noun", account.grouping.noun());
  data.set("priced", account.priced);
  data.set("barLength", planner::history::toString(account.barLength));
  data.set("bars", listOf(account.bars, [](const planner::history::Bar& bar) {
             return Mapping{{"from", toTimestamp(bar.period.from)},
                            {"to", toTimestamp(bar.period.to)},
                            {"recordedSeconds", secondsOf(bar.recorded)}};
           }));
  data.set("total", drawnGroup(account.total)).set("bars", barsOf(account.total));
  document::Sequence groups = listOf(account.groups, drawnGroup);
  // The chart draws the others as one, from the total.
  for (std::size_t i = 0; i < std::min(groups.size(), kColours); ++i) {
    groups[i].set("bars", barsOf(account.groups[i]));
  }
  data.set("groups", std::move(groups));

  sink(kPageBeforeData);
  html::writeData(std::move(data), sink);
  sink(kPageAfterData);
}

}  // namespace tranche::report::history
