// What only the Metal back end does, seen through a spy on Ingot's own Metal library.
#include <gmock/gmock.h>

#include <numeric>

#include "backends/metal/api.hpp"
#include "metal/spy.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using metal_spy::controls;
using metal_spy::count_alive;
using metal_spy::count_calls;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kIncrement =
    "kernel void add(device int* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }";

class Metal : public ::testing::Test {
 protected:
  void increment(const Stream& on, const Array& x, int group = 1) const {
    add_.dispatch(on, Dispatch(Threads(x.size()), group).buffer(0, x));
  }

  const Device gpu_ = Device::gpu(0);
  const Stream stream_ = gpu_.new_stream();
  const Function add_ = load(kIncrement).function("add");
};

TEST_F(Metal, IsTheFirstGpu) {
  EXPECT_EQ(Device::best(), gpu_);
  EXPECT_THAT(gpu_.description(), HasSubstr("Apple M3"));
  EXPECT_EQ(gpu_.memory_stats().recommended, Device::cpu().memory_stats().recommended);
  EXPECT_REFUSED(out_of_memory, "cannot allocate",
                 Buffer(gpu_, gpu_.memory_stats().recommended + 1));
  EXPECT_REFUSED(invalid_argument, "no CUDA streams", gpu_.adopt_stream(0));
  EXPECT_REFUSED(device_mismatch, "Apple GPU", to_dlpack(zeros(stream_, {1}, DType::int32)));
}

TEST_F(Metal, TheSourceArrivesWholeWithItsIncludesInPlace) {
  TemporaryDirectory folder;
  folder.write("lib/once.h",
               "\xEF\xBB\xBF#pragma once\r\nconstant int kOnce = __LINE__; // caf\xE9");
  folder.write("lib/twice.h", "#include \"once.h\"\n+ TERM");
  folder.write("lib/name.h", "#include \"once.h\"\n");
  const std::string kernel = R"(
kernel void test(device int* out) {   // Spacing  and comments stay.
  out[0] = kOnce;
  out[1] = 0
#include <twice.h>
#include <twice.h> /* A comment that
                      goes on. */
  ;
  out[2] = __LINE__ + FLAG;
})";
  folder.write("main.metal",
               "#include <metal_stdlib>\n#define NAME \"lib/name.h\"\n#include NAME\n#if "
               "0\n#include \"missing.h\"\n#endif" +
                   kernel);
  const Library library = Library::from_file(
      folder.path() / "main.metal",
      {.include_directories = {folder.path() / "lib"}, .defines = {"TERM=10 * 2", "FLAG"}});
  const Array out = zeros(stream_, {3}, DType::int32);
  library.function("test").dispatch(stream_, Dispatch(Threads(1), 1).buffer(0, out));
  EXPECT_THAT(stream_.read<int>(out), ElementsAre(2, 40, 15));
  EXPECT_THAT(controls().last_source, HasSubstr("#include <metal_stdlib>\n#define NAME"));
  EXPECT_THAT(controls().last_source, HasSubstr(kernel.substr(0, kernel.find("#include"))));
}

TEST_F(Metal, ASourceIsCompiledOnceForAllItsKernelsAndGeometries) {
  const Library library =
      load("kernel void one(device int* x) { *x = 1; } kernel void two(device int* x) { *x = 2; }");
  const Array x = zeros(stream_, {1}, DType::int32);
  const long libraries = count_calls("newLibraryWithSource:options:error:");
  const long pipelines = count_calls("newComputePipelineStateWithFunction:error:");
  for (const char* name : {"one", "two"}) {
    for (const int threads : {1, 33, 64})
      library.function(name).dispatch(stream_, Dispatch(Threads(threads), 32).buffer(0, x));
  }
  EXPECT_THAT(stream_.read<int>(x), ElementsAre(2));
  EXPECT_EQ(count_calls("newLibraryWithSource:options:error:"), libraries + 1);
  EXPECT_EQ(count_calls("newComputePipelineStateWithFunction:error:"), pipelines + 2);
}

TEST_F(Metal, OneStreamReadsWhatAnothersKernelIsStillReading) {
  const Array x = array<int>(stream_, {1, 2});
  const Array twice = add(stream_, x, x);
  EXPECT_THAT(gpu_.new_stream().read<int>(x), ElementsAre(1, 2));
  const Array thrice = add(stream_, twice, x);
  EXPECT_THAT(gpu_.new_stream().read<int>(x), ElementsAre(1, 2));
  EXPECT_THAT(stream_.read<int>(thrice), ElementsAre(3, 6));
}

