"""Binding textures, ordering work on them, and what the sanitizer says of it."""

import struct

import numpy as np
import pytest

import ingot

SOURCE = """
#include <metal_stdlib>
using namespace metal;
#define AT uint2 p [[thread_position_in_grid]]
kernel void shift(texture2d<float, access::read> in, texture2d<float, access::write> out, AT) {
  out.write(in.read(p + uint2(1, 0)), p);
}
kernel void twice(texture2d<float, access::read_write> both, AT) {
  both.write(2 * both.read(p), p);
}
kernel void smear(texture2d<float, access::read_write> both, AT) {
  both.write(both.read(uint2(0, p.y)) + p.x, p);
}
template <mem_flags flags>
kernel void mirror(texture2d<float, access::read_write> both, AT) {
  const float4 other = both.read(uint2(both.get_width() - 1 - p.x, p.y));
  threadgroup_barrier(flags);
  both.write(other, p);
}
template [[host_name("mirror")]] kernel void mirror<mem_flags::mem_texture>(
    texture2d<float, access::read_write>, uint2);
template [[host_name("mirror_unflagged")]] kernel void mirror<mem_flags::mem_device>(
    texture2d<float, access::read_write>, uint2);
kernel void tally(texture2d_array<uint, access::read_write> counts, AT) {
  counts.atomic_fetch_add(p % 2, 0, uint4(p.x));
  counts.atomic_fetch_max(ushort2(p % 2), 1, uint4(p.x * p.y));
  uint4 seen = counts.atomic_load(p % 2, 2);
  while (!counts.atomic_compare_exchange_weak(p % 2, 2, &seen, seen + 3)) {}
}
kernel void nearest(texture_buffer<ulong, access::read_write> best, AT) {
  best.atomic_max(p.x % 2, ulong4(ulong(p.x) << 32 | (100 - p.x)));
}
kernel void choose(array<texture2d<float>, 3> sources [[texture(2)]], array<sampler, 2> samplers,
                   device float* out, AT) {
  out[p.y * 3 + p.x] = sources[p.x].sample(samplers[p.y], float2(1.25, 0)).x;
}
struct Material {
  texture2d<float> colors[2];
  sampler how;
  texture2d<float, access::write> out;
  texture2d<float> missing;
};
kernel void indirect(constant Material& m, AT) {
  m.out.write(m.colors[p.x].sample(m.how, float2(1.25, 0)) + is_null_texture(m.missing), p);
}
"""
PICTURE = np.arange(5 * 8, dtype=np.float32).reshape(5, 8)


@pytest.fixture(scope="module")
def library():
    return ingot.Library.from_source(SOURCE)


@pytest.fixture
def checked():
    return ingot.Device.cpu().new_stream(sanitize=True)


@pytest.fixture(params=["plain", "checked"])
def any_stream(request, stream, checked):
    """Right kernels give the same results under the sanitizer, and no finding."""
    yield checked if request.param == "checked" else stream
    assert checked.take_findings() == []


def over(threads, *textures):
    dispatch = ingot.Dispatch(threads=threads, threadgroup=(8, 4))
    for index, texture in enumerate(textures):
        dispatch.texture(
            index, ingot.Texture.view(texture) if isinstance(texture, ingot.Array) else texture
        )
    return dispatch


def test_a_view_shares_a_crop_of_its_array(any_stream, library):
    picture = ingot.array(any_stream, PICTURE)
    # The grid is larger, and Metal drops writes outside a texture.
    source = ingot.array(any_stream, np.tile(PICTURE, (1, 2)))
    library.function("shift").dispatch(any_stream, over((8, 5), source, picture[1:4, 2:5]))
    expected = PICTURE.copy()
    expected[1:4, 2:5] = PICTURE[:3, 1:4]
    np.testing.assert_array_equal(picture.numpy(), expected)


def test_reads_outside_give_zero(stream, library):
    out = ingot.ones(stream, (5, 8))
    library.function("shift").dispatch(stream, over((8, 5), ingot.array(stream, PICTURE[:3]), out))
    np.testing.assert_array_equal(out.numpy(), np.pad(PICTURE[:3, 1:], ((0, 2), (0, 1))))


