"""Each pixel format, against the conversion rules of the MSL specification written in NumPy."""

import re

import numpy as np
import pytest

import ingot

PLAIN = [
    f"{channels}{kind}"
    for channels in ("r", "rg", "rgba")
    for kind in (
        *("8unorm", "8unorm_srgb", "8snorm", "8uint", "8sint"),
        *("16unorm", "16snorm", "16uint", "16sint", "16float", "32uint", "32sint", "32float"),
    )
]
FORMATS = [
    *PLAIN,
    *("a8unorm", "bgra8unorm", "bgra8unorm_srgb", "b5g6r5unorm", "a1bgr5unorm", "abgr4unorm"),
    *("bgr5a1unorm", "rgb10a2unorm", "rgb10a2uint", "bgr10a2unorm", "rg11b10float"),
]
COUNT = 2048

SOURCE = """
#include <metal_stdlib>
using namespace metal;
template <class T>
kernel void load(texture2d<T, access::read> in, device vec<T, 4>* out,
                 uint i [[thread_position_in_grid]]) {
  out[i] = in.read(uint2(i, 0));
}
template <class T>
kernel void store(texture2d<T, access::write> out, device const vec<T, 4>* in,
                  uint i [[thread_position_in_grid]]) {
  out.write(in[i], uint2(i, 0));
}
#define BOTH(T) \\
  template [[host_name("load_" #T)]] kernel decltype(load<T>) load<T>; \\
  template [[host_name("store_" #T)]] kernel decltype(store<T>) store<T>;
BOTH(float) BOTH(half) BOTH(int) BOTH(uint) BOTH(ushort)
"""
COMPONENTS = {"uint": np.uint32, "int": np.int32, "float": np.float32, "half": np.float16}


@pytest.fixture(scope="module")
def library():
    return ingot.Library.from_source(SOURCE)


def parse(name):
    """The encoding, and each channel's number, first bit and width."""
    layout, encoding = re.fullmatch(r"((?:[rgba]+\d+)+)(\w+)", name).groups()
    fields, offset = [], 0
    for letters, width in re.findall(r"([rgba]+)(\d+)", layout):
        for letter in letters:
            fields.append(("rgba".index(letter), offset, int(width)))
            offset += int(width)
    return encoding, fields


def component_of(name):
    return {"uint": "uint", "sint": "int"}.get(parse(name)[0], "float")


def field_of(texels, offset, width):
    bits = np.unpackbits(texels, axis=1, bitorder="little")[:, offset : offset + width]
    return bits.astype(np.int64) @ (1 << np.arange(width))


def decode(code, encoding, width, channel):
    signed = np.where(code >> (width - 1), code - (1 << width), code)
    if encoding == "float" and width == 32:
        return code.astype(np.uint32).view(np.float32)
    if encoding == "float":
        mantissa_bits = min(width - 5, 10)
        exponent, fraction = code >> mantissa_bits & 31, code % (1 << mantissa_bits)
        size = (fraction / (1 << mantissa_bits) + (exponent > 0)) * 2.0 ** (exponent.clip(1) - 15)
        size = np.where(exponent == 31, np.where(fraction == 0, np.inf, np.nan), size)
        return np.where(code >> 15, -size, size)
    if encoding in ("uint", "sint"):
        return code if encoding == "uint" else signed
    if encoding == "snorm":
        return np.maximum(signed / ((1 << width - 1) - 1), -1)
    share = code / ((1 << width) - 1)
    if encoding == "unorm" or channel == 3:
        return share
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def load(stream, library, name, texels, component):
    texture = ingot.Texture(stream, name, len(texels))
    stored = texture.texels().numpy()
    texture.write(ingot.array(stream, texels.view(stored.dtype).reshape(stored.shape)))
    out = ingot.array(stream, np.zeros((len(texels), 4), COMPONENTS[component]))
    dispatch = ingot.Dispatch(threads=len(texels), threadgroup=64).texture(0, texture)
    library.function(f"load_{component}").dispatch(stream, dispatch.buffer(0, out))
    return out.numpy()


def store(stream, library, name, colors, component):
    texture = ingot.Texture(stream, name, len(colors))
    dispatch = ingot.Dispatch(threads=len(colors), threadgroup=64).texture(0, texture)
    dispatch.buffer(0, ingot.array(stream, colors))
    library.function(f"store_{component}").dispatch(stream, dispatch)
    return texture.texels().numpy().view(np.uint8).reshape(len(colors), -1)


