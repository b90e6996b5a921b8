"""Activations times transposed 4-bit weights, in the shapes of a large and a small model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from harness import Case, Peer, Tensors, mlx, random, torch_device

BITS = 4
GROUP = 64
SMALL_MODEL = [(960, 576), (576, 576), (3072, 576), (576, 1536), (49152, 576)]


def make_inputs(device: str, rows: int, columns: int, depth: int) -> Tensors:
    shape = (columns, depth * BITS // 8)
    codes = torch.randint(256, shape, dtype=torch.uint8, device=torch_device(device))
    scales = random(device, (columns, depth // GROUP), torch.bfloat16) / (4 * depth**0.5)
    return {
        "x": random(device, (rows, depth), torch.bfloat16),
        "weights": codes.view(torch.uint32),
        "scales": scales,
        "biases": -7.5 * scales,
    }


def unpack(weights: torch.Tensor) -> torch.Tensor:
    pairs = weights.view(torch.uint8)
    return torch.stack([pairs & 15, pairs >> 4], dim=-1).flatten(-2)


def dequantize(weights: torch.Tensor, scales: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
    codes = unpack(weights).unflatten(-1, (-1, GROUP)).float()
    return codes.mul_(scales[..., None]).add_(biases[..., None]).flatten(-2)


def reference(x: torch.Tensor, **parts: torch.Tensor) -> torch.Tensor:
    return x.float() @ dequantize(**parts).T


def prepare_dense(x: torch.Tensor, **parts: torch.Tensor) -> Callable[[], object]:
    return partial(torch.matmul, x, dequantize(**parts).to(x.dtype).T)


def prepare_pytorch(
    x: torch.Tensor, weights: torch.Tensor, scales: torch.Tensor, biases: torch.Tensor
) -> Callable[[], object]:
    """PyTorch first repacks the codes for its kernel, and counts them from 8."""
    groups = torch.stack([scales, biases + 8 * scales], dim=-1).transpose(0, 1).contiguous()
    codes = unpack(weights)
    if not x.is_cuda:
        packed = torch._convert_weight_to_int4pack_for_cpu(codes.int(), 1)
        return partial(torch._weight_int4pack_mm_for_cpu, x, packed, GROUP, groups)
    inner_tiles = next(tiles for tiles in (8, 4, 2) if x.shape[1] % (16 * tiles) == 0)
    packed = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], inner_tiles)
    return partial(torch._weight_int4pack_mm, x, packed, GROUP, groups)


def mlx_product(mx: Any, x: Any, weights: Any, scales: Any, biases: Any) -> Any:
    return mx.quantized_matmul(x, weights, scales, biases, group_size=GROUP, bits=BITS)


def many_rows(rows: int, columns: int, depth: int, target: float | None) -> Case:
    return Case(
        name=f"quantized_matmul/{BITS}-bit/{rows}x{columns}x{depth}",
        operation="quantized_matmul",
        options={"bits": BITS, "group_size": GROUP, "transpose": True},
        inputs=partial(make_inputs, "gpu", rows, columns, depth),
        peers=[Peer("cuBLAS in bfloat16", prepare_dense)],
        reference=reference,
        rtol=1e-2,
        atol=2e-2,
        flops=2 * rows * columns * depth,
        target=target,
    )


def experts(rows: int, count: int, side: int) -> Case:
    """Each row picks an expert at random. The peer gives every expert the same number of rows."""

    def inputs() -> Tensors:
        flat = make_inputs("gpu", rows, count * side, side)
        tensors = {
            name: x.unflatten(0, (rows if name == "x" else count, -1)) for name, x in flat.items()
        }
        return tensors | {"indices": torch.randint(count, (rows,), device="cuda").sort().values}

    def prepare(
        x: torch.Tensor, indices: torch.Tensor, **parts: torch.Tensor
    ) -> Callable[[], object]:
        return partial(torch.bmm, x.view(count, -1, side), dequantize(**parts).to(x.dtype).mT)

    def gathered(x: torch.Tensor, indices: torch.Tensor, **parts: torch.Tensor) -> torch.Tensor:
        return torch.cat([x[indices == i].float() @ w.T for i, w in enumerate(dequantize(**parts))])

    return Case(
        name=f"gather_qmm/{BITS}-bit/{rows}x{count}x{side}x{side}",
        operation="gather_qmm",
        options={"bits": BITS, "group_size": GROUP, "transpose": True},
        inputs=inputs,
        peers=[Peer("bmm in bfloat16", prepare)],
        reference=gathered,
        rtol=1e-2,
        atol=2e-2,
        flops=2 * rows * side * side,
        target=0.6,
    )


def cases(device: str) -> Iterator[Case]:
    on_gpu = device == "gpu"
    if on_gpu:
        yield from (many_rows(rows, 14336, 4096, 1) for rows in (64, 128, 256, 512))
        yield many_rows(200, 11008, 4096, None)
        yield experts(8192, 32, 2048)
    large = (28672, 8192) if on_gpu else (4096, 4096)
    shapes = [(1, *shape) for shape in [large, *SMALL_MODEL]]
    shapes += [(rows, *large) for rows in ((8, 32) if on_gpu else (4,))]
    for rows, columns, depth in shapes:
        yield Case(
            name=f"quantized_matmul/{BITS}-bit/{rows}x{columns}x{depth}",
            operation="quantized_matmul",
            options={"bits": BITS, "group_size": GROUP, "transpose": True},
            inputs=partial(make_inputs, device, rows, columns, depth),
            peers=[Peer("PyTorch", prepare_pytorch), mlx(mlx_product)],
            reference=reference,
            rtol=1e-2,
            atol=2e-2,
            bytes=columns * (depth * BITS // 8 + depth // GROUP * 2 * torch.bfloat16.itemsize),
            target=None if rows > 1 else 1 if on_gpu else 10,
            versus="PyTorch" if on_gpu else "MLX",
            bandwidth_target=0.7 if on_gpu and (rows, columns, depth) == (1, *large) else None,
        )
