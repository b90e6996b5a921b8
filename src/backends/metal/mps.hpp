#pragma once

#include "backends/backend.hpp"
#include "backends/metal/memory.hpp"

namespace ingot::backend::metal {

/// Null unless `MPSMatrixMultiplication` takes the problem. The caller provides the `Pool`.
std::shared_ptr<const Routine> plan_mps_matmul(Id device, const Memory& memory,
                                               const MatmulProblem& problem);

}  // namespace ingot::backend::metal
