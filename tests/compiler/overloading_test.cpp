// Overloads and specializations that differ in their address space.
#include <gmock/gmock.h>

#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Overloading);

TEST_P(Overloading, MethodsAndFunctionsOverloadOnAddressSpace) {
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
                               {.threads = 1, .outputs = 5}, std::vector{20}, std::vector{400});
  EXPECT_THAT(output, ElementsAre(11, 22, 33, 44, 848));
}

TEST_P(Overloading, AThreadOverloadTakesNothingFromAnotherSpace) {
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
                               {.threads = 1, .outputs = 9}, std::vector{0, 0});
  EXPECT_THAT(output, ElementsAre(12, 312, 12, 12, 12, 12, 12, 12, 12));
}

TEST_P(Overloading, AMethodForTheObjectsSpaceWinsWhateverElseDiffers) {
  const auto output = run<int>(R"(
    struct Box {
      int value;
      int named(int) thread { return 1; }
      int named(float) const device { return 2; }
      template <int N> int generic() { return 1; }
      template <int N> int generic() const device { return 2; }
      int operator[](int) { return 1; }
      int operator[](uint) const device { return 2; }
      int operator()(int) { return 1; }
      int operator()(int) const device { return 2; }
      int operator+(int) { return 1; }
      int operator+(int) const device { return 2; }
      int operator-() { return 1; }
      int operator-() const device { return 2; }
      explicit operator int() { return 1; }
      explicit operator int() const device { return 2; }
      int fallback(int) const { return 2; }
      int fallback() const device { return 0; }
    };
    template <class B> int in_template(B box) { return box->named(0) + (*box)[0] - (*box + 0); }
    kernel void test(device Box& far, device int* out) {
      Box own;
      *out++ = 10 * own.named(0) + far.named(0);
      *out++ = 10 * own.generic<0>() + far.generic<0>();
      *out++ = 10 * own[0] + far[0];
      *out++ = 10 * own(0) + far(0);
      *out++ = 10 * (own + 0) + (far + 0);
      *out++ = 10 * -own + -far;
      *out++ = 10 * int(own) + int(far);
      *out++ = 10 + far.fallback(0);
      *out++ = 10 * in_template(&own) + in_template(&far);
    })",
                               {.threads = 1, .outputs = 9}, std::vector{0});
  EXPECT_THAT(output, Each(12));
}

TEST_P(Overloading, AssignmentsForTwoSpacesLiveBesideTheImplicitOnes) {
  const auto output = run<int>(R"(
    struct Ticks {
      int n;
      Ticks(int v) : n(v) {}
      operator int() const { return n; }
      void operator=(int v) { n = v + 10; }
      void operator=(float v) device { n = v + 100; }
    };
    kernel void test(device Ticks* out) {
      Ticks own(0);
      own = 1;
      out[0] = own;
      out[1] = 2;
      own = out[1];
      out[2] = own;
    })",
                               {.threads = 1, .outputs = 3});
  EXPECT_THAT(output, ElementsAre(11, 102, 102));
}

TEST(Specializations, ForThreadMemoryMatchNoOtherSpace) {
  EXPECT_NO_THROW(load(R"(
    template <class P> struct Own : false_type {};
    template <class T> struct Own<thread T*> : true_type {};
    template <class T> struct Own<const T thread&> : true_type {};
    static_assert(Own<thread int*>::value && Own<thread const int&>::value);
    static_assert(!Own<device int*>::value && !Own<threadgroup const int&>::value);

    template <class P> constant constexpr int space = 0;
    template <class T> constant constexpr int space<thread T*> = 1;
    template <class T> constant constexpr int space<device T*> = 2;
    static_assert(space<thread int*> == 1 && space<device int*> == 2 && space<constant int*> == 0);

    template <class P> constexpr int probe(Own<P>) { return 0; }
    template <class T> constexpr int probe(Own<thread T*>) { return 1; }
    static_assert(probe(Own<thread int*>()) == 1 && probe(Own<device int*>()) == 0);)"));
}

}  // namespace
}  // namespace ingot::test
