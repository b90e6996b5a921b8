// Matrix products through OpenBLAS, which is loaded at run time if it is there.
#pragma once

#include <memory>

#include "backends/matmul.hpp"
#include "backends/routine.hpp"

namespace ingot::backend::cpu {

/// Null if the library is absent, or the dtype is not `float32`.
std::shared_ptr<const Routine> plan_blas_matmul(const MatmulProblem& problem);

}  // namespace ingot::backend::cpu
