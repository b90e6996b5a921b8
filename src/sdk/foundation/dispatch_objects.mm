// Makes libdispatch's queues, semaphores and data answer messages, as they do on a Mac. The library
// for Linux knows no Objective-C: its objects start with a pointer to a table of its own.
#include <link.h>

#include <span>

#include "sdk/foundation/support.hpp"
#include "sdk/objc/runtime.hpp"

namespace objc = ingot::objc;

// The library calls these around the work on its threads.
extern "C" void* (*_dispatch_begin_NSAutoReleasePool)();
extern "C" void (*_dispatch_end_NSAutoReleasePool)(void*);

namespace {

/// Those tables lie in one segment of the library, which the main queue's gives away.
int find_tables(dl_phdr_info* image, std::size_t /*size*/, void* cls) {
  const auto table = *reinterpret_cast<const std::uintptr_t*>(dispatch_get_main_queue());
  for (const ElfW(Phdr) & segment : std::span(image->dlpi_phdr, image->dlpi_phnum)) {
    const objc::ForeignClasses tables{image->dlpi_addr + segment.p_vaddr, segment.p_memsz,
                                      static_cast<Class>(cls)};
    if (segment.p_type == PT_LOAD && tables.contain(table)) {
      objc::ingot_objc_foreign_classes = tables;
      return 1;
    }
  }
  return 0;
}

}  // namespace

@interface OS_dispatch_object : NSObject <OS_dispatch_object>
@end

@implementation OS_dispatch_object

+ (void)load {
  dl_iterate_phdr(find_tables, self);
  _dispatch_begin_NSAutoReleasePool = objc::objc_autoreleasePoolPush;
  _dispatch_end_NSAutoReleasePool = objc::objc_autoreleasePoolPop;
}

// The parentheses avoid macros that would send these very messages.
- (instancetype)retain {
  (dispatch_retain)(self);
  return self;
}

- (oneway void)release {
  (dispatch_release)(self);
}

/// The library does not tell its count.
- (NSUInteger)retainCount {
  return 1;
}

@end
