// How the host describes textures, samplers and tensors to a kernel. The library's C++ includes this
// file too, so it uses only what both languages have.
#ifndef __INGOT_RESOURCE_LAYOUTS_H
#define __INGOT_RESOURCE_LAYOUTS_H

namespace __ingot::abi {

using word = __UINT64_TYPE__;

// Some neighbouring bits of a word.
struct field {
  unsigned shift;
  unsigned bits;

  constexpr unsigned of(word whole) const { return unsigned(whole >> shift) & ((1U << bits) - 1); }
  constexpr word holding(unsigned value) const { return word(value & ((1U << bits) - 1)) << shift; }
};

// A pixel format is a word that says where each channel lies, so one decoder serves them all.
namespace format {

enum encoding : unsigned {
  unorm,
  snorm,
  srgb,
  floating,
  shared_exponent,
  unsigned_integer,
  signed_integer,
};

constexpr field kind() { return {0, 3}; }
constexpr field bytes() { return {3, 5}; }
// In bits, for red, green, blue or alpha. A channel that the format lacks has a width of 0.
constexpr field offset(unsigned channel) { return {8 + 14 * channel, 7}; }
constexpr field width(unsigned channel) { return {15 + 14 * channel, 7}; }

}  // namespace format

// Each mip level follows the one before it, with all of its slices. The strides are those of level
// 0; the other levels have no gaps.
struct texture_layout {
  word format;
  word image_bytes;
  unsigned row_bytes;
  unsigned width;
  unsigned short height;
  unsigned short slices;  // Its depth, or its layers with six for each cube.
  unsigned levels;
};

// A sampler is a word, in which zero is each setting's default. Code is specialized on the low half.
namespace sampling {

enum addressing : unsigned {
  clamp_to_edge,
  repeat,
  mirrored_repeat,
  clamp_to_zero,
  clamp_to_border,
  mirror_clamp_to_edge,
};
enum filtering : unsigned { nearest, linear, bicubic };
enum mip_filtering : unsigned { no_mips, nearest_mip, linear_mips };
enum bordering : unsigned { transparent_black, opaque_black, opaque_white };
enum reducing : unsigned { weighted_average, minimum, maximum };

constexpr field address(unsigned axis) { return {3 * axis, 3}; }
constexpr field mag_filter() { return {9, 2}; }
constexpr field min_filter() { return {11, 2}; }
constexpr field mip_filter() { return {13, 2}; }
constexpr field in_pixels() { return {15, 1}; }
// A bit each for passing if the reference is less, equal and greater.
constexpr field comparison() { return {16, 3}; }
constexpr field border() { return {19, 2}; }
constexpr field reduction() { return {21, 2}; }

// Levels of detail count in these steps, as on Apple's GPUs.
enum : int { steps_per_level = 64, last_step = 1023 };
constexpr field least_level() { return {32, 10}; }
constexpr field steps_below_last() { return {42, 10}; }
constexpr field level_bias() { return {52, 11}; }

constexpr int to_steps(float level) {
  const float steps = level * float(steps_per_level);
  if (!(steps > -float(last_step))) return -last_step;
  return steps < float(last_step) ? int(steps + (steps < 0 ? -0.5F : 0.5F)) : last_step;
}

constexpr word level_clamp(float least, float most) {
  return least_level().holding(least > 0 ? to_steps(least) : 0) |
         steps_below_last().holding(last_step - (most > 0 ? to_steps(most) : 0));
}

constexpr int bias_steps(word sampler) { return int(level_bias().of(sampler) << 21) >> 21; }

}  // namespace sampling

// What the handle of a texture or a tensor points to. A tensor's descriptor is a word for each
// extent, and then one for each stride.
struct record {
  void* memory;
  const void* descriptor;
  word format;
};

// What an index counts, for the sanitizer's reports. A tensor's dimensions are their own numbers.
enum dimension : unsigned { along_x = 32, along_y, along_z, of_slices, of_levels, of_threads };

// What the standard library tells the sanitizer of.
enum hazard : unsigned {
  bad_component,
  failed_assertion,
  nan_exchange,
  partial_simdgroup,  // The compiler adds the test for this one.
  large_tanh,
  doubtful_power,
};

}  // namespace __ingot::abi

#endif
