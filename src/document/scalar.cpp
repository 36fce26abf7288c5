#include "document/scalar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/ascii.h"
#include "base/magnitude.h"
#include "base/text.h"
#include "document/encoding.h"

namespace tranche::document {
namespace {

using Value = Node::Value;

/// YAML takes a keyword in lower case, in capitals or capitalised, but not as "yEs".
bool isKeyword(std::string_view text, std::string_view keyword) {
  if (text.size() != keyword.size() || (text.front() | 0x20) != keyword.front()) return false;
  if (text.substr(1) == keyword.substr(1)) return true;
  return std::ranges::equal(text, keyword, [](char c, char lower) { return c == lower - 0x20; });
}

std::optional<Value> resolveKeyword(std::string_view text) {
  if (std::string_view("~nNtTyYoOfF").find(text.front()) == std::string_view::npos) return {};
  if (text == "~" || isKeyword(text, "null")) return Value();
  constexpr std::array<std::string_view, 4> kTrue = {"true", "yes", "y", "on"};
  constexpr std::array<std::string_view, 4> kFalse = {"false", "no", "n", "off"};
  const auto matches = [&](std::string_view keyword) { return isKeyword(text, keyword); };
  if (std::ranges::any_of(kTrue, matches)) return Value(true);
  if (std::ranges::any_of(kFalse, matches)) return Value(false);
  return std::nullopt;
}

std::string_view withoutSign(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

std::optional<Value> resolveNonFinite(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return Value(Limits::quiet_NaN());
  const std::string_view word = withoutSign(text);
  if (!word.starts_with('.') || !isKeyword(word.substr(1), "inf")) return std::nullopt;
  return Value(text.starts_with('-') ? -Limits::infinity() : Limits::infinity());
}

/// 0x1F, 0b101, 0o17 and 017.
std::optional<Value> resolvePrefixedInteger(std::string_view text) {
  std::string_view digits = withoutSign(text);
  if (digits.size() < 2 || digits.front() != '0') return std::nullopt;
  const int prefix = digits[1] | 0x20;
  int base = 8;
  if (prefix == 'x') base = 16;
  if (prefix == 'b') base = 2;
  if (base != 8 || prefix == 'o') digits.remove_prefix(2);

  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  const int sign = text.starts_with('-') ? -1 : 1;
  std::int64_t number = 0;
  if (__builtin_mul_overflow(magnitude, sign, &number)) {
    return Value(sign * static_cast<double>(magnitude));
  }
  return Value(number);
}

std::optional<Value> resolveNumber(std::string_view text) {
  if (auto special = resolveNonFinite(text)) return special;
  std::string digits;
  if (text.find('_') != std::string_view::npos && !text.starts_with("._")) {
    digits = text;
    std::erase(digits, '_');
    text = digits;
  }
  if (auto integer = resolvePrefixedInteger(text)) return integer;
  return resolveDecimal(text);
}

std::optional<std::string> decodeBase64(std::string_view text) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::uint32_t bits = 0;
  int bitCount = 0;
  for (const char c : text.substr(0, text.find_last_not_of("=\r\n") + 1)) {
    if (c == '\n' || c == '\r') continue;
    const std::size_t sextet = kAlphabet.find(c);
    if (sextet == std::string_view::npos) return std::nullopt;
    bits = bits << 6 | sextet;
    bitCount += 6;
    if (bitCount >= 8) bytes += static_cast<char>(bits >> (bitCount -= 8));
  }
  return bytes;
}

std::string floatKey(double number) {
  if (std::isnan(number)) return ".nan";
  const auto single = static_cast<float>(number);
  if (std::isinf(single)) return number < 0 ? "-.inf" : ".inf";
  // Go's shortest %g of a 32-bit float, which takes an exponent sooner than fmt's.
  if (std::abs(single) < 1e6F) return fmt::format("{}", single);
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), single, std::chars_format::scientific).ptr};
}

}  // namespace

std::optional<Value> resolvePlain(std::string_view text) {
  if (text.empty()) return Value();
  const char first = text.front();
  if (ascii::isDigit(first) || first == '-' || first == '+' || first == '.') {
    return resolveNumber(text);
  }
  return text.size() <= std::string_view("false").size() ? resolveKeyword(text) : std::nullopt;
}

std::optional<Value> resolveDecimal(std::string_view text) {
  if (const auto integer = parseInteger(text)) return Value(*integer);
  const std::optional<double> number = parseMagnitude(withoutSign(text));
  if (!number) return std::nullopt;
  return Value(text.starts_with('-') ? -*number : *number);
}

Result<Value> resolveTagged(std::string_view text, std::string_view tag) {
  constexpr std::string_view kStandard = "tag:yaml.org,2002:";
  const std::string_view type = tag.starts_with(kStandard) ? tag.substr(kStandard.size()) : "";
  if (type == "binary") {
    const auto bytes = decodeBase64(text);
    if (!bytes) return fail("this value is tagged !!binary but is not base64");
    return Value(toValidUtf8(*bytes));
  }
  if (type != "null" && type != "bool" && type != "int" && type != "float") {
    return Value(std::string(text));
  }
  if (const auto value = resolvePlain(text)) {
    const auto* integer = std::get_if<std::int64_t>(&*value);
    if (type == "float" && integer != nullptr) return Value(static_cast<double>(*integer));
    constexpr std::array<std::string_view, 4> kTypes = {"null", "bool", "int", "float"};
    if (type == kTypes.at(value->index())) return *value;
  }
  return fail(fmt::format("this value is tagged !!{} but is not one", type));
}

Result<std::string> toKey(const Node& node) {
  if (const auto* text = node.as<std::string>()) return *text;
  if (const auto* flag = node.as<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = node.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* number = node.as<double>()) return floatKey(*number);
  return fail(fmt::format("a key must be a string, but this one is {}", node.typeName()));
}

}  // namespace tranche::document
