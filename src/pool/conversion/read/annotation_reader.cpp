#include "pool/conversion/read/annotation_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/magnitude.h"
#include "base/text.h"
#include "pool/conversion/gpu_request.h"

namespace tranche::pool {
namespace {

/// How to correct an amount of memory that is refused.
std::string adviseOnMemory(std::string_view text, bool tooLarge) {
  if (tooLarge) return "Ask for less: the amount is for one GPU.";
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view number = text.substr(0, digits);
  const Result<Quantity> parsed = Quantity::parse(number);
  if (!parsed || parsed->isZero()) return "Write a positive amount, such as 6Gi or 512Mi.";
  const std::string unit = toLower(trim(text.substr(digits)));
  if (unit.empty()) return "Write it with a unit, such as 6Gi or 512Mi.";
  for (const std::string_view meant : {"Mi", "Gi", "Ti"}) {
    const std::string lower = toLower(meant);
    const std::string prefix = lower.substr(0, 1);
    const bool spells =
        unit == prefix || unit == prefix + 'b' || unit == lower || unit == lower + 'b';
    if (spells && digits < kMaxFilterText && text.substr(digits) != meant) {
      return fmt::format("Write {}{}, which is how Kubernetes spells that unit.", number, meant);
    }
  }
  return "Write it in Gi or Mi, such as 6Gi or 512Mi.";
}

}  // namespace

std::string quoteBriefly(std::string_view text) {
  return fmt::format("\"{}{}\"", printable(text.substr(0, kMaxFilterText)),
                     text.size() > kMaxFilterText ? "..." : "");
}

std::optional<std::string_view> AnnotationReader::text(std::string_view key) {
  const auto found = annotations_.find(key);
  if (found == annotations_.end()) return std::nullopt;
  if (std::ranges::find(keysRead_, key) == keysRead_.end()) keysRead_.emplace_back(key);
  return trim(found->second);
}

std::optional<std::string_view> AnnotationReader::oneOf(
    std::string_view key, std::initializer_list<std::string_view> choices) {
  const auto value = text(key);
  if (!value || std::ranges::find(choices, *value) != choices.end()) return value;
  std::vector<std::string> spelled;
  for (const std::string_view choice : choices) spelled.push_back(quoteBriefly(choice));
  rejectValue(key, join(spelled, " or "), "Use one of these values, or remove the annotation.");
  return std::nullopt;
}

std::optional<std::int64_t> AnnotationReader::integer(std::string_view key, std::int64_t min,
                                                      std::int64_t max) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const auto number = parseInteger(*value);
  if (number && *number >= min && *number <= max) return number;
  rejectValue(key, fmt::format("a whole number from {} to {}", min, max),
              "Write a number in that range, with no unit.");
  return std::nullopt;
}

std::optional<std::int64_t> AnnotationReader::mebibytes(std::string_view key) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const Quantity least = Quantity::mebibytes(1);
  const Quantity most = Quantity::mebibytes(kMaxMebibytes);
  const auto amount = Quantity::parse(*value);
  if (amount && *amount >= least && *amount <= most) {
    return (amount->value() + least.value() - 1) / least.value();
  }
  rejectValue(key, fmt::format("a quantity from {} to {}", least.toString(), most.toString()),
              adviseOnMemory(*value, amount && *amount > most));
  return std::nullopt;
}

std::optional<std::int64_t> AnnotationReader::millionths(std::string_view key) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const double fraction = parseMagnitude(*value).value_or(0);
  if (fraction > 0 && fraction <= 1) {
    return std::max<std::int64_t>(std::llround(fraction * static_cast<double>(kWholeGpu)), 1);
  }
  rejectValue(key, "a number above 0 and at most 1", "Write a fraction such as 0.25.");
  return std::nullopt;
}

std::vector<std::string> AnnotationReader::names(std::string_view key) {
  std::vector<std::string> names;
  for (const std::string_view part : split(text(key).value_or(""), ',')) {
    const std::string_view name = trim(part);
    if (name.empty() || std::ranges::find(names, name) != names.end()) continue;
    if (!isFilterText(name) || names.size() == kMaxFilterEntries) {
      rejectValue(key, fmt::format("at most {} names separated by commas", kMaxFilterEntries),
                  fmt::format("Keep each name to {} letters, digits, spaces and any of ._+-()/.",
                              kMaxFilterText));
      return {};
    }
    names.emplace_back(name);
  }
  return names;
}

void AnnotationReader::ignore(std::string_view key, std::string_view why) {
  if (text(key)) warn(fmt::format("The annotation {} has no effect: {}.", key, why));
}

void AnnotationReader::reject(ConversionRefusal refusal) {
  if (!refusal_) refusal_ = std::move(refusal);
}

void AnnotationReader::rejectValue(std::string_view key, std::string_view expected,
                                   std::string fix) {
  reject({fmt::format("The annotation {} is {}, but must be {}.", key,
                      quoteBriefly(text(key).value_or("")), expected),
          std::move(fix)});
}

}  // namespace tranche::pool
