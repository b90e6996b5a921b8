#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "ops/reference.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

INGOT_OPERATION_SUITE(Graphs);

/// A step that cannot be fused.
Array reversed(const Stream& stream, const Array& x) {
  static const Function kernel = load(R"(
      kernel void reverse(const device float* x, device float* y, uint i [[thread_position_in_grid]],
                          uint n [[threads_per_grid]]) {
        y[i] = x[n - 1 - i];
      })")
                                     .function("reverse");
  Array y = empty(stream, x.shape(), x.dtype());
  kernel.dispatch(stream, Dispatch(Threads(x.size()), 64).buffer(0, x).buffer(1, y));
  return y;
}

/// A GPU starts each of these kernels before the one that writes its input has ended.
TEST_P(Graphs, EachStepSeesAllThatTheLastOneWrote) {
  constexpr int kSteps = 41;
  const auto compiled = compile<1, 1>(stream(), [](const Stream& s, Array x) {
    for (int step = 0; step < kSteps; ++step) x = reversed(s, add_scalar(s, x, 1));
    return x;
  });
  for (const std::int64_t length : {64, 200'000}) {
    const Array x = arange(stream(), 0, length, 1, DType::float32);
    std::vector<float> expected(length);
    std::iota(expected.rbegin(), expected.rend(), static_cast<float>(kSteps));
    for (int call = 0; call < 8; ++call) {
      ASSERT_EQ(stream().read<float>(compiled(stream(), {x})[0]), expected) << call;
    }
  }
}

TEST_P(Graphs, FreedScratchIsJoinedForLargerArrays) {
  const auto compiled = compile<1, 1>(stream(), [](const Stream& s, const Array& x) {
    const Array first = reversed(s, x);
    const Array second = reversed(s, first);
    const Array third = reversed(s, second);
    const Array total = reversed(s, add(s, add(s, first, third), second));
    return reversed(s, concatenate(s, {total, total, total}));
  });
  const Array x = arange(stream(), 0, 64, 1, DType::float32);
  EXPECT_EQ(compiled.info({x}).scratch_bytes, 4 * 256);
  const std::vector<float> values = stream().read<float>(compiled(stream(), {x})[0]);
  for (std::size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], 2 * (63 - i % 64) + i % 64);
}

TEST_P(Graphs, AChainBecomesOneKernel) {
  const auto function = [](const Stream& s, const Array& x, const Array& bias) {
    const Array sum = add(s, x, bias);
    static_cast<void>(exp(s, x));
    const Array gate = multiply(s, sigmoid(s, sum), full(s, {}, 3, DType::bfloat16));
    return std::array{multiply(s, gate, sum), astype(s, sum, DType::float32)};
  };
  const auto compiled = compile<2, 2>(stream(), function);
  std::vector<std::pair<Array, Array>> results;
  for (int call = 0; call < 6; ++call) {
    const Array x = sample({5, 40}, DType::bfloat16).array;
    const Array bias = sample({40}, DType::bfloat16).array;
    const auto fused = compiled(stream(), {x, bias});
    const auto stepwise = function(stream(), x, bias);
    for (const int i : {0, 1}) results.emplace_back(fused[i], stepwise[i]);
    EXPECT_EQ(compiled.info({x, bias}).launches, 1);
    EXPECT_EQ(compiled.info({x, bias}).scratch_bytes, 0);
  }
  for (const auto& [fused, stepwise] : results) {
    EXPECT_TRUE(matches(fused, stepwise.dtype(), download(stepwise)));
  }
  EXPECT_EQ(compiled.trace_count(), 1);
}

TEST_P(Graphs, ALongChainIsSplitAndItsMemoryReused) {
  const auto compiled = compile<1, 1>(stream(), [](const Stream& s, Array x) {
    for (int i = 0; i < 300; ++i) x = add_scalar(s, x, 1);
    for (int i = 0; i < 41; ++i) x = reversed(s, x);
    return x;
  });
  std::vector<std::pair<Array, Host>> results;
  for (int call = 0; call < 12; ++call) {
    const Sample x = place(sample({1024}, DType::int8), DType::float32);
    results.emplace_back(compiled(stream(), {x.array})[0],
                         tabulate({1024}, [&](const Index& i) { return x({1023 - i[0]}) + 300; }));
    EXPECT_LT(compiled.info({x.array}).launches, 50);
    EXPECT_EQ(compiled.info({x.array}).scratch_bytes, 2 * 4096);
  }
  for (const auto& [result, expected] : results) {
    EXPECT_TRUE(matches(result, DType::float32, expected));
  }
}

