#include "sdk/metal/batch.hpp"

#include <utility>

#include "ingot/array.hpp"
#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

/// What a batch left in the compared buffers that it wrote. They are gathered on the device, so
/// that reading them takes one transfer, and waits for no later batch.
struct Results {
  struct Part {
    ComparedMirror* mirror;
    std::size_t offset;
    std::size_t bytes;
    std::uint64_t writes;
  };

  void deliver() const {
    if (!gathered) return;
    // The stream for the host's transfers may be waiting for later work.
    thread_local const Stream reader = platform().device.new_stream();
    const std::vector<std::byte> bytes = reader.read_bytes(*gathered);
    const std::lock_guard lock(mirror_mutex());
    for (const Part& part : parts) {
      part.mirror->merge(std::span(bytes).subspan(part.offset, part.bytes), part.writes);
    }
  }

  std::vector<Part> parts;
  std::optional<Buffer> gathered;
};

}  // namespace

Batch::Batch(Stream stream) : stream_(std::move(stream)) {
  if (!platform().mirrors) return;
  lock_ = std::unique_lock(mirror_mutex());
  static std::uint64_t batches = 0;
  number_ = ++batches;
}

const Buffer& Batch::acquire(const std::shared_ptr<Memory>& memory, bool writes) {
  if (!lock_) return memory->buffer();
  memory->prepare(stream_, number_, writes);
  if (writes && std::exchange(memory->last_writing_batch, number_) != number_) {
    written_.push_back(memory);
  }
  return memory->buffer();
}

const Texture& Batch::acquire(const Image& image, bool writes) {
  if (image.place.memory) acquire(image.place.memory, writes);
  return image.texture;
}

void Batch::copy(const Place& destination, const Place& source, std::size_t bytes) {
  // Programs wrap their own memory just to copy to or from it, which needs no mirror.
  if (const std::byte* from = lock_ ? source.memory->only_on_host() : nullptr) {
    const Buffer& to = acquire(destination.memory, true);
    admit_access(from + source.offset, bytes, false);
    return stream_.write(to, {from + source.offset, bytes}, destination.offset);
  }
  const Buffer& from = acquire(source.memory, false);
  if (std::byte* to = lock_ ? destination.memory->only_on_host() : nullptr) {
    admit_access(to + destination.offset, bytes, true);
    return stream_.read_into({to + destination.offset, bytes},
                             Array(from, DType::uint8, {bytes}, source.offset), DType::uint8);
  }
  stream_.copy(acquire(destination.memory, true), destination.offset, from, source.offset, bytes);
}

std::function<void()> Batch::end() {
  if (written_.empty()) return {};
  Results results;
  std::size_t total = 0;
  for (const auto& memory : written_) {
    if (ComparedMirror* mirror = memory->compared_mirror()) {
      results.parts.push_back({mirror, total, memory->buffer().size(), mirror->device_writes()});
      total += memory->buffer().size();
    }
  }
  if (total != 0) {
    const Buffer& gathered = results.gathered.emplace(stream_.device(), total);
    std::size_t offset = 0;
    for (const auto& memory : written_) {
      if (memory->compared_mirror() == nullptr) continue;
      stream_.copy(gathered, offset, memory->buffer(), 0, memory->buffer().size());
      offset += memory->buffer().size();
    }
  }
  for (const auto& memory : written_) ++memory->writing_batches;
  return [results = std::move(results), written = std::move(written_)] {
    {
      const std::lock_guard lock(mirror_mutex());
      for (const auto& memory : written) --memory->writing_batches;
    }
    results.deliver();
  };
}

void run_now(const std::function<void(Batch&)>& work) {
  Batch batch(platform().transfers);
  work(batch);
  const std::function<void()> conclude = batch.end();
  batch.stream().synchronize();
  if (conclude) conclude();
}

}  // namespace ingot::sdk
