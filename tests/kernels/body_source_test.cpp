// What a body-only kernel generates and refuses before any device is involved.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <ingot/ingot.hpp>

#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const ArraySpec kFloats({8}, DType::float32);

BodyKernelDescriptor unary_source(std::string body = "y[0] = x[0];") {
  return {.name = "unary_source", .inputs = {{"x"}}, .outputs = {{"y"}}, .body = std::move(body)};
}

std::string check(const BodyKernelDescriptor& descriptor,
                  const BodyDispatch& dispatch = {{kFloats}}) {
  return BodyKernel(descriptor).check({kFloats}, dispatch);
}

std::vector<std::string> parameter_names(const std::string& source) {
  const Library library = Library::from_source(source);
  std::vector<std::string> names;
  for (const ArgumentInfo& argument : library.kernels().at(0).arguments) {
    names.push_back(argument.name);
  }
  return names;
}

TEST(BodySource, DeclaresWhatTheBodyMentions) {
  const BodyKernel kernel({.name = "mentions",
                           .inputs = {{"a"}, {"b"}, {"c"}},
                           .outputs = {{"y"}},
                           .body = "// a_shape b_ndim b_shape c_strides grid_size",
                           .header = "// c_shape threads_per_grid",
                           .atomic_outputs = true});
  const std::string source = kernel.source(
      {{{}, DType::boolean}, {{7}, DType::float16}, {{2, 4}, DType::bfloat16}}, {{kFloats}});
  EXPECT_THAT(parameter_names(source),
              ElementsAre("a", "b", "b_shape", "b_ndim", "c", "c_strides", "y", "grid_size"));
  EXPECT_THAT(source, AllOf(HasSubstr("const constant bool& a [[buffer(0)]]"),
                            HasSubstr("const constant float16_t* b [[buffer(1)]]"),
                            HasSubstr("const constant int* b_shape [[buffer(2)]]"),
                            HasSubstr("const constant int& b_ndim [[buffer(3)]]"),
                            HasSubstr("const device bfloat16_t* c [[buffer(4)]]"),
                            HasSubstr("const constant int64_t* c_strides [[buffer(5)]]"),
                            HasSubstr("device atomic<float>* y [[buffer(6)]]")));
}

TEST(BodySource, ADeclaredNameWinsOverAGeneratedOne) {
  const BodyKernel kernel({.name = "clash",
                           .inputs = {{"x"}, {"x_shape"}},
                           .outputs = {{"grid_size"}},
                           .body = "grid_size[0] = x_shape[0];"});
  EXPECT_THAT(parameter_names(kernel.source({kFloats, kFloats}, {{kFloats}})),
              ElementsAre("x", "x_shape", "grid_size"));
}

TEST(BodySource, ErrorsPointIntoTheBodyOrTheHeader) {
  BodyKernelDescriptor descriptor = unary_source("y[0] = 1;\n  y[1] = missing;");
  descriptor.header = "\n\n// three lines\n";
  EXPECT_REFUSED(compile_error, "unary_source.body:2:10: error", check(descriptor));
  descriptor.body_origin = {"my \"kernels\"\\é.cpp", 40};
  EXPECT_REFUSED(compile_error, "my \"kernels\"\\é.cpp:41:10: error", check(descriptor));
  descriptor.header += "mistake";
  EXPECT_REFUSED(compile_error, "unary_source.header:4:1: error", check(descriptor));
}

TEST(BodySource, AnErrorThatDependsOnATemplatePointsIntoTheBody) {
  BodyKernelDescriptor descriptor = unary_source("\nstatic_assert(N < 0);");
  descriptor.templates = {{"N", TemplateKind::integer}};
  EXPECT_EQ(check(descriptor, {.outputs = {kFloats}, .templates = {{"N", -2147483647 - 1}}}), "");
  EXPECT_REFUSED(compile_error, "unary_source.body:2:",
                 check(descriptor, {.outputs = {kFloats}, .templates = {{"N", 1}}}));
}

TEST(BodySource, AnErrorInTheSignaturePointsIntoTheGeneratedSource) {
  BodyKernelDescriptor descriptor = unary_source();
  descriptor.header = "#define y 1";
  const std::string source = BodyKernel(descriptor).source({kFloats}, {{kFloats}});
  const auto line = 1 + std::ranges::count(source.substr(0, source.find("[[buffer(1)]]")), '\n');
  EXPECT_REFUSED(compile_error, "unary_source.generated.metal:" + std::to_string(line) + ":",
                 check(descriptor));
}

