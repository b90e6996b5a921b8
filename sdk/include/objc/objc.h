// The basic types of Objective-C, with the ABI that Clang has for Apple's runtime.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OBJC_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define OBJC_EXPORT extern __attribute__((visibility("default")))
#endif

typedef struct objc_class* Class;
struct objc_object {
#ifdef __OBJC__
  __unsafe_unretained
#endif
      Class isa;
};
typedef struct objc_object* id;
typedef struct objc_selector* SEL;
typedef void (*IMP)(void);
typedef bool BOOL;

#ifdef __OBJC__
#define YES __objc_yes
#define NO __objc_no
#else
#define YES true
#define NO false
#endif

#ifdef __cplusplus
#define nil nullptr
#else
#define nil ((void*)0)
#endif
#define Nil nil

typedef long NSInteger;
typedef unsigned long NSUInteger;

/// The sections in which Clang describes the Objective-C of one program or shared library.
struct ingot_objc_image {
  void *selectors, *selectors_end;
  void *classes, *classes_end;
  void *categories, *categories_end;
};

OBJC_EXPORT void ingot_objc_load_image(const struct ingot_objc_image* image);

#ifdef __OBJC__
// No loader on Linux tells the runtime of those sections, so each file does as it is loaded.
#define INGOT_OBJC_BOUND(name) extern char name[] __attribute__((weak, visibility("hidden")))
INGOT_OBJC_BOUND(__start_objc_selrefs);
INGOT_OBJC_BOUND(__stop_objc_selrefs);
INGOT_OBJC_BOUND(__start_objc_classlist);
INGOT_OBJC_BOUND(__stop_objc_classlist);
INGOT_OBJC_BOUND(__start_objc_catlist);
INGOT_OBJC_BOUND(__stop_objc_catlist);
#undef INGOT_OBJC_BOUND

__attribute__((constructor(101))) static void ingot_objc_load_this_image(void) {
  const struct ingot_objc_image image = {__start_objc_selrefs,   __stop_objc_selrefs,
                                         __start_objc_classlist, __stop_objc_classlist,
                                         __start_objc_catlist,   __stop_objc_catlist};
  ingot_objc_load_image(&image);
}
#endif