def test_a_plan_takes_textures_of_other_formats_and_sizes(stream, library):
    floats, halves = ingot.array(stream, PICTURE), ingot.array(stream, np.float16(PICTURE[:2]))
    plan = library.function("twice").prepare(stream.device, over((8, 5), floats))
    plan.dispatch(stream)
    plan.bindings.texture(0, ingot.Texture.view(halves))
    plan.dispatch(stream)
    np.testing.assert_array_equal(floats.numpy(), 2 * PICTURE)
    np.testing.assert_array_equal(halves.numpy(), 2 * PICTURE[:2])


def test_streams_are_ordered_on_a_texture(stream, library):
    picture, other = ingot.array(stream, PICTURE), stream.device.new_stream()
    for turn in range(20):
        library.function("twice").dispatch((stream, other)[turn % 2], over((8, 5), picture))
    np.testing.assert_array_equal(picture.numpy(), PICTURE * 2**20)


def test_graphs_replay_on_new_arrays(stream, library):
    def shifted(stream, picture):
        out = ingot.zeros(stream, (5, 7))
        library.function("shift").dispatch(stream, over((7, 5), picture + 1, out))
        return out

    step = ingot.compile(stream, shifted)
    for scale in (1, 2, 3):
        found = step(stream, ingot.array(stream, scale * PICTURE))
        np.testing.assert_array_equal(found.numpy(), scale * PICTURE[:, 1:] + 1)


def test_a_precompiled_kernel_takes_any_format(stream):
    source = SOURCE[: SOURCE.index("kernel void smear")]
    stored, _ = ingot.precompile(ingot.Library.from_source(source))
    twice = ingot.Library.from_precompiled(stored).function("twice")
    for dtype in (np.uint8, np.float16):
        picture = ingot.array(stream, PICTURE.astype(dtype))
        twice.dispatch(stream, over((8, 5), picture))
        np.testing.assert_array_equal(picture.numpy(), 2 * PICTURE)


def test_atomics(any_stream, library):
    counts = ingot.Texture(any_stream, "r32uint", 2, 2, type="texture2d_array", array_length=3)
    library.function("tally").dispatch(any_stream, over((40, 30), counts))
    y, x = np.mgrid[:30, :40].reshape(2, 15, 2, 20, 2)
    expected = [x.sum((0, 2)), (x * y).max((0, 2)), np.full((2, 2), 3 * 15 * 20)]
    np.testing.assert_array_equal(counts.texels().numpy()[..., 0], expected)
    best = ingot.Texture(any_stream, "rg32uint", 2, type="texture_buffer")
    library.function("nearest").dispatch(any_stream, over(64, best))
    assert best.texels().tolist() == [[38, 62], [37, 63]]


def test_arrays_of_textures_and_samplers(any_stream, library):
    rows = [np.float32([[1, 2]]), np.float16([[3, 4]]), np.uint8([[0, 255]])]
    out = ingot.zeros(any_stream, (2, 3))
    dispatch = over((3, 2)).buffer(0, out)
    dispatch.sampler(0, ingot.Sampler()).sampler(1, ingot.Sampler(address="repeat"))
    for index, row in enumerate(rows):
        dispatch.texture(2 + index, ingot.Texture.view(ingot.array(any_stream, row)))
    library.function("choose").dispatch(any_stream, dispatch)
    assert out.tolist() == [[2, 4, 1], [1, 3, 0]]


def test_argument_buffers(any_stream, library):
    rows = [np.float32([[1, 2]]), np.float16([[3, 4]]), np.float32([[0, 0]])]
    *colors, out = (ingot.Texture.view(ingot.array(any_stream, row)) for row in rows)
    how = ingot.Sampler(address="repeat").resource_id(any_stream.device)
    table = struct.pack("5Q", *(each.resource_id for each in colors), how, out.resource_id, 0)
    dispatch = over(2).bytes(0, table).use(colors[0], "read").use(colors[1], "read")
    library.function("indirect").dispatch(any_stream, dispatch.use(out, "write"))
    assert out.texels().tolist() == [[[2], [4]]]


def test_a_null_texture_reads_as_zero(stream, library):
    out = ingot.Texture.view(ingot.array(stream, np.float32([[5, 5]])))
    table = struct.pack("5Q", 0, 0, 0, out.resource_id, 0)
    library.function("indirect").dispatch(stream, over(2).bytes(0, table).use(out, "write"))
    assert out.texels().tolist() == [[[1], [1]]]


