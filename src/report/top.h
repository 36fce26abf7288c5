#pragma once

#include <string>

#include "planner/top.h"
#include "report/text/page.h"

// The output of `tranche top`.
namespace tranche::report {

std::string toText(const planner::Top& top, TextStyle style);
std::string toJson(const planner::Top& top);

}  // namespace tranche::report
