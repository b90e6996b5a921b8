// Work that the host captures from a stream into a graph of its own, as `torch.cuda.graph` does.
// The host replays it without telling Ingot, so the graph has to own its code and all its memory.
#pragma once

#include <memory>
#include <span>

#include "runtime/command.hpp"

namespace ingot::detail {

/// Takes the stream's work whenever the stream is being captured.
std::unique_ptr<Recorder> make_capture_recorder(const StreamState& stream);

/// Copies at once and outside every stream, since a captured upload would read `bytes` at a replay.
std::shared_ptr<Storage> upload_beside_capture(DeviceState& device,
                                               std::span<const std::byte> bytes);

}  // namespace ingot::detail