TEST_P(Graphs, NewShapesAndLayoutsAreTracedAgain) {
  const auto compiled =
      compile<1, 2>(stream(), [](const Stream& s, const std::array<Array, 1>& in) {
        return std::vector{negative(s, in[0]), transpose(s, in[0])};
      });
  const Sample all = sample({200, 4}, DType::int32);
  for (const std::int64_t first : {1, 2, 3, 100, 198}) {
    const Array rows = slice(stream(), all.array, {first, 0}, {first + 2, 4});
    const auto [negated, turned] = compiled(stream(), {rows});
    EXPECT_TRUE(matches(negated, DType::int32, tabulate({2, 4}, [&](const Index& i) {
                          return -all({first + i[0], i[1]});
                        })));
    EXPECT_EQ(turned.native_handle(), rows.native_handle());
  }
  EXPECT_EQ(compiled.trace_count(), 1);
  for (const Shape& shape : {Shape{2, 4}, Shape{3, 5}, Shape{0, 2}}) {
    const Sample x = sample(shape, DType::int32, {Layout::strided});
    EXPECT_TRUE(matches(compiled(stream(), {x.array})[0], DType::int32,
                        tabulate(shape, [&](const Index& i) { return -x(i); })));
  }
  EXPECT_EQ(compiled.trace_count(), 4);
}

TEST_P(Graphs, ACacheIsWrittenInPlaceAtAnyPosition) {
  auto plan = load(R"(
      kernel void put(device float* cache, const device float* row, const device int& position,
                      constant uint& width, uint i [[thread_position_in_grid]]) {
        cache[position * width + i] = row[i];
      })")
                  .function("put")
                  .prepare_aliasing<3, 1>(
                      device(), AliasingDispatch({0}).strides({{0, 0}}).grid(2).threadgroup(2));
  const Array calls = zeros(stream(), {}, DType::int32);
  const auto step = compile<3, 1>(
      stream(), [&](const Stream& s, const Array& cache, const Array& row, const Array& position) {
        assign(s, calls, add_scalar(s, calls, 1));
        return plan.dispatch(s, {cache, multiply_scalar(s, row, 2), position});
      });
  for (int round = 0; round < 2; ++round) {
    const Array cache = zeros(stream(), {6, 2}, DType::float32);
    for (int position = 0; position < 6; ++position) {
      const auto value = static_cast<float>(position + round);
      const auto [updated] = step(stream(), {cache, array<float>(stream(), {value, -value}),
                                             array<int>(stream(), {position})});
      EXPECT_EQ(updated.buffer(), cache.buffer());
    }
    EXPECT_TRUE(matches(cache, DType::float32, tabulate({6, 2}, [&](const Index& i) {
                          return static_cast<double>((i[0] + round) * (i[1] == 0 ? 2 : -2));
                        })));
  }
  EXPECT_THAT(stream().read<int>(calls), ElementsAre(12));
  EXPECT_EQ(step.trace_count(), 1);
}

TEST_P(Graphs, EffectsKeepTheirOrderWhenInputsShareMemory) {
  const auto compiled =
      compile<2, 2>(stream(), [](const Stream& s, const Array& a, const Array& b) {
        const Array before = add_scalar(s, a, 1);
        assign(s, b, multiply_scalar(s, b, 10));
        return std::array{add(s, before, before), add_scalar(s, a, 1)};
      });
  std::vector<Array> kept;
  for (int call = 0; call < 6; ++call) {
    const Array a = kept.emplace_back(array<int>(stream(), {1, 2}));
    const bool shared = call % 3 == 2;
    const auto [before, after] = compiled(stream(), {a, shared ? a : array<int>(stream(), {0, 0})});
    EXPECT_THAT(stream().read<int>(before), ElementsAre(4, 6));
    EXPECT_THAT(stream().read<int>(after), shared ? ElementsAre(11, 21) : ElementsAre(2, 3));
  }
}

