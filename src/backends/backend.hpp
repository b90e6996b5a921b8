// What a back end provides: allocate, copy, load, launch, signal and wait. Validation, caching and
// ordering between streams live above it. Failures are thrown as `ingot::Error`.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "protocol/messages.hpp"

namespace ingot::backend {

using Address = std::uintptr_t;

/// Every back end takes an argument block of this size, which is also CUDA's portable limit.
inline constexpr std::size_t kMaxArgumentBlockBytes = 4096;

struct AttentionProblem;
class Device;
struct MatmulProblem;
class Routine;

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
};

enum class Timing : std::uint8_t { untimed, timed };

struct Location {
  Device* device;
  Address address;
};

struct Launch {
  const Kernel& kernel;
  const protocol::Geometry& geometry;
  std::span<const std::byte> argument_block;  ///< Copied before `Queue::launch` returns.
  std::uint32_t dynamic_threadgroup_bytes;
  /// In each block that the kernel reaches by an address inside an argument.
  std::span<const Address> indirect = {};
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

  virtual std::shared_ptr<Marker> signal(Timing timing) = 0;
  /// Holds back later work until `marker`, which may be any back end's, is reached.
  virtual void wait(std::shared_ptr<Marker> marker) = 0;
  /// Waits for what is enqueued, and throws if any of it failed.
  virtual void synchronize() = 0;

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

/// Any thread may call these.
class Device : public Interface {
 public:
  [[nodiscard]] virtual std::string description() const = 0;
  /// 0 if unknown.
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// The CPU's threads or the GPU's multiprocessors, among which threadgroups are shared.
  [[nodiscard]] virtual int processor_count() const { return 1; }

  /// At least 128-byte aligned; 0 if the device is full.
  virtual Address allocate(std::size_t bytes) = 0;
  virtual void release(Address address, std::size_t bytes) noexcept = 0;
  /// Copies between this device and host memory, outside any queue, and waits.
  virtual void copy_now(Location destination, Location source, std::size_t bytes) = 0;
  /// What the device's own API calls the memory at that offset of a block.
  [[nodiscard]] virtual std::uintptr_t native_buffer(Address block, std::size_t offset) const {
    return block + offset;
  }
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
