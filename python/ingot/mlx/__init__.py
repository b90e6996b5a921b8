"""Makes MLX run its custom Metal kernels through Ingot.

`python -m ingot.mlx program.py` does so for a program that is left as it is.
"""

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import Any

from .._core import Device
from .._frameworks import Mlx
from .._metal_kernel import metal_kernel

_patches = contextlib.ExitStack()


def _replace(owner: object, name: str, value: object) -> None:
    _patches.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _claim_metal(mx: Any) -> None:
    class SeemingGpu(mx.Device):  # type: ignore[misc]
        """Compares as the GPU, while MLX's own code takes it for the device that it is."""

        type = mx.gpu

        def __eq__(self, other: object) -> bool:
            return isinstance(other, SeemingGpu) or bool(mx.Device(mx.gpu) == other)

        def __ne__(self, other: object) -> bool:
            return not self == other

        def __hash__(self) -> int:
            return hash(mx.gpu)

    default_device, equals = mx.default_device, mx.DeviceType.__eq__
    _replace(
        mx.DeviceType,
        "__eq__",
        lambda kind, other: other == kind if isinstance(other, SeemingGpu) else equals(kind, other),
    )
    _replace(mx, "default_device", lambda: SeemingGpu(default_device().type))
    _replace(mx.metal, "is_available", lambda: True)


@contextlib.contextmanager
def _undone_at_exit() -> Iterator[None]:
    try:
        yield
    finally:
        uninstall()


def install(
    *, claim_metal: bool = False, device: Device | str | None = None
) -> contextlib.AbstractContextManager[None]:
    """Puts `ingot.metal_kernel` in the place of `mx.fast.metal_kernel`.

    Call it before importing code that makes kernels. A kernel runs when it is called, so this also
    makes `mx.compile` leave functions as they are. Using the result in a `with` undoes it all.

    With `claim_metal`, `mx.metal.is_available()` is true and `mx.default_device()` equals `mx.gpu`,
    which is what libraries ask before they use their kernels. With a `device`, kernels run there,
    on copies of their arrays.
    """
    mx = importlib.import_module("mlx.core")
    chosen = Device.from_name(device) if isinstance(device, str) else device
    uninstall()
    _replace(mx.fast, "metal_kernel", metal_kernel)
    _replace(Mlx, "device", chosen)
    mx.disable_compile()
    if "MLX_DISABLE_COMPILE" not in os.environ:
        _patches.callback(mx.enable_compile)
    _replace(mx, "enable_compile", lambda: None)
    if claim_metal:
        _claim_metal(mx)
    return _undone_at_exit()


def uninstall() -> None:
    """Undoes `install`. Kernels that were made meanwhile keep working."""
    _patches.close()