def test_a_kernel_cannot_store_a_bound_texture(cpu):
    source = """
    #include <metal_stdlib>
    struct Table { metal::texture2d<float> first; };
    kernel void move(device Table* tables) { tables[1] = tables[0]; }
    kernel void encode(device Table& table, metal::texture2d<float> bound) { table.first = bound; }
    """
    library = ingot.Library.from_source(source)
    table = ingot.array(cpu, [7, 0], ingot.uint64)
    library.function("move").dispatch(cpu, over(1).buffer(0, table))
    assert table.tolist() == [7, 7]
    with pytest.raises(ingot.CompileError, match="cannot store one in an argument buffer"):
        library.function("encode").dispatch(cpu, over(1, ingot.zeros(cpu, (1, 1))).buffer(0, table))


@pytest.mark.parametrize(
    ("kernel", "name", "options", "message"),
    [
        ("twice", "r32uint", {}, "cannot have the pixel format r32uint"),
        ("twice", "r32float", {"type": "texture3d"}, "bound to a texture3d"),
        ("twice", "r32float", {"access": "read"}, "allows only access::read"),
        ("twice", "depth32float", {}, "cannot write the format depth32float"),
        ("tally", "rgba8uint", {"type": "texture2d_array"}, "for atomics"),
        ("shift", "r32float", {}, "'out'"),
    ],
)
def test_wrong_bindings_are_refused_at_the_call(
    any_stream, library, kernel, name, options, message
):
    texture = ingot.Texture(any_stream, name, 2, 2, **options)
    with pytest.raises(ingot.ArgumentError, match=message):
        library.function(kernel).dispatch(any_stream, over(1, texture))


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda s: ingot.Texture(s, "r8unorm", 0), "invalid_shape"),
        (lambda s: ingot.Texture(s, "r8unorm", 16385), "limit_exceeded"),
        (lambda s: ingot.Texture(s, "r8unorm", 4, 4, mip_levels=4), "invalid_shape"),
        (lambda s: ingot.Texture(s, "r8unorm", 4, 2, type="texturecube"), "invalid_shape"),
        (lambda s: ingot.Texture.view(ingot.zeros(s, (2, 2, 3))), "unsupported_dtype"),
        (lambda s: ingot.Texture.view(ingot.zeros(s, (2, 4)).T), "invalid_shape"),
        (lambda s: ingot.Texture.view(ingot.zeros(s, (2, 2)), "r8unorm"), "unsupported_dtype"),
        (
            lambda s: ingot.Sampler(address="repeat", normalized_coordinates=False),
            "invalid_argument",
        ),
    ],
)
def test_impossible_textures_are_refused(cpu, make, kind):
    with pytest.raises(ingot.Error) as raised:
        make(cpu)
    assert raised.value.kind == kind


def test_reflection(library):
    arguments = library.function("choose").info().arguments
    assert [(each.kind, each.index) for each in arguments[:5]] == [
        *(("texture", index) for index in (2, 3, 4)),
        *(("sampler", index) for index in (0, 1)),
    ]
    assert (arguments[0].texture_type, arguments[0].texture_access) == ("texture2d", "sample")


def test_the_sanitizer_reports_a_read_outside(checked, library):
    source, out = ingot.array(checked, PICTURE), ingot.zeros(checked, (5, 8))
    library.function("shift").dispatch(checked, over((8, 5), source, out))
    (finding,) = checked.take_findings()
    bad = finding.bad_index
    assert (finding.kind, finding.variable.name, finding.count) == ("out_of_bounds", "in", 5)
    assert (bad.dimension, bad.index, bad.extent, finding.access.stack[0].line) == ("x", 8, 8, 6)
    assert "load outside 'in' (texture 0): x is 8, but the extent is 8" in str(finding)


def test_the_sanitizer_reports_races(checked, library):
    picture = ingot.array(checked, PICTURE)
    library.function("smear").dispatch(checked, over((8, 1), picture))
    finding = checked.take_findings()[0]
    assert (finding.kind, finding.access.texel) == ("data_race", [0, 0, 0])
    library.function("shift").dispatch(checked, over((7, 5), picture, picture))
    assert {finding.kind for finding in checked.take_findings()} == {"data_race"}


def test_a_barrier_needs_the_texture_flag(checked, library):
    picture = ingot.array(checked, PICTURE)
    library.function("mirror").dispatch(checked, over((8, 5), picture))
    assert checked.take_findings() == []
    np.testing.assert_array_equal(picture.numpy(), PICTURE[:, ::-1])
    library.function("mirror_unflagged").dispatch(checked, over((8, 5), picture))
    (finding,) = checked.take_findings()
    assert "no barrier with mem_texture" in str(finding)
