// Matrix products through cuBLASLt, which is loaded at run time if it is there.
#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "backends/matmul.hpp"
#include "backends/routine.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cuda {

struct CublasSession;

/// The library on one device. It is opened at the first plan, which takes time and memory.
class Cublas {
 public:
  /// Null if the library is absent, or has no algorithm for the problem.
  std::shared_ptr<const Routine> plan(Context context, const MatmulProblem& problem);

 private:
  detail::Lazy<std::shared_ptr<const CublasSession>> session_;
};

}  // namespace ingot::backend::cuda
