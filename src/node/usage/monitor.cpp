#include "node/usage/monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "base/timestamp.h"
#include "host/cgroup/pods.h"

namespace tranche::node::usage {
namespace {

constexpr std::chrono::seconds kSampleInterval{2};

Sample withPodUids(host::GpuUsage usage) {
  Sample sample{.usage = std::move(usage)};
  for (const host::GpuProcess& process : sample.usage.processes) {
    sample.podUidsByPid[process.pid] = host::cgroup::podUidsOf(process.pid);
  }
  return sample;
}

}  // namespace

Monitor::Monitor(Options options, cluster::Client client, cluster::EventRecorder& events,
                 const daemon::Logger& log)
    : options_(std::move(options)),
      server_(options_.nodeName, std::move(client), events),
      log_(log),
      report_(std::make_shared<const Report>(Report{.time = std::chrono::system_clock::now()})),
      thread_([this](const auto&) {
        round();
        return cluster::Requeue{kSampleInterval};
      }),
      overheadThread_([this](const auto&) {
        if (const auto driver = nvml()) overheads_.measure(*driver, options_.limitedShares());
        return cluster::Requeue{OverheadMeter::kInterval};
      }) {}

void Monitor::update(const claims::Inventory& inventory) {
  const MutexLock lock(mutex_);
  inventory_ = {.nvml = inventory.nvml, .gpus = inventory.gpus};
}

std::shared_ptr<const Report> Monitor::report() const {
  const MutexLock lock(mutex_);
  return report_;
}

claims::Inventory Monitor::inventory() const {
  const MutexLock lock(mutex_);
  return inventory_;
}

std::shared_ptr<const host::Nvml> Monitor::nvml() const {
  const MutexLock lock(mutex_);
  return inventory_.nvml;
}

void Monitor::round() {
  const claims::Inventory inventory = this->inventory();
  const Samples samples = sample(inventory);
  const claims::Records records = options_.records();
  const auto now = Watchdog::Clock::now();
  const std::vector<claims::LivePod> pods = options_.pods();

  Report report{.time = std::chrono::system_clock::now()};
  std::vector<DeviceUse> devices;
  std::vector<Excess> excesses;
  for (const gpu::Gpu& gpu : inventory.gpus) {
    GpuReport& entry = report.gpus.emplace_back(GpuReport{.gpu = gpu});
    const auto sampled = samples.find(gpu.uuid);
    if (sampled == samples.end()) continue;
    entry.use = attribute(gpu, sampled->second, records, pods);
    for (const DeviceUse& device : entry.use->devices) {
      devices.push_back(device);
      std::ranges::move(excessesOf(device), std::back_inserter(excesses));
    }
  }
  report.measurements = meter_.measure(devices, now, toTimestamp(report.time));
  report.limitedPods = bypasses_.judge(devices, readSlots(), now);
  for (const LimitedPod& limited : report.limitedPods) {
    if (limited.due) warnOfBypass(limited);
  }
  for (Watchdog::SustainedExcess& sustained : watchdog_.judge(std::move(excesses), now)) {
    const auto device = std::ranges::find(devices, sustained.excess.device, &DeviceUse::name);
    assert(device != devices.end() && "each excess was found on one of the devices of this round");
    if (sustained.due) act(sustained.excess, *device);
    report.excesses.push_back(std::move(sustained.excess));
  }
  report.tally = tally_;
  const MutexLock lock(mutex_);
  report_ = std::make_shared<const Report>(std::move(report));
}

Monitor::Samples Monitor::sample(const claims::Inventory& inventory) {
  Samples samples;
  if (!inventory.nvml) return samples;
  for (const gpu::Gpu& gpu : inventory.gpus) {
    if (auto usage = inventory.nvml->usage(gpu.uuid, kSampleInterval)) {
      samples[gpu.uuid] = withPodUids(std::move(*usage));
      unreadable_.erase(gpu.uuid);
    } else {
      ++tally_.sampleErrors;
      if (!unreadable_.insert(gpu.uuid).second) continue;
      log_.warn("cannot sample a GPU", {{"error", usage.error().message}});
    }
  }
  return samples;
}

std::vector<ShareSlots> Monitor::readSlots() {
  std::vector<ShareSlots> shares = readLedgers(openShares_, options_.limitedShares());
  const auto now = Watchdog::Clock::now();
  for (const auto& [share, slots] : shares) {
    // Its files are missing for a moment while a claim is prepared or released.
    if (slots || !unreadableLedgers_.see(share.folder, now, Watchdog::kGrace).due) continue;
    log_.warn("cannot read a claim's ledger", {{"namespace", share.claim.ns},
                                               {"claim", share.claim.name},
                                               {"error", slots.error().message}});
  }
  unreadableLedgers_.endRound();
  return shares;
}

void Monitor::warnOfBypass(const LimitedPod& limited) {
  log_.warn("a GPU process is not under the limiter",
            {{"namespace", limited.pod.ns},
             {"pod", limited.pod.name},
             {"pid", std::to_string(limited.unknownPids.front())}});
  server_.warnPod(limited.pod, "GPULimiterBypassed",
                  describe(limited) +
                      ", so the claim's limits are not enforced. This happens with graphics "
                      "programs, and with programs that load their own libcuda.so.1.");
}

void Monitor::act(const Excess& excess, const DeviceUse& device) {
  const std::string why = describe(excess);
  log_.warn("a claim exceeds its memory limit",
            {{"namespace", excess.claims[0].ns}, {"excess", why}});
  for (const PodUse& use : excess.pods) {
    server_.warnPod(use.pod, "GPUMemoryExceeded", why + ". Request more memory, or use less.");
  }
  for (const claims::LivePod& pod : neighboursOf(excess, device)) {
    server_.warnPod(pod, "GPUNeighborOverMemory", describeToNeighbour(excess, pod.ns) + ".");
  }
  if (!evicts_) return;
  if (const claims::LivePod* pod = podToEvict(excess)) evict(*pod, why);
}

void Monitor::evict(const claims::LivePod& pod, const std::string& why) {
  const auto evicted = server_.evictPod(pod);
  if (!evicted) {
    const std::string& error = evicted.error().message;
    ++tally_.evictionErrors;
    log_.warn("cannot evict a pod", {{"namespace", pod.ns}, {"pod", pod.name}, {"error", error}});
    server_.warnPod(pod, "GPUEvictionFailed", error);
    return;
  }
  if (!*evicted) return;
  ++tally_.evictions;
  log_.info("evicted a pod", {{"namespace", pod.ns}, {"pod", pod.name}});
  const std::string message = fmt::format("pod {} was evicted: {}", pod.name, why);
  server_.warnPod(pod, "GPUMemoryEvicted", message);
  // The pod is about to go, and its owner will look at what is left.
  server_.warnController(pod, "GPUMemoryEvicted", message);
}

}  // namespace tranche::node::usage
