import re

import pytest

import ingot

TESTS = """
import numpy as np
import ingot

kernels = ingot.compile_shader('''
    kernel void add(device int* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }
    kernel void race(device int* x, uint i [[thread_position_in_grid]]) { x[0] = i; }
    kernel void agree(device int* x) { x[0] = 1; }''')

def test_right(ingot_stream):
    x = ingot.array(ingot_stream, [1, 2])
    kernels.add(x)
    assert x.tolist() == [2, 3]

def test_unread(ingot_stream):
    kernels.race(ingot.array(ingot_stream, [1, 2]))

def test_own_stream():
    kernels.race(ingot.array(ingot.Device.cpu().new_stream(), [1, 2]))

def test_no_stream():
    kernels.race(np.zeros(2, np.int32))

def test_caught():
    try:
        kernels.race(np.zeros(2, np.int32))
    except Exception:
        pass

def test_warning():
    kernels.agree(np.zeros(2, np.int32))
"""


@pytest.fixture
def run(python):
    def run(*options, status=0):
        command = ["-m", "pytest", "-v", "-p", "ingot.pytest_plugin", "program.py", *options]
        return python(TESTS, *command, status=status, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

    return run


def test_the_fixture_covers_each_device(run):
    devices = re.findall(r"test_right\[(.*)\] PASSED", run().stdout)
    assert devices == [device.name for device in ingot.Device.all()]


def test_findings_fail_the_test_that_caused_them(run):
    output = run("--ingot-sanitize", "--ingot-device", "cpu", status=1).stdout
    assert sorted(re.findall(r"::(\S+) FAILED", output)) == [
        "test_caught",
        "test_no_stream",
        "test_own_stream",
        "test_unread[cpu]",
    ]
    assert "4 failed, 2 passed, 1 warning" in output
    assert "data race" in output


def test_suppressions_and_bad_options(run, tmp_path):
    (tmp_path / "known.txt").write_text("data_race:race\n")
    run("--ingot-sanitize", "--ingot-suppressions", "known.txt")
    assert "none.txt" in run("--ingot-sanitize", "--ingot-suppressions=none.txt", status=4).stderr
    assert "names no device" in run("--ingot-device", "tpu", status=4).stderr
