#include "node/metrics/page.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <set>

#include "gpu/publish/offer.h"

namespace tranche::node::metrics {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

/// A counter if its name ends in "_total", and otherwise a gauge.
struct Metric {
  std::string_view name;
  std::string_view help;
};

constexpr Metric kGpuInfo{"tranche_gpu_info", "A GPU of the node. Always 1."};
constexpr Metric kGpuHealthy{"tranche_gpu_healthy", "0 while a fault keeps new pods off the GPU."};
constexpr Metric kGpuMemory{"tranche_gpu_memory_bytes", "The GPU's physical memory."};
constexpr Metric kGpuRequested{"tranche_gpu_memory_requested_bytes",
                               "Memory that the GPU's prepared claims asked for."};
constexpr Metric kGpuUsed{"tranche_gpu_memory_used_bytes", "Memory in use on the GPU."};
constexpr Metric kGpuUnattributed{"tranche_gpu_memory_unattributed_bytes",
                                  "Memory in use by no pod with a claim on the GPU."};
constexpr Metric kGpuUtilization{"tranche_gpu_utilization_ratio",
                                 "The part of the time in which a kernel ran."};
constexpr Metric kClaimRequested{"tranche_claim_memory_requested_bytes",
                                 "Memory that the claim asked for on the device."};
constexpr Metric kClaimCompute{"tranche_claim_compute_requested_ratio",
                               "The part of the device's compute that the claim asked for."};
constexpr Metric kClaimUsed{"tranche_claim_memory_used_bytes",
                            "Memory that the claim's pods use on the device."};
constexpr Metric kClaimExceeded{"tranche_claim_memory_exceeded",
                                "1 while the watchdog finds the claim over its memory."};
constexpr Metric kPodRequested{"tranche_pod_memory_requested_bytes",
                               "The pod's part of what its claims asked for on the device."};
constexpr Metric kPodGpus{"tranche_pod_gpus_reserved",
                          "The part of a whole GPU that the pod holds on the device."};
constexpr Metric kPodLabel{"tranche_pod_label", "A label of a pod that holds a device. Always 1."};
constexpr Metric kPodUsed{"tranche_pod_memory_used_bytes",
                          "Memory that the pod's processes use on the device."};
constexpr Metric kPodUtilization{"tranche_pod_utilization_ratio",
                                 "Multiprocessor utilisation by the pod's processes."};
constexpr Metric kPodBypasses{"tranche_pod_processes_without_limiter",
                              "The pod's processes on the device that get past the CUDA limiter."};
constexpr Metric kNodePool{"tranche_node_pool_info",
                           "The node's pool, while all its reservations are known. Always 1."};
constexpr Metric kSampleTime{"tranche_node_last_sample_timestamp_seconds",
                             "When the GPUs were last sampled."};
constexpr Metric kSampleErrors{"tranche_node_sample_errors_total", "Failures to sample a GPU."};
constexpr Metric kEvictions{"tranche_node_evictions_total",
                            "Pods evicted for exceeding their GPU memory."};
constexpr Metric kEvictionErrors{"tranche_node_eviction_errors_total",
                                 "Evictions that were refused or failed."};

class Exposition {
 public:
  explicit Exposition(std::vector<prometheus::MetricFamily> families)
      : families_(std::move(families)) {}

