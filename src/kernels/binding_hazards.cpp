#include "kernels/binding_hazards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/translation_unit.hpp"
#include "runtime/array_state.hpp"
#include "sanitizer/finding_log.hpp"

namespace ingot::detail {
namespace {

using protocol::Binding;

bool is_unsigned(DType dtype) {
  return dtype == DType::uint16 || dtype == DType::uint32 || dtype == DType::uint64;
}

/// Bytes stand for anything, and kernels take the bits of floats, or of several numbers, as a word.
bool misreads(const protocol::Argument& argument, DType given) {
  const DType declared = to_dtype(*argument.scalar);
  const auto is_bytes = [](DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; };
  if (declared == given || is_bytes(declared) || is_bytes(given) || given == DType::complex64)
    return false;
  const bool has_same_size = size_of(declared) == size_of(given);
  if (is_float(declared)) return is_float(given) || !has_same_size || size_of(given) != 2;
  if (is_unsigned(declared))
    return size_of(declared) < size_of(given) && argument.element_bytes != size_of(given);
  if (is_float(given)) return !has_same_size || argument.type.find("atomic") == std::string::npos;
  return !has_same_size && argument.element_bytes != size_of(given);
}

class BindingCheck {
 public:
  BindingCheck(const Pipeline& pipeline, const Arguments& arguments)
      : pipeline_(pipeline), arguments_(arguments) {
    for (const Binding& binding : pipeline.bindings) {
      const protocol::ArgumentKind kind = binding.argument.kind;
      if (binding.used &&
          (kind == protocol::ArgumentKind::device || kind == protocol::ArgumentKind::constant))
        buffers_.push_back(&binding.argument);
    }
  }

  void check_buffers() {
    for (const protocol::Argument* argument : buffers_) {
      const Slot& slot = arguments_.slot(argument->index);
      if (slot.kind == Slot::Kind::null)
        warn(*argument, "is null, which Metal's validation refuses");
      if (slot.kind == Slot::Kind::bytes && argument->writable)
        warn(*argument,
             "is writable but is given bytes, which Metal's validation refuses; make it const");
      if (slot.kind != Slot::Kind::memory) continue;
      const std::size_t offset = (slot.storage->address() + slot.offset) % 4;
      if (argument->kind == protocol::ArgumentKind::constant && offset != 0)
        warn(*argument,
             "is at an offset that is no multiple of 4, which Metal wants for constant memory");
      if (slot.dtype && argument->scalar && misreads(*argument, *slot.dtype))
        warn(*argument,
             fmt::format("misreads the array of {} that it is given", to_string(*slot.dtype)));
      if (const auto view = slot.strided_view.lock();
          view && slot.dtype != DType::uint8 && lacks_strides(*view)) {
        warn(
            *argument,
            fmt::format("is a view that is not contiguous, but no argument holds its strides, [{}]",
                        fmt::join(view->strides, ", ")));
      }
    }
  }

  void check_positions(const protocol::Geometry& geometry) {
    for (const auto& [name, of, components, bits] : pipeline_.checks->positions) {
      using enum protocol::Position::Of;
      const protocol::Extent& extent = of == thread_in_grid          ? geometry.threads
                                       : of == thread_in_threadgroup ? geometry.threadgroup
                                                                     : geometry.threadgroups;
      for (std::uint32_t axis = 0; axis < extent.size(); ++axis) {
        if (axis >= components && extent[axis] > 1) {
          warn(
              fmt::format("the position '{}' has fewer dimensions than its extent, {}, which "
                          "Metal's validation refuses",
                          name, fmt::join(extent, "x")));
        } else if (bits == 16 && extent[axis] - 1 > UINT16_MAX) {
          warn(fmt::format("the position '{}' has 16 bits, too few for its extent, {}", name,
                           fmt::join(extent, "x")));
        }
      }
    }
  }

  std::vector<Finding> findings;

 private:
  /// Arrays with one layout may be walked in the order of their memory.
  [[nodiscard]] bool lacks_strides(const ArrayState& view) const {
    bool has_other_layout = false;
    for (const protocol::Argument* argument : buffers_) {
      const Slot& slot = arguments_.slot(argument->index);
      const auto other = slot.strided_view.lock();
      const bool may_hold_integers = !argument->scalar || !is_float(to_dtype(*argument->scalar));
      if (may_hold_integers && !other &&
          (slot.kind != Slot::Kind::bytes || holds_a_stride(slot.data, view)))
        return false;
      has_other_layout |=
          slot.kind == Slot::Kind::memory && (!other || other->strides != view.strides);
    }
    return has_other_layout && view.end - view.begin == view.shape.elements() * size_of(view.dtype);
  }

  /// In elements or in bytes.
  static bool holds_a_stride(std::span<const std::byte> bytes, const ArrayState& view) {
    for (std::size_t at = 0; at + sizeof(std::int32_t) <= bytes.size();
         at += sizeof(std::int32_t)) {
      std::int32_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      for (const std::int64_t stride : view.strides) {
        if (stride != 1 &&
            (word == stride || word == stride * static_cast<std::int64_t>(size_of(view.dtype))))
          return true;
      }
    }
    return false;
  }

  void warn(std::string detail) {
    const protocol::Checks& checks = *pipeline_.checks;
    findings.push_back(sanitizer::finding_at(checks.kernel, FindingKind::doubtful_binding,
                                             checks.declaration, std::move(detail)));
  }

  void warn(const protocol::Argument& argument, std::string_view problem) {
    warn(fmt::format("buffer {} ('{}', {}) {}", argument.index, argument.name, argument.type,
                     problem));
  }

  const Pipeline& pipeline_;
  const Arguments& arguments_;
  std::vector<const protocol::Argument*> buffers_;
};

}  // namespace

std::vector<Finding> check_bindings(const Pipeline& pipeline, const protocol::Geometry& geometry,
                                    const Arguments& arguments) {
  BindingCheck check(pipeline, arguments);
  check.check_buffers();
  check.check_positions(geometry);
  return std::move(check.findings);
}

}  // namespace ingot::detail
