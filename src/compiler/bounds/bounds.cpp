#include "compiler/bounds/bounds.hpp"

#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

Constant* fixed_address(Type* pointer, std::uint64_t address) {
  return ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt64Ty(pointer->getContext()), address), pointer);
}

bool is_nowhere(const Value* root) { return isa<Constant>(root) && !isa<GlobalValue>(root); }

}  // namespace

void mark_proved(Instruction& access, StringRef property) {
  access.setMetadata(property, MDNode::get(access.getContext(), {}));
}

void inherit_proofs(Instruction& access, ArrayRef<Instruction*> sources) {
  // The caller has to know that the new access has the alignment that it claims.
  mark_proved(access, kAligned);
  if (all_of(sources, [](const Instruction* source) { return source->hasMetadata(kInside); })) {
    mark_proved(access, kInside);
  }
}

bool MemoryAccess::is_divisible() const {
  if (!isa<LoadInst, StoreInst>(instruction) || instruction->isAtomic()) return false;
  Type* type = getLoadStoreType(instruction);
  return type->isPointerTy() || type->getPrimitiveSizeInBits() == 8 * bytes;
}

Value* MemoryAccess::create_stray_result(IRBuilderBase& builder) const {
  Value* zero = Constant::getNullValue(instruction->getType());
  auto* exchange = dyn_cast<AtomicCmpXchgInst>(instruction);
  if (!exchange) return zero;
  return builder.CreateInsertValue(zero, builder.CreateIsNull(exchange->getCompareOperand()), 1);
}

std::optional<MemoryAccess> memory_access_of(Instruction& instruction) {
  constexpr std::uint64_t kMatrixRowBytes = 16;
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    if (!call->getCalledOperand()->getName().starts_with("llvm.nvvm.ldmatrix")) return std::nullopt;
    return MemoryAccess{&instruction, &instruction.getOperandUse(0), kMatrixRowBytes,
                        Align(kMatrixRowBytes)};
  }
  Use* address = address_of(instruction);
  if (!address) return std::nullopt;
  const std::uint64_t bytes = accessed_bytes(instruction);
  return MemoryAccess{
      &instruction, address, bytes,
      isa<LoadInst, StoreInst>(instruction) ? getLoadStoreAlignment(&instruction) : Align(bytes)};
}

SmallVector<MemoryAccess> memory_accesses(Function& function) {
  SmallVector<MemoryAccess> accesses;
  for (Instruction& instruction : instructions(function)) {
    if (const auto access = memory_access_of(instruction)) accesses.push_back(*access);
  }
  return accesses;
}

Bounds no_memory(Type* pointer) { return {fixed_address(pointer, 0), fixed_address(pointer, 0)}; }

Bounds all_memory(Type* pointer) {
  constexpr std::uint64_t kAboveNull = 1 << 16;
  // Null is a valid address in the GPU's small spaces, and at no distance from one elsewhere.
  const bool is_small = pointer->getPointerAddressSpace() > 1;
  return {fixed_address(pointer, is_small ? 0 : kAboveNull),
          fixed_address(pointer, maxIntN(is_small ? 32 : 64))};
}

CallInst* create_bounded(IRBuilderBase& builder, Value* pointer, const Bounds& bounds) {
  return create_primitive_call(
      builder, Primitive::bounded, pointer->getType(),
      {pointer, bounds.begin, bounds.end, builder.getInt1(bounds.is_guess)},
      Twine(pointer->getType()->getPointerAddressSpace()));
}

std::optional<Bounds> bounds_in(const Value* pointer) {
  if (called_primitive(pointer) != Primitive::bounded) return std::nullopt;
  const auto* call = cast<CallInst>(pointer);
  const auto* is_guess = dyn_cast<ConstantInt>(call->getArgOperand(3));
  return Bounds{call->getArgOperand(1), call->getArgOperand(2), !is_guess || is_guess->isOne()};
}

void remove_bounds(Function& function) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::bounded) replace(*call, call->getArgOperand(0));
  }
}

std::optional<Bounds> BoundsTracer::operator()(Value* pointer) {
  if (none_of(roots_of(pointer), [](Value* root) { return bounds_in(root) || is_nowhere(root); })) {
    return std::nullopt;
  }
  return trace(pointer);
}

Bounds BoundsTracer::trace(Value* pointer) {
  Type* type = pointer->getType();
  if (const auto known = known_.find(pointer); known != known_.end()) return known->second;
  const SmallVector<Value*, 2> roots = roots_of(pointer);
  if (roots.size() > 1 && isa<PHINode, SelectInst>(pointer)) {
    return trace_choice(*cast<Instruction>(pointer));
  }
  if (roots.empty() || (roots.size() == 1 && is_nowhere(roots.front()))) return no_memory(type);
  const std::optional<Bounds> found =
      roots.size() == 1 ? bounds_in(roots.front()) : trace(pointer_sources(pointer).front());
  if (!found) return all_memory(type);

  Bounds bounds = *found;
  for (Value** limit : {&bounds.begin, &bounds.end}) {
    IRBuilder<> builder(type->getContext());
    if (auto* instruction = dyn_cast<Instruction>(*limit)) {
      builder.SetInsertPoint(*instruction->getInsertionPointAfterDef());
    } else if (auto* parameter = dyn_cast<Argument>(*limit)) {
      builder.SetInsertPoint(start_of(*parameter->getParent()));
    }
    *limit = builder.CreateAddrSpaceCast(*limit, type);
  }
  return known_[pointer] = bounds;
}

Bounds BoundsTracer::trace_choice(Instruction& choice) {
  const bool is_guess = any_of(
      roots_of(&choice), [](Value* root) { return bounds_in(root) && bounds_in(root)->is_guess; });
  // The copies are known before their operands, since a phi may lead back to itself.
  Instruction* begin = choice.clone();
  Instruction* end = choice.clone();
  for (Instruction* copy : {begin, end}) copy->insertBefore(choice.getIterator());
  known_[&choice] = {begin, end, is_guess};
  for (const Use& operand : choice.operands()) {
    if (!operand->getType()->isPointerTy()) continue;
    const Bounds own = trace(operand);
    begin->setOperand(operand.getOperandNo(), own.begin);
    end->setOperand(operand.getOperandNo(), own.end);
  }
  return {begin, end, is_guess};
}

Value* create_inside_test(IRBuilderBase& builder, Value* address, std::uint64_t bytes,
                          const Bounds& bounds) {
  const DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  const auto number = [&](Value* pointer) {
    return builder.CreatePtrToInt(pointer, layout.getIntPtrType(pointer->getType()));
  };
  Value* begin = number(bounds.begin);
  Value* size = builder.CreateSub(number(bounds.end), begin);
  Value* limit = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, size,
                                               ConstantInt::get(size->getType(), bytes - 1));
  const auto* lanes = dyn_cast<VectorType>(address->getType());
  if (lanes && !begin->getType()->isVectorTy()) {
    begin = builder.CreateVectorSplat(lanes->getElementCount(), begin);
    limit = builder.CreateVectorSplat(lanes->getElementCount(), limit);
  }
  return builder.CreateICmpULT(builder.CreateSub(number(address), begin), limit);
}

}  // namespace ingot::compiler
