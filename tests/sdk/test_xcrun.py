import shlex
from pathlib import Path

import pytest

SOURCE = """#include <metal_stdlib>
#include "inner/factor.h"
kernel void scale(device int* x, uint i [[thread_position_in_grid]]) { x[i] *= FACTOR; }
"""

# The source above with BASE=2, and other.metal, linked in format 1. Never regenerate it.
FORMAT_1 = Path(__file__).parent / "data/format-1.metallib"


@pytest.fixture
def shell(shell):
    shell.write("k.metal", SOURCE)
    shell.write("inner/factor.h", "#include <more.h>\n#define FACTOR (BASE + MORE)")
    shell.write("my headers/more.h", "#define MORE __METAL_VERSION__ / 100")
    shell.write("other.metal", "kernel void other() {}")
    return shell


def test_a_library_holds_its_sources_and_their_options(shell, loader):
    options = "-std=metal3.1 -O3 -Wall -fno-fast-math -mmacosx-version-min=14.0 -MMD"
    shell(f"xcrun -sdk macosx metal {options} -DBASE=2 -I 'my headers' -c k.metal other.metal")
    shell("xcrun metallib other.air k.air -o both.metallib && rm -r *.metal *.air inner")
    assert shell(f"{loader} 4 both.metallib").stdout.startswith("5 10 15 20 ")


def test_the_depfile_lists_the_includes(shell):
    shell("metal -DBASE -I'my headers' -c k.metal -o k.air -MD -MF k.d")
    rule = shlex.split((shell.folder / "k.d").read_text().replace("\\\n", ""))
    assert [Path(name).name for name in rule] == ["k.air:", "k.metal", "factor.h", "more.h"]


def test_the_preprocessor_expands_and_lists_only_the_users_headers(shell):
    result = shell("metal -E -P -H -DBASE=7 -I 'my headers' k.metal")
    assert "x[i] *= (7 + 400 / 100)" in result.stdout
    assert result.stderr.replace("./", "") == ". inner/factor.h\n.. my headers/more.h\n"
    assert shell("echo __METAL_VERSION__ | metal -E -x metal -P - | tail -1").stdout == "400\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("metal -c k.metal -o out", "factor.h:1:"),
        ("metal other.metal other.metal -o out", "define the kernel 'other'"),
        ("metallib k.metal.air -o out", "k.metal.air"),
        ("metallib inner/factor.h -o out", "not a Metal library"),
        ("metal -std=c++17 other.metal -o out", "no version of Metal"),
        ("metal --shared other.metal -o out", "--shared is unsupported"),
        ("metal -x metal out -o out", "error"),
        ("xcrun swiftc", "'swiftc' is unsupported"),
    ],
)
def test_an_error_names_its_cause_and_keeps_the_old_output(shell, command, cause):
    shell.write("out", "// old")
    assert cause in shell(command, status=1).stderr
    assert (shell.folder / "out").read_text() == "// old"


def test_format_1_still_loads(shell, loader):
    assert shell(f"{loader} 4 {shlex.quote(str(FORMAT_1))}").stdout.startswith("6 12 18 24 ")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data.replace(b"FACTOR;", b"FACTOR:"), "damaged"),
        (lambda data: data.replace(b"\r\n", b"\n"), "damaged"),
        (lambda data: data[:8] + b"\x02" + data[9:], "format 2"),
        (lambda data: b"MTLB" + data, "Apple's binary code"),
    ],
)
def test_a_bad_library_gives_an_error_with_the_cause(shell, loader, change, cause):
    (shell.folder / "bad.metallib").write_bytes(change(FORMAT_1.read_bytes()))
    assert cause in shell(f"{loader} 4 bad.metallib", status=1).stderr
