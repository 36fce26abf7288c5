#include "controller/eviction/evictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <variant>

#include "base/text.h"
#include "controller/eviction/idle_replacements.h"
#include "controller/eviction/reservations.h"
#include "controller/eviction/situation.h"
#include "controller/eviction/turns.h"
#include "plan/eviction/decide.h"

namespace tranche::controller::eviction {
namespace {

using namespace std::chrono_literals;
using Time = Round::Clock::time_point;
using NodeNames = std::set<std::string>;

constexpr auto kPauseForEachMove = 6s;
/// How long a free room is kept for a pod that the scheduler does not bind.
constexpr auto kLongestWaitForBinding = 1min;
/// The scheduler knows better than the plan for such a pod, so more evictions would be in vain.
constexpr auto kPauseAfterVainEviction = 1h;
constexpr auto kPauseAfterRefusal = 1min;
constexpr auto kMirrorOutlivesNeedBy = 5min;

const std::string& uidOf(const plan::PodOnNode& pod) { return pod.stored->metadata.uid; }
std::int32_t priorityOf(const api::Pod& pod) { return pod.spec->priority.value_or(0); }

cluster::ObjectPath pathOf(const plan::PodOnNode& pod) {
  return {cluster::kPods, pod.stored->metadata.ns, pod.stored->metadata.name};
}

NodeNames nodesOf(const plan::Evictions& evictions) {
  NodeNames nodes(evictions.destinations.begin(), evictions.destinations.end());
  for (const plan::PodOnNode& pod : evictions.pods) nodes.insert(pod.node);
  return nodes;
}

/// By node, the lowest priority among the pods that are leaving it.
api::ByName<std::int32_t> prioritiesOfLeavers(const plan::Inputs& inputs) {
  api::ByName<std::int32_t> lowest;
  for (const api::Pod* pod : inputs.all<api::Pod>()) {
    if (pod->metadata.deletionTimestamp.empty()) continue;
    std::int32_t& known = lowest.try_emplace(pod->spec->nodeName, priorityOf(*pod)).first->second;
    known = std::min(known, priorityOf(*pod));
  }
  return lowest;
}

/// What the log and the Events say of one kind of eviction.
struct Wording {
  std::string logged;
  std::string victimsReason;
  std::string beneficiarysReason;
  std::string toVictim;
};

Wording wordingOf(const plan::Evictions& evictions) {
  const std::string& pod = evictions.pods.front().name;
  if (plan::isMove(evictions.why)) {
    return {"moved a pod", "Moved", "Defragmenting",
            fmt::format("Evicted so that {} fits. There is room for its replacement.", pod)};
  }
  if (evictions.why == plan::Eviction::kIdle) {
    return {"evicted an idle pod", "GPUIdleEvicted", "Preempting",
            fmt::format("Evicted because its GPUs were idle and {} was waiting for them.", pod)};
  }
  return {"preempted a pod", "Preempted", "Preempting",
          fmt::format("Evicted to free GPUs for {}, which has a higher priority.", pod)};
}

class Evictor final : public Reconciler {
 public:
  explicit Evictor(const Replica& replica)
      : Reconciler(replica),
        replica_(replica),
        loop_(replica, {"evictions"}, [this](Round& round) { reconcile(round); }) {
    loop_.watch(caches_.pools(), [](const auto& change) { return !sameSpec(change); });
    loop_.watch(caches_.pods(), [](const auto& change) {
      return change.after && change.after->scheduling == quota::budget::Scheduling::kUnschedulable;
    });
    loop_.keep(caches_.claims().subscribe([this](const auto& change) {
      if (!sameHolding(change)) {
        if (needed_) loop_.wake();
      } else if (change.after->idleness) {
        loop_.wake(5s);  // In a large cluster, some idle claim has always just been written.
      }
    }));
    loop_.watch(caches_.slices(), [this](const auto&) { return needed_.load(); });
    loop_.keep(mirrorListeners_.add([this](std::monostate) {
      if (needed_) loop_.wake();
    }));
    loop_.watch(caches_.nodes(), [this](const auto& change) {
      const bool sameTaints =
          change.before && change.after && change.before->taints == change.after->taints;
      return !sameTaints && (needed_ || isReserved(change.object()));
    });
  }

 private:
  /// That a pod may use the room on a node.
  struct Nomination {
    std::string node;
    Time lastVictimSeen;
  };

