"""Square products, and the matrix-vector products that decode a Llama of 135M parameters."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from harness import Case, Peer, mlx, random

DECODING = [(960, 576), (576, 576), (3072, 576), (576, 1536), (49152, 576)]
# A decoder never finds its weights in the cache, so one call goes through this many bytes of them.
WEIGHT_BYTES = 128 << 20


def product(
    device: str,
    dtype: torch.dtype,
    sizes: tuple[int, int, int],
    transposed: bool,
    target: float | None = None,
) -> Case:
    m, n, k = sizes
    is_vector = m <= 4
    matrix_bytes = n * k * dtype.itemsize
    count = max(WEIGHT_BYTES // matrix_bytes, 2) if is_vector else 1

    def factors(w: Any) -> list[Any]:
        return [w[i].T if transposed else w[i] for i in range(count)]

    def prepare_pytorch(x: torch.Tensor, w: torch.Tensor) -> Callable[[], object]:
        weights = factors(w)
        return lambda: [x @ weight for weight in weights]

    peers = [Peer("PyTorch", prepare_pytorch)]
    if dtype == torch.float32:  # MLX takes minutes over a large bfloat16 product on a CPU.
        peers.append(mlx(lambda mx, x, w: [x @ weight for weight in factors(w)]))
    kind = "matvec" if is_vector else "matmul"
    return Case(
        name=f"{kind}/{str(dtype).removeprefix('torch.')}/{m}x{n}x{k}{'/t' if transposed else ''}",
        operation="matmul",
        options={"transposed": transposed},
        inputs=lambda: {
            "x": random(device, (m, k), dtype) / k**0.5,
            "w": random(device, (count, n, k) if transposed else (count, k, n), dtype),
        },
        peers=peers,
        reference=lambda x, w: [x.double() @ weight.double() for weight in factors(w)],
        rtol=torch.finfo(dtype).eps,
        atol=1e-4,
        bytes=count * matrix_bytes if is_vector else 0,
        flops=0 if is_vector else 2 * m * n * k,
        target=target,
    )


def cases(device: str) -> Iterator[Case]:
    if device == "gpu":
        for side in (4096, 8192):
            yield product(device, torch.bfloat16, (side, side, side), False, 0.95)
        yield product(device, torch.float32, (4096, 4096, 4096), False)
    else:
        for transposed in (False, True):
            yield product(device, torch.float32, (1024, 1024, 1024), transposed, 0.95)
        for sizes, transposed in [
            ((512, 512, 512), True),
            ((2048, 2048, 2048), False),
            ((250, 3001, 1500), True),
        ]:
            yield product(device, torch.bfloat16, sizes, transposed, 0.9)
    for dtype in (torch.bfloat16, torch.float32):
        for n, k in DECODING:
            yield product(device, dtype, (1, n, k), True)
        yield product(device, dtype, (1, 3072, 576), False)
