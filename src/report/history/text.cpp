#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "report/history/usage.h"

namespace tranche::report::history {
namespace {

using Cells = std::vector<std::string>;

std::string cellOf(std::optional<double> amount) {
  return amount ? fmt::format("{:.2f}", *amount) : "unknown";
}

Cells cellsOf(std::string name, const planner::history::Group& group) {
  const planner::history::Hours& hours = group.hours;
  const std::optional<double> used = usedGpuHours(hours);
  return {std::move(name),
          cellOf(hours.gpusReserved),
          (used && isPartlyMeasured(hours) ? "≥" : "") + cellOf(used),
          cellOf(hours.gibReserved),
          cellOf(hours.gibUsed),
          cellOf(group.cost)};
}

void alignFigures(std::vector<Cells>& rows) {
  for (std::size_t column = 1; column < rows.front().size(); ++column) {
    std::size_t width = 0;
    for (const Cells& row : rows) width = std::max(width, widthOf(row[column]));
    for (Cells& row : rows) row[column].insert(0, width - widthOf(row[column]), ' ');
  }
}

void addGroups(Page& page, const Account& account) {
  constexpr std::size_t kMostShown = 100;
  std::string heading(account.grouping.noun());
  for (char& c : heading) c = static_cast<char>(std::toupper(c));
  std::vector<Cells> rows{{heading, "GPU-HOURS", "USED", "GIB-HOURS", "USED", "COST"}};
  const std::size_t shown = std::min(account.groups.size(), kMostShown);
  for (const auto& group : std::span(account.groups).first(shown)) {
    rows.push_back(cellsOf(nameOf(group), group));
  }
  rows.push_back(cellsOf("(total)", account.total));
  if (!account.priced) {
    for (Cells& row : rows) row.pop_back();
  }
  alignFigures(rows);
  addTable(page, rows);
  if (const std::size_t more = account.groups.size() - shown; more > 0) {
    addOmission(page, fmt::format("{} more, which are in the total", more));
  }
}

}  // namespace

std::string toText(const Account& account, std::string_view source, TextStyle style) {
  Page page(style);
  page.add(fmt::format("{} ({})", toString(account.period),
                       planner::history::toString(account.period.length())))
      .add(fmt::format(", from {}", source), Tone::kFaint)
      .endLine()
      .gap();
  if (account.groups.empty()) {
    page.add("No pod held a GPU.").endLine();
  } else {
    addGroups(page, account);
  }
  const std::vector<std::string> caveats = caveatsOf(account);
  if (!caveats.empty()) page.gap();
  for (const std::string& caveat : caveats) page.prose(caveat).endLine();
  return page.take();
}

}  // namespace tranche::report::history
