// The host's copy of a shared buffer whose bytes are on a device, and two ways to keep it in step.
// Every caller holds the mirrors' lock.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ingot/buffer.hpp"
#include "ingot/stream.hpp"
#include "sdk/metal/guards.hpp"
#include "sdk/metal/host_accesses.hpp"

namespace ingot::sdk {

class Mirror {
 public:
  explicit Mirror(Buffer buffer) : buffer_(std::move(buffer)) {}
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  virtual ~Mirror() = default;

  [[nodiscard]] std::byte* host() const { return host_; }
  /// Sends the device what the host has changed. Launches of one batch pass the same number.
  virtual void upload(const Stream& stream, std::uint64_t batch) = 0;
  virtual void note_device_write() = 0;
  /// Brings the whole copy up to date, and lets anything access it.
  virtual void open() {}

 protected:
  Buffer buffer_;
  std::byte* host_ = nullptr;
};

/// Finds the host's writes by comparing with a second copy, and is given the device's as each batch
/// ends. The cost is that of the whole buffer, at every use.
class ComparedMirror final : public Mirror {
 public:
  /// Over memory of its own. The device's bytes are read unless they are known to be zero.
  ComparedMirror(Buffer buffer, bool is_blank);
  /// Over the program's memory, which the stream gets in full.
  ComparedMirror(Buffer buffer, std::byte* host, const Stream& stream);

  void upload(const Stream& stream, std::uint64_t batch) override;
  void note_device_write() override { ++device_writes_; }
  [[nodiscard]] std::uint64_t device_writes() const { return device_writes_; }
  /// `bytes` are the device's after that many of its writes.
  void merge(std::span<const std::byte> bytes, std::uint64_t writes);

 private:
  std::unique_ptr<std::byte, void (*)(void*)> own_{nullptr, std::free};
  std::vector<std::byte> agreed_;  ///< What both sides last had.
  std::uint64_t device_writes_ = 0;
  std::uint64_t merged_writes_ = 0;
  std::uint64_t compared_in_ = 0;
};

/// Protects the pages, and moves a chunk when the host faults on it. What the host leaves alone
/// costs nothing.
class GuardedMirror final : public Mirror, private Guarded {
 public:
  GuardedMirror(Buffer buffer, bool is_blank, HostAccesses& watcher);
  /// Over whole pages of the program's, which the device may only read.
  GuardedMirror(Buffer buffer, std::byte* host, HostAccesses& watcher);
  ~GuardedMirror() override;

  void upload(const Stream& stream, std::uint64_t batch) override;
  void note_device_write() override;
  void open() override;

 private:
  /// In the order of what the host may do: nothing, read, or write too.
  enum class State : std::uint8_t { stale, clean, dirty };

  bool admit(std::size_t offset, std::size_t bytes, bool writes) override;
  bool raise(std::size_t first, std::size_t end, State least);
  bool set_state(std::size_t first, std::size_t end, State state);
  /// Calls `visit(first, end)` for each run of chunks in that state.
  void for_each_run(std::size_t first, std::size_t end, State state, const auto& visit);
  [[nodiscard]] std::span<std::byte> unguarded(std::size_t first, std::size_t end) const;

  HostAccesses& watcher_;
  std::size_t mapped_bytes_;
  std::size_t chunk_bytes_;
  std::vector<State> states_;
  /// The same pages with no protection, so that no thread sees a chunk that is half filled.
  std::byte* back_door_ = nullptr;
  bool may_be_dirty_ = false;
  bool is_all_stale_ = false;
};

}  // namespace ingot::sdk
