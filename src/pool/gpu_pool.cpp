#include "pool/gpu_pool.h"

#include <re2/re2.h>

#include <set>

#include "api/encode.h"
#include "api/read/meta.h"
#include "api/read/reader.h"
#include "pool/defaults.h"

namespace tranche::pool {
namespace {

// The API server prices the CRD's rules by these.
constexpr std::size_t kMaxSelectorEntries = 32;
constexpr std::size_t kMaxSelectorValues = 1000;
constexpr std::size_t kMaxBudgets = 1000;
constexpr std::size_t kMaxLimitLength = 32;

constexpr api::NameRule kGPUPoolName{
    [](std::string_view name) { return name.size() <= kMaxNameLength && isDnsSubdomain(name); },
    "at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end of "
    "each part"};

api::LabelSelector readPoolSelector(api::Reader at) {
  api::LabelSelector selector = api::readLabelSelector(at);
  // The server drops a member that is null, and refuses an item that is.
  std::erase_if(selector.matchLabels,
                [&](const auto& label) { return at["matchLabels"].node()[label.first].isNull(); });
  at["matchLabels"].atMost(kMaxSelectorEntries);
  at["matchExpressions"].atMost(kMaxSelectorEntries);
  for (const api::Reader each : at["matchExpressions"].items()) {
    each["values"].atMost(kMaxSelectorValues);
    for (const api::Reader value : each["values"].items()) {
      value.require(value.present(), "must not be null");
    }
  }
  return selector;
}

bool isLimitText(const std::string& text) {
  static const RE2 pattern(
      R"(\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)");
  return text.size() <= kMaxLimitLength && RE2::FullMatch(text, pattern);
}

std::optional<Quantity> readBudgetLimit(api::Reader at) {
  const std::optional<Quantity> limit = at.optionalQuantity();
  if (!limit || !at.require(limit->sign() >= 0, "must not be negative")) return limit;
  if (const auto* text = at.node().as<std::string>()) {
    at.require(isLimitText(*text), "must be a quantity of at most 32 characters, such as 48Gi");
  } else {
    at.require(limit->isInteger(), "must be a whole number or a string", "Put it in quotes.");
  }
  return limit;
}

std::vector<Budget> readBudgets(api::Reader at) {
  at.atMost(kMaxBudgets);
  std::set<std::string> namespaces;
  return at.list([&](api::Reader each) {
    const api::Reader limits = each["limits"];
    Budget budget{.ns = each["namespace"].name(api::kDnsLabel),
                  .memory = readBudgetLimit(limits["memory"]),
                  .compute = readBudgetLimit(limits["compute"]),
                  .devices = readBudgetLimit(limits["devices"])};
    each["namespace"].require(namespaces.insert(budget.ns).second, "already has a budget",
                              "Merge the two entries.");
    return budget;
  });
}

std::optional<GPUPool> readPool(api::Reading& reading, Findings& findings) {
  const api::Reader object = reading.root();
  object.allow({"status"});
  object["apiVersion"].oneOf({kApiVersion});
  const api::Reader spec = object["spec"];
  const api::Reader dra = spec["dra"];
  const Defaults settings = readDefaults(spec);
  GPUPool pool{.metadata = api::readObjectMeta(object, api::Scope::kCluster, kGPUPoolName),
               .generation = object["metadata"]["generation"].integer(),
               .nodeSelector = readPoolSelector(spec["nodeSelector"]),
               .isDefault = spec["default"].boolean(),
               .shape = settings.shape,
               .mps = settings.mps,
               .onExceed = settings.onExceed,
               .limiter = settings.limiter,
               .scheduling = settings.scheduling,
               .dra = {dra["enable"].boolean(),
                       dra["resourceClaimTemplateName"].optionalName(api::kDnsSubdomain)},
               .budgets = readBudgets(spec["budgets"]),
               .leftOut = leftOutOf(spec.node())};
  if (!reading.finish(api::objectId(kKind, pool.metadata), findings)) return std::nullopt;
  return pool;
}

void setLabels(document::Node& parent, std::string_view key, const api::Labels& labels) {
  if (labels.empty()) return;
  document::Mapping members;
  for (const auto& [name, value] : labels) members.push_back({name, value});
  parent.set(key, std::move(members));
}

document::Node encodeBudget(const Budget& budget) {
  document::Node limits = document::Mapping{};
  if (budget.memory) limits.set("memory", budget.memory->toString());
  if (budget.compute) limits.set("compute", budget.compute->toString());
  if (budget.devices) limits.set("devices", budget.devices->toString());
  return document::Mapping{{"namespace", budget.ns}, {"limits", std::move(limits)}};
}

}  // namespace

std::string_view toString(OnExceed onExceed) {
  return onExceed == OnExceed::kEvict ? "evict" : "report";
}

std::string_view toString(Placement placement) {
  return placement == Placement::kPack ? "pack" : "none";
}

std::string_view toString(Idle::Action action) {
  return action == Idle::Action::kEvict ? "evict" : "report";
}

bool isGPUPool(const document::Node& object) {
  return object["kind"].text() == kKind && object["apiVersion"].text().starts_with("tranche.dev/");
}

std::optional<GPUPool> admitPool(const document::Document& document, Findings& findings) {
  api::Reading reading(document, api::Reading::Mode::kStrict);
  return readPool(reading, findings);
}

std::optional<GPUPool> loadPool(const document::Document& document, Findings& findings) {
  api::Reading reading(document, api::Reading::Mode::kLenient);
  return readPool(reading, findings);
}

Result<GPUPool> loadPool(const document::Node& object) {
  api::Reading reading(object, {}, api::Reading::Mode::kLenient);
  Findings findings;
  if (auto pool = readPool(reading, findings)) return std::move(*pool);
  return fail(findings.front().object + ": " + findings.front().message);
}

document::Node encode(const GPUPool& pool) {
  using document::Mapping;
  document::Node metadata = Mapping{{"name", pool.metadata.name}};
  setLabels(metadata, "labels", pool.metadata.labels);
  setLabels(metadata, "annotations", pool.metadata.annotations);

  document::Node spec;
  document::Node selector = api::encode(pool.nodeSelector);
  if (!selector.members().empty()) spec.set("nodeSelector", std::move(selector));
  spec.set("default", pool.isDefault);
  const document::Node stated = encodeStated(pool);
  for (const document::Member& group : stated.members()) spec.set(group.key, group.value);
  spec.set("dra", Mapping{{"enable", pool.dra.enable},
                          {"resourceClaimTemplateName", pool.dra.resourceClaimTemplateName}});
  document::Sequence budgets;
  for (const Budget& budget : pool.budgets) budgets.push_back(encodeBudget(budget));
  if (!budgets.empty()) spec.set("budgets", std::move(budgets));

  return Mapping{{"apiVersion", kApiVersion},
                 {"kind", kKind},
                 {"metadata", std::move(metadata)},
                 {"spec", std::move(spec)}};
}

}  // namespace tranche::pool
