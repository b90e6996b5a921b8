import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

SOURCE = """#include "factor.h"
constant int kOffset [[function_constant(0)]];
kernel void scale(device int* y, uint i [[thread_position_in_grid]]) { y[i] *= FACTOR; }
kernel void shift(device int* y, uint i [[thread_position_in_grid]]) { y[i] += kOffset; }
"""

# The source above, compiled in each format with kOffset=4. Never regenerate them.
FORMAT_1 = Path(__file__).parent / "data/format-1.ingotlib"
FORMAT_2 = Path(__file__).parent / "data/format-2.ingotlib"


@pytest.fixture
def ingot(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.write("factor.h", "#define FACTOR 3")
    ingot.save("y.npy", np.arange(5, dtype=np.int32))
    return ingot


def remove_compiler(ingot):
    ingot.environment |= {"INGOT_COMPILER": "/nonexistent", "INGOT_CACHE_MIB": "0"}


def run(ingot, library, arguments, status=0):
    result = ingot(
        f"run {shlex.quote(str(library))} {arguments} --threads 5 --threadgroup 2 "
        "--buffer 0=y.npy --save 0=out.npy",
        status=status,
    )
    return result.stderr if status else ingot.load("out.npy").tolist()


def test_a_library_runs_and_lists_its_kernels_with_no_compiler_or_source(ingot, device):
    ingot("compile k.metal -o k.ingotlib --constant kOffset=4")
    listing = ingot("kernels k.metal").stdout
    remove_compiler(ingot)
    (ingot.folder / "k.metal").unlink()
    (ingot.folder / "factor.h").unlink()
    assert ingot("kernels k.ingotlib").stdout == listing
    assert run(ingot, "k.ingotlib", f"scale --device {device}") == [0, 3, 6, 9, 12]
    assert run(ingot, "k.ingotlib", f"shift --constant 0=4 --device {device}") == [4, 5, 6, 7, 8]


@pytest.mark.parametrize("library", [FORMAT_1, FORMAT_2], ids=["1", "2"])
def test_every_format_still_loads(ingot, device, library):
    assert run(ingot, library, f"shift --constant 0=1 --device {device}") == [1, 2, 3, 4, 5]
    assert run(ingot, library, f"scale --device {device}") == [0, 3, 6, 9, 12]


@pytest.mark.parametrize("options", ["--kernel shift", "--target none", "--target sm_90"])
def test_code_that_was_left_out_needs_the_compiler(ingot, options):
    ingot(f"compile k.metal -o k.bin {options}")
    assert run(ingot, "k.bin", "scale --device cpu") == [0, 3, 6, 9, 12]
    remove_compiler(ingot)
    assert "not precompiled for kernel 'scale'" in run(ingot, "k.bin", "scale --device cpu", 1)


def test_a_missing_constant_draws_one_warning(ingot):
    assert ingot("compile k.metal -o k.ingotlib").stderr.count("kOffset") == 1


def test_an_error_names_its_line_and_keeps_the_old_output(ingot):
    ingot.write("k.ingotlib", "old")
    ingot.write("factor.h", "\nint broken = ;")
    assert "factor.h:2:" in ingot("compile k.metal -o k.ingotlib", status=1).stderr
    assert (ingot.folder / "k.ingotlib").read_text() == "old"


def test_the_depfile_lists_the_includes(ingot):
    ingot.write("my headers/more.h", "")
    ingot.write("factor.h", "#include <more.h>\n#define FACTOR 3")
    ingot("compile k.metal -o k.ingotlib --target none -I 'my headers' --depfile k.d")
    rule = shlex.split((ingot.folder / "k.d").read_text().replace("\\\n", ""))
    names = ["k.ingotlib:", "k.metal", "factor.h", "my headers/more.h"]
    assert [Path(name) for name in rule] == [ingot.folder.resolve() / name for name in names]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data.replace(b"FACTOR 3", b"FACTOR 4"), "damaged"),
        (lambda data: data.replace(b"\r\n", b"\n"), "damaged"),
        (lambda data: data[:8] + b"\x03" + data[9:], "format 3"),
    ],
)
def test_a_bad_library_is_named_with_the_cause(ingot, change, cause):
    (ingot.folder / "bad.ingotlib").write_bytes(change(FORMAT_1.read_bytes()))
    message = ingot("kernels bad.ingotlib", status=1).stderr
    assert "bad.ingotlib" in message
    assert cause in message


