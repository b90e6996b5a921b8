// Pragmas, printing, and files that hold many kernels.
#include <gmock/gmock.h>

#include <cstdio>
#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Features);

TEST_P(Features, APragmaMakesArithmeticSafeInAFastLibrary) {
  const auto output = run<float>(R"(
    float rounded(float a, float b) {
      #pragma METAL fp math_mode(safe)
      return (a + b) - b;
    }
    #pragma METAL fp contract(off)
    kernel void test(device float* in, device float* out) {
      out[0] = rounded(in[0], in[1]);
      out[1] = in[2] * in[2] - in[3];
    })",
                                 {.threads = 1, .outputs = 2},
                                 std::vector{1.25F, 0x1p23F, 1 + 0x1p-13F, 1 + 0x1p-12F});
  EXPECT_THAT(output, ElementsAre(1, 0));
}

TEST(Pragmas, AnUnknownSettingIsRefused) {
  EXPECT_REFUSED(compile_error, "math_mode(safe|relaxed|fast)",
                 load("\n#pragma METAL fp math_mode(quick)\n"));
}

TEST_P(Features, ATailCallMayRecurse) {
  const auto output = run<int>(R"(
    int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
    kernel void test(device int* in, device int* out, uint i [[thread_position_in_grid]]) {
      out[i] = gcd(in[i], 36);
    })",
                               4, std::vector{1, 24, 27, 72});
  EXPECT_THAT(output, ElementsAre(1, 12, 9, 36));
}

TEST_P(Features, StringsAreConstantAndPackedVectorsMeetPlainOnes) {
  const auto output = run<float>(R"(
    kernel void test(device packed_float3* in, device float* out, uint i [[thread_position_in_grid]]) {
      constant char* digits = "58";
      out[i] = (i == 0 ? in[0] : float3(digits[i] - '0')).z;
    })",
                                 2, std::vector{1.F, 2.F, 3.F});
  EXPECT_THAT(output, ElementsAre(3, 8));
}

TEST_P(Features, AFunctionsNameIsConstantToo) {
  const auto output = run<int>(R"(
    int letter(constant const char* text, uint i) { return text[i]; }
    template <typename T> T named(uint i) { return letter(__func__, i); }
    kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
      out[i] = i < 2 ? letter(__func__, i) : named<int>(i);
    })",
                               4);
  EXPECT_THAT(output, ElementsAre('t', 'e', 'm', 'e'));
}

TEST_P(Features, OnlyActiveThreadsPrint) {
  ::testing::internal::CaptureStdout();
  run<int>(R"(
    kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
      if (i != 37) return;
      os_log_default.log_info("%u %.2f %ld %s", i, half(i) / 4, -1l << 40, "text");
      printf("%d%%", short(i));
    })",
           100);
  std::fflush(stdout);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "37 9.25 -1099511627776 text\n37%");
}

TEST_P(Features, VectorsPrintTheirComponents) {
  ::testing::internal::CaptureStdout();
  run<int>(R"(
    kernel void test(device int* out) {
      os_log_default.log("%.1v4hlf %d %v2hd", float4(1, 2, 3, 4.5), 6, short2(-7, 8));
      printf("%#v2hhx %%v2d %v3hg %v2ld", char2(-1, 16), packed_half3(0.5h), long2(1l << 40, -1));
    })",
           1);
  std::fflush(stdout);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "1.0,2.0,3.0,4.5 6 -7,8\n0xff,0x10 %v2d 0.5,0.5,0.5 1099511627776,-1");
}

TEST_P(Features, AFormatMustMatchItsArguments) {
  for (const std::string arguments :
       {R"("%v4hlf", float2())", R"("%v2hlf", float4())", R"("%s", 1)", R"("%d %")"}) {
    EXPECT_REFUSED(compile_error, "does not match its arguments",
                   run<int>("kernel void test(device int*) { printf(" + arguments + "); }", 1))
        << arguments;
  }
}

TEST_P(Features, EachKernelOfAFileRunsWhateverStandsAroundIt) {
  const std::string source = R"(
    #define FILL(name, value) kernel void name(device int* out) { if (out) { *out = value; } }
    FILL(first, 1)
    kernel void declared(device int* out);
    FILL(second, 2);
    template <int N> kernel void filled(device int* out) { *out = N; }
    template [[host_name("third")]] kernel void filled<3>(device int*);
    [[max_total_threads_per_threadgroup(64)]] FILL(fourth, 4)
    namespace inner { FILL(fifth, 5) }
    FILL(declared, 6)
    FILL(last, 7))";
  int expected = 0;
  for (const char* kernel :
       {"first", "second", "third", "fourth", "inner::fifth", "declared", "last"}) {
    EXPECT_THAT(run<int>(source, {.threads = 1, .kernel = kernel}), ElementsAre(++expected));
  }
}

TEST(Sources, ABinaryMetalLibraryIsRefused) {
  EXPECT_REFUSED(compile_error, ".metallib", Library::from_source("MTLB\x01\x80\x02"));
}

}  // namespace
}  // namespace ingot::test
