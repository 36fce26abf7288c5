#include "controller/packing/ranker.h"

#include <atomic>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "base/mutex.h"
#include "controller/packing/ranking.h"

namespace tranche::controller::packing {
namespace {

bool sameBasisOfRank(const cluster::Change<api::Node>& change) {
  const auto basis = [](const api::Node& node) {
    return std::tie(node.unschedulable, node.taints, node.allocatable);
  };
  return change.before && change.after && basis(*change.before) == basis(*change.after) &&
         pool::sameButForRank(change.before->metadata.labels, change.after->metadata.labels);
}

class Ranker final : public Reconciler {
 public:
  explicit Ranker(const Replica& replica)
      : Reconciler(replica),
        chart_(replica.options.defaults.scheduling),
        loop_(replica, {"ranks"}, [this](Round& round) { reconcile(round); }) {
    const auto outdate = [this] {
      outdated_ = true;
      return true;
    };
    loop_.watch(caches_.pools(),
                [outdate](const auto& change) { return !sameSpec(change) && outdate(); });
    loop_.watch(caches_.slices(), [outdate](const auto&) { return outdate(); });
    loop_.watch(caches_.nodes(), [outdate](const auto& change) {
      if (!sameBasisOfRank(change)) return outdate();
      return change.before->metadata.labels != change.after->metadata.labels;
    });
    loop_.watch(caches_.claims(), [this](const auto& change) {
      // Even one that holds the same is followed, or the ranking would keep its old copy alive.
      const MutexLock lock(mutex_);
      changedClaims_.emplace(change.object().metadata.ns, change.object().metadata.name);
      return !sameHolding(change);
    });
    // A round may have come before the subscriptions.
    outdate();
    loop_.wake();
  }

 private:
  void reconcile(Round& round) {
    if (outdated_.exchange(false) || !ranking_) ranking_.emplace(caches_, chart_);
    for (const Ranking::ClaimName& claim : takeChangedClaims()) ranking_->follow(claim);

    const auto write = [&](const Ranking::Relabelling& each) {
      using document::Mapping;
      // It names no version, since a rank that is out of date does no harm and is soon put right.
      const document::Node value =
          each.rank ? document::Node(std::to_string(*each.rank)) : document::Node();
      const Mapping labels{{std::string(pool::kRankLabel), value}};
      const auto written =
          client_.patch({cluster::kNodes, "", each.node}, cluster::PatchType::kMerge,
                        Mapping{{"metadata", Mapping{{"labels", labels}}}}, round.call());
      if (!written) round.failed("cannot write the node's rank", each.node, written.error());
    };
    const std::vector<Ranking::Relabelling> relabellings = ranking_->relabellings();
    writeUntil(Round::Clock::now() + std::chrono::milliseconds(250), round, relabellings, write);
  }

  std::set<Ranking::ClaimName> takeChangedClaims() {
    const MutexLock lock(mutex_);
    return std::exchange(changedClaims_, {});
  }

  const pool::Scheduling chart_;
  std::optional<Ranking> ranking_;
  std::atomic<bool> outdated_ = false;
  Mutex mutex_;
  std::set<Ranking::ClaimName> changedClaims_ ABSL_GUARDED_BY(mutex_);
  ReconcileLoop loop_;
};

}  // namespace

std::unique_ptr<Reconciler> startRanker(const Replica& replica) {
  return std::make_unique<Ranker>(replica);
}

}  // namespace tranche::controller::packing
