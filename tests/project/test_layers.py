"""The table in docs/architecture.md, as a rule."""

import re

# Each folder of src may include those on later lines.
LAYERS = [
    {"body", "graph", "ndarray", "tensor_file"},
    {"ops"},
    {"kernels"},
    {"runtime"},
    {"sanitizer", "debugger", "profiler"},
    {"backends"},
    {"protocol"},
    {"support"},
    {"ingot"},
]
# Separate programs, which share no state with the library's layers.
PROGRAMS = {"cli", "compiler", "sdk"}


def test_includes_point_one_way(root):
    allowed = {name: {"protocol", "support", "ingot"} for name in PROGRAMS}
    allowed["sdk"] = {"cli", "support", "ingot"}  # Its xcrun writes files as the command line does.
    for depth, names in enumerate(LAYERS):
        allowed |= {name: set().union(*LAYERS[depth + 1 :]) for name in names}
    files = [*(root / "src").glob("*/**/*.[ch]pp"), *(root / "src").glob("*/**/*.mm")]
    assert len(files) > 300
    for file in files:
        own = file.relative_to(root / "src").parts[0]
        used = set(re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE))
        assert used <= allowed[own] | {own}, file


def test_public_headers_include_only_each_other_and_the_standard_library(root):
    for file in (root / "include").rglob("*.hpp"):
        for name in re.findall(r"^#include (\S+)", file.read_text(), re.MULTILINE):
            assert re.fullmatch(r'"ingot/.*"|<\w+>', name), f"{file}: {name}"
