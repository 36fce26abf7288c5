#pragma once

#include <memory>

#include "controller/reconciler.h"

namespace tranche::controller::idle {

/// Gives each idle pod an Event, and counts them for the alert. Evicting is left to the evictor.
std::unique_ptr<Reconciler> startNotifier(const Replica& replica);

}  // namespace tranche::controller::idle
