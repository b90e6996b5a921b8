// On a Mac, a kernel that is given a slice can reach the rest of the array. DLPack describes only
// the slice, so this asks its library for the rest.
#pragma once

#include "dlpack.hpp"

namespace ingot::python {

/// The same elements in a buffer that spans all of `object`'s allocation, if its library tells of
/// that, as PyTorch, NumPy and CuPy do. `view` was made from `loan`, and that from `object`.
Array within_allocation(Array view, nb::handle object, const Loan& loan, const Stream& stream,
                        Loan::Keep keep);

}  // namespace ingot::python
