"""Ingot as a guest in a Python process: threads, signals, forks and other libraries."""

import importlib.util
import os
import subprocess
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


def test_ctrl_c_ends_and_names_the_kernel_and_the_stream_goes_on(python):
    program = f"""
stream = ingot.Device.cpu().new_stream()
flags = ingot.zeros(stream, 2, ingot.int32)
ingot.compile_shader({WAIT_FOR_FLAG!r}).wait_for(flags, threads=1)
interrupt_soon()
for expected in (KeyboardInterrupt, ingot.DeviceError):
    try:
        stream.synchronize()
    except expected as error:
        print(error, *getattr(error, "__notes__", []))
print(flags.tolist())
"""
    interrupt, failure, flags = python(INTERRUPT_SOON + program).stdout.splitlines()
    assert "'wait_for'" in interrupt
    assert "'wait_for' was ended by an interrupt" in failure
    assert flags == "[1, 0]"


def test_a_time_limit_holds_in_threads_and_in_a_forked_child(python):
    program = f"""
import os, threading, numpy, ingot
wait_for = ingot.compile_shader({WAIT_FOR_FLAG!r}).wait_for
def hang():
    try:
        wait_for(numpy.zeros(2, "i4"), threads=4096, stream=ingot.Device.cpu().new_stream())
    except ingot.Error as error:
        print("'wait_for' was ended after 0.1 s" in str(error), flush=True)
for _ in range(2):
    (thread := threading.Thread(target=hang)).start()
    thread.join()
if os.fork() == 0:
    hang()
    os._exit(0)
os.wait()
"""
    assert python(program, INGOT_KERNEL_SECONDS="0.1").stdout.split() == ["True"] * 3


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


def test_a_forked_child_exits_beside_its_parents_streams(python):
    program = f"""
        import os, signal, sys, numpy, ingot
        stream = ingot.Device.cpu().new_stream()
        step = ingot.compile(stream, lambda _, x: x + 1)
        x = step(stream, ingot.ones(stream, 1 << 20))
        ingot.compile_shader({ADD_ONE!r}).add(numpy.zeros(1, "int32"))
        if (child := os.fork()) == 0:
            signal.alarm(60)
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert python(program).stdout == "7\n"


@pytest.mark.parametrize(
    "work",
    ["(x + 1).numpy()", "add(numpy.zeros(9, 'i4'))", "ingot.compile(stream, slowly)(stream, x)",
     "ingot.from_dlpack(stream, numpy.ones(9, 'f4')) + 1", "ingot.Device.cpu().new_stream()"],
)  # fmt: skip
def test_the_process_exits_beside_daemon_threads(python, work):
    program = f"""
        import threading, time, numpy, ingot
        add = ingot.compile_shader({ADD_ONE!r}).add
        stream = ingot.Device.cpu().new_stream()
        x = ingot.zeros(stream, 1 << 16)
        def slowly(_, x):
            time.sleep(0.001)
            return x + 1
        def work():
            while True:
                {work}
        {work}
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
    """
    assert python(program).stderr == ""


def test_a_deleted_working_directory_is_harmless(python, tmp_path):
    program = f"""
        import os, numpy, ingot
        os.mkdir("gone"), os.chdir("gone"), os.rmdir("../gone")
        library = ingot.Library.from_source({ADD_ONE!r})
        for stream in (ingot.Device.cpu().new_stream(sanitize=each) for each in (False, True)):
            x = ingot.ones(stream, 1, ingot.int32)
            ingot.compile_shader({ADD_ONE!r}).add(x)
            print((x * 3).item())
        ingot.Library.from_precompiled(ingot.precompile(library)[0])
        ingot.TensorFile.save(stream, {str(tmp_path / "w")!r}, {{"x": x}})
    """
    assert python(program, INGOT_CACHE_DIR=str(tmp_path / "cache")).stdout == "6\n6\n"


@pytest.mark.parametrize("has_wheels", [True, False])
def test_the_copies_of_nvidias_libraries_that_pip_installed_come_first(
    python, tmp_path, has_wheels
):
    mock = os.environ.get("INGOT_MOCK_DRIVER") or pytest.skip("there is no mock of the driver")
    names = {"cu13": "libcublasLt.so.13", "cudnn": "libcudnn.so.9"}
    for wheel, name in names.items():
        for folder in ["system"] + [f"site/nvidia/{wheel}/lib"] * has_wheels:
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            command = ["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{name}", "-o"]
            subprocess.run([*command, tmp_path / folder / name], check=True)
    program = """
        import sys, numpy
        sys.path[:] = ["site", *(path for path in sys.path if "site-packages" not in path)]
        import ingot
        stream = ingot.Device.gpu().new_stream()
        q = ingot.zeros(stream, (1, 8, 4096, 64), ingot.float16)
        ingot.scaled_dot_product_attention(stream, q, q, q) @ q[0, 0].T
        print(open("/proc/self/maps").read())
    """
    maps = python(program, LD_LIBRARY_PATH=f"{mock}:{tmp_path}/system").stdout
    for wheel, name in names.items():
        assert (f"{wheel}/lib/{name}" in maps, f"system/{name}" in maps) == (
            has_wheels,
            not has_wheels,
        )
