#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/resource_slice.h"
#include "document/node.h"

namespace tranche::api {

inline constexpr std::size_t kMaxAllocationResults = 32;
inline constexpr std::size_t kMaxReservedFor = 256;

struct DeviceSelector {
  std::optional<std::string> expression;  ///< Absent if it is a kind of selector other than CEL.
  Origin origin;
  bool operator==(const DeviceSelector&) const = default;
};

struct OpaqueConfiguration {
  std::string driver;
  document::Node parameters;
  Origin origin;
  bool operator==(const OpaqueConfiguration&) const = default;
};

struct DeviceClass {
  ObjectMeta metadata;
  std::vector<DeviceSelector> selectors;
  std::vector<OpaqueConfiguration> config;
  std::string extendedResourceName;
  bool operator==(const DeviceClass&) const = default;
};

/// An attribute that a request computes for each of its devices. Only constraints see it, and for
/// them it hides a published attribute of the same name.
struct DerivedAttribute {
  std::string name;
  std::string expression;
  Origin origin;
  bool operator==(const DerivedAttribute&) const = default;
};

/// kUnknown is a mode of some later release, which a stored claim may carry.
enum class AllocationMode : std::uint8_t { kExactCount, kAll, kUnknown };

/// A request's `exactly`, or one entry of its `firstAvailable`.
struct DeviceSubRequest {
  std::string name;  ///< Empty for `exactly`.
  std::string deviceClassName;
  std::vector<DeviceSelector> selectors;
  AllocationMode allocationMode = AllocationMode::kExactCount;
  std::int64_t count = 1;
  std::optional<bool> adminAccess;
  std::vector<Toleration> tolerations;
  std::optional<ResourceList> capacity;  ///< `capacity.requests`.
  std::vector<DerivedAttribute> derivedAttributes;
  Origin origin;
  bool operator==(const DeviceSubRequest&) const = default;
};

struct DeviceRequest {
  std::string name;
  /// The one of `exactly`, or those of `firstAvailable` in order of preference.
  std::vector<DeviceSubRequest> alternatives;
  bool firstAvailable = false;
  Origin origin;
  bool operator==(const DeviceRequest&) const = default;
};

struct DeviceConstraint {
  enum class Kind : std::uint8_t { kMatchAttribute, kDistinctAttribute, kUnknown };
  std::vector<std::string> requests;
  Kind kind = Kind::kMatchAttribute;
  std::string attribute;
  Origin origin;
  bool operator==(const DeviceConstraint&) const = default;
};

struct DeviceClaimConfiguration {
  std::vector<std::string> requests;
  OpaqueConfiguration opaque;
  bool operator==(const DeviceClaimConfiguration&) const = default;
};

/// A claim's `spec.devices`.
struct DeviceClaim {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  std::vector<DeviceClaimConfiguration> config;
  bool operator==(const DeviceClaim&) const = default;
};

struct DeviceRequestAllocationResult {
  std::string request;  ///< "request", or "request/alternative".
  DeviceId id;
  std::optional<bool> adminAccess;
  std::vector<Toleration> tolerations;
  std::vector<std::string> bindingConditions;
  std::vector<std::string> bindingFailureConditions;
  std::optional<std::string> shareID;
  ResourceList consumedCapacity;
  bool operator==(const DeviceRequestAllocationResult&) const = default;
};

struct DeviceAllocationConfiguration {
  enum class Source : std::uint8_t { kFromClass, kFromClaim };
  Source source = Source::kFromClaim;
  std::vector<std::string> requests;
  OpaqueConfiguration opaque;
  bool operator==(const DeviceAllocationConfiguration&) const = default;
};

struct AllocationResult {
  std::vector<DeviceRequestAllocationResult> results;
  std::vector<DeviceAllocationConfiguration> config;
  std::optional<NodeSelector> nodeSelector;
  bool operator==(const AllocationResult&) const = default;
};

struct ConsumerReference {
  std::string apiGroup;
  std::string resource;
  std::string name;
  std::string uid;
  bool operator==(const ConsumerReference&) const = default;
};

/// How long Tranche's node driver has seen no work on any GPU of a claim. It comes from the `data`
/// in `status.devices`, which gpu/device_status.h describes.
struct Idleness {
  std::chrono::seconds duration{};
  std::string time;  ///< Of the measurement. RFC 3339 in UTC, so it orders as text.
  bool operator==(const Idleness&) const = default;
};

struct ResourceClaim {
  ObjectMeta metadata;
  DeviceClaim devices;
  std::optional<AllocationResult> allocation;
  std::vector<ConsumerReference> reservedFor;
  std::optional<Idleness> idleness;
  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  ObjectMeta metadata;
  Labels claimLabels;
  Labels claimAnnotations;
  DeviceClaim devices;
  bool operator==(const ResourceClaimTemplate&) const = default;
};

}  // namespace tranche::api
