#pragma once

#include <cstdint>

#include "base/result.h"
#include "cli/console.h"
#include "cli/options.h"

namespace tranche::cli {

enum class ExitStatus : std::uint8_t {
  kPassed = 0,
  kFailed = 1,   ///< A pod would not start, or a finding is an error.
  kTrouble = 2,  ///< There is no answer: what any Error comes to.
};

Result<ExitStatus> run(const PrintCommand& command, Console& console);
Result<ExitStatus> run(const PlanCommand& command, Console& console);
Result<ExitStatus> run(const ExplainCommand& command, Console& console);
Result<ExitStatus> run(const LintCommand& command, Console& console);
Result<ExitStatus> run(const StatusCommand& command, Console& console);
Result<ExitStatus> run(const TopCommand& command, Console& console);
Result<ExitStatus> run(const QuotaCommand& command, Console& console);
Result<ExitStatus> run(const SizeCommand& command, Console& console);
Result<ExitStatus> run(const UsageCommand& command, Console& console);
Result<ExitStatus> run(const MigrateCommand& command, Console& console);
Result<ExitStatus> run(const InventoryCommand& command, Console& console);

}  // namespace tranche::cli
