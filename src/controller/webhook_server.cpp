#include "controller/webhook_server.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/timestamp.h"
#include "controller/admission/webhooks.h"
#include "controller/caches/trim.h"
#include "pool/idle.h"
#include "pool/packing/ranks.h"
#include "quota/gpu_quota.h"

namespace tranche::controller {
namespace {

std::shared_ptr<const api::DeviceClaim> devicesNamed(const Caches& caches, std::string_view ns,
                                                     const api::PodResourceClaim& named) {
  if (const auto claim = caches.claims().find(ns, named.resourceClaimName)) {
    return {claim, &claim->devices};
  }
  if (const auto source = caches.templates().find(ns, named.resourceClaimTemplateName)) {
    return {source, &source->devices};
  }
  return nullptr;
}

bool holdsGpus(const Caches& caches, const api::Pod& pod) {
  return std::ranges::any_of(caches.claimsOf(pod), [](const auto& claim) {
    return claim->allocation && pool::holdsGpus(*claim->allocation);
  });
}

bool isRanked(const api::Node& node) { return node.metadata.labels.contains(pool::kRankLabel); }

admission::Answer answerReview(const Replica& replica, admission::Webhook webhook,
                               std::string_view body) {
  const std::shared_ptr<const Snapshot> now = replica.caches.snapshot();
  if (!now) return admission::answer(webhook, body, nullptr);
  const std::string user = "system:serviceaccount:" + replica.options.namespaceName + ":" + kName;
  const auto findPod = [&replica](std::string_view ns, std::string_view name) {
    const auto pod = replica.caches.pods().find(ns, name);
    return pod && hasClaims(*pod)
               ? std::optional(admission::Placement{pod->metadata.uid, pod->spec->nodeName,
                                                    holdsGpus(replica.caches, *pod)})
               : std::nullopt;
  };
  const Caches& caches = replica.caches;
  const auto hasClassQuota = [&caches](std::string_view ns, std::string_view deviceClass) {
    return std::ranges::any_of(caches.quotas().itemsIn(ns), [deviceClass](const auto& each) {
      return quota::limitsClass(*each, deviceClass);
    });
  };
  const auto gpuUsers = [&caches] {
    return admission::GpuUsers{asPods(caches.pods().items()), caches.claims().items(),
                               caches.slices().items()};
  };
  const auto slicesOf = [&now](std::string_view node) {
    const auto found = now->slicesByNode.find(node);
    return found == now->slicesByNode.end() ? admission::Items<api::ResourceSlice>()
                                            : found->second;
  };
  const admission::Snapshot snapshot{
      {now->pools, now->release, now->gpuTypes, replica.options.defaults.shape, hasClassQuota},
      user,
      findPod,
      [&replica](auto ns, auto name) { return replica.caches.pods().find(ns, name); },
      [&replica](auto name) { return replica.caches.nodes().find("", name); },
      [&caches](auto ns) { return asPods(caches.pods().itemsIn(ns)); },
      [&caches](auto ns) { return caches.quotas().itemsIn(ns); },
      gpuUsers,
      slicesOf,
      [&caches](auto ns, const auto& named) { return devicesNamed(caches, ns, named); },
      [&caches] { return caches.classes().items(); },
      [&caches] { return caches.nodes().anyOf(isRanked); },
      toTimestamp(std::chrono::system_clock::now())};
  return admission::answer(webhook, body, &snapshot);
}

}  // namespace

Result<daemon::HttpsServer> serveWebhooks(const Replica& replica) {
  std::map<std::string, daemon::Handler> handlers;
  for (const admission::Webhook webhook : admission::kWebhooks) {
    handlers["/" + std::string(toString(webhook))] = [&replica, webhook](std::string_view body) {
      const auto start = std::chrono::steady_clock::now();
      admission::Answer answer = answerReview(replica, webhook, body);
      replica.metrics.reviewed(toString(webhook), toString(answer.outcome),
                               std::chrono::steady_clock::now() - start);
      return std::move(answer.reply);
    };
  }
  const auto onRefused = [&replica](std::string_view path) {
    for (const admission::Webhook webhook : admission::kWebhooks) {
      if (path != "/" + std::string(toString(webhook))) continue;
      replica.metrics.reviewed(toString(webhook), toString(admission::Outcome::kMalformed),
                               std::chrono::seconds(0));
    }
  };
  return daemon::HttpsServer::start({.port = replica.options.webhookPort,
                                     .maxBodyBytes = admission::kMaxReviewBytes,
                                     .onRefused = onRefused},
                                    std::move(handlers));
}

}  // namespace tranche::controller
