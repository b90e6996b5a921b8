#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "backends/backend.hpp"
#include "backends/metal/memory.hpp"
#include "protocol/metal_job.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::metal {

/// Has Apple's compiler build pipelines. Any thread may use it, and provides the `Pool`.
class Compiler {
 public:
  explicit Compiler(Id device) : device_(device) {}

  /// Throws `compile_error` with Apple's diagnostics.
  Object build(const protocol::MetalJob& job);

 private:
  struct Entry {
    std::string digest;
    detail::Lazy<Object> library;
  };

  Object library_for(const protocol::MetalJob& job);

  Id device_;
  std::mutex mutex_;
  /// Metal compiles whole sources, so a source's kernels share one. The latest used comes first.
  std::list<std::shared_ptr<Entry>> libraries_;
};

class Pipeline final : public Kernel {
 public:
  Pipeline(Compiler& compiler, const protocol::Program& program);

  [[nodiscard]] std::uint32_t max_threads() const override { return max_threads_; }
  /// Takes the argument block apart into the encoder's bindings, and dispatches.
  void encode(Id compute_encoder, const Launch& launch, const Memory& memory) const;

 private:
  struct Field {
    Count index;
    std::uint32_t offset;
    std::uint32_t inline_bytes = 0;  ///< 0 for an address.
  };

  Object state_;
  std::uint32_t max_threads_ = 0;
  std::vector<Field> buffers_;
  std::vector<Field> threadgroup_buffers_;  ///< In the order of their offsets.
};

}  // namespace ingot::backend::metal
