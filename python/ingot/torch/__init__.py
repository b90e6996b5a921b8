"""Gives PyTorch an `mps` device, on the CPU or a CUDA GPU, whose shaders run through Ingot.

`python -m ingot.torch program.py` does so for a program that is left as it is.
"""

import contextlib

from .._core import Device
from .._programs import Patches
from ..errors import make_error

_patches = Patches()


def install(*, device: Device | str | None = None) -> contextlib.AbstractContextManager[None]:
    """Makes `device="mps"`, `torch.mps` and `torch.backends.mps` work as on a Mac.

    The tensors lie on `device`, by default the best one that this build of PyTorch can use. Using
    the result in a `with` undoes it all.
    """
    # Importing `ingot` must not import PyTorch, which takes seconds.
    import torch

    from ._mps import claim_mps
    from ._tensors import Placement

    chosen = Device.from_name(device) if isinstance(device, str) else device
    uninstall()
    if chosen is None:
        chosen = Device.best()
        chosen = chosen if chosen.kind == "cpu" or torch.cuda.is_available() else Device.cpu()
    if chosen.kind == "gpu" and not torch.cuda.is_available():
        raise make_error("device_unavailable", "this build of PyTorch cannot use a CUDA GPU")
    placement = Placement(chosen)
    placement.install(_patches)
    claim_mps(_patches, placement)
    return _patches.undone_at_exit()


def uninstall() -> None:
    """Undoes `install`. Tensors that were made meanwhile show the device that they lie on."""
    _patches.close()
