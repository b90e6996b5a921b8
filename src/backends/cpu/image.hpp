#pragma once

#include <atomic>
#include <cstddef>
#include <string>

#include "backends/backend.hpp"
#include "backends/cpu/memory.hpp"

namespace ingot::backend::cpu {

/// A kernel's machine code, mapped and ready to call.
class Image final : public Kernel {
 public:
  struct Import {
    std::string_view symbol;
    Address address;
  };

  /// The code may call the C runtime, and `imports`.
  explicit Image(const protocol::Program& program, std::span<const Import> imports = {});

  /// The parameters are those of `protocol::CpuEntry`.
#ifdef __clang__
  // This check of UBSan's reads a signature from before the code, where nothing may be mapped.
  [[clang::no_sanitize("function")]]
#endif
  void run(const void* arguments, std::uint64_t first, std::uint64_t end, void* scratch,
           bool continues = false) const {
    entry_(arguments, first, end, scratch, continues ? 1 : 0);
  }
  [[nodiscard]] Address start() const { return reinterpret_cast<Address>(pages_.data()); }
  [[nodiscard]] bool holds(Address code) const { return code - start() < pages_.size(); }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As in `protocol::Program`.
  [[nodiscard]] std::uint32_t overflow_offset() const { return overflow_offset_; }

  /// What one kernel thread cost lately, in seconds; negative before the first measurement.
  [[nodiscard]] float thread_cost() const { return thread_cost_.load(std::memory_order_relaxed); }
  void note_thread_cost(float seconds) const {
    thread_cost_.store(seconds, std::memory_order_relaxed);
  }

 private:
  Pages pages_;
  protocol::CpuEntry entry_;
  std::size_t scratch_bytes_;
  std::string name_;
  std::uint32_t overflow_offset_;
  mutable std::atomic<float> thread_cost_ = -1;
};

}  // namespace ingot::backend::cpu
