"""`ingot compile --emit`, and the switch that turns a pass off."""

import re

import numpy as np
import pytest

SOURCE = """
kernel void scale(device float* y, uint i [[thread_position_in_grid]]) { y[i] *= 3; }
template <int N> kernel void fill(device int* y) { *y = N; }
template [[host_name("fill.one")]] kernel void fill<1>(device int*);
template [[host_name("2fill")]] kernel void fill<2>(device int*);
"""
RUN = "run k.metal scale --threads 3 --threadgroup 3 --buffer 0=y.npy --save 0=y.npy"


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("y.npy", np.arange(3, dtype=np.float32))


def emit(ingot, options):
    ingot(f"compile k.metal {options} -o k.txt")
    return (ingot.folder / "k.txt").read_text()


def test_each_entry_has_its_kernels_name_as_an_assembler_takes_it(ingot):
    ptx = emit(ingot, "--target sm_90 --emit ptx")
    assert sorted(re.findall(r"\.entry (\w+)", ptx)) == ["fill_2Eone", "kernel_2fill", "scale"]
    assert ptx == emit(ingot, "--target sm_90 --emit asm")


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ("--target x86-64-v3 --emit asm", r"(?ms)^scale:.*vmulps"),
        ("--target aarch64 --emit asm", r"(?ms)^scale:.*fmul\s+v"),
        ("--target x86-64-v3 --emit ir", r"(?s)define .*@scale\(.*fmul [a-z ]*<\d+ x float>"),
        ("--target sm_80 --emit ir", r"define ptx_kernel void @scale\("),
    ],
)
def test_one_kernel_in_each_form(ingot, options, pattern):
    text = emit(ingot, f"{options} --kernel scale")
    assert re.search(pattern, text)
    assert "2fill" not in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--emit ir", "exactly one --target"),
        ("--emit ir --target sm_80 --target sm_90", "exactly one --target"),
        ("--emit ptx --target x86-64-v3", "needs a GPU target"),
        ("--emit sass --target sm_80", "--emit"),
    ],
)
def test_wrong_usage(ingot, options, cause):
    assert cause in ingot(f"compile k.metal {options} -o k.txt", status=2).stderr


def test_a_pass_that_is_switched_off_leaves_other_code_and_the_same_result(ingot, device):
    options = "--target sm_90 --emit ptx --kernel scale"
    batched = emit(ingot, options)
    ingot.environment["INGOT_DISABLE_PASSES"] = "batch-threadgroups,optimize-vectors"
    assert emit(ingot, options).count("st.global") < batched.count("st.global")
    ingot(f"{RUN} --device {device}")
    assert ingot.load("y.npy").tolist() == [0, 3, 6]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("simplfy", "the nearest is 'simplify'"), ("vectorize", "cannot be switched off")],
)
def test_a_pass_that_cannot_be_switched_off(ingot, name, cause):
    ingot.environment["INGOT_DISABLE_PASSES"] = name
    assert cause in ingot(RUN, status=1).stderr
