"""Metal 4's tensors and their operations, against NumPy."""

import numpy as np
import pytest

import ingot

PRELUDE = """
#include <metal_stdlib>
#include <metal_tensor>
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;
template <class T, int Rank = 2> using bound = tensor<T, dextents<int, Rank>>;
constant constexpr auto accumulate = matmul2d_descriptor::mode::multiply_accumulate;
"""
DTYPES = {
    "float": ingot.float32,
    "half": ingot.float16,
    "bfloat": ingot.bfloat16,
    "int8_t": ingot.int8,
    "uint8_t": ingot.uint8,
    "int": ingot.int32,
}
RANDOM = np.random.RandomState()


@pytest.fixture(autouse=True)
def seeded():
    RANDOM.seed(4)


def small(*shape, signed=True):
    """Whole numbers whose products and sums every type here holds exactly."""
    return RANDOM.randint(-2 if signed else 0, 3, shape)


def upload(stream, values, element="float"):
    if "4b" in element:
        return ingot.array(stream, np.uint8(values[:, ::2] & 15 | values[:, 1::2] << 4))
    return ingot.astype(stream, ingot.array(stream, np.float32(values)), DTYPES[element])


def download(stream, array):
    return ingot.astype(stream, array, ingot.float32).numpy()


def launch(stream, source, arrays, threads=32, groups=1, **options):
    dispatch = ingot.Dispatch(threadgroups=groups, threadgroup=threads)
    dispatch.threadgroup_memory(0, 1024)
    for index, array in enumerate(arrays):
        dispatch.buffer(index, array)
    ingot.Library.from_source(PRELUDE + source, **options).function("k").dispatch(stream, dispatch)


def product_kernel(types, scope, tile, transposes=(False, False), relaxed=False, mode="multiply"):
    left, right = transposes
    flags = ", ".join(str(flag).lower() for flag in (*transposes, relaxed))
    return f"""
    kernel void k(bound<device {types[0]}> a, bound<device {types[1]}> b,
        bound<device {types[2]}> c,
                  uint2 group [[threadgroup_position_in_grid]]) {{
      constexpr matmul2d_descriptor shape({tile[0]}, {tile[1]}, dynamic_length_v<int>, {flags},
                                          matmul2d_descriptor::mode::{mode});
      const int row = group.y * {tile[0]}, column = group.x * {tile[1]};
      auto left = a.slice({"row, 0" if left else "0, row"});
      auto right = b.slice({"0, column" if right else "column, 0"});
      auto result = c.slice(column, row);
      matmul2d<shape, {scope}>().run(left, right, result);
    }}"""