TEST_F(Metal, AppleMayRefuseASourceOrLimitAPipeline) {
  const Array x = zeros(stream_, {512}, DType::int32);
  const Function add = load(std::string(kIncrement) + "// Not seen before.").function("add");
  const auto launch = [&](int group) {
    add.dispatch(stream_, Dispatch(Threads(512), group).buffer(0, x));
  };
  controls().next_compile_error = "program_source:1:1: error: no";
  EXPECT_REFUSED(compile_error, "Apple's compiler refused kernel 'add': program_source:1:1",
                 launch(1));
  controls().pipeline_threads = 384;
  EXPECT_REFUSED(limit_exceeded, "allows 384 threads", launch(512));
  controls().pipeline_threads = 1024;
  launch(384);
  EXPECT_THAT(stream_.read<int>(x), Each(1));
}

TEST_F(Metal, DispatchesShareCommandBuffersButAnIdleGpuStartsAtOnce) {
  const Array x = array<int>(stream_, {0});
  const long before = count_calls("commit");
  increment(stream_, x);
  EXPECT_EQ(count_calls("commit"), before + 1);
  controls().seems_busy = true;
  for (int launch = 1; launch < 200; ++launch) increment(stream_, x);
  EXPECT_THAT(stream_.read<int>(x), ElementsAre(200));
  EXPECT_LT(count_calls("commit"), before + 40);
}

TEST_F(Metal, StreamsWaitForEachOtherOnTheGpu) {
  const Stream other = gpu_.new_stream();
  const Array x = zeros(stream_, {4}, DType::int32);
  const long waits = count_calls("waitUntilCompleted");
  const long events = count_calls("encodeWaitForEvent:value:");
  controls().seems_busy = true;
  for (int turn = 0; turn < 6; ++turn) increment(turn % 2 == 0 ? other : stream_, x);
  EXPECT_EQ(count_calls("waitUntilCompleted"), waits);
  EXPECT_GT(count_calls("encodeWaitForEvent:value:"), events);
  EXPECT_THAT(stream_.read<int>(x), Each(6));
}

TEST_F(Metal, AnEventIsCompleteOnceAnotherStreamHasGonePastIt) {
  const Stream other = gpu_.new_stream();
  controls().status_lags = true;
  const Event event = stream_.record_event();
  other.wait(event);
  other.synchronize();
  EXPECT_TRUE(event.is_complete());
  controls().status_lags = false;
}

TEST_F(Metal, AFailedCommandBufferIsReportedOnceAndHoldsNobodyUp) {
  const Array x = array<int>(stream_, {0});
  controls().next_command_error = 3;
  const Event lost = stream_.record_event();
  const Stream other = gpu_.new_stream();
  EXPECT_REFUSED(device_failure, "as the test asked", stream_.synchronize());
  EXPECT_GT(count_calls("setSignaledValue:"), 0);
  other.wait(lost);
  controls().next_command_error = 8;
  increment(stream_, x);
  EXPECT_REFUSED(out_of_memory, "as the test asked", stream_.synchronize());
  increment(other, x);
  EXPECT_THAT(stream_.read<int>(x), ElementsAre(1));
}

TEST_F(Metal, BytesMoveAtAnyOffsetBehindEarlierWork) {
  std::vector<std::uint8_t> expected(23, 7);
  const Buffer buffer(gpu_, expected.size());
  const std::array<std::uint8_t, 3> patch = {1, 2, 3};
  stream_.fill(buffer, std::byte{7});
  stream_.write(buffer, std::as_bytes(std::span(patch)), 5);
  stream_.copy(buffer, 17, buffer, 4, 5);
  std::iota(&expected[5], &expected[8], 1);
  std::iota(&expected[18], &expected[21], 1);
  EXPECT_EQ(stream_.read<std::uint8_t>(Array(buffer, DType::uint8, {23})), expected);
}

