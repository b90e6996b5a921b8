// What products with quantized weights do: many SIMD-groups read one vector, lanes share scales,
// and codes are cut from words and looked up in short tables.
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(PackedWeights);

using Words = std::vector<std::uint32_t>;

Words random_words(std::size_t count, unsigned seed) {
  std::mt19937 generator(seed);
  Words words(count);
  for (std::uint32_t& word : words) word = generator();
  return words;
}

/// A SIMD-group for each row, and a row of threadgroups for each vector.
constexpr const char* kRowsTimesVectors = R"(
    kernel void test(const device uint* w, device uint* x, const device uint* sizes, device uint* out,
                     uint2 group [[threadgroup_position_in_grid]], uint2 groups [[threadgroups_per_grid]],
                     uint simdgroup [[simdgroup_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]]) {
      const uint row = 2 * group.x + simdgroup, blocks = sizes[0];
      uint sum = 0;
      for (uint round = 0; round < ROUNDS; ++round) {
        BEFORE_ROUND;
        for (uint block = lane; block < blocks; block += 32) {
          const device uint* from = x + 8 * (group.y * blocks + block);
          for (uint i = 0; i < 8; ++i) sum += (from[i] ^ sizes[1]) * (w[row * blocks + block] >> i);
        }
      }
      sum = simd_sum(sum);
      if (lane == 0) out[group.y * 2 * groups.x + row] = sum;
    })";

constexpr std::uint32_t kFlippedBits = 0x5a5a;

/// The vectors have zeros past their end.
Words multiply(const Words& w, const Words& x, std::uint32_t blocks, std::size_t vectors) {
  Words sums;
  for (std::size_t vector = 0; vector < vectors; ++vector) {
    for (std::size_t row = 0; row < w.size() / blocks; ++row) {
      std::uint32_t& sum = sums.emplace_back(0);
      for (std::size_t at = 0; at < 8 * blocks; ++at) {
        const std::size_t index = vector * 8 * blocks + at;
        sum += ((index < x.size() ? x[index] : 0) ^ kFlippedBits) *
               (w[row * blocks + at / 8] >> at % 8);
      }
    }
  }
  return sums;
}

TEST_P(PackedWeights, EveryRowMeetsItsOwnVector) {
  constexpr std::size_t kRows = 64;
  constexpr std::size_t kVectors = 3;
  const Library library =
      load(std::string("#define ROUNDS 1\n#define BEFORE_ROUND\n") + kRowsTimesVectors);
  // The last has more blocks than a core keeps.
  for (const std::uint32_t blocks : {1, 32, 45, 64, 5000}) {
    const Words w = random_words(kRows * blocks, 1);
    // Freed memory is used again, so later vectors lie where earlier ones did.
    for (const unsigned missing : {0, 1, 5, 0}) {
      if (missing != 0 && !forgives()) continue;
      const Words x = random_words(kVectors * 8 * blocks - missing, blocks + missing);
      const Array out = launch(
          library, {.threads = {32 * kRows, kVectors}, .outputs = kRows * kVectors},
          {upload(w), upload(x), upload<std::uint32_t>({blocks, kFlippedBits})}, DType::uint32);
      EXPECT_EQ(stream().read<std::uint32_t>(out), multiply(w, x, blocks, kVectors))
          << blocks << " blocks, " << missing << " missing";
    }
  }
}

TEST_P(PackedWeights, ALaunchSeesWhatTheLastOneWroteToItsVector) {
  constexpr std::uint32_t kRows = 64;
  constexpr std::uint32_t kBlocks = 64;
  const Function product =
      load(std::string("#define ROUNDS 1\n#define BEFORE_ROUND\n") + kRowsTimesVectors)
          .function("test");
  const Function negate = load(R"(
      kernel void test(device uint* x, uint i [[thread_position_in_grid]]) { x[i] = ~x[i]; })")
                              .function("test");
  const Words w = random_words(kRows * kBlocks, 1);
  Words x = random_words(8 * kBlocks, 2);
  const Array weights = upload(w);
  const Array vector = upload(x);
  const Array sizes = upload<std::uint32_t>({kBlocks, kFlippedBits});
  const Array out = zeros(stream(), {kRows}, DType::uint32);
  for (int launches = 0; launches < 4; ++launches) {
    product.dispatch(stream(), Dispatch(Threads(32 * kRows), 64)
                                   .buffer(0, weights)
                                   .buffer(1, vector)
                                   .buffer(2, sizes)
                                   .buffer(3, out));
    EXPECT_EQ(stream().read<std::uint32_t>(out), multiply(w, x, kBlocks, 1));
    negate.dispatch(stream(), Dispatch(Threads(x.size()), 64).buffer(0, vector));
    for (std::uint32_t& word : x) word = ~word;
  }
}

TEST_P(PackedWeights, AVectorMayChangeBetweenBarriers) {
  constexpr std::uint32_t kBlocks = 32;
  const Words w = random_words(2 * kBlocks, 1);
  Words x = random_words(8 * kBlocks, 2);
  const Words output = run<std::uint32_t>(
      std::string("#define ROUNDS sizes[2]\n"
                  "#define BEFORE_ROUND threadgroup_barrier(mem_flags::mem_device); "
                  "++x[32 * simdgroup + lane]; threadgroup_barrier(mem_flags::mem_device)\n") +
          kRowsTimesVectors,
      {.threads = 64, .outputs = 2}, w, x, Words{kBlocks, kFlippedBits, 3});
  Words expected(2);
  for (int round = 0; round < 3; ++round) {
    for (int at = 0; at < 64; ++at) ++x[at];
    const Words sums = multiply(w, x, kBlocks, 1);
    for (const int row : {0, 1}) expected[row] += sums[row];
  }
  EXPECT_EQ(output, expected);
}

