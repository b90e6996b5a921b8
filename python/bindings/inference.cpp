// Products, norms, attention and quantization.
#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

struct PyQuantized {
  PyArray weights, scales, biases;
  Quantization quantization;
};

template <class Native>
struct PyMicroscaled {
  PyArray weights, scales;
};

template <class T>
concept Microscaled = std::same_as<T, Mxfp8Array> || std::same_as<T, Mxfp4Array>;

using Offset = std::variant<std::int64_t, Array>;

}  // namespace

template <>
struct Parameter<QuantizedArray> {
  using Type = PyQuantized;
  static QuantizedArray native(const Type& w) {
    return {w.weights, w.scales, w.biases, w.quantization};
  }
};

template <>
struct Result<QuantizedArray> {
  static PyQuantized wrap(const PyStream& stream, const QuantizedArray& w) {
    return {{stream, w.weights}, {stream, w.scales}, {stream, w.biases}, w.quantization};
  }
};

template <Microscaled Native>
struct Parameter<Native> {
  using Type = PyMicroscaled<Native>;
  static Native native(const Type& w) { return {w.weights, w.scales}; }
};

template <Microscaled Native>
struct Result<Native> {
  static PyMicroscaled<Native> wrap(const PyStream& stream, const Native& w) {
    return {{stream, w.weights}, {stream, w.scales}};
  }
};

template <>
struct Parameter<Offset> {
  using Type = std::variant<PyArray, std::int64_t>;
  static Offset native(const Type& offset) {
    return std::visit([](const auto& held) { return Offset(held); }, offset);
  }
};

