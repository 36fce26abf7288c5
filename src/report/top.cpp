#include "report/top.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "document/write.h"
#include "gpu/device_status.h"
#include "report/data.h"
#include "report/phrases.h"

namespace tranche::report {
namespace {

using planner::TopOf;
using planner::TopRow;

constexpr std::size_t kMostTopRows = 50;

/// As a manifest would state it.
std::string requestPhrase(std::int64_t bytes) {
  return bytes % (1 << 30) == 0 ? fmt::format("{}Gi", bytes >> 30)
                                : fmt::format("{}Mi", bytes >> 20);
}

std::string smallerRequestsPhrase(const TopRow& row) {
  std::vector<std::string> parts;
  for (const auto& [claim, bytes] : row.smallerRequests) {
    const bool isPlain = row.reservations == 1 && !row.sharesClaims;
    parts.push_back(requestPhrase(bytes) + (isPlain ? "" : " in claim " + claim));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

std::vector<std::string> headingsOf(TopOf of) {
  std::vector<std::string> cells{"NAMESPACE"};
  if (of == TopOf::kPods) cells.emplace_back("POD");
  if (of == TopOf::kGpus) cells = {"NODE", "GPU"};
  cells.insert(cells.end(), {"RESERVED", "USED", "PEAK", "WASTED", "BUSY", "IDLE"});
  if (of == TopOf::kPods) cells.emplace_back("WOULD FIT IN");
  return cells;
}

std::vector<std::string> cellsOf(const TopRow& row, TopOf of) {
  const std::string missing = row.reservations == 0 ? "-" : "unknown";
  const auto bytes = [&](std::optional<std::int64_t> figure) {
    return figure ? roundedBytes(Quantity(*figure)) + (row.unmeasured > 0 ? "+" : "") : missing;
  };
  const gpu::Use& use = row.use;
  const std::string notIdle = use.utilizationPercent ? "-" : missing;
  std::vector<std::string> cells{row.ns};
  if (of == TopOf::kPods) cells.push_back(row.pod.empty() ? "(claims with no pod)" : row.pod);
  if (of == TopOf::kGpus) cells = {row.node, row.device};
  cells.insert(cells.end(),
               {row.reservedBytes > 0 ? roundedBytes(Quantity(row.reservedBytes)) : "-",
                bytes(use.memoryBytes), bytes(use.peakMemoryBytes), bytes(row.wastedBytes),
                use.utilizationPercent ? fmt::format("{}%", *use.utilizationPercent) : missing,
                use.idleFor.count() > 0 ? roundedDuration(use.idleFor) : notIdle});
  if (of == TopOf::kPods) cells.push_back(smallerRequestsPhrase(row));
  return cells;
}

void addTopTotals(Page& page, std::span<const TopRow> rows) {
  Quantity reserved;
  Quantity wasted;
  std::string oldest;
  for (const TopRow& row : rows) {
    reserved += Quantity(row.reservedBytes);
    wasted += Quantity(row.wastedBytes.value_or(0));
    if (oldest.empty() || (!row.time.empty() && row.time < oldest)) oldest = row.time;
  }
  page.gap();
  if (!oldest.empty()) {
    page.prose(
        fmt::format("{} of the {} reserved is idle or has never been used. The oldest "
                    "figure is from {}.",
                    roundedBytes(wasted), roundedBytes(reserved), oldest));
    page.endLine();
  }
  if (std::ranges::any_of(rows, [](const TopRow& row) { return row.unmeasured > 0; })) {
    page.prose(
        "Some use is unknown, and a figure with + leaves that out. Tranche's node driver reports "
        "on a claim once its pod has run for a minute.",
        Tone::kFaint);
    page.endLine();
  }
}

document::Node topRowData(const TopRow& row, TopOf of) {
  using document::Mapping;
  document::Node data = Mapping{};
  if (of != TopOf::kGpus) data.set("namespace", row.ns);
  if (!row.pod.empty()) data.set("name", row.pod);
  if (!row.node.empty()) data.set("node", row.node);
  if (of == TopOf::kGpus) data.set("device", row.device);
  data.set("reservedBytes", row.reservedBytes);
  const document::Node use = gpu::encode(row.use);
  for (const document::Member& figure : use.members()) data.set(figure.key, figure.value);
  if (row.wastedBytes) data.set("wastedBytes", *row.wastedBytes);
  data.set("unmeasured", row.unmeasured);
  if (!row.time.empty()) data.set("time", row.time);
  const auto requestData = [](const auto& request) {
    return Mapping{{"claim", request.first}, {"memory", requestPhrase(request.second)}};
  };
  if (of == TopOf::kPods) data.set("smallerRequests", listOf(row.smallerRequests, requestData));
  return data;
}

}  // namespace

std::string toText(const planner::Top& top, TextStyle style) {
  Page page(style);
  if (top.rows.empty()) {
    return page.add(top.of == TopOf::kGpus ? "No GPUs were found." : "No pod holds a GPU.")
        .endLine()
        .take();
  }
  const auto shown = std::span(top.rows).first(std::min(top.rows.size(), kMostTopRows));
  std::vector<std::vector<std::string>> table{headingsOf(top.of)};
  for (const TopRow& row : shown) table.push_back(cellsOf(row, top.of));
  addTable(page, table);
  if (const std::size_t more = top.rows.size() - shown.size(); more > 0) {
    addOmission(page, fmt::format("{} more", more));
  }
  addTopTotals(page, top.rows);
  return page.take();
}

std::string toJson(const planner::Top& top) {
  const char* const name =
      top.of == TopOf::kPods ? "pods" : (top.of == TopOf::kGpus ? "gpus" : "namespaces");
  const auto rowData = [&top](const TopRow& row) { return topRowData(row, top.of); };
  return document::toJson(document::Mapping{{name, listOf(top.rows, rowData)}}) + "\n";
}

}  // namespace tranche::report
