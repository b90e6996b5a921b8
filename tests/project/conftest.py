import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def program(root):
    """Runs one from the folder that INGOT_PROGRAMS names, and returns what it prints."""
    folder = Path(os.environ.get("INGOT_PROGRAMS", root / "build/bin"))
    return lambda name, *arguments: subprocess.check_output([folder / name, *arguments], text=True)