def random_texels(size):
    texels = np.random.default_rng(1).integers(0, 256, (COUNT, size), np.uint8)
    texels[:256] = np.arange(256)[:, None]
    return texels


@pytest.mark.parametrize("name", FORMATS)
def test_reading(stream, library, name):
    encoding, fields = parse(name)
    texels = random_texels(sum(width for _, _, width in fields) // 8)
    expected = np.tile([0.0, 0, 0, 1], (COUNT, 1))
    with np.errstate(invalid="ignore"):
        for channel, offset, width in fields:
            expected[:, channel] = decode(field_of(texels, offset, width), encoding, width, channel)
    found = load(stream, library, name, texels, component_of(name))
    # The specification allows a normalized value 1.5 units in the last place, but none at the ends.
    np.testing.assert_allclose(found, expected, rtol=1.5 * 2**-23 if "norm" in name else 0)
    ends = np.isin(expected, (-1, 0, 1))
    np.testing.assert_array_equal(found[ends], expected[ends])


@pytest.mark.parametrize("name", FORMATS)
def test_writing(stream, library, name):
    encoding, fields = parse(name)
    component, random = component_of(name), np.random.default_rng(2)
    if component == "float":
        colors = random.uniform(-1.2, 1.2, (COUNT, 4)).astype(np.float32)
        colors[:5] = np.array([0, 1, -1, np.inf, np.nan])[:, None]
    else:
        colors = random.integers(0, 2**32, (COUNT, 4)).astype(COMPONENTS[component])
        colors >>= random.integers(0, 32, (COUNT, 4)).astype(colors.dtype)
    texels = store(stream, library, name, colors, component)
    for channel, offset, width in fields:
        code, given = field_of(texels, offset, width), colors[:, channel].astype(np.float64)
        found = decode(code, encoding, width, channel)
        if encoding == "uint":
            np.testing.assert_array_equal(found, np.minimum(given, 2**width - 1))
        elif encoding == "sint":
            np.testing.assert_array_equal(
                found, given.clip(-(2 ** (width - 1)), 2 ** (width - 1) - 1)
            )
        elif encoding == "float" and width >= 16:
            np.testing.assert_array_equal(found, given.astype(f"f{width // 8}"))
        elif encoding == "float":
            np.testing.assert_allclose(
                found, np.maximum(given, 0), rtol=2.0 ** (4 - width), atol=2e-6
            )
        elif encoding == "snorm":
            steps = 2 ** (width - 1) - 1
            assert abs(found - np.nan_to_num(given).clip(-1, 1)).max() * steps < 0.51
        else:
            share = np.nan_to_num(given).clip(0, 1)
            if encoding == "unorm_srgb" and channel != 3:
                share = np.where(
                    share <= 0.0031308, share * 12.92, 1.055 * share ** (1 / 2.4) - 0.055
                )
            assert abs(code - share * (2**width - 1)).max() < 0.51


def test_shared_exponents(stream, library):
    texels = random_texels(4)
    scale = 2.0 ** (field_of(texels, 27, 5) - 24)
    colors = np.stack([*(field_of(texels, 9 * n, 9) * scale for n in range(3)), np.ones(COUNT)], 1)
    np.testing.assert_array_equal(load(stream, library, "rgb9e5float", texels, "float"), colors)
    written = store(stream, library, "rgb9e5float", colors.astype(np.float32), "float")
    np.testing.assert_array_equal(load(stream, library, "rgb9e5float", written, "float"), colors)


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba8unorm_srgb", "rgba8snorm"])
def test_a_half_carries_every_8_bit_code(stream, library, name):
    texels = random_texels(4)
    texels[texels == 128] = 129  # As a signed code it is a second -1.
    colors = load(stream, library, name, texels, "half")
    np.testing.assert_array_equal(store(stream, library, name, colors, "half"), texels)


def test_other_formats_are_refused_by_name(cpu):
    assert ingot.Texture(cpu, "RGBA8Unorm_sRGB", 1).format == "rgba8unorm_srgb"
    with pytest.raises(ingot.ArgumentError, match="ASTC_4x4_LDR") as raised:
        ingot.Texture(cpu, "ASTC_4x4_LDR", 4, 4)
    assert raised.value.kind == "unsupported_dtype"
