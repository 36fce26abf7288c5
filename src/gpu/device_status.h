#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/resource_slice.h"
#include "document/node.h"
#include "gpu/measurement.h"
#include "gpu/mechanism.h"

// Tranche's entries in a claim's `status.devices`.
namespace tranche::gpu {

struct DeviceStatus {
  api::DeviceId id;
  std::string shareID;  ///< Empty if the device is held outright.
  Enforcement enforcement;
  std::optional<Measurement> measurement;  ///< Stored as `use`.
  bool operator==(const DeviceStatus&) const = default;
};

/// As statuses and JSON spell it: "CgroupLimit".
std::string_view toString(Mechanism mechanism);

// As statuses and JSON spell them. A figure that is not known is left out.
document::Node encode(const Use& use);
document::Node encode(const Measurement& measurement);

/// Those entries of the ResourceClaim that Tranche wrote, and that this release understands.
std::vector<DeviceStatus> readDeviceStatuses(const document::Node& claim);

/// The ResourceClaim's `status.devices` with `ours` in place of this driver's entries. Any of them
/// that the claim is not allocated is left out. Nothing if that would change nothing.
std::optional<document::Sequence> withDeviceStatuses(const document::Node& claim,
                                                     std::span<const DeviceStatus> ours);

}  // namespace tranche::gpu
