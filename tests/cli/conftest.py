"""Runs the executable that INGOT names, by default build/bin/ingot, in a folder of the test's."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

INGOT = Path(os.environ.get("INGOT", Path(__file__).parents[2] / "build/bin/ingot")).resolve()


class Ingot:
    def __init__(self, folder, cache):
        self.folder = folder
        self.environment = {**os.environ, "INGOT_CACHE_DIR": str(cache)}

    def __call__(self, arguments, status=0, **options):
        """Run a command line, and require the exit status."""
        options = {"capture_output": True, "text": True, "env": self.environment, **options}
        result = subprocess.run([INGOT, *shlex.split(arguments)], cwd=self.folder, **options)
        assert result.returncode == status, result.stderr
        return result

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def save(self, name, array):
        np.save(self.folder / name, array)

    def load(self, name):
        return np.load(self.folder / name)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def compiler():
    beside = INGOT.parents[1] / "libexec/ingot/ingot-compiler"
    return Path(os.environ.get("INGOT_COMPILER") or beside).resolve()


@pytest.fixture
def ingot(tmp_path, cache):
    return Ingot(tmp_path, cache)


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request, cache):
    listing = Ingot(cache, cache)("devices").stdout.splitlines()
    line = next(line for line in listing if line.startswith(request.param))
    if "unavailable" in line:
        (pytest.fail if os.environ.get("INGOT_REQUIRE_GPU") == "1" else pytest.skip)(line)
    return request.param
