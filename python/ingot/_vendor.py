"""Finds the copies of NVIDIA's libraries that this environment's other packages expect."""

import importlib.util
import sys
from pathlib import Path


def package_folders(name: str) -> list[Path]:
    """Finds a package without importing it, which for PyTorch takes seconds."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # A stand-in in `sys.modules` may have no spec.
        return []
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def vendor_folders() -> list[Path]:
    """Those of PyTorch itself, of NVIDIA's wheels for CUDA 13 and 12, and of conda."""
    wheels = ("cu13", "cudnn", "cublas", "cuda_nvrtc")
    return [
        *(folder / "lib" for folder in package_folders("torch")),
        *(folder / wheel / "lib" for folder in package_folders("nvidia") for wheel in wheels),
        *([Path(sys.prefix, "lib")] if Path(sys.prefix, "conda-meta").is_dir() else []),
    ]
