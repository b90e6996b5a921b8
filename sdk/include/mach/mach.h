// Whole pages of memory, as programs get them for buffers with no copy.
#pragma once

#include <mach/mach_time.h>
#include <mach/vm_page_size.h>

typedef int kern_return_t;
typedef unsigned mach_port_t, vm_map_t, task_id_token_t;
typedef uintptr_t vm_address_t;

#define KERN_SUCCESS 0
#define KERN_NO_SPACE 3
#define KERN_INVALID_ARGUMENT 4
#define VM_FLAGS_ANYWHERE 1
#define mach_task_self() ((mach_port_t)0)

OBJC_EXPORT kern_return_t vm_allocate(vm_map_t task, vm_address_t* address, vm_size_t bytes,
                                      int flags);
OBJC_EXPORT kern_return_t vm_deallocate(vm_map_t task, vm_address_t address, vm_size_t bytes);
