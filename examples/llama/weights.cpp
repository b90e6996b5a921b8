#include "weights.hpp"

#include <string>

namespace llama {

using namespace ingot;

Array Matrix::project(const Stream& stream, const Array& x,
                      const std::optional<Array>& residual) const {
  if (const auto* dense = std::get_if<Array>(&values)) {
    const Array columns = transpose(stream, *dense);
    return residual ? addmm(stream, *residual, x, columns) : matmul(stream, x, columns);
  }
  const Array y = quantized_matmul(stream, x, std::get<QuantizedArray>(values), /*transpose=*/true);
  return residual ? add(stream, *residual, y) : y;
}

Array Matrix::rows(const Stream& stream, const Array& indices) const {
  const auto pick = [&](const Array& matrix) { return take(stream, matrix, indices, 0); };
  if (const auto* dense = std::get_if<Array>(&values)) return pick(*dense);
  const auto& [codes, scales, biases, quantization] = std::get<QuantizedArray>(values);
  return dequantize(stream, {pick(codes), pick(scales), pick(biases), quantization});
}

Weights load_weights(const Stream& stream, const TensorFile& file, const Config& config,
                     const Precision& precision) {
  const auto tensor = [&](const std::string& name) {
    return astype(stream, file.get(name + ".weight"), precision.dtype);
  };
  const auto matrix = [&](const std::vector<std::string>& names) -> Matrix {
    std::vector<Array> parts;
    parts.reserve(names.size());
    for (const std::string& name : names) parts.push_back(tensor(name));
    const Array dense = parts.size() == 1 ? parts[0] : concatenate(stream, parts);
    if (precision.quantization) return {quantize(stream, dense, *precision.quantization)};
    return {dense};
  };

  const Matrix embedding = matrix({"model.embed_tokens"});
  Weights weights{embedding,
                  config.tied_embeddings ? embedding : matrix({"lm_head"}),
                  tensor("model.norm"),
                  {}};
  for (std::int64_t index = 0; index < config.layers; ++index) {
    const std::string layer = "model.layers." + std::to_string(index);
    const std::string attention = layer + ".self_attn.";
    weights.layers.push_back({.attention_norm = tensor(layer + ".input_layernorm"),
                              .query_key_value = matrix({attention + "q_proj", attention + "k_proj",
                                                         attention + "v_proj"}),
                              .attention_output = matrix({attention + "o_proj"}),
                              .mlp_norm = tensor(layer + ".post_attention_layernorm"),
                              .gate_up = matrix({layer + ".mlp.gate_proj", layer + ".mlp.up_proj"}),
                              .down = matrix({layer + ".mlp.down_proj"})});
  }
  stream.device().clear_cache();
  return weights;
}

}  // namespace llama
