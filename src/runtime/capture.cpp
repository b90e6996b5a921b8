#include "runtime/capture.hpp"

#include <utility>
#include <vector>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

std::shared_ptr<Storage> allocate_for_graph(DeviceState& device, std::size_t bytes) {
  return std::make_shared<Storage>(device.allocator().allocate_without_polling(bytes), device,
                                   bytes);
}

class CaptureRecorder final : public Recorder {
 public:
  explicit CaptureRecorder(const StreamState& stream) : stream_(stream) {}

  std::shared_ptr<Storage> allocate(std::size_t bytes) override {
    return allocate_for_graph(stream_.device, bytes);
  }

  void record(Command command) override {
    struct Held {
      Command command;
      std::vector<std::shared_ptr<const Storage>> operands;
    };
    const auto held = std::make_shared<Held>(Held{std::move(command), {}});
    for (const Operand& operand : held->command.operands) {
      if (&operand.storage->device != &stream_.device) check_runs_now("a copy between devices");
      held->operands.push_back(operand.storage->shared_from_this());
    }
    unpack(held->command, [&](const auto& uses, const auto& enqueue) {
      stream_.timeline.submit_captured(uses, [&](backend::Queue& queue) {
        queue.attach_to_graph(held);
        enqueue(queue);
      });
    });
  }

  void check_runs_now(std::string_view operation) const override {
    fail(ErrorKind::invalid_operation,
         "{} cannot be part of the CUDA graph that is being captured from this stream", operation);
  }

 private:
  const StreamState& stream_;
};

}  // namespace

std::unique_ptr<Recorder> make_capture_recorder(const StreamState& stream) {
  return std::make_unique<CaptureRecorder>(stream);
}

std::shared_ptr<Storage> upload_beside_capture(DeviceState& device,
                                               std::span<const std::byte> bytes) {
  std::shared_ptr<Storage> storage = allocate_for_graph(device, bytes.size());
  backend::Device& gpu = device.backend();
  gpu.copy_now({&gpu, storage->address()},
               {nullptr, reinterpret_cast<backend::Address>(bytes.data())}, bytes.size());
  return storage;
}

}  // namespace ingot::detail
