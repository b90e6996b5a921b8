#include <gmock/gmock.h>

#include <future>
#include <unordered_set>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

INGOT_DEVICE_SUITE(Memory);

class ScopedLimit {
 public:
  ScopedLimit(const Device& device, std::size_t bytes)
      : device_(device), previous_(device.memory_stats().limit) {
    device.set_memory_limit(bytes);
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit() { device_.set_memory_limit(previous_); }

 private:
  Device device_;
  std::size_t previous_;
};

TEST_P(Memory, StatisticsFollowABuffersLife) {
  device().clear_cache();
  device().reset_peak_memory();
  const std::size_t before = device().memory_stats().active;
  {
    const Buffer buffer(device(), 4 * kMebibyte);
    EXPECT_EQ(device().memory_stats().active, before + 4 * kMebibyte);
    EXPECT_EQ(device().memory_stats().cached, 0);
  }
  const MemoryStats after = device().memory_stats();
  EXPECT_EQ(after.active, before);
  EXPECT_EQ(after.cached, 4 * kMebibyte);
  EXPECT_EQ(after.peak, before + 4 * kMebibyte);
  EXPECT_GT(after.recommended, 0);

  device().clear_cache();
  EXPECT_EQ(device().memory_stats().cached, 0);
}

TEST_P(Memory, ASimilarSizeReusesTheBlock) {
  device().clear_cache();
  const std::uintptr_t address = Buffer(device(), 100000).native_handle();
  EXPECT_EQ(Buffer(device(), 100004).native_handle(), address);
}

TEST_P(Memory, BlocksThatSharePagesOutliveEachOther) {
  std::vector<std::optional<Buffer>> buffers;
  for (std::size_t i = 0; i < 12; ++i) {
    buffers.emplace_back(Buffer(device(), 300'000 + i * kMebibyte / 3));
    stream().fill(*buffers[i], static_cast<std::byte>(i));
  }
  for (std::size_t i = 0; i < 12; i += 2) buffers[i].reset();
  device().clear_cache();
  for (std::size_t i = 1; i < 12; i += 2) {
    const std::vector<std::byte> bytes = stream().read_bytes(*buffers[i]);
    EXPECT_EQ(bytes, std::vector(bytes.size(), static_cast<std::byte>(i)));
  }
}

TEST_P(Memory, OneStreamReusesABlockThatItStillUses) {
  device().clear_cache();
  for (int i = 0; i < 100; ++i) zeros(stream(), {4 * kMebibyte}, DType::uint8);
  EXPECT_EQ(device().memory_stats().cached, 4 * kMebibyte);
}

TEST_P(Memory, TheLimitEmptiesTheCacheAndThenRefuses) {
  const ScopedLimit limit(device(), device().memory_stats().active + 8 * kMebibyte);
  zeros(stream(), {6 * kMebibyte}, DType::uint8);
  const Buffer held(device(), 5 * kMebibyte);
  EXPECT_EQ(device().memory_stats().cached, 0);
  EXPECT_REFUSED(out_of_memory, "limit", Buffer(device(), 4 * kMebibyte));
  EXPECT_THAT(stream().read<int>(zeros(stream(), {100}, DType::int32)), Each(0));
}

TEST_P(Memory, ThreadsThatTogetherFitTheLimitAreNeverRefused) {
  constexpr std::size_t kThreads = 4;
  const ScopedLimit limit(device(), device().memory_stats().active + kThreads * kMebibyte);
  const auto allocate = [&](std::size_t thread) {
    const Stream own = device().new_stream();
    // Sizes that seldom recur leave the cache full of blocks that are busy and of no use.
    for (std::size_t i = 0; i < 200; ++i) {
      zeros(own, {kMebibyte - (i + 2 * thread) % 8 * kMebibyte / 32}, DType::uint8);
    }
  };
  std::vector<std::future<void>> threads(kThreads);
  for (std::size_t i = 0; i < kThreads; ++i)
    threads[i] = std::async(std::launch::async, allocate, i);
  for (auto& thread : threads) EXPECT_NO_THROW(thread.get());
}

TEST_P(Memory, RefusesMoreThanTheDeviceHas) {
  const ScopedLimit limit(device(), SIZE_MAX);
  EXPECT_REFUSED(out_of_memory, device().name(), Buffer(device(), std::size_t{1} << 55));
  EXPECT_REFUSED(out_of_memory, device().name(), Buffer(device(), SIZE_MAX));
  EXPECT_THAT(stream().read<int>(zeros(stream(), {100}, DType::int32)), Each(0));
}

TEST_P(Memory, ARecycledBlockIsNotOverwrittenByItsLastOwner) {
  const Stream other = device().new_stream();
  for (int round = 0; round < 20; ++round) {
    {
      // More than the allocator will leave busy, so that the next array must take one of them.
      std::vector<Array> dropped(12, empty(other, {kMebibyte}, DType::uint8));
      for (Array& x : dropped) x = empty(other, {kMebibyte}, DType::uint8);
      for (const Array& x : dropped) other.fill(x.buffer(), std::byte{0xFF});
    }
    const Array x = zeros(stream(), {kMebibyte}, DType::uint8);
    other.synchronize();
    ASSERT_TRUE(stream().read_bytes(x) == std::vector<std::byte>(kMebibyte));
  }
}

TEST_P(Memory, TheCacheStaysBoundedAsSizesChange) {
  device().clear_cache();
  device().reset_peak_memory();
  for (std::size_t size = 32; size < 96; size += 2) const Buffer buffer(device(), size * kMebibyte);
  EXPECT_LE(device().memory_stats().cached, (256 + 96) * kMebibyte);
}

TEST(Allocations, AreCountedOnceForAllTheirViews) {
  const Stream stream = Device::cpu().new_stream();
  const std::size_t before = stream.device().memory_stats().active;
  const Array x = empty(stream, {1000}, DType::float32);
  const Array y = empty(stream, {3}, DType::uint8);
  const std::unordered_set<Buffer> buffers = {x.buffer(), slice(stream, x, {5}, {6}).buffer(),
                                              y.buffer()};
  std::size_t total = 0;
  for (const Buffer& buffer : buffers) total += buffer.allocated_size();
  EXPECT_EQ(total, stream.device().memory_stats().active - before);
}

}  // namespace
}  // namespace ingot
