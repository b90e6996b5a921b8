// Continues a sequence of tokens greedily, and prints each new one on a line of its own.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <map>
#include <span>

#include "decoder.hpp"

namespace {

using namespace ingot;

struct Options {
  std::filesystem::path checkpoint;
  std::vector<std::uint32_t> prompt;
  std::uint32_t count = 64;
  std::string precision = "bfloat16";
  std::string device;
  std::filesystem::path logits;
  bool ignore_end = false;
  std::uint32_t timed_prompts = 0;
};

const std::map<std::string, llama::Precision> kPrecisions = {
    {"float32", {DType::float32}},
    {"bfloat16", {DType::bfloat16}},
    {"4bit", {DType::bfloat16, Quantization(64, 4)}},
};

std::array<Array, 2> read_prompt(const Stream& stream, llama::Decoder& decoder,
                                 std::span<const std::uint32_t> rest) {
  // Steps bound the memory that a long prompt takes, and a GPU needs long ones to be busy.
  const std::size_t longest = stream.device().kind() == DeviceKind::cpu ? 256 : 4096;
  for (; rest.size() > longest; rest = rest.subspan(longest)) {
    decoder.advance(array<std::uint32_t>(stream, rest.first(longest)));
  }
  return decoder.advance(array<std::uint32_t>(stream, rest));
}

void time_prompts(const Stream& stream, llama::Decoder& decoder, const Options& options) {
  for (std::uint32_t round = 0; round < options.timed_prompts; ++round) {
    decoder.rewind();
    const Event start = stream.record_event();
    read_prompt(stream, decoder, options.prompt);
    const Event end = stream.record_event();
    stream.synchronize();
    std::cout << elapsed(start, end).count() << '\n';
  }
}

void generate(const Options& options) {
  const Device device = options.device.empty() ? Device::best() : Device::from_name(options.device);
  const Stream stream = device.new_stream();
  const llama::Config config = llama::read_config(options.checkpoint / "config.json");
  if (std::ranges::max(options.prompt) >= config.vocabulary) {
    throw std::out_of_range("the prompt has a token beyond the vocabulary");
  }
  llama::Decoder decoder(stream, config,
                         load_weights(stream, TensorFile::load(stream, options.checkpoint), config,
                                      kPrecisions.at(options.precision)),
                         static_cast<std::int64_t>(options.prompt.size() + options.count));

  if (options.timed_prompts != 0) return time_prompts(stream, decoder, options);
  std::array step = read_prompt(stream, decoder, options.prompt);
  std::vector<Array> all_logits;
  const Stream reader = device.new_stream();
  for (std::uint32_t made = 1; made <= options.count; ++made) {
    const auto [logits, next] = step;
    if (!options.logits.empty()) all_logits.push_back(astype(stream, logits, DType::float32));
    // The copy waits for this step alone, so the device can be given the next one before the read.
    const Array copied = copy(reader, next);
    if (made < options.count) step = decoder.advance(next);
    const std::uint32_t token = reader.read<std::uint32_t>(copied)[0];
    std::cout << token << '\n' << std::flush;
    if (!options.ignore_end && std::ranges::count(config.end_tokens, token) != 0) break;
  }
  if (!options.logits.empty()) {
    TensorFile::save(stream, options.logits, {{"logits", concatenate(stream, all_logits)}});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Greedy decoding with a Llama-family checkpoint. chat.py does it on text.");
  app.add_option("checkpoint", options.checkpoint, "A folder with config.json and safetensors")
      ->required();
  app.add_option("tokens", options.prompt, "The prompt")->required();
  app.add_option("--count", options.count, "The most tokens to add")->check(CLI::Range(1, 1 << 24));
  app.add_option("--precision", options.precision)->check(CLI::IsMember(kPrecisions));
  app.add_option("--device", options.device, "cpu, gpu or gpu:N; by default the best");
  app.add_option("--logits", options.logits, "Save each step's logits in this safetensors file");
  app.add_flag("--ignore-end", options.ignore_end, "Go on after an end-of-text token");
  app.add_option("--time-prompt", options.timed_prompts,
                 "Only read the prompt, this many times, and print the seconds");
  CLI11_PARSE(app, argc, argv);
  generate(options);
} catch (const std::exception& error) {
  std::cerr << "ingot-llama: " << error.what() << '\n';
  return 1;
}