/// Seeded programs of operations, views and updates in place, beside the same on the host.
TEST_P(Graphs, RandomProgramsMatchTheHost) {
  constexpr int kSide = 3;
  struct Instruction {
    std::int64_t kind, a, b;
  };
  struct HostView {
    std::shared_ptr<Host> memory;
    bool turned = false;
    [[nodiscard]] double& at(const Index& i) const {
      return memory->values[turned ? i[1] * kSide + i[0] : i[0] * kSide + i[1]];
    }
  };
  for (int program = 0; program < 25; ++program) {
    std::vector<Instruction> instructions;
    instructions.reserve(9);
    for (int i = 0; i < 9; ++i)
      instructions.push_back({pick(0, 5), pick(i / 2, i + 1), pick(0, i + 1)});
    const auto compiled =
        compile<2, 3>(stream(), [&](const Stream& s, const Array& x, const Array& y) {
          std::vector values = {x, y};
          for (const auto& [kind, a, b] : instructions) {
            values.push_back(kind < 3    ? subtract(s, values[a], values[b])
                             : kind == 3 ? transpose(s, values[a])
                             : kind == 4 ? assign(s, values[a], values[b])
                                         : full(s, {kSide, kSide}, b, DType::int32));
          }
          return std::vector(values.end() - 3, values.end());
        });
    const std::array inputs = {sample({kSide, kSide}, DType::int32),
                               sample({kSide, kSide}, DType::int32)};
    const auto results = compiled(stream(), {inputs[0].array, inputs[1].array});

    std::vector<HostView> values = {{std::make_shared<Host>(inputs[0])},
                                    {std::make_shared<Host>(inputs[1])}};
    for (const auto& [kind, a, b] : instructions) {
      const Host fresh = tabulate({kSide, kSide}, [&](const Index& i) {
        if (kind == 5) return static_cast<double>(b);
        return kind == 4 ? values[b].at(i) : values[a].at(i) - values[b].at(i);
      });
      if (kind == 4)
        tabulate(fresh.shape, [&](const Index& i) { return values[a].at(i) = fresh(i); });
      values.push_back(kind == 3 || kind == 4
                           ? HostView{values[a].memory, values[a].turned != (kind == 3)}
                           : HostView{std::make_shared<Host>(fresh)});
    }
    const auto check = [&](const Array& array, const HostView& view) {
      EXPECT_TRUE(matches(array, DType::int32,
                          tabulate({kSide, kSide}, [&](const Index& i) { return view.at(i); })))
          << "program " << program;
    };
    for (const int i : {0, 1}) check(inputs[i].array, values[i]);
    for (const int i : {0, 1, 2}) check(results[i], values[values.size() - 3 + i]);
  }
}

TEST_P(Graphs, BodyKernelsUploadsAndNestedFunctions) {
  const BodyKernel kernel({.name = "evens",
                           .inputs = {{"x"}},
                           .outputs = {{"y"}},
                           .body = "uint i = thread_position_in_grid.x; y[2 * i] = x[2 * i];"});
  const auto inner = compile<1, 1>(stream(), [](const Stream& s, const Array& x) {
    const Array offsets = array<float>(s, {10, 20, 30, 40});
    return assign(s, offsets, add(s, x, offsets));
  });
  const auto outer = compile<1, 1>(stream(), [&](const Stream& s, const Array& x) {
    return kernel.dispatch(s, inner(s, {x}),
                           {.outputs = {x}, .grid = 2, .threadgroup = 2, .init_value = -1});
  });
  const Array x = array<float>(stream(), {1, 2, 3, 4});
  for (int call = 0; call < 5; ++call) {
    EXPECT_THAT(stream().read<float>(outer(stream(), {x})[0]), ElementsAre(11, -1, 33, -1));
  }
}

TEST_P(Graphs, AShapelessFunctionIsTracedOncePerRankAndDType) {
  const auto compiled = compile<1, 1>(stream(),
                                      [](const Stream& s, const Array& x) {
                                        const Array scaled =
                                            multiply(s, contiguous(s, x), array<float>(s, {2}));
                                        return concatenate(s, {flatten(s, scaled), flatten(s, x)});
                                      },
                                      {.shapeless = true});
  for (const Shape& shape : {Shape{1, 1}, Shape{3, 5}, Shape{7, 2}, Shape{4}}) {
    const Sample x = sample(shape, DType::float32, {Layout::strided});
    const auto count = static_cast<std::int64_t>(shape.elements());
    EXPECT_TRUE(matches(compiled(stream(), {x.array})[0], DType::float32,
                        tabulate({2 * count}, [&](const Index& i) {
                          return x.values[i[0] % count] * (i[0] < count ? 2 : 1);
                        })));
    EXPECT_EQ(compiled.trace_count(), shape.rank() == 2 ? 1 : 2);
  }
}

