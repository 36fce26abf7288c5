#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "cel/names_read.h"
#include "dra/device.h"

// A fleet has many devices and few kinds of them, so most work on devices is done once for all
// those that look alike. A device's look is a text that is equal only for such devices.
namespace tranche::dra {

/// Whether it says which device of its kind this is, as the UUID and the PCI address do.
bool identifiesDevice(std::string_view attribute);

/// Sets `look` from the attributes and capacities in `names`. Without `names` it takes all but the
/// attributes that identify the device. Of the strings in `masked` it takes only the length.
void describeLook(const PublishedDevice& device, const cel::Names* names, std::string& look,
                  const cel::Names& masked = {});

/// False only if the selector gives one answer for all devices whose look without `names` is equal.
bool mayTellApart(const cel::Selector& selector);

/// The outcomes of one selector, each of which stands for all devices that look alike to it.
template <typename Outcome>
class Lookalikes {
 public:
  Lookalikes() = default;
  explicit Lookalikes(const cel::Selector& selector) : names_(cel::namesRead(selector)) {}

  template <typename Evaluate>
  Outcome recallOr(const PublishedDevice& device, Evaluate evaluate) {
    if (!names_) return evaluate();
    describeLook(device, &*names_, look_);
    if (const auto found = outcomes_.find(look_); found != outcomes_.end()) return found->second;
    if (outcomes_.size() == kMostLooks) return evaluate();
    return outcomes_.emplace(look_, evaluate()).first->second;
  }

 private:
  /// To a selector that reads a UUID, all devices differ.
  static constexpr std::size_t kMostLooks = 256;

  std::optional<cel::Names> names_;
  std::unordered_map<std::string, Outcome> outcomes_;
  std::string look_;
};

}  // namespace tranche::dra
