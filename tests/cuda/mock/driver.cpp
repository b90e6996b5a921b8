#include "backends/cuda/driver.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "mock.hpp"

namespace {

using namespace ingot::backend::cuda;

constexpr Result kInvalidValue{1};
constexpr Result kCaptureUnsupported{900};

struct Allocation {
  std::size_t bytes;
  Context owner;
  bool is_pooled;
  long serial;  ///< Tells it from an earlier one at the same address.
};

struct UserObject {
  void* pointer;
  void (*destroy)(void*);
};

struct Graph {
  std::vector<std::function<bool(std::vector<float>&)>> nodes;
  std::vector<UserObject*> objects;
};

struct Stream {
  CaptureStatus status = CaptureStatus::none;
  Graph graph = {};
  NodeHandle latest = nullptr;
};

struct World {
  std::recursive_mutex mutex;
  std::map<DevicePointer, Allocation> allocations;
  std::set<std::uintptr_t> modules;
  long serials = 0;
  cuda_mock::Activity activity;
};

World& world = *new World;
thread_local Context current = nullptr;

void* on_host(DevicePointer address) { return reinterpret_cast<void*>(address); }

/// Nothing for host memory.
std::optional<std::pair<DevicePointer, Allocation>> find(DevicePointer address) {
  const std::lock_guard lock(world.mutex);
  auto next = world.allocations.upper_bound(address);
  if (next == world.allocations.begin()) return std::nullopt;
  --next;
  return address < next->first + next->second.bytes ? std::optional(*next) : std::nullopt;
}

long serial_of(DevicePointer address) {
  const auto found = find(address);
  return found ? found->second.serial : 0;
}

/// Null unless it is being captured. The default streams have small numbers for handles.
Stream* captured(StreamHandle handle) {
  auto* stream = reinterpret_cast<Stream*>(handle);
  return reinterpret_cast<std::uintptr_t>(handle) > 2 && stream->status != CaptureStatus::none
             ? stream
             : nullptr;
}

Result spoil_if_captured(StreamHandle handle) {
  Stream* stream = captured(handle);
  if (stream == nullptr) return Result::success;
  stream->status = CaptureStatus::invalidated;
  return kCaptureUnsupported;
}

/// A captured node holds addresses, and reads what lies there when it is replayed.
Result enqueue(StreamHandle handle, const std::vector<DevicePointer>& addresses, const auto& work) {
  Stream* stream = captured(handle);
  if (stream == nullptr) {
    const std::lock_guard lock(world.mutex);
    return work(world.activity.values) ? Result::success : kInvalidValue;
  }
  std::vector<long> serials(addresses.size());
  std::ranges::transform(addresses, serials.begin(), serial_of);
  stream->graph.nodes.emplace_back([=](std::vector<float>& values) {
    return std::ranges::equal(addresses, serials, {}, serial_of) && work(values);
  });
  return Result::success;
}

Result copy(DevicePointer to, DevicePointer from, std::size_t bytes, StreamHandle stream) {
  return enqueue(stream, {to, from}, [=](auto& /*values*/) {
    std::memcpy(on_host(to), on_host(from), bytes);
    return true;
  });
}

Result allocate(DevicePointer* address, std::size_t bytes, bool is_pooled) {
  const std::lock_guard lock(world.mutex);
  *address = reinterpret_cast<DevicePointer>(::operator new(bytes, std::align_val_t{512}));
  world.allocations[*address] = {bytes, current, is_pooled, ++world.serials};
  return Result::success;
}

Result release(DevicePointer address) {
  const std::lock_guard lock(world.mutex);
  world.allocations.erase(address);
  ::operator delete(on_host(address), std::align_val_t{512});
  return Result::success;
}

template <class T>
Result answer(T* place, auto value) {
  *place = (T)value;
  return Result::success;
}

}  // namespace

struct cuda_mock::HostStream::State : Stream {};

cuda_mock::HostStream::HostStream() : state_(new State) {}

cuda_mock::HostStream::~HostStream() {
  destroy_graph();
  delete state_;
}

std::uintptr_t cuda_mock::HostStream::handle() const {
  return reinterpret_cast<std::uintptr_t>(state_);
}
void cuda_mock::HostStream::begin_capture() { state_->status = CaptureStatus::active; }

