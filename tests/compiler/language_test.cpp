// What MSL adds to C++, as the front end has to understand it.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Language);

RunOptions one_thread(std::size_t outputs) { return {.threads = 1, .outputs = outputs}; }

TEST_P(Language, AStructGathersArguments) {
  const auto output = run<int>(R"(
    struct Place {
      ushort lane [[thread_index_in_simdgroup]];
      uint3 size [[threads_per_grid]];
    };
    struct Arguments {
      constant int& scale;
      Place place;
      packed_uint2 position [[thread_position_in_grid]];
      device int* out [[buffer(2)]];
    };
    kernel void test(Arguments all, device int* base) {
      all.out[all.position.x] =
          *base + all.scale * all.place.lane + 10 * all.place.size.x + all.place.size.z;
    })",
                               3, std::vector{100}, std::vector{5000});
  EXPECT_THAT(output, ElementsAre(5031, 5131, 5231));
}

TEST_P(Language, AVectorsWidthDeducesAnyIntegerType) {
  const auto output = run<int>(R"(
    template <typename T, size_t N> int wide(vec<T, N>) { return N; }
    template <short N> int narrow(const device packed_vec<int, N>*) { return N; }
    template <uint N> int both(vec<int, N>, array<int, 2>, const thread int (&)[N]) { return N; }
    template <typename T> struct Width { enum { value = 1 }; };
    template <typename T, ushort N> struct Width<vec<T, N>> { enum { value = N }; };
    template <int N> struct Other {};
    template <uint N> int strict(Other<N>) { return 0; }
    template <typename T> int strict(T) { return 7; }
    kernel void test(device packed_int2* in, device int* out) {
      int four[4];
      *out++ = wide(half3());
      *out++ = narrow(in);
      *out++ = both(int4(), {}, four);
      *out++ = 10 * Width<float>::value + Width<float3>::value;
      *out++ = strict(Other<2>());
    })",
                               one_thread(5), std::vector{0, 0});
  EXPECT_THAT(output, ElementsAre(3, 2, 4, 13, 7));
}

TEST_P(Language, AnArrayRefViewsAnyArray) {
  const auto output = run<int>(R"(
    constant int table[] = {7, 8};
    int digits(array_ref<int> view) {
      int number = 0;
      for (size_t i = 0; i < view.size(); ++i) number = 10 * number + view[i];
      return view.empty() ? -1 : number;
    }
    kernel void test(device int* out) {
      int plain[] = {1, 2, 3};
      array<int, 2> value = {4, 5};
      *out++ = digits(plain);
      *out++ = digits(value);
      *out++ = digits(make_array_ref(plain + 1, 2));
      *out++ = digits(make_array_ref(table));
      *out++ = digits({});
    })",
                               one_thread(5));
  EXPECT_THAT(output, ElementsAre(123, 45, 23, 78, -1));
}

TEST_P(Language, ConditionalsChooseBetweenAddressSpaces) {
  const auto output = run<int>(R"(
    struct Pair { int a, b; };
    kernel void test(device Pair* far, constant Pair* fixed, device int* out,
                     uint i [[thread_position_in_grid]]) {
      threadgroup Pair near[4];
      near[i] = Pair{5, 6};
      Pair own{7, 8};
      Pair chosen = i == 0 ? far[0] : i == 1 ? fixed[0] : i == 2 ? near[i] : own;
      int single = i == 0 ? far->b : i == 1 ? fixed->b : i == 2 ? near[i].b : own.b;
      out[i] = 100 * chosen.a + 10 * chosen.b + single;
    })",
                               4, std::vector{1, 2}, std::vector{3, 4});
  EXPECT_THAT(output, ElementsAre(122, 344, 566, 788));
}

TEST_P(Language, SwizzlesAreAssignableAtAnyDepth) {
  const auto output = run<int>(R"(
    kernel void test(device int4* out) {
      int4 v(1, 2, 3, 4);
      v.xy = v.yx;
      out[0] = v;
      v.zw.x = 8;
      v.wzy.xz = int2(5, 6);
      out[1] = v;
      v.ab += v.rg;
      v.wzyx.yzw.z *= 10;
      out[2] = v;
      out[3].wx = v.xxyy.yz;
      out[3].zy[1] = 7;
    })",
                               one_thread(16));
  EXPECT_EQ(output, (std::vector{2, 1, 3, 4, 2, 6, 8, 5, 20, 6, 14, 7, 6, 7, 0, 20}));
}

