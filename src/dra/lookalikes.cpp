#include "dra/lookalikes.h"

#include <algorithm>
#include <array>

namespace tranche::dra {
namespace {

/// Appends values so that no two sequences of them give the same text.
struct LookWriter {
  std::string& look;

  void operator()(std::int64_t number) const {
    look.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(const std::string& text) const {
    (*this)(std::ssize(text));
    look += text;
  }
  void operator()(const cel::VersionText& version) const { (*this)(version.text); }
  void operator()(const Quantity& amount) const {
    const bool whole = amount.isInteger();  // Then the number will do, and is much quicker.
    look += {whole ? 'i' : 's', static_cast<char>(amount.format())};
    whole ? (*this)(amount.value()) : (*this)(amount.toString());
  }
  void operator()(const api::CapacityRange& range) const {
    (*this)(range.min);
    (*this)(range.max);
    (*this)(range.step);
  }
  void operator()(const api::CapacityRequestPolicy& policy) const {
    (*this)(policy.defaultValue);
    (*this)(policy.validValues);
    (*this)(policy.validRange);
  }
  template <typename T>
  void operator()(const std::optional<T>& value) const {
    look += value ? '+' : '-';
    if (value) (*this)(*value);
  }
  template <typename T>
  void operator()(const std::vector<T>& list) const {
    (*this)(std::ssize(list));
    for (const T& element : list) (*this)(element);
  }
};

}  // namespace

bool identifiesDevice(std::string_view attribute) {
  constexpr std::array<std::string_view, 5> kEndings{"uuid", "UUID", "BusID", "pcieRoot",
                                                     "numaNode"};
  return std::ranges::any_of(kEndings, [&](auto ending) { return attribute.ends_with(ending); });
}

void describeLook(const PublishedDevice& device, const cel::Names* names, std::string& look,
                  const cel::Names& masked) {
  const auto isIn = [](const cel::Names& set, std::string_view name) {
    return set.contains(name.substr(name.find('/') + 1));
  };
  const LookWriter write{look};
  look = {device.device->allowMultipleAllocations ? '+' : '-',
          device.device->consumesCounters.empty() ? '-' : '+'};
  write(device.slice->driver);
  for (const auto& [name, value] : device.device->attributes) {
    // A bad version or a list can make a selector fail even if it does not read them.
    const bool harmless = std::holds_alternative<std::string>(value) ||
                          std::holds_alternative<std::int64_t>(value) ||
                          std::holds_alternative<bool>(value);
    if (names && harmless && !isIn(*names, name)) continue;
    look += static_cast<char>(value.index());
    write(name);
    const auto* text = std::get_if<std::string>(&value);
    if (text && !masked.empty() && isIn(masked, name)) {
      write(std::ssize(*text));  // The cost of a comparison depends on it.
    } else if (names || !harmless || !identifiesDevice(name)) {
      std::visit(write, value);
    }
  }
  for (const auto& [name, capacity] : device.device->capacity) {
    if (names && !isIn(*names, name)) continue;
    look += 'c';
    write(name);
    write(capacity.value);
    if (!names) write(capacity.requestPolicy);  // Selectors cannot see it.
  }
}

bool mayTellApart(const cel::Selector& selector) {
  const std::optional<cel::Names> names = cel::namesRead(selector);
  return !names || std::ranges::any_of(*names, identifiesDevice);
}

}  // namespace tranche::dra
