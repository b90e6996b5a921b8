"""What `metal_kernel` has to know of the libraries whose arrays it takes and returns."""

import contextvars
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn

import numpy as np

from ._core import Array, Device, DType, Stream
from .errors import make_error

Launch = Callable[..., list[Any]]
"""Takes the framework, the inputs, the rest of a call's arguments, and the stream."""
Rest = tuple[Any, ...]
"""The arguments from the outputs' shapes and dtypes on."""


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


def _refuse_derivative(remedy: str, *_: Any) -> NoReturn:
    message = f"a Metal kernel has no derivative; give it one with {remedy}"
    raise make_error("invalid_operation", message)


class Framework:
    """Ingot's own arrays, and the base for the others."""

    is_foreign = False
    is_pytorch = False

    def run(self, launch: Launch, inputs: Sequence[Any], rest: Rest, stream: Any) -> list[Any]:
        if (torch := sys.modules.get("torch")) and _needs_gradient(torch, inputs):
            message = "a tensor requires a gradient, which the results cannot pass on; detach it"
            raise make_error("invalid_operation", message)
        return launch(self, inputs, *rest, stream)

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


def _needs_gradient(torch: Any, inputs: Sequence[Any]) -> bool:
    for value in inputs:
        if getattr(value, "requires_grad", False):
            return bool(torch.is_grad_enabled())
    return False


class Torch(Dlpack):
    is_pytorch = True

    def __init__(self, torch: Any) -> None:
        super().__init__(torch)
        self._forward_mode = torch.autograd.forward_ad
        refuse = functools.partial(_refuse_derivative, "torch.autograd.Function")

        class MetalKernel(torch.autograd.Function):  # type: ignore[misc]
            """Autograd would otherwise take the results for constants."""

            forward = staticmethod(lambda launch, *inputs: tuple(launch(inputs)))
            setup_context = staticmethod(lambda *_: None)
            backward = jvp = staticmethod(refuse)

        self._apply = MetalKernel.apply

    def run(self, launch: Launch, inputs: Sequence[Any], rest: Rest, stream: Any) -> list[Any]:
        if _needs_gradient(self.module, inputs) or self._forward_mode._current_level >= 0:
            return list(self._apply(lambda values: launch(self, values, *rest, stream), *inputs))
        return launch(self, inputs, *rest, stream)


def are_placeholders(mx: Any, values: Any) -> bool:
    """Evaluates the arrays among them, unless `mx.vmap` or `mx.compile` withholds their values."""
    try:
        mx.eval(values)
    except ValueError as error:
        if "function transformations" not in str(error):
            raise
        return True
    return False


class Mlx(Dlpack):
    device: ClassVar[Device | None] = None
    """Where kernels run, if not where their arrays are."""
    has_vmap_rule: ClassVar = contextvars.ContextVar("has_vmap_rule", default=False)
    """Whether `mx.vmap` traces a function that it will replace by the function's own rule."""

    def run(self, launch: Launch, inputs: Sequence[Any], rest: Rest, stream: Any) -> list[Any]:
        mx = self.module
        place = stream if isinstance(stream, Stream) else self.device

        def evaluate(*values: Any) -> list[Any]:
            if not are_placeholders(mx, values):
                return Framework.run(self, launch, values, rest, place)
            if not self.has_vmap_rule.get():
                message = (
                    "a kernel needs its inputs' values, which mx.vmap and mx.compile withhold. "
                    "After ingot.mlx.install(), compiled functions run as they are written, and "
                    "mx.vmap takes the rule of an mx.custom_function around the kernel"
                )
                raise make_error("invalid_trace", message)
            return [mx.zeros(shape, dtype) for shape, dtype in zip(*rest[:2], strict=True)]

        # MLX would otherwise take the results for constants, and their gradient for zero.
        function = mx.custom_function(evaluate)
        function.vjp(functools.partial(_refuse_derivative, "mx.custom_function"))
        function.jvp(functools.partial(_refuse_derivative, "mx.custom_function"))
        return list(function(*inputs))


@functools.cache
def _framework_of(kind: Any) -> Framework | None:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    if "ingot" in packages:
        return Framework()
    if "mlx" in packages:
        return Mlx(sys.modules["mlx.core"])
    if "torch" in packages:
        return Torch(sys.modules["torch"])
    if issubclass(kind, np.generic):
        return None
    modules = (sys.modules.get(package) for package in packages)
    return next((Dlpack(module) for module in modules if hasattr(module, "from_dlpack")), None)


def choose_framework(inputs: Sequence[Any], dtypes: Sequence[Any]) -> Framework:
    """That of the first array, or else of the first dtype, or else NumPy."""
    for values in (inputs, dtypes):
        for value in values:
            if framework := _framework_of(value.__class__):
                return framework
    return Dlpack(np)
