#include <gmock/gmock.h>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Aliasing);

Function aliasing_kernel(std::string_view name) {
  static const Library library = test::load(R"(
    kernel void copy_f32(device const float* x [[buffer(0)]], device float* y [[buffer(1)]],
                         uint i [[thread_position_in_grid]]) {
      y[i] = x[i];
    }
    kernel void exchange(device float* a, device float* b, uint i [[thread_position_in_grid]]) {
      const float held = a[i];
      a[i] = b[i];
      b[i] = held;
    }
    kernel void dump_words(device uint* y, device const float* unused, constant uint* words,
                           uint i [[thread_position_in_grid]]) {
      y[i] = words[i];
    }
    struct Step { uint addend; uint stride; };
    kernel void add_strided(device float* y, constant Step& step,
                            uint i [[thread_position_in_grid]]) {
      y[i * step.stride] += step.addend;
    })");
  return library.function(name);
}

AliasingDispatch copy_of_two() { return AliasingDispatch({1}).grid(2).threadgroup(2); }

TEST_P(Aliasing, WritesInPlaceAndRebinds) {
  const Function copy = aliasing_kernel("copy_f32");
  const Array input = array<float>(stream(), {3, 7}, {2});
  const Array output = zeros(stream(), {2}, DType::float32);
  auto dispatch = AliasingDispatch({1}).grid({2, 1, 1}).threadgroup({2, 1, 1});
  auto [copied] = copy.dispatch_aliasing<1>(stream(), {input, output}, dispatch);
  EXPECT_THAT(stream().read<float>(copied), ElementsAre(3, 7));
  EXPECT_THAT(stream().read<float>(output), ElementsAre(3, 7));

  dispatch.rebind({}, {1, 1, 1}, {1, 1, 1});
  EXPECT_REFUSED(invalid_dispatch, "1 constants", dispatch.rebind({1}, {2, 1, 1}, {1, 1, 1}));
  EXPECT_REFUSED(invalid_dispatch, "at least 1", dispatch.rebind({}, {2, 0, 1}, {1, 1, 1}));
  const std::vector<Array> outputs =
      copy.dispatch_aliasing(stream(), {input, upload<float>({0, 0})}, dispatch);
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_THAT(stream().read<float>(outputs[0]), ElementsAre(3, 0));
}

TEST_P(Aliasing, APlanTakesNewInputsAndItsOwnOutput) {
  auto plan = aliasing_kernel("copy_f32").prepare_aliasing<2, 1>(device(), copy_of_two());
  auto [first] = plan.dispatch(stream(), {upload<float>({2, 5}), upload<float>({0, 0})});
  EXPECT_THAT(stream().read<float>(first), ElementsAre(2, 5));
  plan.rebind({}, {2, 1, 1}, {2, 1, 1});
  auto [second] = plan.dispatch(device().new_stream(), {upload<float>({11, 13}), first});
  EXPECT_THAT(stream().read<float>(second), ElementsAre(11, 13));
}

TEST_P(Aliasing, OutputsComeInTheOrderOfTheAliases) {
  const Array a = upload<float>({1});
  const Array b = upload<float>({2});
  auto [new_b, new_a] =
      aliasing_kernel("exchange").dispatch_aliasing<2>(stream(), {a, b}, AliasingDispatch({1, 0}));
  EXPECT_EQ(new_a.buffer(), a.buffer());
  EXPECT_THAT(stream().read<float>(new_a), ElementsAre(2));
  EXPECT_THAT(stream().read<float>(new_b), ElementsAre(1));
}

TEST_P(Aliasing, TheBlockHoldsConstantsAndThenStrides) {
  const auto dispatch = AliasingDispatch({0})
                            .strides({{.input = 1, .axis = 1}})
                            .constants({4, 8})
                            .strides({{.input = 1, .axis = 0}})
                            .constants({9})
                            .grid(5);
  auto [words] = aliasing_kernel("dump_words")
                     .dispatch_aliasing<1>(stream(),
                                           {zeros(stream(), {5}, DType::uint32),
                                            empty(stream(), {2, 3, 5}, DType::float32)},
                                           dispatch);
  EXPECT_THAT(stream().read<unsigned>(words), ElementsAre(4, 8, 9, 5, 15));
}

TEST_P(Aliasing, UpdatesAViewAndNeverACopy) {
  const Array matrix = array<float>(stream(), {1, 2, 3, 4, 5, 6}, {2, 3});
  const Array column = Array::strided(matrix.buffer(), DType::float32, {2}, {3}, sizeof(float));
  auto [updated] =
      aliasing_kernel("add_strided")
          .dispatch_aliasing<1>(stream(), {column},
                                AliasingDispatch({0}).constants({10}).strides({{0, 0}}).grid(2));
  EXPECT_EQ(updated.byte_offset(), column.byte_offset());
  EXPECT_THAT(stream().read<float>(updated), ElementsAre(12, 15));
  EXPECT_THAT(stream().read<float>(matrix), ElementsAre(1, 12, 3, 4, 15, 6));
}

