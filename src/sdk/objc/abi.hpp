// The records that Clang emits for classes under Apple's ABI, and what the runtime adds to them.
#pragma once

#include <objc/runtime.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

struct objc_method {
  SEL name;
  const char* types;
  IMP code;
};

namespace ingot::objc {

template <class Entry>
struct RecordList {
  std::uint32_t entry_bytes;
  std::uint32_t count;
};

template <class Entry>
std::span<Entry> entries_of(RecordList<Entry>* list) {
  if (list == nullptr) return {};
  return {reinterpret_cast<Entry*>(list + 1), list->count};
}

struct Variable {
  std::int32_t* offset;  ///< On x86-64, the low half of it.
  const char* name;
  const char* type;
  std::uint32_t log_alignment;
  std::uint32_t bytes;
};

struct ProtocolRecord;

struct ProtocolList {
  std::size_t count;
};

struct ProtocolRecord {
  Class isa;  ///< Null.
  const char* name;
  const ProtocolList* adopted;
};

inline std::span<const ProtocolRecord* const> entries_of(const ProtocolList* list) {
  if (list == nullptr) return {};
  return {reinterpret_cast<const ProtocolRecord* const*>(list + 1), list->count};
}

struct ClassRecord {
  static constexpr std::uint32_t kIsMeta = 1;

  std::uint32_t flags;
  std::uint32_t instance_start;
  std::uint32_t instance_bytes;
  const void* variable_layout;
  const char* name;
  RecordList<objc_method>* methods;
  const ProtocolList* protocols;
  RecordList<Variable>* variables;
};

struct CategoryRecord {
  const char* name;
  Class extended;
  RecordList<objc_method>* instance_methods;
  RecordList<objc_method>* class_methods;
  const ProtocolList* protocols;
};

/// The head of a table of all of a class's methods, which `objc_msgSend` probes linearly from the
/// selector's address. A table never changes, and always has an empty entry.
struct MethodTable {
  struct Entry {
    SEL selector;
    IMP code;
  };

  std::uintptr_t offset_mask;
  std::uintptr_t unused;
};

struct ClassState {
  Class instances = nullptr;          ///< For a metaclass, the class that it is of.
  std::vector<objc_method*> methods;  ///< A later one replaces an earlier one.
  std::vector<const ProtocolRecord*> protocols;
  std::size_t instance_bytes = 0;
  /// Of the C++ and ARC variables that this class itself declares.
  id (*construct)(id, SEL) = nullptr;
  void (*destroy)(id, SEL) = nullptr;
  /// `retain` and `release` are known to be the root's, so they need not be sent.
  std::atomic<bool> has_plain_counts = false;

  std::recursive_mutex initializing;
  bool has_begun_initializing = false;
  std::atomic<bool> is_initialized = false;
};

}  // namespace ingot::objc

struct objc_class : objc_object {
  Class superclass;
  std::atomic<const ingot::objc::MethodTable*> table;
  ingot::objc::ClassState* state;  ///< Null until the class is loaded.
  const ingot::objc::ClassRecord* record;
};
