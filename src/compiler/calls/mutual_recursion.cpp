#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/calls/calls.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/calls.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Parameters or results that the members of a group share, as far as their types allow.
struct Slots {
  /// Returns a slot for each type.
  SmallVector<unsigned> assign(ArrayRef<Type*> wanted) {
    SmallVector<unsigned> taken;
    for (Type* type : wanted) {
      unsigned slot = 0;
      while (slot < types.size() && (types[slot] != type || is_contained(taken, slot))) ++slot;
      if (slot == types.size()) types.push_back(type);
      taken.push_back(slot);
    }
    return taken;
  }

  SmallVector<Type*> types;
};

struct Member {
  Function* function;
  SmallVector<unsigned> parameters;
  std::optional<unsigned> result = {};
};

/// The last parameter of the merged function says which member is meant.
void redirect_calls(const Member& member, unsigned number, Function& merged) {
  for (CallInst* call : calls_of(*member.function)) {
    IRBuilder<> builder(call);
    auto arguments = map_to_vector(merged.getFunctionType()->params(),
                                   [](Type* type) -> Value* { return PoisonValue::get(type); });
    for (const auto [slot, argument] : zip_equal(member.parameters, call->args())) {
      arguments[slot] = argument;
    }
    arguments.back() = builder.getInt32(number);
    Value* results = builder.CreateCall(&merged, arguments);
    if (member.result)
      call->replaceAllUsesWith(builder.CreateExtractValue(results, *member.result));
    call->eraseFromParent();
  }
}

BasicBlock* add_body(const Member& member, Function& merged) {
  BasicBlock* start = BasicBlock::Create(merged.getContext(), "", &merged);
  IRBuilder<> builder(start);
  CallInst* call = builder.CreateCall(
      member.function, map_to_vector(member.parameters,
                                     [&](unsigned slot) -> Value* { return merged.getArg(slot); }));
  Value* results = PoisonValue::get(merged.getReturnType());
  builder.CreateRet(member.result ? builder.CreateInsertValue(results, call, *member.result)
                                  : results);
  InlineFunctionInfo info;
  if (!InlineFunction(*call, info).isSuccess()) internal_error("cannot merge a mutual recursion");
  return start;
}

void merge(ArrayRef<Function*> group) {
  IRBuilder<> builder(group.front()->getContext());
  Slots parameters;
  Slots results;
  SmallVector<Member> members;
  for (Function* function : group) {
    members.push_back({function, parameters.assign(function->getFunctionType()->params())});
    Type* result = function->getReturnType();
    if (!result->isVoidTy()) members.back().result = results.assign(result).front();
  }
  parameters.types.push_back(builder.getInt32Ty());
  // PTX has no empty results.
  results.assign(builder.getInt32Ty());
  Function& merged =
      *Function::Create(FunctionType::get(StructType::get(builder.getContext(), results.types),
                                          parameters.types, false),
                        GlobalValue::InternalLinkage, group.front()->getName() + "_and_others",
                        group.front()->getParent());
  for (const auto kind : {Attribute::Convergent, Attribute::NoInline, Attribute::NoUnwind,
                          Attribute::NullPointerIsValid}) {
    merged.addFnAttr(kind);
  }
  for (const auto [number, member] : enumerate(members)) redirect_calls(member, number, merged);

  builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", &merged));
  SwitchInst* choice =
      builder.CreateSwitch(merged.getArg(merged.arg_size() - 1), builder.GetInsertBlock());
  choice->setDefaultDest(add_body(members.front(), merged));
  for (const auto [number, member] : drop_begin(enumerate(members))) {
    choice->addCase(builder.getInt32(number), add_body(member, merged));
  }
  for (Function* function : group) function->eraseFromParent();
}

}  // namespace

void merge_mutual_recursion(Compilation& compilation) {
  for (const auto& [functions, is_recursive] : call_groups(compilation.module())) {
    if (functions.size() > 1) merge(functions);
  }
}

}  // namespace ingot::compiler
