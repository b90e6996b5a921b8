from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "src/ops/kernels"
HEAD = "#include <metal_stdlib>\nusing namespace metal;\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('kernel void k() { printf("%d", 1); }', "'printf' is an extension"),
        ("namespace inner = __ingot;", "'__ingot' is an extension"),
        ("void f(float& x) {}", "needs an address space"),
        ("void f(thread int* a, const array<int, 2>* b) {}", "needs an address space"),
        ("float f(int (&x)[2]) { return x[0]; }", "needs an address space"),
        ("int f(float x) { return *(int*)&x; }", "needs an address space"),
        ("kernel void k(device bfloat* x) { *x = x[1] * 2.0f; }", "bfloat only in a cast"),
        (
            "template <class T> void f(device T* x) { *x = 0.5f; } "
            "kernel void k(device bfloat* x) { f(x); }",
            "bfloat only in a cast",
        ),
        ("struct S { int a; }; int f(S s) { return as_type<int>(s); }", "only scalars and vectors"),
        ("long f(long x) { return simd_shuffle_xor(x, 1); }", "no 64-bit integers"),
        ("struct S { simdgroup_half8x8 a[2]; }; constant int n = sizeof(S);", "all 64 elements"),
        ("void f(simdgroup_float8x8 m) { m.thread_elements() = float2(1); }", "no vector of 2"),
        ("void f(simdgroup_float8x8 m) { float2 v = m.thread_elements(); }", "no vector of 2"),
        ("void f(long long x) {}", "has no 'long long'"),
        ("int f() { goto end; end: return 1; }", "no goto"),
        ("void f() { threadgroup int n; }", "only a kernel"),
        ("kernel void k() { threadgroup float2x2 m; }", "matrix in threadgroup memory"),
        ("float f(half a, bfloat b) { return a + b; }", "does not mix half and bfloat"),
        ("bfloat f(bfloat x) { return simd_sum(x); }", "no bfloat or bool"),
        ("float f(float a, half b) { return max(a, b); }", "ambiguous"),
        ("float f(int a) { return sqrt(a); }", "ambiguous"),
        ("void g(thread float& x); void f(float4 v) { g(v.x); }", "component of a vector"),
        ("void f(float4 v) { thread float* p = &v[1]; }", "component of a vector"),
        ("struct complex { float a, b; };", "reserves the type name"),
        (
            "void f(threadgroup atomic_float* p) "
            "{ atomic_store_explicit(p, 0, memory_order_relaxed); }",
            "threadgroup atomics",
        ),
        ("kernel void k(int i [[thread_position_in_grid]]) {}", "unsigned"),
        (
            "kernel void k(uint i [[thread_position_in_grid]], uint2 n [[threads_per_grid]]) {}",
            "one width",
        ),
        ("template <auto N> struct S {};", "which is C++14"),
        ("template <class T> struct S { S(T) {} }; void f() { S s(1); }", "which is C++14"),
    ],
)
def test_an_extension_is_an_error_only_when_strict(ingot, source, message):
    ingot.write("k.metal", HEAD + source)
    ingot("check k.metal")
    language = "3.2" if "C++14" in message else "4.0"
    errors = ingot(f"check --strict k.metal --language {language}", status=1).stderr
    assert "k.metal:3:" in errors
    assert message in errors


def test_portable_spellings_pass(ingot):
    ingot.write(
        "k.metal",
        HEAD
        + """
        #define OWN thread const
        struct Pair { int a, b; thread Pair& same() thread { return *this; } };
        int sum(OWN array<vec<int, 2>, 2>& x, thread int (&y)[2], Pair thread* p) {
          auto& first = x[0];
          if constexpr (sizeof(int) == 4) return first.x + y[0] + *(thread int*)p;
        }
        void advance(const device float*& p) { ++p; }
        METAL_FUNC long simd_shuffle_down(long x, ushort n) {
          return as_type<long>(simd_shuffle_down(as_type<int2>(x), n));
        }
        long lower(long x) { return simd_shuffle_down(x, 1); }
        float larger(float a, int b) { return fmax(a, b) + max(a, float(b)); }
        struct View { thread int* p; thread int& at(int i) { return p[i]; } };
        kernel void k(device bfloat* x, constant float& gain) { *x = bfloat(x[1] * gain); }""",
    )
    assert ingot("check --strict k.metal").stderr == ""


@pytest.mark.parametrize("head", ["struct S", "template <class T> struct S"])
def test_what_only_a_later_language_refuses_is_a_warning(ingot, head):
    method = "thread int& at(thread int& i) { return v[i]; }"
    ingot.write("k.metal", HEAD + head + " { int v[2]; " + method + " };")
    assert ingot("check k.metal").stderr == ""
    assert "warning: Metal 4.1 wants 'thread'" in ingot("check --strict k.metal").stderr


def test_the_built_in_kernels_are_strict(ingot):
    """The tests of the Metal back end check their instantiations."""
    # Those for Hopper use Ingot's internals, and no Apple GPU is given them.
    for_hopper = {*KERNELS.glob("*_warpgroups.metal"), KERNELS / "streamed_products.metal"}
    files = sorted(set(KERNELS.glob("*.metal")) - for_hopper)
    assert len(files) > 10
    ingot("check --strict " + " ".join(f"'{file}'" for file in files))
