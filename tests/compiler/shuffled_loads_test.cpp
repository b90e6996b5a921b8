// Lanes that trade words which they have just loaded, as a product does with a fragment's rows.
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(ShuffledLoads);

constexpr const char* kTradedWords = R"(
    uint word(const device ushort* at) { return at[0] | uint(at[1]) << 16; }
    kernel void test(const device ushort* x, const device int* sizes, device uint* out,
                     uint i [[thread_index_in_threadgroup]]) {
      const int pitch = sizes[0];
      const uint lane = i % 32;
      const bool sent = lane & 4, taken = lane & 16;
      uint sum = 0;
      for (int round = 0; round < sizes[1]; ++round) {
        const device ushort* own = x + (int(ROW) * pitch + 2 * round);
        const uint one = word(own), other = word(own + 8 * pitch);
        const uint early = simd_shuffle(sent ? other : one, lane ^ 20);
        const uint late = simd_shuffle(sent ? one : other, (lane + 7) % 32);
        sum = 3 * sum + (taken ? late : early);
      }
      out[i] = sum;
    })";

TEST_P(ShuffledLoads, GiveWhatTheSendingLaneLoaded) {
  constexpr int kThreads = 64, kPitch = 11, kRounds = 5;
  // In the second, a lane's row does not follow from its number by arithmetic alone.
  for (const std::string row : {"i", "sizes[2 + i]"}) {
    // Then some rows lie outside, and read as zero.
    for (const int rows : {kThreads + 8, 40}) {
      if (rows < kThreads && !forgives()) continue;
      std::vector<std::uint16_t> x(std::size_t{1} * rows * kPitch);
      std::iota(x.begin(), x.end(), 1000);
      std::vector<std::int32_t> sizes = {kPitch, kRounds};
      std::vector<std::uint32_t> expected(kThreads);
      for (int i = 0; i < kThreads; ++i) {
        sizes.push_back(i);
        const bool is_late = (i & 16) != 0;
        const int sender = i / 32 * 32 + (is_late ? i + 7 : i ^ 20) % 32;
        const int from = sender + (((sender & 4) != 0) != is_late ? 8 : 0);
        for (int round = 0; round < kRounds; ++round) {
          const int at = from * kPitch + 2 * round;
          expected[i] = 3 * expected[i] + (from < rows ? x[at] | x[at + 1] << 16 : 0);
        }
      }
      EXPECT_EQ(run<std::uint32_t>("#define ROW " + row + "\n" + kTradedWords, kThreads, x, sizes),
                expected)
          << row << " of " << rows;
    }
  }
}

}  // namespace
}  // namespace ingot::test
