import warnings

import numpy as np
import pytest

import ingot

SOURCE = """
#include <metal_stdlib>
#define INDEX uint i [[thread_position_in_grid]]
kernel void axpy(device float* y, device const float* x, constant float& a, constant long& b,
                 INDEX) {
  y[i] += a * x[i] + b;
}
kernel void casts(device float* y, constant half& a, constant int* b, constant float2& c, INDEX) {
  y[i] = a + b[i] + c[i];
}
kernel void sizes(device int* y, uint2 position [[thread_position_in_grid]],
                  uint2 group [[dispatch_threads_per_threadgroup]]) {
  y[position.y * 3 + position.x] = group.x * 10 + group.y;
}
struct Pair { device float* each[2]; };
kernel void swap(constant Pair& pair, INDEX) {
  float first = pair.each[0][i];
  pair.each[0][i] = pair.each[1][i];
  pair.each[1][i] = first;
}
kernel void conjugate(device float2* z, INDEX) { z[i].y = -z[i].y; }
"""


@pytest.fixture(scope="module")
def library():
    return ingot.compile_shader(SOURCE)


def test_numpy_arrays_are_updated_before_the_call_returns(library):
    y = np.ones(3000, np.float32)
    library.axpy(y[1000:], np.arange(2000, dtype=np.float32), 2.0, 5)
    np.testing.assert_array_equal(y, np.r_[np.ones(1000), 6 + 2 * np.arange(2000)])
    library.axpy(y[:1], y[:1], np.float32(3), np.int64(-1))
    assert y[0] == 3


def test_tensors_scalars_and_parameters(torch, place, library):
    y = torch.nn.Parameter(torch.ones(5, device=place))
    x = torch.arange(5.0, device=place)
    library.axpy(y, x, torch.tensor(0.5), 1)
    library.axpy(y, x, 1.0, 100, threads=2)
    library.axpy(y[:0], x, 1.0, 100)
    assert y.tolist() == [102, 103.5, 3, 3.5, 4]


def test_casts_and_lists(torch, place, library):
    y = torch.zeros(2, device=place)
    library.casts(y, 1.5, [10, 20], (0.25, 0.75), arg_casts={1: "fp16", 2: "int32"})
    assert y.tolist() == [11.75, 22.25]
    other = torch.ones(2, device=place)
    library.swap([y, other], threads=2)
    assert (y.tolist(), other.tolist()) == ([1, 1], [11.75, 22.25])


def test_geometry(torch, place, library):
    y = torch.zeros(2, 3, dtype=torch.int32, device=place)
    library.sizes(y, threads=(3, 2), group_size=[2, 2])
    assert y.tolist() == [[22] * 3] * 2
    library.sizes(y)
    assert y.tolist() == [[61] * 3] * 2


def test_a_dtype_means_nothing_to_the_binding(torch, place, library):
    z = torch.tensor([1 + 2j, 3 - 4j], device=place)
    library.conjugate(z)
    assert z.tolist() == [1 - 2j, 3 + 4j]


def test_pytorch_headers_and_error_reports(torch, place):
    library = ingot.compile_shader("""
        #include <c10/metal/error.h>
        #include <c10/metal/special_math.h>
        kernel void bessel(device float* x, device c10::metal::ErrorMessages* errors,
                          uint i [[thread_position_in_grid]]) {
          if (x[i] < 0) TORCH_REPORT_ERROR(errors, "element ", long(i), " is negative");
          x[i] = c10::metal::i0(x[i]);
        }""")
    x = torch.tensor([0.5, 3, 9], device=place)
    expected = x.i0()
    library.bessel(x, error_buf_idx=1)
    torch.testing.assert_close(x, expected, rtol=1e-4, atol=1e-5)
    with pytest.raises(RuntimeError, match=":6: in bessel: element 1 is negative"):
        library.bessel(torch.tensor([1, -1.5], device=place), error_buf_idx=1)


