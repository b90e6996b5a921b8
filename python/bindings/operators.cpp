// Python's operators on arrays, as the operations that they stand for.
#include <nanobind/ndarray.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Binary = Array (*)(const Stream&, const Array&, const Array&);
using Unary = Array (*)(const Stream&, const Array&);
using Operand = nb::typed<nb::object, std::variant<Number, PyArray, nb::ndarray<nb::numpy>>>;

/// As in NumPy 2, a number takes the array's dtype unless it is of a wider kind.
Array beside(const PyArray& array, const Number& number) {
  const bool is_wider = number.is_float() ? !is_float(array.dtype())
                                          : !number.is_bool() && array.dtype() == DType::boolean;
  const DType dtype = is_wider ? number.natural_dtype() : array.dtype();
  static_cast<void>(number.bits_as(dtype));
  return without_gil([&] { return full(array.work_stream(), {}, number.scalar(), dtype); });
}

/// Nothing for an object that has no elements. Another library's array is refused here, since
/// Python would go on to compare identities, or to let that library rebind the name of `+=`.
std::optional<Array> beside(const PyArray& array, nb::handle operand) {
  if (nb::isinstance<PyArray>(operand)) return nb::cast<const PyArray&>(operand);
  if (const std::optional<Number> number = Number::from(operand)) return beside(array, *number);
  if (operand.type().is(numpy().attr("ndarray"))) {
    return from_host(array.work_stream(), operand, std::nullopt);
  }
  if (!nb::hasattr(operand, "__dlpack__") && !nb::hasattr(operand, "__array__") &&
      !nb::isinstance<nb::list>(operand) && !nb::isinstance<nb::tuple>(operand) &&
      PyNumber_Check(operand.ptr()) == 0) {
    return std::nullopt;
  }
  throw nb::type_error(("an Array's operand is a number, an Array or a NumPy array, not " +
                        std::string(nb::inst_name(operand).c_str()) +
                        "; convert it with ingot.array or ingot.from_dlpack")
                           .c_str());
}

Array required(const std::optional<Array>& operand) {
  if (!operand) throw nb::next_overload();
  return *operand;
}

struct Operator {
  const char* name;
  Binary operation;
};

PyArray apply(Binary operation, const PyStream& stream, const Array& left, const Array& right) {
  return on(stream, [&] { return operation(stream, left, right); });
}

void define_forward(nb::class_<PyArray>& array, const Operator& entry) {
  array.def(("__" + std::string(entry.name) + "__").c_str(),
            [operation = entry.operation](const PyArray& self, const Operand& other) {
              return apply(operation, self.work_stream(), self, required(beside(self, other)));
            },
            nb::is_operator());
}

void update_in_place(Binary operation, const PyArray& self, const Array& right) {
  const Stream& stream = self.work_stream();
  const Array result = operation(stream, self, right);
  if (is_float(result.dtype()) && !is_float(self.dtype())) {
    throw Error(
        ErrorKind::unsupported_dtype,
        "an array of " + std::string(to_string(self.dtype())) + " cannot hold floats in place");
  }
  // A smaller product would otherwise be broadcast.
  if (result.shape() != self.shape()) {
    throw Error(ErrorKind::invalid_shape, "an array of shape " + to_string(self.shape()) +
                                              " cannot hold a result of shape " +
                                              to_string(result.shape()) + " in place");
  }
  assign(stream, self, result);
}

void define_arithmetic(nb::class_<PyArray>& array, const Operator& entry) {
  define_forward(array, entry);
  // This takes no NumPy array, or `n += x` would make `n` an Array and leave its elements alone.
  array.def(("__r" + std::string(entry.name) + "__").c_str(),
            [operation = entry.operation](const PyArray& self, const Number& other) {
              return apply(operation, self.work_stream(), beside(self, other), self);
            },
            nb::is_operator());
  array.def(
      ("__i" + std::string(entry.name) + "__").c_str(),
      [operation = entry.operation](const PyArray& self, const Operand& other) -> const PyArray& {
        const Array right = required(beside(self, other));
        without_gil([&] { update_in_place(operation, self, right); });
        return self;  // NOLINT(bugprone-return-const-ref-from-parameter): Python holds it.
      },
      nb::is_operator(), nb::rv_policy::none);
}

/// NumPy's basic indexing. It is made of operations, so that a trace can repeat it.
class Selection {
 public:
  Selection(const PyArray& array, nb::handle index) : array_(array) {
    const nb::tuple entries =
        nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
    const auto count = [&](nb::handle wanted) {
      return static_cast<std::size_t>(std::count_if(
          entries.begin(), entries.end(), [&](nb::handle entry) { return entry.is(wanted); }));
    };
    const std::size_t ellipses = count(Py_Ellipsis);
    const std::size_t named = entries.size() - ellipses - count(Py_None);
    if (ellipses > 1) throw nb::index_error("an index may have only one ellipsis");
    if (named > array.rank()) throw nb::index_error("there are more indices than axes");
    for (const nb::handle entry : entries) {
      if (entry.is(Py_Ellipsis)) {
        for (std::size_t rest = array.rank() - named; rest > 0; --rest) keep_axis();
      } else if (entry.is_none()) {
        changes_.push_back({axes_++, expand_dims});
      } else if (nb::isinstance<nb::slice>(entry)) {
        add_slice(entry);
      } else {
        add_integer(entry);
      }
    }
    while (starts_.size() < array.rank()) keep_axis();
  }

