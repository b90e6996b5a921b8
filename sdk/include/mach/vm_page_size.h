#pragma once

#include <objc/objc.h>

typedef uintptr_t vm_size_t;

OBJC_EXPORT vm_size_t vm_page_size;
