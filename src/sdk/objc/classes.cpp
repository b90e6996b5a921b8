// Loads classes and categories, and finds their methods.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "sdk/objc/abi.hpp"
#include "sdk/objc/runtime.hpp"

namespace ingot::objc {

struct EmptyTable {
  MethodTable head;
  MethodTable::Entry entry;
};

extern "C" {
[[gnu::visibility("default")]] constinit EmptyTable _objc_empty_cache{};
[[gnu::used]] constinit ForeignClasses ingot_objc_foreign_classes{};
}

namespace {

/// It is never destroyed, since other threads may send messages as the process ends.
struct Registry {
  std::recursive_mutex mutex;
  std::unordered_set<std::string_view> selectors;
  std::unordered_map<std::string_view, Class> classes;
  std::unordered_map<std::string_view, const ProtocolRecord*> protocols;
  std::vector<Class> loaded;  ///< With the metaclasses.
};

Registry& registry() {
  static auto& all = *new Registry;
  return all;
}

std::unique_lock<std::recursive_mutex> lock_registry() {
  return std::unique_lock(registry().mutex);
}

bool is_named(const objc_method& method, std::string_view name) {
  return reinterpret_cast<const char*>(method.name) == name;
}

/// Other threads may be probing the old tables, so those stay allocated.
void forget_tables() {
  for (Class cls : registry().loaded) {
    cls->table = &_objc_empty_cache.head;
    cls->state->has_plain_counts = false;
  }
}

void add_methods(Class cls, RecordList<objc_method>* list) {
  for (const objc_method& emitted : entries_of(list)) {
    cls->state->methods.push_back(
        new objc_method{sel_registerName(sel_getName(emitted.name)), emitted.types, emitted.code});
    if (is_named(emitted, ".cxx_construct")) {
      cls->state->construct = reinterpret_cast<id (*)(id, SEL)>(emitted.code);
    } else if (is_named(emitted, ".cxx_destruct")) {
      cls->state->destroy = reinterpret_cast<void (*)(id, SEL)>(emitted.code);
    }
  }
}

void add_protocols(Class cls, const ProtocolList* list) {
  for (const ProtocolRecord* protocol : entries_of(list)) {
    registry().protocols.emplace(protocol->name, protocol);
    cls->state->protocols.push_back(protocol);
    add_protocols(cls, protocol->adopted);
  }
}

/// The compiler may have seen only some of the superclass's variables.
std::size_t place_variables(const ClassRecord& record, std::size_t inherited_bytes) {
  if (inherited_bytes <= record.instance_start) return record.instance_bytes;
  constexpr std::size_t kAlignment = 16;
  const std::size_t shift =
      (inherited_bytes - record.instance_start + kAlignment - 1) & -kAlignment;
  for (const Variable& variable : entries_of(record.variables)) {
    if (variable.offset != nullptr) *variable.offset += static_cast<std::int32_t>(shift);
  }
  return record.instance_bytes + shift;
}

void load_class(Class cls) {
  if (cls == nullptr || cls->state != nullptr) return;
  load_class(cls->superclass);
  for (Class each : {cls, cls->isa}) {
    each->state = new ClassState;
    add_methods(each, each->record->methods);
    registry().loaded.push_back(each);
  }
  cls->isa->state->instances = cls;
  cls->state->instance_bytes =
      place_variables(*cls->record, class_getInstanceSize(cls->superclass));
  add_protocols(cls, cls->record->protocols);
  registry().classes.emplace(cls->record->name, cls);
}

objc_method* find_method(Class cls, SEL selector) {
  const auto lock = lock_registry();
  for (; cls != nullptr; cls = cls->superclass) {
    const auto& methods = cls->state->methods;
    const auto found = std::find_if(methods.rbegin(), methods.rend(), [&](const objc_method* each) {
      return each->name == selector;
    });
    if (found != methods.rend()) return *found;
  }
  return nullptr;
}

void build_table(Class cls) {
  const auto lock = lock_registry();
  if (cls->table != &_objc_empty_cache.head) return;
  std::unordered_map<SEL, IMP> all;
  Class root = cls;
  for (Class each = cls; each != nullptr; root = each, each = each->superclass) {
    for (const auto& method : std::views::reverse(each->state->methods))
      all.emplace(method->name, method->code);
  }
  const std::size_t count = std::bit_ceil(2 * all.size() + 1);
  auto* with_head = new MethodTable::Entry[count + 1]{};
  auto* entries = with_head + 1;
  for (const auto [selector, code] : all) {
    std::size_t at = reinterpret_cast<std::uintptr_t>(selector) / sizeof *entries;
    while (entries[at % count].selector != nullptr) ++at;
    entries[at % count] = {selector, code};
  }
  cls->table = new (entries - 1) MethodTable{(count - 1) * sizeof *entries, 0};
  const auto is_roots = [&](SEL selector) {
    const objc_method* own = find_method(cls, selector);
    return own != nullptr && own == find_method(root, selector);
  };
  cls->state->has_plain_counts = root == objc_lookUpClass("NSObject") &&
                                 is_roots(INGOT_SELECTOR("retain")) &&
                                 is_roots(INGOT_SELECTOR("release"));
}

/// Other threads wait for `+initialize`, while its own may use the class meanwhile.
void initialize(Class cls) {
  if (cls == nullptr || cls->state->is_initialized) return;
  initialize(cls->superclass);
  const std::lock_guard lock(cls->state->initializing);
  if (std::exchange(cls->state->has_begun_initializing, true)) return;
  if (const objc_method* method = find_method(cls->isa, INGOT_SELECTOR("initialize"))) {
    reinterpret_cast<void (*)(id, SEL)>(method->code)(cls, method->name);
  }
  cls->state->is_initialized = true;
}

void call_load(Class cls, RecordList<objc_method>* class_methods) {
  for (const objc_method& method : entries_of(class_methods)) {
    if (!is_named(method, "load")) continue;
    void* pool = objc_autoreleasePoolPush();
    reinterpret_cast<void (*)(id, SEL)>(method.code)(cls, INGOT_SELECTOR("load"));
    objc_autoreleasePoolPop(pool);
  }
}

template <class Entry>
std::span<Entry> section(void* begin, void* end) {
  return {static_cast<Entry*>(begin), static_cast<Entry*>(end)};
}

int depth_of(Class cls) { return cls == nullptr ? 0 : 1 + depth_of(cls->superclass); }

void refuse_selector(id receiver, SEL selector) {
  auto* refusal = INGOT_SELECTOR("doesNotRecognizeSelector:");
  if (class_respondsToSelector(object_getClass(receiver), refusal))
    send(receiver, refusal, selector);
  abort_with(fmt::format("'{}' was sent to {} {}", sel_getName(selector),
                         object_getClassName(receiver), fmt::ptr(receiver)));
}

}  // namespace

/// `objc_msgSend` comes here for a selector that the table of `cls` lacks.
extern "C" [[gnu::used]] IMP ingot_objc_look_up(id receiver, SEL selector, Class cls) {
  Class initialized = cls->state->instances != nullptr ? cls->state->instances : cls;
  initialize(initialized);
  if (initialized->state->is_initialized) build_table(cls);
  const MethodTable* table = cls->table;
  const auto* entries = reinterpret_cast<const MethodTable::Entry*>(table + 1);
  for (auto at = reinterpret_cast<std::uintptr_t>(selector);; at += sizeof *entries) {
    auto [known, code] = entries[(at & table->offset_mask) / sizeof *entries];
    if (known == selector) return code;
    if (known == nullptr) break;
  }
  // A file that includes none of the SDK's headers has not had its selectors registered.
  const objc_method* method = find_method(cls, sel_registerName(sel_getName(selector)));
  if (method == nullptr) refuse_selector(receiver, selector);
  return method->code;
}

void adopt_block_class(void* marker, Class superclass) {
  const auto lock = lock_registry();
  auto* cls = new (marker) objc_class{
      {superclass->isa}, superclass, &_objc_empty_cache.head, new ClassState, superclass->record};
  registry().loaded.push_back(cls);
}

bool is_subclass(Class cls, Class ancestor) {
  while (cls != nullptr && cls != ancestor) cls = cls->superclass;
  return cls != nullptr;
}

}  // namespace ingot::objc

