#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"
#include "compiler/sanitize/sanitize.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// On the call that stands for a bad subscript: what follows the variable's name in the array's.
constexpr StringLiteral kPath = "ingot.path";
enum MarkerOperand : std::uint8_t { kArray, kArrayBytes, kOffset, kSize, kKind };

/// The array's `element`, if this is `array[index]` or `object.member`.
GetElementPtrInst* as_selection(Value* pointer) {
  auto* element = dyn_cast<GetElementPtrInst>(pointer);
  const auto* first = element && element->getNumIndices() == 2
                          ? dyn_cast<ConstantInt>(element->getOperand(1))
                          : nullptr;
  return first && first->isZero() ? element : nullptr;
}

/// Clang names the value after the member, and adds digits to make that unique.
std::string member_name(const KernelModule& kernel, const GetElementPtrInst& member) {
  const DILocation* at = member.getDebugLoc();
  const std::string line =
      at ? kernel.source_line(at->getFilename(), at->getLine()).value_or("") : "";
  StringRef name = member.getName();
  while (name.size() > 1 && isDigit(name.back()) && !StringRef(line).contains(name)) {
    name = name.drop_back();
  }
  return name.str();
}

/// Empty unless the subscripted array is part of something larger.
std::string path_to_array(const KernelModule& kernel, GetElementPtrInst& element) {
  Value* array = element.getPointerOperand();
  if (const GetElementPtrInst* outer = as_selection(array)) {
    return outer->getSourceElementType()->isStructTy() ? "." + member_name(kernel, *outer) : "[]";
  }
  // Clang folds a fixed place in a global, and then nothing is left of the way there.
  const auto* global =
      isa<Constant>(array) ? dyn_cast<GlobalVariable>(array->stripInBoundsOffsets()) : nullptr;
  if (!global || size_of(*global) <=
                     global->getDataLayout().getTypeAllocSize(element.getSourceElementType())) {
    return "";
  }
  return global->getValueType()->isArrayTy() ? "[]" : ".<member>";
}

/// Reports an index that is out of range. The access goes ahead, as it would in a plain run.
void guard(Instruction& access, const Extent& extent, GetElementPtrInst& element, StringRef path) {
  auto* array = cast<ArrayType>(element.getSourceElementType());
  IRBuilder<> builder(&access);
  Value* index = builder.CreateSExt(element.getOperand(2), builder.getInt64Ty());
  Value* inside = builder.CreateICmpULT(index, builder.getInt64(array->getNumElements()));
  if (inside == builder.getTrue()) return;
  builder.SetInsertPoint(
      SplitBlockAndInsertIfElse(inside, access.getIterator(), /*Unreachable=*/false));
  builder.SetCurrentDebugLocation(access.getDebugLoc());
  const std::uint64_t stride = access.getDataLayout().getTypeAllocSize(array->getElementType());
  CallInst* marker = create_primitive_call(
      builder, Primitive::checked_access, builder.getVoidTy(),
      {element.getPointerOperand(), builder.getInt64(stride * array->getNumElements()),
       builder.CreateMul(index, builder.getInt64(stride)), builder.getInt64(extent.size),
       builder.getInt64(static_cast<std::uint64_t>(extent.kind))},
      "subscript");
  LLVMContext& context = access.getContext();
  marker->setMetadata(kPath, MDNode::get(context, MDString::get(context, path)));
}

void guard_selections(const KernelModule& kernel, Instruction& access, const Use& address) {
  const auto extent = extent_of(address);
  if (!extent) return;
  for (GetElementPtrInst* element = as_selection(address); element;) {
    const auto* array = dyn_cast<ArrayType>(element->getSourceElementType());
    // A member of one element is how MSL spells an array of unknown length.
    if (array && array->getNumElements() > 1) {
      const std::string path = path_to_array(kernel, *element);
      if (!path.empty()) guard(access, *extent, *element, path);
    }
    element = as_selection(element->getPointerOperand());
  }
}

}  // namespace

void guard_subscripts(KernelModule& kernel) {
  for (Function& function : make_early_inc_range(*kernel.module)) {
    for (Instruction* instruction : collect(function)) {
      for (const Use& operand : instruction->operands()) {
        guard_selections(kernel, *instruction, operand);
      }
    }
  }
}

void report_subscripts(Function& function, Variables& variables, Sites& sites) {
  for (CallInst* marker : collect<CallInst>(function)) {
    const MDNode* path = marker->getMetadata(kPath);
    if (!path) continue;
    const auto number = [&](MarkerOperand operand) {
      return cast<ConstantInt>(marker->getArgOperand(operand))->getZExtValue();
    };
    const std::int32_t array =
        variables.add_part(marker->getArgOperand(kArray),
                           cast<MDString>(path->getOperand(0))->getString(), number(kArrayBytes));
    const Extent extent{.size = number(kSize), .kind = static_cast<AccessKind>(number(kKind))};
    IRBuilder<> builder(marker);
    sites.call_access(builder, Sites::describe(protocol::SiteRole::subscript, extent, array),
                      /*per_thread=*/false, marker->getArgOperand(kOffset), builder.getVoidTy());
    marker->eraseFromParent();
  }
}

}  // namespace ingot::compiler