/// Each family's own tests hold its eager results to a reference.
TEST_P(Graphs, EveryFamilyOfOperationsCanBeRepeatedAtAnotherShape) {
  const Array weight = sample({64}, DType::float32).array;
  const Array matrix = sample({64, 64}, DType::float32).array;
  const auto function = [&](const Stream& s, const Array& x, const Array& position) {
    const Array heads = expand_dims(s, x, 0);
    const Array turned = rope(s, heads, 1e4, {.offset = position});
    const Array mask = greater(s, matmul(s, x, swap_axes(s, x, 1, 2)), position);
    const QuantizedArray packed = quantize(s, x, Quantization(32, 4));
    return std::array{
        scaled_dot_product_attention(s, turned, turned, heads,
                                     {.mask = mask, .key_length = position}),
        addmm(s, x, softmax(s, x), matrix, 2, 3),
        layer_norm(s, rms_norm(s, x, weight, 1e-5F), weight, mean(s, x, {0, 1}), 1e-5F),
        cumulative_sum(s, take_along_axis(s, x, argsort(s, x), -1), 1),
        take(s, x, argmax(s, x, 1), -1),
        quantized_matmul(s, x, packed, /*transpose=*/true),
        dequantize_mxfp8(s, quantize_mxfp8(s, x)),
        conv1d(s, x, expand_dims(s, matrix, 1), {.padding = 1}),
        repeat(s, stack(s, {x, x}), 2, 1),
    };
  };
  const auto compiled = compile<2, 9>(stream(), function, {.shapeless = true});
  for (const int rows : {3, 5, 5, 5, 5}) {
    const Array x = sample({2, rows, 64}, DType::float32).array;
    const Array position = array<int>(stream(), {static_cast<int>(pick(1, rows))});
    const auto replayed = compiled(stream(), {x, position});
    const auto eager = function(stream(), x, position);
    for (std::size_t i = 0; i < eager.size(); ++i) {
      EXPECT_TRUE(matches(replayed[i], eager[i].dtype(), download(eager[i]))) << "output " << i;
    }
  }
  EXPECT_EQ(compiled.trace_count(), 1);
}

TEST_P(Graphs, AFunctionMayLoadTensorsButNotPrintThem) {
  const TemporaryDirectory folder;
  const std::filesystem::path path = folder.path() / "w.safetensors";
  TensorFile::save(stream(), path, {{"w", array<float>(stream(), {1, 2})}});
  const TensorFile file = TensorFile::load(stream(), path);
  const auto compiled = compile<1, 1>(stream(), [&](const Stream& s, const Array& x) {
    EXPECT_REFUSED(invalid_trace, "", to_string(s, x));
    return add(s, x, file.get("w"));
  });
  EXPECT_THAT(stream().read<float>(compiled(stream(), {file.get("w")})[0]), ElementsAre(2, 4));
}

TEST_P(Graphs, AShapelessFunctionRefusesFixedSizes) {
  const Array x = zeros(stream(), {4}, DType::float32);
  const auto run = [&](const auto& function) {
    return compile<1, 1>(stream(), function, {.shapeless = true})(stream(), {x});
  };
  EXPECT_REFUSED(invalid_trace, "'reverse'", run(reversed));
  EXPECT_REFUSED(invalid_trace, "slice",
                 run([](const Stream& s, const Array& in) { return slice(s, in, {0}, {2}); }));
  EXPECT_REFUSED(invalid_trace, "view", run([](const Stream&, const Array& in) {
                   return Array(in.buffer(), in.dtype(), {2});
                 }));
}

