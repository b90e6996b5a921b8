#pragma once

#include <ingot/ingot.hpp>
#include <optional>
#include <variant>
#include <vector>

#include "config.hpp"

namespace llama {

struct Precision {
  ingot::DType dtype;
  std::optional<ingot::Quantization> quantization = {};  ///< Of the matrices.
};

/// `[outputs, inputs]`, dense or quantized.
struct Matrix {
  std::variant<ingot::Array, ingot::QuantizedArray> values;

  /// `x` times the transpose, plus `residual` if there is one.
  [[nodiscard]] ingot::Array project(const ingot::Stream& stream, const ingot::Array& x,
                                     const std::optional<ingot::Array>& residual = {}) const;
  [[nodiscard]] ingot::Array rows(const ingot::Stream& stream, const ingot::Array& indices) const;
};

/// Matrices that take the same input are stacked, so that one launch applies them all.
struct Layer {
  ingot::Array attention_norm;
  Matrix query_key_value;
  Matrix attention_output;
  ingot::Array mlp_norm;
  Matrix gate_up;
  Matrix down;
};

struct Weights {
  Matrix embedding;
  Matrix head;
  ingot::Array norm;
  std::vector<Layer> layers;
};

Weights load_weights(const ingot::Stream& stream, const ingot::TensorFile& file,
                     const Config& config, const Precision& precision);

}  // namespace llama
