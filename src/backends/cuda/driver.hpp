// The part of NVIDIA's driver API that Ingot calls. It is declared here and loaded at run time, so
// neither building nor starting needs CUDA.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "backends/exit_gate.hpp"

namespace ingot::backend::cuda {

using DeviceHandle = int;
using DevicePointer = unsigned long long;
using Context = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using LinkHandle = struct OpaqueLink*;
using FunctionHandle = struct OpaqueFunction*;
using PoolHandle = struct OpaquePool*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using ExecutableHandle = struct OpaqueExecutable*;
using UserObjectHandle = struct OpaqueUserObject*;

enum class Result : int {
  success = 0,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  device_unavailable = 46,
  invalid_ptx = 218,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  failed_assertion = 710,
  stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_program_counter = 718,
  launch_failed = 719,
  not_supported = 801,
};

enum class DeviceAttribute : int {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  has_memory_pools = 115,
};

enum class CaptureMode : int { relaxed = 2 };
enum class CaptureStatus : int { none = 0, active = 1, invalidated = 2 };
enum class PointerAttribute : int { memory_type = 2 };
enum class JitOption : int {
  error_log_buffer = 5,
  error_log_buffer_bytes = 6,
  generate_line_info = 13
};
enum class FunctionAttribute : int { most_dynamic_shared_bytes = 8 };
enum class LinkInput : int { ptx = 1 };

struct PoolProperties {
  int allocation_type = 1;  ///< Pinned.
  int handle_types = 0;
  int location_type = 1;  ///< A device.
  int device_index = 0;
  void* security_attributes = nullptr;
  std::array<unsigned char, 64> reserved = {};
};

struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

/// Lets a kernel start as soon as the one before it says so.
inline constexpr LaunchAttribute kStartEarly = {6, {1}};

struct LaunchConfiguration {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  StreamHandle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct KernelNode {
  FunctionHandle function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

/// Names the calling thread's own stream, which waits for none of Ingot's.
inline StreamHandle per_thread_stream() { return reinterpret_cast<StreamHandle>(0x2); }

/// CUDA's default stream, by the name that is not null.
inline StreamHandle legacy_stream() { return reinterpret_cast<StreamHandle>(0x1); }

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kHostMemoryMapped = 2;
inline constexpr unsigned kUserObjectNoDestructorSync = 1;
inline constexpr unsigned kGraphUserObjectMove = 1;

// Each row gives our name, the driver's symbol and the parameters.
#define INGOT_CUDA_SYMBOLS(X)                                                                      \
  X(init, cuInit, unsigned)                                                                        \
  X(driver_version, cuDriverGetVersion, int*)                                                      \
  X(error_name, cuGetErrorName, Result, const char**)                                              \
  X(error_string, cuGetErrorString, Result, const char**)                                          \
  X(device_count, cuDeviceGetCount, int*)                                                          \
  X(device_get, cuDeviceGet, DeviceHandle*, int)                                                   \
  X(device_name, cuDeviceGetName, char*, int, DeviceHandle)                                        \
  X(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, DeviceHandle)                   \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, DeviceHandle)                                \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, Context*, DeviceHandle)                      \
  X(current_context, cuCtxGetCurrent, Context*)                                                    \
  X(set_context, cuCtxSetCurrent, Context)                                                         \
  X(context_synchronize, cuCtxSynchronize, void)                                                   \
  X(allocate, cuMemAlloc_v2, DevicePointer*, std::size_t)                                          \
  X(release, cuMemFree_v2, DevicePointer)                                                          \
  X(host_allocate, cuMemHostAlloc, void**, std::size_t, unsigned)                                  \
  X(host_release, cuMemFreeHost, void*)                                                            \
  X(pool_create, cuMemPoolCreate, PoolHandle*, const PoolProperties*)                              \
  X(pool_allocate, cuMemAllocFromPoolAsync, DevicePointer*, std::size_t, PoolHandle, StreamHandle) \
  X(pool_release, cuMemFreeAsync, DevicePointer, StreamHandle)                                     \
  X(pointer_attributes, cuPointerGetAttributes, unsigned, PointerAttribute*, void**,               \
    DevicePointer)                                                                                 \
  X(copy, cuMemcpyAsync, DevicePointer, DevicePointer, std::size_t, StreamHandle)                  \
  X(copy_between, cuMemcpyPeerAsync, DevicePointer, Context, DevicePointer, Context, std::size_t,  \
    StreamHandle)                                                                                  \
  X(fill, cuMemsetD8Async, DevicePointer, unsigned char, std::size_t, StreamHandle)                \
  X(stream_create, cuStreamCreate, StreamHandle*, unsigned)                                        \
  X(stream_destroy, cuStreamDestroy_v2, StreamHandle)                                              \
  X(stream_query, cuStreamQuery, StreamHandle)                                                     \
  X(stream_synchronize, cuStreamSynchronize, StreamHandle)                                         \
  X(stream_wait, cuStreamWaitEvent, StreamHandle, EventHandle, unsigned)                           \
  X(event_create, cuEventCreate, EventHandle*, unsigned)                                           \
  X(event_destroy, cuEventDestroy_v2, EventHandle)                                                 \
  X(event_record, cuEventRecord, EventHandle, StreamHandle)                                        \
  X(event_query, cuEventQuery, EventHandle)                                                        \
  X(event_synchronize, cuEventSynchronize, EventHandle)                                            \
  X(event_milliseconds, cuEventElapsedTime, float*, EventHandle, EventHandle)                      \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, CaptureMode*)                        \
  X(capture_begin, cuStreamBeginCapture_v2, StreamHandle, CaptureMode)                             \
  X(capture_end, cuStreamEndCapture, StreamHandle, GraphHandle*)                                   \
  X(capture_status, cuStreamIsCapturing, StreamHandle, CaptureStatus*)                             \
  X(capture_graph, cuStreamGetCaptureInfo_v2, StreamHandle, CaptureStatus*, std::uint64_t*,        \
    GraphHandle*, const NodeHandle**, std::size_t*)                                                \
  X(user_object_create, cuUserObjectCreate, UserObjectHandle*, void*, void (*)(void*), unsigned,   \
    unsigned)                                                                                      \
  X(user_object_release, cuUserObjectRelease, UserObjectHandle, unsigned)                          \
  X(graph_retain, cuGraphRetainUserObject, GraphHandle, UserObjectHandle, unsigned, unsigned)      \
  X(graph_instantiate, cuGraphInstantiateWithFlags, ExecutableHandle*, GraphHandle,                \
    unsigned long long)                                                                            \
  X(graph_destroy, cuGraphDestroy, GraphHandle)                                                    \
  X(executable_launch, cuGraphLaunch, ExecutableHandle, StreamHandle)                              \
  X(executable_set_kernel, cuGraphExecKernelNodeSetParams, ExecutableHandle, NodeHandle,           \
    const KernelNode*)                                                                             \
  X(executable_destroy, cuGraphExecDestroy, ExecutableHandle)                                      \
  X(link_create, cuLinkCreate_v2, unsigned, JitOption*, void**, LinkHandle*)                       \
  X(link_add, cuLinkAddData_v2, LinkHandle, LinkInput, const void*, std::size_t, const char*,      \
    unsigned, JitOption*, void**)                                                                  \
  X(link_complete, cuLinkComplete, LinkHandle, void**, std::size_t*)                               \
  X(link_destroy, cuLinkDestroy, LinkHandle)                                                       \
  X(module_load, cuModuleLoadDataEx, ModuleHandle*, const void*, unsigned, JitOption*, void**)     \
  X(module_unload, cuModuleUnload, ModuleHandle)                                                   \
  X(module_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)              \
  X(function_set, cuFuncSetAttribute, FunctionHandle, FunctionAttribute, int)                      \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned,      \
    unsigned, unsigned, StreamHandle, void**, void**)

