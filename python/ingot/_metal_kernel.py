"""Body-only kernels, called as MLX calls them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import numpy as np

from . import _core
from ._core import Array, BodyDispatch, BodyKernel, Device, DType, Stream
from ._frameworks import Framework, Spec, choose_framework, to_dtype
from .errors import make_error

_MathMode = Literal["fast", "relaxed", "safe"]
_TemplateKind = Literal["int", "bool", "dtype"]
_Templates = dict[str, bool | int | DType]
_SCALARS = (int, float, np.generic)


def _read_templates(template: Sequence[tuple[str, Any]]) -> _Templates:
    templates: _Templates = {}
    for name, value in template:
        if name in templates:
            raise make_error("invalid_dispatch", f"template argument '{name}' is repeated")
        value = value.item() if isinstance(value, np.generic) else value
        templates[name] = value if isinstance(value, int) else to_dtype(value)
    return templates


def _kind_of(value: object) -> _TemplateKind:
    return "dtype" if isinstance(value, DType) else "bool" if isinstance(value, bool) else "int"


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
        self._declare = functools.partial(
            BodyKernel,
            name,
            source,
            inputs=input_names,
            outputs=output_names,
            header=header,
            row_contiguous=ensure_row_contiguous,
            atomic_outputs=atomic_outputs,
            math=math,
        )
        # MLX learns the template parameters from each call, while a BodyKernel declares them.
        self._kernels: dict[tuple[tuple[str, _TemplateKind], ...], BodyKernel] = {
            (): self._declare()
        }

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
        if len(output_shapes) != len(output_dtypes):
            message = (
                f"there are {len(output_shapes)} output shapes but {len(output_dtypes)} dtypes"
            )
            raise make_error("arity", message)
        specs = [(s, to_dtype(d)) for s, d in zip(output_shapes, output_dtypes, strict=True)]
        templates = _read_templates(template or ())
        dispatch = BodyDispatch(
            outputs=specs,
            grid=grid,
            threadgroup=threadgroup,
            templates=templates,
            init_value=init_value,
        )
        arrays = [value for value in inputs if not isinstance(value, _SCALARS)]
        framework = choose_framework(arrays, output_dtypes)
        kernel = self._kernel_for(templates)

        def launch(values: Sequence[Any]) -> list[Any]:
            call = _Call(framework, values, specs, stream if isinstance(stream, Stream) else None)
            if verbose:
                text = kernel.source(call.inputs, dispatch)
                print(f"Generated source code for `{kernel.name}`:\n```\n{text}\n```")
            if 0 in grid:
                return call.skip(init_value or 0)
            return call.launch(kernel, dispatch)

        return framework.run(launch, inputs)

    def _kernel_for(self, templates: _Templates) -> BodyKernel:
        kinds = tuple((name, _kind_of(value)) for name, value in templates.items())
        if kinds not in self._kernels:
            self._kernels[kinds] = self._declare(templates=dict(kinds))
        return self._kernels[kinds]


class _Call:
    """Takes one call's arrays from their library, and hands its results back."""

    def __init__(
        self,
        framework: Framework,
        values: Sequence[Any],
        specs: Sequence[Spec],
        stream: Stream | None,
    ) -> None:
        arrays = [value for value in values if not isinstance(value, _SCALARS)]
        if stream is None and framework.device is not None:
            stream = _core._implicit_stream(framework.device)
        self._framework = framework
        self._specs = specs
        self._allocated = framework.allocate(specs, arrays)
        self._foreign = _core._ForeignCall((*arrays, *self._allocated), stream)
        self._stream = self._foreign.stream
        views = [self._foreign.view(index) for index in range(len(arrays) + len(self._allocated))]
        self._outputs = views[len(arrays) :]
        self._is_offloaded = self._stream.device.kind == "gpu" and all(
            view.device.kind == "cpu" for view in views
        )
        taken = iter(views)
        self.inputs = [
            _core.array(self._stream, value)
            if isinstance(value, _SCALARS)
            else self._bring(next(taken))
            for value in values
        ]

    def launch(self, kernel: BodyKernel, dispatch: BodyDispatch) -> list[Any]:
        if not self._allocated:
            return self._hand_back(kernel.dispatch(self._stream, self.inputs, dispatch))
        plan = kernel.prepare(self._stream.device, self.inputs, dispatch)
        plan.dispatch_into(self._stream, self.inputs, self._outputs)
        self._foreign.finish()
        return self._allocated

    def skip(self, value: float) -> list[Any]:
        """Does what a grid without threads leaves to do."""
        return self._hand_back([_core.full(self._stream, s, value, d) for s, d in self._specs])

    def _bring(self, array: Array) -> Array:
        is_here = array.device.kind == "gpu" or self._stream.device.kind == "cpu"
        return array if is_here else _core.copy(self._stream, array)

    def _hand_back(self, outputs: list[Array]) -> list[Any]:
        self._foreign.finish()
        if self._is_offloaded and self._framework.is_foreign:
            host = _core._implicit_stream(Device.cpu())
            outputs = [_core.copy(host, output) for output in outputs]
        return [self._framework.adopt(output) for output in outputs]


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
