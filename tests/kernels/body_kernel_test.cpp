#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <sstream>
#include <thread>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

INGOT_DEVICE_SUITE(BodyKernels);

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

BodyKernelDescriptor unary(std::string body) {
  return {.name = "unary", .inputs = {{"x"}}, .outputs = {{"y"}}, .body = std::move(body)};
}

BodyKernel copy_kernel() {
  return BodyKernel(unary("y[thread_position_in_grid.x] = x[thread_position_in_grid.x];"));
}

BodyDispatch like(const Array& x) { return {.outputs = {x}, .grid = x.size(), .threadgroup = 32}; }

TEST_P(BodyKernels, ThreadsShareOneKernel) {
  const BodyKernel kernel = copy_kernel();
  std::vector<std::jthread> threads;
  for (const std::size_t count : {3, 5, 64, 96, 100, 101}) {
    threads.emplace_back([&, count] {
      const Stream own = device().new_stream();
      const Array x = array<float>(own, counting(count));
      EXPECT_EQ(own.read<float>(kernel.dispatch(own, {x}, like(x))[0]), counting(count));
    });
  }
}

TEST_P(BodyKernels, TemplatesAndAHeader) {
  const BodyKernel kernel(
      {.name = "exp",
       .inputs = {{"x", TemplateDType{"T"}}},
       .outputs = {{"y", AnyFloat{}}},
       .templates = {{"T"}, {"SHIFT", TemplateKind::integer}, {"TWICE", TemplateKind::boolean}},
       .body = "uint i = thread_position_in_grid.x;\n"
               "T e = metal::exp(x[i]);\n"
               "y[i] = (TWICE ? twice(e) : e) + SHIFT;",
       .header = "template <typename T> T twice(T v) { return v + v; }"});
  const auto check = [&](const Array& x, int shift, bool twice, double tolerance) {
    const auto outputs =
        kernel.dispatch(stream(), {x},
                        {.outputs = {{x.shape(), DType::float32}},
                         .grid = x.size(),
                         .threadgroup = 256,
                         .templates = {{"TWICE", twice}, {"T", x.dtype()}, {"SHIFT", shift}}});
    const std::vector<float> y = stream().read<float>(outputs[0]);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double exact = std::exp(static_cast<double>(i)) * (twice ? 2 : 1);
      EXPECT_NEAR(y[i], exact + shift, (exact + std::abs(shift)) * tolerance);
    }
  };
  check(upload(counting(10)), -3, true, 1e-6);
  check(upload(counting(10)), 3, false, 1e-6);
  check(upload<BFloat16>({BFloat16(0.0F), BFloat16(1.0F), BFloat16(2.0F)}), 0, true, 1e-2);
}

