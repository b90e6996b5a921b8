#pragma once

#include <array>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <vector>

#include "config.hpp"
#include "weights.hpp"

namespace llama {

/// Reads one sequence, a few tokens at a time. The KV cache and the position stay on the device, so
/// one graph serves every step of a given length.
class Decoder {
 public:
  Decoder(const ingot::Stream& stream, Config config, Weights weights, std::int64_t capacity);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() = default;

  /// Appends `tokens`. Returns the logits of the one that follows, and the likeliest as an array of
  /// one token.
  std::array<ingot::Array, 2> advance(const ingot::Array& tokens);
  /// Forgets all tokens.
  void rewind();

 private:
  struct Cache {
    ingot::Array keys;  ///< `[1, key heads, capacity, head size]`.
    ingot::Array values;
  };

  std::array<ingot::Array, 2> forward(const ingot::Array& tokens);
  ingot::Array attend(const Layer& layer, const Cache& cache, const ingot::Array& x,
                      const ingot::Array& length);
  [[nodiscard]] ingot::Array expand(const Layer& layer, const ingot::Array& x) const;

  ingot::Stream stream_;
  Config config_;
  Weights weights_;
  std::int64_t capacity_;
  std::int64_t used_ = 0;
  ingot::Array rope_divisors_;
  ingot::Array position_;
  std::vector<Cache> caches_;
  ingot::PreparedAliasing<5, 2> append_;
  ingot::Compiled<1, 2> step_;
};

}  // namespace llama
