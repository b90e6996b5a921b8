import numpy as np
import pytest

SOURCE = """
constant TYPE kValue [[function_constant(300)]];
kernel void k(device TYPE* y) { *y = kValue; }
"""


def run(ingot, type_name, settings, status=0):
    ingot.write("k.metal", SOURCE.replace("TYPE", type_name))
    ingot.save("y.npy", np.zeros(32, np.uint8))
    launch = "run k.metal k --threads 1 --threadgroup 1 --buffer 0=y.npy --save 0=y.npy"
    return ingot(f"{launch} {settings}", status=status)


@pytest.mark.parametrize(
    ("type_name", "text", "expected"),
    [
        ("bool", "true", np.bool_(True)),
        ("bool4", "false,true,0,1", np.array([False, True, False, True])),
        ("char2", "-128,127", np.int8([-128, 127])),
        ("uchar", "255", np.uint8(255)),
        ("short", "-32768", np.int16(-32768)),
        ("ushort", "0xfffe", np.uint16(65534)),
        ("int3", "-1,010,2147483647", np.int32([-1, 10, 2**31 - 1])),
        ("uint", "4294967295", np.uint32(2**32 - 1)),
        ("long", str(-(2**63)), np.int64(-(2**63))),
        ("ulong", str(2**64 - 1), np.uint64(2**64 - 1)),
        ("half4", "0.1,-65504,6e-8,inf", np.float16([0.1, -65504, 6e-8, np.inf])),
        ("float4", "0.1,3,-1e30,-inf", np.float32([0.1, 3, -1e30, -np.inf])),
    ],
)
def test_a_value_takes_the_declared_type(ingot, device, type_name, text, expected):
    run(ingot, type_name, f"--constant 300={text} --device {device}")
    assert ingot.load("y.npy")[: expected.nbytes].tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "settings", ["--constant 300=1 --constant kValue=2", "--constant kValue=1 --constant 300=2"]
)
def test_the_last_setting_wins(ingot, settings):
    run(ingot, "uchar", settings)
    assert ingot.load("y.npy")[0] == 2


def test_an_undeclared_constant_draws_a_warning(ingot):
    result = run(ingot, "uchar", "--constant kValue=9 --constant kOther=1")
    assert "warning: k.metal declares no function constant kOther" in result.stderr
    assert ingot.load("y.npy")[0] == 9


@pytest.mark.parametrize(
    ("type_name", "text", "cause"),
    [
        ("bool", "yes", "true or false"),
        ("uchar", "256", "from 0 to 255"),
        ("char", "-129", "from -128 to 127"),
        ("uint", "-1", "from 0 to 4294967295"),
        ("ulong", str(2**64), f"from 0 to {2**64 - 1}"),
        ("int", "1.5", "an integer"),
        ("half", "70000", "range of half"),
        ("float", "1e39", "range of float"),
        ("float", "1,2", "one value"),
        ("float3", "1,2", "3 values"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(ingot, type_name, text, cause):
    message = run(ingot, type_name, f"--constant kValue={text}", status=1).stderr
    assert f"kValue (index 300) has type {type_name}" in message
    assert cause in message
