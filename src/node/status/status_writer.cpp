#include "node/status/status_writer.h"

#include <claim_status.pb.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "cluster/client.h"
#include "document/write.h"
#include "gpu/names.h"
#include "node/claims/holders.h"
#include "node/status/measurements.h"

namespace tranche::node::status {
namespace {

constexpr std::chrono::seconds kLookInterval{1};
/// Of a call, and of a run's calls after the first: a run in progress holds up shutdown.
constexpr std::chrono::seconds kPatience{3};
constexpr int kUnprocessable = 422;

constexpr std::string_view kProtobufPrefix{"k8s\0", 4};

void replaceOurEntries(claim_wire::ResourceClaimStatus& status, const document::Sequence& entries) {
  auto& devices = *status.mutable_devices();
  const auto isOurs = [](const auto& device) { return device.driver() == gpu::kDriverName; };
  devices.erase(std::remove_if(devices.begin(), devices.end(), isOurs), devices.end());
  for (const document::Node& entry : entries) {
    if (entry["driver"].text() != gpu::kDriverName) continue;
    claim_wire::AllocatedDeviceStatus& device = *devices.Add();
    device.set_driver(std::string(gpu::kDriverName));
    device.set_pool(std::string(entry["pool"].text()));
    device.set_device(std::string(entry["device"].text()));
    if (!entry["shareID"].isNull()) device.set_share_id(std::string(entry["shareID"].text()));
    device.mutable_data()->set_raw(document::toJson(entry["data"]));
  }
}

/// Puts this driver's entries among `entries` into the claim's `status.devices`, in place of those
/// that it has, provided that the claim is still at `resourceVersion`.
///
/// The API server stores a config's `parameters` as the bytes that it was sent, and refuses a
/// status whose allocation has other bytes. It writes JSON without white space, also on its way to
/// applying a patch. So only in protobuf can a claim whose config has spaces make the round trip
/// unchanged.
cluster::ApiResult<> updateAsProtobuf(const cluster::Client& client,
                                      const cluster::ObjectPath& status,
                                      std::string_view resourceVersion,
                                      const document::Sequence& entries,
                                      const cluster::CallOptions& options) {
  TRANCHE_TRY(const std::string stored, client.getProtobuf(status, options));
  claim_wire::Envelope envelope;
  if (!stored.starts_with(kProtobufPrefix) ||
      !envelope.ParseFromString(stored.substr(kProtobufPrefix.size()))) {
    return tl::unexpected(cluster::ApiError{0, cluster::ApiError::kBadResponse,
                                            "the API server's answer is not a claim in protobuf"});
  }
  claim_wire::ResourceClaim& claim = *envelope.mutable_claim();
  claim.mutable_metadata()->set_resource_version(std::string(resourceVersion));
  replaceOurEntries(*claim.mutable_status(), entries);
  return client.putProtobuf(status, std::string(kProtobufPrefix) + envelope.SerializeAsString(),
                            options);
}

void addMeasurements(claims::ClaimStatus& status, const usage::Measurements& measurements) {
  for (gpu::DeviceStatus& device : status.devices) {
    const auto measured = measurements.find({status.claim.uid, device.id.device});
    if (measured != measurements.end()) device.measurement = measured->second;
  }
}

bool isUpToDate(const claims::ClaimStatus& written, const claims::ClaimStatus& current) {
  return written.preparedAtMicros == current.preparedAtMicros &&
         written.devices ==
             statusesToStore(current.devices, written.devices, std::chrono::system_clock::now());
}

}  // namespace

StatusWriter::StatusWriter(const claims::Claims& claims, const usage::Monitor& monitor,
                           cluster::Client client, const daemon::Logger& log)
    : claims_(claims), monitor_(monitor), client_(std::move(client)), log_(log) {}

cluster::Requeue StatusWriter::operator()(const std::stop_token& /*stop*/) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  auto earlier = std::exchange(written_, {});
  const std::shared_ptr<const usage::Report> report = monitor_.report();
  bool failed = false;
  for (claims::ClaimStatus& status : claims_.statuses()) {
    addMeasurements(status, report->measurements);
    const std::string uid = status.claim.uid;
    const auto known = written_.insert(earlier.extract(uid));
    if (known.inserted && isUpToDate(known.position->second, status)) continue;
    if (std::chrono::steady_clock::now() > deadline) continue;
    if (auto stored = write(status)) {
      status.devices = std::move(*stored);
      written_.insert_or_assign(uid, std::move(status));
    } else if (!std::exchange(failed, true)) {
      log_.warn("cannot write a claim's status yet",
                {{"claim", claims::nameOf(status.claim)}, {"error", toString(stored.error())}});
    }
  }
  if (failed) return {.rateLimited = true};
  return {.after = kLookInterval};
}

/// With DRAResourceClaimDeviceStatus off the server takes the write and drops the field.
cluster::ApiResult<StatusWriter::Statuses> StatusWriter::write(
    const claims::ClaimStatus& status) const {
  using document::Mapping;
  const gpu::ClaimRef& ref = status.claim;
  const cluster::CallOptions options{.timeout = kPatience};
  Statuses wanted = status.devices;
  const auto written = cluster::retryOnConflict([&]() -> cluster::ApiResult<> {
    TRANCHE_TRY(const document::Node claim,
                client_.get({cluster::kResourceClaims, ref.ns, ref.name}, options));
    if (claim["metadata"]["uid"].text() != ref.uid) return {};
    // What is stored counts, since another daemon may have written it.
    wanted = statusesToStore(status.devices, gpu::readDeviceStatuses(claim),
                             std::chrono::system_clock::now());
    auto entries = gpu::withDeviceStatuses(claim, wanted);
    if (!entries) return {};
    const cluster::ObjectPath path{cluster::kResourceClaims, ref.ns, ref.name, "status"};
    // The list is replaced whole, so other drivers' entries must still be as they were read.
    const document::Node& version = claim["metadata"]["resourceVersion"];
    const document::Node patch = Mapping{{"metadata", Mapping{{"resourceVersion", version}}},
                                         {"status", Mapping{{"devices", *entries}}}};
    const auto patched = client_.patch(path, cluster::PatchType::kMerge, patch, options);
    if (patched) return {};
    if (patched.error().status != kUnprocessable) return tl::unexpected(patched.error());
    return updateAsProtobuf(client_, path, version.text(), *entries, options);
  });
  if (written || written.error().notFound()) return wanted;
  if (written.error().status != kUnprocessable) return tl::unexpected(written.error());
  // Trying again would not help.
  log_.warn("the API server refuses a claim's status",
            {{"claim", claims::nameOf(ref)}, {"error", toString(written.error())}});
  return wanted;
}

}  // namespace tranche::node::status
