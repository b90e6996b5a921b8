"""Runs one case: through ingot-op-bench, against its reference, and then on its peers."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from harness import Case, Tensors, torch_device
from timing import median_seconds


class Failure(Exception):
    """Ingot failed, or its result is wrong."""


@dataclass
class Measurement:
    """Times are seconds per call."""

    ingot: float | None = None
    copy: float | None = None
    peers: dict[str, float] = field(default_factory=dict)
    peer_failures: dict[str, str] = field(default_factory=dict)


def _scratch_folder(inputs: Tensors) -> str | None:
    """Shared memory if it has room, which in a container it often has not."""
    folder = "/dev/shm"
    wanted = 4 * sum(tensor.nbytes for tensor in inputs.values()) + (1 << 30)
    has_room = os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > wanted
    return folder if has_room else None


def _run_ingot(
    program: Path, case: Case, device: str, inputs: Tensors, check_only: bool
) -> tuple[list[torch.Tensor], float | None]:
    options = {
        name: str(int(value) if isinstance(value, bool) else value)
        for name, value in case.options.items()
    }
    with tempfile.TemporaryDirectory(dir=_scratch_folder(inputs)) as folder:
        source, destination = f"{folder}/inputs.safetensors", f"{folder}/outputs.safetensors"
        save_file({name: x.contiguous() for name, x in inputs.items()}, source, options or None)
        command = [str(program), case.operation, device, source, destination]
        if check_only:
            command.append("--check-only")
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode != 0:
            raise Failure(process.stderr.strip() or f"exit status {process.returncode}")
        saved = load_file(destination, device=torch_device(device))
    results = [saved[str(position)] for position in range(len(saved))]
    return results, None if check_only else float(process.stdout.split()[-2]) / 1e6


def _check(case: Case, inputs: Tensors, results: list[torch.Tensor]) -> None:
    reference = case.reference(**inputs)
    expected = [reference] if isinstance(reference, torch.Tensor) else list(reference)
    if len(results) != len(expected):
        raise Failure(f"{len(results)} results, but the reference has {len(expected)}")
    for position, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        is_float = result.is_floating_point() or wanted.is_floating_point()
        dtype = torch.float32 if is_float else torch.int64
        try:
            torch.testing.assert_close(
                result.to(dtype),
                wanted.to(result.device, dtype),
                rtol=case.rtol,
                atol=case.atol,
                equal_nan=True,
            )
        except AssertionError as error:
            raise Failure(f"result {position}: {' '.join(str(error).split())}") from None


def measure(program: Path, case: Case, device: str, check_only: bool) -> Measurement:
    """Raises `Failure`, so that a wrong result never has a time."""
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    inputs = case.inputs()
    results, seconds = _run_ingot(program, case, device, inputs, check_only)
    _check(case, inputs, results)
    del results
    measurement = Measurement(seconds)
    if case.bandwidth_target and not check_only:
        source, destination = torch.zeros(
            2, case.bytes // 2, dtype=torch.uint8, device=torch_device(device)
        )
        measurement.copy = median_seconds(device, lambda: destination.copy_(source))
    for peer in case.peers:
        if check_only or not peer.is_available(device):
            continue
        try:
            measurement.peers[peer.name] = median_seconds(device, peer.prepare(**inputs))
        except Exception as error:  # A peer may lack the operation on this hardware.
            measurement.peer_failures[peer.name] = repr(error)
    return measurement