using namespace ingot::objc;

void ingot_objc_load_image(const ingot_objc_image* image) {
  const std::span selectors = section<SEL>(image->selectors, image->selectors_end);
  const std::span listed = section<Class>(image->classes, image->classes_end);
  const std::span categories = section<CategoryRecord*>(image->categories, image->categories_end);
  // Each of an image's files calls this, one after another.
  thread_local void* last_loaded[3];
  const bool is_same = last_loaded[0] == image->selectors && last_loaded[1] == image->classes &&
                       last_loaded[2] == image->categories;
  if (is_same &&
      (selectors.empty() || selectors[0] == sel_registerName(sel_getName(selectors[0]))) &&
      (listed.empty() || listed[0]->state != nullptr)) {
    return;
  }
  last_loaded[0] = image->selectors;
  last_loaded[1] = image->classes;
  last_loaded[2] = image->categories;
  {
    const auto lock = lock_registry();
    for (SEL& selector : selectors) selector = sel_registerName(sel_getName(selector));
    std::ranges::for_each(listed, load_class);
    for (const CategoryRecord* category : categories) {
      load_class(category->extended);
      add_methods(category->extended, category->instance_methods);
      add_methods(category->extended->isa, category->class_methods);
      add_protocols(category->extended, category->protocols);
    }
    if (!categories.empty()) forget_tables();
  }
  std::vector<Class> from_the_root(listed.begin(), listed.end());
  std::ranges::sort(from_the_root, {}, depth_of);
  for (Class cls : from_the_root) call_load(cls, cls->isa->record->methods);
  for (const CategoryRecord* each : categories) call_load(each->extended, each->class_methods);
}