def test_attributes(library):
    assert dir(library) == ["axpy", "casts", "conjugate", "sizes", "swap"]
    assert (library.axpy.thread_execution_width, library.axpy.max_threads_per_threadgroup) == (
        32,
        1024,
    )
    assert not hasattr(library, "missing")


@pytest.mark.parametrize(
    ("rest", "options", "error", "text"),
    [
        ([1.0], {}, ingot.ArgumentError, "buffer 3 .* is missing"),
        ([1.0, 1.0], {}, ingot.ArgumentError, "needs 8 bytes"),
        ([1.0, "1"], {}, TypeError, "not str"),
        ([1.0, []], {}, ingot.ArgumentError, "empty list"),
        ([1.0, [1, "2"]], {}, TypeError, "only numbers"),
        ([1.0, 1], {"arg_casts": "fp64"}, ingot.ArgumentError, "fp64"),
        ([1.0, 1], {"threads": (1, 1, 1, 1)}, ingot.ArgumentError, "1 to 3"),
        ([1.0, 1], {"threads": -1}, ingot.ArgumentError, "-1"),
        ([1.0, 1], {"group_size": 2048}, ingot.ArgumentError, "1024"),
    ],
)
def test_bad_calls_change_nothing(library, rest, options, error, text):
    y = np.ones(2, np.float32)
    with pytest.raises(error, match=text):
        library.axpy(y, y, *rest, **options)
    assert y.tolist() == [1, 1]


def test_a_launch_joins_the_current_cuda_stream_and_its_graph(torch, cuda, library):
    y, x = torch.zeros(8, device="cuda"), torch.ones(8, device="cuda")
    library.axpy(y, x, 0.0, 0)
    torch.cuda.synchronize()
    for explicit in (None, cuda.new_stream()):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            y.fill_(1)
            library.axpy(y, x, 2.0, 0, stream=explicit)
            assert (y * 2).tolist() == [6] * 8
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        library.axpy(y, x, 1.0, 0)
    graph.replay()
    graph.replay()
    assert y.tolist() == [5] * 8
    with pytest.raises(ingot.ArgumentError, match="is on cpu, but the launch is on gpu:0"):
        library.axpy(y, torch.ones(8), 1.0, 0)


def test_cupy_arrays(cuda, library):
    cupy = pytest.importorskip("cupy")
    y = cupy.ones(4, cupy.float32)
    library.axpy(y, y, 2.0, 1)
    assert y.tolist() == [4] * 4


NEIGHBOURS = """
kernel void around(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
  y[i] = x[int(i) - 3] + 100;
}"""
AROUND_THE_MIDDLE = [100, 101, 102, 103, 104, 105, 106, 100]


def test_a_kernel_reaches_a_tensors_storage_through_a_slice_and_no_further(torch, place):
    y = torch.zeros(8, dtype=torch.int32, device=place)
    x = torch.arange(1, 7, dtype=torch.int32, device=place)
    ingot.compile_shader(NEIGHBOURS).around(x[2:4], y, threads=8)
    assert y.tolist() == AROUND_THE_MIDDLE


def test_a_kernel_reaches_a_numpy_array_through_a_slice_and_no_further():
    y = np.zeros(8, np.int32)
    x = np.arange(1, 7, dtype=np.int32)
    ingot.compile_shader(NEIGHBOURS).around(x.reshape(3, 2)[1], y, threads=8)
    assert y.tolist() == AROUND_THE_MIDDLE


def first_of(declared, read="v"):
    source = f"""#include <metal_stdlib>
        using namespace metal;
        struct Pair {{ uint a, b; }};
        kernel void k(device float* y, {declared} v) {{ y[0] = float({read}); }}"""
    return ingot.compile_shader(source).k


