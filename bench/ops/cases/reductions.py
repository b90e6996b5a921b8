"""Norms, softmax, sums and scans: on arrays that fill the device, and on one row as in decoding."""

import math
from collections.abc import Iterator

import torch
from torch.nn import functional

from harness import Case, mlx, pytorch, random

EPS = 1e-5


def _label(operation: str, dtype: torch.dtype, shape: tuple[int, ...]) -> str:
    return f"{operation}/{str(dtype).removeprefix('torch.')}/{'x'.join(map(str, shape))}"


def _normalizations(
    device: str, dtype: torch.dtype, shape: tuple[int, int], target: float | None
) -> Iterator[Case]:
    row = shape[1:]
    bandwidth_target = 0.85 if device == "gpu" and target else None
    moved = 2 * math.prod(shape) * dtype.itemsize
    tolerance = max(2 * torch.finfo(dtype).eps, 1e-5)

    def inputs(*parameters: str) -> dict[str, torch.Tensor]:
        rows = {name: random(device, row, dtype) for name in parameters}
        return {"x": random(device, shape, dtype), **rows}

    yield Case(
        name=_label("rms_norm", dtype, shape),
        operation="rms_norm",
        options={"eps": EPS},
        inputs=lambda: inputs("weight"),
        peers=[
            pytorch(lambda x, weight: functional.rms_norm(x, row, weight, EPS)),
            mlx(lambda mx, x, weight: mx.fast.rms_norm(x, weight, EPS)),
        ],
        reference=lambda x, weight: functional.rms_norm(x.float(), row, weight.float(), EPS),
        rtol=tolerance,
        bytes=moved,
        target=target,
        bandwidth_target=bandwidth_target,
    )
    yield Case(
        name=_label("layer_norm", dtype, shape),
        operation="layer_norm",
        options={"eps": EPS},
        inputs=lambda: inputs("weight", "bias"),
        peers=[
            pytorch(lambda x, weight, bias: functional.layer_norm(x, row, weight, bias, EPS)),
            mlx(lambda mx, x, weight, bias: mx.fast.layer_norm(x, weight, bias, EPS)),
        ],
        reference=lambda x, weight, bias: functional.layer_norm(
            x.float(), row, weight.float(), bias.float(), EPS
        ),
        rtol=tolerance,
        atol=2 * tolerance,
        bytes=moved,
        target=target,
        bandwidth_target=bandwidth_target,
    )
    yield Case(
        name=_label("softmax", dtype, shape),
        operation="softmax",
        options={"axis": -1},
        inputs=inputs,
        peers=[
            pytorch(lambda x: x.softmax(-1)),
            mlx(lambda mx, x: mx.softmax(x, -1, precise=True)),
        ],
        reference=lambda x: x.float().softmax(-1),
        rtol=tolerance,
        bytes=moved,
        target=target,
        bandwidth_target=bandwidth_target,
    )


def _along_axis(
    device: str, operation: str, dtype: torch.dtype, shape: tuple[int, ...], axis: int
) -> Case:
    scans = operation == "cumulative_sum"
    spelling = "cumsum" if scans else operation
    is_exact = operation == "argmax"
    return Case(
        name=f"{_label(operation, dtype, shape)}/axis{axis}",
        operation=operation,
        options={"axis": axis},
        inputs=lambda: {"x": random(device, shape, dtype)},
        peers=[
            pytorch(lambda x: getattr(x, spelling)(axis)),
            mlx(lambda mx, x: getattr(mx, spelling)(x, axis)),
        ],
        reference=lambda x: getattr(x.double(), spelling)(axis),
        rtol=0 if is_exact else torch.finfo(dtype).eps,
        atol=0 if is_exact else 1e-5 * math.sqrt(shape[axis]),
        bytes=(2 if scans else 1) * math.prod(shape) * dtype.itemsize,
        target=None,
    )


def cases(device: str) -> Iterator[Case]:
    if device == "gpu":
        shape, dtype = (32768, 4096), torch.bfloat16
        yield from _normalizations(device, dtype, shape, 1)
    else:
        shape, dtype = (2048, 4096), torch.float32
        yield from _normalizations(device, dtype, shape, 0.95)
        yield from _normalizations(device, torch.bfloat16, shape, 0.95)
    yield from _normalizations(device, torch.bfloat16, (1, 576), None)
    whole = (math.prod(shape),)
    yield _along_axis(device, "sum", dtype, shape, 1)
    yield _along_axis(device, "sum", dtype, shape, 0)
    yield _along_axis(device, "sum", dtype, whole, 0)
    yield _along_axis(device, "argmax", torch.float32, (1, 49152), 1)
    yield _along_axis(device, "cumulative_sum", torch.float32, shape, 1)
    yield _along_axis(device, "cumulative_sum", torch.float32, whole, 0)
