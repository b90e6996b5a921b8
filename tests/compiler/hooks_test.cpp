// One case for each hook into Clang: a source that compiles only if Clang calls that hook.
#include <gmock/gmock.h>

#include <map>
#include <string>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

/// By the name of the member of `Sema` that is hooked.
const std::map<std::string, std::string>& hook_cases() {
  static const std::map<std::string, std::string> cases = {
      {"ActOnAliasDeclaration", "using Gone = raytracing::ray::type; void user() { Gone x; }"},
      {"ActOnArraySubscriptExpr",
       "int f(tensor<device int, dextents<int, 2>> t) { return t[1, 2]; }"},
      {"ActOnBinOp", "static_assert((1u << 33) == 2);"},
      {"ActOnCXXNamedCast", "half f(bfloat x) { return static_cast<half>(x); }"},
      {"ActOnCXXTypeConstructExpr", "static_assert(int4(7, int2(1, 2)).y == 7);"},
      {"ActOnCallExpr", R"(
        constant int n [[function_constant(0)]];
        static_assert(!is_function_constant_defined(n));)"},
      {"ActOnDecltypeExpression", "static_assert(is_same_v<decltype(float4().xy), float2>);"},
      {"ActOnMemberAccessExpr", "static_assert(int4(1, 2, 3, 4).wz.y == 3);"},
      {"ActOnNonTypeTemplateParameter", R"(
        struct Shape { int2 size; };
        template <Shape S> constant constexpr int width = S.size.x;
        static_assert(width<Shape{int2(3, 4)}> == 3);)"},
      {"ActOnNumericConstant", "static_assert(sizeof(1.0) == 4);"},
      {"ActOnPredefinedExpr", "constant char* f() { return __func__; }"},
      {"ActOnStringLiteral", R"(constant char* f() { return "text"; })"},
      {"ActOnUninitializedDecl", "constant int n [[function_constant(0)]];"},
      {"AddInitializerToDecl", "kernel void k() { threadgroup int n = 1; }"},
      {"BuildBinOp", R"(
        template <int N> constant constexpr uint bit = 1u << N;
        static_assert(bit<33> == 2);)"},
      {"BuildCStyleCastExpr", R"(
        template <class T> half f(T x) { return (half)x; }
        template half f(bfloat);)"},
      {"BuildCXXFunctionalCastExpr", "half f(bfloat x) { return half(x); }"},
      {"BuildCXXNamedCast", R"(
        template <class T> half f(T x) { return static_cast<half>(x); }
        template half f(bfloat);)"},
      {"BuildCXXTypeConstructExpr", R"(
        template <class T> constexpr vec<T, 4> f(vec<T, 2> v) { return vec<T, 4>(v, 7); }
        static_assert(f(int2(1, 2)).w == 7);)"},
      {"BuildCallToMemberFunction", R"(
        struct S { void f() thread; int f() const device; };
        int g(device S& s) { return s.f(); })"},
      {"BuildCallToObjectOfClassType", R"(
        struct S { void operator()(int) thread; int operator()(int) const device; };
        int g(device S& s) { return s(1); })"},
      {"BuildMemberReferenceExpr", R"(
        template <class V> constexpr int f(V v) { return v.wz.y; }
        static_assert(f(int4(1, 2, 3, 4)) == 3);)"},
      {"BuildPredefinedExpr", R"(
        template <class T> constant char* f() { return __func__; }
        template constant char* f<int>();)"},
      {"CXXCheckConditionalOperands",
       "float3 f(bool c, packed_float3 a, float3 b) { return c ? a : b; }"},
      {"CheckOverload", R"(
        void f(thread int*);
        int f(const device int*);
        int g(device int* p) { return f(p); })"},
      {"CheckTemplateArgument", R"(
        template <uint N> constexpr uint width(vec<int, N>) { return N; }
        static_assert(width(int3()) == 3);)"},
      {"CreateBuiltinBinOp", R"(
        struct One { constexpr operator uint() const { return 1; } };
        void operator<<(One, One*);
        template <class T> constexpr uint f(T one) { return one << 33; }
        static_assert(f(One()) == 2);)"},
      {"CreateOverloadedArraySubscriptExpr", R"(
        struct S { void operator[](int) thread; int operator[](int) const device; };
        int g(device S& s) { return s[1]; })"},
      {"CreateOverloadedBinOp", "void f(bool c, float4 v) { (c ? v.xy : v.zw) = 1; }"},
      {"DeduceReturnType", R"(
        template <class T> auto size(T) { return texture2d_ms<T>().size(); }
        enum { kBytes = sizeof(size(1)) };
        static_assert(kBytes == 4);)"},
      {"DeduceTemplateArguments", R"(
        template <class T> constexpr int size(T) { return texture2d_ms<T>().size(); }
        void f() { size(1); }
        void g() { size(1); })"},
      {"DiagnoseAvailabilityOfDecl", R"(
        texture2d_ms<float> image();
        uint f() { return image().get_width(); })"},
      {"GetTypeForDeclarator", "struct S { void f() device {} void f() threadgroup {} };"},
      {"LookupName", "template <class> struct mesh {}; void f() { mesh<int> own; }"},
      {"LookupParsedName", "constant int mesh = 1; int f() { return mesh; }"},
      {"LookupQualifiedName",
       "template <class T> int f() { return metal::texture2d_ms<T>::template absent<>(nothing); }"},
      {"PerformCopyInitialization", R"(
        struct S { int n; };
        S f(coherent device S* p) { return *p; })"},
  };
  return cases;
}

using Hooks = ::testing::TestWithParam<std::string>;

TEST_P(Hooks, Fires) {
  ASSERT_TRUE(hook_cases().contains(GetParam())) << "this hook needs a case";
  EXPECT_NO_THROW(load(hook_cases().at(GetParam())).check());
}

// The build reads the names from the front end's sources.
INSTANTIATE_TEST_SUITE_P(, Hooks, ::testing::Values(INGOT_HOOKED_MEMBERS),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace ingot::test
