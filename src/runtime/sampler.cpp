#include <array>

#include "ingot/texture.hpp"
#include "runtime/device_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {

namespace {

namespace sampling = layouts::sampling;

static_assert(static_cast<unsigned>(AddressMode::mirror_clamp_to_edge) ==
                  sampling::mirror_clamp_to_edge &&
              static_cast<unsigned>(MipFilter::linear) == sampling::linear_mips &&
              static_cast<unsigned>(BorderColor::opaque_white) == sampling::opaque_white);

template <class Setting>
std::uint64_t setting_bits(layouts::field field, Setting value, Setting last) {
  if (value > last) {
    detail::fail(ErrorKind::invalid_argument, "{} is not the code of a sampler's setting",
                 static_cast<int>(value));
  }
  return field.holding(static_cast<unsigned>(value));
}

std::uint64_t sampler_bits(const SamplerDescriptor& sampler) {
  std::uint64_t bits =
      setting_bits(sampling::min_filter(), sampler.min_filter, Filter::linear) |
      setting_bits(sampling::mag_filter(), sampler.mag_filter, Filter::linear) |
      setting_bits(sampling::mip_filter(), sampler.mip_filter, MipFilter::linear) |
      setting_bits(sampling::border(), sampler.border_color, BorderColor::opaque_white) |
      setting_bits(sampling::comparison(), sampler.compare, CompareFunction::always) |
      setting_bits(sampling::in_pixels(), !sampler.normalized_coordinates, true) |
      sampling::level_clamp(sampler.lod_min_clamp, sampler.lod_max_clamp);
  bool repeats = false;
  const std::array modes = {sampler.s_address, sampler.t_address, sampler.r_address};
  for (unsigned axis = 0; axis < modes.size(); ++axis) {
    bits |= setting_bits(sampling::address(axis), modes[axis], AddressMode::mirror_clamp_to_edge);
    repeats |= modes[axis] == AddressMode::repeat || modes[axis] == AddressMode::mirrored_repeat ||
               modes[axis] == AddressMode::mirror_clamp_to_edge;
  }
  if (!sampler.normalized_coordinates && (repeats || sampler.mip_filter != MipFilter::none ||
                                          sampler.min_filter != sampler.mag_filter)) {
    detail::fail(ErrorKind::invalid_argument,
                 "a sampler with pixel coordinates needs one filter, no mip filter, and address "
                 "modes that neither repeat nor mirror");
  }
  if (!(sampler.lod_min_clamp <= sampler.lod_max_clamp)) {
    detail::fail(ErrorKind::invalid_argument, "a sampler cannot clamp levels to between {} and {}",
                 sampler.lod_min_clamp, sampler.lod_max_clamp);
  }
  return bits;
}

}  // namespace

Sampler::Sampler(const SamplerDescriptor& descriptor) : state_(sampler_bits(descriptor)) {}

std::uint64_t Sampler::resource_id(const Device& device) const {
  return detail::state_of(device).backend().sampler_id(state_);
}

}  // namespace ingot
