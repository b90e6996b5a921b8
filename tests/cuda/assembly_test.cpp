// The PTX that launches ask for, through `ptxas` for one architecture. The GPU is the driver's
// double, whose kernels fail to load if they do not assemble.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <ingot/ingot.hpp>
#include <random>

#include "compiler/random/loading.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

class Assembly : public ::testing::Test {
 protected:
  using Operation = std::pair<const char*, std::function<void()>>;

  [[nodiscard]] Array any(const Shape& shape, DType dtype) const {
    return zeros(stream_, shape, dtype);
  }

  /// Each architecture gets a sample of its own, and always the same.
  DType some_float() {
    return std::array{DType::float16, DType::bfloat16, DType::float32}.at(dice_() % 3);
  }

  static void expect_loads(std::span<const Operation> operations) {
    for (const auto& [name, run] : operations) EXPECT_NO_THROW(run()) << name;
  }

  const Stream stream_ = Device::gpu().new_stream();
  const int capability_ = std::stoi(std::getenv("INGOT_DOUBLE_CAPABILITY"));
  std::mt19937 dice_ = std::mt19937(capability_);
};

TEST_F(Assembly, OfKernelsOnTensorCores) {
  const Array x = any({256, 256}, dice_() % 2 == 0 ? DType::float16 : DType::bfloat16);
  const Array heads = any({1, 4, 256, 64}, x.dtype());
  expect_loads(std::to_array<Operation>({
      {"matmul", [&] { matmul(stream_, x, x); }},
      {"attention",
       [&] { scaled_dot_product_attention(stream_, heads, heads, heads, {.causal = true}); }},
      {"quantized_matmul",
       [&] { quantized_matmul(stream_, x, quantize(stream_, x, {64, 4}), true); }},
  }));
  const Library squares = load(R"(
      template <class T> kernel void square(device T* x) {
        simdgroup_matrix<T, 8, 8> a, b;
        simdgroup_load(a, x, 8);
        simdgroup_multiply(b, a, a);
        simdgroup_store(b, x, 8);
      }
      template [[host_name("halves")]] kernel void square(device half*);
      template [[host_name("floats")]] kernel void square(device float*);)");
  for (const std::string& name : squares.kernel_names()) {
    EXPECT_NO_THROW(
        squares.function(name).dispatch(stream_, Dispatch(Threads(32), 32).buffer(0, x)));
  }
}

TEST_F(Assembly, OfASampleOfTheOtherOperations) {
  const Array x = any({4096, 512}, some_float());
  const Array row = any({1, 512}, x.dtype());
  const Array weight = any({512}, x.dtype());
  const Array indices = any({300}, DType::int32);
  const Array query = any({1, 8, 1, 64}, x.dtype());
  const Array keys = any({1, 2, 4096, 64}, x.dtype());
  const auto packed = [&] { return quantize(stream_, x, {32, dice_() % 2 == 0 ? 4 : 8}); };
  auto operations = std::to_array<Operation>({
      {"arange", [&] { arange(stream_, 0, 1000, 1, x.dtype()); }},
      {"add", [&] { add(stream_, x, weight); }},
      {"exp of a transpose", [&] { exp(stream_, transpose(stream_, x)); }},
      {"sum", [&] { sum(stream_, x); }},
      {"sum of columns", [&] { sum(stream_, x, {0}); }},
      {"argmax", [&] { argmax(stream_, x, 1); }},
      {"cumulative_sum", [&] { cumulative_sum(stream_, x, 1); }},
      {"softmax", [&] { softmax(stream_, x); }},
      {"rms_norm", [&] { rms_norm(stream_, x, weight, 1e-5F); }},
      {"layer_norm", [&] { layer_norm(stream_, x, weight, weight, 1e-5F); }},
      {"rope", [&] { rope(stream_, keys, 10000); }},
      {"take", [&] { take(stream_, x, indices, 0); }},
      {"argpartition", [&] { argpartition(stream_, flatten(stream_, x), 50); }},
      {"argsort", [&] { argsort(stream_, x, 0); }},
      {"conv1d", [&] { conv1d(stream_, any({1, 99, 8}, x.dtype()), any({4, 3, 8}, x.dtype())); }},
      {"matvec", [&] { matmul(stream_, row, transpose(stream_, x)); }},
      {"decoding attention", [&] { scaled_dot_product_attention(stream_, query, keys, keys); }},
      {"dequantize", [&] { dequantize(stream_, packed()); }},
      {"quantized matvec", [&] { quantized_matmul(stream_, row, packed(), true); }},
      {"quantized columns",
       [&] { quantized_matmul(stream_, any({1, 4096}, x.dtype()), packed(), false); }},
      {"mxfp8_matmul", [&] { mxfp8_matmul(stream_, row, quantize_mxfp8(stream_, x), true); }},
  });
  std::ranges::shuffle(operations, dice_);
  expect_loads(std::span(operations).first(8));
}

TEST_F(Assembly, OfAProductMergedWithItsNeighbours) {
  const Array weights = any({512, 512}, some_float());
  const QuantizedArray packed = quantize(stream_, weights, {64, 4});
  const auto layer = compile<1, 1>(stream_, [&](const Stream& s, const Array& x) {
    const Array y = silu(s, matmul(s, rms_norm(s, x, std::nullopt, 1e-5F), transpose(s, weights)));
    return rope(s, reshape(s, quantized_matmul(s, y, packed, true), {1, 8, 1, 64}), 10000);
  });
  EXPECT_EQ(layer.info({any({1, 512}, weights.dtype())}).launches, 2);
}

TEST_F(Assembly, OfAMutualRecursion) {
  const Function function = load(R"(
      uint odd(uint n);
      uint even(uint n) { return n < 2 ? n : 3 * even(n - 1) + 5 * odd(n - 2); }
      uint odd(uint n) { return n < 3 ? 7 : 9 * even(n - 1) + 3 * odd(n - 3); }
      kernel void test(device uint* x) { *x = even(*x); })")
                                .function("test");
  EXPECT_NO_THROW(static_cast<void>(function.prepare(stream_.device(), Dispatch(Threads(32), 32))));
}

TEST_F(Assembly, OfRandomKernels) {
  for (int index = 0; index < 6; ++index) {
    const std::uint64_t seed = 1000 * capability_ + index;
    const random::KernelSource kernel = random::generate_source(seed);
    const Function function =
        random::library_of(kernel).function("test", random::constants_of(kernel));
    // A large grid gets other code: its threadgroups are batched.
    const auto& [x, y, z] = kernel.geometry.grid;
    const auto& [width, height, depth] = kernel.geometry.threadgroup;
    const Dispatch dispatch(Threads(index % 2 == 0 ? x : x + 4096 * width, y, z),
                            {width, height, depth});
    EXPECT_NO_THROW(static_cast<void>(function.prepare(stream_.device(), dispatch)))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace ingot::test
