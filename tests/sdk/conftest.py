"""Builds and runs programs with the SDK of the executable that INGOT names."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INGOT = Path(os.environ.get("INGOT", ROOT / "build/bin/ingot")).resolve()


class Shell:
    def __init__(self, folder):
        self.folder = folder
        tools = subprocess.check_output([INGOT, "sdk", "--bin"], text=True).strip()
        self.tools = Path(tools)
        self.path = f"{INGOT.parent}:{os.environ['PATH']}"

    def __call__(self, command, status=0, with_tools=True):
        """Run a command line, and require the exit status."""
        path = f"{self.tools}:{self.path}" if with_tools else self.path
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def metal_cpp():
    folder = ROOT / ".cache/metal-cpp/mlx/include/metal_cpp"
    if not folder.is_dir():
        pytest.skip("metal-cpp is missing; ./dev test installs it")
    return folder


@pytest.fixture(scope="session")
def loader(metal_cpp, tmp_path_factory):
    """The path of programs/load_library.cpp, once built."""
    shell = Shell(tmp_path_factory.mktemp("loader"))
    source = Path(__file__).parent / "programs/load_library.cpp"
    shell(f"clang++ -std=c++17 -I {shlex.quote(str(metal_cpp))} {shlex.quote(str(source))} -o load")
    return shlex.quote(str(shell.folder / "load"))
