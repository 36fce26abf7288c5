#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cel/selector.h"

namespace tranche::cel {

using Names = std::set<std::string, std::less<>>;

/// The attributes and capacities whose value or presence can matter to a selector, without their
/// domains. Nothing if any can: it computes a name, or takes a device's maps as a whole.
std::optional<Names> namesRead(const Selector& selector);

using TextsByName = std::map<std::string, std::set<std::string>, std::less<>>;

/// Those of namesRead() whose value the selector does nothing with but test it for equality with
/// constant strings, each with those strings.
TextsByName namesOnlyCompared(const Selector& selector);

}  // namespace tranche::cel
