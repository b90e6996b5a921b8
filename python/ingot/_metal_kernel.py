"""Body-only kernels, called as MLX calls them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

from ._core import BodyKernel, _BodyCaller, _framework_of_plain_tensors
from ._frameworks import choose_framework
from ._origins import find_origin
from .errors import make_error

_MathMode = Literal["fast", "relaxed", "safe"]


class MetalKernel:
    """What `metal_kernel` returns."""

    def __init__(
        self,
        name: str,
        input_names: tuple[str, ...],
        output_names: tuple[str, ...],
        source: str,
        header: str,
        ensure_row_contiguous: bool,
        atomic_outputs: bool,
        math: _MathMode,
    ) -> None:
        self._launch = _BodyCaller(
            BodyKernel(
                name,
                source,
                inputs=input_names,
                outputs=output_names,
                header=header,
                row_contiguous=ensure_row_contiguous,
                atomic_outputs=atomic_outputs,
                math=math,
                body_origin=find_origin(source),
                header_origin=find_origin(header),
            )
        ).launch

    def __call__(
        self,
        *,
        inputs: Sequence[Any],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[Any],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Sequence[tuple[str, Any]] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        stream: Any = None,
    ) -> list[Any]:
        """Runs the kernel, and returns arrays of the library that the inputs come from.

        An Ingot `stream` chooses where it runs; arrays on the CPU are copied to its device and
        back. Another library's stream or device is ignored.
        """
        rest = (output_shapes, output_dtypes, grid, threadgroup, template, init_value, verbose)
        if framework := _framework_of_plain_tensors(inputs):
            return self._launch(framework, inputs, *rest, stream)
        return choose_framework(inputs, output_dtypes).run(self._launch, inputs, rest, stream)


# MLX's own examples make the kernel anew in every call.
_cached_kernel = functools.lru_cache(maxsize=1024)(MetalKernel)


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    header: str = "",
    ensure_row_contiguous: bool = True,
    atomic_outputs: bool = False,
    compile_options: Mapping[str, str] | None = None,
) -> MetalKernel:
    """As `mx.fast.metal_kernel`, for the arrays of MLX, PyTorch, NumPy or Ingot."""
    options = dict(compile_options or {})
    math = options.pop("math_mode", "safe")
    if options or math not in ("safe", "relaxed", "fast"):
        message = (
            "compile_options takes only math_mode, as 'safe', 'relaxed' or 'fast', "
            f"not {compile_options!r}"
        )
        raise make_error("invalid_argument", message)
    return _cached_kernel(
        name,
        tuple(input_names),
        tuple(output_names),
        source,
        header,
        ensure_row_contiguous,
        atomic_outputs,
        cast(_MathMode, math),
    )
