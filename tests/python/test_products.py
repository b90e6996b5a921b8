"""MXFP4 and the gathered products, against MLX's CPU build and against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], "f4")
TOLERANCES = {ingot.float32: 1e-4, ingot.float16: 2e-2, ingot.bfloat16: 0.15}


@pytest.fixture
def mx():
    return pytest.importorskip("mlx.core")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def random_mxfp4(stream, *shape):
    """Every code at every place, and the values that they stand for."""
    rng = np.random.default_rng(shape)
    words = rng.integers(0, 1 << 32, (*shape[:-1], shape[-1] // 8), np.uint32)
    scales = rng.integers(122, 126, (*shape[:-1], shape[-1] // 32), np.uint8)
    codes = (words[..., None] >> np.arange(0, 32, 4, dtype=np.uint32) & 15).reshape(shape)
    values = E2M1[codes] * np.repeat(np.exp2(scales - np.float32(127)), 32, -1)
    return ingot.Mxfp4Array(ingot.array(stream, words), ingot.array(stream, scales)), values


def test_mxfp4_has_the_bits_of_mlx(stream, mx):
    x = normal(3, 50, 128) * np.exp(4 * normal(3, 50, 1))
    x[0, 0] = 0
    x[0, 1, :32] = [6, 5, 3.5, 2.5, 1.75, 1.25, 0.75, 0.25, -5, -0.25, -0.1] + [0] * 21
    packed = ingot.quantize_mxfp4(stream, ingot.array(stream, x))
    weights, scales = mx.quantize(mx.array(x), mode="mxfp4")
    assert_array_equal(packed.scales.numpy(), np.array(scales), strict=True)
    assert_array_equal(packed.weights.numpy(), np.array(weights), strict=True)
    values = mx.dequantize(weights, scales, mode="mxfp4", dtype=mx.float32)
    assert_array_equal(ingot.dequantize_mxfp4(stream, packed, ingot.float32), np.array(values))
    rows = normal(2, 128)
    theirs = mx.quantized_matmul(mx.array(rows), weights[1], scales[1], mode="mxfp4")
    one = ingot.Mxfp4Array(packed.weights[1], packed.scales[1])
    ours = ingot.mxfp4_matmul(stream, ingot.array(stream, rows), one, transpose=True)
    assert_allclose(ours, np.array(theirs), 1e-3)


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize(("rows", "transpose"), [(1, True), (5, True), (130, True), (2, False)])
def test_mxfp4_products(stream, dtype, rows, transpose):
    w, values = random_mxfp4(stream, 37, 288)
    x = ingot.array(stream, normal(rows, 288 if transpose else 37), dtype)
    y = ingot.mxfp4_matmul(stream, x, w, transpose)
    assert y.dtype == dtype
    assert_allclose(y, x.numpy() @ (values.T if transpose else values), atol=TOLERANCES[dtype])


@pytest.mark.parametrize("sides", ["left", "right", "both", "neither"])
def test_gathered_products_pick_as_mlx_does(stream, mx, sides):
    x, dense = normal(2, 1, 3, 64), normal(1, 4, 9, 64)
    left = np.array([[1], [0], [1]], "u4") if sides in ("left", "both") else None
    right = np.array([3, 0, 0, 2, 1], "u4") if sides in ("right", "both") else None
    theirs = {
        k: mx.array(v) for k, v in (("lhs_indices", left), ("rhs_indices", right)) if v is not None
    }
    ours = {
        k: ingot.array(stream, v)
        for k, v in (("left_indices", left), ("indices", right))
        if v is not None
    }
    rows, w = ingot.array(stream, x), ingot.array(stream, dense)

    product = ingot.gather_mm(stream, rows, ingot.swap_axes(stream, w, -1, -2), **ours)
    expected = mx.gather_mm(mx.array(x), mx.array(dense).swapaxes(-1, -2), **theirs)
    assert_allclose(product, np.array(expected), atol=1e-4, strict=True)

    affine = ingot.quantize(stream, w, ingot.Quantization(32, 4))
    parts = [mx.array(part.numpy()) for part in (affine.weights, affine.scales, affine.biases)]
    expected = mx.gather_qmm(mx.array(x), *parts, group_size=32, bits=4, **theirs)
    product = ingot.gather_qmm(stream, rows, affine, transpose=True, **ours)
    assert_allclose(product, np.array(expected), atol=1e-4, strict=True)

    packed = ingot.quantize_mxfp4(stream, w)
    parts = [mx.array(part.numpy()) for part in (packed.weights, packed.scales)]
    expected = mx.gather_qmm(mx.array(x), *parts, mode="mxfp4", **theirs)
    product = ingot.gather_mxfp4(stream, rows, packed, transpose=True, **ours)
    assert_allclose(product, np.array(expected), atol=1e-4, strict=True)


@pytest.mark.parametrize("dtype", [ingot.float32, ingot.float16], ids=str)
@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 64, 40), (1, 33, 7), (70, 40, 24), (9, 16, 1), (2, 0, 3)]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_gather_mm_of_any_shape_and_indices(stream, dtype, m, k, n, transposed):
    a = ingot.array(stream, normal(3, 1, m, k), dtype)
    b = ingot.array(stream, normal(10, *((n, k) if transposed else (k, n))), dtype)[::2]
    b = ingot.swap_axes(stream, b, 1, 2) if transposed else b
    indices = ingot.array(stream, np.array([4, -2, 100, -100], "i2"))
    step = ingot.compile(stream, lambda s, a, indices: ingot.gather_mm(s, a, b, indices))
    expected = a.numpy() @ b.numpy()[[4, 3, 4, 0]]
    for product in (ingot.gather_mm(stream, a, b, indices), step(stream, a, indices)):
        assert_allclose(
            product, expected, atol=TOLERANCES[dtype], strict=product.dtype == ingot.float32
        )


def test_gathered_mxfp4_with_both_indices(stream):
    w, values = random_mxfp4(stream, 4, 20, 96)
    x, left, right = normal(3, 1, 96), [[2], [0]], [3, 3, 1]
    ours = [ingot.array(stream, each) for each in (x, right, left)]
    y = ingot.gather_mxfp4(stream, ours[0], w, ours[1], left_indices=ours[2], transpose=True)
    assert_allclose(y, x[left] @ values[right].swapaxes(1, 2), atol=1e-4)


@pytest.mark.parametrize(
    ("a", "b", "indices", "text"),
    [
        ((4,), (2, 4, 3), [0], "left factor needs 2"),
        ((1, 4), (4,), [0], "right factor needs 2"),
        ((1, 5), (2, 4, 3), [0], "5 columns"),
        ((2, 1, 4), (2, 4, 3), [0, 1, 0], "broadcast"),
        ((1, 4), (0, 4, 3), [0], "no matrix"),
        ((1, 4), (2, 4, 3), [0.5], "integer dtype"),
    ],
)
def test_bad_gathers_are_refused(cpu, a, b, indices, text):
    with pytest.raises(ingot.ArgumentError, match=text):
        ingot.gather_mm(cpu, ingot.ones(cpu, a), ingot.ones(cpu, b), ingot.array(cpu, indices))