// Where the driver is too old for these, they answer `not_supported`.
#define INGOT_CUDA_NEWER_SYMBOLS(X)                         \
  X(context_record, cuCtxRecordEvent, Context, EventHandle) \
  X(launch_configured, cuLaunchKernelEx, const LaunchConfiguration*, FunctionHandle, void**, void**)

struct Driver {
#define INGOT_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  INGOT_CUDA_SYMBOLS(INGOT_DECLARE)
  INGOT_CUDA_NEWER_SYMBOLS(INGOT_DECLARE)
#undef INGOT_DECLARE
};

inline constinit ExitGate exit_gate;
/// Null until it is loaded, and in a forked child.
inline constinit std::atomic<const Driver*> loaded_driver = nullptr;
const Driver& find_driver();

/// Loads and initializes the driver at the first call. Throws `device_unavailable`, with the
/// reason. In a forked child, and on other threads once one exits the process, every function of
/// the result only fails.
inline const Driver& driver() {
  const Driver* table = loaded_driver.load(std::memory_order_acquire);
  return table != nullptr && !exit_gate.is_shut() ? *table : find_driver();
}

[[noreturn]] void throw_driver_error(Result result, std::string_view action);

/// `action` completes "cannot ...".
inline void check(Result result, std::string_view action) {
  if (result != Result::success) throw_driver_error(result, action);
}

/// For when a vendor's library fails, whose status would hide that cause. A context must be
/// current.
void check_no_kernel_faulted(std::string_view action);

/// Makes a context current. If the thread had chosen another, as a host that drives several GPUs
/// does, that one is restored afterwards. A failure here is reported by the next driver call.
class ContextScope {
 public:
  explicit ContextScope(Context context) {
    driver().current_context(&previous_);
    if (previous_ == context) {
      previous_ = nullptr;
    } else {
      driver().set_context(context);
    }
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (previous_ != nullptr) driver().set_context(previous_);
  }

 private:
  ExitGate::Visit visit_{exit_gate};
  Context previous_ = nullptr;
};

/// A context's scope for calls that allocate, wait or poll. While any thread of the host records a
/// graph in CUDA's default mode, those fail and spoil the recording, unless their thread opts out.
class RelaxedScope {
 public:
  explicit RelaxedScope(Context context) : context_(context) {
    driver().exchange_capture_mode(&mode_);
  }
  RelaxedScope(const RelaxedScope&) = delete;
  RelaxedScope& operator=(const RelaxedScope&) = delete;
  ~RelaxedScope() { driver().exchange_capture_mode(&mode_); }

 private:
  ContextScope context_;
  CaptureMode mode_ = CaptureMode::relaxed;
};

/// Goes around a call of cuBLASLt or cuDNN, inside a context's scope. Throws where the driver
/// is not to be called.
class VendorCall {
 public:
  VendorCall();
  VendorCall(const VendorCall&) = delete;
  VendorCall& operator=(const VendorCall&) = delete;
  ~VendorCall();
};

}  // namespace ingot::backend::cuda
