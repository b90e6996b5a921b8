// Python's streams and arrays, and how a C++ function that takes them becomes a Python one.
#pragma once

#include "interpreter.hpp"

namespace ingot::python {

/// It lives only inside its Python object, whose end waits for the stream's work.
class PyStream : public Stream {
 public:
  using Object = nb::typed<nb::object, PyStream>;

  static Object wrap(Stream stream);
  /// With `sanitize` unset, `watch_streams` decides.
  static Object create(const Device& device, std::optional<bool> sanitize = std::nullopt,
                       const std::string& suppressions = {});

  PyStream(const PyStream&) = delete;
  PyStream& operator=(const PyStream&) = delete;
  ~PyStream();

  [[nodiscard]] Object object() const { return nb::borrow(self_); }

 private:
  explicit PyStream(Stream stream) : Stream(std::move(stream)) {}

  nb::handle self_;
};

/// The stream for calls whose arguments name none.
PyStream::Object implicit_stream(const Device& device);
/// One stream for each of another library's, which is assumed to last as PyTorch's do.
PyStream::Object adopted_stream(const Device& device, std::uintptr_t native_handle);

/// Names the stream of the function that the calling thread traces, for a scope.
class TraceScope {
 public:
  explicit TraceScope(const PyStream& stream) : outer_(std::exchange(current_, &stream)) {}
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope() { current_ = outer_; }

  /// Null outside a trace.
  static const PyStream* stream() { return current_; }

 private:
  static inline thread_local const PyStream* current_ = nullptr;
  const PyStream* outer_;
};

/// An array, and the stream that its operators use. Copying one needs the GIL.
class PyArray : public Array {
 public:
  PyArray(const PyStream& stream, Array array)
      : Array(std::move(array)), stream_(&stream), owner_(stream.object()) {}

  [[nodiscard]] const PyStream& stream() const { return *stream_; }
  /// Where work on it goes. In a trace that is the traced stream, which records it.
  [[nodiscard]] const PyStream& work_stream() const {
    const PyStream* traced = TraceScope::stream();
    return traced != nullptr && traced->device() == device() ? *traced : *stream_;
  }

 private:
  const PyStream* stream_;
  nb::object owner_;
};

using PyArrays = std::vector<PyArray>;

/// Copies what `numpy.asarray` takes, as `ingot.array` does.
PyArray from_host(const PyStream& stream, nb::handle values, std::optional<DType> wanted);

/// Stands for "one thread at a time" around a plan, which would crash where Python should raise.
class Exclusive {
 public:
  /// Both ends need the GIL. Throws `invalid_argument` if another thread has the plan.
  explicit Exclusive(const void* plan);
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;
  ~Exclusive();

 private:
  const void* plan_;
};

/// What Python passes for a parameter of type `T`. `native` needs no GIL.
template <class T>
struct Parameter {
  using Type = T;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): arguments outlive their call.
  static const T& native(const T& value) { return value; }
};

template <>
struct Parameter<Array> {
  using Type = PyArray;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as above.
  static const Array& native(const PyArray& array) { return array; }
};

template <>
struct Parameter<std::optional<Array>> {
  using Type = std::optional<PyArray>;
  static std::optional<Array> native(const Type& array) { return array; }
};

template <class T>
struct Parameter<List<T>> {
  using Type = std::vector<typename Parameter<T>::Type>;
  static std::vector<T> native(const Type& values) { return {values.begin(), values.end()}; }
};

template <>
struct Parameter<Shape> {
  using Type = Integers;
  static Shape native(const Type& lengths) { return listed(lengths); }
};

template <>
struct Parameter<Scalar> {
  using Type = Number;
  static Scalar native(const Type& number) { return number.scalar(); }
};

inline std::vector<Array> natives(const PyArrays& arrays) {
  return Parameter<List<Array>>::native(arrays);
}

/// What Python gets for a result of type `T`.
template <class T>
struct Result;

template <>
struct Result<Array> {
  static PyArray wrap(const PyStream& stream, Array array) { return {stream, std::move(array)}; }
};

template <>
struct Result<std::vector<Array>> {
  static PyArrays wrap(const PyStream& stream, std::vector<Array> arrays) {
    PyArrays wrapped;
    wrapped.reserve(arrays.size());
    for (Array& array : arrays) wrapped.emplace_back(stream, std::move(array));
    return wrapped;
  }
};

/// Calls `action` without the GIL, and ties the arrays that it returns to the stream.
auto on(const PyStream& stream, const auto& action) {
  return Result<decltype(action())>::wrap(stream, without_gil(action));
}

template <class Returned, class... Arguments>
auto adapt(Returned (*operation)(const Stream&, Arguments...)) {
  return [operation](const PyStream& stream,
                     const typename Parameter<std::remove_cvref_t<Arguments>>::Type&... arguments) {
    return on(stream, [&] {
      return operation(stream, Parameter<std::remove_cvref_t<Arguments>>::native(arguments)...);
    });
  };
}

/// Defines a module's function that takes the stream, then the named arguments.
template <class Operation, class... Extra>
void define(nb::module_& module, const char* name, Operation* operation, const char* doc,
            const Extra&... arguments) {
  module.def(name, adapt(operation), "stream"_a, arguments..., doc);
}

}  // namespace ingot::python
