#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/history/account.h"
#include "report/json/json.h"
#include "report/text/page.h"

// The output of `tranche usage`. `source` names the Prometheus that was asked.
namespace tranche::report::history {

using planner::history::Account;

std::string toText(const Account& account, std::string_view source, TextStyle style);
std::string toJson(const Account& account, std::string_view source);
/// A line for each group and none for the total, so that a column can be summed.
std::string toCsv(const Account& account);
/// A page with a chart, as self-contained as those of report/html.h.
void writeHtml(const Account& account, std::string_view source, const Sink& sink);

/// What the figures leave out, in sentences.
std::vector<std::string> caveatsOf(const Account& account);

/// Absent if nothing is known of it.
std::optional<double> usedGpuHours(const planner::history::Hours& hours);
/// Whether enough of it is unknown that it must be shown as a lower bound.
bool isPartlyMeasured(const planner::history::Hours& hours);

/// "(none)" for the group without a name. No namespace, pool or label's value can be that.
std::string nameOf(const planner::history::Group& group);

}  // namespace tranche::report::history
