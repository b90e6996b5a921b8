#include "ops/elementwise/launch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

#include "ops/builtin.hpp"
#include "ops/elementwise/source.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"
#include "support/host_cpu.hpp"
#include "support/lazy.hpp"
#include "support/memo.hpp"

namespace ingot::detail {
namespace {

constexpr std::size_t kThreads = 256;
/// A GPU reaches its bandwidth only with accesses of this size.
constexpr std::size_t kChunkBytes = 16;
/// Fewer elements than this are better spread over as many threads as possible.
constexpr std::int64_t kLeastChunkedElements = 1 << 15;
/// A CPU reads a transposed array in strips of this many columns, whose cache lines stay in use.
constexpr std::size_t kStripColumns = 32;
/// What a thread takes at once from a transposed array: a GPU's sector, or half of a cache line.
constexpr std::size_t kUprightBytes = 32;
/// Each element of a chunk has its own copy of the expression's code.
constexpr std::size_t kMostChunkNodes = 256;

struct HashForm {
  std::size_t operator()(const KernelForm& form) const {
    std::size_t hash = form.rank * 31 + form.width;
    for (const Node& node : form.nodes) {
      hash = hash * 31 + std::hash<std::string_view>()(node.function) +
             static_cast<std::size_t>(node.dtype);
    }
    return hash;
  }
};

/// A box of the expression's elements.
class Piece {
 public:
  Piece(const Expression& expression, std::span<const Array* const> arrays, List<Strides> strides)
      : expression_(expression), arrays_(arrays), walk_(expression.shape().lengths(), strides) {
    for (const Array* array : arrays) offsets_.push_back(array->byte_offset());
  }

  void launch(const Stream& stream) {
    // Kernels index with 32 bits, which is faster on every device, so larger arrays go in pieces.
    if (!fits_32_bits()) {
      const std::size_t axis = widest_axis();
      const auto half = static_cast<std::size_t>(walk_.length(axis) / 2);
      return launch_apart(stream, axis, half > kThreads ? round_up(half, kThreads) : half);
    }
    if (const std::optional<std::size_t> along = transposed_axis()) {
      return launch_upright(stream, *along);
    }
    const std::size_t width =
        chunk_width(strengths_of(stream).wide_accesses ? kChunkBytes : widest_on_cpu());
    if (!launch_with_tail(stream, inner(), width)) launch_kernel(stream, width);
  }

 private:
  [[nodiscard]] std::size_t inner() const { return walk_.rank() - 1; }
  [[nodiscard]] std::size_t element_bytes(std::size_t view) const {
    return size_of(arrays_[view]->dtype());
  }

  [[nodiscard]] std::int64_t elements() const {
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < walk_.rank(); ++axis) count *= walk_.length(axis);
    return count;
  }

  /// How far apart the axis's ends lie in any of the arrays, and at least its length.
  [[nodiscard]] std::int64_t reach(std::size_t axis) const {
    std::int64_t stride = 1;
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      stride = std::max(stride, std::abs(walk_.stride(axis, view)));
    }
    return (walk_.length(axis) - 1) * stride;
  }

  [[nodiscard]] bool fits_32_bits() const {
    std::int64_t total = 0;
    for (std::size_t axis = 0; axis < walk_.rank(); ++axis) total += reach(axis);
    return std::max(total, elements()) <= std::numeric_limits<std::int32_t>::max();
  }

  [[nodiscard]] std::size_t widest_axis() const {
    std::size_t widest = 0;
    for (std::size_t axis = 1; axis < walk_.rank(); ++axis) {
      if (reach(axis) > reach(widest)) widest = axis;
    }
    return widest;
  }

