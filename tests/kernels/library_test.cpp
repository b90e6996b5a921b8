#include <gmock/gmock.h>

#include <thread>

#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

INGOT_DEVICE_SUITE(Libraries);

constexpr std::string_view kScale = R"(
template <typename T>
kernel void scale(device const T* x, device T* y, uint i [[thread_position_in_grid]]) {
  y[i] = x[i] * T(2);
}
template [[host_name("scale_f32")]] kernel void scale<float>(device const float*, device float*, uint);
template [[host_name("scale_f16")]] kernel void scale<half>(device const half*, device half*, uint);
kernel void clear(device int* y) { y[0] = 0; }
)";

TEST(Library, NamesItsKernels) {
  const Library library = test::load(kScale, {.name = "scale.metal"});
  EXPECT_EQ(library.name(), "scale.metal");
  EXPECT_THAT(library.kernel_names(), UnorderedElementsAre("scale_f32", "scale_f16", "clear"));
  EXPECT_EQ(library.kernels().size(), 3);
  EXPECT_EQ(library.check(), "");
  EXPECT_EQ(library.function("clear").name(), "clear");
}

TEST(Library, SuggestsNearNames) {
  const Library library = test::load(kScale);
  EXPECT_REFUSED(unknown_function, "did you mean 'clear'?", library.function("claer"));
  EXPECT_REFUSED(unknown_function, "'scale_f16' or 'scale_f32'", library.function("scale"));
  EXPECT_REFUSED(unknown_function, "'clear'", library.function("something_else"));
  EXPECT_REFUSED(unknown_function, "no kernels", test::load("").function("clear"));
}

TEST(Library, RefusesEmptyTextAndUnreadableFiles) {
  test::TemporaryDirectory directory;
  EXPECT_REFUSED(invalid_kernel, "empty", Library::from_source(""));
  EXPECT_REFUSED(invalid_kernel, "name", Library::from_source(kScale, {.name = ""}));
  EXPECT_REFUSED(invalid_kernel, "name", test::load(kScale).function(""));
  EXPECT_REFUSED(invalid_kernel, "empty", Library::from_file(directory.write("a.metal", "")));
  EXPECT_REFUSED(io, "absent.metal", Library::from_file(directory.path() / "absent.metal"));
  EXPECT_REFUSED(io, "directory", Library::from_file(directory.path()));
}

TEST(Library, ReportsErrorsAndWarningsAtTheirLines) {
  EXPECT_REFUSED(
      compile_error, "bad.metal:2",
      Library::from_source("kernel void k(device int* y) {\n  y[0] = ;\n}", {.name = "bad.metal"})
          .check());
  const Library library =
      Library::from_source("\n\n#warning look here\nkernel void k() {}", {.name = "odd.metal"});
  EXPECT_THAT(library.check(), HasSubstr("odd.metal:3"));
}

TEST(Library, DescribesArgumentsAndConstants) {
  const Library library = test::load(R"(
    constant uint2 kTile [[function_constant(4)]];
    constant bool kElsewhere [[function_constant(5)]];
    kernel void k(device float* y [[buffer(3)]], constant int4& bounds,
                  threadgroup half* tile [[threadgroup(1)]], uint i [[thread_position_in_grid]]) {
      y[i] = tile[kTile.x] + bounds.x;
    })");
  EXPECT_EQ(library.constants().size(), 2);
  const KernelInfo info = library.function("k").info();
  ASSERT_EQ(info.constants.size(), 1);
  EXPECT_EQ(info.constants[0].name, "kTile");
  EXPECT_EQ(info.constants[0].index, 4);
  EXPECT_EQ(to_string(info.constants[0].type), "uint2");

  ASSERT_EQ(info.arguments.size(), 4);
  EXPECT_EQ(info.arguments[0].index, 3);
  EXPECT_TRUE(info.arguments[0].writable);
  EXPECT_EQ(info.arguments[1].kind, ArgumentKind::constant);
  EXPECT_EQ(info.arguments[1].index, 0);
  EXPECT_TRUE(info.arguments[1].reference);
  EXPECT_EQ(info.arguments[1].element_bytes, 16);
  EXPECT_EQ(info.arguments[2].kind, ArgumentKind::threadgroup);
  EXPECT_EQ(info.arguments[3].builtin, "thread_position_in_grid");
  EXPECT_EQ(info.arguments[3].index, std::nullopt);
}

TEST(Library, DtypeSuffixesAreForFloats) {
  EXPECT_EQ(with_dtype_suffix("copy", DType::float32), "copy_f32");
  EXPECT_EQ(with_dtype_suffix("copy", DType::bfloat16), "copy_bf16");
  EXPECT_REFUSED(invalid_kernel, "int32", with_dtype_suffix("copy", DType::int32));
}

TEST_P(Libraries, RunATemplateByItsHostName) {
  const test::RunOptions options{.threads = 2,
                                 .kernel = with_dtype_suffix("scale", DType::float16)};
  const Array x = upload<Float16>({Float16(1.5F), Float16(-4.0F)});
  EXPECT_THAT(stream().read<float>(launch(kScale, options, {x}, DType::float16)),
              ElementsAre(3, -8));
}

TEST_P(Libraries, KeepTheFilesAsTheyWereWhenLoaded) {
  test::TemporaryDirectory directory;
  directory.write("src/beside.h", "#define BESIDE 1\n");
  directory.write("include dir/found.h", "#define FOUND 20\n");
  const auto file = directory.write("src/main.metal", R"(
    #include "beside.h"
    #include <found.h>
    kernel void test(device int* y) { y[0] = BESIDE + FOUND + GIVEN; })");
  const Library library = Library::from_file(
      file, {.include_directories = {directory.path() / "include dir"}, .defines = {"GIVEN=300"}});
  EXPECT_NE(library.native_handle(), 0);

  directory.write("src/beside.h", "#error changed\n");
  std::filesystem::remove_all(directory.path() / "include dir");
  EXPECT_THAT(stream().read<int>(launch(library, {.threads = 1}, {}, DType::int32)),
              ElementsAre(321));
}

TEST_P(Libraries, WithOneNameStayDistinct) {
  EXPECT_THAT(run<int>("kernel void test(device int* y) { y[0] = 1; }", 1), ElementsAre(1));
  EXPECT_THAT(run<int>("kernel void test(device int* y) { y[0] = 2; }", 1), ElementsAre(2));
}

TEST_P(Libraries, AreSharedBetweenThreads) {
  const Library library = test::load(R"(
    constant int kStep [[function_constant(0)]];
    kernel void add(device int* y) { y[0] += kStep; })");
  const auto work = [&](int step) {
    const Stream own = device().new_stream();
    const Array y = zeros(own, {1}, DType::int32);
    for (int i = 0; i < 200; ++i) {
      library.function("add", FunctionConstants().set(0, step))
          .dispatch(own, Dispatch(Threads(1), 1).buffer(0, y));
    }
    EXPECT_THAT(own.read<int>(y), ElementsAre(200 * step));
  };
  std::vector<std::thread> threads;
  for (const int step : {1, 2, 1, 2, 3, 3}) threads.emplace_back(work, step);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace ingot
