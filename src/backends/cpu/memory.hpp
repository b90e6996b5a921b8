#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "backends/backend.hpp"

namespace ingot::backend::cpu {

inline std::byte* to_pointer(Address address) { return reinterpret_cast<std::byte*>(address); }

std::size_t page_bytes();

/// Memory with slack after its end, since shipped kernels read a little too far. 0 if there is
/// none.
Address allocate_buffer(std::size_t bytes);
void release_buffer(Address address, std::size_t bytes) noexcept;

/// Zeroed, page-aligned memory that takes no room until it is touched.
class Pages {
 public:
  Pages() = default;
  /// Throws `out_of_memory`.
  explicit Pages(std::size_t bytes) : Pages(bytes, 0) {}
  /// So little of it will be touched that the system need not have room for all.
  struct Sparse {};
  Pages(std::size_t bytes, Sparse /*tag*/) : Pages(bytes, MAP_NORESERVE) {}
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  /// For memory that will be touched densely.
  void prefer_huge_pages() const;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Pages(std::size_t bytes, int flags);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ingot::backend::cpu