SEL sel_registerName(const char* name) {
  const auto lock = lock_registry();
  auto found = registry().selectors.find(name);
  if (found == registry().selectors.end()) found = registry().selectors.emplace(strdup(name)).first;
  return reinterpret_cast<SEL>(const_cast<char*>(found->data()));
}

SEL sel_getUid(const char* name) { return sel_registerName(name); }
const char* sel_getName(SEL selector) { return reinterpret_cast<const char*>(selector); }
BOOL sel_isEqual(SEL one, SEL other) { return one == other; }

Class objc_lookUpClass(const char* name) {
  const auto lock = lock_registry();
  const auto found = registry().classes.find(name);
  return found == registry().classes.end() ? nullptr : found->second;
}

Class objc_getClass(const char* name) { return objc_lookUpClass(name); }

Protocol* objc_getProtocol(const char* name) {
  const auto lock = lock_registry();
  const auto found = registry().protocols.find(name);
  if (found == registry().protocols.end()) return nullptr;
  return reinterpret_cast<Protocol*>(const_cast<ProtocolRecord*>(found->second));
}

Class object_getClass(id object) {
  if (object == nullptr) return nullptr;
  return is_foreign(object) ? ingot_objc_foreign_classes.cls : object->isa;
}

const char* object_getClassName(id object) { return class_getName(object_getClass(object)); }

const char* class_getName(Class cls) { return cls == nullptr ? "nil" : cls->record->name; }
Class class_getSuperclass(Class cls) { return cls == nullptr ? nullptr : cls->superclass; }
size_t class_getInstanceSize(Class cls) { return cls == nullptr ? 0 : cls->state->instance_bytes; }

BOOL class_isMetaClass(Class cls) {
  return cls != nullptr && (cls->record->flags & ClassRecord::kIsMeta) != 0;
}

BOOL class_respondsToSelector(Class cls, SEL selector) {
  return find_method(cls, selector) != nullptr;
}

BOOL class_conformsToProtocol(Class cls, Protocol* protocol) {
  if (cls == nullptr || protocol == nullptr) return false;
  const auto lock = lock_registry();
  // Each image has its own record of a protocol.
  const std::string_view name = reinterpret_cast<const ProtocolRecord*>(protocol)->name;
  return std::ranges::any_of(cls->state->protocols,
                             [&](const ProtocolRecord* own) { return own->name == name; });
}

Method class_getInstanceMethod(Class cls, SEL selector) { return find_method(cls, selector); }

Method class_getClassMethod(Class cls, SEL selector) {
  return find_method(object_getClass(cls), selector);
}

IMP class_getMethodImplementation(Class cls, SEL selector) {
  if (cls == nullptr) return nullptr;
  if (!class_respondsToSelector(cls, selector)) return reinterpret_cast<IMP>(refuse_selector);
  return ingot_objc_look_up(nullptr, selector, cls);
}

BOOL class_addMethod(Class cls, SEL selector, IMP code, const char* types) {
  const auto lock = lock_registry();
  if (std::ranges::count(cls->state->methods, selector, &objc_method::name) != 0) return false;
  cls->state->methods.push_back(
      new objc_method{selector, types == nullptr ? nullptr : strdup(types), code});
  forget_tables();
  return true;
}

SEL method_getName(Method method) { return method->name; }
const char* method_getTypeEncoding(Method method) { return method->types; }
IMP method_getImplementation(Method method) { return method->code; }

IMP method_setImplementation(Method method, IMP code) {
  const auto lock = lock_registry();
  forget_tables();
  return std::exchange(method->code, code);
}

void method_exchangeImplementations(Method one, Method other) {
  const auto lock = lock_registry();
  method_setImplementation(one, method_setImplementation(other, one->code));
}
