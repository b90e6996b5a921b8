// Attention through cuDNN, which is loaded at run time if it is there.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "backends/attention.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/routine.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cuda {

namespace cudnn {
struct Session;
}  // namespace cudnn

/// The library on one device. It is opened at the first plan, which takes time and memory.
class Cudnn {
 public:
  /// Null if the library is absent, or has no engine for the problem. Answers are remembered.
  std::shared_ptr<const Routine> plan(Context context, const AttentionProblem& problem);

 private:
  detail::ForkSafeMutex mutex_;
  std::optional<std::shared_ptr<cudnn::Session>> session_;
  std::map<AttentionProblem, std::shared_ptr<const Routine>> plans_;
};

}  // namespace ingot::backend::cuda
