"""Whole Metal libraries, called as PyTorch calls them."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ._core import Library, ShaderKernel
from .errors import NotFoundError


class _UnknownKernelError(NotFoundError, AttributeError):
    pass


class ShaderLibrary:
    """Has each kernel of a library as an attribute."""

    def __init__(self, library: Library) -> None:
        self.__library = library

    def __getattr__(self, name: str) -> ShaderKernel:
        if name.startswith(("__", "_ShaderLibrary")):
            raise AttributeError(name)
        try:
            kernel = ShaderKernel(self.__library.function(name))
        except NotFoundError as error:
            raise _UnknownKernelError(str(error), error.kind) from None
        setattr(self, name, kernel)
        return kernel

    def __dir__(self) -> list[str]:
        return self.__library.kernel_names


def _pytorch_headers() -> list[Path]:
    """Finds them without importing PyTorch, which takes seconds."""
    torch = importlib.util.find_spec("torch")
    folders = torch.submodule_search_locations if torch else None
    return [Path(folder) / "include" for folder in folders or ()]


def compile_shader(
    source: str,
    *,
    include_directories: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    math: Literal["fast", "relaxed", "safe"] = "safe",
) -> ShaderLibrary:
    """As `torch.mps.compile_shader`, for CPU and CUDA tensors and any other DLPack arrays.

    The source may include PyTorch's `c10/metal` headers if PyTorch is installed.
    """
    directories = [*include_directories, *_pytorch_headers()]
    return ShaderLibrary(
        Library.from_source(source, include_directories=directories, defines=defines, math=math)
    )