TEST(BodySource, AcceptsAnyEditorsText) {
  BodyKernelDescriptor descriptor =
      unary_source("\xEF\xBB\xBF y[0] = one(); // é\r\n// ends in \\");
  descriptor.header = "\xEF\xBB\xBFinline float one() { return 1; }\r\n// no newline";
  EXPECT_EQ(check(descriptor), "");
}

TEST(BodySource, TheHeaderCanIncludeFiles) {
  test::TemporaryDirectory directory;
  directory.write("one.h", "#warning included\ninline float one() { return 1; }\n");
  BodyKernelDescriptor descriptor = unary_source("y[0] = one();");
  descriptor.header = "#include \"one.h\"";
  descriptor.include_directories = {directory.path()};
  EXPECT_THAT(check(descriptor), HasSubstr("warning: included"));
}

TEST(BodySource, BadDescriptorsAreRefused) {
  const auto with = [](const std::function<void(BodyKernelDescriptor&)>& change) {
    BodyKernelDescriptor descriptor = unary_source();
    change(descriptor);
    return BodyKernel(descriptor);
  };
  EXPECT_REFUSED(invalid_kernel, "not an identifier", with([](auto& d) { d.name = ""; }));
  EXPECT_REFUSED(invalid_kernel, "'a b'", with([](auto& d) { d.name = "a b"; }));
  EXPECT_REFUSED(invalid_kernel, "no body", with([](auto& d) { d.body = ""; }));
  EXPECT_REFUSED(invalid_kernel, "needs an output", with([](auto& d) { d.outputs.clear(); }));
  EXPECT_REFUSED(invalid_kernel, "input name '2x'", with([](auto& d) { d.inputs[0].name = "2x"; }));
  EXPECT_REFUSED(invalid_kernel, "reserved", with([](auto& d) { d.inputs[0].name = "kernel"; }));
  EXPECT_REFUSED(invalid_kernel, "twice", with([](auto& d) { d.outputs[0].name = "x"; }));
  EXPECT_REFUSED(invalid_kernel, "template name", with([](auto& d) { d.templates = {{"T>"}}; }));
  EXPECT_REFUSED(invalid_kernel, "line 0", with([](auto& d) { d.body_origin.line = 0; }));
  EXPECT_REFUSED(invalid_kernel, "not a dtype template", with([](auto& d) {
                   d.templates = {{"N", TemplateKind::integer}};
                   d.outputs[0].dtype = TemplateDType{"N"};
                 }));
}

TEST(BodySource, BadCallsAreRefused) {
  const BodyKernel kernel({.name = "typed",
                           .inputs = {{"x", DType::float32}},
                           .outputs = {{"y", TemplateDType{"T"}}},
                           .templates = {{"T"}},
                           .body = "y[0] = x[0];"});
  const TemplateArgument floats{"T", DType::float32};
  const auto call = [&](List<ArraySpec> inputs, std::vector<TemplateArgument> templates) {
    return kernel.source(inputs, {.outputs = {kFloats}, .templates = std::move(templates)});
  };
  EXPECT_REFUSED(arity, "takes 1 inputs", call({}, {floats}));
  EXPECT_REFUSED(arity, "has 1 outputs", kernel.source({kFloats}, {.templates = {floats}}));
  EXPECT_REFUSED(invalid_dispatch, "'T' is missing", call({kFloats}, {}));
  EXPECT_REFUSED(invalid_dispatch, "'T' is repeated", call({kFloats}, {floats, floats}));
  EXPECT_REFUSED(invalid_dispatch, "parameter 'U'", call({kFloats}, {floats, {"U", 1}}));
  EXPECT_REFUSED(invalid_dispatch, "a dtype, not a bool", call({kFloats}, {{"T", true}}));
  EXPECT_REFUSED(invalid_dispatch, "'x' must be float32", call({{{8}, DType::int8}}, {floats}));
  EXPECT_REFUSED(invalid_dispatch, "'y' must be int8", call({kFloats}, {{"T", DType::int8}}));
}

TEST(BodySource, ExtrasCountAgainstTheBufferSlots) {
  BodyKernelDescriptor descriptor = unary_source("y[0] = x_ndim;");
  for (int i = 0; i < 29; ++i) descriptor.inputs.push_back({"more" + std::to_string(i)});
  EXPECT_REFUSED(limit_exceeded, "32 buffers",
                 BodyKernel(descriptor).source(std::vector(30, kFloats), {{kFloats}}));
}

}  // namespace
}  // namespace ingot
