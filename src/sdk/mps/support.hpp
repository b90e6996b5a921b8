#pragma once

#include <MetalPerformanceShaders/MetalPerformanceShaders.h>

#include "ingot/dtype.hpp"
#include "sdk/metal/objects.hpp"

namespace ingot::sdk {

/// Throws `unsupported_dtype`.
DType dtype_of_mps(MPSDataType type);
MPSDataType to_mps(DType dtype);

/// MPS ends the process for a wrong argument, with or without validation.
decltype(auto) or_refuse(std::string_view method, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse_misuse(fmt::format("{}: {}", method, error.what()));
  }
}

/// Encodes work that reads those buffers, and then writes the last.
void encode_mps(id<MTLCommandBuffer> commands, const std::vector<Place>& places,
                std::function<void(const Stream&)> work);

}  // namespace ingot::sdk
