"""Convolutions as in a state-space layer (depthwise) and a speech encoder (dense)."""

from collections.abc import Callable, Iterator

import torch

from harness import Case, Peer, mlx, random


def conv1d(device: str, kind: str, length: int, channels: int, taps: int) -> Case:
    dtype = torch.bfloat16 if device == "gpu" else torch.float32
    groups = channels if kind == "depthwise" else 1
    options = {"padding": taps // 2, "groups": groups}
    terms = taps * channels // groups

    def prepare(x: torch.Tensor, weight: torch.Tensor) -> Callable[[], torch.Tensor]:
        """PyTorch has channels before positions, and is given that layout for free."""
        x, weight = x.mT.contiguous(), weight.mT.contiguous()
        return lambda: torch.nn.functional.conv1d(x, weight, **options)

    return Case(
        name=f"conv1d/{kind}/{length}x{channels}x{taps}",
        operation="conv1d",
        options=options,
        inputs=lambda: {
            "x": random(device, (1, length, channels), dtype),
            "weight": random(device, (channels, taps, channels // groups), dtype) / terms**0.5,
        },
        peers=[
            Peer("PyTorch", prepare),
            mlx(lambda mx, x, weight: mx.conv1d(x, weight, **options)),
        ],
        reference=lambda x, weight: prepare(x.float(), weight.float())().mT,
        rtol=torch.finfo(dtype).eps,
        atol=1e-3,
        bytes=2 * length * channels * dtype.itemsize if groups > 1 else 0,
        flops=2 * length * channels * terms if groups == 1 else 0,
        target=None,
    )


def cases(device: str) -> Iterator[Case]:
    on_gpu = device == "gpu"
    yield conv1d(device, "depthwise", 8192 if on_gpu else 512, 4096, 4)
    yield conv1d(device, "dense", 3000 if on_gpu else 1000, 1280 if on_gpu else 384, 3)
