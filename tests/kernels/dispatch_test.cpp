#include <gmock/gmock.h>

#include <future>
#include <numeric>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Dispatches);

Function kernel(std::string_view name) {
  static const Library library = test::load(R"(
    kernel void count(device int* y, uint3 at [[thread_position_in_grid]],
                      uint3 size [[threads_per_grid]]) {
      y[(at.z * size.y + at.y) * size.x + at.x] += 1;
    }
    struct Affine { int scale; int bias; };
    kernel void affine(device int* y [[buffer(30)]], constant Affine& f [[buffer(4)]],
                       device const int* unused [[buffer(5)]], uint i [[thread_position_in_grid]]) {
      y[i] = y[i] * f.scale + f.bias;
    }
    kernel void or_default(device int* y, device const int* x) { y[0] = x == nullptr ? -1 : x[0]; }
    kernel void sum_three(device int* y, constant int* a, constant int* b, device const int* c,
                          uint i [[thread_position_in_grid]]) {
      y[i] += a[i] + b[i] + c[i];
    }
    kernel void reverse(device int* y, threadgroup uchar* low [[threadgroup(0)]],
                        threadgroup int* high [[threadgroup(2)]], uint i [[thread_position_in_grid]],
                        uint n [[threads_per_threadgroup]]) {
      threadgroup int fixed[1024];
      low[i] = uchar(i);
      high[i] = 100 * i;
      fixed[y[i] + i] = 10000 * i;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = low[n - 1 - i] + high[n - 1 - i] + fixed[y[i] + n - 1 - i];
    }
    [[max_total_threads_per_threadgroup(64)]] kernel void narrow(device int* y) { y[0] = 1; })");
  return library.function(name);
}

TEST(Geometry, RefusesWhatMetalRefuses) {
  EXPECT_REFUSED(invalid_dispatch, "0x1x1", Dispatch(Threads(0), 1));
  EXPECT_REFUSED(invalid_dispatch, "1x-3x1", Dispatch(Threadgroups(1, -3), 1));
  EXPECT_REFUSED(invalid_dispatch, "threadgroup", Dispatch(Threads(1), {1, 1, 0}));
  EXPECT_REFUSED(limit_exceeded, "1152 threads", Dispatch(Threads(1), {16, 8, 9}));
  EXPECT_REFUSED(limit_exceeded, "1024", Dispatch(Threads(1), {65536, 65536}));
  EXPECT_REFUSED(integer_overflow, "grid", Dispatch(Threads(SIZE_MAX), 1));
  EXPECT_REFUSED(integer_overflow, "in threads", Dispatch(Threadgroups(1 << 22), 1024));
  EXPECT_REFUSED(limit_exceeded, "threadgroups", Dispatch(Threads(1 << 30, 1 << 30, 1 << 30), 1));
}

TEST(Bindings, RefuseWhatMetalRefuses) {
  Dispatch dispatch(Threads(1), 1);
  const Buffer buffer(Device::cpu(), 16);
  EXPECT_REFUSED(limit_exceeded, "index 31", dispatch.buffer(31, buffer));
  EXPECT_REFUSED(limit_exceeded, "index 31", dispatch.value(31, 0));
  EXPECT_REFUSED(limit_exceeded, "index 31", dispatch.null_buffer(31));
  EXPECT_REFUSED(limit_exceeded, "index 31", dispatch.threadgroup_memory(31, 16));
  EXPECT_REFUSED(limit_exceeded, "4096", dispatch.bytes(0, std::vector<std::byte>(4097)));
  EXPECT_REFUSED(limit_exceeded, "32768", dispatch.threadgroup_memory(0, 32769));
  EXPECT_REFUSED(invalid_dispatch, "offset 17", dispatch.buffer(0, buffer, 17));
}

TEST_P(Dispatches, CountThreadsOrThreadgroups) {
  const auto threads_run = [&](Dispatch dispatch) {
    const Array y = zeros(stream(), {1000}, DType::int32);
    kernel("count").dispatch(stream(), dispatch.buffer(0, y));
    const std::vector<int> counts = stream().read<int>(y);
    EXPECT_TRUE(std::ranges::is_sorted(counts, std::greater()) && counts[0] == 1);
    return std::accumulate(counts.begin(), counts.end(), 0);
  };
  EXPECT_EQ(threads_run(Dispatch(Threads(5, 3, 3), {4, 2, 2})), 45);
  EXPECT_EQ(threads_run(Dispatch(Threadgroups(5, 3, 3), {4, 2, 2})), 720);
}

TEST_P(Dispatches, RunEachThreadOnceAsTheGridGrowsAndShrinks) {
  PreparedDispatch plan = kernel("count").prepare(device(), Dispatch(Threads(1), 64));
  for (const int threads : {130, 130, 3000001, 130, 999, 999, 200001}) {
    const Array y = zeros(stream(), {threads}, DType::int32);
    plan.bindings().rebind(Threads(threads), 64).buffer(0, y);
    plan.dispatch(stream());
    EXPECT_TRUE(stream().read<int>(y) == std::vector(threads, 1)) << threads;
  }
}