TEST_P(BodyKernels, ScalarsAreReferencesAndSmallInputsAreConstant) {
  const BodyKernel kernel({.name = "affine",
                           .inputs = {{"gain"}, {"bias"}, {"x"}},
                           .outputs = {{"y"}, {"odd"}},
                           .body = R"(
    uint i = thread_position_in_grid.x;
    const constant float* small = bias;
    const device float* large = x;
    y[i] = gain * large[i] + small[6];
    odd[i] = i % 2;)"});
  const auto outputs = kernel.dispatch(
      stream(), {array<int>(stream(), {3}, {}), upload(counting(7)), upload(counting(8))},
      {.outputs = {{{2, 2}, DType::int16}, {{4}, DType::boolean}}, .grid = 4, .threadgroup = 4});
  EXPECT_EQ(outputs[0].shape(), Shape(2, 2));
  EXPECT_THAT(stream().read<int>(outputs[0]), ElementsAre(6, 9, 12, 15));
  EXPECT_THAT(stream().read<int>(outputs[1]), ElementsAre(0, 1, 0, 1));
}

TEST_P(BodyKernels, ViewsAreCopiedIntoRowMajorOrder) {
  const BodyKernel kernel(unary(R"(
    uint i = thread_position_in_grid.x;
    y[i] = x[i] + (x_strides[0] == 6 && x_strides[1] == 3 && x_strides[2] == 1 ? 0 : 100);)"));
  const auto check = [&]<class T>(T /*zero*/) {
    const Buffer buffer = upload<T>({0, 1, 2, 3, 4, 5}).buffer();
    const Array x = Array::strided(buffer, dtype_of<T>, {2, 2, 3}, {1, 0, -2}, 4 * sizeof(T));
    EXPECT_THAT(stream().read<int>(kernel.dispatch(stream(), {x}, like(x))[0]),
                ElementsAre(4, 2, 0, 4, 2, 0, 5, 3, 1, 5, 3, 1));
  };
  check(std::uint8_t{});
  check(std::int16_t{});
  check(float{});
  check(std::int64_t{});
}

TEST_P(BodyKernels, ALargeSliceIsCopied) {
  const Array x = Array::strided(upload(counting(6000)).buffer(), DType::float32, {10, 30, 7},
                                 {600, 20, 2}, sizeof(float));
  EXPECT_THAT(stream().read<float>(copy_kernel().dispatch(stream(), {x}, like(x))[0]),
              ElementsAreArray(stream().read<float>(x)));
}

TEST_P(BodyKernels, ViewsCanBeBoundUnchanged) {
  BodyKernelDescriptor descriptor = unary(R"(
    uint i = thread_position_in_grid.x;
    y[i] = x[elem_to_loc(i, x_shape, x_strides, x_ndim)] + 100 * x_strides[1];)");
  descriptor.row_contiguous = false;
  const Array x = Array::strided(upload(counting(8)).buffer(), DType::float32, {4, 2}, {1, 4});
  EXPECT_THAT(stream().read<int>(BodyKernel(descriptor).dispatch(stream(), {x}, like(x))[0]),
              ElementsAre(400, 404, 401, 405, 402, 406, 403, 407));
}

TEST_P(BodyKernels, AtomicOutputsStartFromTheInitValue) {
  BodyKernelDescriptor descriptor = unary(R"(
    uint i = thread_position_in_grid.x;
    atomic_fetch_add_explicit(&y[i % 2], x[i], memory_order_relaxed);)");
  descriptor.atomic_outputs = true;
  const auto outputs = BodyKernel(descriptor)
                           .dispatch(stream(), {upload(counting(1000))},
                                     {.outputs = {{{3}, DType::float32}},
                                      .grid = 1000,
                                      .threadgroup = 64,
                                      .init_value = 0.5});
  EXPECT_THAT(stream().read<float>(outputs[0]), ElementsAre(249500.5F, 250000.5F, 0.5F));
}

TEST_P(BodyKernels, TheInitValueIsConvertedForEachOutput) {
  const BodyKernel kernel({.name = "idle",
                           .outputs = {{"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"none"}},
                           .body = "return;"});
  const auto outputs = kernel.dispatch(stream(), {},
                                       {.outputs = {{{777}, DType::float16},
                                                    {{3}, DType::int64},
                                                    {{3}, DType::int8},
                                                    {{3}, DType::uint32},
                                                    {{3}, DType::boolean},
                                                    {{0}, DType::float32}},
                                        .init_value = -300.75});
  const std::vector<float> expected = {-300.75F, -300, -128, 0, 1};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_THAT(stream().read<float>(outputs[i]), Each(expected[i]));
  }
  EXPECT_TRUE(outputs.back().empty());
}

TEST_P(BodyKernels, InputsCanBeUpdatedInPlace) {
  const BodyKernel kernel({.name = "append",
                           .inputs = {{"row"},
                                      {.name = "cache", .access = InputAccess::in_place},
                                      {.name = "count", .access = InputAccess::atomic}},
                           .body = R"(
    uint i = thread_position_in_grid.x;
    cache[cache_shape[1] + i] += row[i];
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);)"});
  const Array row = upload<float>({10, 20});
  const Array cache = array<float>(stream(), counting(6), {3, 2});
  const Array count = zeros(stream(), {}, DType::int32);
  const BodyDispatch dispatch{.grid = 2, .threadgroup = 2};
  EXPECT_TRUE(kernel.dispatch(stream(), {row, cache, count}, dispatch).empty());

  const auto view = [&](List<std::int64_t> strides) {
    return Array::strided(cache.buffer(), DType::float32, {2, 2}, strides);
  };
  EXPECT_REFUSED(invalid_dispatch, "must be contiguous",
                 kernel.dispatch(stream(), {row, view({1, 2}), count}, dispatch));
  EXPECT_REFUSED(invalid_dispatch, "broadcast",
                 kernel.dispatch(stream(), {row, view({0, 1}), count}, dispatch));
  EXPECT_THAT(stream().read<float>(cache), ElementsAre(0, 1, 12, 23, 4, 5));
  EXPECT_THAT(stream().read<int>(count), ElementsAre(2));
}

TEST_P(BodyKernels, TheThreadgroupIsClampedToTheGrid) {
  const BodyKernel kernel({.name = "sizes", .outputs = {{"y"}}, .body = R"(
    if (any(thread_position_in_grid != 0)) return;
    for (int axis = 0; axis < 3; ++axis) y[axis] = dispatch_threads_per_threadgroup[axis];
    y[3] = threadgroups_per_grid.y;
    y[4] = threads_per_simdgroup;)"});
  BodyDispatch dispatch{
      .outputs = {{{5}, DType::uint32}}, .grid = {5, 9}, .threadgroup = {64, 4, 2}};
  EXPECT_THAT(stream().read<int>(kernel.dispatch(stream(), {}, dispatch)[0]),
              ElementsAre(5, 4, 1, 3, 32));
  dispatch.threadgroup = 2048;
  EXPECT_REFUSED(limit_exceeded, "2048", kernel.dispatch(stream(), {}, dispatch));
  dispatch.grid = 0;
  EXPECT_REFUSED(invalid_dispatch, "at least 1", kernel.dispatch(stream(), {}, dispatch));
}

TEST_P(BodyKernels, MathIsSafeUnlessAskedOtherwise) {
  BodyKernelDescriptor descriptor = unary(R"(
    y[0] = (x[0] + x[1]) - x[1];
    #ifdef __FAST_MATH__
    y[1] = FAST;
    #endif)");
  descriptor.defines = {"FAST=7"};
  const Array x = upload<float>({1, 1e10F});
  const BodyDispatch dispatch{.outputs = {x}, .init_value = 0};
  EXPECT_THAT(stream().read<float>(BodyKernel(descriptor).dispatch(stream(), {x}, dispatch)[0]),
              ElementsAre(0, 0));
  descriptor.math = MathMode::fast;
  EXPECT_EQ(stream().read<float>(BodyKernel(descriptor).dispatch(stream(), {x}, dispatch)[0])[1],
            7);
}

TEST_P(BodyKernels, APlanFollowsItsInputs) {
  BodyKernelDescriptor descriptor = unary("y[0] = x[1] + x_shape[x_ndim - 1];");
  descriptor.inputs[0].dtype = AnyFloat{};
  PreparedBodyKernel plan =
      BodyKernel(descriptor)
          .prepare(device(), {{{20}, DType::float32}}, {.outputs = {{{}, DType::float32}}});
  const Array first = plan.dispatch(stream(), {upload(counting(20))})[0];
  const Array second = plan.dispatch(stream(), {array<float>(stream(), counting(20), {4, 5})})[0];
  EXPECT_REFUSED(invalid_dispatch, "not int32", plan.dispatch(stream(), {upload<int>({1, 2})}));
  EXPECT_REFUSED(arity, "takes 1 inputs", plan.dispatch(stream(), {}));
  const Array third = plan.dispatch(stream(), {upload<Float16>({Float16(), Float16(0.5F)})})[0];
  EXPECT_THAT(stream().read<float>(first), ElementsAre(21));
  EXPECT_THAT(stream().read<float>(second), ElementsAre(6));
  EXPECT_THAT(stream().read<float>(third), ElementsAre(2.5F));
}

TEST_P(BodyKernels, APlanWritesIntoTheCallersView) {
  const Array x = upload<float>({9});
  const Array whole = upload(counting(5));
  const Array y(whole.buffer(), DType::float32, {3}, sizeof(float));
  PreparedBodyKernel plan = copy_kernel().prepare(device(), {x}, {.outputs = {y}, .init_value = 0});
  EXPECT_REFUSED(invalid_dispatch, "float32 [3]", plan.dispatch_into(stream(), {x}, {whole}));
  EXPECT_REFUSED(arity, "has 1 outputs", plan.dispatch_into(stream(), {x}, {}));
  plan.dispatch_into(stream(), {x}, {y});
  EXPECT_THAT(stream().read<float>(whole), ElementsAre(0, 9, 0, 0, 4));
}

TEST_P(BodyKernels, ALengthBeyondAnIntIsRefusedIfTheShapeIsPassed) {
  BodyKernelDescriptor descriptor = unary("y[0] = x_shape[0];");
  descriptor.row_contiguous = false;
  const Array x =
      Array::strided(upload<float>({1}).buffer(), DType::float32, {std::int64_t{1} << 31}, {0});
  EXPECT_REFUSED(
      integer_overflow, "x_shape",
      BodyKernel(descriptor).dispatch(stream(), {x}, {.outputs = {{{1}, DType::int32}}}));
}

TEST_P(BodyKernels, AnotherDevicesArraysAndStreamsAreRefused) {
  if (device() == Device::cpu()) GTEST_SKIP() << "needs a second device";
  const Stream host = Device::cpu().new_stream();
  const Array x = zeros(host, {1}, DType::float32);
  PreparedBodyKernel plan = copy_kernel().prepare(device(), {x}, like(x));
  EXPECT_REFUSED(device_mismatch, "'x' is on cpu", plan.dispatch(stream(), {x}));
  EXPECT_REFUSED(device_mismatch, "'y' is on cpu",
                 plan.dispatch_into(stream(), {upload<float>({1})}, {x}));
  EXPECT_REFUSED(device_mismatch, "was prepared for", plan.dispatch(host, {x}));
}

TEST_P(BodyKernels, ScalarsTravelWithTheLaunch) {
  const BodyKernel kernel(
      {.name = "1affine",
       .inputs = {{"gain"}, {"x"}, {"shift"}},
       .outputs = {{"y"}},
       .body = "uint i = thread_position_in_grid.x; y[i] = gain * x[i] + shift + x_shape[0];"});
  const Array x = array<float>(stream(), {1, 2});
  BodyDispatch dispatch = like(x);
  dispatch.scalars = {{2, DType::int8, 0xff}, {0, DType::float16, Float16(0.5F).bits}};
  EXPECT_THAT(stream().read<float>(kernel.dispatch(stream(), {x}, dispatch)[0]),
              ElementsAre(1.5, 2));
  dispatch.scalars[0].index = 0;
  EXPECT_REFUSED(invalid_dispatch, "two scalars", kernel.dispatch(stream(), {x}, dispatch));
}

TEST_P(BodyKernels, OffsetsLeadBackwardsInAReversedView) {
  const Array x = array<float>(stream(), counting(9));
  const Array reversed = Array::strided(x.buffer(), DType::float32, {9}, {-1}, 8 * sizeof(float));
  BodyKernelDescriptor reader = unary(
      "uint i = thread_position_in_grid.x, at = elem_to_loc(i, x_shape, x_strides, x_ndim); y[i] = "
      "x[at];");
  reader.row_contiguous = false;
  EXPECT_THAT(stream().read<float>(BodyKernel(reader).dispatch(stream(), {reversed}, like(x))[0]),
              ElementsAre(8, 7, 6, 5, 4, 3, 2, 1, 0));
  BodyKernel({.name = "writer",
              .inputs = {{.name = "x", .access = InputAccess::in_place}},
              .body = "uint i = thread_position_in_grid.x; x[elem_to_loc(i, x_shape, x_strides, "
                      "x_ndim)] += i;",
              .row_contiguous = false})
      .dispatch(stream(), {reversed}, {.grid = 9, .threadgroup = 9});
  EXPECT_THAT(stream().read<float>(x), Each(8));
}

TEST_P(BodyKernels, DispatchesAndPlansPrintThemselves) {
  const Array x = array<float>(stream(), counting(9));
  const Function add =
      test::load("kernel void add(device float* x, constant uint* c) { *x += *c; }")
          .function("add");
  const auto aliasing = AliasingDispatch({0}).grid(9).constants({4}).strides({{0, 0}});
  std::ostringstream out;
  out << x.shape() << x.dtype() << '\n'
      << add.prepare(device(), Dispatch(Threadgroups(2), 8).buffer(0, x).value(1, 5U)) << '\n'
      << add.prepare_aliasing<1, 1>(device(), aliasing) << '\n'
      << copy_kernel().prepare(device(), {x}, like(x));
  const std::string on = " on " + device().name() + ", ";
  EXPECT_EQ(out.str(), "[9]float32\nPreparedDispatch('add'" + on +
                           "Dispatch(threads=16x1x1, threadgroup=8x1x1, buffer 0: 36 bytes" + on +
                           "buffer 1: 4 bytes by value))\nPreparedAliasing('add'" + on +
                           "AliasingDispatch(aliases=[0], grid=9x1x1, threadgroup=1x1x1, "
                           "constants=[4], strides=[(0, 0)]))\n"
                           "PreparedBodyKernel('unary'" +
                           on +
                           "BodyDispatch(outputs=[float32 [9]], grid=9x1x1, threadgroup=9x1x1))");
}

}  // namespace
}  // namespace ingot
