// What a back end provides: allocate, copy, load, launch, signal and wait. Validation, caching and
// ordering between streams live above it. Failures are thrown as `ingot::Error`.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

namespace ingot::backend {

using Address = std::uintptr_t;

/// Every back end takes an argument block of this size, which is also CUDA's portable limit.
inline constexpr std::size_t kMaxArgumentBlockBytes = 4096;

struct AttentionProblem;
class Device;
struct MatmulProblem;
class Routine;
struct Texture;

/// The base of objects that are owned through a pointer to their interface.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// Loaded code. It must outlive its launches.
class Kernel : public Interface {
 public:
  /// In a threadgroup, as far as only the device's own compiler can tell.
  [[nodiscard]] virtual std::uint32_t max_threads() const {
    return protocol::kMaxThreadsPerThreadgroup;
  }

  bool is_hosted = false;  ///< It is a `cpu::HostedKernel`.
};

/// A point in a queue. Any thread may use it, also after the queue is gone.
class Marker : public Interface {
 public:
  [[nodiscard]] virtual bool reached() const = 0;
  virtual void wait() const = 0;
  /// Whether it is reached within that time. The caller runs no work meanwhile.
  [[nodiscard]] virtual bool wait_for(std::chrono::milliseconds timeout) const = 0;
  /// Both markers must be timed, reached and from one device.
  [[nodiscard]] virtual std::chrono::duration<double> since(const Marker& start) const = 0;
  /// Ends a kernel that holds its queue up, if the device can do that, and gives its name.
  [[nodiscard]] virtual std::optional<std::string> interrupt() const { return std::nullopt; }
};

enum class Timing : std::uint8_t { untimed, timed };

struct Location {
  Device* device;
  Address address;
};

/// The elements of an array that has gaps between them.
struct StridedView {
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;
  std::size_t element_bytes;
};

/// Takes what checked code finds, or does.
class Observer : public Interface {};

struct BoundArgument {
  enum class Kind : std::uint8_t {
    buffer,  ///< A null one has the address 0, and so may an empty one.
    bytes,   ///< They lie in the argument block.
    threadgroup_memory,
    texture,
    sampler,  ///< Its bits stand in the address.
    tensor,
    indirect,  ///< Memory or a texture that the kernel reaches through another argument.
  };

  Kind kind;
  bool is_written = false;
  /// Null for an indirect one. It says where the argument's fields lie in the block.
  const protocol::Binding* binding = nullptr;
  std::uint32_t position = 0;  ///< Of the binding, among the program's.
  Address address = 0;
  std::size_t size = 0;   ///< The bytes that are bound, from the address on.
  std::size_t below = 0;  ///< Before it, which negative strides reach.
  /// How far the storage reaches on each side of the address. A kernel may touch all of that.
  std::size_t storage_below = 0;
  std::size_t storage_above = 0;
  const Texture* texture = nullptr;
  const StridedView* view = nullptr;  ///< Only checked code is told.
  Observer* writes = nullptr;  ///< Likewise: a `sanitizer::WrittenBytes`, if the storage has one.
};

/// One launch with all its arguments, whether it is direct, replayed or checked. What it points to
/// lasts only until `Queue::launch` returns, but for the kernel and the bindings.
struct Launch {
  const Kernel& kernel;
  const protocol::Geometry& geometry;
  std::span<const BoundArgument> arguments;
  std::span<const std::byte> argument_block;  ///< Those arguments, as generated code takes them.
  std::uint32_t dynamic_threadgroup_bytes;
  std::shared_ptr<Observer> observer = {};
};

/// Runs work in order. One thread at a time may enqueue; any thread may synchronize.
class Queue : public Interface {
 public:
  virtual void launch(const Launch& launch) = 0;
  /// `source` may be freed when this returns.
  virtual void upload(Address destination, std::span<const std::byte> source) = 0;
  /// `destination` is filled once the queue has been synchronized.
  virtual void download(std::span<std::byte> destination, Address source) = 0;
  /// At least one side is on this queue's device.
  virtual void copy(Location destination, Location source, std::size_t bytes) = 0;
  virtual void fill(Address destination, std::byte value, std::size_t bytes) = 0;

  /// Between these, which nest, the queue may hold launches back until it is given other work.
  virtual void begin_run() {}
  virtual void end_run() {}
  /// There, the next launch need not wait for the last, nor for those that the last need not.
  virtual void overlap_next_launch() {}

  virtual std::shared_ptr<Marker> signal(Timing timing) = 0;
  /// Holds back later work until `marker`, which may be any back end's, is reached.
  virtual void wait(std::shared_ptr<Marker> marker) = 0;
  /// Waits for what is enqueued, and throws if any of it failed.
  virtual void synchronize() = 0;
  /// Throws, once, if work that has finished failed. It does not wait.
  virtual void rethrow_failure() = 0;

  [[nodiscard]] virtual std::uintptr_t native_handle() const noexcept = 0;
  /// It takes no lock and calls no driver, so that a forked child can ask it.
  [[nodiscard]] virtual bool is_known_idle() const { return false; }

