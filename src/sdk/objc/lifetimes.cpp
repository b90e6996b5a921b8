// Reference counts, autorelease pools, and the functions that ARC calls.
#include <Block.h>

#include <cstdlib>
#include <limits>
#include <string_view>
#include <utility>

#include "sdk/objc/abi.hpp"
#include "sdk/objc/runtime.hpp"

extern "C" void* _NSConcreteMallocBlock[32];
extern "C" bool _Block_tryRetain(const void* block);

namespace ingot::objc {
namespace {

/// It lies in front of an instance.
struct alignas(16) Counts {
  /// Far enough below zero that retaining and releasing in `dealloc` cannot start another.
  static constexpr std::int64_t kDeallocating = std::numeric_limits<std::int64_t>::min() / 2;

  std::atomic<std::int64_t> references = 1;
  std::atomic<bool> has_side_data = false;
};

Counts& counts_of(id object) { return reinterpret_cast<Counts*>(object)[-1]; }

/// Protocols have no class, and last for good.
bool is_counted(id object) { return object != nullptr && object->isa != nullptr; }

bool needs_messages_to_count(id object) {
  return is_foreign(object) || !object->isa->state->has_plain_counts;
}

void construct_variables(id object, Class cls) {
  if (cls == nullptr) return;
  construct_variables(object, cls->superclass);
  if (cls->state->construct != nullptr) cls->state->construct(object, nullptr);
}

bool keeps_zombies() {
  static const bool is_set = [] {
    const char* setting = std::getenv("NSZombieEnabled");
    return setting != nullptr && std::string_view(setting) == "YES";
  }();
  return is_set;
}

/// A thread's pools are stretches of one stack. What it adds outside them goes as it ends.
struct Pools {
  ~Pools() { drain_to(0); }

  void drain_to(std::size_t size) {
    while (objects.size() > size) {
      id object = objects.back();
      objects.pop_back();
      returned_to = nullptr;
      objc_release(object);
    }
  }

  std::vector<id> objects;
  const char* returned_to =
      nullptr;  ///< By the function that added the last object, as its result.
};

/// Trivially destructible, since objects are still released after a thread's destructors have run.
thread_local Pools* own_pools = nullptr;

Pools& pools() {
  struct Owner {
    ~Owner() {
      own_pools->drain_to(0);
      delete std::exchange(own_pools, nullptr);
    }
  };
  if (own_pools == nullptr) {
    own_pools = new Pools;
    thread_local const Owner owner;
  }
  return *own_pools;
}

id give_result(id object, const void* caller) {
  if (!is_counted(object)) return object;
  objc_autorelease(object);
  pools().returned_to = static_cast<const char*>(caller);
  return object;
}

/// A caller that retains a result straight after the call can have the pool's reference instead.
bool take_result(id object, const void* caller) {
  constexpr std::uintptr_t kLongestSequence = 16;
  Pools& own = pools();
  const char* returned_to = std::exchange(own.returned_to, nullptr);
  const auto distance =
      reinterpret_cast<std::uintptr_t>(caller) - reinterpret_cast<std::uintptr_t>(returned_to);
  if (distance > kLongestSequence || own.objects.empty() || own.objects.back() != object) {
    return false;
  }
  own.objects.pop_back();
  return true;
}

}  // namespace

id create_instance(Class cls) {
  void* memory = std::calloc(1, sizeof(Counts) + cls->state->instance_bytes);
  if (memory == nullptr) return nullptr;
  auto* counts = new (memory) Counts;
  id object = reinterpret_cast<id>(counts + 1);
  object->isa = cls;
  construct_variables(object, cls);
  return object;
}

void destroy_instance(id object) {
  for (Class cls = object->isa; cls != nullptr; cls = cls->superclass) {
    if (cls->state->destroy != nullptr) cls->state->destroy(object, nullptr);
  }
  if (counts_of(object).has_side_data) clear_side_data(object);
  if (keeps_zombies()) {
    object->isa = objc_lookUpClass("DeallocatedObject");
  } else {
    std::free(&counts_of(object));
  }
}

void retain_plainly(id object) {
  counts_of(object).references.fetch_add(1, std::memory_order_relaxed);
}

void release_plainly(id object) {
  if (counts_of(object).references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  counts_of(object).references = Counts::kDeallocating;
  send(object, INGOT_SELECTOR("dealloc"));
}

bool try_to_retain(id object) {
  if (is_heap_block(object)) return _Block_tryRetain(object);
  std::atomic<std::int64_t>& references = counts_of(object).references;
  std::int64_t seen = references;
  while (seen > 0 && !references.compare_exchange_weak(seen, seen + 1)) {
  }
  return seen > 0;
}

NSUInteger retain_count(id object) { return counts_of(object).references; }

bool has_plain_counts(id object) {
  // A subclass that overrides `retain` still has them.
  static const auto literal = objc_lookUpClass("NSConstantString");
  static const auto block = objc_lookUpClass("NSBlock");
  return is_counted(object) && !is_foreign(object) && !class_isMetaClass(object->isa) &&
         object->isa != literal && object->isa->superclass != block;
}

bool is_foreign(id object) {
  return ingot_objc_foreign_classes.contain(reinterpret_cast<std::uintptr_t>(object->isa));
}

bool is_heap_block(id object) {
  return object != nullptr && static_cast<void*>(object->isa) == _NSConcreteMallocBlock;
}

void note_side_data(id object) { counts_of(object).has_side_data = true; }

void add_to_pool(id object) {
  Pools& own = pools();
  own.returned_to = nullptr;
  own.objects.push_back(object);
}

id objc_retain(id object) {
  if (!is_counted(object)) return object;
  if (needs_messages_to_count(object)) return send<id>(object, INGOT_SELECTOR("retain"));
  retain_plainly(object);
  return object;
}

void objc_release(id object) {
  if (!is_counted(object)) return;
  if (needs_messages_to_count(object)) return send(object, INGOT_SELECTOR("release"));
  release_plainly(object);
}

id objc_autorelease(id object) {
  if (is_counted(object)) add_to_pool(object);
  return object;
}

void* objc_autoreleasePoolPush() {
  pools().returned_to = nullptr;
  return reinterpret_cast<void*>(pools().objects.size() + 1);
}

void objc_autoreleasePoolPop(void* token) {
  pools().drain_to(reinterpret_cast<std::uintptr_t>(token) - 1);
}

OBJC_EXPORT id objc_retainAutorelease(id object) { return objc_autorelease(objc_retain(object)); }

OBJC_EXPORT id objc_autoreleaseReturnValue(id object) {
  return give_result(object, __builtin_return_address(0));
}

OBJC_EXPORT id objc_retainAutoreleaseReturnValue(id object) {
  return give_result(objc_retain(object), __builtin_return_address(0));
}

OBJC_EXPORT id objc_retainAutoreleasedReturnValue(id object) {
  return take_result(object, __builtin_return_address(0)) ? object : objc_retain(object);
}

OBJC_EXPORT id objc_unsafeClaimAutoreleasedReturnValue(id object) {
  if (take_result(object, __builtin_return_address(0))) objc_release(object);
  return object;
}

OBJC_EXPORT id objc_retainBlock(id block) { return static_cast<id>(_Block_copy(block)); }

OBJC_EXPORT void objc_storeStrong(id* variable, id object) {
  objc_release(std::exchange(*variable, objc_retain(object)));
}

}  // namespace ingot::objc
