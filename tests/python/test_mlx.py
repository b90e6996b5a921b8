import inspect
import re

import numpy as np
import pytest

import ingot

mx = pytest.importorskip("mlx.core")

PROGRAM = """
import sys
import mlx.core as mx

kernel = mx.fast.metal_kernel("cube", ["x"], ["y"], "y[0] = x[0] * x[0] * x[0];")
one = (1, 1, 1)
x = mx.array([3])
(y,) = kernel(inputs=[x], output_shapes=[(1,)], output_dtypes=[x.dtype], grid=one, threadgroup=one)
print(y.item(), mx.metal.is_available(), sys.argv[1:], __name__)
"""


@pytest.fixture(autouse=True)
def installed(ingot_device):
    with ingot.mlx.install(device=ingot_device):
        yield


def product(a, b):
    body = "uint i = thread_position_in_grid.x; y[i] = a[i] * b[i];"
    return mx.fast.metal_kernel("product", ["a", "b"], ["y"], body)(
        inputs=[a, b],
        output_shapes=[a.shape],
        output_dtypes=[a.dtype],
        grid=(a.size, 1, 1),
        threadgroup=(32, 1, 1),
        stream=mx.cpu,
    )[0]


def test_the_signature_is_that_of_mlx():
    ingot.mlx.uninstall()
    theirs = re.findall(r"[(,] ?(\w+): ", mx.fast.metal_kernel.__doc__.splitlines()[0])
    assert list(inspect.signature(ingot.metal_kernel).parameters) == theirs


@pytest.mark.parametrize("dtype", [mx.float32, mx.bfloat16, mx.uint8, mx.bool_])
def test_lazy_views_go_in_and_mlx_arrays_come_out(dtype):
    a = (mx.arange(12).reshape(3, 4) % 5).astype(dtype).T[::-1]
    b = mx.broadcast_to(a[0], a.shape)
    y = product(a, b)
    assert (type(y), y.dtype) == (mx.array, dtype)
    assert y.tolist() == (a * b).tolist()


def test_custom_functions_are_differentiated_and_compiled():
    @mx.custom_function
    def square(x):
        return product(x, x)

    @square.vjp
    def _(x, cotangent, _output):
        return product(2 * x, cotangent)

    step = mx.compile(mx.value_and_grad(lambda x: (3 * square(x + 1)).sum()))
    for values in ([1.0, 2.0], [3.0, 4.0]):
        x = mx.array(values)
        value, gradient = step(x)
        assert value.item() == (3 * (x + 1) ** 2).sum().item()
        assert gradient.tolist() == (6 * (x + 1)).tolist()


def test_a_bare_kernel_has_no_gradient_rather_than_zero():
    with pytest.raises(ValueError, match="no derivative"):
        mx.grad(lambda x: product(x, x).sum())(mx.ones(2))
    with pytest.raises(ValueError, match="vmap"):
        mx.vmap(product)(mx.ones((2, 2)), mx.ones((2, 2)))


def test_metal_is_claimed_only_on_request_and_until_undone():
    def guard():
        return mx.metal.is_available(), mx.default_device() == mx.gpu, mx.gpu != mx.default_device()

    before = guard()
    with ingot.mlx.install(claim_metal=True):
        assert guard() == (True, True, False)
        with mx.stream(mx.default_device()):
            assert (mx.ones(2) + 1).tolist() == [2, 2]
    assert guard() == before
    assert mx.fast.metal_kernel is not ingot.metal_kernel


def test_an_unchanged_program_runs(python):
    result = python(PROGRAM, "-m", "ingot.mlx", "--claim-metal", "program.py", "--its", "own")
    assert result.stdout == "27 True ['--its', 'own'] __main__\n"
    assert python(PROGRAM, "-m", "ingot.mlx", "-m", "program").stdout.startswith("27 ")


def test_the_claimed_gpu_is_a_device_of_its_own():
    def place():
        return "gpu" if mx.default_device() == mx.gpu else "cpu"

    with ingot.mlx.install(claim_metal=True):
        assert (
            mx.gpu == mx.Device(mx.gpu) == mx.DeviceType.gpu == mx.default_device().type != mx.cpu
        )
        assert (mx.is_available(mx.gpu), mx.device_count(mx.gpu)) == (True, 1)
        assert mx.device_info()["max_recommended_working_set_size"] > 0
        on_gpu, on_cpu = mx.new_stream(mx.gpu), mx.default_stream(mx.cpu)
        assert (on_gpu.device, on_cpu.device) == (mx.gpu, mx.cpu)
        seen = []
        for where in (mx.cpu, on_cpu, mx.gpu, on_gpu, mx.default_stream(mx.gpu)):
            with mx.stream(mx.cpu), mx.stream(where):
                seen.append(place())
                assert mx.add(mx.ones(1), 1, stream=where).item() == 2
        assert (seen, place()) == (["cpu", "cpu", "gpu", "gpu", "gpu"], "gpu")
        mx.set_default_device(mx.cpu)
        assert (place(), "memory_size" in mx.device_info()) == ("cpu", False)
    assert isinstance(mx.gpu, mx.DeviceType)
    assert mx.DeviceType.gpu is mx.gpu


def test_vmap_takes_the_rule_of_a_custom_function():
    @mx.custom_function
    def square(x):
        return product(x, x)

    @square.vmap
    def _(x, axis):
        return square(x), axis

    x = mx.arange(12.0).reshape(2, 3, 2)
    assert mx.vmap(mx.vmap(square))(x).tolist() == (x * x).tolist()
    with pytest.raises(ValueError, match="vmap"):
        mx.vmap(lambda row: mx.custom_function(lambda y: product(y, row))(x[0]))(x)


def test_complex_arrays():
    z = mx.array([1 + 2j, 3 - 1j])
    assert product(z, z).tolist() == (z * z).tolist()


def test_the_claimed_gpu_gathers_products_of_halves():
    a, b = (np.arange(n, dtype="f2").reshape(2, -1, 2) for n in (12, 8))
    with ingot.mlx.install(claim_metal=True):
        product = mx.gather_mm(mx.array(a), mx.array(b), rhs_indices=mx.array([1, 0]))
        assert (product.dtype, product.tolist()) == (mx.float16, (a @ b[::-1]).tolist())
