// Control flow that random kernels once got wrong, or that they do not generate.
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(ControlFlow);

constexpr unsigned kThreads = 64;

std::vector<unsigned> per_thread(unsigned (*value)(unsigned)) {
  std::vector<unsigned> values(kThreads);
  for (unsigned i = 0; i < kThreads; ++i) values[i] = value(i);
  return values;
}

TEST_P(ControlFlow, AThreadThatReturnsEarlyFinishesBeforeTheNextBarrier) {
  const auto output = run<unsigned>(R"(
    kernel void test(device const uint* exits, device uint* out, uint i [[thread_position_in_grid]]) {
      threadgroup uint cells[64];
      cells[i] = 100 + i;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      for (uint k = 0; k < exits[63]; ++k) {
        if (exits[i] == k) {
          out[i] = cells[(i + 1) % 64];
          return;
        }
      }
      threadgroup_barrier(mem_flags::mem_threadgroup);
      cells[i] = 200 + i;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[i] = cells[(i + 1) % 64];
    })",
                                    kThreads, per_thread([](unsigned i) { return i % 4; }));
  // Each thread either leaves before the second values are written, or reads one that left.
  EXPECT_EQ(output, per_thread([](unsigned i) { return 100 + (i + 1) % 64; }));
}

TEST_P(ControlFlow, AUniformValueLeavesNestedLoopsAsItWasAtTheReturn) {
  const auto output = run<unsigned>(R"(
    kernel void test(device const uint* exits, device uint* out, uint i [[thread_position_in_grid]]) {
      uint rows = exits[3], value = exits[0];
      for (uint row = 0; row < rows; ++row) {
        uint column = 0;
        for (; column < row + exits[1]; ++column) {
          if (value & 1) {
            if (exits[i] % 3 == 0) {
              out[i] = value;
              return;
            }
            out[i] = 99;
          }
        }
        value += column;
      }
      out[i] = value;
    })",
                                    kThreads, per_thread([](unsigned i) { return i; }));
  EXPECT_EQ(output, per_thread([](unsigned i) { return i % 3 == 0 ? 1U : 6U; }));
}

TEST_P(ControlFlow, BarriersAndSimdCallsWorkInsideFunctions) {
  const auto output = run<unsigned>(R"(
    __attribute__((noinline)) uint group_sum(uint value, threadgroup uint* parts, uint i) {
      threadgroup_barrier(mem_flags::mem_threadgroup);
      value = simd_sum(value);
      if (i % 32 == 0) parts[i / 32] = value;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      return parts[0] + parts[1];
    }
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      threadgroup uint parts[2];
      uint total = group_sum(i, parts, i);
      out[i] = total + group_sum(1, parts, i) + i;
    })",
                                    kThreads);
  EXPECT_EQ(output, per_thread([](unsigned i) { return 63 * 32 + 64 + i; }));
}

TEST_P(ControlFlow, EverySimdGroupReadsItsPartsBeforeTheNextReductionReusesThem) {
  if (device().kind() != DeviceKind::cpu) GTEST_SKIP() << "on a GPU, this race is left to chance";
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      threadgroup uint parts[2];
      uint value = i;
      for (uint round = 0; round < 2 + out[i]; ++round) {
        if (i % 32 == 0) parts[i / 32] = value;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        value = simd_sum(i % 32 < 2 ? parts[i % 32] : 0) + i;
      }
      out[i] = value;
    })",
                                    kThreads);
  EXPECT_EQ(output, per_thread([](unsigned i) { return 32 + 64 + i; }));
}

/// `cuda/shared_routines.hpp` says what NVIDIA's assembler makes of such code.
TEST_P(ControlFlow, BothSidesOfABranchKeepTheirUniformValuesBetweenTwoDivisions) {
  const std::vector<std::uint64_t> x = {1ULL << 40, 3, 5};
  const auto y = run<std::uint64_t>(R"(
    kernel void test(constant ulong* x, device ulong* y, uint i [[thread_position_in_grid]]) {
      const ushort left = x[1], right = x[2];
      ulong value = x[0] / (i * left + right);
      if (i % 2) value += simd_sum(ushort(i * left)); else value += simd_max(ushort(i * right));
      threadgroup_barrier(mem_flags::mem_none);
      y[i] = value / (x[1] + i);
    })",
                                    32, x);
  for (unsigned i = 0; i < 32; ++i) {
    EXPECT_EQ(y[i], (x[0] / (3 * i + 5) + (i % 2 != 0 ? 3 * 256 : 5 * 30)) / (3 + i)) << i;
  }
}

