// A strict stand-in for the Objective-C runtime. It shares no declaration with the back end, so
// that a slip on either side shows as a mismatch. Any misuse ends the process with a message.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#define DOUBLE_API __attribute__((visibility("default")))

namespace metal_double {

using NSUInteger = unsigned long;
using NSInteger = long;

struct MTLSize {
  NSUInteger width, height, depth;
};

struct NSRange {
  NSUInteger location, length;
};

struct MTLResourceID {
  std::uint64_t value;
};

/// The start of a block, by Clang's ABI.
struct LogHandler {
  void* isa;
  int flags, reserved;
  void (*invoke)(const LogHandler* self, void* subsystem, void* category, NSInteger level,
                 void* message);
};

[[noreturn]] void fail(const std::string& message);
inline void require(bool condition, const char* message) {
  if (!condition) fail(message);
}

/// Held during every call, and so also while kernels run.
std::recursive_mutex& world();

struct Body {
  Body() = default;
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  virtual ~Body() = default;

  struct Object* id = nullptr;
};

struct Class;

/// It is never freed, so that a use after its last release is seen.
struct Object {
  Class* isa;
  long references = 1;
  std::unique_ptr<Body> body = nullptr;
};

using Id = Object*;
using Selector = const std::string*;

struct Method {
  void (*call)();
  std::string types;
  long calls = 0;
};

struct Class : Object {
  std::string name;
  bool is_lasting = false;  ///< Devices keep such objects until the process ends.
  long alive = 0;
  std::map<std::string, Method> methods = {};
};

Class& find_class(const std::string& name);
Id retain(Id object);
void release(Id object);
Id autorelease(Id object);

template <class T>
T& body_of(Id object) {
  require(object != nullptr, "an argument is nil");
  if (object->references <= 0) fail("a released " + object->isa->name + " was used");
  auto* body = dynamic_cast<T*>(object->body.get());
  if (body == nullptr) fail("expected " + std::string(T::kClass) + ", not " + object->isa->name);
  return *body;
}

/// With one reference, which the caller owns.
template <class T, class... Arguments>
Id make(Arguments&&... arguments) {
  Class& type = find_class(T::kClass);
  ++type.alive;
  auto* object = new Object{&type, 1, std::make_unique<T>(std::forward<Arguments>(arguments)...)};
  return object->body->id = object;
}

template <class T>
bool is_a(Id object) {
  return object != nullptr && object->isa == &find_class(T::kClass);
}

/// A reference that one object holds to another.
template <class T>
class Strong {
 public:
  Strong() = default;
  explicit Strong(Id object) : body_(&body_of<T>(object)), object_(retain(object)) {}
  Strong(const Strong& other) : body_(other.body_), object_(retain(other.object_)) {}
  Strong& operator=(Strong other) {
    std::swap(body_, other.body_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Strong() { release(object_); }

  T* operator->() const { return body_; }
  [[nodiscard]] Id id() const { return object_; }

 private:
  T* body_ = nullptr;
  Id object_ = nullptr;
};

/// As Apple's runtime spells them.
template <class T>
inline constexpr const char* kEncoding = nullptr;
#define DOUBLE_ENCODE(Type, text) \
  template <>                     \
  inline constexpr const char* kEncoding<Type> = text
DOUBLE_ENCODE(void, "v");
DOUBLE_ENCODE(bool, "B");
DOUBLE_ENCODE(unsigned char, "C");
DOUBLE_ENCODE(unsigned, "I");
DOUBLE_ENCODE(NSInteger, "q");
DOUBLE_ENCODE(NSUInteger, "Q");
DOUBLE_ENCODE(double, "d");
DOUBLE_ENCODE(Id, "@");
DOUBLE_ENCODE(Id*, "^@");
DOUBLE_ENCODE(Selector, ":");
DOUBLE_ENCODE(void*, "^v");
DOUBLE_ENCODE(const void*, "r^v");
DOUBLE_ENCODE(const char*, "r*");
DOUBLE_ENCODE(const LogHandler*, "@?");
DOUBLE_ENCODE(MTLSize, "{?=QQQ}");
DOUBLE_ENCODE(MTLResourceID, "{MTLResourceID=Q}");
DOUBLE_ENCODE(float, "f");
DOUBLE_ENCODE(NSRange, "{_NSRange=QQ}");
#undef DOUBLE_ENCODE

enum class Lifetime : std::uint8_t { transient, lasting };

Class& declare_class(const char* name, Lifetime lifetime);
void require_pool();

/// Gives the class of `T` its methods, as lambdas without captures. Their first parameter is the
/// receiver: a `T&`, or an `Id`.
template <class T>
class Define {
 public:
  explicit Define(Lifetime lifetime = Lifetime::transient)
      : class_(declare_class(T::kClass, lifetime)) {}

  template <class Lambda>
  Define& method(const char* selector, Lambda lambda) {
    add<Lambda>(class_, selector, +lambda);
    return *this;
  }

  template <class Lambda>
  Define& class_method(const char* selector, Lambda lambda) {
    add<Lambda>(*class_.isa, selector, +lambda);
    return *this;
  }

  /// `selector` is `new` or `alloc`.
  Define& creatable(const char* selector) {
    return class_method(selector, [](Id /*class*/) { return make<T>(); });
  }

 private:
  template <class Lambda, class Result, class Self, class... Parameters>
  static void add(Class& owner, const char* selector,
                  Result (* /*signature*/)(Self, Parameters...)) {
    Result (*call)(Id, Selector, Parameters...) = [](Id self, Selector name,
                                                     Parameters... arguments) noexcept -> Result {
      const std::lock_guard lock(world());
      require_pool();
      ++self->isa->methods.at(*name).calls;
      if constexpr (std::is_same_v<Self, Id>) {
        return Lambda()(self, arguments...);
      } else {
        return Lambda()(body_of<T>(self), arguments...);
      }
    };
    std::string types = std::string(kEncoding<Result>) + "16@0:8";
    ((types += std::string(kEncoding<Parameters>) + "16"), ...);
    owner.methods[selector] = {reinterpret_cast<void (*)()>(call), types};
  }

  Class& class_;
};

}  // namespace metal_double
