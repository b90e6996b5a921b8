"""Element-wise operations, alone and as a compiled chain."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import torch
from torch.nn import functional

from harness import Case, Tensors, mlx, pytorch, random

Function = Callable[..., torch.Tensor]


def inputs(device: str, shapes: Mapping[str, tuple[int, ...]], dtype: torch.dtype) -> Tensors:
    return {name: random(device, shape, dtype) for name, shape in shapes.items()}


def in_float64(function: Function, **tensors: torch.Tensor) -> torch.Tensor:
    return function(**{name: tensor.double() for name, tensor in tensors.items()})


def cases(device: str) -> Iterator[Case]:
    shape = (8192, 4096) if device == "gpu" else (2048, 4096)
    one, two, biased = {"x": shape}, {"x": shape, "y": shape}, {"x": shape, "y": shape[1:]}
    table: list[tuple[str, Mapping[str, tuple[int, ...]], Function, Function]] = [
        ("add", two, lambda x, y: x + y, lambda mx, x, y: x + y),
        ("add/row", biased, lambda x, y: x + y, lambda mx, x, y: x + y),
        ("exp", one, lambda x: x.exp(), lambda mx, x: mx.exp(x)),
        ("tanh", one, lambda x: x.tanh(), lambda mx, x: mx.tanh(x)),
        ("silu", one, lambda x: functional.silu(x), lambda mx, x: x * mx.sigmoid(x)),
        ("gelu", one, lambda x: functional.gelu(x), lambda mx, x: x * (1 + mx.erf(x / 2**0.5)) / 2),
        ("transposed_copy", one, lambda x: x.T.contiguous(), lambda mx, x: mx.contiguous(x.T)),
        (
            "fused_chain",
            two,
            lambda x, y: functional.silu(x) * y + x,
            lambda mx, x, y: x * mx.sigmoid(x) * y + x,
        ),
    ]
    for dtype in (torch.bfloat16,) if device == "gpu" else (torch.float32, torch.bfloat16):
        for name, shapes, in_torch, in_mlx in table:
            arrays = 3 if shapes is two else 2
            yield Case(
                name=f"elementwise/{name}/{str(dtype).removeprefix('torch.')}",
                operation=name.split("/")[0],
                inputs=partial(inputs, device, shapes, dtype),
                peers=[pytorch(in_torch), mlx(in_mlx)],
                reference=partial(in_float64, in_torch),
                rtol=4 * torch.finfo(dtype).eps,
                atol=8 * torch.finfo(dtype).eps,
                bytes=arrays * shape[0] * shape[1] * dtype.itemsize,
                target=0.95 if device == "cpu" else None,
                bandwidth_target=0.85 if device == "gpu" and name == "fused_chain" else None,
            )