TEST_P(Graphs, MisuseIsRefusedAndLeavesTheStreamUsable) {
  const Array x = array<float>(stream(), {1, 2});
  std::optional<Array> escaped;
  bool fails = true;
  const auto compiled = compile<1, 1>(stream(), [&](const Stream& s, const Array& in) {
    escaped = negative(s, in);
    assign(s, in, *escaped);
    if (fails) throw std::logic_error("the caller's own");
    return *escaped;
  });
  EXPECT_THROW(compiled(stream(), {x}), std::logic_error);
  EXPECT_THAT(stream().read<float>(x), ElementsAre(1, 2));
  EXPECT_REFUSED(invalid_trace, "traced", stream().read<float>(*escaped));
  EXPECT_REFUSED(invalid_trace, "traced", negative(stream(), *escaped));
  EXPECT_REFUSED(invalid_trace, "traced",
                 compile<0, 1>(stream(), [&](const Stream&) { return *escaped; })(stream(), {}));
  fails = false;
  EXPECT_REFUSED(arity, "takes 1 inputs", compiled(stream(), {x, x}));
  EXPECT_REFUSED(stream_mismatch, "compiled for stream", compiled(device().new_stream(), {x}));
  EXPECT_REFUSED(arity, "returned 1", compile<1, 2>(stream(), reversed)(stream(), {x}));
  EXPECT_REFUSED(invalid_trace, "a read",
                 compile<1, 1>(stream(), [](const Stream& s, const Array& in) {
                   return full(s, {}, s.read<float>(in)[0], DType::float32);
                 })(stream(), {x}));
  EXPECT_THAT(stream().read<float>(compiled(stream(), {x})[0]), ElementsAre(-1, -2));
}

TEST_P(Graphs, ThreadsShareAFunctionAndOtherStreamsWaitForIt) {
  const auto compiled = compile<1, 1>(
      stream(), [](const Stream& s, const Array& x) { return reversed(s, add_scalar(s, x, 1)); });
  std::vector<std::jthread> threads;
  for (const float value : {0.0F, 10.0F, 20.0F}) {
    threads.emplace_back([&, value] {
      const Stream own = device().new_stream();
      Array x = array<float>(own, {value, value + 1});
      for (int call = 0; call < 101; ++call) x = compiled(stream(), {x})[0];
      EXPECT_THAT(own.read<float>(x), ElementsAre(value + 102, value + 101));
    });
  }
}

TEST_P(Graphs, DotShowsFusedStepsAndKeepsNamesAsText) {
  const Function odd =
      load(R"([[host_name("a\"];\\N&b")]] kernel void k(device float* x) { x[0] = 1; })")
          .function("a\"];\\N&b");
  const auto compiled = compile<1, 1>(stream(), [&](const Stream& s, const Array& x) {
    Array y = negative(s, square(s, x));
    odd.dispatch(s, Dispatch(Threads(1), 1).buffer(0, y));
    return y;
  });
  const std::string dot = compiled.dot({zeros(stream(), {3}, DType::float32)});
  EXPECT_THAT(dot, HasSubstr(R"(n1 [label="input 0: float32 [3]")"));
  EXPECT_THAT(dot, HasSubstr(R"(n2 [label="square, negative")"));
  EXPECT_THAT(dot, HasSubstr(R"(n3 [label="a\"];\\N&#38;b")"));
  EXPECT_THAT(dot, HasSubstr("  n1 -> n2;\n  n2 -> n3;\n  n3 -> n4;\n}"));
}

TEST_P(Graphs, WorkOnAnotherStreamIsRefusedUnlessItMakesAConstant) {
  const Stream other = device().new_stream();
  Array count = zeros(other, {1}, DType::float32);
  const auto run = [&](const auto& work) {
    const auto step =
        compile<1, 1>(stream(), [&](const Stream& s, const Array& x) { return add(s, x, work()); });
    step(stream(), {count});
    return stream().read<float>(step(stream(), {count})[0]);
  };
  EXPECT_REFUSED(invalid_trace, "would run only once",
                 run([&] { return add(other, count, count); }));
  EXPECT_REFUSED(invalid_trace, "would run only once", run([&] {
                   other.fill(count.buffer(), std::byte{1});
                   return count;
                 }));
  EXPECT_REFUSED(invalid_trace, "would run only once", run([&] {
                   Array state = zeros(other, {1}, DType::float32);
                   assign(other, state, add_scalar(other, state, 1));
                   return state;
                 }));
  EXPECT_THAT(run([&] { return array<float>(other, {5}); }), ElementsAre(5));
  EXPECT_THAT(run([&] { return full(other, {1}, 6, DType::float32); }), ElementsAre(6));
}

}  // namespace
}  // namespace ingot::test
