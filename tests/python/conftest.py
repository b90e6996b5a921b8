import os
import subprocess
import sys
import textwrap

import pytest

import ingot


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
        pytest.skip("this build of PyTorch has no CUDA")
    return f"cuda:{ingot_device.index}"


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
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
