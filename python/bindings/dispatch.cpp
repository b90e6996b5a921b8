#include <nanobind/stl/pair.h>

#include "handles.hpp"
#include "module.hpp"
#include "textures.hpp"

namespace ingot::python {
namespace {

using Memory = std::variant<PyArray, Buffer>;
using Words = std::vector<std::uint32_t>;

/// Calls `action(grid, threadgroup)` with whichever kind of grid was given.
auto with_grid(const std::optional<Integers>& threads, const std::optional<Integers>& threadgroups,
               const Integers& threadgroup, const auto& action) {
  if (threads.has_value() == threadgroups.has_value()) {
    throw Error(ErrorKind::invalid_dispatch, "give either `threads` or `threadgroups`");
  }
  return threads ? action(Threads(to_size(*threads)), to_size(threadgroup))
                 : action(Threadgroups(to_size(*threadgroups)), to_size(threadgroup));
}

/// A method that changes a dispatch, and returns it for chaining.
template <class... Arguments>
auto setter(void (*change)(Dispatch&, Arguments...)) {
  return [change](Dispatch& self, Arguments... arguments) -> Dispatch& {
    const Exclusive exclusive(&self);
    change(self, arguments...);
    return self;
  };
}

void bind_buffer(Dispatch& self, std::uint32_t index, const std::optional<Memory>& memory,
                 std::size_t offset) {
  if (const auto* buffer = memory ? std::get_if<Buffer>(&*memory) : nullptr) {
    self.buffer(index, *buffer, offset);
  } else if (offset != 0) {
    throw Error(ErrorKind::invalid_dispatch, "only a Buffer takes an offset; slice an Array");
  } else if (memory) {
    self.buffer(index, std::get<PyArray>(*memory));
  } else {
    self.null_buffer(index);
  }
}

void bind_value(Dispatch& self, std::uint32_t index, const Number& value,
                std::optional<DType> wanted) {
  const DType dtype = wanted.value_or(value.natural_dtype());
  const std::uint64_t bits = value.bits_as(dtype);
  self.bytes(index, std::as_bytes(std::span(&bits, 1)).first(size_of(dtype)));
}

void bind_general(nb::module_& module) {
  using Grid = const std::optional<Integers>&;
  constexpr auto kSelf = nb::rv_policy::none;
  nb::class_<Dispatch>(
      module, "Dispatch",
      "A grid and the arguments of one launch, bound by index. Each method returns the dispatch.")
      .def(
          "__init__",
          [](Dispatch* self, Grid threads, Grid threadgroups, const Integers& threadgroup) {
            with_grid(threads, threadgroups, threadgroup,
                      [&](auto grid, Size group) { new (self) Dispatch(grid, group); });
          },
          nb::kw_only(), "threads"_a = nb::none(), "threadgroups"_a = nb::none(), "threadgroup"_a,
          "The grid counts either threads, and its edges shrink, or whole threadgroups.")
      .def("__repr__", [](const Dispatch& self) { return to_string(self); })
      .def("buffer", setter(bind_buffer), "index"_a, "memory"_a.none(), "offset"_a = 0, kSelf,
           "Binds an array, a buffer from an offset, or with None a null pointer.")
      .def("bytes", setter(+[](Dispatch& self, std::uint32_t index, nb::handle data) {
             self.bytes(index, BytesLike(data).bytes());
           }),
           "index"_a, "data"_a, kSelf, "Copies up to 4096 bytes of a bytes-like object.")
      .def("value", setter(bind_value), "index"_a, "value"_a, "dtype"_a = nb::none(), kSelf,
           "Copies a number, by default as a bool, an int32 if it fits, or a float32.")
      .def("use", setter(+[](Dispatch& self, const Memory& memory, Usage usage) {
             std::visit([&](const auto& held) { self.use(held, usage); }, memory);
           }),
           "memory"_a, "usage"_a, kSelf, "Declares memory that the kernel reaches by its address.")
      .def("use", setter(+[](Dispatch& self, const PyTexture& texture, Usage usage) {
             self.use(texture, usage);
           }),
           "memory"_a, "usage"_a, kSelf, "Likewise, a texture that it reaches by its resource id.")
      .def("texture", setter(+[](Dispatch& self, std::uint32_t index, const PyTexture& texture) {
             self.texture(index, texture);
           }),
           "index"_a, "texture"_a, kSelf, "Binds a [[texture(index)]] argument.")
      .def("sampler", setter(+[](Dispatch& self, std::uint32_t index, const Sampler& sampler) {
             self.sampler(index, sampler);
           }),
           "index"_a, "sampler"_a, kSelf, "Binds a [[sampler(index)]] argument.")
      .def("clear_uses", setter(+[](Dispatch& self) { self.clear_uses(); }), kSelf,
           "Forgets those.")
      .def("threadgroup_memory",
           setter(+[](Dispatch& self, std::uint32_t index, std::size_t length) {
             self.threadgroup_memory(index, length);
           }),
           "index"_a, "length"_a, kSelf, "Sizes a [[threadgroup(index)]] argument, in bytes.")
      .def(
          "rebind",
          setter(+[](Dispatch& self, Grid threads, Grid threadgroups, const Integers& threadgroup) {
            with_grid(threads, threadgroups, threadgroup,
                      [&](auto grid, Size group) { self.rebind(grid, group); });
          }),
          nb::kw_only(), "threads"_a = nb::none(), "threadgroups"_a = nb::none(), "threadgroup"_a,
          kSelf, "Replaces the geometry.");

  nb::class_<PreparedDispatch>(
      module, "PreparedDispatch",
      "A dispatch compiled for one device. One thread at a time may use it.")
      .def("__repr__", [](const PreparedDispatch& self) { return to_string(self); })
      .def_prop_ro(
          "bindings", [](PreparedDispatch& self) -> Dispatch& { return self.bindings(); },
          "What the next launch will use.")
      .def(
          "dispatch",
          [](PreparedDispatch& self, const PyStream& stream) {
            const Exclusive exclusive(&self.bindings());
            without_gil([&] { self.dispatch(stream); });
          },
          "stream"_a, "Enqueues a launch.");
}

void construct_aliasing(AliasingDispatch* self, const Words& aliases, const Integers& grid,
                        const Integers& threadgroup, const Words& constants,
                        const std::vector<std::pair<std::uint32_t, std::uint32_t>>& strides) {
  AliasingDispatch dispatch(aliases);
  dispatch.grid(to_size(grid)).threadgroup(to_size(threadgroup)).constants(constants);
  for (const auto& [input, axis] : strides) dispatch.strides({{input, axis}});
  new (self) AliasingDispatch(std::move(dispatch));
}

void bind_aliasing(nb::module_& module) {
  nb::class_<AliasingDispatch>(module, "AliasingDispatch",
                               "A launch that updates some of its inputs in place.")
      .def(
          "__init__", construct_aliasing, "aliases"_a, nb::kw_only(), "grid"_a = 1,
          "threadgroup"_a = 1, "constants"_a = nb::tuple(), "strides"_a = nb::tuple(),
          "Input i binds to buffer i. The next buffer holds the constants, then the stride of each "
          "(input, axis), all as uint. Output k is input aliases[k].")
      .def("__repr__", [](const AliasingDispatch& self) { return to_string(self); })
      .def_prop_ro("grid", [](const AliasingDispatch& self) { return to_tuple(self.grid()); })
      .def_prop_ro("threadgroup",
                   [](const AliasingDispatch& self) { return to_tuple(self.threadgroup()); });

  using Plan = detail::AliasingPlan;
  nb::class_<Plan>(module, "PreparedAliasing",
                   "An aliasing dispatch compiled for one device. One thread at a time may use it.")
      .def("__repr__", &Plan::describe)
      .def(
          "rebind",
          [](Plan& self, const Words& constants, const Integers& grid,
             const Integers& threadgroup) {
            const Exclusive exclusive(&self);
            without_gil([&] { self.rebind(constants, to_size(grid), to_size(threadgroup)); });
          },
          "constants"_a, "grid"_a, "threadgroup"_a, "Launches already enqueued keep their values.")
      .def(
          "dispatch",
          [](Plan& self, const PyStream& stream, const PyArrays& inputs) {
            const Exclusive exclusive(&self);
            without_gil([&] { self.dispatch(stream, natives(inputs)); });
            PyArrays outputs;
            for (const std::uint32_t alias : self.aliases())
              outputs.emplace_back(stream, inputs[alias]);
            return outputs;
          },
          "stream"_a, "inputs"_a, "Enqueues a launch, and returns the inputs that it updates.");
}

}  // namespace

void bind_dispatch(nb::module_& module) {
  bind_general(module);
  bind_aliasing(module);
}

}  // namespace ingot::python