  void reconcile(Round& round) {
    // Listing a large cluster takes long, and a look at every pod meanwhile would slow it.
    if (needed_ && mirror_ && !mirror_->synced()) return round.requeueAfter(100ms);
    NodeNames reserved;
    for (const auto& node : caches_.nodes().items()) {
      if (isReserved(*node)) reserved.insert(node->metadata.name);
    }
    const pool::Scheduling& chart = replica_.options.defaults.scheduling;
    needed_ = !reserved.empty() || !turns_.empty() || idleReplacements_.expectsSome() ||
              anyPodMayNeedRoom(caches_, chart);
    if (!prepareMirror(round)) return;

    plan::Admitted situation =
        situationOf(caches_, *mirror_, chart, knowledge(), std::chrono::system_clock::now());
    const plan::Decision decision = plan::decideEvictions(situation);
    NodeNames unsettled = takeTurns(round);  // Where things are not as the decision has them.
    NodeNames kept = keepNominations(decision, reserved, situation.inputs, round);
    kept.insert(unsettled.begin(), unsettled.end());
    for (const plan::Evictions& each : decision.evictions) {
      if (each.victims.empty()) continue;
      NodeNames nodes = nodesOf(each);
      const bool follows = std::ranges::find_first_of(nodes, unsettled) != nodes.end();
      if (follows || !isDue(each, round) || !carryOut(each, kept, round)) unsettled.merge(nodes);
    }
    for (const std::string& node : reserved) {
      if (kept.contains(node)) continue;
      const auto lifted = setReserved(client_, node, false, round.call());
      if (!lifted) round.failed("cannot lift a node's reservation", node, lifted.error());
    }
    if (!kept.empty()) round.requeueAfter(5s);
  }

  /// Whether there is something to decide, and all that it takes has been read.
  bool prepareMirror(Round& round) {
    if (!needed_) {
      if (Round::Clock::now() > lastNeeded_ + kMirrorOutlivesNeedBy) mirror_.reset();
      return false;
    }
    lastNeeded_ = Round::Clock::now();
    if (!mirror_) {
      mirror_.emplace(replica_, [this] { mirrorListeners_.tell({}); });
    }
    if (mirror_->synced()) return true;
    round.requeueAfter(100ms);
    return false;
  }

  /// Also forgets what no longer matters.
  Knowledge knowledge() {
    Knowledge known{.replacingIdle = idleReplacements_.waiting(*mirror_, Round::Clock::now())};
    for (const auto& pod : mirror_->pods().items()) {
      if (evicted_.contains(pod->metadata.uid)) known.evicted.insert(pod->metadata.uid);
    }
    evicted_ = known.evicted;
    std::erase_if(leftAloneUntil_,
                  [](const auto& pod) { return pod.second < Round::Clock::now(); });
    for (const auto& [uid, _] : leftAloneUntil_) known.leftAlone.insert(uid);
    return known;
  }

  /// Gives the nodes on which pods still take turns.
  NodeNames takeTurns(Round& round) {
    const Time now = Round::Clock::now();
    NodeNames nodes;
    for (auto& [node, turns] : turns_) {
      const auto pod = turns.next(caches_, *mirror_, now);
      if (turns.over(now)) continue;
      nodes.insert(node);
      if (!pod || toleratesReservationOf(*pod->spec, node)) continue;
      nominate({pod->metadata.ns + "/" + pod->metadata.name, node, pod.get()}, round);
    }
    std::erase_if(turns_, [&nodes](const auto& each) { return !nodes.contains(each.first); });
    return nodes;
  }

  /// Gives the reserved nodes on which some pod still waits for its room. A pod that outranks a
  /// victim there, and fits in what is left over, may have that too.
  NodeNames keepNominations(const plan::Decision& decision, const NodeNames& reserved,
                            const plan::Inputs& inputs, Round& round) {
    const api::ByName<std::int32_t> leavers = prioritiesOfLeavers(inputs);
    const auto earlier = std::exchange(nominations_, {});
    const Time now = Round::Clock::now();
    NodeNames kept;
    for (const plan::PodOnNode& pod : decision.placed) {
      if (turns_.contains(pod.node)) continue;
      const auto known = earlier.find(uidOf(pod));
      const bool wasNominated = known != earlier.end() && known->second.node == pod.node;
      const auto leaver = leavers.find(pod.node);
      if (!wasNominated) {
        const bool outranks = leaver != leavers.end() && priorityOf(*pod.stored) > leaver->second;
        const bool tolerates = toleratesReservationOf(*pod.stored->spec, pod.node);
        if (!reserved.contains(pod.node) || !(tolerates || (outranks && nominate(pod, round))))
          continue;
      }
      const Time since =
          wasNominated && leaver == leavers.end() ? known->second.lastVictimSeen : now;
      if (now > since + kLongestWaitForBinding) {
        log_.warn("the scheduler does not use the room that was made", {{"pod", pod.name}});
        leftAloneUntil_[uidOf(pod)] = now + kPauseAfterVainEviction;
        continue;
      }
      nominations_[uidOf(pod)] = {pod.node, since};
      kept.insert(pod.node);
    }
    return kept;
  }

  bool isDue(const plan::Evictions& evictions, Round& round) const {
    const auto exists = [](const plan::PodOnNode& pod) { return pod.stored != nullptr; };
    const auto isBound = [&](const plan::PodOnNode& pod) {
      return exists(pod) && !pod.stored->spec->nodeName.empty();
    };
    const auto wasTurnedAway = [this](const plan::PodOnNode& pod) {
      const PodPointer cached =
          caches_.pods().find(pod.stored->metadata.ns, pod.stored->metadata.name);
      return cached && cached->metadata.uid == uidOf(pod) && cached->spec->nodeName.empty() &&
             cached->scheduling == quota::budget::Scheduling::kUnschedulable;
    };
    if (!std::ranges::all_of(evictions.pods, exists) ||
        !std::ranges::all_of(evictions.victims, isBound) ||
        std::ranges::none_of(evictions.pods, wasTurnedAway)) {
      return false;
    }
    if (evictions.why != plan::Eviction::kMove || Round::Clock::now() >= nextMove_) return true;
    round.requeueAt(nextMove_);
    return false;
  }

