"""Whole Metal libraries, called as PyTorch calls them."""

import os
from collections.abc import Sequence
from typing import Literal

from ._core import Library, ShaderKernel
from ._vendor import package_folders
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


def load_shader(
    source: str,
    include_directories: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    math: Literal["fast", "relaxed", "safe"] = "safe",
) -> Library:
    directories = [*include_directories, *(path / "include" for path in package_folders("torch"))]
    return Library.from_source(source, include_directories=directories, defines=defines, math=math)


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
    return ShaderLibrary(load_shader(source, include_directories, defines, math))
