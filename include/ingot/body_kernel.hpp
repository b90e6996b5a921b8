#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/geometry.hpp"
#include "ingot/library.hpp"
#include "ingot/list.hpp"
#include "ingot/shape.hpp"
#include "ingot/stream.hpp"

namespace ingot {

namespace detail {
class BodyKernelState;
class BodyLauncher;
}  // namespace detail

struct AnyDType {};
/// `float16`, `bfloat16` or `float32`.
struct AnyFloat {};
/// The dtype that the call gives this template parameter.
struct TemplateDType {
  std::string parameter;
};
using DTypeConstraint = std::variant<AnyDType, DType, AnyFloat, TemplateDType>;

enum class InputAccess : std::uint8_t {
  read,      ///< A pointer to const, or a reference to const for a scalar.
  in_place,  ///< `device T*`: the body may update the caller's array.
  atomic,    ///< `device atomic<T>*`, also in place.
};

struct BodyInput {
  std::string name;
  DTypeConstraint dtype = {};
  InputAccess access = InputAccess::read;
};

struct BodyOutput {
  std::string name;
  DTypeConstraint dtype = {};
};

/// Declares `int`, `bool` or `typename`.
enum class TemplateKind : std::uint8_t { integer, boolean, dtype };

struct TemplateParameter {
  std::string name;
  TemplateKind kind = TemplateKind::dtype;

  friend bool operator==(const TemplateParameter&, const TemplateParameter&) = default;
};

struct TemplateArgument {
  std::string name;
  std::variant<int, bool, DType> value;
};

/// Where diagnostics say that a piece of source begins.
struct SourceOrigin {
  std::string file = {};  ///< If empty, the kernel's name with `.body` or `.header`.
  int line = 1;
};

struct BodyKernelDescriptor {
  std::string name;
  std::vector<BodyInput> inputs = {};
  std::vector<BodyOutput> outputs = {};
  std::vector<TemplateParameter> templates = {};
  std::string body;         ///< The statements between the kernel's braces.
  std::string header = {};  ///< Declarations that go before the kernel.
  /// Whether inputs that are not in row-major order are copied into it first.
  bool row_contiguous = true;
  bool atomic_outputs = false;
  MathMode math = MathMode::safe;
  std::vector<std::filesystem::path> include_directories = {};
  std::vector<std::string> defines = {};  ///< `NAME` or `NAME=VALUE`.
  SourceOrigin body_origin = {};
  SourceOrigin header_origin = {};
};

/// Describes an array that need not exist yet.
struct ArraySpec {
  Shape shape;
  DType dtype;

  ArraySpec(Shape lengths, DType type) : shape(std::move(lengths)), dtype(type) {}
  ArraySpec(const Array& like) : shape(like.shape()), dtype(like.dtype()) {}
};

/// An input of rank 0 that travels with the launch, and so needs no array.
struct ScalarInput {
  std::size_t index;  ///< Among the descriptor's inputs.
  DType dtype;
  std::uint64_t bits;  ///< The element, in the low bits.

  friend bool operator==(const ScalarInput&, const ScalarInput&) = default;
};

/// What a call of a body-only kernel needs besides its inputs.
struct BodyDispatch {
  std::vector<ArraySpec> outputs = {};
  Size grid = {};         ///< Counts threads.
  Size threadgroup = {};  ///< Each axis is clamped to the grid.
  std::vector<TemplateArgument> templates = {};
  /// Converted to each output's dtype, and stored in all its elements before the body runs.
  std::optional<double> init_value = {};
  /// The call's arrays then stand for the other inputs, in order.
  std::vector<ScalarInput> scalars = {};
};

/// A body-only kernel with fixed outputs, geometry and template arguments. It runs on any stream of
/// its device. One thread at a time may use it.
class INGOT_API PreparedBodyKernel {
 public:
  PreparedBodyKernel(PreparedBodyKernel&& other) noexcept;
  PreparedBodyKernel& operator=(PreparedBodyKernel&& other) noexcept;
  ~PreparedBodyKernel();

  /// Allocates nothing but the outputs, and copies of inputs that must be made contiguous.
  std::vector<Array> dispatch(const Stream& stream, List<Array> inputs);
  /// Writes to the caller's contiguous arrays, which must have the prepared shapes and dtypes.
  void dispatch_into(const Stream& stream, List<Array> inputs, List<Array> outputs);

 private:
  friend struct detail::Access;
  explicit PreparedBodyKernel(std::unique_ptr<detail::BodyLauncher> state) noexcept;

  std::unique_ptr<detail::BodyLauncher> state_;
};

/// A kernel given as its body alone, as to MLX's `metal_kernel`. Its signature is generated from
/// the arrays and template arguments of a call, once for each distinct signature. Copies share
/// their compiled code, and any thread may use them.
class INGOT_API BodyKernel {
 public:
  /// Throws `invalid_kernel` for a bad descriptor. Nothing is compiled yet.
  explicit BodyKernel(BodyKernelDescriptor descriptor);

  [[nodiscard]] const BodyKernelDescriptor& descriptor() const noexcept;

  /// Returns fresh, contiguous outputs, without waiting for the kernel.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a kernel may only update its inputs.
  std::vector<Array> dispatch(const Stream& stream, List<Array> inputs,
                              const BodyDispatch& dispatch) const;
  /// Writes to the caller's contiguous arrays, which must be as `dispatch` describes them.
  void dispatch_into(const Stream& stream, List<Array> inputs, List<Array> outputs,
                     const BodyDispatch& dispatch) const;
  /// Compiles now, for inputs like these. A launch may pass others, at the cost of a compile if
  /// their signature is new.
  [[nodiscard]] PreparedBodyKernel prepare(const Device& device, List<ArraySpec> inputs,
                                           const BodyDispatch& dispatch) const;

  /// The whole MSL file for such a call. The geometry and the init value play no part in it.
  [[nodiscard]] std::string source(List<ArraySpec> inputs, const BodyDispatch& dispatch) const;
  /// Checks that file, with no device. Throws `compile_error`, or returns the warnings.
  // NOLINTNEXTLINE(modernize-use-nodiscard): callers may want only the exception.
  std::string check(List<ArraySpec> inputs, const BodyDispatch& dispatch) const;

 private:
  std::shared_ptr<detail::BodyKernelState> state_;
};

}  // namespace ingot
