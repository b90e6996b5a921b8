"""Sampling, against a model in NumPy that finds a weight for every texel."""

import itertools

import numpy as np
import pytest

import ingot

MODES = ["clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_zero", "clamp_to_border"]
COUNT = 500
RANDOM = np.random.RandomState()


@pytest.fixture(autouse=True)
def seeded():
    RANDOM.seed(3)


def evaluate(stream, declaration, expression, texture, points, sampler=None, prelude=""):
    """Computes `expression` of the texture `t`, the sampler `s` and each point `p`."""
    source = f"""
    #include <metal_stdlib>
    using namespace metal;
    {prelude}
    kernel void k({declaration} t, {"sampler s," if sampler else ""} device const float4* points,
                  device float4* out, uint i [[thread_position_in_grid]]) {{
      const float4 p = points[i];
      out[i] = float4({expression});
    }}"""
    padded = np.zeros((len(points), 4), np.float32)
    padded[:, : points.shape[1]] = points
    out = ingot.zeros(stream, padded.shape)
    dispatch = ingot.Dispatch(threads=len(points), threadgroup=64).texture(0, texture)
    dispatch.buffer(0, ingot.array(stream, padded)).buffer(1, out)
    if sampler:
        dispatch.sampler(0, sampler)
    ingot.Library.from_source(source).function("k").dispatch(stream, dispatch)
    return out.numpy()


def made_of(stream, texels, kind="texture2d", **options):
    return ingot.Texture.view(ingot.array(stream, texels), type=kind, **options)


def random_colors(*shape):
    return np.float32(RANDOM.random((*shape, 4)))


def random_points(sizes, low=-2.5, high=3.5):
    """Normalized, and never so near a texel's edge or centre that rounding could decide."""
    halves = np.floor(RANDOM.uniform(low, high, (COUNT, len(sizes))) * 2 * sizes)
    return np.float32((halves + RANDOM.uniform(0.1, 0.9, halves.shape)) / 2 / sizes)


def resolve(index, size, mode):
    """`size` stands for the border."""
    if mode == "repeat":
        return index % size
    if mode == "mirrored_repeat":
        return np.r_[:size, size - 1 : -1 : -1][index % (2 * size)]
    if mode == "mirror_clamp_to_edge":
        return np.minimum(np.where(index < 0, -1 - index, index), size - 1)
    if mode == "clamp_to_edge":
        return index.clip(0, size - 1)
    return np.where((index < 0) | (index >= size), size, index)


def weights(position, size, mode, kind, offset=0):
    """For each position in texels, the weight of each texel along the axis and of the border."""
    found = np.zeros((len(position), size + 1))
    for step in range(-2, 3):
        index = np.floor(position).astype(int) + step
        x = abs(index + 0.5 - position)
        share = {
            "nearest": x <= 0.5,
            "linear": np.maximum(1 - x, 0),
            "bicubic": np.select(
                [x < 1, x < 2],
                [np.polyval([1.5, -2.5, 0, 1], x), np.polyval([-0.5, 2.5, -4, 2], x)],
            ),
        }[kind]
        np.add.at(found, (np.arange(len(index)), resolve(index + offset, size, mode)), share)
    return found


def sampled(texels, points, kind, modes=("clamp_to_edge",) * 3, border=0.0, offsets=(0, 0, 0)):
    sizes = texels.shape[-2::-1]
    framed = np.empty([size + 1 for size in texels.shape[:-1]] + [texels.shape[-1]])
    framed[:] = border
    framed[tuple(map(slice, texels.shape))] = texels
    each = [
        weights(points[:, axis].astype(float) * size, size, modes[axis], kind, offsets[axis])
        for axis, size in enumerate(sizes)
    ]
    axes = "xyz"[: len(sizes)]
    return np.einsum(f"{axes[::-1]}c,{','.join('n' + a for a in axes)}->nc", framed, *each)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("kind", ["nearest", "linear", "bicubic"])
@pytest.mark.parametrize("mode", MODES)
def test_constexpr_samplers(stream, kind, mode):
    texels, points = random_colors(5, 7), random_points(np.array([7, 5]))
    settings = f"filter::{kind}, address::{mode}, border_color::opaque_white"
    found = evaluate(
        *(stream, "texture2d<float>", "t.sample(s, p.xy)", made_of(stream, texels), points),
        prelude=f"constexpr sampler s({settings});",
    )
    assert_close(found, sampled(texels, points, kind, [mode] * 2, mode == "clamp_to_border"))


