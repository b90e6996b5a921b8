// This program replaces the global allocation functions, so it holds no other tests.
#include <gmock/gmock.h>

#include <cstdlib>
#include <new>

#include "support/device_test.hpp"

namespace {

thread_local std::size_t allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace ingot {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(PreparedLaunches);

/// Enough to fill a stream's queue several times.
constexpr std::uint32_t kLaunches = 10000;

Function add_kernel() {
  return test::load(R"(
    kernel void add(device uint* y, constant uint* addend, uint i [[thread_position_in_grid]]) {
      if (i == 0) y[0] += addend[0];
    })")
      .function("add");
}

TEST_P(PreparedLaunches, TheCounterSeesTheLibrarysAllocations) {
  const std::size_t before = allocations;
  static_cast<void>(stream().record_event());
  EXPECT_GT(allocations, before);
}

TEST_P(PreparedLaunches, AnAliasingPlanAllocatesNothing) {
  const Array y = zeros(stream(), {1}, DType::uint32);
  auto plan = add_kernel().prepare_aliasing<1, 1>(
      device(), AliasingDispatch({0}).constants({0}).strides({{0, 0}}).grid(64).threadgroup(64));
  const std::size_t before = allocations;
  for (std::uint32_t i = 1; i <= kLaunches; ++i) {
    plan.rebind({i}, 64 * (1 + i % 3), 64);
    plan.dispatch(stream(), {y});
  }
  stream().synchronize();
  EXPECT_EQ(allocations, before);
  EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(kLaunches * (kLaunches + 1) / 2));
}

TEST_P(PreparedLaunches, APreparedDispatchAllocatesNothing) {
  const auto check = [&]<std::size_t Words>(std::array<std::uint32_t, Words> addend) {
    const Array y = zeros(stream(), {1}, DType::uint32);
    PreparedDispatch plan =
        add_kernel().prepare(device(), Dispatch(Threadgroups(1), 64).value(1, addend));
    const std::size_t before = allocations;
    for (std::uint32_t i = 1; i <= kLaunches; ++i) {
      addend[0] = i;
      plan.bindings().rebind(Threadgroups(1 + i % 3), 64).buffer(0, y).value(1, addend);
      plan.dispatch(stream());
    }
    stream().synchronize();
    EXPECT_EQ(allocations, before);
    EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(kLaunches * (kLaunches + 1) / 2));
  };
  check(std::array<std::uint32_t, 1>{});
  check(std::array<std::uint32_t, 1024>{});
}

TEST_P(PreparedLaunches, DeclaringIndirectUsesAgainAllocatesNothing) {
  const Array y = zeros(stream(), {1}, DType::uint32);
  PreparedDispatch plan = add_kernel().prepare(
      device(), Dispatch(Threads(1), 1).buffer(0, y).value(1, 1U).use(y, Usage::write));
  const std::size_t before = allocations;
  for (std::uint32_t i = 0; i < kLaunches; ++i) {
    plan.bindings().clear_uses().use(y, Usage::write);
    plan.dispatch(stream());
  }
  EXPECT_EQ(allocations, before);
  EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(kLaunches));
}

TEST_P(PreparedLaunches, ABodyKernelAllocatesOnlyItsOutputs) {
  const BodyKernel kernel({.name = "add",
                           .inputs = {{"x"}},
                           .outputs = {{"y"}},
                           .body = "y[0] += x[0] + x_shape[0] + x_strides[0] + x_ndim;"});
  const Array x = upload<float>({10, 0});
  const Array y = zeros(stream(), {1}, DType::float32);
  PreparedBodyKernel plan = kernel.prepare(device(), {x}, {.outputs = {y}, .init_value = 0.5});
  const auto count = [&](const auto& action) {
    stream().synchronize();
    const std::size_t before = allocations;
    action();
    return allocations - before;
  };
  const auto launch_into = [&] {
    for (std::uint32_t i = 0; i < kLaunches; ++i) plan.dispatch_into(stream(), {x}, {y});
  };
  EXPECT_EQ(count(launch_into), 0);
  EXPECT_THAT(stream().read<float>(y), ElementsAre(14.5F));

  const auto outputs_alone = [&] { return std::vector{empty(stream(), y.shape(), y.dtype())}; };
  count(outputs_alone);  // Leaves a block in the device's cache.
  const std::size_t expected = count(outputs_alone);
  EXPECT_EQ(count([&] { return plan.dispatch(stream(), {x}); }), expected);
}

}  // namespace
}  // namespace ingot
