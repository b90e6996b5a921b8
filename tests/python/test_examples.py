import importlib.util
import re
from pathlib import Path

import pytest

import ingot

ROOT = Path(__file__).parents[2]


def test_two_ranks_share_one_cache_and_reduce_in_place(python, torch, tmp_path):
    compiler = (
        Path(ingot.__file__).with_name("lib").resolve().parent / "libexec/ingot/ingot-compiler"
    )
    logging = tmp_path / "compiler"
    logging.write_text(f"#!/bin/sh\necho $RANK >> '{tmp_path}/ranks'\nexec '{compiler}'\n")
    logging.chmod(0o755)
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    result = python(
        "", *launcher, ROOT / "examples/python/all_reduce.py",
        INGOT_COMPILER=str(logging), INGOT_CACHE_DIR=str(tmp_path / "cache"),
    )  # fmt: skip
    assert (
        len(re.findall(r"rank \d of 2 .*: 2000000 values, counted correctly", result.stdout)) == 2
    )
    assert set((tmp_path / "ranks").read_text().split()) == {"0"}


def test_the_code_in_the_manual_runs(python, torch):
    for page in ("README.md", "docs/python.md"):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        runnable = [
            block for block in blocks if "mlx" not in block or importlib.util.find_spec("mlx")
        ]
        assert runnable
        output = python(
            "\n".join([*runnable, "def test_import(): assert ingot"]),
            *["-m", "pytest", "-p", "ingot.pytest_plugin", "--ingot-sanitize", "program.py"],
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        )
        assert " passed" in output.stdout


def test_the_reference_is_that_of_the_headers_and_stubs(python, tmp_path):
    pytest.importorskip("tree_sitter_cpp")
    python("", ROOT / "scripts/write_reference.py", tmp_path)
    for name in ("reference-cpp.md", "reference-python.md"):
        written = (tmp_path / name).read_text()
        assert "gather_mxfp4(" in written
        assert written == (ROOT / "docs" / name).read_text(), "run ./dev reference"


@pytest.mark.parametrize("options", [[], ["--by-columns"]])
def test_both_layouts_of_the_slow_line_give_the_scores(python, options):
    result = python("", ROOT / "examples/slow_line/scores.py", *options, INGOT_PROFILE="trace.json")
    assert "4096 scores are right" in result.stdout
    assert re.search(r"200 .* score\n +200 .* squash\n", result.stderr)