@pytest.mark.parametrize("kind", ["nearest", "linear"])
@pytest.mark.parametrize(
    "modes",
    [
        ("repeat", "mirror_clamp_to_edge", "clamp_to_border"),
        ("clamp_to_border", "clamp_to_edge", "mirrored_repeat"),
    ],
)
def test_bound_samplers_in_a_volume(stream, kind, modes):
    texels, points = random_colors(3, 4, 6), random_points(np.array([6, 4, 3]), -1, 2)
    axes = dict(zip(("s_address", "t_address", "r_address"), modes, strict=True))
    sampler = ingot.Sampler(kind, border_color="opaque_black", **axes)
    texture = made_of(stream, texels, "texture3d")
    found = evaluate(
        stream, "texture3d<float>", "t.sample(s, p.xyz, int3(1, -2, 0))", texture, points, sampler
    )
    assert_close(found, sampled(texels, points, kind, modes, [0, 0, 0, 1], (1, -2, 0)))


@pytest.mark.parametrize("kind", ["nearest", "linear"])
def test_pixel_coordinates(stream, kind):
    texels = RANDOM.randint(0, 256, (4, 8, 2), np.uint8)
    points, texture = random_points(np.array([8, 4]), -0.5, 1.5), made_of(stream, texels)
    sampler = ingot.Sampler(kind, "clamp_to_zero", normalized_coordinates=False)
    found = evaluate(
        stream, "texture2d<float>", "t.sample(s, p.xy)", texture, points * [8, 4], sampler
    )
    assert_close(found[:, :2], sampled(texels / 255, points, kind, ["clamp_to_zero"] * 2))
    # A format without alpha is opaque even outside.
    assert_close(found[:, 2:], np.tile([0, 1], (COUNT, 1)))


def test_a_texels_own_corner_selects_it(stream):
    width = 1921
    texture = made_of(stream, np.arange(width, dtype=np.float32)[None])
    points = np.arange(width)[:, None]
    expression = "t.sample(sampler(), float2(p.x / t.get_width(), 0))"
    found = evaluate(stream, "texture2d<float>", expression, texture, points)
    np.testing.assert_array_equal(found[:, :1], points)


def test_any_coordinate_stays_inside_the_texture(stream):
    values = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 1e9]
    points = np.array(list(itertools.product(values, values)))
    texture = made_of(stream, np.full((3, 5), 7, np.float32))
    for mode in MODES[:3]:
        sampler = ingot.Sampler("nearest", mode)
        found = evaluate(stream, "texture2d<float>", "t.sample(s, p.xy)", texture, points, sampler)
        assert (found[:, 0] == 7).all()


@pytest.mark.parametrize(
    ("kind", "shape", "expression"),
    [
        ("texture1d", (9,), "t.sample(s, p.x)"),
        ("texture1d_array", (3, 9), "t.sample(s, p.x, 2)"),
        ("texture2d_array", (3, 4, 9), "t.sample(s, p.xy, ushort(7))"),
    ],
)
def test_rows_and_layers(stream, kind, shape, expression):
    texels, points = random_colors(*shape), random_points(np.array([9, 4]))
    texture, sampler = made_of(stream, texels, kind), ingot.Sampler("linear", "repeat")
    found = evaluate(stream, f"{kind}<float>", expression, texture, points, sampler)
    layer = texels[-1] if "array" in kind else texels
    assert_close(found, sampled(layer, points, "linear", ["repeat"] * 2))


@pytest.fixture
def pyramid(stream):
    levels = [random_colors(6, 12), random_colors(3, 6), random_colors(1, 3), random_colors(1, 1)]
    texture = ingot.Texture(stream, "rgba32float", 12, 6, mip_levels=4)
    for number, level in enumerate(levels):
        texture.write(ingot.array(stream, level), number)
    return texture, levels


