"""What a module in cases/ needs to describe its cases. A device is "cpu" or "gpu"."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

Tensors = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class Peer:
    """Another library's way to do the work."""

    name: str
    # Takes the inputs by name, does whatever is not timed, and returns the call that is.
    prepare: Callable[..., Callable[[], object]]
    is_available: Callable[[str], bool] = lambda device: True


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    # The C++ half's name, and what it reads with `integer_option` and its like.
    operation: str
    options: Mapping[str, bool | int | float | str] = field(default_factory=dict)
    # Called only if the case runs, with the random generators seeded.
    inputs: Callable[[], Tensors]
    peers: Sequence[Peer]
    # Takes the inputs by name, and gives a tensor or several. They may be wider than Ingot's.
    reference: Callable[..., torch.Tensor | Sequence[torch.Tensor]]
    rtol: float = 0
    atol: float = 0
    # The least work that one call does. Give one of them.
    bytes: int = 0
    flops: int = 0
    # The least speed, as a multiple of the peer named `versus`, or else of the fastest.
    target: float | None
    versus: str | None = None
    # The least speed as a share of that of a copy which moves as many bytes.
    bandwidth_target: float | None = None


def torch_device(device: str) -> str:
    return "cuda" if device == "gpu" else "cpu"


def random(device: str, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Standard normal values."""
    return torch.randn(tuple(shape), dtype=dtype, device=torch_device(device))


def pytorch(function: Callable[..., object], name: str = "PyTorch") -> Peer:
    """`function` takes the inputs by name."""
    return Peer(name, lambda **inputs: partial(function, **inputs))


def mlx(function: Callable[..., object], name: str = "MLX") -> Peer:
    """`function` takes `mlx.core`, then the inputs by name. It runs on the CPU, if MLX is there."""

    def prepare(**inputs: torch.Tensor) -> Callable[[], object]:
        mx = importlib.import_module("mlx.core")
        mx.set_default_device(mx.cpu)
        arrays = {key: _to_mlx(mx, tensor) for key, tensor in inputs.items()}
        mx.eval(arrays)
        return lambda: mx.eval(function(mx, **arrays))

    return Peer(name, prepare, lambda device: device == "cpu" and _is_installed("mlx"))


def _is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def _to_mlx(mx: Any, tensor: torch.Tensor) -> Any:
    if tensor.dtype == torch.bfloat16:  # NumPy, which lies between the two, lacks it.
        return mx.array(tensor.float().numpy()).astype(mx.bfloat16)
    return mx.array(tensor.numpy())
