// Fills a paged key-value cache in place, runs a softmax, and checks both against the host.
// Usage: ingot-example [cpu|gpu[:N]]
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <ingot/ingot.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace {

std::vector<float> random_floats(std::size_t count, std::mt19937& random) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(-4.F, 4.F)(random); });
  return values;
}

double microseconds(const ingot::Event& start, const ingot::Event& end) {
  return ingot::elapsed(start, end).count() * 1e6;
}

bool fill_cache(const ingot::Stream& stream, const ingot::Library& library, std::mt19937& random) {
  constexpr std::uint32_t kPages = 64, kTokensPerPage = 16, kFeatures = 512, kTokens = 1000;
  const std::vector<float> host_keys = random_floats(kTokens * kFeatures, random);
  const std::vector<float> host_values = random_floats(kTokens * kFeatures, random);
  std::vector<std::uint32_t> host_table(kPages);
  std::iota(host_table.begin(), host_table.end(), 0);
  std::ranges::shuffle(host_table, random);

  const ingot::Array keys = ingot::array<float>(stream, host_keys, {kTokens, kFeatures});
  const ingot::Array values = ingot::array<float>(stream, host_values, {kTokens, kFeatures});
  const ingot::Array table = ingot::array<std::uint32_t>(stream, host_table);
  const ingot::Shape cache_shape{kPages, kTokensPerPage, kFeatures};
  const ingot::Array key_cache = ingot::zeros(stream, cache_shape, ingot::DType::float32);
  const ingot::Array value_cache = ingot::zeros(stream, cache_shape, ingot::DType::float32);

  // Inputs 3 and 4 are updated in place. Preparing compiles the kernel; launches then allocate
  // nothing and do not wait.
  auto plan =
      library.function("write_cache")
          .prepare_aliasing<5, 2>(stream.device(),
                                  ingot::AliasingDispatch({3, 4})
                                      .constants({0, kTokensPerPage})
                                      .strides({{.input = 3, .axis = 0}, {.input = 3, .axis = 1}})
                                      .grid({kFeatures})
                                      .threadgroup({128}));
  const ingot::Event start = stream.record_event();
  for (std::uint32_t token = 0; token < kTokens; ++token) {
    plan.rebind({token, kTokensPerPage}, {kFeatures}, {128});
    plan.dispatch(stream, {keys, values, table, key_cache, value_cache});
  }
  const ingot::Event end = stream.record_event();

  const auto paged = [&](const std::vector<float>& tokens) {
    std::vector<float> cache(cache_shape.elements());
    for (std::size_t token = 0; token < kTokens; ++token) {
      const std::size_t page = host_table[token / kTokensPerPage], slot = token % kTokensPerPage;
      std::copy_n(&tokens[token * kFeatures], kFeatures,
                  &cache[(page * kTokensPerPage + slot) * kFeatures]);
    }
    return cache;
  };
  const bool right = stream.read<float>(key_cache) == paged(host_keys) &&
                     stream.read<float>(value_cache) == paged(host_values);
  std::printf("KV cache  %u tokens in %u pages, %.2f us per token: %s\n", kTokens, kPages,
              microseconds(start, end) / kTokens, right ? "correct" : "WRONG");
  return right;
}

bool run_softmax(const ingot::Stream& stream, const ingot::Library& library, std::mt19937& random) {
  constexpr std::uint32_t kRows = 1024, kColumns = 1000, kLaunches = 20;
  const std::vector<float> host_scores = random_floats(kRows * kColumns, random);
  const ingot::Array scores = ingot::array<float>(stream, host_scores, {kRows, kColumns});
  const ingot::Array weights = ingot::zeros(stream, scores.shape(), ingot::DType::float32);

  const ingot::Function softmax = library.function("softmax");
  ingot::Dispatch dispatch(ingot::Threadgroups(kRows), {256});
  dispatch.buffer(0, scores).buffer(1, weights).value(2, kColumns);
  softmax.dispatch(stream, dispatch);  // The first dispatch compiles, so it is not timed.
  const ingot::Event start = stream.record_event();
  for (std::uint32_t i = 0; i < kLaunches; ++i) softmax.dispatch(stream, dispatch);
  const ingot::Event end = stream.record_event();

  const std::vector<float> result = stream.read<float>(weights);
  bool right = true;
  for (std::size_t row = 0; row < result.size(); row += kColumns) {
    double sum = 0;
    for (std::size_t i = row; i < row + kColumns; ++i) sum += std::exp(host_scores[i]);
    for (std::size_t i = row; i < row + kColumns; ++i) {
      const double expected = std::exp(host_scores[i]) / sum;
      right &= std::abs(result[i] - expected) <= 1e-4 * expected;
    }
  }
  std::printf("softmax   %u rows of %u, %.1f us per launch: %s\n", kRows, kColumns,
              microseconds(start, end) / kLaunches, right ? "correct" : "WRONG");
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  const ingot::Device device = argc > 1 ? ingot::Device::from_name(argv[1]) : ingot::Device::best();
  std::printf("device    %s, %s\n", device.name().c_str(), device.description().c_str());

  const auto folder = std::filesystem::canonical(argv[0]).parent_path().parent_path();
  const auto library = ingot::Library::from_file(folder / "share/ingot/examples/kv_cache.metal");
  const ingot::Stream stream = device.new_stream();
  std::mt19937 random(std::random_device{}());

  const bool cache_is_right = fill_cache(stream, library, random);
  const bool softmax_is_right = run_softmax(stream, library, random);
  return cache_is_right && softmax_is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
