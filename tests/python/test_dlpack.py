import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot

SOURCE = """
kernel void slow_increment(device uint* x, constant long& rounds,
                           uint i [[thread_position_in_grid]]) {
  uint state = x[i] + 1;
  for (long round = 0; round < rounds; ++round) state = (state * 1664525 + 12345) ^ (state >> 7);
  x[i] += state == 0x12345678 ? 2 : 1;
}
kernel void twice(device const float4* x, device float4* y, uint i [[thread_position_in_grid]]) {
  y[i] = 2 * x[i];
}
"""
SLOW = 10_000_000
VIEWS = [np.s_[:], np.s_[1:, 3:], np.s_[::-1, ::-2], np.s_[2, 1], np.s_[:0], np.s_[:, 1, None]]


@pytest.fixture(scope="module")
def kernels():
    return ingot.compile_shader(SOURCE)


@pytest.mark.parametrize("index", VIEWS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float32"])
def test_numpy_views_are_shared_both_ways(cpu, dtype, index):
    view = np.asarray(np.arange(24).reshape(4, 6).astype(dtype)[index])
    shared = ingot.from_dlpack(cpu, view)
    back = np.from_dlpack(shared)
    assert_array_equal(shared, view, strict=True)
    assert_array_equal(back, view, strict=True)
    assert view.size == 0 or back.ctypes.data == shared.native_handle == view.ctypes.data


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize("offset", [0, 1, 3])
def test_operations_take_tensors_at_any_alignment(stream, torch, place, dtype, offset):
    torch.manual_seed(0)
    memory = torch.randn(64 * 64 + 3, device=place).to(getattr(torch, dtype))
    tensor = memory[offset:][: 64 * 64].view(64, 64)
    x, exact = ingot.from_dlpack(stream, tensor), tensor.double()
    compiled = ingot.compile(stream, lambda _, x: x * x + x)
    compiled(stream, ingot.zeros(stream, x.shape, x.dtype))
    for result, expected in [
        (x + x.T, exact + exact.T),
        (x @ x, exact @ exact),
        (ingot.sum(stream, x, 1), exact.sum(1)),
        (ingot.softmax(stream, x), exact.softmax(1)),
        (compiled(stream, x), exact * exact + exact),
        (ingot.view_dtype(stream, ingot.view_dtype(stream, x, ingot.uint64), x.dtype), exact),
    ]:
        back = torch.from_dlpack(result)
        assert (back.data_ptr(), back.dtype, back.device) == (
            result.native_handle,
            tensor.dtype,
            tensor.device,
        )
        torch.testing.assert_close(back.double(), expected, rtol=0.02, atol=0.02)


def test_a_strided_tensor_is_updated_in_place(stream, torch, place):
    tensor = torch.zeros(3, 4, dtype=torch.bfloat16, device=place)
    ingot.from_dlpack(stream, tensor.T[1::2])[...] += 1.5
    stream.synchronize()
    assert tensor.tolist() == [[0, 1.5, 0, 1.5]] * 3


def test_a_misaligned_vector_argument_is_refused(kernels):
    x = np.zeros(12, np.float32)
    with pytest.raises(ingot.ArgumentError, match="must be aligned to 16"):
        kernels.twice(x[1:], x, threads=1)


def test_two_imports_of_one_array_may_overlap(cpu):
    values = np.arange(100_000, dtype=np.int32)
    ingot.assign(cpu, ingot.from_dlpack(cpu, values[1:]), ingot.from_dlpack(cpu, values[:-1]))
    cpu.synchronize()
    assert_array_equal(values[1:], np.arange(99_999))


def test_read_only_memory_is_never_written(cpu, kernels):
    frozen = np.frombuffer(np.ones(4, np.float32).tobytes(), np.float32)
    x, y = ingot.from_dlpack(cpu, frozen), ingot.zeros(cpu, 4)
    square = ingot.NDArray(x.reshape(2, 2))
    ones = ingot.NDArray(ingot.ones(cpu, (2, 2)))
    for write in [
        lambda: kernels.twice(y, frozen, threads=1),
        lambda: kernels.twice(y, x, threads=1, stream=cpu.device.new_stream(sanitize=True)),
        lambda: ingot.assign(cpu, x[1:], y[1:]),
        lambda: cpu.fill(x.buffer, 0),
        lambda: cpu.write(x.buffer, b"1234"),
        lambda: cpu.copy(x.buffer, 0, y.buffer, 0, 4),
        lambda: ingot.compile(cpu, ingot.assign)(cpu, x, y),
        lambda: ingot.compile(cpu, lambda stream, y: ingot.assign(stream, x, y))(cpu, y),
        lambda: ingot.NDArrayMatrixMultiplication(2).encode(cpu, [ones, ones], square),
        x.__dlpack__,
    ]:
        with pytest.raises(ingot.ReadOnlyError):
            write()
    kernels.twice(x, y, threads=1)
    assert (y.tolist(), frozen.tolist()) == ([2] * 4, [1] * 4)
    assert not np.from_dlpack(x).flags.writeable
    assert np.from_dlpack(x, copy=True).flags.writeable


def test_an_import_lasts_until_its_work_is_done_and_no_longer(cpu, kernels):
    values = np.zeros(1, np.uint32)
    alive = weakref.ref(values)
    kernels.slow_increment(ingot.from_dlpack(cpu, values), 10 * SLOW)
    done = cpu.record_event()
    del values
    assert alive() is not None or done.is_complete()
    cpu.synchronize()
    assert alive() is None


def test_an_export_holds_its_memory_and_an_unused_capsule_frees_it(cpu):
    gc.collect()
    before = cpu.device.memory_stats().active
    capsules = [ingot.ones(cpu, 1000).__dlpack__(max_version=version) for version in (None, (1, 0))]
    kept = np.from_dlpack(ingot.full(cpu, 1000, 7))
    del capsules
    ingot.zeros(cpu, 1000)
    assert kept.tolist() == [7] * 1000
    del kept
    assert cpu.device.memory_stats().active == before


def test_an_export_follows_the_work_so_far(stream, torch, place, kernels):
    x = ingot.zeros(stream, 64, ingot.int32)
    kernels.slow_increment(x, SLOW)
    assert torch.from_dlpack(x).sum().item() == 64
    kernels.slow_increment(x, SLOW)
    assert_allclose(np.from_dlpack(x, device="cpu"), 2)


def test_refusals(cpu):
    with pytest.raises(ingot.ArgumentError, match="Metal has no float64"):
        ingot.from_dlpack(cpu, np.zeros(2))
    with pytest.raises(ingot.ArgumentError, match="not aligned"):
        ingot.from_dlpack(cpu, np.zeros(9, np.uint8)[1:].view(np.float32))
    with pytest.raises(TypeError, match="supports DLPack, not list"):
        ingot.from_dlpack(cpu, [1])
    with pytest.raises(ingot.ArgumentError, match="no CUDA streams"):
        cpu.device.adopt_stream(0)


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_cuda_streams_are_ordered_both_ways(torch, cuda, kernels, on_side_stream):
    first, second = cuda.new_stream(), cuda.new_stream()
    kernels.slow_increment(ingot.zeros(first, 64, ingot.int32), 1)
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        for _ in range(2):
            tensor = torch.zeros(64, dtype=torch.int32, device="cuda")
            torch.cuda._sleep(100_000_000)
            tensor += 5
            x = ingot.from_dlpack(first, tensor)
            kernels.slow_increment(x.on(second), SLOW)
            assert (torch.from_dlpack(x) * 2).tolist() == [12] * 64


def test_memory_is_not_reused_under_a_consumer(torch, cuda):
    stream = cuda.new_stream()
    for _ in range(3):
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor = torch.from_dlpack(ingot.full(stream, 1024, 1))
            torch.cuda._sleep(200_000_000)
            total = tensor.sum()
            del tensor
            others = [ingot.full(stream, 1024, 9) for _ in range(20)]
            assert (total.item(), others[-1][0].item()) == (1024, 9)


def test_an_adopted_stream_runs_in_order_with_its_owner(torch, cuda, kernels):
    stream = cuda.adopt_stream(torch.cuda.current_stream().cuda_stream)
    tensor = torch.zeros(64, dtype=torch.int32, device="cuda")
    x = ingot.from_dlpack(stream, tensor)
    for _ in range(3):
        kernels.slow_increment(x, SLOW)
        tensor *= 2
    assert tensor.tolist() == [14] * 64
    with pytest.raises(ingot.ArgumentError, match="is on gpu:0, but the stream is on cpu"):
        ingot.from_dlpack(ingot.Device.cpu().new_stream(), tensor)
