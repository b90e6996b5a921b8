// What MSL adds to C++, as the front end has to understand it.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Language);

RunOptions one_thread(std::size_t outputs) { return {.threads = 1, .outputs = outputs}; }

TEST_P(Language, MethodsAndFunctionsOverloadOnAddressSpace) {
  const auto output = run<int>(R"(
    struct Box {
      int value;
      int space() { return 1; }
      int space() device { return 2; }
      int space() threadgroup { return 3; }
      int space() constant { return 4; }
      int twice() const { return 2 * value; }
    };
    int space(thread int*) { return 1; }
    int space(device int*) { return 2; }
    int space(threadgroup int*) { return 3; }
    int space(constant int*) { return 4; }
    template <typename T> int deduced(T pointer) { return space(pointer); }
    kernel void test(device Box* far, constant Box& fixed, device int* out) {
      threadgroup Box near;
      Box own{1};
      near.value = 3;
      *out++ = 10 * own.space() + deduced(&own.value);
      *out++ = 10 * far->space() + deduced(&far->value);
      *out++ = 10 * near.space() + deduced(&near.value);
      *out++ = 10 * fixed.space() + deduced(&fixed.value);
      *out++ = own.twice() + far->twice() + near.twice() + fixed.twice();
    })",
                               one_thread(5), std::vector{20}, std::vector{400});
  EXPECT_THAT(output, ElementsAre(11, 22, 33, 44, 848));
}

TEST_P(Language, AThreadOverloadTakesNothingFromAnotherSpace) {
  const auto output = run<int>(R"(
    int pointer(thread int*);
    int pointer(const device int*) { return 2; }
    int pointer(thread int*) { return 1; }
    template <typename T> int generic(thread T*) { return 1; }
    template <typename T> int generic(const device T*) { return 2; }
    template <> int generic<short>(thread short*) { return 3; }
    template <typename T> int reference(T thread&) { return 1; }
    template <typename T> int reference(const threadgroup T&) { return 2; }
    using Own = thread int*;
    int alias(Own) { return 1; }
    int alias(const device void*) { return 2; }
    template <typename T> int list(thread T (&)[2]) { return 1; }
    template <typename T> int list(T) { return 2; }
    int converted(const thread float&) { return 1; }
    int converted(device void*) { return 2; }
    int temporary(const thread float2&) { return 1; }
    int temporary(const device float2&) { return 2; }
    template <typename T> struct Probe {
      int space;
      Probe(thread T*) : space(1) {}
      Probe(const device T*) : space(2) {}
      int operator()(thread T&) const;
      int operator()(const device T&) const { return 2; }
    };
    template <typename T> int Probe<T>::operator()(thread T&) const { return 1; }
    kernel void test(device int* far, device int* out) {
      threadgroup int near[2];
      int own[2];
      short small;
      Probe<int> probe(own);
      *out++ = 10 * pointer(own) + pointer(far);
      *out++ = 100 * generic(&small) + 10 * generic(own) + generic(far);
      *out++ = 10 * reference(*own) + reference(*near);
      *out++ = 10 * alias(own) + alias(far);
      *out++ = 10 * list(own) + list(near);
      *out++ = 10 * converted(*far) + converted(far);
      *out++ = 10 * probe.space + Probe<int>(far).space;
      *out++ = 10 * probe(*own) + probe(*far);
      *out++ = 10 * temporary(1.0f) + temporary(*(device float2*)far);
    })",
                               one_thread(9), std::vector{0, 0});
  EXPECT_THAT(output, ElementsAre(12, 312, 12, 12, 12, 12, 12, 12, 12));
}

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
    [[host_name("renamed")]] kernel void original(device int* out) { *out = 5; })");
  const std::vector<std::string> names = {"plain", "by_decltype", "by_alias", "macro_4", "renamed"};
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
