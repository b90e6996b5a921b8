#include "kernels/checked_launch.hpp"

#include "backends/cpu/queue.hpp"
#include "backends/recursion.hpp"
#include "runtime/array_state.hpp"
#include "runtime/command.hpp"
#include "sanitizer/checked_kernel.hpp"
#include "sanitizer/finding_log.hpp"

namespace ingot::detail {
namespace {

/// A launch that lacks only the addresses of its operands.
struct PendingLaunch {
  const sanitizer::CheckedKernel* kernel;
  std::shared_ptr<sanitizer::FindingLog> log;
  sanitizer::CheckedLaunch launch;
  std::vector<std::uint32_t> slots = {};  ///< Of the first operands; the rest are indirect.
  std::array<std::vector<std::byte>, protocol::kBufferSlots> bytes = {};
};

void enqueue(const std::shared_ptr<const PendingLaunch>& pending, backend::Queue& queue,
             Addresses addresses) {
  sanitizer::CheckedLaunch launch = pending->launch;
  const std::size_t direct = pending->slots.size();
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    (i < direct ? launch.buffers[pending->slots[i]] : launch.indirect[i - direct]).address =
        addresses[i];
  }
  backend::cpu::enqueue_call(queue, [pending, launch = std::move(launch)] {
    auto [findings, recursed_too_deep] = pending->kernel->run(launch);
    pending->log->add(std::move(findings));
    if (recursed_too_deep) backend::refuse_deep_recursion(launch.kernel);
  });
}

/// Checked code keeps accesses that the optimizer removes, so it gets all that is bound, and not
/// only what the pipeline counts as used.
void bind_slot(PendingLaunch& pending, std::vector<Operand>& operands, const StreamState& stream,
               std::uint32_t index, const Slot& slot, bool written) {
  if (slot.kind == Slot::Kind::bytes) {
    pending.bytes[index] = slot.data;
    pending.launch.buffers[index] = {
        reinterpret_cast<backend::Address>(pending.bytes[index].data()),
        slot.size,
        0,
        0,
        slot.data.size(),
        true};
  } else if (slot.kind == Slot::Kind::memory && &slot.storage->device == &stream.device) {
    pending.launch.buffers[index] = {
        0, slot.size, slot.below, slot.storage_below(), slot.storage_above(), true};
    if (const auto view = slot.strided_view.lock()) {
      pending.launch.buffers[index].elements =
          sanitizer::ViewElements::of(view->shape.lengths(), view->strides, size_of(view->dtype));
    }
    pending.slots.push_back(index);
    operands.push_back({slot.storage, slot.offset, written ? Effect::write : Effect::read});
  }
}

}  // namespace

void launch_checked(const StreamState& stream, const std::shared_ptr<FunctionState>& function,
                    const Pipeline& pipeline, const protocol::Geometry& geometry,
                    const Arguments& arguments) {
  const auto pending = std::make_shared<PendingLaunch>(
      PendingLaunch{static_cast<const sanitizer::CheckedKernel*>(pipeline.kernel().code.get()),
                    stream.findings,
                    {function->name(), geometry}});
  std::vector<Operand> operands;
  for (const auto& [declared, usage, hosted] : pending->kernel->checks().variables) {
    const std::uint32_t index = declared.index.value_or(protocol::kBufferSlots);
    if (index >= protocol::kBufferSlots) continue;
    if (hosted) {
      pending->launch.threadgroup_bytes[index] = arguments.threadgroup_memory(index).value_or(0);
    } else {
      bind_slot(*pending, operands, stream, index, arguments.slot(index), usage.writes());
    }
  }
  for (const auto& [storage, effect] : arguments.indirect_uses()) {
    pending->launch.indirect.push_back({0, storage->size, 0, 0, storage->size, true});
    operands.push_back({storage, 0, effect});
  }

  if (Recorder* recorder = recorder_of(stream)) {
    // The function owns the code.
    return recorder->record({function->name(), std::move(operands),
                             [function, pending](backend::Queue& queue, Addresses addresses) {
                               enqueue(pending, queue, addresses);
                             }});
  }
  std::vector<Use> uses = {{&pipeline.kernel().uses, Effect::read}};
  std::vector<backend::Address> addresses;
  for (const auto& [storage, offset, effect] : operands) {
    uses.push_back(storage->use(effect));
    addresses.push_back(storage->address() + offset);
  }
  stream.timeline.submit(uses, [&](backend::Queue& queue) { enqueue(pending, queue, addresses); });
}

}  // namespace ingot::detail
