#include "backends/cuda/overflow_words.hpp"

#include "backends/recursion.hpp"

namespace ingot::backend::cuda {

OverflowWords::~OverflowWords() {
  if (words_.empty()) return;
  const RelaxedScope scope(context_);
  for (const auto& [kernel, word] : words_) driver().host_release(word);
}

std::uint32_t* OverflowWords::word_for(const char* kernel) {
  const std::lock_guard lock(mutex_);
  if (const auto found = words_.find(kernel); found != words_.end()) return found->second;
  const RelaxedScope scope(context_);
  void* memory = nullptr;
  check(driver().host_allocate(&memory, sizeof(std::uint32_t), kHostMemoryMapped),
        "allocate host memory");
  has_words_ = true;
  return words_[kernel] = new (memory) std::uint32_t(0);
}

void OverflowWords::check_all() {
  if (!has_words_) return;
  const std::lock_guard lock(mutex_);
  for (const auto& [kernel, word] : words_) {
    if (std::atomic_ref(*word).exchange(0) != 0) refuse_deep_recursion(kernel);
  }
}

}  // namespace ingot::backend::cuda
