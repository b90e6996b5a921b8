"""What Ingot raises. Each class is also the built-in exception that a caller would expect."""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any

from ._core import Finding

__all__ = [
    "ArgumentError",
    "CompileError",
    "CompileWarning",
    "DeviceError",
    "Error",
    "FileError",
    "FormatError",
    "GradientWarning",
    "NotFoundError",
    "OutOfMemoryError",
    "ReadOnlyError",
    "SanitizerError",
]


class Error(Exception):
    """The base of them all. `kind` is the name of the C++ `ErrorKind`."""

    def __init__(self, message: str, kind: str = "internal") -> None:
        super().__init__(message)
        self.kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.kind)


class ArgumentError(Error, ValueError):
    """A call was refused. Nothing was enqueued, and the stream stays usable."""


class ReadOnlyError(ArgumentError, BufferError):
    """The call would write memory that another library lent for reading."""


class NotFoundError(Error, LookupError):
    """There is no kernel or tensor of that name."""


class CompileError(Error, RuntimeError):
    """The kernel's source is wrong, or the compiler failed."""


class FormatError(Error, ValueError):
    """A precompiled library or a tensor file is damaged, or too new."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class DeviceError(Error, RuntimeError):
    """A device is missing, or it or a kernel has failed."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is full."""


class SanitizerError(Error):
    """A kernel made a bad access or raced. The stream stays usable."""

    findings: Sequence[Finding] = ()


class CompileWarning(UserWarning):
    """What the compiler says of a kernel's source that it takes."""


class GradientWarning(UserWarning):
    """A kernel read a tensor that requires a gradient, and autograd does not know of it."""


def warn(category: type[Warning], message: str) -> None:
    """Points at the nearest caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "ingot":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


_CLASSES: dict[str, type[Error]] = {
    "compile_error": CompileError,
    "compiler_failure": CompileError,
    "device_failure": DeviceError,
    "device_unavailable": DeviceError,
    "internal": Error,
    "invalid_library": FormatError,
    "invalid_tensor_file": FormatError,
    "io": FileError,
    "out_of_memory": OutOfMemoryError,
    "read_only": ReadOnlyError,
    "sanitizer_finding": SanitizerError,
    "unknown_function": NotFoundError,
    "unknown_tensor": NotFoundError,
    "unsupported_version": FormatError,
}


def make_error(kind: str, message: str, findings: Sequence[Finding] = ()) -> Error:
    """The exception for one of the C++ API's kinds."""
    error = _CLASSES.get(kind, ArgumentError)(message, kind)
    if isinstance(error, SanitizerError):
        error.findings = findings
    return error
