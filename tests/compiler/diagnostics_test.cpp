// Source that the compiler must refuse, and how it says so.
#include <string>

#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(CodeGeneration);

void check(const std::string& source) { load(source).check(); }
void check_arguments(const std::string& list) { check("kernel void test(" + list + ") {}"); }

TEST(Diagnostics, NameTheIncludedFileAndItsLine) {
  TemporaryDirectory directory;
  directory.write("broken.h", "\n\nint f() { return missing; }\n");
  const auto path = directory.write("main.metal", "\n#include \"broken.h\"\n");
  EXPECT_REFUSED(compile_error, "broken.h:3:18", Library::from_file(path));
  EXPECT_REFUSED(compile_error, "main.metal:2", Library::from_file(path));
  EXPECT_REFUSED(compile_error, "'absent.h' file not found", check("#include \"absent.h\""));
}

TEST(Diagnostics, ReachIntoTemplates) {
  EXPECT_REFUSED(compile_error, "source.metal:2", check(R"(
    template <typename T> kernel void fill(device T* out) { out->member = 1; }
    template [[host_name("fill_int")]] kernel void fill<int>(device int*);)"));
}

TEST(Diagnostics, SpellTypesAsMetalDoes) {
  EXPECT_REFUSED(compile_error, "'device half *'",
                 check("kernel void test(device half* p) { float x = p; }"));
}

TEST(Diagnostics, SurviveTruncatedSource) {
  for (const char* source : {"kernel void test(device int* p [[buffer(", "kernel void test() {",
                             "template [[host_name(\"a\")]] kernel void", "[["}) {
    EXPECT_REFUSED(compile_error, "error", check(source)) << source;
  }
}

TEST(Refusals, Double) {
  EXPECT_REFUSED(compile_error, "'double' is not supported", check_arguments("device double* p"));
}

TEST(Refusals, PointersThatChangeAddressSpace) {
  for (const std::string statement :
       {"threadgroup int* q = far;", "thread int* q = far;", "device int* q = &own;",
        "auto q = (device int*)near;", "auto q = reinterpret_cast<constant int*>(far);",
        "take(near);", "device int& r = own;", "threadgroup int& r = *far;"}) {
    EXPECT_REFUSED(compile_error, "source.metal:3",
                   check("void take(device int*) {}\n"
                         "kernel void test(device int* far, threadgroup int* near) { int own;\n" +
                         statement + "}"))
        << statement;
  }
}

TEST(Refusals, ThreadgroupVariablesOfDeducedType) {
  for (const std::string declaration :
       {"auto x;", "auto x = 1;", "auto [x, y] = Pair<int>{1};", "Pair x(1);"}) {
    EXPECT_REFUSED(compile_error, "to deduce its type",
                   check("template <class T> struct Pair { Pair(T) {} T a, b; };"
                         "kernel void test(device int* out) { threadgroup " +
                         declaration + " *out = sizeof x; }"))
        << declaration;
  }
}

TEST(Refusals, WritesToConstantMemory) {
  EXPECT_REFUSED(compile_error, "read-only",
                 check("kernel void test(constant int* p) { *p = 1; }"));
}

TEST(Refusals, BadKernelArguments) {
  EXPECT_REFUSED(compile_error, "must return void", check("kernel int test() { return 0; }"));
  EXPECT_REFUSED(compile_error, "a kernel argument must be", check_arguments("int n"));
  EXPECT_REFUSED(compile_error, "a kernel argument must be", check_arguments("thread int* p"));
  EXPECT_REFUSED(compile_error, "a kernel argument must be",
                 check("struct S { uint i [[grid_size]]; int n; }; kernel void test(S s) {}"));
  EXPECT_REFUSED(compile_error, "needs type uint or ushort",
                 check_arguments("float i [[thread_position_in_grid]]"));
  EXPECT_REFUSED(compile_error, "needs type uint or ushort",
                 check_arguments("uint4 i [[thread_position_in_grid]]"));
  EXPECT_REFUSED(compile_error, "needs type uint or ushort",
                 check_arguments("uint2 i [[thread_index_in_simdgroup]]"));
  EXPECT_REFUSED(compile_error, "takes [[threadgroup(n)]]",
                 check_arguments("threadgroup int* p [[buffer(0)]]"));
}

TEST(Refusals, BadIndices) {
  EXPECT_REFUSED(compile_error, "from 0 to 30", check_arguments("device int* p [[buffer(31)]]"));
  EXPECT_REFUSED(compile_error, "from 0 to 30", check_arguments("device int* p [[buffer(-1)]]"));
  EXPECT_REFUSED(compile_error, "already taken by 'a'",
                 check_arguments("device int* a [[buffer(2)]], constant int& b [[buffer(2)]]"));
  std::string many = "device int*";
  for (int count = 1; count < 32; ++count) many += ", device int*";
  EXPECT_REFUSED(compile_error, "at most 31", check_arguments(many));
}

TEST(Refusals, TwoKernelsOfOneName) {
  EXPECT_REFUSED(compile_error, "two kernels are named 'test'",
                 check("kernel void test(device int*) {}\nkernel void test(device float*) {}"));
  EXPECT_REFUSED(compile_error, "two kernels are named 'same'", check(R"(
    template <int N> kernel void fill() {}
    template [[host_name("same")]] kernel void fill<1>();
    template [[host_name("same")]] kernel void fill<2>();)"));
}

TEST_P(CodeGeneration, RefusesWhatIsNeverDefined) {
  EXPECT_REFUSED(
      compile_error, "'absent', which is never defined",
      run<int>("int absent(int); kernel void test(device int* p) { *p = absent(1); }", 1));
  EXPECT_REFUSED(
      compile_error, "'absent'",
      run<int>("extern constant int absent; kernel void test(device int* p) { *p = absent; }", 1));
}

TEST_P(CodeGeneration, AllowsThreadgroupMemoryUpToTheLimit) {
  const auto reverse_through = [&](const std::string& words) {
    return run<int>("constant uint kWords = " + words + R"(;
      kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
        threadgroup int cells[kWords];
        cells[kWords - 1 - i] = i;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        out[i] = cells[kWords - 2 + i];
      })",
                    2);
  };
  EXPECT_REFUSED(limit_exceeded, "threadgroup memory", reverse_through("8193"));
  EXPECT_EQ(reverse_through("8192"), (std::vector{1, 0}));
}

}  // namespace
}  // namespace ingot::test