namespace {

using Optional = const std::optional<Array>&;

void bind_layers(nb::module_& module) {
  define(module, "matmul", matmul, "A matrix product whose leading axes broadcast, as in NumPy.",
         "a"_a, "b"_a);
  define(module, "addmm", addmm, "alpha * (a @ b) + beta * c.", "c"_a, "a"_a, "b"_a,
         "alpha"_a = 1.0, "beta"_a = 1.0);
  define(
      module, "gather_mm",
      +[](const Stream& stream, const Array& a, const Array& b, Optional indices, Optional left) {
        return gather_mm(stream, a, b, {left, indices});
      },
      "Multiplies matrices of a and b, which `left_indices` and `indices` pick.", "a"_a, "b"_a,
      "indices"_a = nb::none(), nb::kw_only(), "left_indices"_a = nb::none());
  define(
      module, "conv1d",
      +[](const Stream& stream, const Array& x, const Array& weight, int stride, int padding,
          int dilation,
          int groups) { return conv1d(stream, x, weight, {stride, padding, dilation, groups}); },
      "x is [batch, length, channels], and the weight [outputs, taps, channels / groups].", "x"_a,
      "weight"_a, nb::kw_only(), "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1);
  define(
      module, "softmax",
      +[](const Stream& stream, const Array& x, int axis) { return softmax(stream, x, axis); },
      "exp(x) / sum(exp(x)) without overflow.", "x"_a, "axis"_a = -1);
  define(module, "log_softmax", log_softmax, "The logarithm of softmax.", "x"_a, "axis"_a = -1);
  define(module, "rms_norm", rms_norm, "x / sqrt(mean(x * x) + eps) * weight, along the last axis.",
         "x"_a, "weight"_a.none(), "eps"_a);
  define(module, "layer_norm", layer_norm,
         "(x - mean) / sqrt(variance + eps) * weight + bias, along the last axis.", "x"_a,
         "weight"_a.none(), "bias"_a.none(), "eps"_a);
  define(module, "l2_normalize", l2_normalize, "x / max(sqrt(sum(x * x)), eps), in float32.", "x"_a,
         "axis"_a, "eps"_a);
}

Array rotate(const Stream& stream, const Array& x, std::optional<double> base, Optional frequencies,
             std::optional<std::int64_t> dimensions, bool traditional, double scale,
             const Offset& offset) {
  if (base.has_value() == frequencies.has_value()) {
    throw Error(ErrorKind::invalid_rope, "rope: give either `base` or `frequencies`");
  }
  const RopeOptions options{dimensions, traditional, scale, offset};
  return base ? rope(stream, x, *base, options)
              : rope_with_frequencies(stream, x, *frequencies, options);
}

void bind_attention(nb::module_& module) {
  define(module, "rope", rotate, "Rotary position embeddings of [B, ..., T, D].", "x"_a,
         "base"_a = nb::none(), nb::kw_only(), "frequencies"_a = nb::none(),
         "dimensions"_a = nb::none(), "traditional"_a = false, "scale"_a = 1.0, "offset"_a = 0);
  define(
      module, "scaled_dot_product_attention",
      +[](const Stream& stream, const Array& q, const Array& k, const Array& v,
          std::optional<double> scale, bool causal, Optional mask, Optional sinks,
          Optional key_length) {
        return scaled_dot_product_attention(stream, q, k, v,
                                            {scale, causal, mask, sinks, key_length});
      },
      "softmax(scale * q k^T + mask) v. q is [B, H, L, D], and k and v are [B, G, S, D].", "q"_a,
      "k"_a, "v"_a, nb::kw_only(), "scale"_a = nb::none(), "causal"_a = false,
      "mask"_a = nb::none(), "sinks"_a = nb::none(), "key_length"_a = nb::none());
}

template <class Native>
void bind_microscaled(nb::module_& module, const char* name, const char* doc) {
  using Wrapped = PyMicroscaled<Native>;
  nb::class_<Wrapped>(module, name, doc)
      .def(nb::init<PyArray, PyArray>(), "weights"_a, "scales"_a)
      .def_ro("weights", &Wrapped::weights)
      .def_ro("scales", &Wrapped::scales);
}

void bind_quantized_types(nb::module_& module) {
  nb::class_<Quantization>(module, "Quantization",
                           "Each group of neighbours shares a scale and a bias.")
      .def(nb::init<int, int>(), "group_size"_a, "bits"_a)
      .def_prop_ro("group_size", &Quantization::group_size)
      .def_prop_ro("bits", &Quantization::bits);
  nb::class_<SymmetricQuantization>(module, "SymmetricQuantization",
                                    "How codes without a bias fill 32-bit words.")
      .def(nb::init<int>(), "bits"_a)
      .def_prop_ro("bits", &SymmetricQuantization::bits)
      .def_prop_ro("elements_per_word", &SymmetricQuantization::elements_per_word)
      .def("packed_words", &SymmetricQuantization::packed_words, "elements"_a, "Rounds up.");
  nb::class_<PyQuantized>(module, "QuantizedArray",
                          "Weights packed along their last axis, as MLX stores them.")
      .def(nb::init<PyArray, PyArray, PyArray, Quantization>(), "weights"_a, "scales"_a, "biases"_a,
           "quantization"_a)
      .def_ro("weights", &PyQuantized::weights)
      .def_ro("scales", &PyQuantized::scales)
      .def_ro("biases", &PyQuantized::biases)
      .def_ro("quantization", &PyQuantized::quantization);
  bind_microscaled<Mxfp8Array>(
      module, "Mxfp8Array",
      "Weights in which each 32 neighbours are E4M3 values times one power of two.");
  bind_microscaled<Mxfp4Array>(
      module, "Mxfp4Array",
      "Weights in which each 32 neighbours are E2M1 values times one power of two.");
}

void bind_quantization(nb::module_& module) {
  define(module, "quantize", quantize, "Packs floats along the last axis.", "x"_a,
         "quantization"_a);
  define(module, "dequantize", dequantize, "The values that the codes stand for.", "w"_a);
  define(module, "quantized_matmul", quantized_matmul, "x @ w, or x @ w.T.", "x"_a, "w"_a,
         "transpose"_a);
  define(
      module, "gather_qmm",
      +[](const Stream& stream, const Array& x, const QuantizedArray& w, Optional indices,
          Optional left, bool transposed, bool sorted) {
        return gather_qmm(stream, x, w, GatherIndices{left, indices}, {transposed, sorted});
      },
      "Multiplies matrices of x and w, which `left_indices` and `indices` pick.", "x"_a, "w"_a,
      "indices"_a = nb::none(), nb::kw_only(), "left_indices"_a = nb::none(), "transpose"_a = false,
      "sorted_indices"_a = false);
  define(
      module, "gather_mxfp4",
      +[](const Stream& stream, const Array& x, const Mxfp4Array& w, Optional indices,
          Optional left,
          bool transposed) { return gather_mxfp4(stream, x, w, {left, indices}, {transposed}); },
      "As `gather_qmm`.", "x"_a, "w"_a, "indices"_a = nb::none(), nb::kw_only(),
      "left_indices"_a = nb::none(), "transpose"_a = false);
  define(module, "quantize_mxfp4", quantize_mxfp4, "Packs floats along the last axis.", "x"_a);
  define(module, "dequantize_mxfp4", dequantize_mxfp4, "The values that the codes stand for.",
         "w"_a, "dtype"_a = DType::bfloat16);
  define(module, "mxfp4_matmul", mxfp4_matmul, "x @ w, or x @ w.T.", "x"_a, "w"_a, "transpose"_a);
  define(module, "to_fp8", to_fp8, "Rounds floats to E4M3 bytes.", "x"_a);
  define(module, "from_fp8", from_fp8, "Decodes E4M3 bytes.", "x"_a, "dtype"_a);
  define(module, "quantize_mxfp8", quantize_mxfp8, "Packs floats along the last axis.", "x"_a);
  define(module, "dequantize_mxfp8", dequantize_mxfp8, "The values that the codes stand for.",
         "w"_a, "dtype"_a = DType::bfloat16);
  define(module, "mxfp8_matmul", mxfp8_matmul, "x @ w, or x @ w.T.", "x"_a, "w"_a, "transpose"_a);
}

}  // namespace

void bind_inference(nb::module_& module) {
  bind_layers(module);
  bind_attention(module);
  bind_quantized_types(module);
  bind_quantization(module);
}

}  // namespace ingot::python
