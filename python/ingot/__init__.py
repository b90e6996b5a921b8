"""Runs Metal Shading Language kernels, unmodified, on CPUs and NVIDIA GPUs."""

from . import _core, _vendor
from ._core import *  # noqa: F403
from ._core import __version__ as __version__
from ._metal_kernel import MetalKernel as MetalKernel
from ._metal_kernel import metal_kernel as metal_kernel
from ._shader import ShaderLibrary as ShaderLibrary
from ._shader import compile_shader as compile_shader
from .errors import *  # noqa: F403

from . import mlx as mlx  # isort: skip
from . import torch as torch  # isort: skip

_core.prefer_vendor_libraries_in(_vendor.vendor_folders())
