#include "cel/names_read.h"

#include <algorithm>
#include <span>

#include "cel/parse/syntax.h"

namespace tranche::cel {
namespace {

bool isConstantText(const Expr& expr) { return expr.constant && expr.constant->is(Kind::kString); }

/// Follows `device` down to single attributes and capacities.
class NameFinder {
 public:
  explicit NameFinder(const Expr& tree) { consume(tree); }

  std::optional<Names> names() && {
    return readsAny_ ? std::nullopt : std::optional(std::move(names_));
  }

  TextsByName onlyCompared() && {
    std::erase_if(compared_, [&](auto& each) { return readsAny_ || used_.contains(each.first); });
    return std::move(compared_);
  }

 private:
  /// How much of the device a value holds.
  enum class Part : std::uint8_t { kNone, kDomain, kDomains, kDevice };

  Part partIn(const Expr& expr) {
    if (expr.constant) return Part::kNone;
    if (expr.op == Op::kName) return expr.slot ? bySlot_[*expr.slot] : Part::kNone;
    if (expr.op == Op::kSelect || expr.op == Op::kIndex || expr.op == Op::kHas) {
      const Part container = partIn(expr.children[0]);
      const Part found = lookUp(container, expr.children[1]);
      if (expr.op == Op::kHas) return Part::kNone;
      if (container == Part::kDomain && isConstantText(expr.children[1])) noteValueRead(expr);
      return found;
    }
    if (expr.op == Op::kBind) {
      const Part bound = partIn(expr.children[0]);
      bySlot_[*expr.slot] = bound;
      return partIn(expr.children[1]);
    }
    if (expr.op == Op::kCall) noteComparison(expr);
    if (expr.op == Op::kCall && expr.name == "in") {
      const Part container = partIn(expr.children[1]);
      readsAny_ |= container > Part::kDomain;
      lookUp(container, expr.children[0]);
    } else {
      for (const Expr& child : expr.children) consume(child);
    }
    return Part::kNone;
  }

  Part lookUp(Part container, const Expr& key) {
    consume(key);
    if (container == Part::kNone) return Part::kNone;
    if (!isConstantText(key)) {
      readsAny_ = true;
      return Part::kNone;
    }
    const std::string& name = key.constant->text();
    if (container == Part::kDomains) return Part::kDomain;
    if (container == Part::kDomain) names_.insert(name);
    const bool opens = container == Part::kDevice && (name == "attributes" || name == "capacity");
    return opens ? Part::kDomains : Part::kNone;
  }

  void noteComparison(const Expr& call) {
    const auto note = [&](const Expr& operand, std::span<const Value> texts) {
      const auto isText = [](const Value& each) { return each.is(Kind::kString); };
      if (!std::ranges::all_of(texts, isText)) return;
      comparands_[operand.op == Op::kOptionalOr ? operand.children.data() : &operand] = texts;
    };
    if (call.children.size() != 2) return;
    const Expr& left = call.children[0];
    const Expr& right = call.children[1];
    if (call.name == "==" || call.name == "!=") {
      if (right.constant) note(left, {&*right.constant, 1});
      if (left.constant) note(right, {&*left.constant, 1});
    } else if (call.name == "in" && right.constant && right.constant->is(Kind::kList)) {
      note(left, right.constant->items());
    }
  }

  void noteValueRead(const Expr& read) {
    const std::string& name = read.children[1].constant->text();
    const auto texts = comparands_.find(&read);
    if (texts == comparands_.end()) {
      used_.insert(name);
      return;
    }
    for (const Value& text : texts->second) compared_[name].insert(text.text());
  }

  void consume(const Expr& expr) {
    const Part part = partIn(expr);
    readsAny_ |= part != Part::kNone;
  }

  std::map<std::uint32_t, Part> bySlot_{{0, Part::kDevice}};
  /// The operands that are tested for equality with constant strings, and those strings.
  std::map<const Expr*, std::span<const Value>> comparands_;
  Names names_;
  TextsByName compared_;
  Names used_;  ///< Those whose value goes anywhere else.
  bool readsAny_ = false;
};

}  // namespace

std::optional<Names> namesRead(const Selector& selector) {
  return NameFinder(selector.tree()).names();
}

TextsByName namesOnlyCompared(const Selector& selector) {
  return NameFinder(selector.tree()).onlyCompared();
}

}  // namespace tranche::cel
