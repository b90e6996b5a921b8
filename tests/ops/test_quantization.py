"""MLX's CPU build packs the same bits as Ingot, and gets the same products from them.

It differs from MLX's GPU, which Ingot follows, at ties and in groups with no positive value. Random
float32 values of both signs have neither.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

mx = pytest.importorskip("mlx.core", reason="MLX is not installed")
mx.set_default_device(mx.cpu)

DEFAULT = Path(__file__).parents[2] / "build/bin/ingot-op-bench"
PROGRAM = os.environ.get("INGOT_OP_BENCH", DEFAULT)
PARTS = ["weights", "scales", "biases"]
FORMATS = [{"bits": bits, "group_size": 32 << bits % 3} for bits in (2, 3, 4, 5, 6, 8)]


def normal(*shape):
    return mx.array(np.random.default_rng(shape).standard_normal(shape, np.float32))


@pytest.fixture
def ingot(tmp_path):
    def run(case, inputs, **options):
        arrays = {name: np.array(array) for name, array in inputs.items()}
        metadata = {name: str(int(value)) for name, value in options.items()}
        save_file(arrays, tmp_path / "in", metadata or None)
        command = [PROGRAM, case, "cpu", tmp_path / "in", tmp_path / "out", "--check-only"]
        subprocess.run(command, check=True)
        return [result for _, result in sorted(load_file(tmp_path / "out").items())]

    return run


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, np.array(expected), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_packs_the_same_bits(ingot, options):
    x = normal(2, 5, 256)
    for ours, theirs in zip(
        ingot("quantize", {"x": x}, **options), mx.quantize(x, **options), strict=True
    ):
        np.testing.assert_array_equal(ours, np.array(theirs), strict=True)


@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_reads_what_mlx_packed(ingot, options):
    parts = mx.quantize(normal(2, 21, 256), **options)
    w = dict(zip(PARTS, parts, strict=True))
    assert_close(*ingot("dequantize", w, **options), mx.dequantize(*parts, **options), 1e-6)
    x = normal(3, 1, 2, 256)
    [product] = ingot("quantized_matmul", {"x": x, **w}, transpose=True, **options)
    assert_close(product, mx.quantized_matmul(x, *parts, transpose=True, **options), 1e-4)


@pytest.mark.parametrize("transpose", [True, False])
def test_gathers_the_same_matrices(ingot, transpose):
    options = {"bits": 4, "group_size": 64, "transpose": transpose}
    parts = mx.quantize(normal(2, 3, 64, 128), bits=4, group_size=64)
    x = normal(2, 1, 3, 128 if transpose else 64)
    indices = mx.array([[5, 0, 3], [1, 1, 4]], mx.uint32)
    inputs = {"x": x, "indices": indices, **dict(zip(PARTS, parts, strict=True))}
    expected = mx.gather_qmm(x, *parts, rhs_indices=indices, **options)
    assert_close(*ingot("gather_qmm", inputs, **options), expected, 1e-4)


def test_mxfp8(ingot):
    x, w = normal(2, 128), normal(9, 128)
    weights, scales, values, product = ingot("mxfp8", {"x": x, "w": w})
    their_weights, their_scales = map(np.array, mx.quantize(w, mode="mxfp8"))
    # Some releases of MLX round the scale's exponent up, and not to the nearest.
    assert 0 in set((their_scales - scales).flat) <= {0, 1}
    alike = np.repeat(their_scales == scales, 8, axis=1)
    np.testing.assert_array_equal(weights[alike], their_weights[alike], strict=True)
    parts = mx.array(weights), mx.array(scales)
    assert_close(values, mx.dequantize(*parts, mode="mxfp8", dtype=mx.float32), 0)
    assert_close(product, mx.quantized_matmul(x, *parts, mode="mxfp8"), 1e-4)
