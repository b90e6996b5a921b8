"""Each limit of docs/limits.md on sources, the compiler and the command line's files."""

import os
import threading

import numpy as np
import pytest

MIB = 2**20
RUN = "run k.metal k --threads 1 --threadgroup 1 --buffer 0=y.npy --save 0=out.npy"


def kernel(body, before=""):
    """The body is on line 2."""
    return f"{before}\nkernel void k(device int* y) {{ {body} }}\n"


def refusal(ingot, source, command=RUN):
    ingot.write("k.metal", source)
    ingot.save("y.npy", np.zeros(2, np.int32))
    return ingot(command, status=1).stderr


def result(ingot, source, options=""):
    ingot.write("k.metal", source)
    ingot.save("y.npy", np.zeros(2, np.int32))
    ingot(f"{RUN} {options}")
    return ingot.load("out.npy")[0]


def write_sparse(ingot, name, size, start=b""):
    with open(ingot.folder / name, "wb") as file:
        file.write(start)
        file.truncate(size)


@pytest.mark.parametrize("verb", ["check", "check-body --out y=int32"])
@pytest.mark.parametrize("path", ["huge.metal", "/dev/zero"])
def test_source_size(ingot, verb, path):
    write_sparse(ingot, "huge.metal", 64 * MIB + 1)
    assert f"{path} is above the limit of 64 MiB" in ingot(f"{verb} {path}", status=1).stderr


def test_includes_count_together_and_once_each(ingot):
    ingot.write("a.h", "//" + "a" * 22 * MIB)
    write_sparse(ingot, "b.h", 43 * MIB)
    message = refusal(ingot, '#include "a.h"\n' * 3 + '#include "b.h"\n')
    assert "b.h passes the limit of 64 MiB" in message


def test_a_pipe_is_a_source_if_it_has_a_writer(ingot):
    assert "k" in ingot("kernels /dev/stdin", input=kernel("")).stdout
    path = ingot.folder / "pipe.metal"
    os.mkfifo(path)
    assert "nothing opened for writing" in ingot("check pipe.metal", status=1).stderr

    writer = os.open(path, os.O_RDWR)
    slowly = threading.Timer(2.5, lambda: (os.write(writer, kernel("").encode()), os.close(writer)))
    slowly.start()
    ingot("check pipe.metal")


@pytest.mark.parametrize("name", ['"pipe.h"', '"/dev/zero"', f"<{'../' * 40}dev/zero>"])
def test_an_include_is_a_regular_file(ingot, name):
    os.mkfifo(ingot.folder / "pipe.h")
    message = refusal(ingot, f"#include {name}")
    assert "k.metal:1:" in message
    assert "not a regular file" in message


def test_an_include_that_became_a_pipe_after_it_was_cached(ingot):
    source = kernel("y[0] = 1;", '#include "a.h"')
    ingot.write("a.h", "")
    assert result(ingot, source) == 1
    (ingot.folder / "a.h").unlink()
    os.mkfifo(ingot.folder / "a.h")
    assert "not a regular file" in refusal(ingot, source)


def test_include_depth(ingot):
    assert "k.metal:1:10: error: #include nested too deeply" in refusal(
        ingot, "#include __FILE__\n" * 2
    )


def doubling(start):
    return f"#define M0 {start}\n" + "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(60))


@pytest.mark.parametrize(
    ("macros", "use", "limit"),
    [
        (doubling(""), "M60", "16777216 tokens"),
        (doubling("+1") + "#define F(x) x\n", "F(M60)", "16777216 tokens"),
        ("#define G(x) x##x\n#define F(x) G(x)\n", "F(" * 60 + "a" + ")" * 60, "512 MiB"),
    ],
    ids=["to nothing", "in an argument", "by pasting"],
)
def test_macro_expansion(ingot, macros, use, limit):
    message = refusal(ingot, macros + use)
    assert f"k.metal:{len(macros.splitlines()) + 1}:" in message
    assert f"limit of {limit}" in message


