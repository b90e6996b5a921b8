"""Makes MLX run its custom Metal kernels through Ingot.

`python -m ingot.mlx program.py` does so for a program that is left as it is.
"""

import contextlib
import importlib
import os
from typing import Any

from .._core import Device
from .._frameworks import Mlx, are_placeholders
from .._metal_kernel import metal_kernel
from .._programs import Patches
from ._claim import claim_gpu

_patches = Patches()


def _watch_vmap_rules(mx: Any) -> None:
    class custom_function(mx.custom_function):  # type: ignore[misc]
        """Tells the kernels inside when MLX needs only the shapes of their results."""

        _has_vmap_rule = False

        def vmap(self, rule: Any) -> Any:
            self._has_vmap_rule = True
            return super().vmap(rule)

        def __call__(self, *arguments: Any, **options: Any) -> Any:
            if not self._has_vmap_rule or not are_placeholders(mx, arguments):
                return super().__call__(*arguments, **options)
            token = Mlx.has_vmap_rule.set(True)
            try:
                return super().__call__(*arguments, **options)
            finally:
                Mlx.has_vmap_rule.reset(token)

    _patches.replace(mx, "custom_function", custom_function)


def install(
    *, claim_metal: bool = False, device: Device | str | None = None
) -> contextlib.AbstractContextManager[None]:
    """Puts `ingot.metal_kernel` in the place of `mx.fast.metal_kernel`.

    Call it before importing code that makes kernels. A kernel runs when it is called, so this also
    makes `mx.compile` leave functions as they are. Using the result in a `with` undoes it all.

    With `claim_metal`, MLX seems to have Metal and a GPU, which is what libraries ask before they
    use their kernels. With a `device`, kernels run there, on copies of their arrays.
    """
    mx = importlib.import_module("mlx.core")
    chosen = Device.from_name(device) if isinstance(device, str) else device
    uninstall()
    _patches.replace(mx.fast, "metal_kernel", metal_kernel)
    _patches.replace(Mlx, "device", chosen)
    _watch_vmap_rules(mx)
    mx.disable_compile()
    if "MLX_DISABLE_COMPILE" not in os.environ:
        _patches.callback(mx.enable_compile)
    _patches.replace(mx, "enable_compile", lambda: None)
    if claim_metal:
        claim_gpu(mx, _patches, chosen or Device.cpu())
    return _patches.undone_at_exit()


def uninstall() -> None:
    """Undoes `install`. Kernels that were made meanwhile keep working."""
    _patches.close()
