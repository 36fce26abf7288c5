#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "planner/usage.h"

// What the terminal and the page both say of a device.
namespace tranche::report {

/// "NVIDIA L4", or "NVIDIA L4 (device plugin)".
std::string modelPhrase(const planner::DeviceUsage& device);

/// "6Gi", "25% compute", "2 shares"; or with a total, "6Gi of 22.5Gi", "2 of 8 shares".
std::string amountPhrase(const planner::DeviceUsage& device, const std::string& name,
                         const Quantity& amount, const Quantity* total = nullptr);

/// One claim has all of it and asks nothing more: a share of all the memory is a whole GPU too.
bool heldWhole(const planner::DeviceUsage& device);

/// "6Gi, 25% compute", "1g.10gb", "whole".
std::string holdingPhrase(const planner::DeviceUsage& device, const planner::Holding& holding);

/// Such as "enforced by MPS" or "memory watched, compute not enforced". Empty if there is no limit.
std::string enforcementPhrase(const planner::Holding& holding);

/// "uses 5Gi, peak 6Gi, 30% busy", or with "idle for 2h" last. Empty if nothing was measured.
std::string usePhrase(const planner::Holding& holding);

/// An amount that was measured, as a part of what the holding reserves, and at most 1. Nothing if
/// either is not known.
std::optional<double> partOfReservation(const planner::DeviceUsage& device,
                                        const planner::Holding& holding,
                                        std::optional<std::int64_t> gpu::Use::*figure);

/// "14Gi of 22.5Gi", "MIG, all free".
std::string statePhrase(const planner::DeviceUsage& device);

/// "whole GPU", "16Gi", "3 shares", "MIG 3g.40gb", several of these, or "nothing".
std::string roomPhrase(const planner::DeviceUsage& device);

}  // namespace tranche::report