TEST_P(Dispatches, OneSlotTakesBytesOrABufferAtAnOffset) {
  const Array y = upload<int>({1, 2, 3});
  const Array factors = upload<int>({0, 10, 5});
  PreparedDispatch plan = kernel("affine").prepare(
      device(), Dispatch(Threads(2), 2).buffer(30, y.buffer(), 4).value(4, std::array{2, 1}));
  plan.dispatch(stream());
  plan.bindings().buffer(4, factors.buffer(), 4);
  plan.dispatch(stream());
  plan.bindings().value(4, std::array{-1, 0});
  plan.dispatch(stream());
  EXPECT_THAT(stream().read<int>(y), ElementsAre(1, -55, -75));
}

TEST_P(Dispatches, CopiesAreIndependent) {
  const Array y = upload<int>({1});
  const Dispatch original = Dispatch(Threads(1), 1).buffer(30, y).value(4, std::array{2, 0});
  Dispatch changed = original;
  kernel("affine").dispatch(stream(), changed.value(4, std::array{1, 5}));
  kernel("affine").dispatch(stream(), original);
  EXPECT_THAT(stream().read<int>(y), ElementsAre(12));
}

TEST_P(Dispatches, ANullBufferIsANullPointer) {
  const Array y = upload<int>({0});
  Dispatch dispatch = Dispatch(Threads(1), 1).buffer(0, y);
  kernel("or_default").dispatch(stream(), dispatch.null_buffer(1));
  EXPECT_THAT(stream().read<int>(y), ElementsAre(-1));
  kernel("or_default").dispatch(stream(), dispatch.value(1, 8));
  EXPECT_THAT(stream().read<int>(y), ElementsAre(8));
}

TEST_P(Dispatches, BytesMayExceedOneArgumentBlock) {
  constexpr int kCount = 512;
  const Array y = zeros(stream(), {kCount}, DType::int32);
  PreparedDispatch plan =
      kernel("sum_three").prepare(device(), Dispatch(Threads(kCount), 64).buffer(0, y));
  const Stream other = device().new_stream();
  for (int round = 1; round <= 4; ++round) {
    plan.bindings()
        .bytes(1, std::as_bytes(std::span<const int>(std::vector(1024, round))))
        .bytes(2, std::as_bytes(std::span<const int>(std::vector(kCount, 100 * round))))
        .bytes(3, std::as_bytes(std::span<const int>(std::vector(kCount, 10000 * round))));
    plan.dispatch(round == 3 ? other : stream());
  }
  EXPECT_THAT(stream().read<int>(y), Each(101010));
}

TEST_P(Dispatches, ThreadgroupArgumentsDoNotOverlap) {
  const Array y = zeros(stream(), {3}, DType::int32);
  Dispatch dispatch = Dispatch(Threads(3), 3).buffer(0, y).threadgroup_memory(0, 3);
  const auto attempt = [&] { kernel("reverse").dispatch(stream(), dispatch); };
  EXPECT_REFUSED(invalid_dispatch, "threadgroup memory 2", attempt());
  constexpr std::size_t kRemaining = 32768 - 4096 - 16;
  dispatch.threadgroup_memory(2, kRemaining + 1);
  EXPECT_REFUSED(limit_exceeded, "32768", attempt());
  dispatch.threadgroup_memory(2, kRemaining);
  attempt();
  EXPECT_THAT(stream().read<int>(y), ElementsAre(20202, 10101, 0));
}

TEST_P(Dispatches, RefuseBadArgumentsAndStayUsable) {
  const Array y = upload<int>({1, 2, 3, 4});
  const Dispatch good = Dispatch(Threads(4), 4).buffer(30, y).value(4, std::array{2, 0});
  const auto attempt = [&](const Dispatch& bad) { kernel("affine").dispatch(stream(), bad); };
  const Array first(y.buffer(), DType::int32, {1});
  const Array broadcast = Array::strided(y.buffer(), DType::int32, {4}, {0});

  EXPECT_REFUSED(invalid_dispatch, "buffer 4 ('f'", attempt(Dispatch(Threads(4), 4).buffer(30, y)));
  EXPECT_REFUSED(invalid_dispatch, "needs 8 bytes", attempt(Dispatch(good).value(4, 2)));
  EXPECT_REFUSED(invalid_dispatch, "only 4", attempt(Dispatch(good).buffer(4, y.buffer(), 12)));
  EXPECT_REFUSED(invalid_dispatch, "only 4", attempt(Dispatch(good).buffer(4, first)));
  EXPECT_REFUSED(invalid_dispatch, "null", attempt(Dispatch(good).null_buffer(4)));
  EXPECT_REFUSED(invalid_dispatch, "aligned", attempt(Dispatch(good).buffer(30, y.buffer(), 2)));
  EXPECT_REFUSED(invalid_dispatch, "not bytes", attempt(Dispatch(good).value(30, 0)));
  EXPECT_REFUSED(invalid_dispatch, "broadcast", attempt(Dispatch(good).buffer(30, broadcast)));
  attempt(good);
  EXPECT_THAT(stream().read<int>(y), ElementsAre(2, 4, 6, 8));
}

