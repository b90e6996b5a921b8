import io

import numpy as np
import pytest

SOURCE = """
kernel void dump(device const uchar* x, device uchar* seen, constant uint& size) {
  for (uint i = 0; i < size; ++i) seen[i] = x[i];
}
"""
RUN = (
    "run k.metal dump --threads 1 --threadgroup 1 --buffer 0=x.npy --buffer 1=seen.npy"
    " --buffer 2=size.npy --save 0=saved.npy --save 1=seen.npy"
)
INNER = [("low", ">u2"), ("flag", "?"), ("high", "<i4")]


def patterned(dtype, shape):
    # Every byte differs from its neighbours, and none makes a float a NaN.
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, (np.arange(size) * 7 % 113).astype(np.uint8).tobytes())


def encode(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def check_round_trip(ingot, array, contents, options=""):
    """The kernel sees row-major little-endian elements, and saving restores dtype and shape."""
    ingot.write("k.metal", SOURCE)
    (ingot.folder / "x.npy").write_bytes(contents)
    ingot.save("seen.npy", np.zeros(array.nbytes, np.uint8))
    ingot.save("size.npy", np.uint32(array.nbytes))
    ingot(f"{RUN} {options}")
    seen = np.ndarray(array.shape, array.dtype.newbyteorder("<"), ingot.load("seen.npy"))
    np.testing.assert_array_equal(seen, array)
    np.testing.assert_array_equal(ingot.load("saved.npy"), array, strict=True)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"])
def test_numbers_in_either_byte_order(ingot, code, order):
    array = patterned(order + code, (2, 3))
    check_round_trip(ingot, array, encode(array))


@pytest.mark.parametrize(
    "dtype",
    [
        ">c8",
        "V2",
        np.dtype([("tag", "u1"), ("weight", "f2"), ("at", "f4", 3)], align=True),
        [("it's", ">f4", (2, 2)), (("title", "name"), "<u2")],
        [("first", "u1"), ("inner", INNER, 3), ("last", [("only", ">u4")], 2)],
    ],
    ids=["complex", "raw", "padded", "quoted", "nested"],
)
def test_compound_elements(ingot, dtype):
    array = patterned(dtype, (4,))
    check_round_trip(ingot, array, encode(array))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (5, 7), (2, 3, 1, 4)])
def test_shapes_in_either_memory_order(ingot, device, shape, order):
    array = patterned(">i4", shape).copy(order)
    check_round_trip(ingot, array, encode(array), f"--device {device}")


@pytest.mark.parametrize(("version", "name"), [((1, 0), "é"), ((2, 0), "é"), ((3, 0), "π")])
@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_format_versions(ingot, version, name):
    array = patterned([(name, "f4")], (3,))
    check_round_trip(ingot, array, encode(array, version))


def test_a_header_from_another_writer(ingot):
    array = patterned("<u2", (2, 3))
    header = '{"shape":(2L,3L),"fortran_order" : False,"descr":"<u2"}\n'
    check_round_trip(ingot, array, with_header(header, array.tobytes()))


def described(descr="'<f4'", order="False", shape="(1,)"):
    return with_header(f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}", b"1234")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a .npy file"),
        (b"1.0, 2.0\n", "not a .npy file"),
        (b"PK\x03\x04", ".npz archive"),
        (b"\x93NUMPY\x04\x00\x00\x00", "version is 4"),
        (encode(np.zeros(4, np.float32))[:40], "ends inside its header"),
        (encode(np.zeros(4, np.float32))[:-1], "needs 16 bytes of data, and it has 15"),
        (encode(np.zeros(4)), "astype(numpy.float32)"),
        (encode(np.zeros(4, [("x", "f8")])), "float64"),
        (encode(np.array(["text"])), "'<U4' has no counterpart"),
        (encode(np.array([None])), "'|O' has no counterpart"),
        (with_header("{'descr': '<f4"), "malformed"),
        (with_header("(" * 1000), "malformed"),
        (with_header("{'descr': '<f4'}"), "no 'shape'"),
        (described(descr="[('x',)]"), "field ('x',) is invalid"),
        (described(order="None"), "not True or False"),
        (described(shape="(-1,)"), "invalid length"),
        (described(shape=f"({2**40}, {2**40})"), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(ingot, contents, cause):
    (ingot.folder / "x.npy").write_bytes(contents)
    message = ingot(RUN, status=1).stderr
    assert "cannot load x.npy" in message
    assert cause in message


def test_a_file_that_cannot_be_read(ingot):
    assert "cannot read x.npy: No such file" in ingot(RUN, status=1).stderr
    (ingot.folder / "x.npy").mkdir()
    assert "cannot read x.npy: Is a directory" in ingot(RUN, status=1).stderr
