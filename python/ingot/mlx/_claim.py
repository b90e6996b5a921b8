"""Makes a build of MLX without Metal seem to have a GPU.

`mx.gpu` becomes a device that MLX's own code takes for the CPU, so every operation accepts it.
Which of the two a program has chosen is then known only here.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

from .._core import Device
from .._programs import Patches

_gpu_streams: set[str] = set()
"""The streams that were asked of the GPU. A module keeps its own from one `install` to the next."""


def _make_gpu(mx: Any) -> Any:
    real_gpu = mx.Device(mx.gpu)
    equals = mx.Device.__eq__

    class Gpu(mx.Device):  # type: ignore[misc]
        name = "gpu"
        type = property(lambda self: self)

        def __eq__(self, other: object) -> bool:
            return other is self or equals(real_gpu, other) is True

        def __ne__(self, other: object) -> bool:
            return not self == other

        def __hash__(self) -> int:
            return hash(self.name)

        def __repr__(self) -> str:
            return repr(real_gpu)

    return Gpu(mx.cpu)


class _Placement:
    """The default device and streams."""

    def __init__(self, mx: Any, gpu: Any) -> None:
        self.gpu = gpu
        self.is_on_gpu = True
        self._cpu = mx.Device(mx.cpu)
        self._new_stream = mx.new_stream
        self._defaults = threading.local()

    def is_gpu(self, device_or_stream: Any) -> bool:
        return repr(device_or_stream) in _gpu_streams or bool(self.gpu == device_or_stream)

    def device(self, is_gpu: bool) -> Any:
        return self.gpu if is_gpu else self._cpu

    def new_stream(self, make: Callable[[Any], Any], device: Any) -> Any:
        stream = make(self._cpu)
        if self.is_gpu(device):
            _gpu_streams.add(repr(stream))
        return stream

    def default_stream(self, original: Callable[[Any], Any], device: Any) -> Any:
        if not self.is_gpu(device):
            return original(device)
        if not hasattr(self._defaults, "stream"):
            self._defaults.stream = self.new_stream(self._new_stream, self.gpu)
        return self._defaults.stream

    def set_default_stream(self, original: Callable[[Any], None], stream: Any) -> None:
        if self.is_gpu(stream):
            self._defaults.stream = stream
        else:
            original(stream)

    def set_default_device(self, device: Any) -> None:
        self.is_on_gpu = self.is_gpu(device)


def _claim_streams(mx: Any, patches: Patches, placement: _Placement) -> None:
    enter_stream, default_stream = mx.stream, mx.default_stream

    class StreamContext:
        """Leaves MLX's own default stream alone on the way to the GPU, since it is the CPU's."""

        def __init__(self, s: Any) -> None:
            self._place = s

        def __enter__(self) -> None:
            place = self._place
            self._before = placement.is_on_gpu, placement.default_stream(default_stream, mx.gpu)
            self._inner = None if placement.is_gpu(place) else enter_stream(place)
            if self._inner:
                self._inner.__enter__()
            elif isinstance(place, mx.Stream):
                mx.set_default_stream(place)
            placement.is_on_gpu = self._inner is None

        def __exit__(self, *exception: object) -> None:
            if self._inner:
                self._inner.__exit__(*exception)
            placement.is_on_gpu = self._before[0]
            mx.set_default_stream(self._before[1])

    patches.replace(mx, "stream", StreamContext)
    patches.replace(mx, "StreamContext", StreamContext)
    for name in ("new_stream", "new_thread_local_stream", "new_thread_unsafe_stream"):
        if hasattr(mx, name):
            patches.replace(mx, name, functools.partial(placement.new_stream, getattr(mx, name)))
    for name in ("default_stream", "set_default_stream"):
        patches.replace(mx, name, functools.partial(getattr(placement, name), getattr(mx, name)))
    device = property(lambda stream: placement.device(placement.is_gpu(stream)))
    for name in ("Stream", "ThreadLocalStream"):
        if hasattr(mx, name):
            patches.replace(getattr(mx, name), "device", device)


def _claim_devices(mx: Any, patches: Patches, placement: _Placement) -> None:
    gpu, real_device, real_kind = placement.gpu, mx.Device, mx.DeviceType
    kind_equals, is_available, count = real_kind.__eq__, mx.is_available, mx.device_count

    class MakesDevices(type):
        def __call__(cls, type: Any, index: int = 0) -> Any:
            return gpu if gpu == type else real_device(type, index)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real_device)

    patches.replace(mx, "gpu", gpu)
    # An enumeration refuses `setattr`.
    patches.callback(type.__setattr__, real_kind, "gpu", vars(real_kind).get("gpu", real_kind.gpu))
    type.__setattr__(real_kind, "gpu", gpu)
    patches.replace(mx, "Device", MakesDevices("Device", (), {}))
    patches.replace(
        real_kind,
        "__eq__",
        lambda kind, other: gpu == kind if other is gpu else kind_equals(kind, other),
    )
    patches.replace(mx, "default_device", lambda: placement.device(placement.is_on_gpu))
    patches.replace(mx, "set_default_device", placement.set_default_device)
    patches.replace(mx, "is_available", lambda device: gpu == device or is_available(device))
    patches.replace(mx, "device_count", lambda kind: 1 if gpu == kind else count(kind))


def _claim_operations(mx: Any, patches: Patches) -> None:
    """A kernel evaluates its inputs, and so reaches operations that only MLX's GPU code has."""
    gather_mm = mx.gather_mm

    def gather_any_floats(a: Any, b: Any, /, *indices: Any, **options: Any) -> Any:
        dtype = mx.result_type(a, b)
        if dtype not in (mx.float16, mx.bfloat16):
            return gather_mm(a, b, *indices, **options)
        wide = (factor.astype(mx.float32) for factor in (a, b))
        return gather_mm(*wide, *indices, **options).astype(dtype)

    patches.replace(mx, "gather_mm", gather_any_floats)


def claim_gpu(mx: Any, patches: Patches, runner: Device) -> None:
    """`runner` is where kernels run."""
    if mx.metal.is_available():
        return
    patches.replace(mx.metal, "is_available", lambda: True)
    # A build for CUDA has a GPU of its own.
    placement = None if mx.is_available(mx.gpu) else _Placement(mx, _make_gpu(mx))
    if placement:
        _claim_streams(mx, patches, placement)
        _claim_devices(mx, patches, placement)
        _claim_operations(mx, patches)

    # The arrays lie in the host's memory, wherever kernels run.
    memory = Device.cpu().memory_stats().recommended
    described = {
        "architecture": "applegpu_g15s",
        "device_name": f"Ingot on {runner.description}",
        "max_buffer_length": memory,
        "max_recommended_working_set_size": memory,
        "memory_size": memory,
        "resource_limit": 499_000,
    }
    real_info = mx.device_info

    def device_info(d: Any = None) -> dict[str, Any]:
        device = mx.default_device() if d is None else d
        return dict(described if mx.gpu == device else real_info(device))

    patches.replace(mx, "device_info", device_info)
    patches.replace(mx.metal, "device_info", lambda: dict(described))
