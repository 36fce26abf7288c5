#include "cel/access.h"

#include <fmt/core.h>

#include <cmath>

#include "cel/diagnostics.h"
#include "cel/utf8.h"

namespace tranche::cel {
namespace {

/// Enough of a key to recognise it. Errors can be made in a loop, so this stays cheap.
std::string keyText(const Value& key) {
  if (key.is(Kind::kString)) return key.text().substr(0, skipCodePoints(key.text(), 256));
  return Map::isKey(key) || key.isNumber() ? toString(key) : "a " + toString(key.kind());
}

bool isWholeNumber(const Value& value) {
  return value.is(Kind::kDouble) ? std::trunc(value.asDouble()) == value.asDouble()
                                 : value.isNumber();
}

const Value* elementAt(const std::vector<Value>& items, const Value& index) {
  if (std::is_lt(compare(index, 0)) || !std::is_lt(compare(index, std::uint64_t{items.size()})))
    return nullptr;
  return &items[index.is(Kind::kDouble) ? static_cast<std::size_t>(index.asDouble())
                                        : index.asUint()];
}

}  // namespace

Value access(const Expr& expr, const Value& operand, const Value& key) {
  const bool chained = operand.is(Kind::kOptional);
  const Value* container = chained ? operand.held() : &operand;
  const auto failure = [&](std::string message) {
    return Value::error(std::move(message), expr.span.focus);
  };

  const Value* found = nullptr;
  if (container == nullptr) {
    // An empty optional has no fields.
  } else if (container->is(Kind::kMap) || container->is(Kind::kDevice)) {
    // Other keys can be put in a map and found with `in`, but cel-go does not index by them.
    const bool indexes = key.is(Kind::kString) || key.is(Kind::kBool) || key.isNumber();
    if (!indexes) return failure("a map's index cannot be " + keyText(key));
    found = container->map().lookUp(key);
  } else if (container->is(Kind::kList) && expr.op == Op::kIndex) {
    if (!isWholeNumber(key)) return failure("a list's index cannot be " + keyText(key));
    found = elementAt(container->items(), key);
  } else {
    return failure(noFields(toString(container->kind()), keyText(key)));
  }

  if (expr.op == Op::kHas) return found != nullptr;
  if (chained || expr.optional) return found != nullptr ? Value::some(*found) : Value::none();
  if (found != nullptr) return *found;
  return failure((operand.is(Kind::kList) ? "index out of range: " : "no such key: ") +
                 keyText(key));
}

void insert(Value& map, const Value& key, const Value& value) {
  if (map.isError()) return;
  if (!Map::isKey(key)) {
    map = Value::error(fmt::format("a map's key cannot be of type {}", toString(key.kind())));
  } else if (!map.edit<Map>().add(key, value)) {
    map = Value::error("repeated key: " + keyText(key));
  }
}

}  // namespace tranche::cel
