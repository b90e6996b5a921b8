import json
import struct

import pytest

import ingot

SOURCE = """
constant uint2 kSteps [[function_constant(0)]];
constant half kGain [[function_constant(1)]];
kernel void affine(device float* x, constant float& offset, uint i [[thread_position_in_grid]]) {
  x[i] = x[i] * kGain + offset + kSteps.y;
}
kernel void put(device const int* row, device int* rows, constant uint2& place,
                uint i [[thread_position_in_grid]]) {
  rows[place.x * place.y + i] = row[i];
}
struct Pointer { device int* to; };
kernel void reverse(constant Pointer& p, threadgroup int* held,
                    uint i [[thread_position_in_grid]]) {
  held[i] = p.to[i];
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  p.to[i] = held[2 - i];
}
"""
CONSTANTS = {0: (1, 10), "kGain": 2}


@pytest.fixture(scope="module")
def library():
    return ingot.Library.from_source("#include <metal_stdlib>\n" + SOURCE)


def test_dispatch_and_prepared_dispatch(stream, library):
    affine = library.function("affine", CONSTANTS)
    x, y = ingot.array(stream, [1.0, 2.0]), ingot.zeros(stream, 3)
    dispatch = ingot.Dispatch(threads=2, threadgroup=32).buffer(0, x).value(1, 0.5)
    affine.dispatch(stream, dispatch)
    assert x.tolist() == [12.5, 14.5]
    plan = affine.prepare(stream.device, dispatch)
    plan.bindings.buffer(0, y.buffer, 4).value(1, 1, ingot.float32)
    plan.bindings.rebind(threadgroups=(2, 1), threadgroup=1)
    plan.dispatch(stream)
    assert y.tolist() == [0, 11, 11]


def test_argument_buffers_and_threadgroup_memory(stream, library):
    x = ingot.array(stream, [1, 2, 3])
    dispatch = ingot.Dispatch(threads=3, threadgroup=3).threadgroup_memory(0, 12)
    dispatch.bytes(0, struct.pack("Q", x.device_address)).use(x, "write")
    library.function("reverse").dispatch(stream, dispatch)
    assert x.tolist() == [3, 2, 1]


def test_aliasing_dispatch(stream, library):
    put = library.function("put")
    row, rows = ingot.array(stream, [4, 5]), ingot.zeros(stream, (3, 2), ingot.int32)
    dispatch = ingot.AliasingDispatch([1], grid=2, threadgroup=2, constants=[0], strides=[(1, 0)])
    (updated,) = put.dispatch_aliasing(stream, [row, rows], dispatch)
    plan = put.prepare_aliasing(stream.device, dispatch, inputs=2)
    plan.rebind([2], 1, 1)
    assert plan.dispatch(stream, [row, updated])[0].buffer == rows.buffer
    assert rows.tolist() == [[4, 5], [0, 0], [4, 0]]


def test_reflection_and_refusals(library):
    assert library.kernel_names == ["affine", "put", "reverse"]
    assert [(c.name, c.dtype, c.components) for c in library.constants] == [
        ("kSteps", ingot.uint32, 2),
        ("kGain", ingot.float16, 1),
    ]
    kinds = [(a.name, a.kind, a.writable) for a in library.function("put").info().arguments]
    assert kinds[:3] == [
        ("row", "device", False),
        ("rows", "device", True),
        ("place", "constant", False),
    ]
    for value in (1, (1, -1), (1, 0.5)):
        with pytest.raises(ingot.ArgumentError, match="'kSteps' is a uint2"):
            library.function("affine", {0: value})
    with pytest.raises(ingot.NotFoundError, match="affine"):
        library.function("afine")
    with pytest.raises(ingot.ArgumentError, match="either"):
        ingot.Dispatch(threadgroup=1)
    with pytest.raises(TypeError, match="relaxed"):
        ingot.Library.from_source(SOURCE, math="quick")


