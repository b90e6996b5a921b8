// Faults other than bad accesses and races. Each stands beside a look-alike that is right.
#include <gmock/gmock.h>

#include "sanitizer/fixture.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

struct Case {
  const char* name;
  /// The kind and the line of the only finding.
  std::string finding;
  /// `WRONG` is 1 for the fault, and 0 for the look-alike.
  const char* body;
  const char* declarations = "";
};

const auto kCases = std::to_array<Case>({
    {"UnsetOnOnePath", "uninitialized_read:4", R"(
        int total;
        if (x[i] % 2 || !WRONG) total = 1;
        total += x[i];
        y[i] = total;)"},
    {"UnsetElement", "uninitialized_read:3", R"(
        int sums[8];
        for (int k = 0; k < 8 - WRONG; ++k) sums[k] = x[k];
        y[i] = sums[x[i] % 8] * 2;)"},
    {"UnsetComponent", "uninitialized_read:4", R"(
        int4 v;
        v.xy = x[i];
        int4 copy = v;
        y[i] = WRONG ? copy.z + 1 : copy.y + 1;)"},
    {"UnsetMemberInABranch", "uninitialized_read:4", R"(
        Pair pair;
        fill(pair, x[i] > 5 || !WRONG);
        y[i] = pair.first;
        if (pair.second > 3) y[i] = 0;)",
     R"(struct Pair { int first, second; };
        void fill(thread Pair& p, bool both) { p.first = 1; if (both) p.second = 2; })"},
    {"UnsetAccumulator", "uninitialized_read:5", R"(
        simdgroup_float8x8 sum;
        if (!WRONG) sum = simdgroup_float8x8(0);
        simdgroup_float8x8 one = make_filled_simdgroup_matrix<float, 8, 8>(x[group]);
        simdgroup_multiply_accumulate(sum, one, one, sum);
        y[i] = sum.thread_elements()[0];)"},
    {"UnsetButDiscarded", "uninitialized_read:3", R"(
        int value;
        if (t < 32) value = x[i];
        y[i] = t < 32 + WRONG ? value + 1 : 0;)"},
    {"ComponentRead", "out_of_bounds:2", R"(
        int4 v = x[i];
        y[i] = v[x[i] % (4 + WRONG)];)"},
    {"ComponentWritten", "out_of_bounds:2", R"(
        short2 v = 0;
        v[x[i] % (2 + WRONG)] = 1;
        y[i] = v.x + v.y;)"},
    {"SkippedBarrier", "barrier_divergence:2", R"(
        if (t < 32 || !WRONG)
          threadgroup_barrier(mem_flags::mem_threadgroup);
        y[i] = x[i];)"},
    {"PartOfASimdGroup", "partial_simdgroup:3", R"(
        simdgroup_float8x8 a(1), b(0);
        if (t < (WRONG ? 16 : 32))
          simdgroup_multiply(b, a, a);
        y[i] = b.thread_elements()[0];)"},
    {"AtomicZeroedWithoutBarrier", "data_race:4", R"(
        threadgroup atomic_int count;
        if (t == 0) atomic_store_explicit(&count, 0, memory_order_relaxed);
        if (!WRONG) threadgroup_barrier(mem_flags::mem_threadgroup);
        y[i] = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);)"},
    {"UnsignedCountdown", "endless_loop:2", R"(
        int total = 0;
        for (uchar k = x[3]; k >= 1 - WRONG; --k) total += k;
        y[i] = total;)"},
    {"StepOfZero", "endless_loop:2", R"(
        int total = 0;
        for (int k = 0; k < 10; k += x[i] + !WRONG) total += x[k];
        y[i] = total;)"},
    {"Assertion", "failed_assertion:1", "assert(x[i] < 128 - WRONG);\ny[i] = 0;"},
    {"ShuffleFromAnEndedLane", "inactive_lane:2", R"(
        if (t % 32 >= 20) return;
        int other = simd_shuffle_down(x[i], 1);
        y[i] = t % 32 < 19 + WRONG ? other : 0;)"},
    {"FastTanh", "outside_domain:2", R"(
        float v = x[i];
        y[i] = 100 * (WRONG ? fast::tanh(v) : precise::tanh(v));)"},
    {"FastPow", "outside_domain:2", R"(
        float base = x[i] - (WRONG ? 3 : -1);
        y[i] = fast::pow(base, float(x[3]));)"},
    {"HalfOverflow", "half_overflow:2", R"(
        half h = x[i] * (WRONG ? 4 : 2);
        half square = h * h;
        y[i] = square > 1000 ? as_type<short>(square) : 0;)"},
    {"CycleInATable", "endless_loop:2", R"(
        int place = i;
        while (x[place] != 5) place = (x[place] + (WRONG ? 2 : 1)) % 128;
        y[i] = place;)"},
    {"ExchangeOfNan", "nan_exchange:5", R"(
        device atomic_float* cell = (device atomic_float*)y + i;
        if (!WRONG) atomic_store_explicit(cell, 1, memory_order_relaxed);
        float seen = atomic_load_explicit(cell, memory_order_relaxed);
        for (int attempt = 0; attempt < 2; ++attempt)
          atomic_compare_exchange_weak_explicit(cell, &seen, 2.0f, memory_order_relaxed, memory_order_relaxed);)"},
    {"WaitForAnotherThreadgroup", "threadgroup_wait:4", R"(
        device atomic_int* flag = (device atomic_int*)y + (WRONG ? 0 : group);
        if (t == 0 && (group == 0 || !WRONG)) atomic_store_explicit(flag, 1, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_device);
        while (atomic_load_explicit(flag, memory_order_relaxed) != 1) {})"},
    {"Unportable", "unportable_source:1",
     "conditional_t<true, LONG, int> wide = x[i];\ny[i] = wide;",
     "#if WRONG\n#define LONG long long\n#else\n#define LONG long\n#endif\n"},
});

class Hazards : public Sanitizer, public ::testing::WithParamInterface<Case> {
 protected:
  Summaries findings_if(bool is_wrong) {
    Summaries found;
    const std::string macro = is_wrong ? "#define WRONG 1\n" : "#define WRONG 0\n";
    for (const Finding& each : run(GetParam().body, macro + GetParam().declarations)) {
      found.push_back(std::string(to_string(each.kind)) + ":" +
                      std::to_string(each.access.stack.at(0).line));
    }
    return found;
  }
};

TEST_P(Hazards, TheFaultIsFoundAtItsLineAndItsLookAlikeIsNot) {
  EXPECT_THAT(findings_if(true), ::testing::ElementsAre(GetParam().finding));
  EXPECT_THAT(findings_if(false), ::testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Each, Hazards, ::testing::ValuesIn(kCases),
                         [](const auto& each) { return each.param.name; });

using RightKernels = Sanitizer;

TEST_F(RightKernels, BfloatArithmeticRuns) {
  EXPECT_THAT(check("bfloat a = bfloat(x[i]), b = bfloat(0.5f); y[i] = int(a * b + a);"),
              ::testing::IsEmpty());
  EXPECT_EQ(y()[10], 15);
}

TEST_F(RightKernels, ReadingOneComponentLeavesTheOthersToOtherThreads) {
  EXPECT_THAT(check(R"(
      device const int4* quads = (device const int4*)y;
      if (i % 4 != 0) y[i] = quads[i / 4].x;)"),
              ::testing::IsEmpty());
}

}  // namespace
}  // namespace ingot::test
