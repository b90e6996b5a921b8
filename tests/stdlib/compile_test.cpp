// What the library decides at compile time: layouts, traits, limits, overloads and refusals.
#include <gtest/gtest.h>

#include <ingot/ingot.hpp>
#include <string>

namespace ingot::test {
namespace {

/// Empty if `text` compiles.
std::string errors_in(const std::string& text, const LibraryOptions& options = {}) {
  try {
    Library::from_source(text + "\nkernel void nothing() {}\n", options).check();
    return "";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::compile_error) << error.what();
    return error.what();
  }
}

std::string errors_with_library(const std::string& text) {
  return errors_in(
      "#include <metal_stdlib>\nusing namespace metal;\n"
      "#define TYPE_IS(type, ...) static_assert(is_same_v<decltype(__VA_ARGS__), type>)\n" +
      text);
}

TEST(StandardLibrary, EachHeaderStandsAlone) {
  for (const std::string name : {"array",     "assert",       "atomic",      "common",
                                 "compute",   "geometric",    "integer",     "limits",
                                 "logging",   "math",         "matrix",      "pack",
                                 "quadgroup", "relational",   "simdgroup",   "simdgroup_matrix",
                                 "pixel",     "tessellation", "type_traits", "types",
                                 "uniform",   "utility"}) {
    EXPECT_EQ(errors_in("#include <metal_" + name + ">"), "") << name;
  }
  EXPECT_EQ(
      errors_in(
          "#include <simd/simd.h>\nstruct S { vector_float3 v; simd::float4x4 m; simd_uint2 u; };"),
      "");
}

TEST(StandardLibrary, SurvivesTheMacrosThatUsersDefine) {
  EXPECT_EQ(errors_in("#include <metal_stdlib>",
                      {.defines = {"T=1", "N=1", "M=1", "K=1", "U=1", "A=1", "B=1", "I=1"}}),
            "");
}

TEST(StandardLibrary, Layouts) {
  EXPECT_EQ(errors_with_library(R"(
    template <class T, int size, int alignment>
    constant constexpr bool has = sizeof(T) == size && alignof(T) == alignment && is_trivially_copyable_v<T>;
    static_assert(has<bool3, 4, 4> && has<half2, 4, 4> && has<float3, 16, 16> && has<long4, 32, 32>);
    static_assert(has<packed_char3, 3, 1> && has<packed_float3, 12, 4> && has<vec<half, 8>, 16, 16>);
    static_assert(has<half3x3, 24, 8> && has<float3x2, 24, 8> && has<array<short, 5>, 10, 2>);
    static_assert(has<MTLQuadTessellationFactorsHalf, 12, 2> && has<MTLTriangleTessellationFactorsHalf, 8, 2>);
    static_assert(has<r8unorm<half>, 1, 1> && has<rg16snorm<float2>, 4, 2> && has<rgba8unorm<half4>, 4, 1>);
    static_assert(has<rgba16unorm<float4>, 8, 2> && has<rgb10a2<half4>, 4, 4> && has<rgb9e5<half3>, 4, 4>);

    // A vector is plain data, so it can be packed, and its struct keeps its padding.
    struct __attribute__((packed)) Tight { uchar tag; float4 v; };
    struct Base { float4 v; float x; };
    struct Derived : Base { float y; };
    static_assert(has<Tight, 17, 1> && has<Derived, 48, 16>);
  )"),
            "");
}

TEST(StandardLibrary, Limits) {
  EXPECT_EQ(errors_with_library(R"(
    using F = numeric_limits<float>;
    static_assert(F::max() == FLT_MAX && F::min() == FLT_MIN && F::epsilon() == FLT_EPSILON);
    static_assert(F::lowest() == -0x1.fffffep127f && F::denorm_min() == 0x1p-149f);
    static_assert(F::digits10 == 6 && F::max_digits10 == 9 && F::min_exponent == -125);
    static_assert(F::min_exponent10 == -37 && F::max_exponent10 == 38 && F::has_infinity);
    using H = numeric_limits<const half>;
    static_assert(H::max() == 65504 && H::min() == HALF_MIN && H::digits10 == HALF_DIG);
    static_assert(H::min_exponent == -13 && H::min_exponent10 == -4 && H::max_exponent10 == 4);
    static_assert(numeric_limits<bfloat>::max() == 0x1.fep127f && numeric_limits<bfloat>::is_signed);
    static_assert(numeric_limits<char>::min() == -128 && numeric_limits<ushort>::max() == 65535);
    static_assert(numeric_limits<long>::lowest() == LONG_MIN && numeric_limits<ulong>::max() == ~0ul);
    static_assert(numeric_limits<bool>::max() && !numeric_limits<int>::has_infinity);
    static_assert(numeric_limits<int2>::max().y == INT_MAX && numeric_limits<int>::digits10 == 9);
  )"),
            "");
}

TEST(StandardLibrary, Traits) {
  EXPECT_EQ(errors_with_library(R"(
    static_assert(is_floating_point_v<bfloat> && is_floating_point_v<half4> && !is_class_v<half4>);
    static_assert(is_integral_v<const device uint> && is_unsigned_v<uchar2> && is_signed_v<half>);
    static_assert(is_scalar_v<half> && is_scalar_v<bfloat> && !is_scalar_v<int2>);
    static_assert(is_same_v<remove_cv_t<const device float>, float>);
    static_assert(is_same_v<remove_cv_t<constant float2>, float2>);
    static_assert(is_same_v<remove_addrspace_t<const threadgroup int>, const int>);
    static_assert(is_same_v<make_unsigned_t<short3>, ushort3> && is_same_v<make_scalar_t<half2>, half>);
    static_assert(is_convertible_v<int, float4> && is_convertible_v<packed_int3, int3>);
    static_assert(!is_convertible_v<int4, float4> && is_constructible_v<float4, int4>);
    static_assert(!is_constructible_v<float4, float3> && !is_constructible_v<float4, float3, float2>);
    static_assert(disjunction_v<false_type, true_type> && !conjunction_v<true_type, false_type>);
    static_assert(vec_elements<float3>::value == 3 && extent_v<int[2][5], 1> == 5);
  )"),
            "");
}

TEST(StandardLibrary, HasTheNamesThatShippedCodeBorrows) {
  EXPECT_EQ(errors_with_library(R"(
    #include <TargetConditionals.h>
    #include <simd/vector_types.h>
    static_assert(__METAL_MACOS__ && TARGET_OS_OSX && !TARGET_OS_IPHONE && !TARGET_OS_SIMULATOR);
    static_assert(is_same_v<make_integer_sequence<int, 3>, integer_sequence<int, 0, 1, 2>>);
    static_assert(is_same_v<index_sequence_for<int, half>, index_sequence<0, 1>>);
    static_assert(is_same_v<_atomic<uint>, atomic_uint>);
    TYPE_IS(thread simdgroup_half8x8::storage_type&, declval<thread simdgroup_half8x8&>().thread_elements());
    constexpr int digits(initializer_list<int> list) {
      int number = list.size();
      for (int digit : list) number = 10 * number + digit;
      return number;
    }
    static_assert(digits({7, 8}) == 278 && digits({}) == 0);
  )"),
            "");
  EXPECT_EQ(errors_in("static_assert(sizeof(vector_float3) == 16);"), "");
  EXPECT_EQ(errors_in("struct simd_float2 { char x; }; static_assert(sizeof(simd_float2) == 1);"),
            "");
}

TEST(StandardLibrary, ResultTypes) {
  EXPECT_EQ(errors_with_library(R"(
    enum { kCount = 3 };
    TYPE_IS(float, sqrt(1));
    TYPE_IS(half, exp(1.0h));
    TYPE_IS(float, fast::exp(1.0h));
    TYPE_IS(float, exp(1.0bf));
    TYPE_IS(float, max(1.0h, 0.5));
    TYPE_IS(half, max(1.0h, 0));
    TYPE_IS(uint, min(1u, 2));
    TYPE_IS(ulong, min(1, sizeof(int)));
    TYPE_IS(short, min(short(1), short(2)));
    TYPE_IS(uint, min(1u, kCount));
    TYPE_IS(int, min(integral_constant<int, 4>(), 2));
    TYPE_IS(half4, clamp(half4(), 0.0f, 1));
    TYPE_IS(float3, abs(packed_float3()));
    TYPE_IS(uchar2, absdiff(char2(), char2()));
    TYPE_IS(bool3, isnan(half3()));
    TYPE_IS(bfloat, select(1.0bf, 2.0bf, true));
    TYPE_IS(half, dot(half2(), half2()));
  )"),
            "");
}

TEST(StandardLibrary, LeavesRoomForUsersOverloads) {
  EXPECT_EQ(errors_with_library(R"(
    struct Mine {};
    Mine simd_shuffle_down(long, ushort);
    Mine simd_shuffle_down(bfloat, ushort);
    Mine rotate(float2, float);
    template <class T> Mine sign(T);
    namespace metal {
    METAL_FUNC bfloat exp(bfloat x) { return bfloat(__metal_exp(float(x), __METAL_MAYBE_FAST_MATH__)); }
    namespace fast { bfloat max(bfloat, bfloat); }
    template <> struct _numeric_limits_impl<Mine> { static constexpr int max() { return 7; } };
    }
    TYPE_IS(Mine, simd_shuffle_down(1l, 1));
    TYPE_IS(Mine, simd_shuffle_down(1.0bf, 1));
    TYPE_IS(half, simd_shuffle_down(1.0h, 1));
    TYPE_IS(Mine, rotate(float2(), 1));
    TYPE_IS(Mine, sign(1));
    TYPE_IS(float, sign(1.0f));
    TYPE_IS(bfloat, exp(1.0bf));
    TYPE_IS(half, exp(1.0h));
    TYPE_IS(float, fast::max(1.0f, 2.0f));
    static_assert(numeric_limits<Mine>::max() == 7 && !__is_valid_simdgroup_type<long>::value);
  )"),
            "");
}

TEST(StandardLibrary, NamesStayOutOfTheWayWithoutUsingNamespace) {
  EXPECT_EQ(errors_in(R"(
    #include <metal_stdlib>
    template <class T> int length(T) { return 0; }
    struct array {};
    int twice(metal::float2 v) { return 2 * length(v); }
  )"),
            "");
}

TEST(StandardLibrary, RefusesWhatMetalRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"float4 f(int4 v) { return v; }", "conversion"},
      {"float4 f(float4 a, half4 b) { return a + b; }", "invalid operands"},
      {"float4 f(float x) { return float4(x, x, 1); }", "no matching constructor"},
      {"float4 f(float2 v) { return float4{v, 1}; }", "no matching constructor"},
      {"float4 f() { return float4(1, 2); }", "no matching constructor"},
      {"float f(float2 v) { return v.z; }", "no member named 'z'"},
      {"int f(float x) { return popcount(x); }", "no matching function"},
      {"short f(float x) { return as_type<short>(x); }", "equal size"},
      {"long f(long x) { return simd_sum(x); }", "no matching function"},
      {"simdgroup_matrix<float, 4, 4> f() { return {}; }", "8x8"},
      {"int f(device atomic_int* p) { return atomic_load_explicit(p, memory_order_seq_cst); }",
       "memory_order_relaxed"},
  };
  for (const auto& [source, message] : cases) {
    const std::string errors = errors_with_library(source);
    EXPECT_NE(errors.find(message), std::string::npos) << source << '\n' << errors;
  }
}

}  // namespace
}  // namespace ingot::test