def check_product(stream, types, groups, tile, size, transposes=(False, False), **options):
    (m, n, k), threads = size, max(32 * groups, 1)
    a, b = (
        small(*shape, signed=element[0] != "u")
        for shape, element in zip(((m, k), (k, n)), types, strict=False)
    )
    # The result is a crop, so a store past its edges would show.
    before = small(m + 1, n + 3)
    c = upload(stream, before, types[2])
    stored = [
        upload(stream, values.T if turned else values, element)
        for values, turned, element in zip((a, b), transposes, types, strict=False)
    ]
    scope = f"execution_simdgroups<{groups}>" if groups else "execution_thread"
    source = product_kernel(types, scope, tile, transposes, **options)
    launch(stream, source, [*stored, c[:m, :n]], threads, (-(-n // tile[1]), -(-m // tile[0])))
    before[:m, :n] = a @ b + (before[:m, :n] if options.get("mode") else 0)
    np.testing.assert_array_equal(download(stream, c), before)


@pytest.mark.parametrize("groups", [1, 4])
@pytest.mark.parametrize(
    "types",
    [
        ("half", "half", "half"),
        ("bfloat", "bfloat", "float"),
        ("float", "float", "float"),
        ("half", "float", "float"),
        ("bfloat", "half", "bfloat"),
        ("half", "int8_t", "half"),
        ("uint8_t", "float", "float"),
        ("int8_t", "int8_t", "int"),
        ("bfloat", "int4b_format", "bfloat"),
        ("uint8_t", "uint4b_format", "int"),
    ],
    ids="-".join,
)
def test_element_types(stream, types, groups):
    check_product(stream, types, groups, (32, 32), (45, 72, 88))


@pytest.mark.parametrize("terms", [8, 64, 104, 256])
@pytest.mark.parametrize("right", ["half", "int8_t"])
def test_aligned_products_of_every_depth(stream, right, terms):
    check_product(stream, ("half", right, "float"), 4, (64, 64), (136, 144, terms))


@pytest.mark.parametrize("transposes", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize(("groups", "tile"), [(0, (3, 4)), (1, (16, 32)), (2, (24, 40))])
def test_scopes_and_transposes(stream, groups, tile, transposes):
    types = ("half", "half", "float")
    options = {"relaxed": transposes[0], "mode": "multiply_accumulate"}
    check_product(stream, types, groups, tile, (51, 43, 37), transposes, **options)


@pytest.mark.parametrize("right", ["float", "half"])
def test_relaxed_floats_in_a_threadgroup(stream, right):
    types = ("float", right, "float")
    check_product(stream, types, 4, (64, 32), (70, 40, 100), (False, True), relaxed=True)


def test_floats_keep_their_precision_unless_relaxed(stream):
    a, b = (np.float32(RANDOM.normal(size=(32, 32))) for _ in range(2))
    for math in ("fast", "safe"):
        c = ingot.zeros(stream, (32, 32))
        source = product_kernel(["float"] * 3, "execution_simdgroups<2>", (32, 32))
        launch(stream, source, [upload(stream, a), upload(stream, b), c], 64, math=math)
        np.testing.assert_allclose(c.numpy(), np.float64(a) @ b, atol=2e-5)


def test_integer_sums_go_past_a_floats_precision(stream):
    a, b = (RANDOM.randint(200, 256, shape) for shape in ((16, 4096), (4096, 16)))
    c = ingot.zeros(stream, (16, 16), ingot.int32)
    source = product_kernel(("uint8_t", "uint8_t", "int"), "execution_simdgroup", (16, 16))
    launch(stream, source, [upload(stream, a, "uint8_t"), upload(stream, b, "uint8_t"), c])
    np.testing.assert_array_equal(c.numpy(), a @ b)


def test_inline_tensors_in_threadgroup_memory(stream):
    source = """
    kernel void k(device half* a, constant half* b, device float* c, threadgroup half* slab,
        uint i [[thread_index_in_threadgroup]]) {
      auto left = tensor(slab, dextents<int, 2>(16, 32));
      auto right = tensor<constant half, extents<int, 24, 64>, tensor_inline>(b,
          extents<int, 24, 64>());
      matmul2d<matmul2d_descriptor(32, 24, 16, false, false, false, accumulate),
          execution_simdgroups<4>> op;
      auto sums = op.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
      for (int term = 0; term < 64; term += 16) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint at = i; at < 32 * 16; at += 128) left[at % 16,
            at / 16] = a[at / 16 * 64 + term + at % 16];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        auto part = right.slice<24, 16>(0, term);
        op.run(left, part, sums);
      }
      for (auto at = sums.begin(); at != sums.end(); ++at) {
        if (at.is_valid_element()) *at += 100 * at.get_multidimensional_index()[0];
      }
      sums.store(tensor(c, dextents<int, 2>(24, 30), array<int, 2>{1, 25}));
    }"""
    a, b = small(32, 64), small(64, 24)
    for each in (stream, ingot.Device.cpu().new_stream(sanitize=True)):
        c = ingot.zeros(each, (32, 25))
        launch(each, source, [upload(each, a, "half"), upload(each, b, "half"), c], 128)
        expected = (a @ b + 100 * np.arange(24))[:30]
        np.testing.assert_array_equal(c.numpy(), np.pad(expected, ((0, 2), (0, 1))))


def places(rows, columns, relaxed):
    """The row and column of each lane's elements, as shipped kernels hard-code them."""
    lane, position = np.mgrid[:32, : rows * columns // 32]
    b0, b1, b2, b3, b4 = (lane >> bit & 1 for bit in range(5))
    fragment, e = divmod(position, 8)
    row = 4 * b4 + 2 * b2 + b1 + 8 * (e // 4)
    column = 8 * b3 + 4 * b0 + e % 4 if relaxed else 4 * b3 + 2 * b0 + e % 2 + 8 * (e // 2 % 2)
    down, across = divmod(fragment, columns // 16)
    return row + 16 * down, column + 16 * across


@pytest.mark.parametrize("relaxed", [True, False])
@pytest.mark.parametrize("transposes", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("element", ["half", "float"])
def test_cooperative_operands_have_apples_layouts(stream, element, transposes, relaxed):
    source = f"""
    kernel void k(device float* a, device float* b, device float* c,
        uint lane [[thread_index_in_simdgroup]]) {{
      constexpr matmul2d_descriptor shape(16, 32, 16, {transposes[0]}, {transposes[1]},
          {int(relaxed)});
      matmul2d<shape, execution_simdgroup> op;
      auto left = op.get_left_input_cooperative_tensor<{element}, {element}, float>();
      auto right = op.get_right_input_cooperative_tensor<{element}, {element}, float>();
      auto sums = op.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
      for (int i = 0; i < 8; ++i) left[i] = a[8 * lane + i];
      for (int i = 0; i < 16; ++i) right[i] = b[16 * lane + i];
      op.run(left, right, sums);
      for (int i = 0; i < sums.get_capacity(); ++i) c[16 * lane + i] = sums[i];
    }}"""
    a, b, c = small(16, 16), small(16, 32), ingot.zeros(stream, (32, 16))
    stored = [each.T if turned else each for each, turned in zip((a, b), transposes, strict=True)]
    launch(
        stream,
        source,
        [*(upload(stream, each[places(*each.shape, relaxed)]) for each in stored), c],
    )
    np.testing.assert_array_equal(c.numpy(), (a @ b)[places(16, 32, relaxed)])


@pytest.mark.parametrize("relaxed", ["true", "false"])
def test_attention_from_reductions_and_converted_operands(stream, relaxed):
    source = f"""
    kernel void k(bound<device half> q, bound<device half> keys, bound<device half> v,
                  bound<device float> out, bound<device float, 1> least) {{
      matmul2d<matmul2d_descriptor(24, 40, 16, false, true, {relaxed}), execution_simdgroup> first;
      using T = decltype(q);
      auto scores = first.get_destination_cooperative_tensor<T, T, float>();
      first.run(q, keys, scores);
      auto columns = first.get_column_reduction_destination_cooperative_tensor<T, T, float>();
      reduce_columns(scores, columns, reduction_operation::min, INFINITY);
      columns.store(least);
      auto rows = first.get_row_reduction_destination_cooperative_tensor<T, T, float>();
      reduce_rows(scores, rows, reduction_operation::max, -INFINITY);
      if (!is_iterator_compatible(scores, rows)) return;
      for (auto at = scores.begin(); at != scores.end(); ++at)
          *at = exp(*at - *rows.map_iterator(at));
      reduce_rows(scores, rows);
      for (auto at = scores.begin(); at != scores.end(); ++at) *at /= *rows.map_iterator(at);
      matmul2d<matmul2d_descriptor(24, 16, 40), execution_simdgroup> second;
      if (!second.is_compatible_as_left_input<float, half, float>(scores)) return;
      auto shares = second.get_left_input_cooperative_tensor<float, half, float>(scores);
      second.run(shares, v, out);
    }}"""
    q, keys, v = small(24, 16), small(40, 16), small(40, 16)
    out, least = ingot.zeros(stream, (24, 16)), ingot.zeros(stream, 40)
    launch(stream, source, [*(upload(stream, each, "half") for each in (q, keys, v)), out, least])
    shares = np.exp(q @ keys.T)
    np.testing.assert_array_equal(least.numpy(), (q @ keys.T).min(0))
    np.testing.assert_allclose(out.numpy(), shares / shares.sum(1, keepdims=True) @ v, atol=1e-4)


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_convolution(stream, stride, dilation):
    source = f"""
    kernel void k(bound<device half, 4> in, bound<device half, 4> weights,
        bound<device float, 4> out,
                  bound<device float, 1> bias, uint group [[threadgroup_position_in_grid]]) {{
      constexpr convolution2d_descriptor shape(
          int4(10, 4, 3, 1), int4(6, 9, 7, 1), int2(3, 3), convolution2d_activation_layout::nhwc,
          convolution2d_weights_layout::hwio, int2({stride}), int2({dilation}), 1, false,
          convolution2d_descriptor::mode::multiply_accumulate);
      convolution2d<shape, execution_simdgroups<2>> op;
      op.set_offsets(int2(4 * {stride} * group, 1));
      auto sums = op.get_destination_cooperative_tensor<decltype(in), decltype(weights), float>();
      sums.load(bias);
      op.run(in, weights, sums);
      sums.store(out.slice(0, 4 * group, 0, 0));
    }}"""
    picture, weights, bias = small(1, 7, 9, 6), small(3, 3, 6, 10), small(10)
    out = ingot.zeros(stream, (1, 3, 7, 10))
    operands = [upload(stream, each, "half") for each in (picture, weights)]
    launch(stream, source, [*operands, out, upload(stream, bias)], 64, 2)
    padded = np.pad(picture[0], ((8, 8), (8, 8), (0, 0)))
    expected = bias + sum(
        padded[9 + (y - 1) * dilation :: stride, 8 + (x - 1) * dilation :: stride][:3, :7]
        @ weights[y, x]
        for y, x in np.ndindex(3, 3)
    )
    np.testing.assert_array_equal(out.numpy()[0], expected)


def test_extents_strides_and_slices(stream):
    source = """
    kernel void k(tensor<device float, extents<short, dynamic_extent, 3, dynamic_extent>> t,
        device int* out) {
      auto rest = t.slice(1, 1, 1);
      const int facts[] = {t.get_extent(0), t.get_extent(2), t.get_stride(1), t.get_stride(2),
          rest.get_extent(1),
                           int(rest[2, 1, 0]), int(t[array<int, 3>{0, 2, 1}]),
                               int(t.get_static_extent(1))};
      for (int i = 0; i < 8; ++i) out[i] = facts[i];
    }"""
    values, out = np.arange(2 * 4 * 6).reshape(2, 4, 6), ingot.zeros(stream, 8, ingot.int32)
    launch(stream, source, [upload(stream, values)[:, 1:, :5], out], 1)
    assert out.tolist() == [5, 2, 6, 24, 2, values[1, 3, 3], values[1, 3, 0], 3]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: ingot.zeros(s, 4), "has rank 2"),
        (lambda s: ingot.zeros(s, (2, 4), ingot.float16), "array of float32, not of float16"),
        (lambda s: ingot.zeros(s, (4, 2)).T, "stride of 1"),
        (lambda s: ingot.zeros(s, (2, 5)), "extent of 4"),
        (lambda s: ingot.zeros(s, (200, 4)), "cannot count"),
        (lambda s: ingot.zeros(s, (2, 4)).buffer, "needs an array"),
    ],
)
def test_wrong_bindings_are_refused_at_the_call(cpu, make, message):
    source = (
        "kernel void k(tensor<device float, extents<char, 4, dynamic_extent>> t) { t[0, 0] = 1; }"
    )
    with pytest.raises(ingot.Error, match=message):
        launch(cpu, source, [make(cpu)])


def findings_of(body, threads=1):
    stream = ingot.Device.cpu().new_stream(sanitize=True)
    source = f"kernel void k(bound<device float> t, device float* raw) {{ {body} }}"
    launch(
        stream, source, [ingot.zeros(stream, (16, 20))[:, :16], ingot.zeros(stream, 256)], threads
    )
    return stream.take_findings()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("t[16, 0] = 1;", "access outside a tensor in 't' (device memory, buffer 0"),
        ("raw[0] = t.slice<4, 4>(0, 0)[1, 4];", "dimension 1 is 4, but the extent is 4"),
        ("t.slice<8, 8>(12, 0)[5, 0] = 1;", "dimension 0 is 17, but the extent is 16"),
        ("tensor(raw, dextents<int, 2>(16, 17))[0, 16] = 1;", "at offset 1024"),
    ],
)
def test_the_sanitizer_checks_extents_and_the_buffer(body, message):
    finding = findings_of(body)[0]
    assert finding.kind == "out_of_bounds"
    assert message in str(finding)


def test_the_sanitizer_checks_products():
    def run(groups, left):
        return f"""
        auto left = {left};
        auto out = tensor(raw, dextents<int, 2>(16, 16));
        matmul2d<matmul2d_descriptor(16, 16), execution_simdgroups<{groups}>>().run(left, t,
            out);"""

    assert findings_of(run(2, "t.slice(0, 3)"), 64) == []
    assert {each.kind for each in findings_of(run(1, "t.slice<16, 16>(0, 3)"), 32)} == {
        "out_of_bounds"
    }
    assert {each.kind for each in findings_of(run(4, "t"), 64)} == {"wrong_scope"}


def test_the_language_version_is_an_option(cpu, python):
    source = "kernel void k(device int* out) { *out = __METAL_VERSION__; }"
    out = ingot.zeros(cpu, 1, ingot.int32)
    for language, version in ((None, 400), ("4.0", 400), ("3.2", 320)):
        ingot.ShaderKernel(ingot.Library.from_source(source, language=language).function("k"))(out)
        assert out.item() == version
    program = """
    import ingot
    source = "kernel void k(metal::tensor<device int, metal::dextents<int, 1>> t) {}"
    ingot.Library.from_source(source).function("k").info()
    """
    python(program)
    assert "version 3.2 lacks" in python(program, status=1, INGOT_LANGUAGE_VERSION="3.2").stderr
