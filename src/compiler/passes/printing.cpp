#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Rewrites a format for a C library. The arguments already have vectors spread into components.
class FormatTranslator {
 public:
  FormatTranslator(const KernelModule& kernel, IRBuilderBase& builder,
                   MutableArrayRef<Value*> arguments)
      : kernel_(kernel), builder_(builder), arguments_(arguments) {}

  std::string run(StringRef text) {
    std::string format;
    while (!text.empty()) {
      if (text.consume_front("%%")) {
        format += "%%";
      } else if (text.consume_front("%")) {
        format += translate_specifier(text);
      } else {
        format += text.front();
        text = text.drop_front();
      }
    }
    if (had_vector_ && !arguments_.empty()) refuse();
    return format;
  }

 private:
  static StringRef consume_any_of(StringRef& text, StringRef characters) {
    const StringRef taken = text.take_front(text.find_first_not_of(characters));
    text = text.drop_front(taken.size());
    return taken;
  }

  /// A vector specifier becomes one for each component, with commas between as in OpenCL.
  std::string translate_specifier(StringRef& text) {
    const StringRef layout = consume_any_of(text, "-+ #.*0123456789");
    unsigned width = 1;
    const bool is_vector = text.consume_front("v");
    if (is_vector && (text.consumeInteger(10, width) || width == 0 || layout.contains('*')))
      refuse();
    const StringRef length = consume_any_of(text, "hljzt");
    if (text.empty()) refuse();
    const char conversion = text.front();
    text = text.drop_front();
    for (std::size_t stars = layout.count('*'); stars > 0; --stars) take_argument('d');
    if (!is_vector) {
      take_argument(conversion);
      return ("%" + layout + length + Twine(conversion)).str();
    }
    had_vector_ = true;
    SmallVector<std::string> components;
    for (unsigned index = 0; index < width; ++index) {
      Value*& component = take_argument(conversion);
      if (component->getType()->isIntegerTy(32)) component = narrow(component, length, conversion);
      const StringRef modifier = component->getType()->isIntegerTy(64) ? "ll" : "";
      components.push_back(("%" + layout + modifier + Twine(conversion)).str());
    }
    return join(components, ",");
  }

  /// Does the work of `h` and `hh`, the second of which CUDA's `printf` lacks.
  Value* narrow(Value* component, StringRef length, char conversion) {
    if (length != "h" && length != "hh") return component;
    Value* low = builder_.CreateTrunc(component, builder_.getIntNTy(length == "h" ? 16 : 8));
    return builder_.CreateIntCast(low, component->getType(),
                                  conversion == 'd' || conversion == 'i');
  }

  Value*& take_argument(char conversion) {
    if (arguments_.empty()) refuse();
    Value*& argument = arguments_.front();
    arguments_ = arguments_.drop_front();
    const Type* type = argument->getType();
    const StringRef fitting = type->isPointerTy()   ? "sp"
                              : type->isIntegerTy() ? "diouxXc"
                                                    : "fFeEgGaA";
    if (!fitting.contains(conversion)) refuse();
    return argument;
  }

  [[noreturn]] void refuse() const {
    throw Failure(
        protocol::Status::invalid_source,
        "kernel '" + kernel_.name + "' prints with a format that does not match its arguments");
  }

  const KernelModule& kernel_;
  IRBuilderBase& builder_;
  MutableArrayRef<Value*> arguments_;  ///< Those that no specifier has taken yet.
  bool had_vector_ = false;
};

void lower_printing_in(Function& function, const KernelModule& kernel, const CodeTarget& device) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive != Primitive::print && primitive != Primitive::print_line) continue;
    StringRef text;
    if (!getConstantStringInfo(call->getArgOperand(0), text)) {
      throw Failure(
          protocol::Status::invalid_source,
          "kernel '" + kernel.name + "' prints with a format that is not a string literal");
    }
    IRBuilder<> builder(call);
    SmallVector<Value*> arguments(drop_begin(call->args()));
    const std::string translated = FormatTranslator(kernel, builder, arguments).run(text);
    // One call for the text and its newline, so that other threads' lines do not come between.
    Value* format =
        builder.CreateGlobalString(translated + (primitive == Primitive::print_line ? "\n" : ""));
    device.emit_print(builder, format, arguments);
    call->eraseFromParent();
  }
}

}  // namespace

void lower_printing(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    lower_printing_in(*function, compilation.kernel, compilation.device);
  }
}

}  // namespace ingot::compiler
