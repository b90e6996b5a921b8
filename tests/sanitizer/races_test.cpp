#include <gmock/gmock.h>

#include "sanitizer/fixture.hpp"

namespace ingot::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Races = Sanitizer;

constexpr std::string_view kShorthand = R"(
    #define SYNC threadgroup_barrier(mem_flags::mem_threadgroup)
    #define ADD(place, value) atomic_fetch_add_explicit(place, value, memory_order_relaxed)
    #define FENCE atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst))";

/// The shape of a fault in a shipped loss kernel: two reductions share their scratch array.
TEST_F(Races, ReusingScratchAfterAReductionNeedsABarrier) {
  const auto body = [](std::string_view between) {
    return R"(
        if (t % 32 == 0) sized[t / 32] = x[i];
        SYNC;
        int top = simd_max(sized[t % 2]);
        )" +
           std::string(between) +
           R"(
        if (t % 32 == 0) sized[t / 32] = top - x[i];
        SYNC;
        y[i] = sized[0] + sized[1];)";
  };
  EXPECT_THAT(check(body(""), kShorthand), ElementsAre("data_race sized load:3 store:5"));
  EXPECT_THAT(check(body("SYNC;"), kShorthand), IsEmpty());
  EXPECT_THAT(y(), Each(32));
}

/// Where a stretch between barriers has only loads or only atomics, the code checks them itself.
TEST_F(Races, UncontestedAccessesSeeEachRoundsValuesAndKeepTheirBounds) {
  EXPECT_THAT(check(R"(
      int sum = 0;
      for (int round = 0; round < 3; ++round) {
        sized[t] = round;
        SYNC;
        ADD((threadgroup atomic_int*)sized + t % 2, 1);
        SYNC;
        sum += sized[1] + sized[t + 1] * (t > 0);
        SYNC;
      }
      y[i] = sum;)",
                    kShorthand),
              ElementsAre("out_of_bounds sized load:7"));
  EXPECT_EQ(y()[0], 3 * 32 + 3);
  EXPECT_EQ(y()[5], 3 * 32 + 3 + 3);
  EXPECT_THAT(check(R"(
      if (group == 0 || t != 7) sized[t] = 1;
      SYNC;
      y[i] = sized[t];)",
                    kShorthand),
              ElementsAre("uninitialized_read sized load:3"));
  EXPECT_THAT(check(R"(
      sized[t] = 0;
      SYNC;
      ADD((threadgroup atomic_int*)sized + t + 1, 1);)",
                    kShorthand),
              ::testing::SizeIs(1));
}

TEST_F(Races, DeviceMemoryRacesWithinAndBetweenThreadgroups) {
  EXPECT_THAT(check("y[i] = 1;\nsized[t] = y[i ^ 32];"), ElementsAre("data_race y load:2 store:1"));
  EXPECT_THAT(check(R"(
      y[i] = i;
      threadgroup_barrier(mem_flags::mem_device);
      sized[t] = y[i ^ 32];
      sized[t] += y[i ^ 64];)"),
              ElementsAre("data_race y load:4 store:1"));
}

TEST_F(Races, TwoNamesForOneBufferRace) {
  const Function shift = kernel_with("if (i < 127) y[i] = x[i + 1];");
  shift.dispatch(stream_, bindings());
  EXPECT_THAT(stream_.take_findings(), IsEmpty());
  shift.dispatch(stream_, bindings().buffer(1, x_));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(findings, ::testing::Not(IsEmpty()));
  EXPECT_EQ(findings[0].kind, FindingKind::data_race);
  kernel_with("y[i] = 2 * x[i];").dispatch(stream_, bindings().buffer(1, x_));
  EXPECT_THAT(stream_.take_findings(), IsEmpty());
}

TEST_F(Races, LaunchesDoNotRaceWithEachOther) {
  kernel_with("y[i] = i;").dispatch(stream_, bindings());
  kernel_with("y[127 - i] += i;").dispatch(stream_, bindings());
  EXPECT_THAT(y(), Each(127));
}

TEST_F(Races, NeighbouringBytesAreNotOnePlace) {
  EXPECT_THAT(check("((device uchar*)y)[i % 64 * 2 + group] = i;"), IsEmpty());
  EXPECT_THAT(check("if (i == 70) ((device uchar*)y)[7] = 1;\nif (i == 3) y[1] = 2;"),
              ElementsAre("data_race y store:1 store:2"));
}

TEST_F(Races, ASimdgroupFunctionOrdersEarlierReadsOfItsLanes) {
  EXPECT_THAT(check("int sum = simd_sum(y[i]);\nif (t % 32 == 0) y[i + 1] = sum;"), IsEmpty());
  EXPECT_THAT(check("y[i] = i;\nint sum = simd_sum(x[i]);\nsized[t] = sum + y[i ^ 1];"),
              ElementsAre("missing_memory_flag y load:3 store:1"));
}

