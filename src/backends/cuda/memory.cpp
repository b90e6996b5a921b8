#include "backends/cuda/memory.hpp"

namespace ingot::backend::cuda {
namespace {

constexpr std::size_t kPageBytes = std::size_t{2} << 20;

PoolHandle create_pool(int device_index) {
  const PoolProperties properties{.device_index = device_index};
  PoolHandle pool = nullptr;
  check(driver().pool_create(&pool, &properties), "create a memory pool");
  return pool;
}

}  // namespace

bool Memory::is_pooled(std::size_t bytes) const {
  return has_pools_ && bytes > kPageBytes / 8 && bytes < 32 * kPageBytes && bytes % kPageBytes != 0;
}

Address Memory::allocate(std::size_t bytes) {
  DevicePointer address = 0;
  Result result = Result::success;
  if (is_pooled(bytes)) {
    PoolHandle pool = pool_.get([&] { return create_pool(device_index_); });
    result = driver().pool_allocate(&address, bytes, pool, per_thread_stream());
    // Other streams may use the block only after this one has reached the allocation.
    if (result == Result::success) result = driver().stream_synchronize(per_thread_stream());
  } else {
    result = driver().allocate(&address, bytes);
  }
  if (result == Result::out_of_memory) return 0;
  check(result, "allocate memory");
  return address;
}

void Memory::release(Address address, std::size_t bytes) noexcept {
  if (is_pooled(bytes)) {
    driver().pool_release(address, per_thread_stream());
    // This is when a pool gives its unused pages back.
    driver().stream_synchronize(per_thread_stream());
  } else {
    driver().release(address);
  }
}

}  // namespace ingot::backend::cuda
