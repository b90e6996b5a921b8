"""That each binding reaches the right operation, with its arguments in order."""

import gc
import re
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot

random = np.random.default_rng(2)
A, B = random.uniform(0.5, 2, (2, 4, 64)).astype(np.float32)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_every_operation_in_the_headers_has_a_binding():
    headers = Path(__file__).parents[2] / "include/ingot/ops"
    text = "".join(header.read_text() for header in headers.iterdir())
    merged = ["rope_with_frequencies"]
    names = set(re.findall(r"INGOT_API \w+ (\w+)\(const Stream", text)) - set(merged)
    assert len(names) > 100
    assert [name for name in names if not getattr(ingot, name).__doc__] == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("exp", {}),
        ("log1p", {}),
        ("sort", {"axis": 0}),
        ("sum", {}),
        ("prod", {"axis": 0}),
        ("mean", {"axis": (0, 1), "keepdims": True}),
        ("max", {"axis": -1}),
        ("argmin", {"axis": 1}),
        ("argmax", {"keepdims": True}),
        ("transpose", {}),
        ("expand_dims", {"axis": 1}),
        ("cumulative_sum", {"axis": 1}),
    ],
)
def test_operations_with_numpy_names(stream, name, options):
    result = getattr(ingot, name)(stream, ingot.array(stream, A), **options)
    expected = getattr(np, name)(A, **options)
    assert result.shape == expected.shape
    assert_allclose(result, expected, 1e-5)


def test_operations_with_several_arrays(stream):
    a, b = ingot.array(stream, A), ingot.array(stream, B)
    assert_array_equal(ingot.where(stream, a > b, a, b), np.maximum(A, B))
    assert_array_equal(ingot.concatenate(stream, [a, b], 1), np.hstack([A, B]))
    assert_array_equal(ingot.take(stream, a, ingot.array(stream, [70])), [A[1, 6]])
    assert_array_equal(ingot.slice(stream, a, [1, 0], [3, 64], [1, 9]), A[1:3, ::9])
    assert_array_equal(
        ingot.arange(stream, 2**53, 2**53 + 2, dtype=ingot.int64), [2**53, 2**53 + 1]
    )
    assert_allclose(ingot.addmm(stream, a[:, :4], a, b.T, 2, 3), 2 * A @ B.T + 3 * A[:, :4], 1e-5)
    assert_allclose(ingot.softmax(stream, a, 0), softmax(A, 0), 1e-5)
    scaled = A / np.sqrt((A * A).mean(-1, keepdims=True) + 0.5)
    assert_allclose(ingot.rms_norm(stream, a, None, 0.5), scaled, 1e-5)
    centred = (A - A.mean(-1, keepdims=True)) / np.sqrt(A.var(-1, keepdims=True) + 0.5)
    assert_allclose(ingot.layer_norm(stream, a, None, b[0], 0.5), centred + B[0], atol=1e-5)
    weight = B[:1, :2, None]
    convolved = ingot.conv1d(stream, a[..., None], ingot.array(stream, weight), stride=2)
    assert_allclose(convolved, A.reshape(4, 32, 2) @ weight[0], 1e-5)


def test_attention_and_rope(stream):
    q, k = ingot.array(stream, A[None, None]), ingot.array(stream, B[None, None])
    scores = np.where(np.tri(4), A @ B.T * 0.25, -np.inf)
    result = ingot.scaled_dot_product_attention(stream, q, k, q, scale=0.25, causal=True)
    assert_allclose(result[0, 0], softmax(scores) @ A, 1e-4)
    angles = np.arange(3, 7)[:, None] / 100 ** (np.arange(32) / 32)
    turned = (A[:, :32] + 1j * A[:, 32:]) * np.exp(1j * angles)
    for offset in (3, ingot.array(stream, 3)):
        rotated = ingot.rope(stream, q, 100, offset=offset)[0, 0]
        assert_allclose(rotated, np.hstack([turned.real, turned.imag]), atol=1e-5)


def test_quantization(stream):
    a, b = ingot.array(stream, A), ingot.array(stream, B)
    w = ingot.quantize(stream, b, ingot.Quantization(32, 8))
    rebuilt = ingot.QuantizedArray(w.weights, w.scales, w.biases, w.quantization)
    codes = w.weights.numpy().view(np.uint8)
    values = codes * np.repeat(w.scales.numpy(), 32, 1) + np.repeat(w.biases.numpy(), 32, 1)
    assert_allclose(values, B, atol=0.01)
    assert_allclose(ingot.quantized_matmul(stream, a, rebuilt, transpose=True), A @ values.T, 1e-4)
    assert_allclose(ingot.dequantize_mxfp8(stream, ingot.quantize_mxfp8(stream, b)), B, 0.13)


def test_a_compiled_function_is_traced_once_and_keeps_its_effects(stream):
    total = ingot.zeros(stream, 64)

    def step(stream, x, y):
        assert repr(x) == "<traced float32 [4, 64]>"
        total[...] += x[0]
        return ingot.exp(stream, x * y + 1), x[1]

    compiled = ingot.compile(stream, step)
    for first, second in ((A, B), (B, A)):
        grown, row = compiled(stream, ingot.array(stream, first), ingot.array(stream, second))
        assert_allclose(grown, np.exp(A * B + 1), 1e-5)
        assert_array_equal(row, first[1])
    assert_allclose(total, A[0] + B[0])
    assert compiled.trace_count == 1
    fused = ingot.compile(stream, lambda stream, x: ingot.tanh(stream, x * x) + x)
    assert_allclose(fused(stream, total), np.tanh((A[0] + B[0]) ** 2) + A[0] + B[0], 1e-5)
    assert fused.info(total).launches == 1
    assert fused.dot(total).startswith("digraph")


def test_a_traced_function_may_raise_and_may_be_part_of_a_cycle(cpu):
    class Model:
        def step(self, stream, x):
            return {}["key"] if x.size == 1 else x.tolist()

    model = Model()
    model.compiled = ingot.compile(cpu, model.step)
    with pytest.raises(KeyError):
        model.compiled(cpu, ingot.zeros(cpu, 1))
    with pytest.raises(ingot.ArgumentError, match="cannot be part of a compiled function"):
        model.compiled(cpu, ingot.zeros(cpu, 2))
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_tensor_files(stream, tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    path = tmp_path / "wéights.safetensors"
    ingot.TensorFile.save(stream, path, {"a": ingot.array(stream, A).T}, {"by": "me"})
    assert_array_equal(safetensors.load_file(path)["a"], A.T)
    file = ingot.TensorFile.load(stream, path)
    assert (list(file), file.metadata, file.shape("a"), "b" in file) == (
        ["a"],
        {"by": "me"},
        (64, 4),
        False,
    )
    assert_array_equal(dict(file)["a"], A.T)
    with pytest.raises(LookupError):
        file["b"]


def test_ndarrays(stream):
    a, b = ingot.NDArray(ingot.array(stream, A)), ingot.NDArray(ingot.array(stream, B))
    descriptor = b.descriptor()
    descriptor.prefers_packed_rows = True
    descriptor.transpose(0, 1)
    product = ingot.NDArrayMatrixMultiplication(2)
    product.alpha = 2
    result = product.encode(stream, [a, b.view(descriptor)])
    assert (a.lengths, result.lengths) == ((64, 4), (4, 4))
    assert_allclose(result.array(stream), 2 * A @ B.T, 1e-5)
    assert_array_equal(ingot.NDArrayIdentity.reshape(a, [256]).array(stream), A.ravel())
