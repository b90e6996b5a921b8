"""Python's safetensors writes what Ingot loads, and reads what Ingot saves."""

import os
import subprocess
from pathlib import Path

import numpy as np
import safetensors
from safetensors.numpy import load_file, save, save_file

DEFAULT = Path(__file__).parents[2] / "build/bin/ingot-op-bench"
PROGRAM = os.environ.get("INGOT_OP_BENCH", DEFAULT)
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"]
SHAPES = [(), (0,), (1,), (3, 0, 2), (7, 5), (2, 3, 5)]


def copy(source, destination):
    """The copies are named 0, 1 and so on, in the order of the sources' names."""
    command = [PROGRAM, "copy", "cpu", source, destination, "--check-only"]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_dtype_and_shape_survives(tmp_path):
    random = np.random.default_rng(1)
    tensors = {
        f"größe.{dtype}.{shape}": np.asarray(random.uniform(0, 100, shape)).astype(dtype)
        for dtype in DTYPES
        for shape in SHAPES
    }
    metadata = {"format": "np", "quoted": 'a "b"\n'}
    save_file(tensors, tmp_path / "in", metadata)
    assert copy(tmp_path / "in", tmp_path / "out").stderr == ""

    copies = load_file(tmp_path / "out")
    assert len(copies) == len(tensors)
    for position, name in enumerate(sorted(tensors)):
        np.testing.assert_array_equal(copies[str(position)], tensors[name], strict=True)
    assert safetensors.safe_open(tmp_path / "out", "np").metadata() == metadata


def test_bfloat16_survives(tmp_path):
    bits = np.array([0x3F80, 0xC000, 0x7FC1], np.uint16)
    # NumPy has no bfloat16, so the header is edited.
    contents = save({"xx": bits}).replace(b'"xx":{"dtype":"U16"', b'"x":{"dtype":"BF16"')
    (tmp_path / "in").write_bytes(contents)
    assert copy(tmp_path / "in", tmp_path / "out").stderr == ""
    [(_, saved)] = safetensors.deserialize((tmp_path / "out").read_bytes())
    assert (saved["dtype"], saved["shape"], saved["data"]) == ("BF16", [3], bits.tobytes())


def test_a_wider_dtype_is_refused_by_name(tmp_path):
    save_file({"wide": np.ones(2, "f8")}, tmp_path / "in")
    result = copy(tmp_path / "in", tmp_path / "out")
    assert result.returncode == 1
    assert "tensor 'wide' is F64" in result.stderr