@pytest.mark.parametrize("option", ["-D EXTRA", "--math safe"])
def test_options_that_come_too_late_are_refused(ingot, option):
    assert "cannot change" in run(ingot, FORMAT_1, f"scale {option}", status=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("", "--output"), ("-o ./k.metal", "overwrite"), ("-o k.cpp --embed a-b", "identifier")],
)
def test_wrong_usage(ingot, arguments, cause):
    assert cause in ingot(f"compile k.metal {arguments}", status=2).stderr


def test_no_output_replaces_a_file_that_is_read(ingot):
    files = {
        "k.metal": '#include "two.h"\nkernel void k(device float* y) { *y = TWO; }',
        "two.h": "#define TWO 2",
        "k.body": "y[0] = 1;",
        "known.txt": "# none",
    }
    for name, text in files.items():
        ingot.write(name, text)
    ingot.save("y.npy", np.zeros(1, "f4"))
    (ingot.folder / "link").symlink_to("k.metal")
    run = "run k.metal k --device cpu --threads 1 --threadgroup 1 --buffer 0=y.npy"
    body = "check-body k.body --out y=float32 --header two.h --embed k"
    for command in [
        *(f"compile k.metal --target none -o {name}" for name in ("k.metal", "two.h", "link")),
        *(f"compile k.metal --target none -o a --depfile {n}" for n in ("./k.metal", "two.h", "a")),
        *(f"{run} --save 0={name}" for name in ("k.metal", "two.h", "link")),
        *(f"{run} --sanitize --findings {name}" for name in ("k.metal", "y.npy")),
        f"{run} --sanitize --suppressions known.txt --save 0=known.txt",
        f"{body} -o two.h",
        f"{body} -o a --depfile k.body",
    ]:
        assert "would overwrite" in ingot(command, status=2).stderr, command
    assert {name: (ingot.folder / name).read_text() for name in files} == files
    ingot(f"{run} --save 0=y.npy")
    assert ingot.load("y.npy").tolist() == [2]


def test_a_library_of_several_files_names_no_folder_of_this_machine(ingot):
    ingot.write("private-project/a.metal", '#include <one.h>\n#include "../common/two.h"\n')
    ingot.write("private-headers/one.h", "constant int one = 1;\n#warning noted")
    ingot.write("common/two.h", "#pragma once\nconstant int two = 2;")
    ingot.write(
        "common/b.metal",
        '#include "two.h"\nconstant int gain [[function_constant(0)]];\n'
        "kernel void k(device int* y) { *y = gain * (one + two) + __FILE__[0] * 0; }",
    )
    ingot(
        f"compile private-project/a.metal common/b.metal -I {ingot.folder}/private-headers "
        "--constant gain=1 -o k.ingotlib"
    )
    stored = (ingot.folder / "k.ingotlib").read_bytes()
    for name in ("private-", ingot.folder.name, ingot.folder.parent.name, "share/ingot"):
        assert name.encode() not in stored
    for folder in ("private-project", "private-headers", "common"):
        shutil.rmtree(ingot.folder / folder)
    ingot.save("y.npy", np.zeros(1, "i4"))
    # Another constant makes it compile the source that it holds.
    ingot(
        "run k.ingotlib k --threads 1 --threadgroup 1 --constant gain=5 "
        "--buffer 0=y.npy --save 0=y.npy"
    )
    assert ingot.load("y.npy").tolist() == [15]