  void launch_apart(const Stream& stream, std::size_t axis, std::size_t first_length) {
    const auto cut = static_cast<std::int64_t>(first_length);
    Piece rest = *this;
    rest.walk_.set_length(axis, walk_.length(axis) - cut);
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      rest.offsets_[view] += cut * walk_.stride(axis, view) * element_bytes(view);
    }
    walk_.set_length(axis, cut);
    launch(stream);
    rest.launch(stream);
  }

  /// Does nothing, and returns false, if `unit` divides the axis.
  bool launch_with_tail(const Stream& stream, std::size_t axis, std::size_t unit) {
    const auto length = static_cast<std::size_t>(walk_.length(axis));
    if (length % unit != 0) launch_apart(stream, axis, length - length % unit);
    return length % unit != 0;
  }

  /// Threads are neighbours along the rows, and each takes a run of `along`. So the accesses to
  /// arrays of either order are wide.
  void launch_upright(const Stream& stream, std::size_t along) {
    std::size_t height =
        std::min(std::bit_floor(static_cast<std::size_t>(walk_.length(along))),
                 std::bit_ceil(divide_rounding_up(kMostChunkNodes, expression_.nodes.size())));
    std::vector<std::int32_t> pitches;
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      height = std::min(height, kUprightBytes / std::max<std::size_t>(element_bytes(view), 2));
      pitches.push_back(static_cast<std::int32_t>(walk_.stride(along, view)));
    }
    const std::size_t columns =
        strengths_of(stream).many_threads ? walk_.length(inner()) : kStripColumns;
    if (launch_with_tail(stream, along, height) || launch_with_tail(stream, inner(), columns))
      return;
    walk_in_strips(along, static_cast<std::int64_t>(height), static_cast<std::int64_t>(columns));
    launch_kernel(stream, height, pitches);
  }

  /// An outer axis on which some array is consecutive, if the piece is large enough for that to
  /// matter.
  [[nodiscard]] std::optional<std::size_t> transposed_axis() const {
    if (elements() < kLeastChunkedElements || std::cmp_less(walk_.length(inner()), kStripColumns)) {
      return std::nullopt;
    }
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      if (run_of(view, 1) != Run::strided) continue;
      for (std::size_t axis = 0; axis < inner(); ++axis) {
        if (std::abs(walk_.stride(axis, view)) == 1 && walk_.length(axis) > 1) return axis;
      }
    }
    return std::nullopt;
  }

  /// Reorders the axes as: the others, the strips, the chunks of `along`, and a strip's columns.
  void walk_in_strips(std::size_t along, std::int64_t height, std::int64_t columns) {
    std::vector<std::int64_t> lengths;
    std::vector<std::vector<std::int64_t>> strides(arrays_.size());
    const auto append = [&](std::size_t axis, std::int64_t length, std::int64_t step) {
      lengths.push_back(length);
      for (std::size_t view = 0; view < arrays_.size(); ++view) {
        strides[view].push_back(walk_.stride(axis, view) * step);
      }
    };
    for (std::size_t axis = 0; axis < inner(); ++axis) {
      if (axis != along) append(axis, walk_.length(axis), 1);
    }
    append(inner(), walk_.length(inner()) / columns, columns);
    append(along, walk_.length(along) / height, height);
    append(inner(), columns, 1);
    walk_ = Walk(lengths, std::vector<Strides>(strides.begin(), strides.end()));
  }

  [[nodiscard]] Run run_of(std::size_t view, std::size_t width) const {
    const std::int64_t stride = walk_.stride(inner(), view);
    if (stride != 1) return stride == 0 ? Run::repeated : Run::strided;
    const std::uint64_t address = arrays_[view]->buffer().device_address() + offsets_[view];
    bool aligned = address % (width * element_bytes(view)) == 0;
    for (std::size_t axis = 0; axis < inner(); ++axis) {
      aligned = aligned && walk_.stride(axis, view) % static_cast<std::int64_t>(width) == 0;
    }
    return aligned ? Run::consecutive : Run::strided;
  }

  /// On short elements a CPU waits for arithmetic and not for memory. AVX-512 has the registers to
  /// work on several at once.
  [[nodiscard]] std::size_t widest_on_cpu() const {
    constexpr std::size_t kWidth = 4;
    const bool has_registers = process_wide([] { return runs_here("x86-64-v4"); });
    const auto is_short = [](const Array* array) { return size_of(array->dtype()) == 2; };
    return has_registers && kWidth * expression_.nodes.size() <= kMostChunkNodes &&
                   std::ranges::all_of(arrays_, is_short)
               ? kWidth
               : 1;
  }

  /// Chunks pay only if every array that has a stride moves in them. Otherwise they would spread
  /// the addresses that neighbouring threads ask for.
  [[nodiscard]] std::size_t chunk_width(std::size_t width) const {
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      width = std::min(width, kChunkBytes / element_bytes(view));
    }
    if (elements() < kLeastChunkedElements || std::cmp_less(walk_.length(inner()), width)) return 1;
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      if (run_of(view, width) == Run::strided) return 1;
    }
    return width;
  }

  /// Upright chunks have `pitches`, each array's stride from one element of a chunk to the next.
  void launch_kernel(const Stream& stream, std::size_t width,
                     std::span<const std::int32_t> pitches = {}) const {
    const bool upright = !pitches.empty();
    const std::size_t chunk_columns = upright ? 1 : width;
    KernelForm form{expression_.nodes, {}, {}, walk_.rank(), width, upright};
    for (const Expression::Output& output : expression_.outputs)
      form.outputs.push_back(output.node);
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      const Run run = run_of(view, chunk_columns);
      form.runs.push_back(upright && run == Run::strided && pitches[view] == 1 ? Run::transposed
                                                                               : run);
    }
    Builtin kernel(stream, elementwise_kernel(form));

    const std::size_t columns = walk_.length(inner()) / chunk_columns;
    const std::size_t rows = elements() / walk_.length(inner());
    std::vector<std::int32_t> words = {static_cast<std::int32_t>(columns),
                                       static_cast<std::int32_t>(rows)};
    for (std::size_t axis = 0; axis < walk_.rank(); ++axis) {
      words.push_back(static_cast<std::int32_t>(walk_.length(axis)));
      for (std::size_t view = 0; view < arrays_.size(); ++view) {
        words.push_back(static_cast<std::int32_t>(walk_.stride(axis, view)));
      }
    }
    words.insert(words.end(), pitches.begin(), pitches.end());
    for (std::size_t view = 0; view < arrays_.size(); ++view) {
      kernel.buffer_from(*arrays_[view], offsets_[view]);
    }
    kernel.bytes(std::as_bytes(std::span(words)));
    kernel.bytes(std::as_bytes(std::span(expression_.constants)));

    // A square of threads uses the whole of each cache line that a transposed array touches.
    const bool strided = upright || std::ranges::count(form.runs, Run::strided) != 0;
    std::size_t across = 4;
    if (columns > across) across = columns > 16 ? 32 : 16;
    if (walk_.rank() == 1 || (columns >= kThreads && !strided)) across = kThreads;
    const std::size_t down = kThreads / across;
    kernel.launch(Threadgroups(divide_rounding_up(columns, across), divide_rounding_up(rows, down)),
                  {across, down});
  }

  const Expression& expression_;
  std::span<const Array* const> arrays_;
  Walk walk_;
  std::vector<std::size_t> offsets_;
};

}  // namespace

std::shared_ptr<FunctionState> elementwise_kernel(const KernelForm& form) {
  auto& known =
      process_wide([] { return Memo<KernelForm, std::shared_ptr<FunctionState>, HashForm>(); });
  return known.get(form,
                   [&] { return generated_kernel(kElementwiseKernel, elementwise_source(form)); });
}

void launch(const Stream& stream, const Expression& expression) {
  std::vector<const Array*> arrays;
  arrays.reserve(expression.inputs.size() + expression.outputs.size());
  for (const Array& input : expression.inputs) arrays.push_back(&input);
  for (const Expression::Output& output : expression.outputs) arrays.push_back(&output.array);
  std::vector<Strides> strides(arrays.size());
  std::ranges::transform(arrays, strides.begin(), &Array::strides);
  Piece(expression, arrays, strides).launch(stream);
}

}  // namespace ingot::detail
