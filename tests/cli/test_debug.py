"""Debugging with gdb, and ending a kernel that does not finish."""

import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from conftest import INGOT

SOURCE = """\
#include <metal_stdlib>
using namespace metal;
int square(int v) {
  int product = v * v;
  return product;
}
kernel void sums(device int* x, uint i [[thread_position_in_grid]],
                 uint t [[thread_index_in_threadgroup]]) {
  threadgroup int tile[64];
  int2 pair = int2(x[i], t);
  tile[t] = square(pair.x);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  int total = simd_sum(tile[63 - t]);
  x[i] = total + pair.y;
}
kernel void spin(device atomic_int* x) {
  printf("spinning\\n");
  while (atomic_load_explicit(x, memory_order_relaxed) == 0) {}
}
"""
LAUNCH = "--threads 128 --threadgroup 64 --buffer 0=x.npy --save 0=y.npy --device cpu"
X = np.arange(128, dtype=np.int32)
TOTALS = (X**2).reshape(2, 2, 32).sum(2)[:, ::-1].repeat(32)


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("x.npy", X)
    ingot.environment.pop("INGOT_SANITIZE", None)


def test_a_debugged_kernel_gives_the_same_values(ingot):
    ingot(f"run k.metal sums {LAUNCH} --debug 70")
    assert ingot.load("y.npy").tolist() == (TOTALS + X % 64).tolist()


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_steps_one_thread_and_prints_its_variables(ingot):
    commands = ["set breakpoint pending on", "break k.metal:11", "run", "print i", "print pair"]
    commands += ["step", "next", "print product", "backtrace 2", "finish", "until 14"]
    commands += ["print total", "print tile[63]", "continue"]
    program = [INGOT, *f"run k.metal sums {LAUNCH} --debug 70".split()]
    output = subprocess.run(
        ["gdb", "-nx", "-batch", *(f"-ex={each}" for each in commands), "--args", *program],
        cwd=ingot.folder,
        env=ingot.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=200,
    ).stdout
    if "ptrace" in output:
        pytest.skip("this machine lets no process trace another")
    printed = re.findall(r"^\$\d+ = (.*)", output, re.MULTILINE)
    assert printed == ["70", "{x = 70, y = 6}", "4900", str(TOTALS[70]), str(127**2)], output
    assert re.search(r"#0 +square \(v=70\) at k.metal:5\n#1 .* sums \(.*\) at k.metal:11", output)
    assert output.count("Breakpoint 1, ") == 1
    assert "exited normally" in output


def test_bad_choices_are_named(ingot):
    assert "none at (128, 0, 0)" in ingot(f"run k.metal sums {LAUNCH} --debug 128").stderr
    ingot.environment["INGOT_DEBUG"] = "su*"
    assert "choose one" in ingot(f"run k.metal sums {LAUNCH} --sanitize", status=1).stderr
    ingot.environment["INGOT_DEBUG_THREAD"] = "1;2"
    assert "X[,Y[,Z]]" in ingot(f"run k.metal sums {LAUNCH}", status=1).stderr


@pytest.mark.parametrize("mode", ["", "--sanitize", "--debug 0"])
def test_a_time_limit_ends_a_kernel_and_names_it(ingot, mode):
    errors = ingot(f"run k.metal spin {LAUNCH} --time-limit 0.2 {mode}", status=1).stderr
    assert "kernel 'spin' was ended after 0.2 s" in errors
    assert not (ingot.folder / "y.npy").exists()


def test_ctrl_c_ends_a_kernel_and_names_it(ingot):
    # Each line of the kernel's is then written at once.
    command = ["stdbuf", "-oL", INGOT, *f"run k.metal spin {LAUNCH}".split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ingot.folder, env=ingot.environment, **pipes) as process:
        assert process.stdout.readline() == "spinning\n"
        process.send_signal(signal.SIGINT)
        assert "kernel 'spin' was ended by an interrupt" in process.communicate()[1]
    assert process.returncode == -signal.SIGINT
