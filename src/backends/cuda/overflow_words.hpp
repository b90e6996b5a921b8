#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// The words through which one stream's recursive kernels say that they went too deep. They lie in
/// host memory that the GPU can write, so that reading them takes no copy.
class OverflowWords {
 public:
  explicit OverflowWords(Context context) : context_(context) {}
  OverflowWords(const OverflowWords&) = delete;
  OverflowWords& operator=(const OverflowWords&) = delete;
  ~OverflowWords();

  /// The name has to last.
  std::uint32_t* word_for(const char* kernel);
  /// Throws, once, for a word that is set.
  void check_all();

 private:
  Context context_;
  std::atomic<bool> has_words_ = false;  ///< Spares most streams the lock.
  std::mutex mutex_;
  std::map<const char*, std::uint32_t*> words_;
};

}  // namespace ingot::backend::cuda