@pytest.mark.parametrize(
    ("declared", "read", "value"),
    [
        ("constant float&", "v", 2),
        ("constant float&", "v", np.int32(2)),
        ("constant int&", "v", 2.0),
        ("constant int&", "v", 2**40),
        ("constant bool&", "v", 256),
        ("constant half&", "v", 2.0),
        ("constant bfloat&", "v", np.float16(2)),
        ("constant uint2&", "v.y", [3, 2]),
        ("constant Pair&", "v.b", [3, 2]),
        ("constant int*", "v[1]", [3, 2]),
        ("constant float&", "v", np.array(2)),
        ("device float*", "v[0]", np.full(2, 2.0)),
        ("device const packed_half3*", "v[0].x", np.full(2, 2.0)),
        ("device const float2*", "v[0].x", np.full(2, 2j)),
    ],
)
def test_what_a_parameter_would_misread_is_refused_by_name(declared, read, value):
    with pytest.raises(ingot.ArgumentError, match=r"argument 1 \('v', .*would misread"):
        first_of(declared, read)(np.zeros(1, "f4"), value)


@pytest.mark.parametrize(
    ("declared", "read", "value", "expected"),
    [
        ("constant float&", "v", 0, 0),
        ("constant int&", "v", -2, -2),
        ("constant ushort&", "v", -1, 65535),
        ("constant bool&", "v", True, 1),
        ("constant float3&", "v.z", [1, 2.5, 3], 3),
        ("constant char*", "v[8]", [1, 2], 2),
        ("constant float&", "v", np.array(0.5), 0.5),
        ("constant float*", "v[0]", np.array(0.5), 0.5),
        ("device const uint2*", "v[0].y", np.ones(1), 0x3FF00000),
    ],
)
def test_what_a_parameter_reads_rightly_is_taken(declared, read, value, expected):
    first_of(declared, read)(y := np.ones(1, "f4"), value)
    assert y[0] == expected


def test_a_float64_scalar_tensor_is_narrowed(torch, place):
    y = torch.zeros(1, device=place)
    first_of("constant float&")(y, torch.tensor(0.5, dtype=torch.float64))
    assert y.item() == 0.5


def test_a_thread_for_each_element_needs_them_side_by_side(library):
    z = np.ones((3, 4), np.complex64)
    for view in (z.view("f4")[:, :2], z.view("f4")[0, ::-1]):
        with pytest.raises(ingot.ArgumentError, match="gaps or in reverse"):
            library.conjugate(view)
    library.conjugate(z.T)
    library.conjugate(z[:, :2], threads=2)
    assert np.signbit(z.imag).sum() == 10


def test_lazy_tensors_are_resolved_unless_they_are_written(torch, place, library):
    z = torch.tensor([1 + 2j, 3 + 4j], device=place)
    y = torch.zeros(2, device=place)
    library.axpy(y, z.conj().imag, 1.0, 0)
    assert y.tolist() == [-2, -4]
    with pytest.raises(ingot.ArgumentError, match="resolve_conj"):
        library.conjugate(z.conj())


def test_a_gradient_that_cannot_flow_is_a_warning(torch, library, recwarn):
    y, x = torch.zeros(2), torch.ones(2, requires_grad=True)
    with torch.no_grad():
        library.axpy(y, x, 1.0, 0)
    assert not recwarn
    with pytest.warns(ingot.GradientWarning, match="'x'"):
        library.axpy(y, x, 1.0, 0)


def test_each_warning_of_the_compiler_is_issued_once_at_the_caller(recwarn):
    warnings.simplefilter("always")
    for _ in range(2):  # The second comes from the cache.
        library = ingot.compile_shader("""
            #warning early
            template <class T> kernel void late(device T* x) { *x = T(1) << 40; }
            template [[host_name("k")]] kernel void late<int>(device int*);""")
        library.k(np.zeros(1, "i4"))
        early, late = recwarn
        assert "source.metal:2:14: warning: early" in str(early.message)
        assert "early" not in str(late.message)
        assert {(each.category, each.filename) for each in recwarn} == {
            (ingot.CompileWarning, __file__)
        }
        recwarn.clear()