TEST_P(PackedWeights, PartsOfWordsKeepTheirOwnWidth) {
  constexpr std::size_t kThreads = 200;
  const Words words = random_words(2 * kThreads, 3);
  const auto output = run<std::int32_t>(R"(
    kernel void test(const device uint* in, device int* out, uint i [[thread_position_in_grid]]) {
      const uchar4 u = ((const device uchar4*)in)[2 * i];
      const char4 s = as_type<char4>(u);
      const short2 h = ((const device short2*)in)[2 * i + 1];
      out += 8 * i;
      out[0] = uchar(u.x * u.y + u.z) >> 3;
      out[1] = char(s.y - s.z) >> (u.w & 7);
      out[2] = int(float(char(u.x << 4 | (u.w & 3))));
      out[3] = s.x < s.w ? int(i) : -7;
      out[4] = u.y > uchar(u.z + 100) ? int(i) : -7;
      out[5] = int(float(ushort(h.x + s.z)));
      out[6] = char(h.y >> 5) * 1000;
      out[7] = short((u.x & 1 ? h.x : h.y) * h.x);
    })",
                                        {.threads = kThreads, .outputs = 8 * kThreads}, words);
  std::vector<std::int32_t> expected;
  for (std::size_t i = 0; i < kThreads; ++i) {
    const auto wrap = [](std::int64_t value, int bits) {
      return static_cast<std::int32_t>(value << (64 - bits) >> (64 - bits));
    };
    const auto u = [&](int at) { return static_cast<int>(words[2 * i] >> 8 * at & 255); };
    const auto s = [&](int at) { return wrap(u(at), 8); };
    const auto h = [&](int at) { return wrap(words[2 * i + 1] >> 16 * at, 16); };
    const auto own = static_cast<std::int32_t>(i);
    expected.insert(expected.end(),
                    {((u(0) * u(1) + u(2)) & 255) >> 3, wrap(s(1) - s(2), 8) >> (u(3) & 7),
                     wrap(u(0) << 4 | (u(3) & 3), 8), s(0) < s(3) ? own : -7,
                     u(1) > ((u(2) + 100) & 255) ? own : -7, (h(0) + s(2)) & 0xffff,
                     wrap(h(1) >> 5, 8) * 1000, wrap(h(u(0) % 2 == 1 ? 0 : 1) * h(0), 16)});
  }
  EXPECT_EQ(output, expected);
}

TEST_P(PackedWeights, LanesShareScalesUpToTheEndOfTheirBuffer) {
  constexpr std::size_t kThreads = 96;
  const auto place = [](std::size_t i) { return i / 32 * 500 + i % 4 * 70 + i % 32 / 8 * 5; };
  for (const std::size_t missing : {0, 1, 20}) {
    if (missing != 0 && !forgives()) continue;
    std::vector<std::uint8_t> scales(place(kThreads - 1) + 1 - missing);
    for (std::size_t at = 0; at < scales.size(); ++at) scales[at] = at % 251 + 1;
    const Words output = run<std::uint32_t>(R"(
      kernel void test(const device uchar* scales, device uint* out, uint group [[threadgroup_position_in_grid]],
                       uint lane [[thread_index_in_simdgroup]]) {
        const device uchar* own = scales + 500 * group;
        out[32 * group + lane] = simd_shuffle_xor(uint(own[lane % 4 * 70 + lane / 8 * 5]), 1);
      })",
                                            {.threads = kThreads, .threadgroup = 32}, scales);
    Words expected;
    for (std::size_t i = 0; i < kThreads; ++i) {
      expected.push_back(place(i ^ 1) < scales.size() ? scales[place(i ^ 1)] : 0);
    }
    EXPECT_EQ(output, expected) << missing;
  }
}

TEST_P(PackedWeights, CodesPickFromShortTables) {
  constexpr std::size_t kThreads = 150;
  const Words codes = random_words(kThreads, 4);
  // The last two end before the greatest code.
  for (const std::size_t entries : {40, 32, 18, 3}) {
    if (entries < 32 && !forgives()) continue;
    const Words table = random_words(entries, 5);
    const Words output =
        run<std::uint32_t>(R"(
      constant char kBytes[8] = {-3, -2, -1, 0, 10, 20, 30, 40};
      constant half kHalves[4] = {0.5, 1.5, 2.5, 3.5};
      kernel void test(const device uint* codes, const device uint* table, device uint* out,
                       uint i [[thread_position_in_grid]]) {
        const uint code = codes[i];
        out[4 * i] = table[code & 15] + 3 * table[code >> 27];
        if (code & 256) out[4 * i + 1] = (table + 2)[code >> 4 & 15];
        out[4 * i + 2] = kBytes[code >> 9 & 7];
        out[4 * i + 3] = 2 * kHalves[code >> 12 & 3];
      })",
                           {.threads = kThreads, .outputs = 4 * kThreads}, codes, table);
    const auto entry = [&](std::size_t at) { return at < entries ? table[at] : 0; };
    Words expected;
    for (const std::uint32_t code : codes) {
      const std::uint32_t byte = code >> 9 & 7;
      expected.insert(expected.end(),
                      {entry(code & 15) + 3 * entry(code >> 27),
                       (code & 256) != 0 ? entry(2 + (code >> 4 & 15)) : 0,
                       byte < 4 ? byte - 3 : 10 * (byte - 3), 2 * (code >> 12 & 3) + 1});
    }
    EXPECT_EQ(output, expected) << entries;
  }
}

}  // namespace
}  // namespace ingot::test
