// Launches the kernels in `ops/kernels`. Each instantiation compiles at its first use, in the safe
// math mode, and goes through the kernel cache like any other.
#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ingot/array.hpp"
#include "ingot/dispatch.hpp"
#include "ingot/geometry.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"
#include "kernels/arguments.hpp"

namespace ingot::detail {

class FunctionState;

/// A dtype, a `bool`, an integer, or MSL text in static storage, such as the name of a type.
struct TemplateArgument {
  TemplateArgument() = default;
  TemplateArgument(DType dtype) : value(dtype) {}
  TemplateArgument(bool flag) : value(flag) {}
  template <std::integral T>
  TemplateArgument(T number) : value(static_cast<std::int64_t>(number)) {}
  TemplateArgument(std::string_view text) : value(text) {}
  TemplateArgument(const char* text) : value(std::string_view(text)) {}

  friend bool operator==(const TemplateArgument&, const TemplateArgument&) = default;

  std::variant<std::int64_t, bool, DType, std::string_view> value;
};

/// Everything that the source of a built-in kernel depends on.
struct Instantiation {
  static constexpr std::size_t kMostTemplates = 12;

  std::string_view file;
  std::string_view kernel;
  std::array<TemplateArgument, kMostTemplates> templates = {};
  std::size_t count = 0;
  /// A bit for each slot without a buffer, on a device that must not be given null ones.
  std::uint32_t absent_slots = 0;
  std::string definitions = {};  ///< Generated MSL that the template arguments name.

  friend bool operator==(const Instantiation&, const Instantiation&) = default;
};

/// The kernel `name` of `text`, which may include the headers in `ops/kernels`.
std::shared_ptr<FunctionState> generated_kernel(std::string_view name, std::string text);

/// One launch. Arguments fill the buffer slots in order, and must live until it is enqueued.
class Builtin {
 public:
  /// `file` and `kernel` are in static storage.
  Builtin(const Stream& stream, std::string_view file, std::string_view kernel,
          List<TemplateArgument> templates, std::string definitions = {});
  Builtin(const Stream& stream, std::shared_ptr<FunctionState> function);

  Builtin& buffer(const Array& array);
  /// An absent array is a null pointer, once the kernel has called `clear_absent` on it.
  Builtin& buffer(const std::optional<Array>& array);
  /// The kernel's pointer starts at the array's element that lies at `offset` in its buffer.
  Builtin& buffer_from(const Array& array, std::size_t offset);
  /// The slots before this one that are still empty become absent.
  Builtin& skip_to(std::uint32_t slot);
  Builtin& bytes(std::span<const std::byte> data);
  template <PlainValue T>
  Builtin& value(const T& data) {
    return bytes(std::as_bytes(std::span(&data, 1)));
  }

  /// Code depends on the `protocol::LaunchShape`, so whole threadgroups of a few fixed sizes
  /// compile least often.
  void launch(Threadgroups grid, Size threadgroup);
  void launch(Threads grid, Size threadgroup);

 private:
  void launch(const protocol::Geometry& geometry);

  const Stream& stream_;
  Instantiation instantiation_;
  std::shared_ptr<FunctionState> function_;  ///< Null if the kernel is `instantiation_`.
  Arguments arguments_;
  std::uint32_t next_slot_ = 0;
};

/// Under `INGOT_GPU_SCHEDULES` every device claims a GPU's, so that a machine without one can
/// test the schedules that suit them.
backend::Strengths strengths_of(const Stream& stream);

/// The threads or multiprocessors among which the stream's device shares threadgroups.
int processor_count(const Stream& stream);

}  // namespace ingot::detail
