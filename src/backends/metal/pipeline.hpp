#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "backends/backend.hpp"
#include "backends/metal/memory.hpp"
#include "backends/metal/textures.hpp"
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
  /// Sets the encoder's bindings, and dispatches. `textures` has one for each argument with a
  /// texture.
  void encode(Id compute_encoder, const Launch& launch, const Memory& memory, Samplers& samplers,
              std::span<const MetalTexture* const> textures) const;

 private:
  Object state_;
  std::uint32_t max_threads_ = 0;
};

}  // namespace ingot::backend::metal