  [[nodiscard]] Array view() const {
    const Stream& stream = array_.stream();
    Array result = slice(stream, array_, starts_, stops_, steps_);
    for (const auto& [axis, change] : changes_) result = change(stream, result, axis);
    return result;
  }

 private:
  struct Change {
    int axis;
    Array (*apply)(const Stream&, const Array&, int);
  };

  void add_range(std::int64_t start, std::int64_t stop, std::int64_t step) {
    starts_.push_back(start);
    stops_.push_back(stop);
    steps_.push_back(step);
  }

  void keep_axis() {
    add_range(0, std::numeric_limits<std::int64_t>::max(), 1);
    ++axes_;
  }

  void add_slice(nb::handle entry) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(entry.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    add_range(start, stop, step);
    ++axes_;
  }

  void add_integer(nb::handle entry) {
    const std::optional<Number> number = Number::from(entry);
    const auto* index = number ? std::get_if<std::int64_t>(&number->value) : nullptr;
    if (index == nullptr) {
      throw nb::index_error(
          "index with integers, slices, None and ..., or read with one array of integers");
    }
    const std::int64_t length = array_.shape()[starts_.size()];
    if (*index < -length || *index >= length) {
      throw nb::index_error(("index " + std::to_string(*index) + " is outside an axis of length " +
                             std::to_string(length))
                                .c_str());
    }
    const std::int64_t start = *index < 0 ? *index + length : *index;
    add_range(start, start + 1, 1);
    changes_.push_back({axes_, squeeze_axis});
  }

  const PyArray& array_;
  std::vector<std::int64_t> starts_, stops_, steps_;
  std::vector<Change> changes_;
  int axes_ = 0;  ///< Of the result so far.
};

PyArray get_item(const PyArray& self, nb::handle index) {
  if (const PyArray* indices = nullptr; !index.is_none() && nb::try_cast(index, indices)) {
    const PyStream& stream = self.work_stream();
    return on(stream, [&] { return take(stream, self, *indices, 0); });
  }
  const Selection selection(self, index);
  return on(self.stream(), [&] { return selection.view(); });
}

void set_item(const PyArray& self, nb::handle index, const Operand& value) {
  const Selection selection(self, index);
  const Array source = required(beside(self, value));
  without_gil([&] { assign(self.work_stream(), selection.view(), source); });
}

/// Resolves one `-1`.
Shape shape_for(const Array& array, const nb::args& lengths) {
  std::vector<std::int64_t> shape = listed(
      nb::cast<Integers>(lengths.size() == 1 ? nb::object(lengths[0]) : nb::object(lengths)));
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    *unknown =
        static_cast<std::int64_t>(array.size() / std::max<std::size_t>(Shape(shape).elements(), 1));
  }
  return shape;
}

}  // namespace

void bind_operators(nb::class_<PyArray>& array) {
  for (const Operator& entry : std::initializer_list<Operator>{{"add", add},
                                                               {"sub", subtract},
                                                               {"mul", multiply},
                                                               {"truediv", divide},
                                                               {"floordiv", floor_divide},
                                                               {"mod", remainder},
                                                               {"pow", power},
                                                               {"and", bitwise_and},
                                                               {"or", bitwise_or},
                                                               {"xor", bitwise_xor},
                                                               {"lshift", left_shift},
                                                               {"rshift", right_shift},
                                                               {"matmul", matmul}}) {
    define_arithmetic(array, entry);
  }
  for (const Operator& entry : std::initializer_list<Operator>{{"eq", equal},
                                                               {"ne", not_equal},
                                                               {"lt", less},
                                                               {"le", less_equal},
                                                               {"gt", greater},
                                                               {"ge", greater_equal}}) {
    define_forward(array, entry);
  }
  const auto unary = [](Unary operation) {
    return [operation](const PyArray& self) {
      return on(self.work_stream(), [&] { return operation(self.work_stream(), self); });
    };
  };
  array.def("__neg__", unary(negative))
      .def("__abs__", unary(abs))
      .def("__invert__", unary(bitwise_not))
      .def_prop_ro("T", unary(transpose), "A view with the axes reversed.")
      .def("__getitem__", get_item, "index"_a.none())
      .def("__setitem__", set_item, "index"_a.none(), "value"_a)
      .def(
          "astype",
          [](const PyArray& self, DType dtype) {
            return on(self.work_stream(), [&] { return astype(self.work_stream(), self, dtype); });
          },
          "dtype"_a, "Converts, unless it has that dtype.")
      .def(
          "reshape",
          [](const PyArray& self, const nb::args& lengths) {
            const Shape shape = shape_for(self, lengths);
            return on(self.work_stream(), [&] { return reshape(self.work_stream(), self, shape); });
          },
          nb::sig("def reshape(self, *shape: int | collections.abc.Sequence[int]) -> Array"),
          "A view if strides can describe it. One length may be -1.");
  // Otherwise a NumPy scalar on the left would pull the array to the host.
  array.attr("__array_priority__") = 100;
}

}  // namespace ingot::python