  template <typename Number>
  void add(const Metric& metric, Labels labels, Number number) {
    const auto value = static_cast<double>(number);
    familyOf(metric).metric.push_back(
        {.label = std::move(labels), .counter = {value}, .gauge = {value}});
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::MetricFamily& familyOf(const Metric& metric) {
    using enum prometheus::MetricType;
    const auto found = std::ranges::find(families_, metric.name, &prometheus::MetricFamily::name);
    if (found != families_.end()) return *found;
    families_.push_back({.name = std::string(metric.name),
                         .help = std::string(metric.help),
                         .type = metric.name.ends_with("_total") ? Counter : Gauge});
    return families_.back();
  }

  std::vector<prometheus::MetricFamily> families_;
};

double ratioOf(std::int64_t percent) { return static_cast<double>(percent) / 100; }

Labels extended(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

void addDevice(Exposition& out, const Labels& ofGpu, const usage::DeviceUse& device,
               const usage::Report& round) {
  Labels ofDevice = extended(ofGpu, {{"device", device.name}});
  if (!device.migProfile.empty()) ofDevice.push_back({"mig_profile", device.migProfile});

  for (const usage::ClaimUse& use : device.claims) {
    const Labels labels =
        extended(ofDevice, {{"namespace", use.claim.ns}, {"claim", use.claim.name}});
    out.add(kClaimRequested, labels, use.requestedBytes);
    out.add(kClaimUsed, labels, use.usedBytes);
    if (use.computePercent > 0) out.add(kClaimCompute, labels, ratioOf(use.computePercent));
    const auto concerns = [&](const usage::Excess& excess) {
      return excess.device == device.name && std::ranges::count(excess.claims, use.claim) > 0;
    };
    out.add(kClaimExceeded, labels, std::ranges::any_of(round.excesses, concerns));
  }
  for (const usage::PodUse& use : device.pods) {
    const Labels labels = extended(ofDevice, {{"namespace", use.pod.ns}, {"pod", use.pod.name}});
    out.add(kPodUsed, labels, use.usedBytes);
    if (use.utilizationPercent) out.add(kPodUtilization, labels, ratioOf(*use.utilizationPercent));
    for (const usage::LimitedPod& limited : round.limitedPods) {
      if (limited.device != device.name || limited.pod.uid != use.pod.uid) continue;
      out.add(kPodBypasses, labels, limited.unknownPids.size());
    }
  }
}

void addGpu(Exposition& out, const usage::GpuReport& report, const usage::Report& round) {
  const gpu::Gpu& gpu = report.gpu;
  const Labels labels{{"gpu", std::to_string(gpu.minor)}, {"uuid", gpu.uuid}};
  out.add(kGpuInfo, extended(labels, {{"product", gpu.product.name}, {"pci_bus_id", gpu.pciBusId}}),
          1);
  if (gpu.product.memoryBytes) out.add(kGpuMemory, labels, *gpu.product.memoryBytes);
  if (!report.use) return;

  const usage::GpuUse& use = *report.use;
  std::int64_t requested = 0;
  for (const usage::DeviceUse& device : use.devices) {
    for (const usage::ClaimUse& claim : device.claims) requested += claim.requestedBytes;
    addDevice(out, labels, device, round);
  }
  out.add(kGpuRequested, labels, requested);
  out.add(kGpuUsed, labels, use.usedBytes);
  out.add(kGpuUnattributed, labels, use.unattributedBytes);
  if (use.utilizationPercent) out.add(kGpuUtilization, labels, ratioOf(*use.utilizationPercent));
}

void addPodLabels(Exposition& out, const claims::LivePod& pod) {
  // Anyone who can create a pod chooses its labels, and each is a series.
  constexpr int kMostLabels = 32;
  int added = 0;
  for (const auto& [key, value] : pod.labels) {
    if (++added > kMostLabels) break;
    out.add(kPodLabel, {{"namespace", pod.ns}, {"pod", pod.name}, {"key", key}, {"value", value}},
            1);
  }
}

void addReservations(Exposition& out, const Reservations& reservations) {
  if (reservations.pool) out.add(kNodePool, {{"pool", *reservations.pool}}, 1);
  std::set<std::string_view> labelled;
  for (const Reservation& each : reservations.items) {
    Labels labels{{"gpu", std::to_string(each.gpuMinor)},
                  {"uuid", each.gpuUuid},
                  {"device", each.device},
                  {"namespace", each.pod.ns},
                  {"pod", each.pod.name}};
    if (!each.migProfile.empty()) labels.push_back({"mig_profile", each.migProfile});
    out.add(kPodRequested, labels, each.memoryBytes);
    if (!reservations.pool) continue;
    out.add(kPodGpus, extended(labels, {{"pool", *reservations.pool}, {"product", each.product}}),
            each.gpus);
    if (labelled.insert(each.pod.uid).second) addPodLabels(out, each.pod);
  }
}

/// By UUID alone, since a lost GPU may have left the report.
void addHealth(Exposition& out, std::span<const usage::GpuReport> gpus, const Taints& taints) {
  for (const usage::GpuReport& each : gpus) {
    if (!taints.contains(each.gpu.uuid)) out.add(kGpuHealthy, {{"uuid", each.gpu.uuid}}, 1);
  }
  for (const auto& [uuid, ofGpu] : taints) {
    if (std::ranges::any_of(ofGpu, gpu::blocks)) out.add(kGpuHealthy, {{"uuid", uuid}}, 0);
  }
}

}  // namespace

struct Calls::Series {
  prometheus::Registry registry;
  // By Operation.
  std::vector<prometheus::Histogram*> durations;
  std::vector<prometheus::Counter*> errors;
};

Calls::Calls() : series_(std::make_unique<Series>()) {
  // From a share, which takes milliseconds, to the 45 s that the kubelet allows.
  const prometheus::Histogram::BucketBoundaries buckets{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 45};
  auto& durations = prometheus::BuildHistogram()
                        .Name("tranche_node_operation_duration_seconds")
                        .Help("Time taken to prepare or unprepare one claim.")
                        .Register(series_->registry);
  auto& errors = prometheus::BuildCounter()
                     .Name("tranche_node_operation_errors_total")
                     .Help("Attempts to prepare or unprepare a claim that failed.")
                     .Register(series_->registry);
  for (const char* operation : {"prepare", "unprepare"}) {
    series_->durations.push_back(&durations.Add({{"operation", operation}}, buckets));
    series_->errors.push_back(&errors.Add({{"operation", operation}}));
  }
}

Calls::~Calls() = default;

std::vector<prometheus::MetricFamily> Calls::collect() const { return series_->registry.Collect(); }

void Calls::observe(Operation operation, std::chrono::duration<double> took, bool succeeded) {
  const auto index = static_cast<std::size_t>(operation);
  series_->durations[index]->Observe(took.count());
  if (!succeeded) series_->errors[index]->Increment();
}

daemon::Reply page(const usage::Report& report, const Reservations& reservations,
                   const Taints& taints, const Calls& calls) {
  Exposition out(calls.collect());
  for (const usage::GpuReport& gpu : report.gpus) addGpu(out, gpu, report);
  addReservations(out, reservations);
  addHealth(out, report.gpus, taints);
  out.add(kSampleTime, {}, report.time.time_since_epoch() / std::chrono::seconds(1));
  out.add(kSampleErrors, {}, report.tally.sampleErrors);
  out.add(kEvictions, {}, report.tally.evictions);
  out.add(kEvictionErrors, {}, report.tally.evictionErrors);
  return {.body = out.text(), .contentType = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace tranche::node::metrics
