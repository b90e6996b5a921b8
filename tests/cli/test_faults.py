"""Kernels that go astray, and a machine that runs out of room."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest

SOURCE = """
kernel void stray(device int* y, uint i [[thread_position_in_grid]]) {
  *(device int*)((y[i] + 1ul) << 40) = 1;
}
kernel void mark(device int* y, uint i [[thread_position_in_grid]]) { y[i] = 1; }
"""
LAUNCH = "--threads 64 --threadgroup 4 --buffer 0=y.npy"
MARK = f"run k.metal mark {LAUNCH} --device cpu"


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("y.npy", np.zeros(64, dtype=np.int32))


@pytest.fixture
def full():
    with open("/dev/full", "w") as file:
        yield file


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


def test_a_made_up_address_names_the_kernel_and_suggests_the_sanitizer(ingot, device):
    result = ingot(f"run k.metal stray {LAUNCH} --save 0=out.npy --device {device}", status=1)
    last_words = result.stderr.splitlines()[-1]
    assert "kernel 'stray'" in last_words
    assert ("with --sanitize" if device == "cpu" else "with --device cpu --sanitize") in last_words
    assert not (ingot.folder / "out.npy").exists()


def test_a_full_disk_leaves_the_cache_empty_and_the_run_unharmed(ingot):
    cache = ingot.folder / "cache"
    environment = {**ingot.environment, "INGOT_CACHE_DIR": str(cache)}
    result = ingot(
        f"{MARK} --save 0=/dev/stdout", env=environment, preexec_fn=fill_the_disk, text=False
    )
    assert result.stdout.endswith(np.ones(64, dtype=np.int32).tobytes())
    assert not [path for path in cache.rglob("*") if path.is_file() and path.name != "tally"]


def test_a_full_disk_keeps_the_old_precompiled_library(ingot):
    ingot.write("k.ingotlib", "precious")
    before = {path: path.read_bytes() for path in ingot.folder.iterdir()}
    result = ingot("compile k.metal -o k.ingotlib --target none", 1, preexec_fn=fill_the_disk)
    assert "cannot write k.ingotlib" in result.stderr
    assert {path: path.read_bytes() for path in ingot.folder.iterdir()} == before


def test_saving_to_a_full_device_fails(ingot):
    assert "No space left" in ingot(f"{MARK} --save 0=/dev/full", status=1).stderr


@pytest.mark.parametrize("verb", ["--version", "--help", "kernels k.metal", f"{MARK} --repeat 1"])
def test_a_full_standard_output_fails(ingot, full, verb):
    result = ingot(verb, status=1, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "cannot write to standard output" in result.stderr


def test_a_full_standard_error_keeps_the_exit_status(ingot, full):
    ingot("kernels absent.metal", status=1, capture_output=False, stderr=full)


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]])
def test_the_compiler_runs_for_a_host_without_standard_files(ingot, closed):
    def close():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for descriptor in closed:
            os.close(descriptor)

    environment = {**ingot.environment, "INGOT_CACHE_MIB": "0"}
    ingot(f"{MARK} --save 0=y.npy", env=environment, preexec_fn=close)
    assert ingot.load("y.npy").all()
