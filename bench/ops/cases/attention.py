"""Attention and rotary embeddings."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from torch.nn.functional import scaled_dot_product_attention

from harness import Case, Peer, mlx, random, torch_device

ROPE_BASE = 10_000.0


def attention(
    device: str,
    dtype: torch.dtype,
    shape: tuple[int, int, int, int],
    *,
    groups: int,
    keys: int,
    capacity: int | None = None,
    target: float | None = None,
) -> Case:
    """`shape` is that of q. One query decodes, and more are causal.

    With a `capacity`, Ingot gets a cache of that size and a key length, and its peers a slice.
    """
    batch, heads, queries, size = shape
    causal = queries > 1

    def inputs() -> dict[str, torch.Tensor]:
        cache = (batch, groups, capacity or keys, size)
        # Larger queries make a few keys matter, so that a wrong result is not near the right one.
        tensors = {"q": 3 * random(device, shape, dtype)}
        tensors |= {name: random(device, cache, dtype) for name in "kv"}
        if capacity:
            tensors["key_length"] = torch.tensor(keys, device=torch_device(device))
        return tensors

    attend = partial(scaled_dot_product_attention, is_causal=causal, enable_gqa=groups < heads)

    def prepare(
        q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **_: object
    ) -> Callable[[], torch.Tensor]:
        return partial(attend, q, k[:, :, :keys], v[:, :, :keys])

    def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **_: object) -> torch.Tensor:
        entries = zip(q.split(1), k.split(1), v.split(1), strict=True)
        return torch.cat([prepare(*(x.float() for x in entry))() for entry in entries])

    tolerance = max(3 * torch.finfo(dtype).eps, 1e-4)
    name = f"{batch}x{heads}x{queries}x{size}/{groups}x{keys}" + (f"of{capacity}" * bool(capacity))
    return Case(
        name=f"attention/{'causal' if causal else 'decode'}/{_name(dtype)}/{name}",
        operation="attention",
        options={"causal": causal},
        inputs=inputs,
        peers=[
            Peer("PyTorch", prepare),
            mlx(
                lambda mx, q, k, v, **_: mx.fast.scaled_dot_product_attention(
                    q,
                    k[:, :, :keys],
                    v[:, :, :keys],
                    scale=size**-0.5,
                    mask="causal" if causal else None,
                )
            ),
        ],
        reference=reference,
        rtol=tolerance,
        atol=tolerance,
        flops=2 * batch * heads * queries * keys * size if causal else 0,
        bytes=0 if causal else 2 * batch * groups * keys * size * dtype.itemsize,
        target=target,
        bandwidth_target=0.85 if target and not causal else None,
    )


def attention_with(extra: str, shape: tuple[int, int, int, int], target: float | None) -> Case:
    """Causal attention with an option that no vendor library takes, beside PyTorch's without it."""
    plain = attention("gpu", torch.bfloat16, shape, groups=shape[1], keys=shape[2])
    _, heads, length, size = shape
    name = "mask" if extra == "bias" else extra

    def inputs() -> dict[str, torch.Tensor]:
        choices = {
            "key_length": torch.tensor(length, device="cuda"),
            "mask": (random("gpu", (length, length)) > -1).fill_diagonal_(True),
            "bias": random("gpu", (length, length), torch.bfloat16),
            "sinks": random("gpu", (heads,), torch.bfloat16),
        }
        return {**plain.inputs(), name: choices[extra]}

    def reference(
        q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **given: torch.Tensor
    ) -> torch.Tensor:
        result = torch.empty_like(v, dtype=torch.float32)
        hidden = torch.ones(length, length, dtype=torch.bool, device="cuda").triu(1)
        hidden |= ~given["mask"] if extra == "mask" else False
        for head in range(heads):
            logits = q[:, head].float() @ k[:, head].float().mT * size**-0.5
            logits += given["mask"] if extra == "bias" else 0
            total = logits.masked_fill_(hidden, -torch.inf).logsumexp(-1, keepdim=True)
            if extra == "sinks":
                total = total.logaddexp(given["sinks"][head].float())
            result[:, head] = (logits - total).exp() @ v[:, head].float()
        return result

    title = f"{plain.name}/{extra}"
    return replace(plain, name=title, inputs=inputs, reference=reference, target=target)


def rope(device: str, dtype: torch.dtype, shape: tuple[int, int, int, int]) -> Case:
    *_, positions, size = shape

    def prepare(x: torch.Tensor) -> Callable[[], torch.Tensor]:
        """As transformers does it, with tables that are not timed."""
        steps = torch.arange(max(positions, size), dtype=torch.float64, device=x.device)
        angles = steps[:positions].outer(ROPE_BASE ** (-steps[:size:2] / size)).repeat(1, 2)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        first, second = x.chunk(2, -1)
        return lambda: x * cos + torch.cat((-second, first), -1) * sin

    return Case(
        name=f"rope/{_name(dtype)}/{'x'.join(map(str, shape))}",
        operation="rope",
        options={"base": ROPE_BASE},
        inputs=lambda: {"x": random(device, shape, dtype)},
        peers=[
            Peer("PyTorch", prepare),
            mlx(
                lambda mx, x: mx.fast.rope(
                    x, size, traditional=False, base=ROPE_BASE, scale=1.0, offset=0
                )
            ),
        ],
        reference=lambda x: prepare(x.float())(),
        rtol=torch.finfo(dtype).eps,
        atol=1e-5,
        bytes=2 * torch.Size(shape).numel() * dtype.itemsize,
        target=None,
    )


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def cases(device: str) -> Iterator[Case]:
    bfloat16 = torch.bfloat16
    yield attention(device, bfloat16, (1, 9, 1, 64), groups=3, keys=1000, capacity=2048)
    yield attention(device, bfloat16, (1, 9, 512, 64), groups=3, keys=512)
    if device == "gpu":
        yield attention(device, bfloat16, (4, 32, 4096, 128), groups=32, keys=4096, target=0.9)
        for extra in ("key_length", "mask", "bias", "sinks"):
            yield attention_with(extra, (4, 32, 4096, 128), 0.8)
        yield attention_with("key_length", (4, 32, 4001, 128), None)
        yield attention_with("key_length", (1, 32, 16384, 64), None)
        yield attention(device, bfloat16, (32, 32, 1, 128), groups=8, keys=8192, target=0.9)
        yield attention(device, bfloat16, (16, 32, 1, 128), groups=32, keys=8192, target=0.9)
        yield rope(device, bfloat16, (4, 32, 4096, 128))
    else:
        yield attention(device, torch.float32, (1, 8, 1024, 128), groups=8, keys=1024)
        yield attention(device, torch.float32, (1, 32, 1, 128), groups=8, keys=4096)
        yield rope(device, torch.float32, (1, 32, 512, 128))
