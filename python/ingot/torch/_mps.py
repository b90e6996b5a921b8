"""`torch.mps`, `torch.backends.mps`, and what else a program asks before it chooses that device."""

import contextlib
import functools
import platform
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from .._programs import Patches
from ._shaders import shader_compiler
from ._tensors import MPS, Placement, names_mps

_MACOS = (15, 0)
"""The first version with Metal 3.2, which is the language that Ingot compiles."""


class _HostStream:
    """Work on the CPU has finished when its call returns."""

    device = MPS
    stream_id = 0

    def __init__(self, *_: object, **__: object) -> None: ...
    def synchronize(self) -> None: ...
    def wait_event(self, event: object) -> None: ...
    def wait_stream(self, stream: object) -> None: ...
    def query(self) -> bool:
        return True


class _HostEvent:
    def __init__(self, enable_timing: bool = False) -> None:
        self._time = 0.0

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def wait(self, stream: object = None) -> None: ...
    def synchronize(self) -> None: ...
    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "_HostEvent") -> float:
        return (end_event._time - self._time) * 1000


def _refuse(what: str, *_: object) -> NoReturn:
    raise RuntimeError(f"{what} needs a Mac; Ingot runs kernels from their source")


def _nothing(*_: object, **__: object) -> None: ...


def _on_cuda(device: Any) -> dict[str, Any]:
    cuda = torch.cuda
    streams = ("Event", "Stream", "stream", "set_stream", "empty_cache")
    return {name: getattr(cuda, name) for name in streams} | {
        "current_stream": lambda: cuda.current_stream(device),
        "default_stream": lambda: cuda.default_stream(device),
        "current_allocated_memory": lambda: cuda.memory_allocated(device),
        "driver_allocated_memory": lambda: cuda.memory_reserved(device),
        "get_rng_state": lambda device_name="mps": cuda.get_rng_state(device),
        "set_rng_state": lambda state, device_name="mps": cuda.set_rng_state(state, device),
        "manual_seed": cuda.manual_seed_all,
        "seed": cuda.seed_all,
    }


def _on_cpu(placement: Placement) -> dict[str, Any]:
    generator, stream = torch.default_generator, _HostStream()
    return {
        "Event": _HostEvent,
        "Stream": _HostStream,
        "stream": lambda stream: contextlib.nullcontext(),
        "set_stream": _nothing,
        "empty_cache": _nothing,
        "current_stream": lambda: stream,
        "default_stream": lambda: stream,
        "current_allocated_memory": placement.allocated_bytes,
        "driver_allocated_memory": placement.allocated_bytes,
        "get_rng_state": lambda device="mps": generator.get_state(),
        "set_rng_state": lambda state, device="mps": generator.set_state(state),
        "manual_seed": lambda seed: _nothing(generator.manual_seed(int(seed))),
        "seed": lambda: _nothing(generator.seed()),
    }


def _claim_module(patches: Patches, placement: Placement) -> None:
    def synchronize() -> None:
        if placement.is_cuda:
            torch.cuda.synchronize(placement.real)
        placement.raise_kernel_error()

    functions = (_on_cuda(placement.real) if placement.is_cuda else _on_cpu(placement)) | {
        "compile_shader": shader_compiler(placement),
        "load_metallib": functools.partial(_refuse, "a binary Metal library"),
        "device_count": lambda: 1,
        "is_available": lambda: True,
        "recommended_max_memory": lambda: placement.device.memory_stats().recommended,
        "set_per_process_memory_fraction": _nothing,
        "synchronize": synchronize,
    }
    for name, function in functions.items():
        patches.replace(torch.mps, name, function)
    profiler = {
        "start": _nothing,
        "stop": _nothing,
        "is_capturing_metal": lambda: False,
        "is_metal_capture_enabled": lambda: False,
        "metal_capture": functools.partial(_refuse, "a Metal capture"),
    }
    for name, function in profiler.items():
        patches.replace(torch.mps.profiler, name, function)


def _claim_machine(patches: Patches, placement: Placement) -> None:
    described = {
        "is_built": lambda: True,
        "is_available": lambda: True,
        "is_mpp_available": lambda: False,
        "is_macos_or_newer": lambda major, minor: (major, minor) <= _MACOS,
        "is_macos13_or_newer": lambda minor=0: True,
        "get_name": lambda: f"Ingot on {placement.device.description}",
        "get_core_count": torch.get_num_threads,
    }
    if placement.is_cuda:
        count = torch.cuda.get_device_properties(placement.real).multi_processor_count
        described["get_core_count"] = lambda: count
    # The real ones are cached, and importing Dynamo reaches into that wrapper.
    for name, function in described.items():
        patches.replace(torch.backends.mps, name, functools.cache(function))
    version = ".".join(map(str, _MACOS))
    patches.replace(platform, "mac_ver", lambda *_: (version, ("", "", ""), "arm64"))

    def for_programs(owner: object, name: str, answer: Callable[..., Any]) -> None:
        """PyTorch's own code goes on getting the truth."""
        real = getattr(owner, name)

        @functools.wraps(real)
        def ask(*arguments: Any, **options: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            is_pytorch = caller.partition(".")[0] == "torch" and "testing" not in caller
            return (real if is_pytorch else answer)(*arguments, **options)

        patches.replace(owner, name, ask)

    # Most programs prefer CUDA, and would then never reach their Metal kernels.
    for_programs(torch.cuda, "is_available", lambda: False)
    if hasattr(torch, "accelerator"):
        for_programs(torch.accelerator, "is_available", lambda: True)
        for_programs(torch.accelerator, "device_count", lambda: 1)
        for_programs(torch.accelerator, "current_accelerator", lambda *_, **__: torch.device("mps"))
        for_programs(torch.accelerator, "synchronize", lambda *_: torch.mps.synchronize())


def _claim_device_arguments(patches: Patches, placement: Placement) -> None:
    """Covers what names a device, but is no function that the mode sees."""
    real_generator, start_autocast = torch.Generator, torch.autocast.__init__

    class MakesGenerators(type):
        def __call__(cls, device: Any = "cpu") -> Any:
            return real_generator(placement.real if names_mps(device) else device)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real_generator)

    def autocast(self: Any, device_type: str, dtype: Any = None, *rest: Any, **more: Any) -> None:
        if device_type == "mps":
            device_type, dtype = placement.real.type, dtype or torch.float16
        start_autocast(self, device_type, dtype, *rest, **more)

    patches.replace(torch, "Generator", MakesGenerators("Generator", (), {}))
    patches.replace(torch.autocast, "__init__", autocast)
    # Inductor would generate code for the real device, around the mode.
    patches.replace(
        torch, "compile", lambda model=None, **_: (lambda later: later) if model is None else model
    )


def claim_mps(patches: Patches, placement: Placement) -> None:
    _claim_module(patches, placement)
    _claim_machine(patches, placement)
    _claim_device_arguments(patches, placement)
