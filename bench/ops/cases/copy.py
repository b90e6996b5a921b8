"""The bandwidth of a copy within the device, which no other operation can much exceed."""

from collections.abc import Iterator

import torch

from harness import Case, mlx, pytorch, random


def cases(device: str) -> Iterator[Case]:
    rows, columns = (16384, 4096) if device == "gpu" else (2048, 4096)
    yield Case(
        name=f"copy/bfloat16/{rows}x{columns}",
        operation="copy",
        inputs=lambda: {"x": random(device, (rows, columns), torch.bfloat16)},
        # MLX shares memory where it can, so its nearest thing to a copy is a negation.
        peers=[pytorch(lambda x: x.clone()), mlx(lambda mx, x: mx.negative(x))],
        reference=lambda x: x,
        bytes=2 * rows * columns * torch.bfloat16.itemsize,
        target=None,
    )
