// Python's operators on arrays, as the operations that they stand for.
#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Binary = Array (*)(const Stream&, const Array&, const Array&);
using Unary = Array (*)(const Stream&, const Array&);
using Operand = std::variant<Number, PyArray>;

/// As in NumPy 2, a number takes the array's dtype unless it is of a wider kind.
Array beside(const PyArray& array, const Operand& operand) {
  const auto* number = std::get_if<Number>(&operand);
  if (number == nullptr) return std::get<PyArray>(operand);
  const bool is_wider = number->is_float() ? !is_float(array.dtype())
                                           : !number->is_bool() && array.dtype() == DType::boolean;
  const DType dtype = is_wider ? number->natural_dtype() : array.dtype();
  static_cast<void>(number->bits_as(dtype));
  return without_gil([&] { return full(array.stream(), {}, number->scalar(), dtype); });
}

struct Operator {
  const char* name;
  Binary operation;
};

void define_forward(nb::class_<PyArray>& array, const Operator& entry) {
  array.def(("__" + std::string(entry.name) + "__").c_str(),
            [operation = entry.operation](const PyArray& self, const Operand& other) {
              const Array right = beside(self, other);
              return on(self.stream(), [&] { return operation(self.stream(), self, right); });
            },
            nb::is_operator());
}

void define_arithmetic(nb::class_<PyArray>& array, const Operator& entry) {
  define_forward(array, entry);
  array.def(("__r" + std::string(entry.name) + "__").c_str(),
            [operation = entry.operation](const PyArray& self, const Number& other) {
              const Array left = beside(self, other);
              return on(self.stream(), [&] { return operation(self.stream(), left, self); });
            },
            nb::is_operator());
  array.def(
      ("__i" + std::string(entry.name) + "__").c_str(),
      [operation = entry.operation](const PyArray& self, const Operand& other) -> const PyArray& {
        const Array right = beside(self, other);
        without_gil([&] {
          const Array result = operation(self.stream(), self, right);
          if (is_float(result.dtype()) && !is_float(self.dtype())) {
            throw Error(ErrorKind::unsupported_dtype, "an array of " +
                                                          std::string(to_string(self.dtype())) +
                                                          " cannot hold floats in place");
          }
          assign(self.stream(), self, result);
        });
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
    return on(self.stream(), [&] { return take(self.stream(), self, *indices, 0); });
  }
  const Selection selection(self, index);
  return on(self.stream(), [&] { return selection.view(); });
}

void set_item(const PyArray& self, nb::handle index, const Operand& value) {
  const Selection selection(self, index);
  const Array source = beside(self, value);
  without_gil([&] { assign(self.stream(), selection.view(), source); });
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
                                                               {"rshift", right_shift}}) {
    define_arithmetic(array, entry);
  }
  for (const Operator& entry : std::initializer_list<Operator>{{"eq", equal},
                                                               {"ne", not_equal},
                                                               {"lt", less},
                                                               {"le", less_equal},
                                                               {"gt", greater},
                                                               {"ge", greater_equal},
                                                               {"matmul", matmul}}) {
    define_forward(array, entry);
  }
  const auto unary = [](Unary operation) {
    return [operation](const PyArray& self) {
      return on(self.stream(), [&] { return operation(self.stream(), self); });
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
            return on(self.stream(), [&] { return astype(self.stream(), self, dtype); });
          },
          "dtype"_a, "Converts, unless it has that dtype.")
      .def(
          "reshape",
          [](const PyArray& self, const nb::args& lengths) {
            const Shape shape = shape_for(self, lengths);
            return on(self.stream(), [&] { return reshape(self.stream(), self, shape); });
          },
          nb::sig("def reshape(self, *shape: int | collections.abc.Sequence[int]) -> Array"),
          "A view if strides can describe it. One length may be -1.");
  // Otherwise a NumPy scalar on the left would pull the array to the host.
  array.attr("__array_priority__") = 100;
}

}  // namespace ingot::python