TEST_P(Language, AStoreReachesASwizzleThroughParenthesesAndChoices) {
  const auto output = run<int>(R"(
    template <class V> V chosen(V v, bool first) { (first ? v.xy : v.zw) = 7; return v; }
    kernel void test(device int4* out, uint i [[thread_position_in_grid]]) {
      int4 v = chosen(int4(0), i == 0);
      int2 other = 0;
      (i == 2 ? other : i == 1 ? v.yx : (v.wz)) += int2(1, 2);
      (v.xy).x += 10 * other.y;
      out[i] = v;
    })",
                               {.threads = 3, .outputs = 12});
  EXPECT_THAT(output, ElementsAre(7, 7, 2, 1, 2, 1, 7, 7, 20, 0, 7, 7));
}

TEST(Swizzles, AStoreThatWouldBeLostIsRefused) {
  for (const std::string statement :
       {"set(v.xy);", "(c ? v.xy : v.zw).x = 1;", "(c ? v.xy : v.zw)++;", "auto&& r = v.xy; r = 1;",
        "(v + v) = 1;", "abs(v) += 1;"}) {
    EXPECT_REFUSED(compile_error, "error",
                   load("template <class T> void set(thread T&& t) { t = 7; }"
                        "void f(float4 v, bool c) {" +
                        statement + "}")
                       .check())
        << statement;
  }
}

TEST_P(Language, ATemplateTakesLambdasAndLocalTypes) {
  const auto output = run<int>(R"(
    template <class F> int apply(F f) { return f(1); }
    namespace { struct Hidden { int operator()(int x) { return x + 3; } }; }
    kernel void test(device int* out) {
      struct Local { int n; int operator()(int x) { return x + n; } };
      array<Local, 2> locals = {{{0}, {2}}};
      *out++ = apply([](int x) { return x + 1; });
      *out++ = apply(locals[1]);
      *out++ = apply(Hidden());
    })",
                               one_thread(3));
  EXPECT_THAT(output, ElementsAre(2, 3, 4));
}

TEST_P(Language, CoherentMemoryHoldsAnyType) {
  const auto output = run<int>(R"(
    struct Pair { int a, b; int sum() const { return a + b; } };
    int first(Pair pair) { return pair.a; }
    void put(coherent device int* where, int what) { *where = what; }
    kernel void test(coherent(device) device int* out) {
      auto* pairs = (device coherent Pair*)out;
      pairs[0] = Pair{1, 2};
      const Pair copy = pairs[0];
      put(out + 2, pairs->sum());
      (*(coherent device array<int, 4>*)out)[3] = first(pairs[0]) + copy.b + 1;
    })",
                               one_thread(4));
  EXPECT_THAT(output, ElementsAre(1, 2, 3, 4));
}

TEST_P(Language, AnArraysAttributeMayPrecedeItsBounds) {
  const auto output = run<int>(R"(
    struct Table { device int* rows [[id(0)]][2][1]; int bias [[id(2)]]; };
    kernel void test(device int* out) {
      Table table = {{{out}, {out + 1}}, 8};
      *table.rows[1][0] = table.bias;
    })",
                               one_thread(2));
  EXPECT_THAT(output, ElementsAre(0, 8));
}

TEST_P(Language, AVisibleFunctionIsCalledThroughItsAddress) {
  const Library library = load(R"(
    template <int N> [[visible]] int add(int x) { return x + N; }
    template [[host_name("add_one")]] [[visible]] int add<1>(int);
    [[stitchable]] int twice(int x) { return 2 * x; }
    using Step = int (*)(int);
    kernel void test(device int* out) {
      const Step steps[] = {add<1>, &twice};
      [[function_groups("steps")]] *out = steps[1](steps[0](3));
    })");
  EXPECT_EQ(library.check(), "");
  EXPECT_THAT(library.kernel_names(), ElementsAre("test"));
  EXPECT_THAT(stream().read<int>(launch(library, {.threads = 1}, {}, DType::int32)),
              ElementsAre(8));
}

TEST_P(Language, LiteralsHaveMetalsTypes) {
  const auto output = run<float>(R"(
    static_assert(is_same_v<decltype(1.5), float> && is_same_v<decltype(1.5h), half> &&
                  is_same_v<decltype(1.5H), half> && is_same_v<decltype(1.5bf), bfloat> &&
                  is_same_v<decltype(0x1bf), int> && is_same_v<decltype(1ul), ulong>);
    kernel void test(device float* out) {
      *out++ = 0.1;
      *out++ = 0.1h;
      *out++ = 0.1bf;
      *out++ = 2e1h;
      *out++ = 0x1.8p1h;
      *out++ = 0x1bf;
      *out++ = -.5BF;
    })",
                                 one_thread(7));
  EXPECT_THAT(output, ElementsAre(0.1F, 0x1.998p-4F, 0x1.9ap-4F, 20, 3, 447, -0.5F));
}

