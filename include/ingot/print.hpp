#pragma once

#include <iosfwd>
#include <string>

#include "ingot/array.hpp"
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

}  // namespace ingot
