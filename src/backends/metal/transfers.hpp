#pragma once

#include "backends/metal/pipeline.hpp"

namespace ingot::backend::metal {

/// Kernels for the copies and fills that are not of whole words. Callers provide the `Pool`.
class Transfers {
 public:
  explicit Transfers(Compiler& compiler) : compiler_(compiler) {}

  void copy(Id compute_encoder, Place to, Place from, std::size_t bytes);
  void fill(Id compute_encoder, Place to, std::byte value, std::size_t bytes);

 private:
  void dispatch(Id compute_encoder, Place to, std::uint64_t source_step, std::size_t bytes);

  Compiler& compiler_;
  detail::Lazy<Object> pipeline_;
};

}  // namespace ingot::backend::metal