def test_diagnostics_survive_a_file_that_is_not_utf8(tmp_path):
    (tmp_path / "old.metal").write_bytes(b"kernel void k() { oops; } // caf\xe9\n")
    with pytest.raises(ingot.CompileError, match=r"old\.metal:1"):
        ingot.Library.from_file(tmp_path / "old.metal").check()


def test_a_precompiled_library_needs_no_compiler(cpu, library, monkeypatch):
    steps = []
    data, omissions = ingot.precompile(
        library,
        kernels=["affine"],
        constants=[CONSTANTS],
        progress=lambda *step: steps.append(step),
    )
    assert (omissions, steps[-1][0]) == ([], steps[-1][1])
    monkeypatch.setenv("INGOT_COMPILER", "/missing")
    x = ingot.array(cpu, [1.0])
    ingot.ShaderKernel(ingot.Library.from_precompiled(data).function("affine", CONSTANTS))(x, 1.0)
    assert x.item() == 13


def test_body_kernels(stream):
    kernel = ingot.BodyKernel(
        "tally",
        "uint i = thread_position_in_grid.x; y[i] = x[i] * N; calls[i] += 1;",
        inputs=[ingot.BodyInput("x", "T"), ingot.BodyInput("calls", access="in_place")],
        outputs=[ingot.BodyOutput("y", "float")],
        templates={"T": "dtype", "N": "int"},
    )
    inputs = [ingot.array(stream, [1, 2]), ingot.zeros(stream, 2)]
    dispatch = ingot.BodyDispatch(
        outputs=[(3, ingot.float16)], grid=2, templates={"T": ingot.int32, "N": 3}, init_value=9
    )
    assert kernel.dispatch(stream, inputs, dispatch)[0].tolist() == [3, 6, 9]
    into = ingot.zeros(stream, 3, ingot.float16)
    kernel.prepare(stream.device, inputs, dispatch).dispatch_into(stream, inputs, [into])
    assert (into.tolist(), inputs[1].tolist()) == ([3, 6, 9], [2, 2])
    assert "device float16_t* y" in kernel.source(inputs, dispatch)
    with pytest.raises(ingot.ArgumentError, match="must be int32"):
        kernel.check([((2,), ingot.int8), inputs[1]], dispatch)


def test_findings_are_typed_data(library):
    stream = ingot.Device.cpu().new_stream(sanitize=True)
    affine = ingot.ShaderKernel(library.function("affine", CONSTANTS))
    affine(ingot.zeros(stream, 2), 0.0, threads=3)
    with pytest.raises(ingot.SanitizerError, match="out of bounds") as raised:
        stream.synchronize()
    load = raised.value.findings[0]
    assert (load.kind, load.variable.name, load.variable.size) == ("out_of_bounds", "x", 8)
    assert (load.access.offset, load.access.thread, load.access.stack[0].line) == (8, [2, 0, 0], 6)
    assert json.loads(ingot.findings_to_json([load]))["findings"][0]["kernel"] == "affine"
    assert stream.take_findings() == []


def test_strict_mode_refuses_what_only_ingot_takes():
    source = '#include <metal_stdlib>\nkernel void say() { metal::printf("hello"); }'
    assert ingot.Library.from_source(source).kernel_names == ["say"]
    with pytest.raises(ingot.CompileError, match="printf"):
        ingot.Library.from_source(source, strict=True)


def test_generated_code_is_that_of_the_target_and_the_constants():
    library = ingot.Library.from_source("""
        constant int kStep [[function_constant(0)]];
        kernel void bump(device int* x, uint i [[thread_position_in_grid]]) { x[i] += kStep; }""")
    ptx = ingot.generated_code(library, "sm_90", "bump", constants={"kStep": 12345})
    assert ".entry bump(" in ptx
    assert "12345" in ptx
    assert "vpaddd" in ingot.generated_code(library, "x86-64-v3", constants={0: 3})
    with pytest.raises(ingot.Error, match="kStep"):
        ingot.generated_code(library, "sm_90")