TEST_P(Language, HalfAndBfloatMeetInFloat) {
  const auto output =
      run<float>(R"(
    template <typename To, typename From> To cast(From value) { return static_cast<To>(value); }
    kernel void test(device half* h, device bfloat* b, device float* out) {
      *out++ = *h + *b;
      *out++ = half(*b);
      *out++ = (bfloat)*h;
      *out++ = cast<bfloat>(*h);
      *out++ = *h < *b ? *h : *b;
    })",
                 one_thread(5), std::vector{Float16(1025.0F)}, std::vector{BFloat16(32768.0F)});
  EXPECT_THAT(output, ElementsAre(33793, 32768, 1024, 1024, 1025));
}

TEST_P(Language, ProgramScopeConstantsAreIndexedAtRunTime) {
  const auto output = run<int>(R"(
    struct Step {
      int size;
      constexpr Step(int n) : size(2 * n) {}
    };
    struct Table { static constant constexpr int tens[3] = {10, 20, 30}; };
    constant constexpr int Table::tens[3];
    constant short hundreds[] = {100, 200, 300};
    constant Step steps[] = {Step(1), Step(2), Step(3)};
    kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
      out[i] = hundreds[i] + Table::tens[2 - i] + steps[i].size;
    })",
                               3);
  EXPECT_THAT(output, ElementsAre(132, 224, 316));
}

TEST_P(Language, HostNamesTakeEveryForm) {
  const Library library = load(R"(
    template <int N> [[kernel]] void fill(device int* out) { *out = N; }
    template [[host_name("plain")]] kernel void fill<1>(device int*);
    template [[host_name("by_" "decltype")]] [[kernel]] decltype(fill<2>) fill<2>;
    using Signature = decltype(fill<3>);
    template [[host_name("by_alias")]] kernel Signature fill<3>;
    #define INSTANTIATE(n) template [[host_name("macro_" #n), kernel]] void fill<n>(device int*);
    INSTANTIATE(4)
    [[host_name("renamed")]] kernel void original(device int* out) { *out = 5; }
    void inner [[kernel]] [[host_name("after_name")]] (device int* out) { *out = 6; })");
  const std::vector<std::string> names = {"plain",   "by_decltype", "by_alias",
                                          "macro_4", "renamed",     "after_name"};
  EXPECT_THAT(library.kernel_names(), ::testing::UnorderedElementsAreArray(names));
  int expected = 0;
  for (const std::string& name : names) {
    const Array output = launch(library, {.threads = 1, .kernel = name}, {}, DType::int32);
    EXPECT_THAT(stream().read<int>(output), ElementsAre(++expected)) << name;
  }
}

TEST_P(Language, UnnumberedBuffersTakeTheFreeSlots) {
  const auto output = run<int>(R"(
    kernel void test(device int* first, device int* out, constant int& second [[buffer(3 - 2)]]) {
      *out = 10 * *first + second;
    })",
                               1, std::vector{1}, std::vector{2});
  EXPECT_THAT(output, ElementsAre(12));
}

TEST_P(Language, IncludesAndDefinesAreFixedAtLoading) {
  TemporaryDirectory directory;
  directory.write("search/once.h", "#pragma once\nconstant int kOnce = 1;\n");
  directory.write("own/outer.h", "#include \"inner.h\"\n#include \"../search/once.h\"\n");
  const auto inner = directory.write("own/inner.h", "#define INNER 20\n");
  const auto path = directory.write("main.metal", R"(
    #include "own/outer.h"
    #include <once.h>
    kernel void test(device int* out) { *out = kOnce + INNER + GIVEN + 4000 * FLAG; })");
  const Library library = Library::from_file(
      path,
      {.include_directories = {directory.path() / "search"}, .defines = {"GIVEN=300", "FLAG"}});
  directory.write("search/once.h", "#error changed\n");
  std::filesystem::remove(inner);
  EXPECT_THAT(stream().read<int>(launch(library, {.threads = 1}, {}, DType::int32)),
              ElementsAre(4321));
}

}  // namespace
}  // namespace ingot::test
