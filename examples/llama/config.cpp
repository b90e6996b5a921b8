#include "config.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>
#include <stdexcept>
#include <string>

namespace llama {
namespace {

using nlohmann::json;

void require(bool supported, const std::string& feature) {
  if (!supported) throw std::runtime_error("this example does not support " + feature);
}

/// Llama 3 slows the pairs that turn only a few times within its original context.
double llama3_divisor(double divisor, const json& rope) {
  const double turns =
      rope.at("original_max_position_embeddings").get<double>() / (2 * std::numbers::pi * divisor);
  const double few = rope.at("low_freq_factor");
  const double many = rope.at("high_freq_factor");
  const double kept = std::clamp((turns - few) / (many - few), 0.0, 1.0);
  return divisor / (kept + (1 - kept) / rope.at("factor").get<double>());
}

std::vector<float> rope_divisors(const json& file, std::int64_t head_size) {
  const json rope = file.value("rope_parameters", file.value("rope_scaling", json::object()));
  const double base = rope.value("rope_theta", file.value("rope_theta", 10000.0));
  const std::string type = rope.value("rope_type", rope.value("type", "default"));
  require(type == "default" || type == "llama3", "rope scaling of type " + type);
  std::vector<float> divisors;
  for (std::int64_t feature = 0; feature < head_size; feature += 2) {
    const double divisor = std::pow(base, static_cast<double>(feature) / head_size);
    divisors.push_back(type == "llama3" ? llama3_divisor(divisor, rope) : divisor);
  }
  return divisors;
}

Config parse(std::istream& text) {
  auto settings = json::parse(text).get<json::object_t>();
  std::erase_if(settings, [](const auto& setting) { return setting.second.is_null(); });
  const json file = settings;
  const std::string type = file.at("model_type");
  require(type == "llama" || type == "mistral", "models of type " + type);
  require(!file.value("attention_bias", false) && !file.value("mlp_bias", false), "biases");
  require(file.value("hidden_act", "silu") == "silu", "activations other than silu");
  require(!file.contains("sliding_window"), "sliding windows");
  require(!file.contains("quantization_config"), "checkpoints that are already quantized");

  const std::int64_t heads = file.at("num_attention_heads");
  require(heads > 0, "models without heads");
  const std::int64_t head_size =
      file.value("head_dim", file.at("hidden_size").get<std::int64_t>() / heads);
  const json ends = file.value("eos_token_id", json::array());
  return {.layers = file.at("num_hidden_layers"),
          .heads = heads,
          .key_heads = file.value("num_key_value_heads", heads),
          .head_size = head_size,
          .vocabulary = file.at("vocab_size"),
          .norm_epsilon = file.value("rms_norm_eps", 1e-6F),
          .tied_embeddings = file.value("tie_word_embeddings", false),
          .rope_divisors = rope_divisors(file, head_size),
          .end_tokens = ends.is_array() ? ends : json::array({ends})};
}

}  // namespace

Config read_config(const std::filesystem::path& file) try {
  std::ifstream text(file);
  if (!text) throw std::runtime_error("it cannot be read");
  return parse(text);
} catch (const std::exception& error) {
  throw std::runtime_error(file.string() + ": " + error.what());
}

}  // namespace llama
