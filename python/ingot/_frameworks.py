"""What `metal_kernel` has to know of the libraries whose arrays it takes and returns."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ._core import Array, Device, DType
from .errors import make_error

Spec = tuple[Sequence[int], DType]
Launch = Callable[[Sequence[Any]], list[Any]]


# Typed, since the dtypes of different libraries cannot all be compared with each other.
@functools.lru_cache(maxsize=None, typed=True)
def to_dtype(dtype: Any) -> DType:
    """Takes Ingot's, MLX's, PyTorch's or NumPy's."""
    if isinstance(dtype, DType):
        return dtype
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).rpartition(".")[2]
    try:
        return DType["bool_" if name == "bool" else name]
    except KeyError:
        raise make_error("unsupported_dtype", f"Ingot has no dtype for {dtype!r}") from None


class Framework:
    """Ingot's own arrays, and the base for the others."""

    is_foreign = False
    device: ClassVar[Device | None] = None
    """Where kernels run, if not where their arrays are."""

    def run(self, launch: Launch, inputs: Sequence[Any]) -> list[Any]:
        return launch(inputs)

    def allocate(self, specs: Sequence[Spec], inputs: Sequence[Any]) -> list[Any]:
        """The outputs, or nothing if Ingot is to allocate them."""
        return []

    def adopt(self, output: Array) -> Any:
        return output


class Dlpack(Framework):
    """Any library with a `from_dlpack`, such as NumPy or CuPy."""

    is_foreign = True

    def __init__(self, module: Any) -> None:
        self.module = module

    def adopt(self, output: Array) -> Any:
        if output.dtype is DType.bfloat16 and self.module is np:
            raise make_error("unsupported_dtype", "NumPy has no bfloat16 to return")
        return self.module.from_dlpack(output)


class Torch(Dlpack):
    def allocate(self, specs: Sequence[Spec], inputs: Sequence[Any]) -> list[Any]:
        # PyTorch's own memory is reused in its stream's order, also within a CUDA graph.
        torch = self.module
        device = next((x.device for x in inputs if getattr(x, "is_cuda", False)), None)
        if device is None:
            return []
        return [
            torch.empty(shape, dtype=getattr(torch, dtype.name.rstrip("_")), device=device)
            for shape, dtype in specs
        ]


class Mlx(Dlpack):
    def run(self, launch: Launch, inputs: Sequence[Any]) -> list[Any]:
        mx = self.module

        def evaluate(*values: Any) -> list[Any]:
            try:
                mx.eval(values)
            except ValueError as error:
                if "function transformations" not in str(error):
                    raise
                message = (
                    "a kernel needs its inputs' values, which mx.vmap and mx.compile withhold; "
                    "ingot.mlx.install() makes compiled functions run as they are written"
                )
                raise make_error("invalid_trace", message) from error
            return launch(values)

        # MLX would otherwise take the results for constants, and their gradient for zero.
        function = mx.custom_function(evaluate)
        function.vjp(_refuse_derivative)
        function.jvp(_refuse_derivative)
        return list(function(*inputs))


def _refuse_derivative(*_: Any) -> None:
    message = "a Metal kernel has no derivative; give it one with mx.custom_function"
    raise make_error("invalid_operation", message)


@functools.cache
def _framework_of(kind: Any) -> Framework | None:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    if "ingot" in packages:
        return Framework()
    if "mlx" in packages:
        return Mlx(sys.modules["mlx.core"])
    if "torch" in packages:
        return Torch(sys.modules["torch"])
    modules = (sys.modules.get(package) for package in packages)
    return next((Dlpack(module) for module in modules if hasattr(module, "from_dlpack")), None)


def choose_framework(arrays: Sequence[Any], dtypes: Sequence[Any]) -> Framework:
    """That of the first array, or else of the first dtype, or else NumPy."""
    for value in (*arrays, *dtypes):
        if framework := _framework_of(value.__class__):
            return framework
    return Dlpack(np)
