#include "compiler/ir/text_form.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>

#include <array>

#include "compiler/failure.hpp"
#include "compiler/ir/optimizer.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;
namespace {

constexpr StringLiteral kMaxThreads = "ingot.max-threads";
constexpr StringLiteral kConst = "ingot.const";
constexpr StringLiteral kDescriptor = "ingot.descriptor";
/// In the order of `ArgumentKind`.
constexpr std::array<StringLiteral, 7> kSpaces = {
    "ingot.device",  "ingot.constant", "ingot.threadgroup", "ingot.builtin",
    "ingot.texture", "ingot.sampler",  "ingot.tensor"};

protocol::Argument read_argument(const Argument& parameter) {
  protocol::Argument argument;
  argument.name = parameter.getName();
  argument.index = parameter.getArgNo();
  for (const auto [kind, space] : enumerate(kSpaces)) {
    if (!parameter.hasAttribute(space)) continue;
    argument.kind = static_cast<ArgumentKind>(kind);
    parameter.getAttributes().getAttribute(space).getValueAsString().getAsInteger(10,
                                                                                  argument.index);
  }
  argument.writable = argument.kind != ArgumentKind::constant && !parameter.hasAttribute(kConst);
  argument.element_bytes = parameter.getDereferenceableBytes();
  argument.reference = argument.element_bytes != 0;
  argument.alignment = parameter.getParamAlign().valueOrOne().value();
  return argument;
}

}  // namespace

void annotate_kernel(KernelModule& kernel) {
  LLVMContext& context = kernel.module->getContext();
  kernel.function->addFnAttr(kKernelAttribute, kernel.name);
  kernel.function->addFnAttr(kMaxThreads, std::to_string(kernel.max_threads));
  for (auto [binding, parameter] : zip_equal(kernel.bindings, kernel.function->args())) {
    const protocol::Argument& argument = binding.argument;
    parameter.addAttr(Attribute::get(context, kSpaces.at(static_cast<std::size_t>(argument.kind)),
                                     std::to_string(argument.index)));
    if (!argument.writable) parameter.addAttr(Attribute::get(context, kConst));
    if (binding.is_descriptor()) parameter.addAttr(Attribute::get(context, kDescriptor));
    parameter.setName(argument.name + (binding.is_descriptor() ? ".descriptor" : ""));
  }
}

std::unique_ptr<Module> parse_module(MemoryBufferRef text, LLVMContext& context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseAssembly(text, problem, context);
  if (!module) {
    std::string message;
    raw_string_ostream stream(message);
    problem.print(nullptr, stream, /*ShowColors=*/false);
    throw Failure(protocol::Status::invalid_source, message);
  }
  verify(*module, "parsing");
  return module;
}

KernelModule parse_kernel(MemoryBufferRef text, LLVMContext& context) {
  KernelModule kernel;
  kernel.module = parse_module(text, context);
  kernel.source_line = [](StringRef /*file*/, unsigned /*line*/) { return std::nullopt; };
  for (Function& function : *kernel.module) {
    if (!function.isDeclaration()) kernel.function = &function;
    if (is_kernel(function)) break;
  }
  if (!kernel.function) throw Failure(protocol::Status::invalid_source, "the IR has no function");

  Function& function = *kernel.function;
  if (!is_kernel(function)) function.addFnAttr(kKernelAttribute, function.getName());
  kernel.name = function.getFnAttribute(kKernelAttribute).getValueAsString();
  kernel.max_threads = function.getFnAttributeAsParsedInteger(kMaxThreads, kernel.max_threads);
  for (const Argument& parameter : function.args()) {
    const std::uint32_t described =
        parameter.hasAttribute(kDescriptor) ? parameter.getDereferenceableBytes() : 0;
    kernel.bindings.push_back(
        {.argument = read_argument(parameter), .descriptor_bytes = described, .used = true});
  }
  return kernel;
}

std::string print_module(const Module& module) {
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

}  // namespace ingot::compiler
