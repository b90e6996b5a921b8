// Variables that outlive a function's call: inputs at program scope, and threadgroup memory.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Variables);

TEST_P(Variables, ABuiltInAtProgramScopeHasEachThreadsValue) {
  const auto output = run<int>(R"(
    uint2 position [[thread_position_in_grid]];
    namespace inner { static const ushort lane [[thread_index_in_simdgroup]]; }
    constant uint next = position.x + 1;
    struct Writer {
      device int* out;
      ~Writer() { out[position.x] = 1000 * next + inner::lane; }
    };
    kernel void test(device int* out) { Writer writer{out}; })",
                               70);
  for (int i = 0; i < 70; ++i) EXPECT_EQ(output[i], 1000 * (i + 1) + i % 32) << i;
}

constexpr const char* kBindings = R"(
    struct Settings { int scale; };
    extern constant int* constant input [[buffer(0)]];
    constant Settings& settings [[buffer(1)]];
    device int* constant output [[buffer(3)]];
    device int* constant same_output [[buffer(3)]];
    device float* constant unused [[buffer(2)]];
    uint i [[thread_position_in_grid]];
    int scaled() { return input[i] * settings.scale; }
    constant int* constant input [[buffer(0)]];
    kernel void test(constant int& offset) {
      output[i] = scaled();
      same_output[i] += offset;
    })";

TEST_P(Variables, ABindingAtProgramScopeIsAnArgument) {
  EXPECT_THAT(run<int>(kBindings, 3, std::vector{1, 2, 3}, std::vector{10}, std::vector{5}),
              ElementsAre(15, 25, 35));
}

TEST(ProgramScope, ReflectionListsTheInputsThatAKernelReads) {
  const Library library = load(kBindings);
  std::vector<std::string> arguments;
  for (const ArgumentInfo& argument : library.kernels().at(0).arguments) {
    arguments.push_back(argument.name + " " +
                        (argument.index ? std::to_string(*argument.index) : argument.builtin));
  }
  EXPECT_THAT(arguments, ElementsAre("offset 2", "input 0", "settings 1", "output 3",
                                     "i thread_position_in_grid"));
}

TEST(ProgramScope, BadInputsAreRefused) {
  const auto check = [](const std::string& source) { load(source).check(); };
  EXPECT_REFUSED(compile_error, "cannot have an initializer", check("uint i [[grid_size]] = 1;"));
  EXPECT_REFUSED(compile_error, "program-scope variable",
                 check("kernel void k() { uint i [[grid_size]]; }"));
  EXPECT_REFUSED(compile_error, "needs type uint",
                 check("float i [[grid_size]]; kernel void k(device float* p) { *p = i; }"));
  EXPECT_REFUSED(compile_error, "already taken", check(R"(
    device int* constant a [[buffer(0)]];
    kernel void k(device int* b [[buffer(0)]]) { *a = *b; })"));
}

TEST(AddressSpaces, AStoredPointerMayBeReadAsOneOfAnother) {
  EXPECT_NO_THROW(load(R"(
    struct Set { device int* first; };
    kernel void k(constant Set& set, device float* out) {
      *out = *reinterpret_cast<constant float* constant&>(set.first);
    })")
                      .check());
}

TEST(ProgramScope, AMutableVariableIsRefused) {
  for (const char* source : {"device atomic_uint counter;", "device int counter = 0;", "int n[2];",
                             "struct S { static int n; }; int S::n = 1;"}) {
    EXPECT_REFUSED(compile_error, "must be in the 'constant' address space", load(source))
        << source;
  }
  EXPECT_REFUSED(compile_error, "a static variable must be constant",
                 load(R"(
    template <class T> T next() { static T n = 0; return ++n; }
    kernel void k(device int* p) { *p = next<int>(); })")
                     .check());
}

TEST_P(Variables, AStaticMemberMayBeDefinedAfterItsClass) {
  const auto output = run<int>(R"(
    struct Span {
      int low, high;
      static const constant Span kUnit;
      static constant int kSteps[2];
    };
    constexpr constant Span Span::kUnit{0, 4};
    constant int Span::kSteps[2] = {10, 20};
    kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
      out[i] = Span::kUnit.high + Span::kSteps[i];
    })",
                               2);
  EXPECT_THAT(output, ElementsAre(14, 24));
}

TEST_P(Variables, AThreadgroupInitializerRunsOnceForEachThreadgroup) {
  const auto output = run<int>(R"(
    constant int kStart [[function_constant(0)]];
    template <int N> kernel void count(device int* out, uint i [[thread_position_in_grid]],
                                       uint own [[thread_index_in_threadgroup]]) {
      threadgroup atomic_int visits = {kStart};
      threadgroup int chosen = -1;
      threadgroup char digits[] = {1, 2, N};
      threadgroup float2 zeros[100] = {};
      // No barrier comes first, so a store by each thread would undo these.
      atomic_fetch_add_explicit(&visits, 1, memory_order_relaxed);
      if (own == 0) chosen = 4000;
      zeros[own].x += 10000;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[i] = atomic_load_explicit(&visits, memory_order_relaxed) + chosen + 100 * digits[2] +
               zeros[63 - own].x + zeros[99].y;
    }
    template [[host_name("test")]] kernel void count<3>(device int*, uint, uint);)",
                               {.threads = 64 * 40, .constants = FunctionConstants().set(0, 5)});
  EXPECT_THAT(output, Each(14369));
}

TEST(ThreadgroupInitializers, ThatCannotRunOnceAreRefused) {
  EXPECT_REFUSED(compile_error, "must be a constant",
                 load("kernel void k(device int* p) { threadgroup int n = *p; }"));
  EXPECT_REFUSED(compile_error, "outside any loop",
                 load("kernel void k() { for (;;) { threadgroup int n = 0; } }"));
  EXPECT_REFUSED(compile_error, "only in a kernel's own body",
                 load("void f() { threadgroup int n = 0; }"));
}

}  // namespace
}  // namespace ingot::test
