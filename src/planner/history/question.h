#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "gpu/catalogue.h"
#include "planner/history/period.h"

namespace tranche::planner::history {

struct Grouping {
  enum class Kind : std::uint8_t { kNamespace, kPool, kLabel };

  Kind kind = Kind::kNamespace;
  std::string labelKey;  ///< A valid one, which therefore needs no escaping in a query.

  /// Of --by.
  static Result<Grouping> parse(std::string_view text);
  /// "namespace", "pool" or the label's key.
  std::string_view noun() const;
};

/// What a reserved GPU-hour costs.
class Prices {
 public:
  /// Of --price. A later entry replaces an earlier one for the same GPUs.
  static Result<Prices> parse(std::span<const std::string> entries,
                              const gpu::Catalogue& catalogue);

  bool empty() const { return !general_ && byProduct_.empty(); }
  std::optional<double> of(std::string_view product) const;
  /// The models, as they were given, that are none of these products: most likely mistakes.
  std::vector<std::string> unusedAmong(std::span<const std::string> products) const;

 private:
  struct Entry {
    std::string given;
    std::string product;  ///< In lower case.
    double price = 0;
  };

  std::optional<double> general_;
  std::vector<Entry> byProduct_;
};

struct Question {
  Period period;
  Grouping grouping;
  Prices prices;
};

}  // namespace tranche::planner::history
