#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "cluster/watch/reflector.h"

namespace tranche::cluster {

/// Keeps a listener subscribed. Destroying it waits for a call in progress, so declare it after
/// whatever the listener uses. It must not outlive what it came from.
using Subscription = std::shared_ptr<void>;

/// Those who want to hear of an Event. Thread-safe, but a listener may not subscribe or leave.
template <typename Event>
class Listeners {
 public:
  using Listener = std::function<void(const Event&)>;

  [[nodiscard]] Subscription add(Listener listener) {
    const MutexLock lock(mutex_);
    const auto place = listeners_.insert(listeners_.end(), std::move(listener));
    return Subscription(this, [place](Listeners* self) {
      const MutexLock leaving(self->mutex_);
      self->listeners_.erase(place);
    });
  }

  void tell(const Event& event) const {
    const MutexLock lock(mutex_);
    for (const Listener& listener : listeners_) listener(event);
  }

 private:
  mutable Mutex mutex_;
  std::list<Listener> listeners_ ABSL_GUARDED_BY(mutex_);
};

/// One object's change. `before` is null if it is new, and `after` if it is gone.
template <typename T>
struct Change {
  std::shared_ptr<const T> before;
  std::shared_ptr<const T> after;

  /// The object as it is now, or as it last was.
  const T& object() const {
    assert((before || after) && "a Cache announces only objects that it has or had");
    return after ? *after : *before;
  }
};

/// The `decode` of a Cache that keeps whole objects, for when they are few.
inline Result<std::optional<document::Node>> keepWhole(document::Node object) {
  return std::optional(std::move(object));
}

template <typename T>
struct CacheOptions {
  /// What to keep of an object, or nothing to leave it out. After a failure, which goes to
  /// `reflector.onError`, the object stays as it was last read.
  std::function<Result<std::optional<T>>(document::Node)> decode;
  /// After the first list, and after each list or event that changed something. Runs before the
  /// subscribers, and may do so before the cache's constructor has returned.
  std::function<void()> onChange;
  ReflectorOptions reflector;
};

/// Keeps a value for each of some objects up to date, for as long as it lives. The values are
/// immutable, so readers share them. Thread-safe. Callbacks run on the cache's thread, may read
/// the cache, and should be quick.
template <typename T>
class Cache : private Store {
 public:
  using Item = std::shared_ptr<const T>;

  Cache(Client client, Selection selection, CacheOptions<T> options)
      : options_(std::move(options)),
        reflector_(std::move(client), std::move(selection), *this, options_.reflector) {}

  /// Whether the first list has arrived. Until then there are no items.
  bool synced() const { return synced_; }

  /// Lists again. Once refreshed(), the items are no older than this call.
  void refresh() const { reflector_.refresh(); }
  bool refreshed() const { return reflector_.refreshed(); }

  std::size_t size() const {
    const MutexLock lock(mutex_);
    return entries_.size();
  }

  /// Null if there is none.
  Item find(std::string_view namespaceName, std::string_view name) const {
    return entryAt(Key(namespaceName, name)).item;
  }

  /// In order of namespace and name.
  std::vector<Item> items() const {
    const MutexLock lock(mutex_);
    std::vector<Item> all;
    all.reserve(entries_.size());
    for (const auto& [key, entry] : entries_) all.push_back(entry.item);
    return all;
  }

  /// It copies no list. `matches` runs under the cache's lock, so it may not call the cache.
  template <typename Predicate>
  bool anyOf(const Predicate& matches) const {
    const MutexLock lock(mutex_);
    return std::ranges::any_of(entries_,
                               [&](const auto& each) { return matches(*each.second.item); });
  }

  /// Those of one namespace, in order of name.
  std::vector<Item> itemsIn(std::string_view namespaceName) const {
    const MutexLock lock(mutex_);
    std::vector<Item> some;
    for (auto entry = entries_.lower_bound(Key(namespaceName, ""));
         entry != entries_.end() && entry->first.first == namespaceName; ++entry) {
      some.push_back(entry->second.item);
    }
    return some;
  }

  /// Tells of each change from now on, once the cache shows it. Subscribe first, then read.
  [[nodiscard]] Subscription subscribe(std::function<void(const Change<T>&)> listener) const {
    return listeners_.add(std::move(listener));
  }

 private:
  using Key = std::pair<std::string, std::string>;
  struct Entry {
    Item item;  ///< Null for an object that is left out.
    std::string resourceVersion;
  };
  using Entries = std::map<Key, Entry>;

  static Key keyOf(const document::Node& object) {
    return Key(object["metadata"]["namespace"].text(), object["metadata"]["name"].text());
  }

  Entry entryAt(const Key& key) const {
    const MutexLock lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? Entry() : found->second;
  }

  /// An unchanged object keeps its item, so that listing again does not double the memory.
  Entry entryFor(const Key& key, document::Node object) const {
    Entry known = entryAt(key);
    std::string version(object["metadata"]["resourceVersion"].text());
    if (!version.empty() && version == known.resourceVersion) return known;
    Result<std::optional<T>> value = options_.decode(std::move(object));
    if (!value) {
      const auto& onError = options_.reflector.onError;
      if (onError) onError({0, ApiError::kBadResponse, value.error().message});
      return known;
    }
    if (!*value) return {};
    return {std::make_shared<const T>(std::move(**value)), std::move(version)};
  }

  void beginList() override { listed_.clear(); }

  void addListed(document::Node object) override {
    Key key = keyOf(object);
    Entry entry = entryFor(key, std::move(object));
    if (entry.item) listed_.insert_or_assign(std::move(key), std::move(entry));
  }

  void endList() override {
    std::vector<Change<T>> changes;
    {
      const MutexLock lock(mutex_);
      for (const auto& [key, old] : entries_) {
        if (!listed_.contains(key)) changes.push_back({old.item, nullptr});
      }
      for (const auto& [key, fresh] : listed_) {
        const auto old = entries_.find(key);
        const Item before = old == entries_.end() ? nullptr : old->second.item;
        if (before != fresh.item) changes.push_back({before, fresh.item});
      }
      entries_.swap(listed_);
    }
    listed_.clear();
    if (!synced_.exchange(true) || !changes.empty()) announce(changes);
  }

  void put(document::Node object) override {
    const Key key = keyOf(object);
    replace(key, entryFor(key, std::move(object)));
  }

  void erase(const document::Node& object) override { replace(keyOf(object), {}); }

  void replace(const Key& key, Entry entry) {
    const Change<T> change{entryAt(key).item, entry.item};
    if (change.before == change.after) return;
    {
      const MutexLock lock(mutex_);
      if (entry.item) {
        entries_.insert_or_assign(key, std::move(entry));
      } else {
        entries_.erase(key);
      }
    }
    announce({change});
  }

  void announce(const std::vector<Change<T>>& changes) const {
    if (options_.onChange) options_.onChange();
    for (const Change<T>& change : changes) listeners_.tell(change);
  }

  const CacheOptions<T> options_;
  mutable Listeners<Change<T>> listeners_;
  Entries listed_;  ///< Of the list in progress.

  mutable Mutex mutex_;
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> synced_ = false;

  mutable Reflector reflector_;  ///< Last, so that it stops before the rest goes.
};

}  // namespace tranche::cluster
