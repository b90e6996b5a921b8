#pragma once

namespace ingot::sanitizer {

/// Runs `work`, which folds stamps, with vectors twice as wide as the build's where there are any.
#if defined(__x86_64__)
[[gnu::target("avx2"), gnu::flatten]] bool with_avx2(const auto& work) { return work(); }
bool with_wide_vectors(const auto& work) {
  return __builtin_cpu_supports("avx2") ? with_avx2(work) : work();
}
#else
bool with_wide_vectors(const auto& work) { return work(); }
#endif

}  // namespace ingot::sanitizer
