// What the runtime's files, and the root class, ask of each other.
#pragma once

#include <objc/message.h>

#include <cstdint>
#include <string>

namespace ingot::objc {

/// An object whose first word points into this range was made by a C library, and is taken for an
/// instance of `cls`. `objc_msgSend` knows this layout.
struct ForeignClasses {
  bool contain(std::uintptr_t address) const { return address - first < bytes; }

  std::uintptr_t first;
  std::uintptr_t bytes;
  Class cls;
};

extern "C" ForeignClasses ingot_objc_foreign_classes;

/// Zeroed, with a count of one and its C++ variables constructed.
id create_instance(Class cls);
void destroy_instance(id object);

void retain_plainly(id object);
void release_plainly(id object);
/// Fails once the object has begun to deallocate.
bool try_to_retain(id object);
NSUInteger retain_count(id object);
/// Whether its memory has a count in front, unlike that of a class, a literal, a block or one of
/// libdispatch's objects.
bool has_plain_counts(id object);
bool is_foreign(id object);
bool is_heap_block(id object);
void add_to_pool(id object);

/// Makes `destroy_instance` clear the object's weak references and associations.
void note_side_data(id object);
void clear_side_data(id object);
/// For every block that is freed, since a block has no room for such a note.
void clear_side_data_of_block(const void* block);

/// Makes the blocks runtime's marker for a kind of block a subclass of `superclass`.
void adopt_block_class(void* marker, Class superclass);
bool is_subclass(Class cls, Class ancestor);

[[noreturn]] void abort_with(const std::string& message);

template <class Result = void, class... Arguments>
Result send(id receiver, SEL selector, Arguments... arguments) {
  return reinterpret_cast<Result (*)(id, SEL, Arguments...)>(objc_msgSend)(receiver, selector,
                                                                           arguments...);
}

/// Clang calls these, but no header declares them.
OBJC_EXPORT id objc_retain(id object);
OBJC_EXPORT void objc_release(id object);
OBJC_EXPORT id objc_autorelease(id object);
OBJC_EXPORT void* objc_autoreleasePoolPush();
OBJC_EXPORT void objc_autoreleasePoolPop(void* token);

}  // namespace ingot::objc

/// The selector of that name, which is looked up once.
#define INGOT_SELECTOR(name)                             \
  [] {                                                   \
    static const auto selector = sel_registerName(name); \
    return selector;                                     \
  }()
