import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot

random = np.random.default_rng(1)
CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, 2], ingot.int32),
        ([2**40], ingot.int64),
        (np.array([1], np.int64), ingot.int64),
        ([[1.5], [2]], ingot.float32),
        (True, ingot.bool_),
        (np.float16(3), ingot.float16),
        (np.array([1, 2], ">u2"), ingot.uint16),
        (CUBE.T[::-1], ingot.float32),
        (np.zeros((0, 3), np.uint8), ingot.uint8),
    ],
)
def test_values_come_back_as_they_went(stream, values, dtype):
    x = ingot.array(stream, values)
    assert (x.dtype, x.shape, x.stream) == (dtype, np.shape(values), stream)
    assert x.tolist() == np.asarray(values).tolist()


def test_bfloat16_rounds_ties_to_even(stream):
    x = ingot.array(stream, [1 + 2**-8, 1 + 3 * 2**-8], ingot.bfloat16)
    assert x.tolist() == [1, 1 + 2**-6]
    assert stream.read_bytes(x) == b"\x80\x3f\x82\x3f"


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "pow",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
    ],
)
def test_operators_agree_with_numpy(stream, name):
    apply = getattr(operator, name)
    a, b = random.integers(1, 6, (2, 3, 7), np.int32)
    x, y = ingot.array(stream, a), ingot.array(stream, b)
    assert_allclose(apply(x, y), apply(a, b), 1e-6)
    assert_allclose(apply(x, 3), apply(a, 3), 1e-6)
    assert_allclose(apply(np.int32(3), x).numpy(), apply(3, a), 1e-6)


def test_numbers_take_the_dtype_of_the_array_unless_they_are_wider(stream):
    halves, small = ingot.ones(stream, 2, ingot.float16), ingot.ones(stream, 2, ingot.uint8)
    assert [(halves * 2.5).dtype, (small + 2).dtype] == [ingot.float16, ingot.uint8]
    assert (small * np.float32(2.5)).tolist() == [2.5, 2.5]
    assert ((small > 0) + 2).tolist() == [3, 3]
    with pytest.raises(ingot.ArgumentError, match="300 does not fit uint8"):
        small + 300
    with pytest.raises(ingot.ArgumentError, match="cannot hold floats"):
        small /= 2
    with pytest.raises(TypeError):
        small + "1"


@pytest.mark.parametrize(
    "index",
    [1, -1, (1, 2, 3), np.s_[::-1], np.s_[1:, ..., ::-2], np.s_[None, 0, None, :, -2], ..., (),
     np.s_[5:], np.s_[:, np.int64(2)], None, np.s_[..., None]],
)  # fmt: skip
def test_indexing_agrees_with_numpy(stream, index):
    x, expected = ingot.array(stream, CUBE), CUBE.copy()
    assert x[index].shape == expected[index].shape
    assert_array_equal(x[index], expected[index])
    x[index] *= -2
    expected[index] *= -2
    assert_array_equal(x, expected)


@pytest.mark.parametrize("index", [3, -4, (0, 0, 0, 0), (..., ...), 1.5, [0, 1], True])
def test_bad_indices_are_refused(stream, index):
    with pytest.raises(IndexError):
        ingot.array(stream, CUBE)[index]


def test_array_conveniences(stream):
    x = ingot.array(stream, CUBE)
    assert_array_equal(x[ingot.array(stream, [2, 0])], CUBE[[2, 0]])
    assert_array_equal(
        abs(-x.reshape(-1, 5)).T @ x.reshape((12, 5)), CUBE.reshape(12, 5).T @ CUBE.reshape(12, 5)
    )
    assert [row.shape for row in x] == [(4, 5)] * 3
    assert (float(x[0, 0, 2]), int(x[0, 1, 0]), bool(x[0, 0, 0]), x[2, 3, 4].item()) == (
        2,
        5,
        False,
        59,
    )
    assert repr(x[0, 0, :2].astype(ingot.int8)) == "array([0, 1], shape=[2], dtype=int8)"
    with pytest.raises(ValueError, match="not one value"):
        bool(x)


