#include "planner/history/question.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/dns_names.h"
#include "base/text.h"

namespace tranche::planner::history {
namespace {

std::optional<double> parsePrice(std::string_view text) {
  constexpr double kHighest = 1e12;
  double price = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), price, std::chars_format::fixed);
  const bool valid = error == std::errc() && end == text.end() && !text.starts_with('-');
  return valid && price <= kHighest ? std::optional(price) : std::nullopt;
}

}  // namespace

Result<Grouping> Grouping::parse(std::string_view text) {
  constexpr std::string_view kPrefix = "label=";
  if (text == "namespace") return Grouping{Kind::kNamespace};
  if (text == "pool") return Grouping{Kind::kPool};
  if (!text.starts_with(kPrefix)) {
    return fail(fmt::format("--by: \"{}\" is not one of namespace, pool, label=KEY", text));
  }
  text.remove_prefix(kPrefix.size());
  if (isQualifiedName(text)) return Grouping{Kind::kLabel, std::string(text)};
  return fail(fmt::format(
      "--by: \"{}\" is not the key of a label, such as team or app.kubernetes.io/name", text));
}

std::string_view Grouping::noun() const {
  if (kind == Kind::kLabel) return labelKey;
  return kind == Kind::kPool ? "pool" : "namespace";
}

Result<Prices> Prices::parse(std::span<const std::string> entries,
                             const gpu::Catalogue& catalogue) {
  Prices prices;
  for (const std::string_view entry : entries) {
    const std::size_t equals = entry.rfind('=');
    const auto price = parsePrice(equals == entry.npos ? entry : entry.substr(equals + 1));
    if (!price || equals == 0) {
      return fail(fmt::format("--price: \"{}\" is not a price such as 2.50 or h100=3.90", entry));
    }
    if (equals == entry.npos) {
      prices.general_ = price;
      continue;
    }
    const std::string given(entry.substr(0, equals));
    const auto model = catalogue.find(given);
    const std::string product = toLower(model ? (*model)->product.name : given);
    std::erase_if(prices.byProduct_, [&](const Entry& each) { return each.product == product; });
    prices.byProduct_.push_back({given, product, *price});
  }
  return prices;
}

std::optional<double> Prices::of(std::string_view product) const {
  const auto found = std::ranges::find(byProduct_, toLower(product), &Entry::product);
  return found == byProduct_.end() ? general_ : found->price;
}

std::vector<std::string> Prices::unusedAmong(std::span<const std::string> products) const {
  std::vector<std::string> unused;
  for (const Entry& entry : byProduct_) {
    if (std::ranges::count(products, entry.product, toLower) == 0) unused.push_back(entry.given);
  }
  return unused;
}

}  // namespace tranche::planner::history
