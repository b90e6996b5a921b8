#include "compiler/target.hpp"

#include <array>

#include "compiler/compilation.hpp"
#include "compiler/cpu/image.hpp"
#include "compiler/insight/object_file.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

constexpr std::array kCpuPasses = {
    "expand-tile-transposes",
    "scalarize",
    "pace-reductions",
    "yield-in-waiting-loops",
    "prove-accesses",
    "attach-bounds",
    "create-thread-function",
    "recompute-after-joins",
    "lower-arithmetic",
    "place-private-memory",
    "clean-up-thread",
    "canonicalize-control-flow",
    "separate-early-exits",
    "split-inductions",
    "group-accesses",
    "place-tiles",
    "keep-shared-values",
    "bind-guards",
    "vectorize",
    "widen-short-integers",
    "suspend-at-barriers",
    "create-driver",
    "optimize-vectors",
    "prefetch-streams",
    "convert-at-accesses",
    "name-entry",
};

class CpuTarget final : public CodeTarget {
 public:
  [[nodiscard]] Traits traits(const protocol::Target& /*target*/) const override {
    return {.takes_any_alignment = true};
  }

  [[nodiscard]] ArrayRef<const char*> passes() const override { return kCpuPasses; }

  [[nodiscard]] std::optional<Optimizer> machine(const protocol::Target& target) const override {
    return Optimizer::for_cpu(target.processor);
  }

  void emit_print(IRBuilderBase& builder, Value* format, ArrayRef<Value*> values) const override {
    SmallVector<Value*> arguments = {format};
    append_range(arguments, values);
    auto* type = FunctionType::get(builder.getInt32Ty(), {builder.getPtrTy()}, /*isVarArg=*/true);
    builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction("printf", type),
                       arguments);
  }

  void generate_code(Compilation& compilation) const override {
    std::string object = compilation.machine().object_file(compilation.module());
    const SectionOffsets sections = link_image(object, compilation.program);
    if (compilation.insight.has_lines) read_lines(object, sections, compilation.commentary);
    if (compilation.insight.is_debugged)
      keep_object(std::move(object), sections, compilation.commentary);
  }
};

}  // namespace

const CodeTarget& cpu_target() {
  static const CpuTarget target;
  return target;
}

}  // namespace ingot::compiler
