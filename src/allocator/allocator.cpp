#include "allocator/allocator.h"

#include "allocator/effort/effort.h"
#include "allocator/effort/quicker_order.h"
#include "allocator/node_view.h"
#include "allocator/search/choices.h"
#include "allocator/search/search.h"

namespace tranche::allocator {
namespace {

struct Attempt {
  Answer answer;
  FaultSet struck;
  bool mayTimeOut = false;
};

/// Whether `other` is known to be another answer. Errors differ only in their scope.
bool answersDiffer(const Answer& answer, const Answer& other) {
  if (std::holds_alternative<GaveUp>(other)) return false;
  const auto* failed = std::get_if<Failed>(&answer);
  const auto* otherFailed = std::get_if<Failed>(&other);
  return failed && otherFailed ? failed->scope != otherFailed->scope : answer != other;
}

/// The faults that made the answer what it is. `attempt` solves again with a given set of them.
template <typename Solve>
std::vector<const Fault*> blameFaults(const Attempt& actual, FaultSet active, Solve attempt) {
  if (actual.struck.none() || std::holds_alternative<GaveUp>(actual.answer)) return {};
  const Answer sound = attempt(FaultSet()).answer;
  if (!answersDiffer(actual.answer, sound)) return {};

  std::vector<const Fault*> blamed;
  FaultSet suspects = actual.struck;
  for (std::size_t i = 0; i < active.size(); ++i) {
    if (!actual.struck[i]) continue;
    const Attempt without = attempt(FaultSet(active).reset(i));
    if (answersDiffer(actual.answer, without.answer)) blamed.push_back(&knownFaults()[i]);
    suspects |= without.struck;
  }
  if (!blamed.empty()) return blamed;

  // Several faults each suffice, so that taking away any one of them changes nothing.
  for (std::size_t i = 0; i < active.size(); ++i) {
    if (suspects[i] && answersDiffer(sound, attempt(FaultSet().set(i)).answer)) {
      blamed.push_back(&knownFaults()[i]);
    }
  }
  return blamed;
}

}  // namespace

struct Allocator::State {
  Options options;
  FaultSet faults;
  Inventory inventory;
  NodeViews views{inventory};

  std::optional<Timing> time(const api::Node& node,
                             std::span<const api::DeviceClaim* const> claims) {
    Problem problem(inventory, views.of(node.metadata), faults);
    return problem.pose(claims) ? timeScheduler(problem, options) : std::nullopt;
  }
};

Allocator::Allocator(const api::Release& release, std::span<const api::ResourceSlice> slices,
                     std::span<const api::DeviceClass> classes,
                     std::span<const api::DeviceTaintRule> taintRules, Options options)
    : state_(new State{options, faultsOf(release.version()) & ~options.withoutFaults,
                       Inventory(release, slices, classes, taintRules)}) {}

Allocator::~Allocator() = default;

Outcome Allocator::allocate(const api::Node& node,
                            std::span<const api::DeviceClaim* const> claims) {
  const NodeView& view = state_->views.of(node.metadata);
  Options options = state_->options;
  const auto attempt = [&](FaultSet active) {
    Problem problem(state_->inventory, view, active);
    if (auto posed = problem.pose(claims); !posed) {
      return Attempt{std::move(posed.error()), problem.faults().struck()};
    }
    Solution solution = solve(problem, node.metadata.name, options);
    return Attempt{std::move(solution.answer), problem.faults().struck(),
                   solution.pruned && couldTimeOut(problem)};
  };

  Attempt actual = attempt(state_->faults);
  options.stepLimit /= 4;  // Blame takes several searches, and is worth less than the answer.
  auto faults = blameFaults(actual, state_->faults, attempt);
  return {std::move(actual.answer), std::move(faults), actual.mayTimeOut};
}

double Allocator::schedulerSeconds(const api::Node& node,
                                   std::span<const api::DeviceClaim* const> claims) {
  return state_->time(node, claims).value_or(Timing{}).seconds;
}

std::optional<Timeout> Allocator::timeout(const api::Node& node,
                                          std::span<const api::DeviceClaim* const> claims) {
  const std::optional<Timing> timing = state_->time(node, claims);
  if (!timing || timing->seconds < kFilterTimeoutSeconds) return std::nullopt;
  return Timeout{timing->fits,
                 findQuickerOrder(state_->inventory, state_->views.of(node.metadata),
                                  state_->faults, claims, timing->fits, state_->options)};
}

void Allocator::hold(const api::AllocationResult& allocation) {
  for (const auto& result : allocation.results) state_->inventory.count(result, 1);
}

void Allocator::deallocate(const api::AllocationResult& allocation) {
  for (const auto& result : allocation.results) state_->inventory.count(result, -1);
}

NodeDevices Allocator::devicesOn(const api::Node& node) {
  const NodeView& view = state_->views.of(node.metadata);
  Problem problem(state_->inventory, view, state_->faults);
  Choices nothingChosen(problem);
  NodeDevices nodeDevices;
  for (std::size_t device = 0; device < view.devices.size(); ++device) {
    if (!view.devices[device].reachable) continue;
    const DeviceRecord& record = problem.record(device);
    nodeDevices.devices.push_back(
        {dra::PublishedDevice(record), record.taints, record.heldOutright > 0, record.shared > 0,
         byName(record.device->capacity, record.left), nothingChosen.hasCounters(device)});
  }
  for (const std::string& clause : {view.incompletePool, view.invalidPool}) {
    if (!clause.empty()) nodeDevices.brokenPools.push_back(clause);
  }
  return nodeDevices;
}

const NodeView& Allocator::viewOf(const api::Node& node) { return state_->views.of(node.metadata); }

dra::Selectors& Allocator::selectors() { return state_->inventory.selectors(); }

}  // namespace tranche::allocator
