"""Times the ways to launch a tiny kernel from Python, beside CuPy's RawKernel on a GPU."""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

import ingot

THREADS = 32
BATCH = 256
ROUNDS = 101
SOURCE = "kernel void add(device int* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }"
PEER = "CuPy's RawKernel"


@dataclass
class Way:
    launch: Callable[[], object]
    read: Callable[[], Any]
    """Waits, and gives the counters that each launch increments."""
    target: float | None = None
    """The most that it may take, over the peer."""


def prepared_ways(stream: ingot.Stream) -> dict[str, Way]:
    add = ingot.Library.from_source(SOURCE).function("add")
    x, y, z = (ingot.zeros(stream, THREADS, ingot.int32) for _ in range(3))
    dispatch = ingot.Dispatch(threads=THREADS, threadgroup=THREADS)
    fixed = add.prepare(stream.device, dispatch.buffer(0, x))
    rebound = add.prepare(stream.device, dispatch)
    aliasing = add.prepare_aliasing(
        stream.device, ingot.AliasingDispatch([0], grid=THREADS, threadgroup=THREADS), 1
    )

    def bind_and_launch() -> None:
        rebound.bindings.buffer(0, y)
        rebound.dispatch(stream)

    return {
        "PreparedDispatch": Way(lambda: fixed.dispatch(stream), x.tolist, 1),
        "PreparedDispatch, binding its array": Way(bind_and_launch, y.tolist, 1),
        "PreparedAliasing": Way(lambda: aliasing.dispatch(stream, [z]), z.tolist, 1),
    }


def tensor_ways(place: str) -> dict[str, Way]:
    shader = ingot.compile_shader(SOURCE)
    x, y, z = (torch.zeros(THREADS, dtype=torch.int32, device=place) for _ in range(3))
    kernel = ingot.metal_kernel(
        "add", ["x"], ["y"], "uint i = thread_position_in_grid.x; y[i] = x[i] + 1;"
    )
    size = (THREADS, 1, 1)

    def replace() -> None:
        nonlocal y
        (y,) = kernel(
            inputs=[y],
            output_shapes=[y.shape],
            output_dtypes=[y.dtype],
            grid=size,
            threadgroup=size,
        )

    return {
        "compile_shader on a tensor": Way(lambda: shader.add(x), x.tolist),
        "metal_kernel on a tensor": Way(replace, lambda: y.tolist(), 2),
        "PyTorch's add_": Way(lambda: z.add_(1), z.tolist),
    }


def cupy_way() -> Way:
    import cupy

    kernel = cupy.RawKernel(
        'extern "C" __global__ void add(int* x) { x[threadIdx.x] += 1; }', "add"
    )
    x = cupy.zeros(THREADS, cupy.int32)
    return Way(lambda: kernel((1,), (THREADS,), (x,)), x.tolist)


def time_batch(way: Way) -> float:
    """Microseconds for each launch of a batch, with the wait for them all."""
    launch = way.launch
    start = time.perf_counter()
    for _ in range(BATCH):
        launch()
    way.read()
    return (time.perf_counter() - start) / BATCH * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cpu or gpu; by default the best")
    name = parser.parse_args().device
    device = ingot.Device.from_name(name) if name else ingot.Device.best()
    is_gpu = device.kind == "gpu"
    ways = prepared_ways(device.new_stream()) | tensor_ways(
        f"cuda:{device.index}" if is_gpu else "cpu"
    )
    if is_gpu and importlib.util.find_spec("cupy"):
        ways[PEER] = cupy_way()
    else:
        print("Skipping the target, which needs a GPU and CuPy")

    for label, way in ways.items():
        time_batch(way)
        if way.read() != [BATCH] * THREADS:
            raise SystemExit(f"{label} gave a wrong result")
    rounds = [{label: time_batch(way) for label, way in ways.items()} for _ in range(ROUNDS)]
    medians = {label: statistics.median(times[label] for times in rounds) for label in ways}
    print(device.description)
    for label, median in medians.items():
        line = f"  {label:38}{median:7.2f} us"
        if PEER in medians:
            ratio = median / medians[PEER]
            line += f"{ratio:7.2f}x"
            if target := ways[label].target:
                line += f"  at most {target}x: " + ("met" if ratio <= target else "MISSED")
        print(line)


if __name__ == "__main__":
    main()
