#include <algorithm>
#include <array>

#include "api/read/meta.h"
#include "api/read/resource.h"

namespace tranche::api {
namespace {

/// That of the claim's busiest GPU. One that has no figure is not idle.
std::optional<Idleness> readIdleness(const document::Node& statuses) {
  std::optional<Idleness> least;
  for (const document::Node& status : statuses.items()) {
    if (!status["data"]["apiVersion"].text().starts_with("tranche.dev/")) continue;
    const document::Node& use = status["data"]["use"];
    const auto* seconds = use["idleSeconds"].as<std::int64_t>();
    if (seconds == nullptr || *seconds <= 0) return std::nullopt;
    if (least && least->duration.count() <= *seconds) continue;
    least = {std::chrono::seconds(*seconds), std::string(use["time"].text())};
  }
  return least;
}

DeviceSelector readDeviceSelector(Reader at) {
  const Reader cel = at["cel"];
  const Reader expression = cel["expression"];
  return {.expression = cel.present() ? std::optional(expression.string()) : std::nullopt,
          .origin = expression.origin()};
}

/// The `opaque` of a config entry.
OpaqueConfiguration readOpaque(Reader config) {
  const Reader at = config["opaque"];
  return {.driver = at["driver"].string(),
          .parameters = at["parameters"].node(),
          .origin = at.origin()};
}

AllocationMode readAllocationMode(Reader at) {
  const std::string mode = at.string("ExactCount");
  if (mode == "ExactCount") return AllocationMode::kExactCount;
  return mode == "All" ? AllocationMode::kAll : AllocationMode::kUnknown;
}

DerivedAttribute readDerivedAttribute(Reader at) {
  const Reader expression = at["expression"];
  return {.name = at["name"].string(),
          .expression = expression.string(),
          .origin = expression.origin()};
}

/// The fields that `exactly` and an alternative have in common.
DeviceSubRequest readWantedDevices(Reader at) {
  const Reader capacity = at["capacity"];
  const Reader amounts = capacity["requests"];
  DeviceSubRequest wanted{
      .deviceClassName = at["deviceClassName"].string(),
      .selectors = at["selectors"].list(readDeviceSelector),
      .allocationMode = readAllocationMode(at["allocationMode"]),
      .count = at["count"].integer(),
      .tolerations = at["tolerations"].list(decodeToleration),
      .capacity = capacity.present() ? std::optional(amounts.quantities()) : std::nullopt,
      .origin = at.origin()};
  if (at.node().find("derivedAttributes") != nullptr) {
    wanted.derivedAttributes = at["derivedAttributes"].list(readDerivedAttribute);
  }
  if (wanted.allocationMode == AllocationMode::kExactCount && wanted.count == 0) wanted.count = 1;
  return wanted;
}

DeviceSubRequest readAlternative(Reader at) {
  DeviceSubRequest alternative = readWantedDevices(at);
  alternative.name = at["name"].string();
  return alternative;
}

DeviceRequest readDeviceRequest(Reader at, const Schema& schema) {
  if (schema.v1beta1 && at.strict() && at.node().find("exactly")) {
    at["exactly"].malformed("unknown field in resource.k8s.io/v1beta1",
                            "Use apiVersion resource.k8s.io/v1, which has this shape.");
  }
  const Reader exactFields = schema.exactFieldsOf(at);
  DeviceSubRequest exactly = readWantedDevices(exactFields);
  exactly.adminAccess = exactFields["adminAccess"].optionalBoolean();

  DeviceRequest request{.name = at["name"].string(),
                        .alternatives = at["firstAvailable"].list(readAlternative),
                        .origin = at.origin()};
  if (schema.hasExactFields(at)) {
    request.alternatives.clear();
    request.alternatives.push_back(std::move(exactly));
  } else {
    request.firstAvailable = !request.alternatives.empty();
  }
  return request;
}

DeviceConstraint readDeviceConstraint(Reader at) {
  using Kind = DeviceConstraint::Kind;
  const auto match = at["matchAttribute"].optionalString();
  const auto distinct = at["distinctAttribute"].optionalString();
  return {.requests = at["requests"].strings(),
          .kind = match      ? Kind::kMatchAttribute
                  : distinct ? Kind::kDistinctAttribute
                             : Kind::kUnknown,
          .attribute = match.value_or(distinct.value_or("")),
          .origin = at.origin()};
}

DeviceClaim readDeviceClaim(Reader at, const Schema& schema) {
  return {
      .requests = at["requests"].list([&](Reader each) { return readDeviceRequest(each, schema); }),
      .constraints = at["constraints"].list(readDeviceConstraint),
      .config = at["config"].list([](Reader each) {
        return DeviceClaimConfiguration{each["requests"].strings(), readOpaque(each)};
      })};
}

DeviceRequestAllocationResult readAllocatedDevice(Reader at) {
  return {.request = at["request"].string(),
          .id = {at["driver"].string(), at["pool"].string(), at["device"].string()},
          .adminAccess = at["adminAccess"].optionalBoolean(),
          .tolerations = at["tolerations"].list(decodeToleration),
          .bindingConditions = at["bindingConditions"].strings(),
          .bindingFailureConditions = at["bindingFailureConditions"].strings(),
          .shareID = at["shareID"].optionalString(),
          .consumedCapacity = at["consumedCapacity"].quantities()};
}

DeviceAllocationConfiguration readAllocatedConfig(Reader at) {
  using Source = DeviceAllocationConfiguration::Source;
  return {.source = at["source"].string() == "FromClass" ? Source::kFromClass : Source::kFromClaim,
          .requests = at["requests"].strings(),
          .opaque = readOpaque(at)};
}

ConsumerReference readConsumer(Reader at) {
  return {.apiGroup = at["apiGroup"].string(),
          .resource = at["resource"].string(),
          .name = at["name"].string(),
          .uid = at["uid"].string()};
}

}  // namespace

bool Schema::hasExactFields(Reader request) const {
  if (!v1beta1) return request["exactly"].present();
  constexpr std::array<std::string_view, 4> kOptionalFields{"selectors", "adminAccess",
                                                            "tolerations", "capacity"};
  return !request["deviceClassName"].string().empty() ||
         !request["allocationMode"].string().empty() || request["count"].integer() != 0 ||
         std::ranges::any_of(kOptionalFields, [&](auto key) { return request[key].present(); });
}

AllocationResult readAllocationResult(Reader at) {
  at["allocationTimestamp"].timestamp();
  const Reader devices = at["devices"];
  return {.results = devices["results"].list(readAllocatedDevice),
          .config = devices["config"].list(readAllocatedConfig),
          .nodeSelector = at["nodeSelector"].optional(readNodeSelector)};
}

DeviceClass readDeviceClass(Reader object) {
  const Reader spec = object["spec"];
  return {.metadata = readObjectMeta(object, Scope::kCluster),
          .selectors = spec["selectors"].list(readDeviceSelector),
          .config = spec["config"].list(readOpaque),
          .extendedResourceName = spec["extendedResourceName"].string()};
}

ResourceClaim readResourceClaim(Reader object, const Schema& schema) {
  // The server ignores a new claim's status, but the plan takes it for an existing allocation.
  const Reader status = object["status"].unvalidated();
  if (status.present()) status.allow({"devices"});
  return {.metadata = readObjectMeta(object, Scope::kNamespaced),
          .devices = readDeviceClaim(object["spec"]["devices"], schema),
          .allocation = status["allocation"].optional(readAllocationResult),
          .reservedFor = status["reservedFor"].list(readConsumer),
          .idleness = readIdleness(status.node()["devices"])};
}

ResourceClaimTemplate readResourceClaimTemplate(Reader object, const Schema& schema) {
  const Reader spec = object["spec"];
  ObjectMeta ofClaims = readTemplateMeta(spec["metadata"]);
  return {.metadata = readObjectMeta(object, Scope::kNamespaced),
          .claimLabels = std::move(ofClaims.labels),
          .claimAnnotations = std::move(ofClaims.annotations),
          .devices = readDeviceClaim(spec["spec"]["devices"], schema)};
}

}  // namespace tranche::api
