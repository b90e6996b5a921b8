#include "decoder.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace llama {
namespace {

using namespace ingot;

constexpr const char* kAppendSource = R"(
struct Strides { uint cache_head, cache_token, key_head, key_token, value_head, value_token; };

template <typename T>
kernel void append(device T* keys, device T* values, const device T* new_keys,
                   const device T* new_values, const device int& position,
                   constant Strides& strides, uint3 at [[thread_position_in_grid]]) {
  const uint feature = at.x, token = at.y, head = at.z;
  const ulong slot =
      ulong(head) * strides.cache_head + (position + token) * strides.cache_token + feature;
  keys[slot] = new_keys[head * strides.key_head + token * strides.key_token + feature];
  values[slot] = new_values[head * strides.value_head + token * strides.value_token + feature];
}

template [[host_name("append_f32")]] kernel decltype(append<float>) append<float>;
template [[host_name("append_bf16")]] kernel decltype(append<bfloat>) append<bfloat>;
)";

PreparedAliasing<5, 2> prepare_append(const Device& device, DType dtype, std::int64_t head_size) {
  const auto dispatch = AliasingDispatch({0, 1})
                            .strides({{0, 1}, {0, 2}, {2, 1}, {2, 2}, {3, 1}, {3, 2}})
                            .grid(head_size)
                            .threadgroup(head_size);
  return Library::from_source(kAppendSource)
      .function(with_dtype_suffix("append", dtype))
      .prepare_aliasing<5, 2>(device, dispatch);
}

/// The view from `start` to `stop` along one axis.
Array part(const Stream& stream, const Array& x, int axis, std::int64_t start, std::int64_t stop) {
  std::vector<std::int64_t> starts(x.rank());
  std::vector<std::int64_t> stops(x.shape().lengths().begin(), x.shape().lengths().end());
  starts[axis] = start;
  stops[axis] = stop;
  return slice(stream, x, starts, stops);
}

}  // namespace

Decoder::Decoder(const Stream& stream, Config config, Weights weights, std::int64_t capacity)
    : stream_(stream),
      config_(std::move(config)),
      weights_(std::move(weights)),
      capacity_(capacity),
      rope_divisors_(array<float>(stream, config_.rope_divisors)),
      position_(zeros(stream, {}, DType::int32)),
      append_(prepare_append(stream.device(), weights_.norm.dtype(), config_.head_size)),
      step_(compile<1, 2>(stream,
                          [this](const Stream&, const Array& tokens) { return forward(tokens); })) {
  const Shape shape = {1, config_.key_heads, capacity, config_.head_size};
  const DType dtype = weights_.norm.dtype();
  for (std::int64_t layer = 0; layer < config_.layers; ++layer) {
    caches_.push_back({zeros(stream, shape, dtype), zeros(stream, shape, dtype)});
  }
}

std::array<Array, 2> Decoder::advance(const Array& tokens) {
  if (tokens.shape()[0] > capacity_ - used_) throw std::length_error("the KV cache is full");
  used_ += tokens.shape()[0];
  return step_(stream_, {tokens});
}

void Decoder::rewind() {
  used_ = 0;
  assign(stream_, position_, zeros(stream_, {}, DType::int32));
}

std::array<Array, 2> Decoder::forward(const Array& tokens) {
  const Stream& s = stream_;
  const float epsilon = config_.norm_epsilon;
  const std::int64_t count = tokens.shape()[0];
  const Array length = add_scalar(s, position_, count);

  Array x = weights_.embedding.rows(s, tokens);
  for (std::size_t index = 0; index < caches_.size(); ++index) {
    const Layer& layer = weights_.layers[index];
    const Array mixed =
        attend(layer, caches_[index], rms_norm(s, x, layer.attention_norm, epsilon), length);
    x = layer.attention_output.project(s, mixed, x);
    x = layer.down.project(s, expand(layer, rms_norm(s, x, layer.mlp_norm, epsilon)), x);
  }
  assign(s, position_, length);

  const Array last = rms_norm(s, part(s, x, 0, count - 1, count), weights_.norm, epsilon);
  const Array logits = weights_.head.project(s, last);
  return {logits, argmax(s, logits, -1)};
}

Array Decoder::attend(const Layer& layer, const Cache& cache, const Array& x, const Array& length) {
  const Stream& s = stream_;
  const std::int64_t count = x.shape()[0];
  const std::int64_t size = config_.head_size;
  // The heads of the queries, the keys and the values lie side by side.
  const std::int64_t keys_start = config_.heads;
  const std::int64_t values_start = keys_start + config_.key_heads;
  const std::int64_t all = values_start + config_.key_heads;
  const Array heads =
      swap_axes(s, reshape(s, layer.query_key_value.project(s, x), {1, count, all, size}), 1, 2);
  const Array turned = rope_with_frequencies(s, part(s, heads, 1, 0, values_start), rope_divisors_,
                                             {.offset = position_});

  append_.rebind({}, {size, count, config_.key_heads}, size);
  const auto [keys, values] =
      append_.dispatch(s, {cache.keys, cache.values, part(s, turned, 1, keys_start, values_start),
                           part(s, heads, 1, values_start, all), position_});
  const Array mixed = scaled_dot_product_attention(s, part(s, turned, 1, 0, keys_start), keys,
                                                   values, {.causal = true, .key_length = length});
  return reshape(s, swap_axes(s, mixed, 1, 2), {count, config_.heads * size});
}

Array Decoder::expand(const Layer& layer, const Array& x) const {
  const Stream& s = stream_;
  const Array both = layer.gate_up.project(s, x);
  const std::int64_t width = both.shape()[1] / 2;
  const Array gate = silu(s, part(s, both, 1, 0, width));
  return multiply(s, gate, part(s, both, 1, width, 2 * width));
}

}  // namespace llama