def test_buffers_and_events(stream):
    buffer = ingot.Buffer(stream.device, 16)
    start = stream.record_event()
    stream.fill(buffer, 0)
    stream.write(buffer, np.array([7, 9], np.int32), 4)
    stream.copy(buffer, 12, buffer, 4, 4)
    other = stream.device.new_stream()
    other.wait(stream.record_event())
    backwards = ingot.Array(other, buffer, ingot.int32, 4, strides=[-1], byte_offset=12)
    assert backwards.tolist() == [7, 9, 7, 0]
    assert (backwards.buffer, backwards.on(stream).stream) == (buffer, stream)
    assert ingot.elapsed(start, stream.record_event()) >= 0
    assert stream.device.memory_stats().active >= 16


@pytest.mark.parametrize(
    ("action", "classes", "kind"),
    [
        (lambda s: ingot.zeros(s, (2, -1)), (ingot.ArgumentError, ValueError), "invalid_shape"),
        (lambda s: -ingot.array(s, [1j]), (ingot.ArgumentError,), "unsupported_dtype"),
        (lambda s: ingot.empty(s, 2**50), (ingot.OutOfMemoryError, MemoryError), "out_of_memory"),
        (lambda s: ingot.Device.gpu(99), (ingot.DeviceError, RuntimeError), "device_unavailable"),
        (lambda s: ingot.Library.from_source("é oops"), (ingot.CompileError,), "compile_error"),
        (lambda s: ingot.Library.from_file("missing.metal"), (ingot.FileError, OSError), "io"),
        (lambda s: ingot.Library.from_precompiled(b"no"), (ingot.FormatError,), "invalid_library"),
    ],
)
def test_failures_are_typed(cpu, action, classes, kind):
    with pytest.raises(ingot.Error) as raised:
        action(cpu)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert all(isinstance(error, each) for each in classes)
        assert (error.kind, str(error)) == (kind, str(raised.value))


def test_numpy_operands_work_and_updates_are_in_place(stream):
    n = np.arange(3, dtype="f4")
    same = x = ingot.array(stream, n)
    assert ((x == n).tolist(), (n != x).tolist()) == ([True] * 3, [False] * 3)
    x += n
    x[:1] = n[2:]
    assert (x is same, x.tolist()) == (True, [2, 2, 4])
    same = m = ingot.array(stream, [[1.0, 2], [3, 4]])
    m @= m
    assert (m is same, m.tolist()) == (True, [[7, 10], [15, 22]])
    with pytest.raises(ingot.ArgumentError, match="cannot hold a result"):
        m @= m[:, :1]
    with pytest.raises(TypeError):
        n += x
    assert (x == None, x != "text") == (False, True)  # noqa: E711


@pytest.mark.parametrize(
    "statement", ["x == o", "o != x", "x < o", "x + o", "o * x", "x += o", "x @= o"]
)
def test_other_libraries_operands_are_type_errors(cpu, torch, statement):
    for other in (torch.ones(2), [1.0, 1.0], 1j):
        with pytest.raises(TypeError):
            exec(statement, {"x": ingot.ones(cpu, 2), "o": other})


def test_a_compiled_function_records_operators_on_any_streams_arrays(stream):
    loader = stream.device.new_stream()
    w, count, x = ingot.zeros(loader, 1), ingot.zeros(loader, 1), ingot.ones(stream, 1)
    bump = ingot.compile_shader("kernel void k(device float* o) { o[0] += 1; }").k

    def step(_, x):
        count[...] += 1
        bump(count)
        return x + abs(w[:1]) * 2

    compiled = ingot.compile(stream, step)
    for _ in range(4):
        compiled(stream, x)
    w += 5
    assert (compiled(stream, x).item(), count.item()) == (11, 10)
    for lost in (lambda: bump(np.zeros(1, "f4")), lambda: ingot.add(loader, w, w)):
        with pytest.raises(ingot.ArgumentError) as refusal:
            ingot.compile(stream, lambda _, work=lost: work())(stream)
        assert refusal.value.kind == "invalid_trace"
