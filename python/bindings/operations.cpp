// Views, indexing, joining, sorting and reductions.
#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {

template <>
struct Parameter<Axes> {
  using Type = std::optional<std::variant<int, std::vector<int>>>;
  static Axes native(const Type& axes) {
    return axes ? std::visit([](const auto& held) { return Axes(held); }, *axes) : Axes::all();
  }
};

namespace {

using Axis = std::optional<int>;

template <Array (*Along)(const Stream&, const Array&, int, bool),
          Array (*Among)(const Stream&, const Array&)>
Array find_extreme(const Stream& stream, const Array& x, Axis axis, bool keepdims) {
  if (axis) return Along(stream, x, *axis, keepdims);
  const Array index = Among(stream, x);
  return keepdims ? reshape(stream, index, std::vector<std::int64_t>(x.rank(), 1)) : index;
}

void bind_views(nb::module_& module) {
  define(module, "reshape", reshape, "Copies only if no strides can describe the shape.", "x"_a,
         "shape"_a);
  define(module, "flatten", flatten, "Merges a range of axes.", "x"_a, "first"_a = 0,
         "last"_a = -1);
  define(
      module, "transpose",
      +[](const Stream& stream, const Array& x, const std::optional<std::vector<int>>& axes) {
        return axes ? transpose(stream, x, *axes) : transpose(stream, x);
      },
      "A view with the axes in that order, by default reversed.", "x"_a, "axes"_a = nb::none());
  define(module, "swap_axes", swap_axes, "A view with two axes exchanged.", "x"_a, "first"_a,
         "second"_a);
  define(module, "expand_dims", expand_dims, "Inserts an axis of length 1.", "x"_a, "axis"_a);
  define(module, "squeeze_axis", squeeze_axis, "Removes an axis of length 1.", "x"_a, "axis"_a);
  define(module, "broadcast_to", broadcast_to, "A view that repeats elements.", "x"_a, "shape"_a);
  define(module, "slice", slice, "A view, with bounds for each axis as in Python.", "x"_a,
         "starts"_a, "stops"_a, "steps"_a = nb::tuple());
  define(module, "view_dtype", view_dtype, "Reinterprets the bytes.", "x"_a, "dtype"_a);
  define(module, "contiguous", contiguous, "x, or a row-major copy if it needs one.", "x"_a);
  define(module, "depends", depends,
         "Returns x, and makes the stream follow the writes to the others.", "x"_a,
         "dependencies"_a);
}

void bind_selection(nb::module_& module) {
  define(
      module, "take",
      +[](const Stream& stream, const Array& x, const Array& indices, Axis axis) {
        return axis ? take(stream, x, indices, *axis) : take(stream, x, indices);
      },
      "Picks by index. One that is out of range picks the nearest end.", "x"_a, "indices"_a,
      "axis"_a = nb::none());
  define(module, "take_along_axis", take_along_axis, "Picks from each row by its own indices.",
         "x"_a, "indices"_a, "axis"_a);
  define(module, "concatenate", concatenate, "Joins along an axis.", "arrays"_a, "axis"_a = 0);
  define(module, "stack", stack, "Joins along a new axis.", "arrays"_a, "axis"_a = 0);
  define(module, "repeat", repeat, "Repeats each element along an axis.", "x"_a, "count"_a,
         "axis"_a);
  define(module, "slice_update", slice_update, "A copy in which that slice holds the update.",
         "x"_a, "update"_a, "starts"_a, "stops"_a);
  define(module, "assign", assign, "Writes into a view in place, and returns it.", "destination"_a,
         "source"_a);
  define(module, "sort", sort, "Ascending and stable, with NaN last.", "x"_a, "axis"_a = -1);
  define(module, "argsort", argsort, "The uint32 indices that sort each row.", "x"_a,
         "axis"_a = -1);
  define(module, "partition", partition,
         "Puts at kth what sorting would, with nothing greater before it.", "x"_a, "kth"_a,
         "axis"_a = -1);
  define(module, "argpartition", argpartition, "The uint32 indices that do so.", "x"_a, "kth"_a,
         "axis"_a = -1);
}

void bind_reductions(nb::module_& module) {
  const auto reduction = [&](const char* name, auto* operation, const char* doc) {
    define(module, name, operation, doc, "x"_a, "axis"_a = nb::none(), "keepdims"_a = false);
  };
  reduction("sum", sum, "The sum over some axes, by default all.");
  reduction("prod", prod, "The product.");
  reduction("mean", mean, "The mean, as a float.");
  reduction("all", all, "Whether every element is nonzero.");
  reduction("any", any, "Whether some element is nonzero.");
  reduction("max", max, "The greatest element; NaN propagates.");
  reduction("min", min, "The least element; NaN propagates.");
  reduction("logsumexp", logsumexp, "log(sum(exp(x))) without overflow.");
  reduction("argmax", &find_extreme<argmax, argmax>, "The uint32 index of the first maximum.");
  reduction("argmin", &find_extreme<argmin, argmin>, "The uint32 index of the first minimum.");
  define(
      module, "cumulative_sum",
      +[](const Stream& stream, const Array& x, int axis, bool reverse, bool inclusive) {
        return cumulative_sum(stream, x, axis, {reverse, inclusive});
      },
      "Running sums along an axis.", "x"_a, "axis"_a, nb::kw_only(), "reverse"_a = false,
      "inclusive"_a = true);
}

}  // namespace

void bind_operations(nb::module_& module) {
  bind_views(module);
  bind_selection(module);
  bind_reductions(module);
}

}  // namespace ingot::python
