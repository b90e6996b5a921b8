#include "runtime.hpp"

#include <cstdio>
#include <cstdlib>
#include <set>
#include <vector>

#include "classes.hpp"
#include "controls.hpp"

namespace metal_double {
namespace {

thread_local std::vector<Id>* innermost_pool = nullptr;

struct Pool {
  std::vector<Id> objects;
  std::vector<Id>* outer;
};

std::map<std::string, Class*>& classes() {
  static auto& all = *new std::map<std::string, Class*>;
  return all;
}

void report_leaks() {
  for (const auto& [name, type] : classes()) {
    if (!type->is_lasting && type->alive != 0)
      fail(std::to_string(type->alive) + " of " + name + " leaked");
  }
}

[[gnu::constructor]] void start() {
  // The kernel compiler, a child of this process, has no use for it.
  unsetenv("LD_PRELOAD");
  std::atexit(report_leaks);
  define_foundation();
  define_device();
  define_buffers();
  define_textures();
  define_libraries();
  define_commands();
  define_encoders();
  define_matrices();
}

}  // namespace

void fail(const std::string& message) {
  std::fprintf(stderr, "Metal double: %s\n", message.c_str());
  std::abort();
}

std::recursive_mutex& world() {
  static auto& mutex = *new std::recursive_mutex;
  return mutex;
}

Class& declare_class(const char* name, Lifetime lifetime) {
  auto* meta = new Class{{nullptr}, std::string("class ") + name};
  return *(classes()[name] = new Class{{meta}, name, lifetime == Lifetime::lasting});
}

Class& find_class(const std::string& name) {
  if (!classes().contains(name)) fail("there is no class " + name);
  return *classes().at(name);
}

Id retain(Id object) {
  if (object != nullptr && object->references++ <= 0)
    fail("a released " + object->isa->name + " was retained");
  return object;
}

void release(Id object) {
  if (object == nullptr) return;
  if (--object->references < 0) fail(object->isa->name + " was over-released");
  if (object->references > 0) return;
  --object->isa->alive;
  object->body.reset();
}

void require_pool() {
  require(innermost_pool != nullptr, "a call was made outside any autorelease pool");
}

Id autorelease(Id object) {
  innermost_pool->push_back(object);
  return object;
}

Controls& controls() {
  static auto& settings = *new Controls;
  return settings;
}

long count_alive(const char* class_name) {
  const std::lock_guard lock(world());
  return find_class(class_name).alive;
}

long count_calls(const char* class_name, const char* selector) {
  const std::lock_guard lock(world());
  return find_class(class_name).methods.at(selector).calls;
}

extern "C" {

DOUBLE_API Id objc_getClass(const char* name) { return &find_class(name); }
DOUBLE_API Id object_getClass(Id object) { return object->isa; }

DOUBLE_API Selector sel_registerName(const char* name) {
  static auto& names = *new std::set<std::string>;
  const std::lock_guard lock(world());
  return &*names.emplace(name).first;
}

DOUBLE_API Method* class_getInstanceMethod(Class* type, Selector selector) {
  const auto found = type->methods.find(*selector);
  return found == type->methods.end() ? nullptr : &found->second;
}

DOUBLE_API auto class_getMethodImplementation(Class* type, Selector selector) -> void (*)() {
  const Method* method = class_getInstanceMethod(type, selector);
  if (method == nullptr) fail(type->name + " does not know the selector " + *selector);
  return method->call;
}

DOUBLE_API const char* method_getTypeEncoding(const Method* method) {
  return method->types.c_str();
}

DOUBLE_API Id objc_retain(Id object) {
  const std::lock_guard lock(world());
  return retain(object);
}

DOUBLE_API void objc_release(Id object) {
  const std::lock_guard lock(world());
  release(object);
}

DOUBLE_API void* objc_autoreleasePoolPush() {
  auto* pool = new Pool{{}, innermost_pool};
  innermost_pool = &pool->objects;
  return pool;
}

DOUBLE_API void objc_autoreleasePoolPop(void* token) {
  const std::unique_ptr<Pool> pool(static_cast<Pool*>(token));
  require(&pool->objects == innermost_pool, "autorelease pools ended out of order");
  innermost_pool = pool->outer;
  for (Id object : pool->objects) objc_release(object);
}

}  // extern "C"
}  // namespace metal_double
