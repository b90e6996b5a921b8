"""Programs for PyTorch's `mps` device, unchanged."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ingot

torch = pytest.importorskip("torch")

TWICE = """kernel void twice(device float* y, device const float* x,
                             uint i [[thread_position_in_grid]]) { y[i] = 2 * x[i]; }"""


@pytest.fixture(autouse=True)
def installed(ingot_device, place):
    with ingot.torch.install(device=ingot_device):
        yield


def twice(x):
    assert (x.device.type, x.is_mps, x.is_cuda, x.is_cpu) == ("mps", True, False, False)
    torch.mps.compile_shader(TWICE).twice(y := torch.empty_like(x), x.contiguous())
    return y


def test_the_device_is_claimed_until_that_is_undone():
    assert (torch.backends.mps.is_available(), torch.cuda.is_available()) == (True, False)
    x = torch.ones(1, device="mps")
    assert repr(x) == "tensor([1.], device='mps:0')"
    ingot.torch.uninstall()
    assert (torch.backends.mps.is_available(), x.is_mps) == (False, False)


@pytest.mark.parametrize(
    "expression",
    [
        "torch.ones(2, device=torch.device('mps:0'))",
        "torch.as_tensor(n, device='mps')",
        "cpu.to('mps')",
        "cpu.half().to('mps', torch.float32, False, True)",
        "cpu.to(dtype=torch.float32, device='mps')",
        "cpu.to(x)",
        "cpu.type_as(x)",
        "torch.ones_like(cpu, device='mps')",
        "x.new_ones(2)",
        "torch.cat([x, x]).max(0).values.expand(2) * 1",
        "torch.nn.functional.relu(x)",
        "torch.nn.Parameter(x).detach()",
        "copy.deepcopy(x)",
        "torch.nn.LayerNorm(2).to('mps').weight.data",
        "torch.rand(2, device='mps', generator=torch.Generator('mps')).ceil()",
    ],
)
def test_tensors_get_to_mps_and_share_no_memory_with_the_cpu(expression):
    n = np.ones(2, "f4")
    cpu, x = torch.from_numpy(n), torch.ones(2, device="mps")
    y = eval(expression, {"torch": torch, "copy": copy, "n": n, "cpu": cpu, "x": x})
    assert twice(y).tolist() == [2, 2]
    y.zero_()
    assert (cpu.device.type, n.tolist()) == ("cpu", [1, 1])


def test_tensors_come_back_as_copies():
    x = torch.ones(2, device="mps")
    back = [x.cpu(), x.to("cpu"), torch.empty(2).copy_(x), torch.ones_like(x, device="cpu")]
    x.zero_()
    assert [(each.device.type, each.numpy().tolist()) for each in back] == [("cpu", [1, 1])] * 4


def test_what_a_mac_refuses_is_refused():
    x = torch.ones(2, device="mps")
    for refused in (x.numpy, x.double, lambda: torch.ones(1, dtype=torch.float64).to("mps")):
        with pytest.raises(TypeError, match=r"(?i)can(no|')t convert"):
            refused()
    with pytest.raises(SyntaxError, match="error"):
        torch.mps.compile_shader("not Metal")
    library = torch.mps.compile_shader(TWICE)
    for refused in (
        lambda: library.twice(x, x.cpu()),
        lambda: library.thrice,
        lambda: library.twice(1),
    ):
        with pytest.raises(RuntimeError):
            refused()
    with pytest.raises(ValueError, match="1024"):
        library.twice(x, x, group_size=2000)


def test_a_kernels_report_is_raised_by_the_next_wait():
    kernel = torch.mps.compile_shader("""#include <c10/metal/error.h>
        kernel void k(device float* x, device c10::metal::ErrorMessages* errors) {
          TORCH_REPORT_ERROR(errors, "no good");
        }""").k
    kernel(torch.ones(1, device="mps"), error_buf_idx=1)
    with pytest.raises(RuntimeError, match="no good"):
        torch.mps.synchronize()
    torch.mps.synchronize()


def test_a_model_with_a_custom_function_trains_as_on_the_cpu():
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return twice(x)

        @staticmethod
        def backward(_, gradient):
            return twice(gradient) + torch.zeros(1, device="mps")

    def train(model, device, middle):
        optimizer = torch.optim.Adam(model.to(device).parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            middle(model(torch.ones(5, 3, device=device))).square().sum().backward()
            optimizer.step()
        assert model.weight.grad.device.type == device
        return model.weight.detach().cpu()

    model = torch.nn.Linear(3, 2)
    expected = train(copy.deepcopy(model), "cpu", lambda x: 2 * x)
    torch.testing.assert_close(train(model, "mps", Twice.apply), expected)


def test_threads_defaults_autocast_files_and_timing():
    with ThreadPoolExecutor() as pool:
        x = pool.submit(lambda: twice(torch.ones(2, device="mps"))).result()
    with torch.device("mps"):
        assert twice(torch.ones(1)).item() == 2
    with torch.autocast("mps"):
        assert (x[None] @ x[:, None]).dtype == torch.float16
    torch.save(x, file := io.BytesIO())
    assert twice(torch.load(io.BytesIO(file.getvalue()))).tolist() == [4, 4]
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu").is_cpu
    start, end = torch.mps.Event(enable_timing=True), torch.mps.Event(enable_timing=True)
    before = torch.mps.current_allocated_memory()
    start.record()
    held = torch.ones(1 << 20, device="mps")
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0
    assert torch.mps.current_allocated_memory() - before >= held.nbytes


def test_a_kernel_tells_its_threadgroup_memory():
    kernel = torch.mps.compile_shader("""#include <metal_stdlib>
        kernel void k(device int* x, uint i [[thread_index_in_threadgroup]]) {
          threadgroup int shared[64];
          shared[x[i]] = i;
          metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
          x[i] = shared[x[i + 1]];
        }""").k
    assert kernel.static_thread_group_memory_length == 256


def test_an_unchanged_program_runs(python, ingot_device):
    program = f"""
        import torch
        x = torch.arange(3.0, device="mps" if torch.backends.mps.is_available() else "cpu")
        torch.mps.compile_shader({TWICE!r}).twice(x, x)
        print(x.cpu())
    """
    result = python(program, "-m", "ingot.torch", "--device", ingot_device.name, "program.py")
    assert result.stdout == "tensor([0., 2., 4.])\n"


def test_an_optimizer_may_import_dynamo_afterwards(python):
    program = """
import torch
x = torch.nn.Parameter(torch.ones(1, device="mps"))
x.sum().backward()
torch.optim.SGD([x], lr=0.25).step()
print(x.item(), x.device)
"""
    assert python(program, "-m", "ingot.torch", "program.py").stdout == "0.75 mps:0\n"
