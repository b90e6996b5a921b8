#include <gmock/gmock.h>

#include "sanitizer/fixture.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using Reports = Sanitizer;

constexpr std::string_view kOverrun = "y[i + 1] = 4;";

TEST_F(Reports, AFindingSaysWhatWhereAndWho) {
  TemporaryDirectory folder;
  folder.write("put.h",
               "// Helpers.\ninline void put(device half* to, uint at) {\n  to[at] = 1;\n}\n");
  const auto source = folder.write("edge.metal", R"(#include "put.h"
kernel void edge(device half* out [[buffer(3)]], uint2 p [[thread_position_in_grid]]) {
  put(out, p.y * 10 + p.x);
})");
  Library::from_file(source).function("edge").dispatch(
      stream_, Dispatch(Threads(10, 6), {4, 4}).buffer(3, zeros(stream_, {59}, DType::float16)));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(findings, SizeIs(1));
  const Finding& finding = findings[0];
  EXPECT_EQ(finding.kind, FindingKind::out_of_bounds);
  EXPECT_EQ(finding.kernel, "edge");
  EXPECT_THAT(*finding.variable, FieldsAre("out", AddressSpace::device, 118, 3));
  // The threadgroup in the corner is 2 by 2.
  EXPECT_THAT(
      finding.access,
      FieldsAre(AccessKind::store, 118, 2, 2, ElementsAre(9, 5, 0), ElementsAre(2, 1, 0), 3,
                ElementsAre(FieldsAre("put", folder.path() / "put.h", 3, 10, "  to[at] = 1;"),
                            FieldsAre("edge", source, 3, 3, "  put(out, p.y * 10 + p.x);")),
                std::nullopt));
  EXPECT_FALSE(finding.other);
  EXPECT_EQ(finding.count, 1);
}

TEST_F(Reports, ARaceGivesBothThreads) {
  const auto findings = run("if (i == 5) y[9] = 1;\nif (i == 40) y[0] = y[9];");
  ASSERT_THAT(findings, SizeIs(1));
  EXPECT_EQ(findings[0].access.kind, AccessKind::load);
  EXPECT_EQ(findings[0].access.thread[0], 40);
  EXPECT_EQ(findings[0].other->kind, AccessKind::store);
  EXPECT_EQ(findings[0].other->thread[0], 5);
  EXPECT_EQ(findings[0].other->offset, 36);
}

TEST_F(Reports, RepeatsAreCountedAndLoadsAreToldFromStores) {
  const Function both = kernel_with("y[i + 100] += 1;");
  both.dispatch(stream_, bindings());
  both.dispatch(stream_, bindings());
  const auto findings = stream_.take_findings();
  ASSERT_THAT(summarize(findings),
              ElementsAre("out_of_bounds y load:1", "out_of_bounds y store:1"));
  EXPECT_EQ(findings[0].count, 200);
  EXPECT_EQ(findings[0].access.thread[0], 28);
}

TEST_F(Reports, WaitingThrowsOnceAndTheStreamGoesOn) {
  const Function overrun = kernel_with(kOverrun);
  overrun.dispatch(stream_, bindings());
  EXPECT_REFUSED(sanitizer_finding, "out of bounds: store outside 'y'", y());
  EXPECT_EQ(y()[1], 4);

  overrun.dispatch(stream_, bindings());
  try {
    stream_.synchronize();
    FAIL() << "the same fault has to fail again";
  } catch (const SanitizerError& error) {
    EXPECT_THAT(summarize(error.findings()), ElementsAre("out_of_bounds y store:1"));
  }
}

TEST_F(Reports, AWarningWaitsToBeTaken) {
  kernel_with("y[0] = 1;").dispatch(stream_, bindings());
  stream_.synchronize();
  EXPECT_THAT(stream_.take_findings(), SizeIs(1));
  EXPECT_THAT(stream_.take_findings(), IsEmpty());
}

TEST_F(Reports, WhatNobodyTookIsPrintedWhenTheStreamEnds) {
  ::testing::internal::CaptureStderr();
  kernel_with(kOverrun).dispatch(Device::cpu().new_stream({.sanitize = true}), bindings());
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::HasSubstr(kOverrun));
}

TEST_F(Reports, OnePlanServesStreamsOfBothKinds) {
  const Stream plain = Device::cpu().new_stream();
  PreparedDispatch plan = kernel_with("y[i] = x[i] + 1;").prepare(Device::cpu(), bindings());
  plan.bindings().buffer(0, Array(x_.buffer(), DType::int32, {kThreads - 1}));
  for (int round = 0; round < 2; ++round) {
    stream_.fill(y_.buffer(), std::byte{0});
    plan.dispatch(stream_);
    EXPECT_THAT(stream_.take_findings(), SizeIs(1));
    EXPECT_EQ(y().back(), kThreads);
    if (plain.sanitizes()) GTEST_SKIP() << "INGOT_SANITIZE leaves no plain stream";
    plain.fill(y_.buffer(), std::byte{0});
    plan.dispatch(plain);
    EXPECT_EQ(y().back(), kThreads);
  }
}

