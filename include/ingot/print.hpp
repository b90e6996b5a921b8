#pragma once

#include <concepts>
#include <cstddef>
#include <ostream>
#include <string>

#include "ingot/aliasing.hpp"
#include "ingot/array.hpp"
#include "ingot/body_kernel.hpp"
#include "ingot/dispatch.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Waits, and lays the array out in NumPy's manner:
///
///     array([[ 1.5,  2. ],
///            [-3. , 40. ]], shape=[2, 2], dtype=float32)
///
/// Of more than 1,000 elements, only the three at either end of each axis are read and shown.
INGOT_API std::string to_string(const Stream& stream, const Array& x);

/// The same on a stream that lasts for this call, and so waits only for the writes to `x`.
INGOT_API std::ostream& operator<<(std::ostream& out, const Array& x);

// Each of these is one line, for logs and tests. Its wording may change.

INGOT_API std::string to_string(const Size& size);
INGOT_API std::string to_string(const Dispatch& dispatch);
INGOT_API std::string to_string(const AliasingDispatch& dispatch);
INGOT_API std::string to_string(const BodyDispatch& dispatch);
INGOT_API std::string to_string(const PreparedDispatch& plan);
INGOT_API std::string to_string(const PreparedBodyKernel& plan);

template <std::size_t Inputs, std::size_t Outputs>
std::string to_string(const PreparedAliasing<Inputs, Outputs>& plan) {
  return plan.plan_.describe();
}

template <class T>
  requires(std::same_as<T, Shape> || std::same_as<T, DType> || std::same_as<T, Size> ||
           std::same_as<T, Dispatch> || std::same_as<T, AliasingDispatch> ||
           std::same_as<T, BodyDispatch> || std::same_as<T, PreparedDispatch> ||
           std::same_as<T, PreparedBodyKernel>)
std::ostream& operator<<(std::ostream& out, const T& value) {
  return out << to_string(value);
}

template <std::size_t Inputs, std::size_t Outputs>
std::ostream& operator<<(std::ostream& out, const PreparedAliasing<Inputs, Outputs>& plan) {
  return out << to_string(plan);
}

}  // namespace ingot
