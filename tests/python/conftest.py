import os
import subprocess
import sys
import textwrap

import pytest

import ingot


def miss_gpu(reason):
    (pytest.fail if os.environ.get("INGOT_REQUIRE_GPU") == "1" else pytest.skip)(reason)


def pytest_sessionstart():
    # Without a GPU, tests of every device present would run on the CPU alone and say nothing.
    if os.environ.get("INGOT_REQUIRE_GPU") == "1" and ingot.Device.best().kind == "cpu":
        pytest.exit("INGOT_REQUIRE_GPU is set, and there is no GPU", returncode=1)


@pytest.fixture
def stream(ingot_stream):
    return ingot_stream


@pytest.fixture
def cpu():
    return ingot.Device.cpu().new_stream()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def place(torch, ingot_device):
    """PyTorch's name for the device under test."""
    if ingot_device.kind == "cpu":
        return "cpu"
    if not torch.cuda.is_available():
        miss_gpu("this build of PyTorch has no CUDA")
    return f"cuda:{ingot_device.index}"


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        miss_gpu("there is no GPU")
    return ingot.Device.gpu()


@pytest.fixture
def python(tmp_path):
    """Runs a program in a new interpreter, and requires its exit status."""

    def run(source, *arguments, status=0, **environment):
        (tmp_path / "program.py").write_text(textwrap.dedent(source))
        result = subprocess.run(
            [sys.executable, *(arguments or ["program.py"])],
            cwd=tmp_path,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
