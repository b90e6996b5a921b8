"""Source files as editors on other systems save them."""

import os

import numpy as np
import pytest

SOURCE = """#include "my header.h"
#include <metal_stdlib>
#define TWICE(x) \\
  (2 * (x))
// A comment.
kernel void k(device int* y) { y[0] = TWICE(kValue) + __LINE__; }
"""
HEADER = "#pragma once\n// A comment.\nconstant int kValue = 100;\n"

SAVED = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-8 comment": lambda text: text.replace("A comment", "Größe π 行列 🙂").encode(),
    "latin-1 comment": lambda text: text.replace("A comment", "Größe").encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
}
PATH = "mes données/my kernel.metal"


def write(ingot, source, header):
    (ingot.folder / PATH).parent.mkdir()
    (ingot.folder / PATH).write_bytes(source)
    (ingot.folder / PATH).with_name("my header.h").write_bytes(header)


@pytest.mark.parametrize("form", SAVED)
def test_a_source_behaves_like_a_clean_one(ingot, form):
    write(ingot, SAVED[form](SOURCE), SAVED[form](HEADER))
    assert ingot(f"check '{PATH}'").stderr == ""
    ingot.save("y.npy", np.zeros(1, np.int32))
    ingot(f"compile '{PATH}' -o 'my kernel.ingotlib' --target none")
    for library in [PATH, "my kernel.ingotlib"]:
        ingot(f"run '{library}' k --threads 1 --threadgroup 1 --buffer 0=y.npy --save 0=out.npy")
        assert ingot.load("out.npy")[0] == 206


@pytest.mark.parametrize("form", SAVED)
def test_an_error_keeps_its_line(ingot, form):
    write(ingot, SAVED[form](SOURCE.replace("__LINE__", "nothing")), SAVED[form](HEADER))
    assert f"{PATH}:6:" in ingot(f"check '{PATH}'", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(ingot, encoding):
    write(ingot, SOURCE.encode(encoding), HEADER.encode())
    (message,) = ingot(f"check '{PATH}'", status=1).stderr.splitlines()
    assert PATH in message
    assert "UTF-16" in message


def test_a_utf16_header_is_named(ingot):
    write(ingot, SOURCE.encode(), HEADER.encode("utf-16"))
    message = ingot(f"check '{PATH}'", status=1).stderr
    assert "my header.h" in message
    assert "UTF-16" in message


def test_a_metallib_is_refused_in_one_line(ingot):
    (ingot.folder / "default.metallib").write_bytes(b"MTLB\x01\x80\x02\x00" + bytes(80))
    (message,) = ingot("check default.metallib", status=1).stderr.splitlines()
    assert "binary .metallib" in message


def test_a_working_directory_that_was_removed_does_no_harm(ingot):
    write(ingot, SOURCE.encode(), HEADER.encode())
    gone = ingot.folder / "gone"
    gone.mkdir()

    def enter_and_remove():
        os.chdir(gone)
        gone.rmdir()

    assert ingot(f"check '{ingot.folder / PATH}'", preexec_fn=enter_and_remove).stderr == ""