TEST_P(Aliasing, EachLaunchKeepsTheValuesOfItsCall) {
  const Array y = zeros(stream(), {4}, DType::float32);
  auto plan =
      aliasing_kernel("add_strided")
          .prepare_aliasing<1, 1>(device(), AliasingDispatch({0}).constants({0}).strides({{0, 0}}));
  for (std::uint32_t count = 1; count <= 4; ++count) {
    plan.rebind({1U << count}, count, count);
    plan.dispatch(stream(), {y});
  }
  EXPECT_REFUSED(invalid_dispatch, "2 constants", plan.rebind({1, 2}, 1, 1));
  EXPECT_REFUSED(invalid_dispatch, "at least 1", plan.rebind({1}, 0, 1));
  EXPECT_REFUSED(limit_exceeded, "1024", plan.rebind({1}, 1, 1025));
  plan.dispatch(stream(), {y});
  EXPECT_THAT(stream().read<float>(y), ElementsAre(46, 44, 40, 32));
}

TEST_P(Aliasing, RefusesBadDispatchesAndStaysUsable) {
  const Function copy = aliasing_kernel("copy_f32");
  const Array x = upload<float>({3, 7});
  const Array y = upload<float>({0, 0});
  const auto attempt = [&](const AliasingDispatch& dispatch) {
    copy.dispatch_aliasing(stream(), {x, y}, dispatch);
  };
  EXPECT_REFUSED(invalid_dispatch, "an input", copy.dispatch_aliasing(stream(), {}, copy_of_two()));
  EXPECT_REFUSED(invalid_dispatch, "an alias", attempt(AliasingDispatch({})));
  EXPECT_REFUSED(invalid_dispatch, "input 2", attempt(AliasingDispatch({2})));
  EXPECT_REFUSED(invalid_dispatch, "repeated", attempt(AliasingDispatch({1, 1})));
  EXPECT_REFUSED(invalid_dispatch, "input 2", attempt(copy_of_two().strides({{2, 0}})));
  EXPECT_REFUSED(invalid_dispatch, "axis 1", attempt(copy_of_two().strides({{0, 1}})));
  EXPECT_REFUSED(invalid_dispatch, "grid", attempt(copy_of_two().grid({2, 1, 0})));
  EXPECT_REFUSED(invalid_dispatch, "threadgroup", attempt(copy_of_two().threadgroup(0)));
  EXPECT_REFUSED(integer_overflow, "4294967296", attempt(copy_of_two().grid(1LL << 32)));
  EXPECT_REFUSED(limit_exceeded, "4096",
                 attempt(copy_of_two().constants(std::vector<std::uint32_t>(1025))));
  EXPECT_REFUSED(
      limit_exceeded, "32 buffer slots",
      copy.dispatch_aliasing(stream(), std::vector(31, y), copy_of_two().constants({1})));
  EXPECT_THAT(stream().read<float>(y), ElementsAre(0, 0));
  attempt(copy_of_two());
  EXPECT_THAT(stream().read<float>(y), ElementsAre(3, 7));
}

TEST_P(Aliasing, RefusesWrongCounts) {
  const Function copy = aliasing_kernel("copy_f32");
  const Array x = upload<float>({3, 7});
  EXPECT_REFUSED(arity, "2 outputs", copy.dispatch_aliasing<2>(stream(), {x, x}, copy_of_two()));
  EXPECT_REFUSED(arity, "2 outputs", copy.prepare_aliasing<2, 2>(device(), copy_of_two()));
  EXPECT_REFUSED(arity, "2 inputs",
                 copy.prepare_aliasing<2, 1>(device(), copy_of_two()).dispatch(stream(), {x}));
  EXPECT_REFUSED(invalid_dispatch, "buffer 1",
                 copy.prepare_aliasing<1, 1>(device(), AliasingDispatch({0})));
  EXPECT_REFUSED(invalid_dispatch, "needs 8 bytes",
                 aliasing_kernel("add_strided")
                     .prepare_aliasing<1, 1>(device(), AliasingDispatch({0}).constants({1})));
}

TEST_P(Aliasing, RefusesViewsThatItCannotDescribeOrWrite) {
  const Function copy = aliasing_kernel("copy_f32");
  const Array x = upload<float>({3, 7});
  const auto attempt = [&](const Shape& shape, std::int64_t stride) {
    const Array view = Array::strided(x.buffer(), DType::float32, shape, {stride}, sizeof(float));
    copy.dispatch_aliasing(stream(), {x, view}, AliasingDispatch({1}).strides({{1, 0}}));
  };
  EXPECT_REFUSED(invalid_dispatch, "broadcast", attempt({2}, 0));
  EXPECT_REFUSED(integer_overflow, "stride -1", attempt({2}, -1));
  EXPECT_REFUSED(integer_overflow, "stride 4294967296", attempt({1}, 1LL << 32));
}

TEST_P(Aliasing, RefusesAnotherDevicesStreamOrArray) {
  if (device() == Device::cpu()) GTEST_SKIP() << "the other device here is the CPU";
  const Stream host = Device::cpu().new_stream();
  const Array x = upload<float>({3, 7});
  auto plan = aliasing_kernel("copy_f32").prepare_aliasing<2, 1>(device(), copy_of_two());
  EXPECT_REFUSED(device_mismatch, "prepared for", plan.dispatch(host, {x, x}));
  EXPECT_REFUSED(device_mismatch, "buffer 0", plan.dispatch(stream(), {copy(host, x), x}));
}

}  // namespace
}  // namespace ingot
