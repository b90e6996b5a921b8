#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace llama {

/// What the decoder needs of a checkpoint's config.json.
struct Config {
  std::int64_t layers;
  std::int64_t heads;
  std::int64_t key_heads;
  std::int64_t head_size;
  std::int64_t vocabulary;
  float norm_epsilon;
  bool tied_embeddings;
  std::vector<float> rope_divisors;
  std::vector<std::uint32_t> end_tokens;
};

/// Throws for a model that the decoder would run wrongly.
Config read_config(const std::filesystem::path& file);

}  // namespace llama