@pytest.mark.parametrize("mips", ["none", "nearest", "linear"])
@pytest.mark.parametrize(
    "option", ["level(p.z)", "gradient2d(float2(0, exp2(p.z) / 6), float2(0.001, 0))"]
)
def test_mip_levels(stream, pyramid, mips, option):
    texture, levels = pyramid
    detail = RANDOM.choice([-1, 0.25, 0.75, 1.25, 2.25, 5], COUNT)
    points = np.c_[random_points(np.array([12, 6]), 0, 1), detail]
    sampler = ingot.Sampler("linear", mag_filter="nearest", mip_filter=mips, lod_max_clamp=2.75)
    found = evaluate(
        stream, "texture2d<float>", f"t.sample(s, p.xy, {option})", texture, points, sampler
    )
    place = {
        "none": 0 * detail,
        "nearest": detail.round().clip(0, 3),
        "linear": detail.clip(0, 2.75),
    }
    minified = sum(
        np.maximum(1 - abs(place[mips] - number), 0)[:, None] * sampled(level, points, "linear")
        for number, level in enumerate(levels)
    )
    assert_close(
        found, np.where(detail[:, None] > 0, minified, sampled(levels[0], points, "nearest"))
    )


def test_sizes_and_reads_of_mip_levels(stream, pyramid):
    texture, levels = pyramid
    expression = (
        "t.get_width(p.x), t.get_height(p.x), t.get_num_mip_levels(),"
        "t.read(uint2(t.get_width(p.x), t.get_height(p.x)) - 1, uint(p.x)).y"
    )
    found = evaluate(stream, "texture2d<float>", expression, texture, np.arange(4)[:, None])
    assert_close(found, [[*level.shape[1::-1], 4, level[-1, -1, 1]] for level in levels])


def test_gathering_and_comparing(stream):
    texels, points = random_colors(5, 7), random_points(np.array([7, 5]))
    x, y = np.floor(points * [7, 5] - 0.5).astype(int).T
    corners = [(0, 1), (1, 1), (1, 0), (0, 0)]
    expected = np.stack([texels[(y + dy) % 5, (x + dx + 2) % 7, 2] for dx, dy in corners], 1)
    sampler = ingot.Sampler("linear", "repeat", compare="less")

    def check(declaration, expression, texture, right):
        assert_close(evaluate(stream, declaration, expression, texture, points, sampler), right)

    colors = made_of(stream, texels)
    check("texture2d<float>", "t.gather(s, p.xy, int2(2, 0), component::z)", colors, expected)
    depths = made_of(stream, texels[..., 2].copy(), format="depth32float")
    check("depth2d<float>", "t.gather(s, p.xy, int2(2, 0))", depths, expected)
    check("depth2d<float>", "t.gather_compare(s, p.xy, 0.4, int2(2, 0))", depths, expected > 0.4)
    lit = sampled(texels[..., 2:3] > 0.4, points, "linear", ["repeat"] * 2)
    check("depth2d<float>", "t.sample_compare(s, p.xy, 0.4)", depths, lit.repeat(4, 1))


def test_integers_are_never_filtered(stream):
    texels = RANDOM.randint(-30000, 30000, (5, 7, 4), np.int16)
    points, texture = random_points(np.array([7, 5])), made_of(stream, texels, format="rgba16sint")
    found = evaluate(
        stream, "texture2d<int>", "t.sample(s, p.xy)", texture, points, ingot.Sampler("linear")
    )
    np.testing.assert_array_equal(found, sampled(texels, points, "nearest"))


def test_a_cube_of_directions_gives_them_back(stream):
    """Each texel holds the direction of its centre, so a wrong face or seam would stand out."""
    size = 16
    t, s = np.meshgrid(*[(np.arange(size) + 0.5) * 2 / size - 1] * 2, indexing="ij")
    one = np.ones_like(s)
    faces = [(one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)]
    cube = np.stack([np.stack([*face, 0 * s], -1) for face in faces])
    cube = np.float32(cube / np.linalg.norm(cube, axis=-1, keepdims=True))
    edges = [point for point in itertools.product((-1, 0.3, 1), repeat=3) if 1 in np.abs(point)]
    points = np.r_[RANDOM.normal(size=(COUNT, 3)), edges]
    expected = points / np.linalg.norm(points, axis=1, keepdims=True)
    texture = made_of(stream, np.stack([0 * cube, cube]), "texturecube_array")
    for kind, error in (("nearest", 0.07), ("linear", 0.012)):
        found = evaluate(
            *(stream, "texturecube_array<float>", "t.sample(s, p.xyz, 1)", texture, points),
            ingot.Sampler(kind),
        )
        np.testing.assert_allclose(found[:, :3], expected, atol=error)
    texture = made_of(stream, cube, "texturecube")
    found = evaluate(
        stream, "texturecube<float>", "t.read(uint2(3, 9), p.x)", texture, np.arange(6)[:, None]
    )
    np.testing.assert_array_equal(found, cube[:, 9, 3])
