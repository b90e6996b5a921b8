"""Calls that PyTorch captures replay as they were made, whatever has happened since."""

import gc

import numpy as np
import pytest

import ingot

SCALE = "uint i = thread_position_in_grid.x; y[i] = x[i] * gain;"
PICK = """kernel void pick(device float* y, constant float* table,
                           uint i [[thread_position_in_grid]]) { y[i] = table[700]; }"""


def scaled(x, gain):
    (y,) = ingot.metal_kernel("scale", ["x", "gain"], ["y"], SCALE)(
        inputs=[x, gain],
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
        grid=(64, 1, 1),
        threadgroup=(64, 1, 1),
    )
    return y


def picked(torch, x, value):
    ingot.compile_shader(PICK).pick(y := torch.empty_like(x), [value] * 800)
    return y


def operated(torch, x, value, compiles=False):
    def work(stream, x):
        square = ingot.array(stream, np.eye(8) * value) @ x
        return ingot.sum(stream, ingot.expand_dims(stream, square, 0), 0)

    stream = ingot.Device.gpu().adopt_stream(torch.cuda.current_stream().cuda_stream)
    function = ingot.compile(stream, work) if compiles else work
    return torch.from_dlpack(function(stream, ingot.from_dlpack(stream, x))).clone()


CALLS = {
    "a scalar": lambda torch, x, value: scaled(x, value),
    "a view that is copied": lambda torch, x, value: scaled((x * value).T, 1),
    "a long list and a dropped library": picked,
    "operations": operated,
    "a compiled function": lambda *arguments: operated(*arguments, compiles=True),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("warms_up", [False, True])
def test_a_graph_owns_what_it_reads(torch, cuda, name, warms_up):
    call, x = CALLS[name], torch.ones(8, 8, device="cuda")
    if warms_up:
        call(torch, x, 1.0)
    gc.collect()
    before = cuda.memory_stats().active
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = call(torch, x, 3.0)
    for other in range(10):
        call(torch, x, 100.0 + other)
    cuda.clear_cache()
    graph.replay()
    assert y.tolist() == [[3] * 8] * 8
    del graph
    for _ in range(1000):  # The driver reports a graph's end from a thread of its own.
        torch.cuda._sleep(1_000_000)
        torch.cuda.synchronize()
        if cuda.memory_stats().active <= before:
            break
    assert cuda.memory_stats().active <= before


def test_an_array_on_the_cpu_is_refused_and_the_capture_goes_on(torch, cuda):
    x = torch.ones(64, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        with pytest.raises(ingot.ArgumentError, match="CUDA graph"):
            scaled(x, np.array(2, "f4"))
        y = scaled(x, 2)
    graph.replay()
    assert y.tolist() == [2] * 64
