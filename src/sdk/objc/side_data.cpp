// What the runtime keeps beside objects: weak references, associations and `@synchronized` locks.
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "sdk/objc/runtime.hpp"

namespace ingot::objc {
namespace {

struct Association {
  id value = nullptr;
  bool is_retained = false;
};

struct SideData {
  std::set<id*> weak_variables;
  std::map<const void*, Association> associations;
  std::unique_ptr<std::recursive_mutex> lock;
};

struct SideTable {
  std::recursive_mutex mutex;
  std::unordered_map<id, SideData> objects;
  std::atomic<std::size_t> blocks = 0;  ///< Among those, so that most blocks go without a search.

  SideData& of(id object) {
    if (has_plain_counts(object)) note_side_data(object);
    const auto [entry, is_new] = objects.try_emplace(object);
    if (is_new && is_heap_block(object)) ++blocks;
    return entry->second;
  }
};

/// The rest last for good, but for libdispatch's.
bool tells_its_end(id object) { return has_plain_counts(object) || is_heap_block(object); }

void refuse_foreign(id object, const std::string& what) {
  if (object == nullptr || !is_foreign(object)) return;
  abort_with(what + " a dispatch object is unsupported: libdispatch does not tell when one goes");
}

SideTable& side_table() {
  static auto& table = *new SideTable;
  return table;
}

std::recursive_mutex& lock_of(id object) {
  const std::lock_guard lock(side_table().mutex);
  auto& own = side_table().of(object).lock;
  if (!own) own = std::make_unique<std::recursive_mutex>();
  return *own;
}

}  // namespace

void clear_side_data(id object) {
  std::unique_lock lock(side_table().mutex);
  const auto entry = side_table().objects.extract(object);
  if (entry.empty()) return;
  if (is_heap_block(object)) --side_table().blocks;
  for (id* variable : entry.mapped().weak_variables) *variable = nullptr;
  lock.unlock();
  for (const auto& [key, association] : entry.mapped().associations) {
    if (association.is_retained) objc_release(association.value);
  }
}

void clear_side_data_of_block(const void* block) {
  if (side_table().blocks != 0) clear_side_data(static_cast<id>(const_cast<void*>(block)));
}

OBJC_EXPORT id objc_storeWeak(id* variable, id object) {
  refuse_foreign(object, "a weak reference to");
  const std::lock_guard lock(side_table().mutex);
  if (tells_its_end(*variable)) side_table().of(*variable).weak_variables.erase(variable);
  if (tells_its_end(object)) side_table().of(object).weak_variables.insert(variable);
  return *variable = object;
}

OBJC_EXPORT id objc_initWeak(id* variable, id object) {
  *variable = nullptr;
  return objc_storeWeak(variable, object);
}

OBJC_EXPORT void objc_destroyWeak(id* variable) { objc_storeWeak(variable, nullptr); }

OBJC_EXPORT id objc_loadWeakRetained(id* variable) {
  const std::lock_guard lock(side_table().mutex);
  if (!tells_its_end(*variable)) return objc_retain(*variable);
  return try_to_retain(*variable) ? *variable : nullptr;
}

OBJC_EXPORT id objc_loadWeak(id* variable) {
  return objc_autorelease(objc_loadWeakRetained(variable));
}

OBJC_EXPORT void objc_copyWeak(id* destination, id* source) {
  const std::lock_guard lock(side_table().mutex);
  objc_initWeak(destination, *source);
}

OBJC_EXPORT void objc_moveWeak(id* destination, id* source) {
  objc_copyWeak(destination, source);
  objc_destroyWeak(source);
}

OBJC_EXPORT int objc_sync_enter(id object) {
  if (object != nullptr) lock_of(object).lock();
  return 0;
}

OBJC_EXPORT int objc_sync_exit(id object) {
  if (object != nullptr) lock_of(object).unlock();
  return 0;
}

}  // namespace ingot::objc

void objc_setAssociatedObject(id object, const void* key, id value, objc_AssociationPolicy policy) {
  using namespace ingot::objc;
  refuse_foreign(object, "an association with");
  if ((policy & OBJC_ASSOCIATION_COPY_NONATOMIC) == OBJC_ASSOCIATION_COPY_NONATOMIC) {
    value = send<id>(value, INGOT_SELECTOR("copy"));
  } else if (policy != OBJC_ASSOCIATION_ASSIGN) {
    objc_retain(value);
  }
  std::unique_lock lock(side_table().mutex);
  const Association replaced = std::exchange(side_table().of(object).associations[key],
                                             {value, policy != OBJC_ASSOCIATION_ASSIGN});
  lock.unlock();
  if (replaced.is_retained) objc_release(replaced.value);
}

id objc_getAssociatedObject(id object, const void* key) {
  using namespace ingot::objc;
  if (object == nullptr) return nullptr;
  const std::lock_guard lock(side_table().mutex);
  auto [value, is_retained] = side_table().of(object).associations[key];
  return is_retained ? objc_autorelease(objc_retain(value)) : value;
}