bool cuda_mock::HostStream::end_capture() {
  return std::exchange(state_->status, CaptureStatus::none) == CaptureStatus::active;
}

bool cuda_mock::HostStream::replay() {
  replayed_values.clear();
  return std::ranges::all_of(state_->graph.nodes,
                             [&](const auto& node) { return node(replayed_values); });
}

void cuda_mock::HostStream::destroy_graph() {
  for (const UserObject* object : std::exchange(state_->graph, {}).objects) {
    object->destroy(object->pointer);
    delete object;
  }
}

cuda_mock::Activity cuda_mock::take_activity() { return std::exchange(world.activity, {}); }

std::size_t cuda_mock::loaded_modules() { return world.modules.size(); }

#pragma GCC visibility push(default)
extern "C" {

Result cuDriverGetVersion(int* version) { return answer(version, 13000); }
Result cuDeviceGetCount(int* count) { return answer(count, 2); }
Result cuDeviceGet(DeviceHandle* device, int index) { return answer(device, index); }
Result cuDeviceTotalMem_v2(std::size_t* bytes, DeviceHandle) { return answer(bytes, 1ULL << 32); }
Result cuCtxGetCurrent(Context* context) { return answer(context, current); }
Result cuCtxSetCurrent(Context context) { return answer(&current, context); }

Result cuDevicePrimaryCtxRetain(Context* context, DeviceHandle device) {
  return answer(context, std::uintptr_t(device) + 1);
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute which, DeviceHandle) {
  if (which == DeviceAttribute::compute_capability_major) return answer(value, 8);
  return answer(value, which == DeviceAttribute::compute_capability_minor ? 0 : 1);
}

Result cuMemAlloc_v2(DevicePointer* address, std::size_t bytes) {
  return allocate(address, bytes, false);
}
Result cuMemFree_v2(DevicePointer address) { return release(address); }
Result cuMemFreeAsync(DevicePointer address, StreamHandle) { return release(address); }

Result cuMemAllocFromPoolAsync(DevicePointer* address, std::size_t bytes, PoolHandle,
                               StreamHandle) {
  return allocate(address, bytes, true);
}

Result cuMemcpyAsync(DevicePointer to, DevicePointer from, std::size_t bytes, StreamHandle stream) {
  for (const DevicePointer address : {to, from}) {
    const auto found = find(address);
    if (found && found->second.is_pooled && found->second.owner != current) return kInvalidValue;
  }
  return copy(to, from, bytes, stream);
}

Result cuMemcpyPeerAsync(DevicePointer to, Context to_owner, DevicePointer from, Context from_owner,
                         std::size_t bytes, StreamHandle stream) {
  if (find(to).value().second.owner != to_owner || find(from).value().second.owner != from_owner) {
    return kInvalidValue;
  }
  return copy(to, from, bytes, stream);
}

Result cuMemsetD8Async(DevicePointer to, unsigned char value, std::size_t bytes,
                       StreamHandle stream) {
  return enqueue(stream, {to}, [=](auto& /*values*/) {
    std::memset(on_host(to), value, bytes);
    return true;
  });
}

Result cuStreamCreate(StreamHandle* stream, unsigned) { return answer(stream, new Stream); }
Result cuStreamSynchronize(StreamHandle stream) { return spoil_if_captured(stream); }
Result cuStreamWaitEvent(StreamHandle stream, EventHandle, unsigned) {
  return spoil_if_captured(stream);
}
Result cuEventRecord(EventHandle, StreamHandle stream) { return spoil_if_captured(stream); }

Result cuStreamDestroy_v2(StreamHandle stream) {
  delete reinterpret_cast<Stream*>(stream);
  return Result::success;
}

Result cuStreamIsCapturing(StreamHandle handle, CaptureStatus* status) {
  const Stream* stream = captured(handle);
  return answer(status, stream != nullptr ? stream->status : CaptureStatus::none);
}

/// A node's handle is its number, from 1.
Result cuStreamGetCaptureInfo_v2(StreamHandle handle, CaptureStatus* status, std::uint64_t*,
                                 GraphHandle* graph, const NodeHandle** latest,
                                 std::size_t* count) {
  Stream& stream = *captured(handle);
  if (graph != nullptr) answer(graph, &stream.graph);
  if (latest != nullptr) {
    answer(&stream.latest, stream.graph.nodes.size());
    answer(latest, &stream.latest);
    answer(count, 1);
  }
  return cuStreamIsCapturing(handle, status);
}

Result cuStreamBeginCapture_v2(StreamHandle stream, CaptureMode) {
  return answer(&reinterpret_cast<Stream*>(stream)->status, CaptureStatus::active);
}

Result cuStreamEndCapture(StreamHandle handle, GraphHandle* graph) {
  return answer(graph, new Graph(std::exchange(*captured(handle), {}).graph));
}

Result cuGraphInstantiateWithFlags(ExecutableHandle* executable, GraphHandle graph,
                                   unsigned long long) {
  return answer(executable, new Graph(*reinterpret_cast<Graph*>(graph)));
}

Result cuGraphDestroy(GraphHandle graph) {
  delete reinterpret_cast<Graph*>(graph);
  return Result::success;
}

Result cuGraphExecDestroy(ExecutableHandle executable) {
  return cuGraphDestroy(reinterpret_cast<GraphHandle>(executable));
}

Result cuGraphLaunch(ExecutableHandle executable, StreamHandle stream) {
  if (captured(stream) != nullptr) return spoil_if_captured(stream);
  const std::lock_guard lock(world.mutex);
  ++world.activity.graphs;
  const auto run = [](const auto& node) { return node(world.activity.values); };
  return std::ranges::all_of(reinterpret_cast<Graph*>(executable)->nodes, run) ? Result::success
                                                                               : kInvalidValue;
}

Result cuUserObjectCreate(UserObjectHandle* object, void* pointer, void (*destroy)(void*), unsigned,
                          unsigned) {
  return answer(object, new UserObject{pointer, destroy});
}

Result cuGraphRetainUserObject(GraphHandle graph, UserObjectHandle object, unsigned, unsigned) {
  reinterpret_cast<Graph*>(graph)->objects.push_back(reinterpret_cast<UserObject*>(object));
  return Result::success;
}

Result cuModuleLoadDataEx(ModuleHandle* module, const void*, unsigned, JitOption*, void**) {
  const std::lock_guard lock(world.mutex);
  return answer(module, *world.modules.insert(++world.serials).first);
}

Result cuModuleUnload(ModuleHandle module) {
  const std::lock_guard lock(world.mutex);
  world.modules.erase(reinterpret_cast<std::uintptr_t>(module));
  return Result::success;
}

Result cuFuncSetAttribute(FunctionHandle, FunctionAttribute, int) { return Result::success; }

Result cuModuleGetFunction(FunctionHandle* function, ModuleHandle module, const char*) {
  return answer(function, module);
}

/// A kernel's addresses are those of the first words of its parameter that lie in an allocation.
Result cuLaunchKernel(FunctionHandle function, unsigned, unsigned, unsigned, unsigned, unsigned,
                      unsigned, unsigned, StreamHandle stream, void** parameters, void**) {
  constexpr std::size_t kWords = 10;
  std::vector<DevicePointer> addresses(kWords);
  std::memcpy(addresses.data(), parameters[0], kWords * sizeof(DevicePointer));
  std::erase_if(addresses, [](DevicePointer word) { return !find(word); });
  return enqueue(stream, addresses, [=](std::vector<float>& values) {
    for (const DevicePointer address : addresses) {
      values.push_back(*static_cast<const float*>(on_host(find(address).value().first)));
    }
    const std::lock_guard lock(world.mutex);
    return world.modules.contains(reinterpret_cast<std::uintptr_t>(function));
  });
}

Result cuLaunchKernelEx(const LaunchConfiguration* configuration, FunctionHandle function,
                        void** parameters, void**) {
  return cuLaunchKernel(function, 0, 0, 0, 0, 0, 0, 0, configuration->stream, parameters, nullptr);
}

Result cuGraphExecKernelNodeSetParams(ExecutableHandle executable, NodeHandle node,
                                      const KernelNode* kernel) {
  Stream stream{.status = CaptureStatus::active};
  cuLaunchKernel(kernel->function, 0, 0, 0, 0, 0, 0, 0, reinterpret_cast<StreamHandle>(&stream),
                 kernel->parameters, nullptr);
  reinterpret_cast<Graph*>(executable)->nodes.at(reinterpret_cast<std::uintptr_t>(node) - 1) =
      stream.graph.nodes.front();
  return Result::success;
}
}
#pragma GCC visibility pop
