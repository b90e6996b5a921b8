#include "compiler/ir/origins.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Adds the pointers that sums and masks have made an integer from.
void find_addresses(Value* integer, SmallVectorImpl<Value*>& pointers, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 8;
  const auto* step = dyn_cast<Operator>(integer);
  if (!step || depth == kMaxDepth) return;
  switch (step->getOpcode()) {
    case Instruction::PtrToInt: return pointers.push_back(step->getOperand(0));
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::And:
    case Instruction::Or:
      for (Value* operand : step->operands()) find_addresses(operand, pointers, depth + 1);
      return;
    default: return;
  }
}

/// Follows `next` from a pointer, and returns those for which it gives nothing.
SmallVector<Value*, 2> follow(Value* pointer, function_ref<SmallVector<Value*, 2>(Value*)> next) {
  SmallVector<Value*, 2> ends;
  SmallSetVector<Value*, 8> seen;
  seen.insert(pointer);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t index = 0; index < seen.size(); ++index) {
    const SmallVector<Value*, 2> sources = next(seen[index]);
    if (sources.empty()) ends.push_back(seen[index]);
    seen.insert_range(sources);
  }
  return ends;
}

SmallVector<Value*, 2> sources_across_calls(Value* pointer) {
  SmallVector<Value*, 2> sources = pointer_sources(pointer);
  if (auto* parameter = dyn_cast<Argument>(pointer)) {
    for (const CallInst* call : calls_of(*parameter->getParent())) {
      sources.push_back(call->getArgOperand(parameter->getArgNo()));
    }
  } else if (called_primitive(pointer) == Primitive::bounded) {
    sources.push_back(cast<CallInst>(pointer)->getArgOperand(0));
  }
  return sources;
}

}  // namespace

SmallVector<Value*, 2> pointer_sources(Value* pointer) {
  SmallVector<Value*, 2> sources;
  const auto* step = dyn_cast<Operator>(pointer);
  switch (step ? step->getOpcode() : Instruction::UserOp1) {
    case Instruction::GetElementPtr:
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze: return {step->getOperand(0)};
    case Instruction::Select: return {step->getOperand(1), step->getOperand(2)};
    case Instruction::PHI: append_range(sources, step->operands()); return sources;
    case Instruction::IntToPtr:
      find_addresses(step->getOperand(0), sources);
      if (sources.size() != 1) sources.clear();
      return sources;
    default: return sources;
  }
}

SmallVector<Value*, 2> roots_of(Value* pointer) { return follow(pointer, pointer_sources); }

bool is_written_through(Value& pointer, bool is_writable) {
  SetVector<Value*> pointers;
  pointers.insert(&pointer);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (Use& use : pointers[next]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(user)) {
        pointers.insert(user);
      } else if (Function* callee = callee_of(user)) {
        pointers.insert(callee->getArg(use.getOperandNo()));
      } else if (address_of(*user) == &use) {
        if (!isa<LoadInst>(user)) return true;
      } else if (isa<MemIntrinsic>(user) || called_primitive(user) == Primitive::copy_ahead) {
        if (use.getOperandNo() == 0) return true;
      } else if (!isa<ICmpInst>(user) && called_primitive(user) != Primitive::can_copy_ahead &&
                 is_writable) {
        return true;
      }
    }
  }
  return false;
}

bool Origins::Objects::are_all(function_ref<bool(const Value*)> kind) const {
  return !has_unknown && all_of(known, kind);
}

const Origins::Objects& Origins::of(Value* pointer) {
  while (auto* element = dyn_cast<GEPOperator>(pointer)) pointer = element->getPointerOperand();
  const Objects*& answer = found_[pointer];
  if (answer) return *answer;
  Objects& objects = answers_.emplace_back();
  for (Value* end : follow(pointer, sources_across_calls)) {
    if (isa<Argument, AllocaInst, GlobalVariable>(end)) {
      objects.known.push_back(end);
    } else {
      (isa<ConstantPointerNull, UndefValue>(end) ? objects.has_null : objects.has_unknown) = true;
    }
  }
  answer = &objects;
  return objects;
}

}  // namespace ingot::compiler
