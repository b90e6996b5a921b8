// What Clang calls for synthesized properties, and in place of the commonest messages.
#include <cstring>
#include <mutex>
#include <utility>

#include "sdk/objc/runtime.hpp"

namespace ingot::objc {
namespace {

/// A copy constructor may use other atomic properties while this is held.
std::recursive_mutex property_mutex;

id& variable_at(id object, std::ptrdiff_t offset) {
  return *reinterpret_cast<id*>(reinterpret_cast<char*>(object) + offset);
}

enum Ownership : signed char { kRetained, kCopied, kMutableCopy };

}  // namespace

OBJC_EXPORT id objc_getProperty(id object, SEL /*getter*/, std::ptrdiff_t offset, BOOL is_atomic) {
  if (!is_atomic) return variable_at(object, offset);
  const std::lock_guard lock(property_mutex);
  return objc_autorelease(objc_retain(variable_at(object, offset)));
}

OBJC_EXPORT void objc_setProperty(id object, SEL /*setter*/, std::ptrdiff_t offset, id value,
                                  BOOL is_atomic, signed char ownership) {
  value = ownership == kRetained ? objc_retain(value)
          : ownership == kCopied ? send<id>(value, INGOT_SELECTOR("copy"))
                                 : send<id>(value, INGOT_SELECTOR("mutableCopy"));
  {
    std::unique_lock lock(property_mutex, std::defer_lock);
    if (is_atomic) lock.lock();
    std::swap(variable_at(object, offset), value);
  }
  objc_release(value);
}

#define INGOT_SETTER(name, is_atomic, ownership)                            \
  OBJC_EXPORT void objc_setProperty_##name(id object, SEL setter, id value, \
                                           std::ptrdiff_t offset) {         \
    objc_setProperty(object, setter, offset, value, is_atomic, ownership);  \
  }
INGOT_SETTER(atomic, true, kRetained)
INGOT_SETTER(nonatomic, false, kRetained)
INGOT_SETTER(atomic_copy, true, kCopied)
INGOT_SETTER(nonatomic_copy, false, kCopied)
#undef INGOT_SETTER

OBJC_EXPORT void objc_copyStruct(void* destination, const void* source, std::ptrdiff_t bytes,
                                 BOOL /*is_atomic*/, BOOL /*has_objects*/) {
  const std::lock_guard lock(property_mutex);
  std::memmove(destination, source, bytes);
}

OBJC_EXPORT void objc_copyCppObjectAtomic(void* destination, const void* source,
                                          void (*copy)(void*, const void*)) {
  const std::lock_guard lock(property_mutex);
  copy(destination, source);
}

OBJC_EXPORT id objc_alloc(id cls) { return send<id>(cls, INGOT_SELECTOR("alloc")); }
OBJC_EXPORT id objc_alloc_init(id cls) { return send<id>(objc_alloc(cls), INGOT_SELECTOR("init")); }
OBJC_EXPORT id objc_opt_new(id cls) { return send<id>(cls, INGOT_SELECTOR("new")); }
OBJC_EXPORT id objc_opt_self(id object) { return send<id>(object, INGOT_SELECTOR("self")); }
OBJC_EXPORT id objc_opt_class(id object) { return send<id>(object, INGOT_SELECTOR("class")); }

OBJC_EXPORT id objc_allocWithZone(id cls) {
  return send<id>(cls, INGOT_SELECTOR("allocWithZone:"), static_cast<void*>(nullptr));
}

OBJC_EXPORT BOOL objc_opt_isKindOfClass(id object, Class cls) {
  return send<BOOL>(object, INGOT_SELECTOR("isKindOfClass:"), cls);
}

OBJC_EXPORT BOOL objc_opt_respondsToSelector(id object, SEL selector) {
  return send<BOOL>(object, INGOT_SELECTOR("respondsToSelector:"), selector);
}

OBJC_EXPORT void objc_enumerationMutation(id collection) {
  abort_with(std::string("an ") + object_getClassName(collection) +
             " was changed while it was enumerated");
}

}  // namespace ingot::objc
