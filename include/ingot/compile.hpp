#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"

namespace ingot {

struct CompileOptions {
  /// Traces again only for a new rank or dtype. The function must not choose anything by its
  /// inputs' lengths, and slices and custom kernels are refused because they nearly always do.
  bool shapeless = false;
};

/// What one call of a compiled function costs.
struct GraphInfo {
  std::size_t launches = 0;       ///< Kernels, copies and library calls, after fusion.
  std::size_t scratch_bytes = 0;  ///< For all intermediate arrays together.
};

namespace detail {

using TracedFunction = std::function<std::vector<Array>(const Stream&, List<Array>)>;

/// The part of `Compiled` that does not depend on its counts. `std::dynamic_extent` allows any.
class INGOT_API CompiledFunction {
 public:
  CompiledFunction(const Stream& stream, TracedFunction function, std::size_t inputs,
                   std::size_t outputs, const CompileOptions& options);

  [[nodiscard]] std::vector<Array> call(const Stream& stream, List<Array> inputs) const;
  [[nodiscard]] GraphInfo info(List<Array> inputs) const;
  [[nodiscard]] std::string dot(List<Array> inputs) const;
  [[nodiscard]] std::size_t trace_count() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

template <std::size_t Count>
std::array<Array, Count> to_array(List<Array> arrays) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<Array, Count>{arrays[I]...};
  }(std::make_index_sequence<Count>());
}

template <class Callable, class... Arrays>
auto call_spread_or_whole(Callable& callable, const Stream& stream, const Arrays&... inputs) {
  if constexpr (std::is_invocable_v<Callable&, const Stream&, const Arrays&...>) {
    return callable(stream, inputs...);
  } else {
    return callable(stream, std::array<Array, sizeof...(Arrays)>{inputs...});
  }
}

}  // namespace detail

/// A function whose work is recorded once, optimized, and replayed. Copies share their graphs, and
/// any thread may call them.
template <std::size_t Inputs, std::size_t Outputs>
class Compiled {
 public:
  explicit Compiled(detail::CompiledFunction function) : function_(std::move(function)) {}

  /// Has the results and the effects of calling the function itself. It traces for dtypes, shapes
  /// and layouts that it has not seen. Throws `arity`, `stream_mismatch`, `invalid_trace`, and
  /// whatever the function throws.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a function may be called for what it updates in place.
  std::array<Array, Outputs> call(const Stream& stream, List<Array> inputs) const {
    return detail::to_array<Outputs>(function_.call(stream, inputs));
  }
  std::array<Array, Outputs> operator()(const Stream& stream, List<Array> inputs) const {
    return call(stream, inputs);
  }

  /// These two describe the graph for such inputs. They trace if need be, and run nothing.
  [[nodiscard]] GraphInfo info(List<Array> inputs) const { return function_.info(inputs); }
  /// In Graphviz's language.
  [[nodiscard]] std::string dot(List<Array> inputs) const { return function_.dot(inputs); }

  /// How often the function has been traced.
  [[nodiscard]] std::size_t trace_count() const { return function_.trace_count(); }

 private:
  detail::CompiledFunction function_;
};

/// `callable` takes the stream, then the inputs, one by one or as a `std::array`. It returns an
/// `Array`, or a range of them. Arrays that it captures are kept alive, and may be updated in
/// place; host values are fixed when it is traced.
template <std::size_t Inputs, std::size_t Outputs, std::copy_constructible Callable>
Compiled<Inputs, Outputs> compile(const Stream& stream, Callable callable,
                                  const CompileOptions& options = {}) {
  auto erased = [callable = std::move(callable)](const Stream& on,
                                                 List<Array> inputs) mutable -> std::vector<Array> {
    const auto result = std::apply(
        [&](const auto&... each) { return detail::call_spread_or_whole(callable, on, each...); },
        detail::to_array<Inputs>(inputs));
    if constexpr (std::same_as<decltype(result), const Array>) {
      return {result};
    } else {
      return {result.begin(), result.end()};
    }
  };
  return Compiled<Inputs, Outputs>({stream, std::move(erased), Inputs, Outputs, options});
}

}  // namespace ingot
