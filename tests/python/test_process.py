"""Ingot as a guest in a Python process: threads, signals, forks and other libraries."""

import importlib.util
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ingot

WAIT_FOR_FLAG = """
#include <metal_stdlib>
kernel void wait_for(device metal::atomic_int* flags) {
  metal::atomic_store_explicit(flags, 1, metal::memory_order_relaxed);
  while (metal::atomic_load_explicit(flags + 1, metal::memory_order_relaxed) == 0) {}
}
"""
INTERRUPT_SOON = """
import os, signal, threading, ingot
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt_soon():
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
"""
ADD_ONE = "kernel void add(device int* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }"


def script(path, text):
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o755)
    return str(path)


def test_other_threads_run_while_one_waits():
    flags = np.zeros(2, np.int32)
    waiter = threading.Thread(
        target=ingot.compile_shader(WAIT_FOR_FLAG).wait_for, args=[flags], kwargs={"threads": 1}
    )
    waiter.start()
    while flags[0] == 0:
        pass
    assert waiter.is_alive()
    flags[1] = 1
    waiter.join()


def test_other_threads_run_while_one_compiles(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "gate")
    monkeypatch.setenv(
        "INGOT_COMPILER", script(tmp_path / "compiler", f"cat '{tmp_path}/gate' >&2; exit 1")
    )
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(ingot.Library.from_source, ADD_ONE)
        (tmp_path / "gate").write_text("from the main thread")
        assert "from the main thread" in str(loading.exception())


def test_threads_share_kernels_but_not_plans(stream):
    add = ingot.compile_shader(ADD_ONE).add
    total = ingot.zeros(stream, 64, ingot.int32)
    plan = add.function.prepare(
        stream.device, ingot.Dispatch(threads=64, threadgroup=64).buffer(0, total)
    )

    def work(_):
        own, launches = np.zeros(64, np.int32), 0
        for _ in range(500):
            add(own)
            try:
                plan.dispatch(stream)
                launches += 1
            except ingot.ArgumentError as error:
                assert "another thread" in str(error)  # noqa: PT017
        assert own.tolist() == [500] * 64
        return launches

    with ThreadPoolExecutor(4) as pool:
        launches = sum(pool.map(work, range(4)))
    assert total.tolist() == [launches] * 64


@pytest.mark.parametrize(
    "wait",
    ["stream.synchronize()", "flags.tolist()", "stream.record_event().synchronize()",
     "del flags, stream; [None for _ in range(1000)]", "while True: wait_for(flags, threads=1)"],
)  # fmt: skip
def test_ctrl_c_ends_a_wait_for_a_kernel_that_never_ends(python, wait):
    program = f"""
wait_for = ingot.compile_shader({WAIT_FOR_FLAG!r}).wait_for
stream = ingot.Device.cpu().new_stream()
flags = ingot.zeros(stream, 2, ingot.int32)
wait_for(flags, threads=1)
interrupt_soon()
try:
    {wait}
except KeyboardInterrupt:
    print(ingot.array(ingot.Device.cpu().new_stream(), 7).item())
"""
    assert python(INTERRUPT_SOON + program).stdout == "7\n"


def test_ctrl_c_ends_a_wait_for_a_gpu(python, cuda):
    program = """
stream = ingot.Device.gpu().new_stream()
x = ingot.zeros(stream, 1, ingot.uint32)
slow = "for (uint i = 0; i < 1 << 28; ++i) *x = *x * 3 + 1 ^ *x >> 3;"
ingot.compile_shader("kernel void k(device uint* x) {" + slow + "}").k(x)
interrupt_soon()
try:
    stream.synchronize()
except KeyboardInterrupt:
    print(stream.record_event().is_complete())
"""
    assert python(INTERRUPT_SOON + program).stdout == "False\n"


def test_ctrl_c_ends_the_compiler(python, tmp_path):
    program = """
interrupt_soon()
try:
    ingot.Library.from_source("kernel void k() {}")
except KeyboardInterrupt:
    print(os.path.exists("/proc/" + open("pid").read().strip()))
"""
    compiler = script(tmp_path / "compiler", "echo $$ > pid; exec sleep 1000")
    assert python(INTERRUPT_SOON + program, INGOT_COMPILER=compiler).stdout == "False\n"


def test_a_forked_child_can_launch(python):
    program = f"""
        import multiprocessing, numpy, ingot
        add = ingot.compile_shader({ADD_ONE!r}).add
        def work(start):
            x = numpy.full(100_000, start, "int32")
            add(x)
            return int(x.sum())
        print(work(0), multiprocessing.get_context("fork").Pool(1).map(work, [1, 2]))
    """
    assert python(program).stdout == "100000 [200000, 300000]\n"


def test_the_environment_sanitizes_an_unchanged_program(python):
    program = f"""
        import numpy, ingot
        ingot.compile_shader({ADD_ONE!r}).add(numpy.zeros(4, "int32"), threads=5)
    """
    assert "out of bounds" in python(program, status=3, INGOT_SANITIZE="1").stderr


@pytest.mark.parametrize("order", ["ours(); theirs(); ours()", "theirs(); ours(); theirs()"])
def test_pytorch_triton_and_numba_load_in_either_order(python, order):
    for name in ("torch", "triton", "numba"):
        if importlib.util.find_spec(name) is None:
            pytest.skip(f"{name} is not installed")
    program = f"""
        import numpy

        def ours():
            import ingot
            x = numpy.zeros(100_000, "int32")
            ingot.compile_shader({ADD_ONE!r}).add(x)
            stream = ingot.Device.cpu().new_stream()
            square = ingot.ones(stream, (128, 128))
            print(x.sum(), int((square @ square)[0, 0]))

        def theirs():
            import torch, triton, numba
            from triton._C.libtriton import llvm
            llvm.init_targets()
            count = numba.njit(parallel=True)(lambda x: (x + 1).sum())
            total = count(numpy.zeros(100_000, "int32"))
            print(total, int((torch.ones(128, 128) @ torch.ones(128, 128))[0, 0]))

        {order}
    """
    assert python(program).stdout == "100000 128\n" * 3


def test_the_command_is_part_of_the_package(python):
    assert python("", "-m", "ingot", "devices").stdout.startswith("cpu")
    assert ingot.__version__ in python("", "-m", "ingot", "--version").stdout
    python("", "-m", "ingot", "no-such-verb", status=2)