  /// Adds the nodes that it reserves to `kept`.
  bool carryOut(const plan::Evictions& evictions, NodeNames& kept, Round& round) {
    // One victim that cannot go would make the others' eviction vain.
    const auto couldGo = [&](const plan::PodOnNode& pod) { return evict(pod, true, round); };
    if (!std::ranges::all_of(evictions.victims, couldGo)) return false;
    NodeNames rooms;
    for (const plan::PodOnNode& pod : evictions.pods) {
      if (evictions.turns.empty() && !nominate(pod, round)) return false;
      rooms.insert(pod.node);
    }
    for (const std::string& node : rooms) {
      const auto written = setReserved(client_, node, true, round.call());
      if (!written) round.failed("cannot reserve a node", node, written.error());
      if (!written) return false;
      kept.insert(node);
    }
    // If this leader dies midway, the next still needs the rest of a gang gone, and evicts it.
    std::vector<plan::PodOnNode> victims = evictions.victims;
    std::stable_partition(victims.begin(), victims.end(),
                          [&](const auto& pod) { return !rooms.contains(pod.node); });
    for (const plan::PodOnNode& victim : victims) {
      if (!evict(victim, false, round)) return false;
      announceVictim(victim, evictions);
      if (evictions.why == plan::Eviction::kIdle) {
        idleReplacements_.noteEvicted(*victim.stored, Round::Clock::now());
      }
      if (evictions.why != plan::Eviction::kMove) continue;
      nextMove_ = std::max(nextMove_, Round::Clock::now()) + kPauseForEachMove;
    }
    if (!evictions.turns.empty()) turns_.insert_or_assign(*rooms.begin(), Turns(evictions));
    announceRoom(evictions);
    return true;
  }

  bool nominate(const plan::PodOnNode& pod, Round& round) {
    const auto written = addToleration(client_, *pod.stored, pod.node, round.call());
    if (!written) round.failed("cannot let a pod onto a reserved node", pod.name, written.error());
    if (written) nominations_[uidOf(pod)] = {pod.node, Round::Clock::now()};
    return written.has_value();
  }

  bool evict(const plan::PodOnNode& pod, bool dryRun, Round& round) {
    cluster::CallOptions call = round.call();
    call.dryRun = dryRun;
    const auto done = client_.evict(pathOf(pod), uidOf(pod), call);
    if (done && !dryRun) evicted_.insert(uidOf(pod));
    if (done) return true;
    // A disruption budget or a webhook protects it, so the next round looks for other victims.
    if (!done.error().unreachable())
      leftAloneUntil_[uidOf(pod)] = Round::Clock::now() + kPauseAfterRefusal;
    round.failed("cannot evict a pod", pod.name, done.error());
    return false;
  }

  void announceVictim(const plan::PodOnNode& victim, const plan::Evictions& evictions) {
    const Wording wording = wordingOf(evictions);
    metrics_.podEvicted(evictions.why);
    log_.info(wording.logged, {{"pod", victim.name}, {"for", evictions.pods.front().name}});
    events_.record(
        {cluster::referenceToPod(victim.stored->metadata),
         plan::isMove(evictions.why) ? cluster::EventType::kNormal : cluster::EventType::kWarning,
         wording.victimsReason, wording.toVictim});
  }

  void announceRoom(const plan::Evictions& evictions) {
    std::vector<std::string> names;
    names.reserve(evictions.victims.size());
    for (const plan::PodOnNode& victim : evictions.victims) names.push_back(victim.name);
    for (const plan::PodOnNode& pod : evictions.pods) {
      events_.record(
          {cluster::referenceToPod(pod.stored->metadata), cluster::EventType::kNormal,
           wordingOf(evictions).beneficiarysReason,
           fmt::format("Evicted {} to make room on node {}.", join(names, ", "), pod.node)});
    }
  }

  const Replica& replica_;
  std::atomic<bool> needed_ = false;
  cluster::Listeners<std::monostate> mirrorListeners_;
  std::optional<Mirror> mirror_;
  Time lastNeeded_;
  Time nextMove_;
  std::map<std::string, Turns> turns_;  ///< By node.
  IdleReplacements idleReplacements_;
  // These three go by the pod's UID.
  std::set<std::string> evicted_;
  std::map<std::string, Time> leftAloneUntil_;
  std::map<std::string, Nomination> nominations_;

  ReconcileLoop loop_;
};

}  // namespace

std::unique_ptr<Reconciler> startEvictor(const Replica& replica) {
  return std::make_unique<Evictor>(replica);
}

}  // namespace tranche::controller::eviction
