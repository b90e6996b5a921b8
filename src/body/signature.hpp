#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "ingot/body_kernel.hpp"

namespace ingot::detail {

/// How an input is declared.
enum class Passing : std::uint8_t {
  scalar,  ///< `const constant T&`
  small,   ///< `const constant T*`
  large,   ///< `const device T*`
  in_place,
  atomic,
};

struct InputType {
  DType dtype = DType::float32;
  Passing passing = Passing::large;

  friend bool operator==(const InputType&, const InputType&) = default;
};

/// All that the generated source takes from a call.
struct Signature {
  std::vector<std::variant<int, bool, DType>> templates;  ///< In the order of their declaration.
  std::vector<DType> outputs;
  std::vector<InputType> inputs;

  friend bool operator==(const Signature&, const Signature&) = default;
};

/// These throw if the call breaks what the descriptor declares.
Signature signature_of(const BodyKernelDescriptor& kernel, List<ArraySpec> inputs,
                       const BodyDispatch& dispatch);
InputType input_type(const BodyKernelDescriptor& kernel, const Signature& signature,
                     std::size_t index, const Shape& shape, DType dtype);
/// Which of the kernel's inputs each of a call's arrays is.
std::vector<std::size_t> array_inputs(const BodyKernelDescriptor& kernel,
                                      std::span<const ScalarInput> scalars);
void check_input_count(const BodyKernelDescriptor& kernel, std::size_t count);
void check_output_count(const BodyKernelDescriptor& kernel, std::size_t count);

}  // namespace ingot::detail
