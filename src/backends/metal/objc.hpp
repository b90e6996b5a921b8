// The Objective-C runtime, through a table that is loaded at run time, so that building needs
// neither Apple's SDK nor its language.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ingot::backend::metal {

using Id = struct OpaqueObject*;
using Selector = struct OpaqueSelector*;
using Implementation = void (*)();

// Each row gives our name, the symbol, the result and the parameters.
#define INGOT_OBJC_SYMBOLS(X)                                                    \
  X(find_class, objc_getClass, Id, const char*)                                  \
  X(class_of, object_getClass, Id, Id)                                           \
  X(selector, sel_registerName, Selector, const char*)                           \
  X(implementation, class_getMethodImplementation, Implementation, Id, Selector) \
  X(find_method, class_getInstanceMethod, void*, Id, Selector)                   \
  X(method_types, method_getTypeEncoding, const char*, void*)                    \
  X(retain, objc_retain, Id, Id)                                                 \
  X(release, objc_release, void, Id)                                             \
  X(push_pool, objc_autoreleasePoolPush, void*, void)                            \
  X(pop_pool, objc_autoreleasePoolPop, void, void*)                              \
  X(copy_all_devices, MTLCopyAllDevices, Id, void)

struct Runtime {
#define INGOT_DECLARE(name, symbol, Result, ...) Result (*name)(__VA_ARGS__);
  INGOT_OBJC_SYMBOLS(INGOT_DECLARE)
#undef INGOT_DECLARE
};

/// Whether the process has Metal, after an attempt to load it.
bool has_metal();
/// Only if it has.
const Runtime& runtime();

/// One reference to an object, or null.
class Object {
 public:
  Object() = default;
  static Object adopt(Id owned) { return Object(owned); }
  static Object retain(Id borrowed) {
    return Object(borrowed == nullptr ? nullptr : runtime().retain(borrowed));
  }

  Object(const Object& other) : Object(retain(other.id_)) {}
  Object(Object&& other) noexcept : id_(other.surrender()) {}
  Object& operator=(Object other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Object();

  operator Id() const { return id_; }
  [[nodiscard]] Id surrender() { return std::exchange(id_, nullptr); }

 private:
  explicit Object(Id id) : id_(id) {}

  Id id_ = nullptr;
};

/// Metal autoreleases in nearly any call, and the host's threads have no pools of their own.
class Pool {
 public:
  Pool() : token_(runtime().push_pool()) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { runtime().pop_pool(token_); }

 private:
  void* token_;
};

inline Object::~Object() {
  if (id_ == nullptr) return;
  // An object's end may autorelease others.
  const Pool pool;
  runtime().release(id_);
}

/// A block that captures nothing, laid out as Clang's ABI for blocks gives it.
struct GlobalBlock {
  struct Descriptor {
    unsigned long reserved = 0;
    unsigned long bytes = sizeof(GlobalBlock);
  };
  static constexpr int kIsGlobal = 1 << 28;

  void* isa;  ///< `_NSConcreteGlobalBlock`
  int flags = kIsGlobal;
  int reserved = 0;
  Implementation invoke;  ///< Takes the block, and then its arguments.
  const Descriptor* descriptor;
};

struct BlockReference {
  static constexpr std::string_view kTypeCode = "@?";
  const GlobalBlock* block;
};

/// Objective-C's code for a type, without qualifiers or the names of structs.
template <class T>
constexpr std::string_view type_code() {
  if constexpr (std::is_enum_v<T>) {
    return type_code<std::underlying_type_t<T>>();
  } else if constexpr (std::same_as<T, Id> || std::same_as<T, Object>) {
    return "@";
  } else if constexpr (std::is_class_v<T>) {
    return T::kTypeCode;
  } else if constexpr (std::is_pointer_v<T>) {
    if (std::same_as<T, Selector>) return ":";
    return std::same_as<T, Id*> ? "^@" : std::same_as<T, const char*> ? "*" : "^v";
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    return sizeof(T) == 1 ? "C" : sizeof(T) == 4 ? "I" : std::is_signed_v<T> ? "q" : "Q";
  } else {
    if (std::same_as<T, float>) return "f";
    return std::same_as<T, bool> ? "B" : std::same_as<T, double> ? "d" : "v";
  }
}

/// `INGOT_METAL_CHECK_TYPES=1` compares each call with the types that its method declares.
bool should_check_types();
void check_types(Id receiver_class, Selector selector, std::string_view name,
                 std::string_view ours);
[[noreturn]] void refuse_nil(std::string_view name);

template <class Signature>
class Method;

/// A selector and its types. An `Object` result is owned, whichever of Cocoa's rules applies to it.
template <class Result, class... Parameters>
class Method<Result(Parameters...)> {
 public:
  constexpr explicit Method(const char* name) : name_(name), returns_owned_(is_owning(name)) {}

  [[nodiscard]] Selector selector() const {
    Selector known = selector_.load(std::memory_order_acquire);
    if (known == nullptr) selector_.store(known = runtime().selector(name_));
    return known;
  }

  /// The thread must have a `Pool`. An initializer takes over the receiver's reference.
  Result operator()(Id receiver, Parameters... arguments) const {
    if (receiver == nullptr) refuse_nil(name_);
    Id receiver_class = runtime().class_of(receiver);
    if (should_check_types()) {
      const std::string parameters = (std::string("@:") += ... += type_code<Parameters>());
      check_types(receiver_class, selector(), name_, std::string(type_code<Result>()) + parameters);
    }
    using Raw = std::conditional_t<std::same_as<Result, Object>, Id, Result>;
    const auto call = reinterpret_cast<Raw (*)(Id, Selector, Parameters...)>(
        runtime().implementation(receiver_class, selector()));
    if constexpr (std::same_as<Result, Object>) {
      Id result = call(receiver, selector(), arguments...);
      return returns_owned_ ? Object::adopt(result) : Object::retain(result);
    } else {
      return call(receiver, selector(), arguments...);
    }
  }

 private:
  static constexpr bool is_owning(std::string_view name) {
    return name.starts_with("new") || name.starts_with("init") || name == "alloc";
  }

  const char* name_;
  bool returns_owned_;
  mutable std::atomic<Selector> selector_ = nullptr;
};

}  // namespace ingot::backend::metal
