#include "textures.hpp"

#include <optional>
#include <string_view>

#include "interpreter.hpp"
#include "module.hpp"

namespace ingot::python {

namespace {

void construct_texture(PyTexture* self, const PyStream& stream, std::string_view format,
                       std::uint32_t width, std::uint32_t height, std::uint32_t depth,
                       TextureType type, std::uint32_t array_length, std::uint32_t mip_levels,
                       TextureAccess access) {
  const TextureDescriptor descriptor{
      type, pixel_format_from_name(format), width, height, depth, array_length, mip_levels, access};
  new (self) PyTexture(stream, without_gil([&] { return Texture(stream, descriptor); }));
}

PyTexture view_as_texture(const PyArray& array, std::optional<std::string_view> format,
                          TextureType type, TextureAccess access) {
  TextureViewOptions options{.type = type, .access = access};
  if (format) options.format = pixel_format_from_name(*format);
  return {array.stream(), Texture::view(array, options)};
}

template <auto kMember>
auto described(const PyTexture& texture) {
  return texture.descriptor().*kMember;
}

void construct_sampler(Sampler* self, Filter filter, AddressMode address,
                       std::optional<Filter> min_filter, std::optional<Filter> mag_filter,
                       MipFilter mip_filter, std::optional<AddressMode> s_address,
                       std::optional<AddressMode> t_address, std::optional<AddressMode> r_address,
                       BorderColor border_color, bool normalized_coordinates,
                       CompareFunction compare, float lod_min_clamp, float lod_max_clamp) {
  new (self) Sampler({min_filter.value_or(filter), mag_filter.value_or(filter), mip_filter,
                      s_address.value_or(address), t_address.value_or(address),
                      r_address.value_or(address), border_color, normalized_coordinates, compare,
                      lod_min_clamp, lod_max_clamp});
}

}  // namespace

void bind_textures(nb::module_& module) {
  nb::class_<PyTexture>(module, "Texture", "Texels in a device's memory, ordered as an array is.")
      .def("__init__", construct_texture, "stream"_a, "format"_a, "width"_a, "height"_a = 1,
           "depth"_a = 1, nb::kw_only(), "type"_a = TextureType::texture2d, "array_length"_a = 1,
           "mip_levels"_a = 1, "access"_a = TextureAccess::read_write,
           "Zeros, in a format such as 'rgba8unorm'.")
      .def_static("view", view_as_texture, "array"_a, "format"_a = nb::none(), nb::kw_only(),
                  "type"_a = TextureType::texture2d, "access"_a = TextureAccess::read_write,
                  "Shares the memory of an array of shape [height, width, channels]. By default 8- "
                  "and 16-bit integers are normalized.")
      .def("__repr__", [](const PyTexture& self) { return to_string(self); })
      .def_prop_ro("device", [](const PyTexture& self) { return self.device(); })
      .def_prop_ro("format",
                   [](const PyTexture& self) { return to_string(self.descriptor().format); })
      .def_prop_ro("type", described<&TextureDescriptor::type>)
      .def_prop_ro("width", described<&TextureDescriptor::width>)
      .def_prop_ro("height", described<&TextureDescriptor::height>)
      .def_prop_ro("depth", described<&TextureDescriptor::depth>)
      .def_prop_ro("array_length", described<&TextureDescriptor::array_length>)
      .def_prop_ro("mip_levels", described<&TextureDescriptor::mip_levels>)
      .def_prop_ro("access", described<&TextureDescriptor::access>)
      .def_prop_ro(
          "resource_id",
          [](const PyTexture& self) { return without_gil([&] { return self.resource_id(); }); },
          "What stands for it in an argument buffer, as a uint64.")
      .def(
          "texels",
          [](const PyTexture& self, std::uint32_t level) {
            return PyArray(self.stream(), self.texels(level));
          },
          "level"_a = 0, "A view of one mip level, with the channels last.")
      .def(
          "write",
          [](const PyTexture& self, const PyArray& source, std::uint32_t level) {
            const PyStream& stream = self.work_stream();
            without_gil([&] { self.write(stream, source, level); });
          },
          "source"_a, "level"_a = 0, "Copies an array of that shape and dtype into the level.");

  nb::class_<Sampler>(module, "Sampler", "How a kernel samples. One serves every device.")
      .def("__init__", construct_sampler, "filter"_a = Filter::nearest,
           "address"_a = AddressMode::clamp_to_edge, nb::kw_only(), "min_filter"_a = nb::none(),
           "mag_filter"_a = nb::none(), "mip_filter"_a = MipFilter::none,
           "s_address"_a = nb::none(), "t_address"_a = nb::none(), "r_address"_a = nb::none(),
           "border_color"_a = BorderColor::transparent_black, "normalized_coordinates"_a = true,
           "compare"_a = CompareFunction::never, "lod_min_clamp"_a = 0.0F,
           "lod_max_clamp"_a = SamplerDescriptor().lod_max_clamp,
           "`filter` and `address` set those of their parts that are not given.")
      .def("resource_id", &Sampler::resource_id, "device"_a,
           "What stands for it in an argument buffer on that device, as a uint64.");
}

}  // namespace ingot::python