TEST_F(Metal, MemoryIsWiredUpToItsLimitAndGivenBack) {
  constexpr std::size_t kMebibyte = 1 << 20;
  gpu_.clear_cache();
  const long buffers = count_alive("MTLBuffer");
  {
    const Buffer early(gpu_, 4 * kMebibyte);
    EXPECT_TRUE(gpu_.set_wired_limit(10 * kMebibyte));
    const Buffer fits(gpu_, 4 * kMebibyte);
    const Buffer beyond(gpu_, 4 * kMebibyte);
    EXPECT_EQ(controls().wired_bytes / kMebibyte, 8);
    gpu_.set_wired_limit(5 * kMebibyte);
    EXPECT_EQ(controls().wired_bytes / kMebibyte, 4);
  }
  gpu_.clear_cache();
  EXPECT_EQ(controls().wired_bytes / kMebibyte, 0);
  EXPECT_EQ(count_alive("MTLBuffer"), buffers);
  gpu_.set_wired_limit(0);
  EXPECT_FALSE(Device::cpu().set_wired_limit(0));
}

TEST_F(Metal, LoggingIsOnForAKernelThatLogsAndGoesToStandardOutput) {
  const Array x = zeros(stream_, {1}, DType::int32);
  for (const bool logs : {true, false}) {
    const std::string body = logs ? R"(if (*x) metal::os_log_default.log("set");)" : "*x = 7;";
    load("#include <metal_stdlib>\nkernel void k(device int* x) {" + body + "}")
        .function("k")
        .dispatch(stream_, Dispatch(Threads(1), 1).buffer(0, x));
    EXPECT_EQ(controls().last_source_may_log, logs);
  }
  testing::internal::CaptureStdout();
  metal_spy::deliver_log_line("from the GPU");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "from the GPU\n");
}

TEST_F(Metal, APipelineGoesWithItsFunction) {
  const Array x = zeros(stream_, {1}, DType::int32);
  const long pipelines = count_alive("MTLComputePipelineState");
  {
    const Function add = load(kIncrement).function("add");
    add.dispatch(stream_, Dispatch(Threads(1), 1).buffer(0, x));
    stream_.synchronize();
  }
  EXPECT_LE(count_alive("MTLComputePipelineState"), pipelines);
}

TEST_F(Metal, DenseProductsGoToMps) {
  constexpr const char* kEncode = "encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:";
  const Array a = reshape(stream_, arange(stream_, 0, 2 * 64 * 64, 1, DType::float32), {2, 64, 64});
  const Array b = ones(stream_, {2, 64, 64}, DType::float32);
  const long before = count_calls(kEncode);
  const std::vector<float> sums =
      stream_.read<float>(matmul(stream_, swap_axes(stream_, a, 1, 2), b));
  EXPECT_EQ(count_calls(kEncode), before + 1);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::size_t first = i / 4096 * 4096 + i / 64 % 64;
    ASSERT_EQ(sums[i], 64 * first + 64 * (63 * 64 / 2));
  }
}

TEST_F(Metal, NativeHandlesAreMetalsObjects) {
  const backend::metal::Pool pool;
  const Array tail = slice(stream_, array<std::uint8_t>(stream_, {4, 5, 6}), {2}, {3});
  const auto handle = reinterpret_cast<backend::metal::Id>(tail.native_handle());
  const auto* contents = static_cast<const std::uint8_t*>(backend::metal::buffer::contents(handle));
  EXPECT_EQ(contents[tail.byte_offset()], 6);
  EXPECT_EQ(backend::metal::buffer::address(handle) + 2, tail.device_address());
  const auto queue = reinterpret_cast<backend::metal::Id>(stream_.native_handle());
  EXPECT_NE(backend::metal::commands::begin(queue), nullptr);
}

TEST_F(Metal, ACallWithAWrongTypeIsRefused) {
  using namespace backend::metal;
  const Pool pool;
  const Object device = ns::at(Object::adopt(runtime().copy_all_devices()), 0);
  const Method<Object(std::uint32_t, Count)> narrow("newBufferWithLength:options:");
  EXPECT_REFUSED(internal, "has the types @@:QQ, but was called with @@:IQ", narrow(device, 1, 0));
}

TEST_F(Metal, ThePreludeOfBodyKernelsUsesNoExtension) {
  const BodyKernel kernel({.name = "prelude",
                           .inputs = {{"x"}},
                           .outputs = {{"y"}},
                           .body = "y[0] = exp(x[elem_to_loc(0, x_shape, x_strides, x_ndim)]) * "
                                   "log1p(x[1]) + Limits<bfloat>::finite_max * x[0];"});
  const Array x = zeros(stream_, {8}, DType::bfloat16);
  controls().is_strict = true;
  EXPECT_THAT(
      stream_.read<float>(kernel.dispatch(stream_, {x}, {.outputs = {{{1}, DType::bfloat16}}})[0]),
      ElementsAre(0));
  controls().is_strict = false;
}

}  // namespace
}  // namespace ingot::test
