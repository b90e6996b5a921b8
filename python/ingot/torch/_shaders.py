"""`torch.mps.compile_shader`, with the exceptions that PyTorch raises on a Mac."""

from collections.abc import Callable
from typing import Any

import torch

from .._core import ShaderKernel
from .._shader import ShaderLibrary, load_shader
from ..errors import ArgumentError, CompileError, DeviceError, NotFoundError
from ._tensors import Placement, tensors_in


class _ShaderSyntaxError(CompileError, SyntaxError):
    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message, kind)
        self.msg = message


class _UnknownKernelError(NotFoundError, AttributeError, RuntimeError):
    pass


class _RefusedCallError(ArgumentError, RuntimeError):
    """PyTorch raises a `ValueError` for a bad geometry, and a `RuntimeError` for the rest."""


class _Kernel:
    def __init__(self, kernel: ShaderKernel, placement: Placement) -> None:
        self._kernel = kernel
        self._placement = placement
        self.max_threads_per_threadgroup = kernel.max_threads_per_threadgroup
        self.thread_execution_width = kernel.thread_execution_width

    @property
    def static_thread_group_memory_length(self) -> int:
        return self._kernel.function.static_threadgroup_bytes(self._placement.device)

    def __call__(self, *arguments: Any, **options: Any) -> None:
        with torch._C.DisableTorchFunction():
            for tensor in tensors_in(arguments):
                if tensor.ndim != 0 and not self._placement.holds(tensor):
                    raise _RefusedCallError("Passed CPU tensor to MPS op", "device_mismatch")
            try:
                self._kernel(*arguments, **options)
            except ArgumentError as error:
                raise _RefusedCallError(str(error), error.kind) from None
            except DeviceError as error:
                if options.get("error_buf_idx") is None:
                    raise
                reported = getattr(torch, "AcceleratorError", RuntimeError)(str(error))
                self._placement.kernel_error = self._placement.kernel_error or reported


class _Library:
    def __init__(self, kernels: ShaderLibrary, placement: Placement) -> None:
        self.__kernels = kernels
        self.__placement = placement

    def __getattr__(self, name: str) -> _Kernel:
        if name.startswith(("__", "_Library")):
            raise AttributeError(name)
        try:
            kernel = _Kernel(getattr(self.__kernels, name), self.__placement)
        except NotFoundError as error:
            raise _UnknownKernelError(str(error), error.kind) from None
        setattr(self, name, kernel)
        return kernel

    def __dir__(self) -> list[str]:
        return dir(self.__kernels)


def shader_compiler(placement: Placement) -> Callable[[str], _Library]:
    def compile_shader(source: str) -> _Library:
        try:
            # Apple's compiler takes an empty source, and checks every kernel at once.
            library = load_shader(source or "\n")
            library.check()
        except CompileError as error:
            raise _ShaderSyntaxError(str(error), error.kind) from None
        return _Library(ShaderLibrary(library), placement)

    return compile_shader
