import re
import resource
import signal

import numpy as np
import pytest

SOURCE = """
#include <metal_stdlib>
using namespace metal;

kernel void add(device int* y, constant int& addend, uint i [[thread_position_in_grid]]) {
  y[i] += addend;
}

kernel void geometry(device packed_uint3* out,
                     uint3 position [[thread_position_in_grid]],
                     uint3 threads [[threads_per_grid]],
                     uint3 groups [[threadgroups_per_grid]]) {
  if (all(position == 0)) { out[0] = threads; out[1] = groups; }
}

kernel void mirror(device int* y, threadgroup int* tile [[threadgroup(2)]],
                   uint i [[thread_position_in_grid]]) {
  tile[i] = y[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[i] = tile[99 - i];
}
"""
Y = np.arange(100, dtype=np.int32)
ADD = "run k.metal add --threads 100 --threadgroup 32 --buffer 0=y.npy --buffer 1=addend.npy"


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("y.npy", Y)
    ingot.save("addend.npy", np.int32(5))


def test_saves_results_and_leaves_inputs_alone(ingot, device):
    result = ingot(f"{ADD} --save 0=out.npy --device {device}")
    assert result.stdout + result.stderr == ""
    np.testing.assert_array_equal(ingot.load("out.npy"), Y + 5, strict=True)
    np.testing.assert_array_equal(ingot.load("y.npy"), Y, strict=True)


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ("--threads 5", [[5, 1, 1], [2, 1, 1]]),
        ("--threads 5,3,2", [[5, 3, 2], [2, 2, 2]]),
        ("--threadgroups 5,3,2", [[20, 6, 2], [5, 3, 2]]),
    ],
)
def test_geometry(ingot, device, grid, expected):
    ingot.save("out.npy", np.zeros((2, 3), np.uint32))
    ingot(
        f"run k.metal geometry {grid} --threadgroup 4,2 --buffer 0=out.npy --save 0=out.npy"
        f" --device {device}"
    )
    assert ingot.load("out.npy").tolist() == expected


def test_threadgroup_memory(ingot, device):
    ingot(
        "run k.metal mirror --threadgroups 1 --threadgroup 100 --threadgroup-memory 2=400"
        f" --buffer 0=y.npy --save 0=y.npy --device {device}"
    )
    np.testing.assert_array_equal(ingot.load("y.npy"), Y[::-1])


@pytest.mark.parametrize("count", [1, 300])
def test_repeat_prints_the_median_and_saves_the_first_launch(ingot, device, count):
    result = ingot(f"{ADD} --repeat {count} --save 0=out.npy --save 1=a.npy --device {device}")
    assert re.fullmatch(r"median \d+\.\d us\n", result.stdout)
    np.testing.assert_array_equal(ingot.load("out.npy"), Y + 5)
    assert ingot.load("a.npy") == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (ADD.replace("--threads 100", "--threads 0"), "grid"),
        (ADD.replace("--threads 100", "--threads 5000000000"), "5000000000"),
        (ADD.replace("--threadgroup 32", "--threadgroup 1025"), "1024"),
        (ADD.replace(" add ", " ad "), "add"),
        (ADD.replace("k.metal", "absent.metal"), "absent.metal"),
        (ADD.replace("--buffer 1=addend.npy", ""), "addend"),
        (f"{ADD} --buffer 31=y.npy", "31"),
        (f"{ADD} --device gpu:99", "gpu"),
        (f"{ADD} -D add=+", "k.metal:5:"),
    ],
)
def test_a_failure_exits_with_1_and_saves_nothing(ingot, arguments, cause):
    ingot.write("out.npy", "precious")
    assert cause in ingot(f"{arguments} --save 0=out.npy", status=1).stderr
    assert (ingot.folder / "out.npy").read_text() == "precious"


def test_a_failed_write_keeps_the_old_file(ingot):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    ingot.save("y.npy", np.arange(1 << 20, dtype=np.int32))
    before = {path: path.read_bytes() for path in ingot.folder.iterdir()}
    result = ingot(f"{ADD} --save 0=y.npy --device cpu", status=1, preexec_fn=limit_file_size)
    assert "cannot write y.npy: File too large" in result.stderr
    assert {path: path.read_bytes() for path in ingot.folder.iterdir()} == before


def test_saving_into_a_missing_folder(ingot):
    assert "cannot write no/y.npy" in ingot(f"{ADD} --save 0=no/y.npy", status=1).stderr


def test_saving_follows_a_link_and_keeps_permissions(ingot):
    (ingot.folder / "link.npy").symlink_to("y.npy")
    (ingot.folder / "y.npy").chmod(0o640)
    ingot(f"{ADD} --save 0=link.npy")
    assert (ingot.folder / "link.npy").is_symlink()
    assert (ingot.folder / "y.npy").stat().st_mode & 0o777 == 0o640
    np.testing.assert_array_equal(ingot.load("y.npy"), Y + 5)


def test_pipes_serve_as_files(ingot):
    arguments = ADD.replace("y.npy", "/dev/stdin") + " --save 0=/dev/stdout"
    result = ingot(arguments, input=(ingot.folder / "y.npy").read_bytes(), text=False)
    assert result.stdout.endswith((Y + 5).tobytes())
