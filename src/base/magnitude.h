#pragma once

#include <optional>
#include <string_view>

namespace tranche {

/// The whole of `text` as a finite decimal number with no sign, such as 0.5 or 1e-3.
std::optional<double> parseMagnitude(std::string_view text);

}  // namespace tranche
