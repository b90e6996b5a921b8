// Exchanges arrays with other libraries, without copying. See docs/interop.md.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

// <dlpack/dlpack.h> defines these.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ingot {

/// Views a tensor on the stream's device. Its elements must be ready for work that is enqueued on
/// `stream` from now on; other streams then follow by themselves.
///
/// This takes ownership, even if it throws. The deleter runs once the last view and all work on it
/// are gone, inside some later call. Throws `device_mismatch`, `unsupported_dtype` or
/// `unsupported_version`.
INGOT_API Array from_dlpack(const Stream& stream, DLManagedTensorVersioned* tensor);
INGOT_API Array from_dlpack(const Stream& stream, DLManagedTensor* tensor);

/// As `consumer_stream`, asks for no ordering at all.
inline constexpr std::intptr_t kUnorderedConsumer = -1;

/// Lends the elements until the result's deleter is called. Work on them so far is finished when
/// this returns, unless the array is on an NVIDIA GPU and `consumer_stream` gives the `CUstream`
/// that is to wait for it instead.
[[nodiscard]] INGOT_API DLManagedTensorVersioned* to_dlpack(
    const Array& array, std::optional<std::intptr_t> consumer_stream = std::nullopt);
/// For consumers older than DLPack 1.0. They cannot be told not to write, so a read-only array
/// throws `read_only`.
[[nodiscard]] INGOT_API DLManagedTensor* to_legacy_dlpack(
    const Array& array, std::optional<std::intptr_t> consumer_stream = std::nullopt);

}  // namespace ingot
