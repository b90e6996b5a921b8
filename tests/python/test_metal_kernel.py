import numpy as np
import pytest
from numpy.testing import assert_allclose

import ingot

X = np.linspace(-1, 1, 24, dtype=np.float32).reshape(4, 6)


def scaled_exp(x, dtype=None, gain=2, **options):
    kernel = ingot.metal_kernel(
        name="scaled_exp",
        input_names=["x", "gain"],
        output_names=["y"],
        source="uint i = thread_position_in_grid.x; y[i] = T(gain * metal::exp(float(x[i])) + N);",
    )
    (y,) = kernel(
        inputs=[x, gain],
        template=[("T", dtype or x.dtype), ("N", 1)],
        grid=(int(np.prod(x.shape)), 1, 1),
        threadgroup=(256, 1, 1),
        output_shapes=[x.shape],
        output_dtypes=[dtype or x.dtype],
        **options,
    )
    return y


def test_numpy_arrays_run_on_any_stream_and_come_back(stream):
    y = scaled_exp(X.T, np.float16, 0.5, stream=stream)
    assert (type(y), y.dtype) == (np.ndarray, np.float16)
    assert_allclose(y, 0.5 * np.exp(X.T) + 1, 1e-3)


def test_ingot_arrays_stay_on_their_stream(stream):
    y = scaled_exp(ingot.array(stream, X))
    assert y.stream is stream
    assert_allclose(y, 2 * np.exp(X) + 1, 1e-6)


def test_tensors_stay_on_their_device(torch, place):
    x = torch.tensor(X, device=place).bfloat16().T
    torch.testing.assert_close(scaled_exp(x), (2 * x.float().exp() + 1).bfloat16())


def test_a_second_call_makes_no_source_and_needs_no_compiler(monkeypatch, tmp_path):
    scaled_exp(X)
    monkeypatch.setenv("INGOT_COMPILER", "/missing")
    monkeypatch.setenv("INGOT_CACHE_DIR", str(tmp_path))
    assert_allclose(scaled_exp(-X, gain=3), 3 * np.exp(-X) + 1, 1e-6)
    with pytest.raises(ingot.CompileError, match="/missing"):
        scaled_exp(X, np.int16)


def test_strides_atomics_header_and_verbose(stream, capsys):
    kernel = ingot.metal_kernel(
        "count",
        ["x"],
        ["counts"],
        """auto value = x[elem_to_loc<long>(thread_position_in_grid.x, x_shape, x_strides, x_ndim)];
           atomic_fetch_add_explicit(counts + bin(value, FLIP), 1, memory_order_relaxed);""",
        header="int bin(float value, bool flip) { return (value > 0.5) != flip; }",
        ensure_row_contiguous=False,
        atomic_outputs=True,
        compile_options={"math_mode": "fast"},
    )
    view = X[::-1, 1::2]
    call = {
        "inputs": [view],
        "output_shapes": [(2,)],
        "output_dtypes": [np.int32],
        "stream": stream,
    }
    call |= {"threadgroup": (32, 1, 1), "init_value": 100, "template": [("FLIP", True)]}
    (counts,) = kernel(grid=(12, 1, 1), verbose=True, **call)
    assert counts.tolist() == [100 + (view > 0.5).sum(), 100 + (view <= 0.5).sum()]
    assert "device atomic<int32_t>* counts" in capsys.readouterr().out
    assert kernel(grid=(0, 1, 1), **call)[0].tolist() == [100, 100]


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"inputs": []}, "takes 1 inputs"),
        ({"output_dtypes": []}, "1 output shapes but 0 dtypes"),
        ({"output_dtypes": [np.float64]}, "no dtype for"),
        ({"output_dtypes": [ingot.bfloat16]}, "NumPy has no bfloat16"),
        ({"template": [("N", 1.5)]}, "no dtype for 1.5"),
        ({"template": [("N", 2**31)]}, "32-bit"),
        ({"template": [("N", 1), ("N", 1)]}, "repeated"),
        ({"template": [("N> //", 1)]}, "not an identifier"),
    ],
)
def test_bad_calls_are_value_errors(change, text):
    kernel = ingot.metal_kernel("first", ["x"], ["y"], "y[0] = 1;")
    call = {"inputs": [X], "output_shapes": [(1,)], "output_dtypes": [np.float32]} | change
    with pytest.raises(ValueError, match=text):
        kernel(grid=(1, 1, 1), threadgroup=(1, 1, 1), **call)


def test_bad_kernels_are_refused_when_they_are_made():
    with pytest.raises(ValueError, match="needs an output"):
        ingot.metal_kernel("none", ["x"], [], "return;")
    with pytest.raises(ValueError, match="math_mode"):
        ingot.metal_kernel("one", [], ["y"], "return;", compile_options={"math_mode": "quick"})


def copy(x, **options):
    kernel = ingot.metal_kernel(
        "copy", ["x"], ["y"], "uint i = thread_position_in_grid.x; y[i] = x[i];"
    )
    size = (x.shape[0], 1, 1)
    return kernel(
        inputs=[x],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=size,
        threadgroup=size,
        **options,
    )[0]


def test_complex_arrays_scalars_and_templates(stream):
    kernel = ingot.metal_kernel(
        "turn", ["z", "w"], ["y"], "uint i = thread_position_in_grid.x; y[i] = T(z[i]) * w;"
    )
    z = np.array([1 + 2j, 0, 3 - 1j], np.complex64)[::2]
    (y,) = kernel(
        inputs=[z, 1j], output_shapes=[(3,)], output_dtypes=[z.dtype], template=[("T", z.dtype)],
        grid=(2, 1, 1), threadgroup=(2, 1, 1), init_value=5, stream=stream,
    )  # fmt: skip
    np.testing.assert_array_equal(y, np.complex64([-2 + 1j, 1 + 3j, 5]), strict=True)
    own = ingot.array(stream, y)
    assert own[::-2].tolist() == [5, -2 + 1j]
    for operation in (ingot.abs, ingot.sort, ingot.sum, ingot.softmax):
        with pytest.raises(ingot.ArgumentError, match="complex64"):
            operation(stream, own)


def test_lazy_tensors_are_resolved(torch, place, stream):
    z = torch.tensor([1 + 2j, 3 + 4j], device=place).conj()
    assert (copy(z).tolist(), copy(z.imag).tolist()) == (z.tolist(), [-2, -4])
    with pytest.raises(ingot.ArgumentError, match="resolve_neg"):
        ingot.from_dlpack(stream, z.imag)


def test_a_gradient_is_refused_rather_than_dropped(torch, place):
    x = torch.ones(2, device=place, requires_grad=True)
    with pytest.raises(ValueError, match="no derivative"):
        (copy(x) + x).sum().backward()
    with pytest.raises(ValueError, match="no derivative"):
        torch.func.jvp(copy, (x.detach(),), (x.detach(),))

    class Copy(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, values: copy(values.contiguous()))

    x.grad = None
    (Copy.apply(x) + x).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_a_warning_in_a_body_is_one_of_python():
    kernel = ingot.metal_kernel("wide", [], ["y"], "y[0] = T(1) << 40;")
    one = (1, 1, 1)
    with pytest.warns(ingot.CompileWarning, match=r"test_metal_kernel\.py:\d+:.*shift"):
        kernel(
            inputs=[],
            output_shapes=[(1,)],
            output_dtypes=[np.int32],
            grid=one,
            threadgroup=one,
            template=[("T", np.int32)],
        )
