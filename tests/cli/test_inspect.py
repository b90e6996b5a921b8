import re

import pytest

GOOD = "kernel void fill(device int* y) { y[0] = 1; }\n"
BAD = "kernel void fill(device int* y) {\n  y[0] = undeclared;\n}\n"


def test_devices_lists_the_cpu_and_accounts_for_the_gpu(ingot):
    cpu, gpu, *_ = ingot("devices").stdout.splitlines()
    assert re.fullmatch(r"cpu +\S.*", cpu)
    assert "unavailable" not in cpu
    assert re.fullmatch(r"gpu(:0)? +\S.*", gpu)


def test_check_is_silent_on_clean_files(ingot):
    ingot.write("a.metal", GOOD)
    ingot.write("b.metal", GOOD)
    result = ingot("check a.metal b.metal")
    assert result.stdout + result.stderr == ""


def test_check_prints_a_warning_once_and_succeeds(ingot):
    ingot.write("k.metal", f"\n#warning look here\n{GOOD}")
    assert len(re.findall(r"k\.metal:2:\d+: warning", ingot("check k.metal").stderr)) == 1


def test_check_reports_every_bad_file(ingot):
    ingot.write("a.metal", BAD)
    ingot.write("b.metal", GOOD)
    ingot.write("c.metal", "\n" + BAD)
    errors = ingot("check a.metal absent.metal b.metal c.metal", status=1).stderr
    assert "a.metal:2:" in errors
    assert "absent.metal" in errors
    assert "b.metal" not in errors
    assert "c.metal:3:" in errors


def test_check_instantiates_templates(ingot):
    ingot.write(
        "k.metal",
        """template <typename T> kernel void k(device T* y) { y[0].absent = 1; }
        template [[host_name("k_f32")]] kernel void k<float>(device float*);""",
    )
    assert "k.metal:1:" in ingot("check k.metal", status=1).stderr


@pytest.mark.parametrize("verb", ["check", "kernels"])
@pytest.mark.parametrize(
    "line",
    [
        "k.metal -I first -I second -D FLAG -D PAIR=1,2",
        "-Ifirst -Isecond -DFLAG -DPAIR=1,2 --math safe k.metal",
        "-I first -I second -D FLAG -D PAIR=1,2 k.metal",
    ],
)
def test_includes_and_defines(ingot, verb, line):
    ingot.write("first/a.h", "#define A FLAG\n")
    ingot.write("second/b.h", "#define B int2(PAIR).y\n")
    ingot.write(
        "k.metal", "#include <a.h>\n#include <b.h>\nkernel void k(device int* y) { *y = A + B; }\n"
    )
    assert ingot(f"{verb} {line}").stderr == ""
    assert "a.h" in ingot(f"{verb} k.metal", status=1).stderr


def test_kernels_lists_arguments_and_constants(ingot):
    ingot.write(
        "k.metal",
        """
        constant bool kBiased [[function_constant(7)]];
        constant float3 kUnused [[function_constant(8)]];
        kernel void first(device float* y [[buffer(2)]],
                          constant float& bias [[buffer(5), function_constant(kBiased)]],
                          threadgroup float* tile [[threadgroup(1)]],
                          uint i [[thread_position_in_grid]]) {
          tile[i] = kBiased ? bias : 0;
          y[i] = tile[i];
        }
        template <typename T> kernel void second(device T* y) { y[0] = 1; }
        template [[host_name("second_f16")]] kernel void second<half>(device half*);
        """,
    )
    lines = [" ".join(line.split()) for line in ingot("kernels k.metal").stdout.splitlines()]
    patterns = [
        r"kernel first",
        r"buffer\(2\) device float ?\* y",
        r"buffer\(5\) .*constant float ?& bias \(optional\)",
        r"threadgroup\(1\) threadgroup float ?\* tile",
        r"thread_position_in_grid uint i",
        r"function_constant\(7\) bool kBiased",
        r"kernel second_f16",
        r"buffer\(0\) device half ?\* y",
        r"constants",
        r"function_constant\(7\) bool kBiased",
        r"function_constant\(8\) float3 kUnused",
    ]
    for pattern, line in zip(patterns, lines, strict=True):
        assert re.fullmatch(pattern, line)
