"""Tensors that lie on the CPU or a CUDA GPU, and say that they are on `mps`.

A build without Metal refuses that device before any dispatch, so a function mode swaps it in each
call's arguments. On the CPU, a mark on their storage tells such tensors from ordinary ones. It
follows views, `detach` and `.data`, and the mode passes it on to the results of each function.
"""

import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from .._core import Device
from .._programs import Patches

MPS = torch.device("mps", 0)
_MARK = "_is_on_ingot_mps"
_NO_DOUBLES = (
    "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64. "
    "Please use float32 instead."
)
Function = Callable[..., Any]


def names_mps(device: object) -> bool:
    if isinstance(device, str):
        return device.partition(":")[0] == "mps"
    return isinstance(device, torch.device) and device.type == "mps"


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from tensors_in(item)


def _storage_of(tensor: Any) -> Any:
    """None for a tensor without one, such as a sparse one."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor.untyped_storage() if torch._C._has_storage(tensor) else None


class Placement:
    """Where `mps` is. Its methods expect function modes to be off."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.is_cuda = device.kind == "gpu"
        self.real = torch.device("cuda", device.index) if self.is_cuda else torch.device("cpu")
        self.kernel_error: Exception | None = None
        """What a kernel has reported, which a Mac raises at the next wait."""
        self._marked: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def holds(self, tensor: Any) -> bool:
        return bool(tensor.is_cuda if self.is_cuda else getattr(_storage_of(tensor), _MARK, False))

    def holds_any(self, value: Any) -> bool:
        return any(map(self.holds, tensors_in(value)))

    def adopt(self, value: Any) -> Any:
        """Puts the tensors in it on `mps`. They must lie on the real device."""
        for tensor in () if self.is_cuda else tensors_in(value):
            if tensor.is_cpu and (storage := _storage_of(tensor)) is not None:
                self._mark(storage)
        return value

    def allocated_bytes(self) -> int:
        return sum(storage.nbytes() for storage in list(self._marked.values()))

    def _mark(self, storage: Any) -> None:
        setattr(storage, _MARK, True)
        self._marked[id(storage)] = storage

    def raise_kernel_error(self) -> None:
        error, self.kernel_error = self.kernel_error, None
        if error:
            raise error

    def install(self, patches: Patches) -> None:
        patches.enter_context(_Mode(self))
        self._reach_other_threads(patches)
        self._reach_backward(patches)
        self._reach_files(patches)

    def _reach_other_threads(self, patches: Patches) -> None:
        start = threading.Thread.start

        def start_in_mode(thread: threading.Thread) -> None:
            run = thread.run

            def run_in_mode() -> None:
                del thread.run
                with _Mode(self):
                    run()

            thread.run = run_in_mode  # type: ignore[method-assign]
            start(thread)

        patches.replace(threading.Thread, "start", start_in_mode)

    def _reach_backward(self, patches: Patches) -> None:
        """Autograd runs with the mode off, and makes the gradients of a custom function unseen."""
        context = torch.autograd.function.BackwardCFunction
        forward = vars(torch.autograd.Function)["apply"]

        def apply_forward(cls: Any, *arguments: Any, **options: Any) -> Any:
            result = forward.__get__(None, cls)(*arguments, **options)
            with torch._C.DisableTorchFunction():
                for tensor in tensors_in(result):
                    if isinstance(tensor.grad_fn, context) and self.holds(tensor):
                        setattr(tensor.grad_fn, _MARK, True)
            return result

        def in_mode(backward: Function) -> Function:
            def apply_backward(node: Any, *gradients: Any) -> Any:
                if getattr(node, _MARK, False):
                    with torch._C.DisableTorchFunction():
                        self.adopt(gradients)
                with _Mode(self):
                    return backward(node, *gradients)

            return apply_backward

        patches.replace(torch.autograd.Function, "apply", classmethod(apply_forward))
        for name in ("apply", "apply_boxed"):
            if hasattr(context, name):
                patches.replace(context, name, in_mode(getattr(context, name)))

    def _reach_files(self, patches: Patches) -> None:
        """Saves tensors as a Mac does, and loads those that a Mac has saved."""

        def tag(storage: Any) -> str | None:
            is_ours = storage.is_cuda if self.is_cuda else getattr(storage, _MARK, False)
            return str(MPS) if is_ours else None

        def restore(storage: Any, location: str) -> Any:
            if not names_mps(location):
                return None
            if self.is_cuda:
                return storage.to(device=self.real)
            self._mark(storage)
            return storage

        registry = torch.serialization._package_registry
        registry.insert(0, entry := (0, tag, restore))
        patches.callback(registry.remove, entry)


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, placement: Placement) -> None:
        super().__init__()
        self._placement = placement

    def __torch_function__(
        self,
        function: Function,
        types: Any,
        arguments: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> Any:
        options = options or {}
        if function is torch.device or function is torch._C._nn._parse_to:
            return function(*arguments, **options)
        if function is torch.Tensor.to:
            return self._to(*arguments, **options)
        if function is torch.Tensor.type_as:
            return self._to(*arguments, *options.values())
        target = options.get("device")
        if target is None and function in _device._device_constructors():
            target = _device.CURRENT_DEVICE
        with torch._C.DisableTorchFunction():
            is_on_mps = self._placement.holds_any((arguments, tuple(options.values())))
            is_method = is_on_mps and bool(arguments) and self._is_ours(arguments[0])
        if target is not None and (is_on_mps or names_mps(target)):
            return self._create(function, arguments, options, target)
        if is_method and function in _METHODS:
            return _METHODS[function](self, function, *arguments, **options)
        result = function(*arguments, **options)
        return self._adopt_results(result, arguments, options) if is_on_mps else result

    def _is_ours(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and self._placement.holds(value)

    def _adopt_results(self, result: Any, arguments: Any, options: dict[str, Any]) -> Any:
        """A result that is an argument or a view of one, as that of `copy_`, stays where it is."""
        with torch._C.DisableTorchFunction():
            given = [_storage_of(each) for each in tensors_in((arguments, tuple(options.values())))]
            for tensor in tensors_in(result):
                storage = _storage_of(tensor)
                if all(storage is not other for other in given):
                    self._placement.adopt(tensor)
                if tensor.dtype in (torch.float64, torch.complex128) and self._is_ours(tensor):
                    raise TypeError(_NO_DOUBLES)
        return result

    def _create(
        self, function: Function, arguments: Any, options: dict[str, Any], target: Any
    ) -> Any:
        if not names_mps(target):
            result = function(*arguments, **options)
            return self._to(result, target) if isinstance(result, torch.Tensor) else result
        result = function(*arguments, **options | {"device": self._placement.real})
        # These may share the memory of a NumPy array or a tensor on the CPU.
        if function in (torch.as_tensor, torch.asarray):
            return self._to(result, MPS)
        return self._adopt_results(result, arguments, options)

    def _to(self, tensor: Any, /, *arguments: Any, copy: bool = False, **options: Any) -> Any:
        with torch._C.DisableTorchFunction():
            other = options.pop("other", None) if not arguments else arguments[0]
            if isinstance(other, torch.Tensor):
                like = MPS if self._is_ours(other) else other.device
                arguments = (like, other.dtype, *arguments[1:])
            if sum(isinstance(each, bool) for each in arguments) == 2:
                *rest, copy = arguments
                arguments = tuple(rest)
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*arguments, **options)
            comes_from = self._is_ours(tensor)
            goes_to = comes_from if device is None else names_mps(device)
            if goes_to and (dtype or tensor.dtype) in (torch.float64, torch.complex128):
                raise TypeError(_NO_DOUBLES)
        result = torch.Tensor.to(
            tensor,
            device=self._placement.real if goes_to else device,
            dtype=dtype,
            non_blocking=non_blocking,
            copy=copy or goes_to != comes_from,
            memory_format=options.get("memory_format") or torch.preserve_format,
        )
        if comes_from and not goes_to:
            self._placement.raise_kernel_error()
        with torch._C.DisableTorchFunction():
            return self._placement.adopt(result) if goes_to else result

    def _read(self, function: Function, /, *arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        self._placement.raise_kernel_error()
        return result

    def _numpy(self, function: Function, tensor: Any, /, *rest: Any, **options: Any) -> Any:
        if options.get("force"):
            return self._to(tensor, "cpu").numpy(force=True)
        raise TypeError(
            f"can't convert {MPS} device type tensor to numpy. Use Tensor.cpu() to copy the "
            "tensor to host memory first."
        )

    def _show(self, function: Function, tensor: Any, /, **options: Any) -> str:
        text: str = function(tensor, **options)
        if self._placement.is_cuda:
            return text.replace(f"device='{self._placement.real}'", f"device='{MPS}'")
        # The device comes first among what follows the elements.
        keywords = (
            text.find(f" {name}=") for name in ("size", "dtype", "grad_fn", "requires_grad")
        )
        if (start := min((at for at in keywords if at >= 0), default=-1)) < 0:
            return f"{text[:-1]}, device='{MPS}')"
        return f"{text[:start]} device='{MPS}',{text[start:]}"

    def _type(self, function: Function, tensor: Any, /, *arguments: Any, **options: Any) -> Any:
        if arguments or options:
            return self._adopt_results(function(tensor, *arguments, **options), (tensor,), {})
        return "torch.mps." + function(tensor).rpartition(".")[2]


def _constant(value: object) -> Function:
    return lambda *_: value


_METHODS: dict[Function, Function] = {
    torch.Tensor.device.__get__: _constant(MPS),
    torch.Tensor.is_mps.__get__: _constant(True),
    torch.Tensor.is_cpu.__get__: _constant(False),
    torch.Tensor.is_cuda.__get__: _constant(False),
    torch.Tensor.get_device: _constant(0),
    torch.Tensor.cpu: lambda mode, _, tensor, **options: mode._to(tensor, "cpu", **options),
    torch.Tensor.item: _Mode._read,
    torch.Tensor.tolist: _Mode._read,
    torch.Tensor.numpy: _Mode._numpy,
    torch.Tensor.__array__: _Mode._numpy,
    torch.Tensor.__repr__: _Mode._show,
    torch.Tensor.type: _Mode._type,
}
