// libdispatch is the one for Linux, whatever the rest of the program takes the system for.
#pragma once

// As on a Mac, Objective-C sees its queues, semaphores and the like as objects, which ARC manages.
#ifdef __OBJC__
#define OS_OBJECT_HAVE_OBJC_SUPPORT 1
#endif

#pragma push_macro("TARGET_OS_MAC")
#pragma push_macro("__APPLE__")
#undef __APPLE__
#undef TARGET_OS_MAC
#define TARGET_OS_MAC 0
#include_next <dispatch/dispatch.h>
#pragma pop_macro("__APPLE__")
#pragma pop_macro("TARGET_OS_MAC")

/// Its functions take these values, but leave their names to the system.
typedef enum {
  QOS_CLASS_UNSPECIFIED = 0,
  QOS_CLASS_BACKGROUND = 9,
  QOS_CLASS_UTILITY = 17,
  QOS_CLASS_DEFAULT = 21,
  QOS_CLASS_USER_INITIATED = 25,
  QOS_CLASS_USER_INTERACTIVE = 33,
} qos_class_t;

/// Programs wait on semaphores for completion handlers. This spins for a moment while one is due.
__BEGIN_DECLS
DISPATCH_EXPORT intptr_t ingot_semaphore_wait(dispatch_semaphore_t semaphore,
                                              dispatch_time_t timeout);
__END_DECLS
#define dispatch_semaphore_wait(semaphore, timeout) ingot_semaphore_wait(semaphore, timeout)
