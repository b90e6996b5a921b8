"""What the sanitizer finds in the way that Python calls kernels, and where it points."""

import inspect
import json

import numpy as np
import pytest

import ingot

HEAD = "#include <metal_stdlib>\nusing namespace metal;\n"


@pytest.fixture
def checked():
    return ingot.Device.cpu().new_stream(sanitize=True)


def findings_of(stream, parameters, body, *arguments, **launch):
    source = f"{HEAD}kernel void k({parameters}, uint i [[thread_position_in_grid]]) {{ {body} }}"
    try:
        ingot.compile_shader(source).k(*arguments, stream=stream, **launch)
    except ingot.SanitizerError as error:
        return error.findings
    return stream.take_findings()


def kinds(findings):
    return [finding.kind for finding in findings]


def launch_body(stream, source, x, threads, name="body", **options):
    kernel = ingot.metal_kernel(name=name, input_names=["x"], output_names=["y"], source=source)
    shape = {"output_shapes": [x.shape], "output_dtypes": [x.dtype]}
    return kernel(inputs=[x], grid=(threads, 1, 1), threadgroup=(32, 1, 1), **shape, **options)[0]


COPY = "uint i = thread_position_in_grid.x; y[i] = x[i];"
DOUBLE = "uint i = thread_position_in_grid.x; y[i] = 2 * x[i];"


@pytest.mark.parametrize(("used", "expected"), [(40, []), (41, ["uninitialized_read"])])
def test_unwritten_memory_is_a_finding_only_once_it_is_used(checked, used, expected):
    part = launch_body(checked, DOUBLE, ingot.array(checked, np.arange(64, dtype="f4")), 40)
    copy = launch_body(checked, COPY, part, 64)
    assert checked.take_findings() == []
    launch_body(checked, DOUBLE, copy, used)
    assert kinds(checked.take_findings()) == expected


def test_the_host_cannot_take_an_output_with_a_gap(checked):
    x = ingot.array(checked, np.arange(64, dtype="f4"))
    assert launch_body(checked, DOUBLE, x, 63, init_value=7).tolist()[-2:] == [124, 7]
    with pytest.raises(ingot.SanitizerError, match="uninitialized"):
        launch_body(checked, DOUBLE, x, 63).tolist()


@pytest.mark.parametrize(
    ("parameter", "dtype", "expected"),
    [
        ("float", "f2", ["doubtful_binding"]),
        ("int", "f4", ["doubtful_binding"]),
        ("int", "i8", ["doubtful_binding"]),
        ("uint", "f4", []),
        ("int2", "i8", []),
        ("half", "u1", []),
    ],
)
def test_a_dtype_that_the_parameter_misreads(checked, parameter, dtype, expected):
    parameters = f"device {parameter}* y"
    found = findings_of(checked, parameters, "y[i] += 1;", np.zeros(8, dtype), threads=2)
    assert kinds(found) == expected


def test_a_view_needs_its_strides(checked):
    y, x = np.zeros(12, "f4"), np.arange(12, dtype="f4").reshape(3, 4).T
    parameters = "device float* y, device const float* x"
    (finding,) = findings_of(checked, parameters, "y[i] = x[i];", y, x)
    assert "strides, [1, 4]" in finding.detail
    body = "y[i] = x[i / 3 + i % 3 * step];"
    assert findings_of(checked, parameters + ", constant uint& step", body, y, x, 4) == []
    assert y.tolist() == x.ravel().tolist()


@pytest.mark.parametrize(
    ("body", "expected"),
    [("y[i] = 2 * x[i];", []), ("y[i] = 1; y[i] += x[i];", ["overlapping_arguments"])],
)
def test_arguments_may_overlap_unless_a_thread_reads_back(checked, body, expected):
    x = np.ones(8, "f4")
    assert (
        kinds(findings_of(checked, "device float* y, device const float* x", body, x, x))
        == expected
    )


def test_history_costs_only_what_is_touched(checked):
    huge = ingot.empty(checked, 5 << 30, ingot.uint8)
    body = "y[(ulong(i / 2) << 30) + 5] = i;"
    (finding,) = findings_of(checked, "device uchar* y", body, huge, threads=10)
    assert (finding.kind, finding.count) == ("data_race", 5)


@pytest.mark.parametrize("place", ["i", "i % 64 * 4096 + i / 64", "i * 2654435761u % (1 << 18)"])
@pytest.mark.parametrize("intrusion", ["", "y[0] = x[PLACE(77)];", "x[PLACE(77)] = 9;"])
def test_the_history_of_bytes_survives_any_order(checked, place, intrusion):
    """Between the two accesses, the history is packed, or narrowed, and for a load widened."""
    x, y = np.arange(1 << 18).astype("u1"), np.zeros(1, "u1")
    body = f"""
        #define PLACE(n) ([](uint i) {{ return {place}; }}(n))
        if (i == (1 << 18) - 1) {{ {intrusion} }}
        uchar old = x[PLACE(i)];
        if (old % 3) x[PLACE(i)] = old + 1; else x[PLACE(i)] = old + 2;
    """
    expected = x + np.where(x % 3, 1, 2).astype("u1")
    findings = findings_of(checked, "device uchar* x, device uchar* y", body, x, y)
    races = {(f.kind, *sorted([f.access.thread[0], f.other.thread[0]])) for f in findings}
    assert races == ({("data_race", 77, (1 << 18) - 1)} if intrusion else set())
    assert np.count_nonzero(x != expected) <= ("= 9" in intrusion)


@pytest.mark.parametrize(("wide", "expected"), [("uint", ["wrapped_offset"]), ("ulong", [])])
def test_an_offset_into_a_huge_buffer_needs_64_bits(checked, wide, expected):
    huge = ingot.empty(checked, 5 << 30, ingot.uint8)
    parameters, body = "device uchar* y, constant uint& step", f"y[{wide}(i) * step + i] = 1;"
    assert kinds(findings_of(checked, parameters, body, huge, 1 << 30, threads=5)) == expected


def test_a_body_is_found_in_its_python_file_and_suppressed_by_its_name(checked, tmp_path):
    line = inspect.currentframe().f_lineno + 3
    source = """
        uint index = thread_position_in_grid.x;
        y[index] = x[index + 1];
    """
    launch_body(checked, source, ingot.zeros(checked, 8, ingot.int32), 8, name="shift")
    findings = checked.take_findings()
    place = findings[0].access.stack[0]
    assert (place.file, place.line) == (__file__, line)

    (result,) = json.loads(ingot.findings_to_sarif(findings))["runs"][0]["results"]
    location = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("out_of_bounds", "error")
    assert location["artifactLocation"]["uri"].endswith("test_sanitizer.py")
    assert location["region"]["startLine"] == line

    (tmp_path / "known.txt").write_text("out_of_bounds:shift\n")
    lenient = ingot.Device.cpu().new_stream(sanitize=True, suppressions=tmp_path / "known.txt")
    launch_body(lenient, source, ingot.zeros(lenient, 8, ingot.int32), 8, name="shift")
    assert lenient.take_findings() == []