TEST_F(Reports, ABodyKernelIsReportedAtItsOwnLines) {
  const BodyKernel shift({.name = "shift",
                          .inputs = {{"in"}},
                          .outputs = {{"out"}},
                          .body = "uint i = thread_position_in_grid.x;\nout[i] = in[i + 1];",
                          .body_origin = {"model.py", 40}});
  shift.dispatch(stream_, {x_}, {.outputs = {x_}, .grid = kThreads, .threadgroup = 32});
  const SourceFrame frame = stream_.take_findings().at(0).access.stack.at(0);
  EXPECT_EQ(frame.file, "model.py");
  EXPECT_EQ(frame.line, 41);
  EXPECT_EQ(frame.text, "out[i] = in[i + 1];");
}

TEST_F(Reports, ACompiledFunctionIsCheckedAtEveryCallAgainstEachIntermediate) {
  const Function overrun = kernel_with("y[i] = x[i + 1];");
  const auto step = compile<1, 1>(stream_, [&](const Stream& on, const Array& input) {
    const Array middle = empty(on, {kThreads}, DType::int32);
    overrun.dispatch(on, bindings().buffer(0, add(on, input, input)).buffer(1, middle));
    return add(on, middle, input);
  });
  for (int call = 0; call < 3; ++call) {
    const auto [result] = step(stream_, {x_});
    EXPECT_THAT(summarize(stream_.take_findings()), ElementsAre("out_of_bounds x load:1"));
    EXPECT_EQ(stream_.read<int>(result)[10], 32);
  }
}

TEST_F(Reports, ArgumentsThatOnlyDeadCodeUsesNeedNoBinding) {
  load(R"(
      constant int kUnset [[function_constant(0)]];
      kernel void test(device int* unused, device int* y, uint i [[thread_position_in_grid]]) {
        threadgroup int huge[100000];
        for (uint k = 0; k < 2; ++k) if (k == 5) unused[i] = huge[i] + kUnset;
        y[i] = 6;
      })")
      .function("test")
      .dispatch(stream_, Dispatch(Threads(kThreads), 32).buffer(1, y_));
  EXPECT_THAT(y(), Each(6));
}

class Suppressing : public Sanitizer {
 protected:
  void use(std::string_view text) {
    stream_ = Device::cpu().new_stream({true, folder_.write("known.txt", text)});
  }

  TemporaryDirectory folder_;
};

TEST_F(Suppressing, ARuleNamesAKindAndAKernelFunctionFileOrLine) {
  const Function faulty =
      kernel_with("#line 1 \"src/ops/a b.metal\"\ny[i] = peek<int>(x, i + 1);\ny[i + 128] = 0;",
                  "template <class T> T peek(device const T* p, uint at) { return p[at]; }");
  const std::string load = "out_of_bounds x load:100";
  const std::string store = "out_of_bounds y store:2";
  const std::vector<std::pair<std::string, Summaries>> cases = {
      {"", {load, store}},
      {"data_race:*\nout_of_bounds:tes\nout_of_bounds:b.metal", {load, store}},
      {"out_of_bounds:test", {}},
      {"*:t?s*", {}},
      {"out_of_bounds:peek", {store}},
      {"out_of_bounds:ops/a b.metal", {}},
      {"out_of_bounds:a b.metal:1", {store}},
      {"\xEF\xBB\xBF# Known.\r\n\r\n  out_of_bounds : a b.metal:2  # Padded.\r\n", {load}},
  };
  for (const auto& [rules, left] : cases) {
    use(rules);
    faulty.dispatch(stream_, bindings());
    EXPECT_EQ(summarize(stream_.take_findings()), left) << rules;
  }
}

TEST_F(Suppressing, ABadFileIsRefusedWithItsLine) {
  EXPECT_REFUSED(invalid_argument, "known.txt:2: 'race' is not a kind", use("\r\nrace:test"));
  EXPECT_REFUSED(invalid_argument, "known.txt:1: expected KIND:PATTERN", use("data_race"));
  EXPECT_REFUSED(invalid_argument, "known.txt:1: expected KIND:PATTERN", use("data_race:"));
  EXPECT_REFUSED(invalid_argument, "UTF-16", use(std::string("\xFF\xFE*\0:\0", 6)));
  EXPECT_REFUSED(limit_exceeded, "limited", Device::cpu().new_stream({true, "/dev/zero"}));
  EXPECT_REFUSED(io, "missing.txt",
                 Device::cpu().new_stream({true, folder_.path() / "missing.txt"}));
  EXPECT_REFUSED(io, "directory", Device::cpu().new_stream({true, folder_.path()}));
}

INGOT_DEVICE_SUITE(SanitizerOption);

TEST_P(SanitizerOption, OnlyTheCpuTakesIt) {
  if (device().kind() == DeviceKind::cpu) {
    EXPECT_TRUE(device().new_stream({.sanitize = true}).sanitizes());
  } else {
    EXPECT_REFUSED(invalid_argument, "runs on the CPU", device().new_stream({.sanitize = true}));
  }
}

}  // namespace
}  // namespace ingot::test