TEST_P(Dispatches, APlanFollowsEachChangeBetweenItsLaunches) {
  using Affine = std::array<int, 2>;
  PreparedDispatch plan =
      kernel("affine").prepare(device(), Dispatch(Threads(4), 4).value(4, Affine{}));
  // Each array is freed before the next is made, so they may share an address.
  for (const std::size_t length : {4, 4, 2, 6}) {
    const Array y = upload(std::vector<int>(length, 1));
    plan.bindings().rebind(Threads(length), 2).buffer(30, y);
    for (const int bias : {1, 2, 3}) {
      plan.bindings().value(4, Affine{10, bias});
      plan.dispatch(stream());
    }
    plan.bindings().rebind(Threads(1), 2);
    plan.dispatch(stream());
    plan.bindings().buffer(30, y.buffer(), sizeof(int)).value(4, Affine{-1, 0});
    plan.dispatch(stream());
    std::vector<int> expected(length, 1123);
    expected[0] = 11233;
    expected[1] = -1123;
    EXPECT_EQ(stream().read<int>(y), expected);
    plan.bindings().value(4, 7);
    EXPECT_THROW(plan.dispatch(stream()), Error);
    plan.bindings().null_buffer(30);
  }
}

TEST_P(Dispatches, RespectAKernelsOwnThreadLimit) {
  EXPECT_EQ(kernel("narrow").info().max_threads_per_threadgroup, 64);
  EXPECT_REFUSED(limit_exceeded, "64",
                 kernel("narrow").prepare(device(), Dispatch(Threads(1), 65)));
}

TEST_P(Dispatches, AnIndirectGridIsReadFromAnArray) {
  const Array y = zeros(stream(), {10}, DType::int32);
  const Dispatch dispatch = Dispatch(Threads(1), 2).buffer(0, y);
  kernel("count").dispatch_indirect(stream(), dispatch, upload<std::uint32_t>({2, 1, 2}));
  kernel("count").dispatch_indirect(stream(), dispatch, upload<std::uint32_t>({2, 0, 2}));
  EXPECT_THAT(stream().read<int>(y), ElementsAre(1, 1, 1, 1, 1, 1, 1, 1, 0, 0));
  EXPECT_REFUSED(invalid_dispatch, "3 elements of uint32",
                 kernel("count").dispatch_indirect(stream(), dispatch, y));
}

TEST_P(Dispatches, AFunctionSaysWhatItUsesAndThenRuns) {
  const Function function = test::load(R"(
    constant bool kCopies [[function_constant(0)]];
    kernel void test(device int* y, device int* x, device int* idle) {
      y[0] = kCopies ? x[0] : idle[0]++;
    })")
                                .function("test", FunctionConstants().set(0, true));
  std::vector<std::pair<bool, bool>> found;
  for (const ArgumentUsage& each : function.usage().arguments)
    found.emplace_back(each.used, each.written);
  EXPECT_THAT(found,
              ElementsAre(std::pair(true, true), std::pair(true, false), std::pair(false, false)));
  const Array y = upload<int>({0});
  function.dispatch(stream(), Dispatch(Threads(1), 1).buffer(0, y).buffer(1, upload<int>({5})));
  EXPECT_THAT(stream().read<int>(y), ElementsAre(5));
}

TEST_P(Dispatches, AKernelsFailureReachesTheCallback) {
  if (is_metal()) GTEST_SKIP() << "Apple's compiler has its own limit of recursion";
  const Function deep = test::load(R"(
    int depth(device int* y, int n) { return n == 0 ? 0 : (y[1] = depth(y, n - 1)) + 1; }
    kernel void test(device int* y) { y[0] = depth(y, y[0]); })")
                            .function("test");
  const Stream own = device().new_stream();
  if (own.sanitizes()) GTEST_SKIP() << "the sanitizer has its own limit of recursion";
  deep.dispatch(own, Dispatch(Threads(1), 1).buffer(0, upload<int>({100000, 0})));
  std::promise<std::exception_ptr> outcome;
  own.on_completion([&](const std::exception_ptr& failure) { outcome.set_value(failure); });
  const std::exception_ptr failure = outcome.get_future().get();
  ASSERT_TRUE(failure);
  EXPECT_THROW(std::rethrow_exception(failure), Error);
  own.synchronize();
}

}  // namespace
}  // namespace ingot
