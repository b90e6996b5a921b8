#include "kernels/function_state.hpp"

#include <algorithm>
#include <utility>

#include "support/fail.hpp"

namespace ingot::detail {

FunctionState::FunctionState(std::shared_ptr<const TranslationUnit> unit, std::string name,
                             ConstantBits constants, bool is_trusted)
    : unit_(std::move(unit)),
      name_(std::move(name)),
      constants_(std::move(constants)),
      is_trusted_(is_trusted) {}

const KernelInfo& FunctionState::info() {
  return info_.get([&] {
    Reflection reflection = unit_->reflect(name_, constants_);
    if (reflection.kernels.empty()) {
      fail(ErrorKind::internal, "the compiler did not describe kernel '{}'", name_);
    }
    return std::move(reflection.kernels.front());
  });
}

const KernelUsage& FunctionState::usage() {
  if (finished_analysis_ == nullptr) {
    finished_analysis_ = &analysis_.get([&] { return unit_->analyze(name_, constants_); });
  }
  return finished_analysis_.load()->usage;
}

const Pipeline& FunctionState::pipeline(const PipelineKey& key) {
  Entry& entry = entry_for(key);
  return *entry.pipeline.get([&] {
    std::unique_ptr<Pipeline> compiled = compile(entry.key);
    writable_buffers_ = compiled->writable_buffers;
    const std::lock_guard lock(mutex_);
    entry.largest_threadgroup = compiled->largest_threadgroup;
    return compiled;
  });
}

FunctionState::Entry& FunctionState::entry_for(const PipelineKey& key) {
  const std::lock_guard lock(mutex_);
  const auto essence = [writable = writable_buffers_.load()](PipelineKey whole) {
    whole.overlaps = whole.overlaps.involving(writable);
    whole.threadgroup = {};
    return whole;
  };
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return essence(entry.key) == essence(key) &&
           std::ranges::equal(key.threadgroup, entry.largest_threadgroup, std::less_equal());
  });
  return found != entries_.end() ? *found : entries_.emplace_back(key);
}

std::unique_ptr<Pipeline> FunctionState::compile(const PipelineKey& key) const {
  protocol::Target target = key.device->backend().target();
  target.shape = key.shape;
  target.checked = key.checked;
  target.overlaps = key.overlaps;
  target.threadgroup = key.threadgroup;
  target.trusted = is_trusted_;
  target.resources = key.resources;
  for (std::uint32_t index = 0; index < protocol::kBufferSlots; ++index) {
    const std::uint32_t capacity = key.inline_capacity[index];
    if (capacity != 0) target.inline_slots.push_back({index, capacity});
  }
  const auto [code, commentary] =
      unit_->compile(name_, constants_, std::move(target), key.insight, finished_analysis_);
  return std::make_unique<Pipeline>(*key.device, code.program, commentary, key.insight,
                                    !code.target.inline_slots.empty());
}

}  // namespace ingot::detail