TEST_P(ControlFlow, AnAssignmentAfterAContinueIsMadeOnEveryPathThatReachesIt) {
  const std::vector<unsigned> x = {7, 2, 9, 4, 8, 5, 3, 12};
  const auto y = run<unsigned>(R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
      ushort last = 99;
      uint sum = 0;
      for (uint k = 0; k < x[0]; ++k) {
        if ((i + k) % 5 == 0) {
          sum += x[k];
        } else {
          if (i % 2 && x[(i + k) % 8] % 3 && x[(i + 2 * k) % 8] % 4 == 0) {
            sum *= 3;
            continue;
          }
          last = k;
        }
        sum += simd_max(k);
      }
      y[i] = sum * 100 + last;
    })",
                               32, x);
  for (unsigned i = 0; i < 32; ++i) {
    unsigned last = 99;
    unsigned sum = 0;
    for (unsigned k = 0; k < x[0]; ++k) {
      if ((i + k) % 5 == 0) {
        sum += x[k] + k;
      } else if (i % 2 != 0 && x[(i + k) % 8] % 3 != 0 && x[(i + 2 * k) % 8] % 4 == 0) {
        sum *= 3;
      } else {
        last = k;
        sum += k;
      }
    }
    EXPECT_EQ(y[i], sum * 100 + last) << i;
  }
}

TEST_P(ControlFlow, LanesLoopForVeryDifferentCounts) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      uint steps = 0;
      for (uint n = i + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) ++steps;
      out[i] = steps;
    })",
                                    kThreads);
  EXPECT_EQ(output, per_thread([](unsigned i) {
              unsigned steps = 0;
              for (unsigned n = i + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) ++steps;
              return steps;
            }));
}

TEST_P(ControlFlow, ASwitchMayEnterALoopInItsMiddle) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      uint trace = 0, rounds = i % 3 + 1;
      switch (i % 2) {
        case 0: do { trace = trace * 10 + 1;
        default:     trace = trace * 10 + 2;
                } while (--rounds > 0);
      }
      out[i] = trace;
    })",
                                    kThreads);
  EXPECT_EQ(output, per_thread([](unsigned i) {
              unsigned trace = i % 2 ? 2 : 12;
              for (unsigned round = 0; round < i % 3; ++round) trace = trace * 100 + 12;
              return trace;
            }));
}

TEST_P(ControlFlow, ABarrierCountsSimdGroupsAndNotLanes) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]],
                     uint lane [[thread_index_in_simdgroup]]) {
      threadgroup uint shared[3][8];
      if (i >= 96) return;
      uint value = 0;
      for (uint round = 0; round < 3; ++round) {
        if (lane < 8) {
          shared[i / 32][lane] = i + round;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          value += shared[(i / 32 + 1) % 3][lane];
          threadgroup_barrier(mem_flags::mem_threadgroup);
        }
      }
      if (lane < 8) threadgroup_barrier(mem_flags::mem_none);
      out[i] = simd_shuffle(value, lane % 8);
    })",
                                    {.threads = 110, .threadgroup = 128});
  for (unsigned i = 0; i < output.size(); ++i) {
    EXPECT_EQ(output[i], i < 96 ? 3 * ((i / 32 + 1) % 3 * 32 + i % 8) + 3 : 0) << i;
  }
}

TEST_P(ControlFlow, AnIgnoredLoadThroughNullLeavesTheKernelWhole) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      const threadgroup int* absent = nullptr;
      int ignored[4];
      for (int j = 0; j < 4; ++j) ignored[j] = absent[j];
      for (int j = 0; j < 3; ++j) ignored[j] = ignored[j + 1];
      out[i] = 7;
    })",
                                    3);
  EXPECT_EQ(output, std::vector(3, 7U));
}

TEST_P(ControlFlow, AnEndlessLoopThatNoLaneEntersLeavesThemTogether) {
  const auto output = run<unsigned>(R"(
    kernel void test(device const uint* x, device uint* out, uint i [[thread_position_in_grid]]) {
      if (x[i] == 1) {
        if (x[0] == 7) for (;;) {}
        out[i] = 1;
      }
      out[i] += simd_sum(x[i]);
    })",
                                    kThreads, per_thread([](unsigned i) { return i % 2; }));
  EXPECT_EQ(output, per_thread([](unsigned i) { return 16 + i % 2; }));
}

}  // namespace
}  // namespace ingot::test
