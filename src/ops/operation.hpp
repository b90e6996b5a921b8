// What every public operation does first: check its arrays' device, and tell a trace about itself.
#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"
#include "ops/checks.hpp"
#include "runtime/command.hpp"
#include "support/access.hpp"
#include "support/visit_dtype.hpp"

/// Starts the operation `name`, whose first parameter is `stream` and whose others follow. In a
/// trace it calls `name` again with them, and remembers how to for arrays of other shapes.
#define INGOT_OPERATION(name, ...)                    \
  ::ingot::detail::check_is_not_complex(__VA_ARGS__); \
  INGOT_VIEW_OPERATION(name, __VA_ARGS__)

/// The same for one that does not look at elements, and so takes any dtype.
#define INGOT_VIEW_OPERATION(name, ...)                                                     \
  ::ingot::detail::check_devices(#name, stream, __VA_ARGS__);                               \
  if (auto* tracer = ::ingot::detail::tracer_between_operations(stream))                    \
  return ::ingot::detail::trace_operation(                                                  \
      *tracer, #name, [](const auto&... arguments) { return ::ingot::name(arguments...); }, \
      stream, __VA_ARGS__)

namespace ingot::detail {

struct Expression;
struct Meaning;

/// A call of a public operation.
struct TracedOperation {
  std::string_view name;
  std::vector<Array> inputs;
  std::vector<Array> outputs = {};
  /// Makes the same call with other inputs.
  std::function<std::vector<Array>(const Stream&, List<Array>)> repeat = {};
};

/// The recorder of a function that is being traced.
class Tracer : public Recorder {
 public:
  using Recorder::record;
  /// Element-wise work is kept as an expression, so that it can be fused.
  virtual void record(Expression expression) = 0;
  virtual void record(TracedOperation operation) = 0;
  virtual void explain_last_step(Meaning meaning) = 0;

  /// The outermost operation that is running, or empty.
  std::string_view current_operation;
};

inline Tracer* tracer_of(const Stream& stream) {
  return static_cast<Tracer*>(trace_of(state_of(stream)));
}

inline Tracer* tracer_between_operations(const Stream& stream) {
  Tracer* tracer = tracer_of(stream);
  return tracer != nullptr && tracer->current_operation.empty() ? tracer : nullptr;
}

template <class T, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

/// Visits the arrays in an argument or result. A struct that holds any must name them, with an
/// overload in its own namespace:
///
///     auto array_members(detail::MaybeConst<Options> auto& x) { return std::tie(x.mask); }
template <class T, class Visitor>
void for_each_array(T& value, const Visitor& visit) {
  if constexpr (MaybeConst<T, Array>) {
    visit(value);
  } else if constexpr (requires { array_members(value); }) {
    std::apply([&](auto&... members) { (for_each_array(members, visit), ...); },
               array_members(value));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) for_each_array(*value, visit);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit([&](auto& held) { for_each_array(held, visit); }, value);
  } else if constexpr (std::ranges::range<T>) {
    for (auto& element : value) for_each_array(element, visit);
  }
}

void check_devices(std::string_view operation, const Stream& stream, const auto&... arguments) {
  const auto check = [&](const Array& array) { check_device(operation, stream, array); };
  (for_each_array(arguments, check), ...);
}

void check_is_not_complex(const auto&... arguments) {
  const auto check = [](const Array& array) {
    if (array.dtype() == DType::complex64) refuse_complex();
  };
  (for_each_array(arguments, check), ...);
}

std::vector<Array> arrays_in(const auto&... values) {
  std::vector<Array> arrays;
  (for_each_array(values, [&](const Array& array) { arrays.push_back(array); }), ...);
  return arrays;
}

auto owned(const auto& argument) { return argument; }
template <class T>
std::vector<T> owned(const List<T>& list) {
  return {list.begin(), list.end()};
}

/// Names the running operation for a scope.
class OperationScope {
 public:
  OperationScope(Tracer& tracer, std::string_view name) : tracer_(tracer) {
    tracer.current_operation = name;
  }
  OperationScope(const OperationScope&) = delete;
  OperationScope& operator=(const OperationScope&) = delete;
  ~OperationScope() { tracer_.current_operation = {}; }

 private:
  Tracer& tracer_;
};

auto trace_operation(Tracer& tracer, std::string_view name, auto call, const Stream& stream,
                     const auto&... arguments) {
  const OperationScope scope(tracer, name);
  auto result = call(stream, arguments...);
  // An argument that came back unchanged might not at another shape, so it needs a new identity.
  for_each_array(result, [](Array& array) {
    array = Array::strided(array.buffer(), array.dtype(), array.shape(), array.strides(),
                           array.byte_offset());
  });
  auto repeat = [call, ... kept = owned(arguments)](const Stream& on, List<Array> inputs) {
    const Array* next = inputs.data();
    const auto substituted = [&](auto argument) {
      for_each_array(argument, [&](Array& array) { array = *next++; });
      return argument;
    };
    // Braces evaluate from left to right.
    const std::tuple<Stream, std::decay_t<decltype(kept)>...> all{on, substituted(kept)...};
    return arrays_in(std::apply(call, all));
  };
  tracer.record(TracedOperation{name, arrays_in(arguments...), arrays_in(result), repeat});
  return result;
}

}  // namespace ingot::detail
