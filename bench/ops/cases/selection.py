"""Indexing and sorting."""

from collections.abc import Iterator

import torch

from harness import Case, mlx, pytorch, random, torch_device


def embedding(device: str, tokens: int, width: int) -> Case:
    vocabulary = 2 * tokens
    return Case(
        name=f"take/bfloat16/{tokens}x{width}",
        operation="take",
        inputs=lambda: {
            "x": random(device, (vocabulary, width), torch.bfloat16),
            "indices": torch.randint(vocabulary, (tokens,), device=torch_device(device)),
        },
        peers=[
            pytorch(lambda x, indices: x.index_select(0, indices)),
            mlx(lambda mx, x, indices: mx.take(x, indices, axis=0)),
        ],
        reference=lambda x, indices: x[indices],
        bytes=2 * tokens * width * torch.bfloat16.itemsize,
        target=None,
    )


def take_along_axis(device: str, rows: int, columns: int) -> Case:
    return Case(
        name=f"take_along_axis/float32/{rows}x{columns}",
        operation="take_along_axis",
        inputs=lambda: {
            "x": random(device, (rows, columns)),
            "indices": torch.randint(columns, (rows, columns), device=torch_device(device)),
        },
        peers=[
            pytorch(lambda x, indices: x.gather(-1, indices)),
            mlx(lambda mx, x, indices: mx.take_along_axis(x, indices, -1)),
        ],
        reference=lambda x, indices: x.gather(-1, indices),
        bytes=16 * rows * columns,
        target=None,
    )


def argsort(device: str, rows: int, columns: int) -> Case:
    return Case(
        name=f"argsort/float32/{rows}x{columns}",
        operation="argsort",
        inputs=lambda: {"x": random(device, (rows, columns))},
        peers=[pytorch(lambda x: x.argsort(stable=True)), mlx(lambda mx, x: mx.argsort(x))],
        reference=lambda x: x.argsort(stable=True),
        bytes=8 * rows * columns,
        target=None,
    )


def sort(device: str, count: int, target: float | None) -> Case:
    return Case(
        name=f"sort/float32/{count}",
        operation="sort",
        inputs=lambda: {"x": random(device, (count,))},
        peers=[pytorch(lambda x: x.sort()), mlx(lambda mx, x: mx.sort(x))],
        reference=lambda x: x.sort().values,
        bytes=8 * count,
        target=target,
    )


def top(device: str, count: int, rows: int, columns: int, target: float | None) -> Case:
    """Both sides find the places of the largest, and then those values in order."""
    return Case(
        name=f"top_{count}/float32/{rows}x{columns}",
        operation="top",
        options={"count": count},
        inputs=lambda: {"x": random(device, (rows, columns))},
        peers=[pytorch(lambda x: x.topk(count))],
        reference=lambda x: x.topk(count).values.flip(-1),
        bytes=4 * rows * columns,
        target=target,
    )


def cases(device: str) -> Iterator[Case]:
    scale = 16 if device == "gpu" else 1
    yield embedding(device, 512 * scale, 4096)
    yield take_along_axis(device, 512 * scale, 1024)
    yield argsort(device, 1, 150_000)
    yield argsort(device, 256 * scale, 1024)
    yield argsort(device, 65_536 * scale, 8)
    if device == "gpu":
        yield argsort(device, 1, 2**25)
        yield sort(device, 2**25, 0.9)
        yield top(device, 50, 64, 131_072, 1)