  /// Whether the host is recording the queue's work into a graph, as by CUDA's stream capture.
  /// Uploads, markers and `synchronize` then throw `invalid_operation`, and `wait` blocks the host.
  [[nodiscard]] virtual bool is_captured() const { return false; }
  /// Keeps `held` for as long as that graph can run.
  virtual void attach_to_graph(const std::shared_ptr<const void>& /*held*/) {}
};

/// Work that was enqueued once, and runs again for the cost of one launch.
class Recording : public Interface {
 public:
  virtual void replay(Queue& queue) const = 0;
};

/// What a device is good at. Operations choose their schedules by it, and the defaults are a GPU's.
struct Strengths {
  /// It hides latency with many resident threads, which share work cheaply at barriers. Otherwise
  /// a few threads that each walk a long run through the cache do better.
  bool many_threads = true;
  /// It reaches its bandwidth only when each thread moves 16 bytes at once.
  bool wide_accesses = true;
  /// It multiplies tiles of 16-bit floats faster than tiles of floats.
  bool narrow_products = true;
  /// Four SIMD-groups multiply as one, from a workspace of far more threadgroup memory than Metal
  /// has.
  bool warpgroups = false;
  /// A lane multiplies two pairs of bfloats as fast as one pair of floats.
  bool pair_products = false;
  /// A SIMD-group multiplies 32 x 32 pairs of bfloats in a unit for that, as Intel's AMX is.
  bool matrix_unit = false;
};

/// Any thread may call these.
class Device : public Interface {
 public:
  [[nodiscard]] virtual std::string description() const = 0;
  /// 0 if unknown.
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// The CPU's threads or the GPU's multiprocessors, among which threadgroups are shared.
  [[nodiscard]] virtual int processor_count() const { return 1; }
  [[nodiscard]] virtual Strengths strengths() const { return {}; }
  /// Whether a kernel may use an argument that is bound to null, if only to compare it.
  [[nodiscard]] virtual bool takes_null_buffers() const { return true; }

  /// At least 128-byte aligned; 0 if the device is full.
  virtual Address allocate(std::size_t bytes) = 0;
  virtual void release(Address address, std::size_t bytes) noexcept = 0;
  /// Copies between this device and host memory, outside any queue, and waits.
  virtual void copy_now(Location destination, Location source, std::size_t bytes) = 0;
  /// What the device's own API calls the memory at that offset of a block.
  [[nodiscard]] virtual std::uintptr_t native_buffer(Address block, std::size_t offset) const {
    return block + offset;
  }
  /// Sets `texture.native`, if the device has its own kind of object for the texels at that
  /// address.
  virtual void adopt_texture(Texture& /*texture*/, Address /*texels*/) {}
  /// What stands for a sampler in an argument buffer.
  virtual std::uint64_t sampler_id(std::uint64_t bits) { return bits; }
  /// False if the device has no such limit.
  virtual bool set_wired_limit(std::size_t /*bytes*/) { return false; }

  virtual std::unique_ptr<Queue> new_queue() = 0;
  // These two are for devices on which other libraries have queues too. Others return null.
  /// Enqueues on such a queue, which it does not own.
  virtual std::unique_ptr<Queue> adopt_queue(std::uintptr_t /*native_handle*/) { return nullptr; }
  /// Good only for `signal`, whose marker follows all the work of every library so far.
  virtual std::unique_ptr<Queue> new_outside_queue() { return nullptr; }

  /// Drops what was attached to graphs that the host has since destroyed.
  virtual void release_destroyed_graphs() noexcept {}

  /// Recording is optional. The work may launch, fill and copy within the device. It can be
  /// replayed only on `player`.
  [[nodiscard]] virtual bool can_record() const { return false; }
  virtual std::unique_ptr<Recording> record(const Queue& /*player*/,
                                            const std::function<void(Queue&)>& /*work*/) {
    return nullptr;
  }

  /// What to ask the compiler for, less what depends on a launch.
  [[nodiscard]] virtual protocol::Target target() const = 0;
  [[nodiscard]] virtual protocol::LaunchShape launch_shape(
      const protocol::Geometry& geometry) const = 0;
  virtual std::unique_ptr<Kernel> load(const protocol::Program& program) = 0;

  /// Null if no vendor's library is there that takes the problem.
  virtual std::shared_ptr<const Routine> plan_matmul(const MatmulProblem& /*problem*/) {
    return nullptr;
  }
  /// Likewise. The device remembers its answers.
  virtual std::shared_ptr<const Routine> plan_attention(const AttentionProblem& /*problem*/) {
    return nullptr;
  }
};

struct Gpu {
  std::unique_ptr<Device> device;
  std::string problem;  ///< Why it cannot be used; empty if it can.
};

/// The dispatch layer keeps this below 2^62.
inline std::uint64_t threadgroup_count(const protocol::Geometry& geometry) {
  const auto& [x, y, z] = geometry.threadgroups;
  return std::uint64_t{x} * y * z;
}

inline std::uint32_t threads_per_threadgroup(const protocol::Geometry& geometry) {
  const auto& [x, y, z] = geometry.threadgroup;
  return x * y * z;
}

}  // namespace ingot::backend