@pytest.mark.parametrize(
    ("function", "body", "limit"),
    [
        ("template <int N> int f() { return f<N + 1>(); }", "f<0>();", "depth of 1024"),
        ("constexpr int f(int n) { return f(n + 1); }", "constexpr int a = f(0);", "depth of 512"),
        (
            "constexpr int f(int n) { while (n); return 0; }",
            "constexpr int a = f(1);",
            "step limit",
        ),
        *[("", opening * 30_000, "maximum of 2048") for opening in ["(", "y[", "{"]],
    ],
    ids=["templates", "constexpr calls", "constexpr steps", "(", "[", "{"],
)
def test_depths_that_clang_diagnoses(ingot, function, body, limit):
    message = refusal(ingot, kernel(body, function))
    assert "k.metal:2:" in message
    assert limit in message


def test_nesting_without_brackets(ingot):
    assert result(ingot, kernel(f"y[0] = {'!' * 1001}y[1];")) == 1
    assert "stack is limited to 256 MiB" in refusal(ingot, kernel(f"y[0] = {'!' * 2_000_000}1;"))


def test_private_memory(ingot, device):
    def source(length):
        return kernel(f"int a[{length}]; a[y[0]] = 7; y[0] = a[y[1]];")

    assert result(ingot, source(2**12), f"--device {device}") == 7
    for length in [2**17 + 1, 2**55]:
        message = refusal(ingot, source(length), f"{RUN} --device {device}")
        assert f"{4 * length} bytes of private memory for each thread" in message
        assert "the limit is 524288" in message


def test_constant_data(ingot):
    table = "constant int table[1 << 30] = {5};"
    assert result(ingot, kernel("y[0] = table[0];", table)) == 5
    assert "constants; the limit is 67108864" in refusal(
        ingot, kernel("y[0] = table[y[1]];", table)
    )


# A function that returns a pointer is always inlined, which takes 2 ** 40 copies of f0.
ENDLESS = kernel(
    "*f40(y) = 1;",
    "using P = device int*; P f0(P y) { return y + ++y[*y]; }"
    + "".join(f"P f{i + 1}(P y) {{ return f{i}(f{i}(y)); }}" for i in range(40)),
)


@pytest.mark.parametrize(
    ("variable", "value", "limit"),
    [
        ("INGOT_COMPILE_SECONDS", "1", "limit of 1 s of processor time"),
        ("INGOT_COMPILE_MIB", "100", "limit of 100 MiB of memory"),
    ],
)
def test_compile_time_and_memory(ingot, variable, value, limit):
    ingot.environment[variable] = value
    message = refusal(ingot, ENDLESS)
    assert f"kernel 'k' of k.metal takes more than the {limit}; {variable} raises it" in message

    ingot.environment[variable] = "0"
    assert result(ingot, kernel("y[0] = 3;")) == 3
    ingot.environment[variable] = "1G"
    assert f"{variable} is '1G'" in refusal(ingot, kernel(""))


def test_precompiled_size(ingot):
    write_sparse(ingot, "k.ingotlib", 1024 * MIB + 1)
    assert "limit of 1024 MiB for a precompiled" in ingot("kernels k.ingotlib", status=1).stderr


def npy(header):
    return b"\x93NUMPY\x02\x00" + len(header).to_bytes(4, "little") + header.encode()


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (npy(" " * (MIB + 1))[:12], "header has 1048577 bytes; the limit is 1048576"),
        (npy(f"{{'descr': 'u1', 'shape': {(1,) * 65}}}"), "65 axes; the limit is 64"),
        (b"", "not a .npy file"),
    ],
    ids=["header", "rank", "zeros"],
)
def test_an_npy_file_is_refused_before_its_data_is_read(ingot, start, cause):
    write_sparse(ingot, "huge.npy", 2**40, start)
    assert cause in refusal(ingot, kernel(""), RUN.replace("y.npy", "huge.npy"))