TEST_F(Races, StoresOfOneValueAreOnlyAWarning) {
  EXPECT_THAT(check("y[0] = 5;"), ElementsAre("same_value_stores y store:1 store:1"));
  EXPECT_THAT(check("y[0] = group;"), Contains("data_race y store:1 store:1"));
  EXPECT_THAT(check(R"(
      if (t == 0) sized[0] = 0;
      SYNC;
      if (x[t] % 3 == 0) sized[0] = 1;
      SYNC;
      y[i] = sized[0];)",
                    kShorthand),
              ElementsAre("same_value_stores sized store:3 store:3"));
}

TEST_F(Races, AnotherValueOnTheWayIsARaceWhicheverThreadRunsFirst) {
  for (const char* pair : {"0, B = 40", "40, B = 0", "0, B = 64", "64, B = 0"}) {
    EXPECT_THAT(check(R"(
        if (i == A) for (int k = 1; k <= x[2]; ++k) y[0] = k;
        if (i == B) y[0] = 2;)",
                      "enum { A = " + std::string(pair) + " };"),
                Contains("data_race y store:1 store:2"))
        << pair;
  }
}

TEST_F(Races, AFenceAndAnAtomicHandDataToAnotherThreadgroup) {
  const auto body = [](std::string_view fence) {
    return R"(
        if (t != 0) return;
        y[1 + group] = 10 + group;
        )" +
           std::string(fence) +
           R"(;
        if (ADD((device atomic_int*)y, 1) != 0) return;
        FENCE;
        y[3] = y[1] + y[2];)";
  };
  EXPECT_THAT(check(body("FENCE"), kShorthand), IsEmpty());
  EXPECT_EQ(y()[3], 21);
  EXPECT_THAT(check(body(""), kShorthand), ElementsAre("data_race y load:6 store:2"));
}

using Initialization = Sanitizer;

TEST_F(Initialization, WhatAnEarlierThreadgroupWroteDoesNotCount) {
  // With many threadgroups, each core runs several.
  const Function stale = kernel_with(R"(
      if (group % 2 == 0) sized[0] = 8;
      y[group] = sized[x[0]];)");
  stale.dispatch(stream_, bindings().rebind(Threadgroups(kThreads), 1));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(summarize(findings), ElementsAre("uninitialized_read sized load:2"));
  EXPECT_EQ(findings[0].count, kThreads / 2);
  EXPECT_EQ(y()[100], 8);
  EXPECT_EQ(y()[101], 0);
}

TEST_F(Initialization, AnAtomicCounterHasToBeSetFirst) {
  EXPECT_THAT(check("threadgroup atomic_int total;\nADD(&total, 1);", kShorthand),
              ElementsAre("uninitialized_read total atomic_update:2"));
}

TEST_F(Initialization, PaddingAndUnusedComponentsMayBeUnset) {
  const auto body = [](std::string_view use) {
    return R"(
        threadgroup int4 points[64];
        points[t].x = 1, points[t].y = 2, points[t].z = 3;
        SYNC;
        int4 point = points[63 - t];
        )" +
           std::string(use);
  };
  EXPECT_THAT(check(body("y[i] = point.x + point.z;"), kShorthand), IsEmpty());
  EXPECT_THAT(check(body("if (i < 32) ((device int3*)y)[i] = *(thread int3*)&point;"), kShorthand),
              IsEmpty());
  EXPECT_THAT(check(body("y[i] = point.x + point.w;"), kShorthand),
              ElementsAre("uninitialized_read points load:4"));
}

TEST_F(Initialization, AGuardedReadIsNotSpeculated) {
  EXPECT_THAT(check(R"(
      threadgroup int flag;
      if (i == 0) flag = 4;
      SYNC;
      y[i] = group == 0 ? flag : 4;)",
                    kShorthand),
              IsEmpty());
  EXPECT_THAT(y(), Each(4));
}

using Divergence = Sanitizer;

TEST_F(Divergence, ItIsFoundWithinOneSimdgroup) {
  kernel_with("if (t < 7) SYNC;\ny[i] = 1;\nSYNC;", kShorthand)
      .dispatch(stream_, bindings().rebind(Threads(32), 32));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(summarize(findings), ElementsAre("barrier_divergence barrier:1 store:2"));
  EXPECT_EQ(findings[0].access.thread_index, 0);
  EXPECT_EQ(findings[0].other->thread_index, 7);
}

TEST_F(Divergence, TwoCallsOfOneHelperAreTwoBarriers) {
  const auto findings = run("if (t < 32) meet();\nelse meet();",
                            "void meet() { threadgroup_barrier(mem_flags::mem_none); }");
  ASSERT_THAT(summarize(findings), ElementsAre("barrier_divergence barrier:100 barrier:100"));
  EXPECT_EQ(findings[0].access.stack.at(1).line, 1);
  EXPECT_EQ(findings[0].other->stack.at(1).line, 2);
}

TEST_F(Divergence, ThreadsThatHaveEndedAreNotMissed) {
  EXPECT_THAT(check(R"(
      sized[t] = t;
      if (t % 3 == 0) return;
      SYNC;
      y[i] = sized[0];
      if (t > 40) return;
      SYNC;)",
                    kShorthand),
              IsEmpty());
  EXPECT_EQ(y()[1], 0);
}

}  // namespace
}  // namespace ingot::test
