#include "base/magnitude.h"

#include <cmath>
#include <cstdlib>
#include <string>

#include "base/ascii.h"

namespace tranche {

// std::from_chars would do, but libc++ before 20 has none for doubles.
std::optional<double> parseMagnitude(std::string_view text) {
  if (text.empty() || (!ascii::isDigit(text.front()) && text.front() != '.')) return std::nullopt;
  if (text.find_first_not_of("0123456789.eE+-") != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  const double number = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isinf(number)) return std::nullopt;
  return number;
}

}  // namespace tranche
