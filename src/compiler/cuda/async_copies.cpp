#include "compiler/cuda/async_copies.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/cuda/address_spaces.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void start_copy(CallInst& copy) {
  IRBuilder<> builder(&copy);
  const auto operand = [&](unsigned index, unsigned space) {
    return builder.CreateAddrSpaceCast(copy.getArgOperand(index), builder.getPtrTy(space));
  };
  Value* to = operand(0, NVPTXAS::ADDRESS_SPACE_SHARED);
  Value* from = operand(1, NVPTXAS::ADDRESS_SPACE_GLOBAL);
  Value* bytes = copy.getArgOperand(2);
  if (PatternMatch::match(bytes, PatternMatch::m_SpecificInt(16))) {
    builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_cg_shared_global_16, {to, from});
  } else {
    builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_cg_shared_global_16_s, {to, from, bytes});
  }
  copy.eraseFromParent();
}

void await_copies(CallInst& wait) {
  IRBuilder<> builder(&wait);
  builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
  builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group, {wait.getArgOperand(0)});
  wait.eraseFromParent();
}

/// Whole words are also the first to leave the caches. Shorts share their lines with later ones.
void load_early(CallInst& call) {
  IRBuilder<> builder(&call);
  Value* address = builder.CreateAddrSpaceCast(call.getArgOperand(0),
                                               builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL));
  const auto assemble = [&](Type* result, StringRef text, StringRef constraints) {
    return builder.CreateCall(InlineAsm::get(FunctionType::get(result, {address->getType()}, false),
                                             text, constraints, /*hasSideEffects=*/true),
                              {address});
  };
  Type* word = builder.getInt32Ty();
  if (call.getType() == word)
    return replace(call, assemble(word, "ld.global.nc.u16 $0, [$1];", "=r,l"));
  Value* words = assemble(
      StructType::get(word, word, word, word),
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0; "
      "ld.global.nc.L1::no_allocate.L2::cache_hint.v4.b32 {$0, $1, $2, $3}, [$4], policy; }",
      "=r,=r,=r,=r,l");
  Value* vector = PoisonValue::get(call.getType());
  for (const unsigned index : seq(4))
    vector = builder.CreateInsertElement(vector, builder.CreateExtractValue(words, index), index);
  replace(call, vector);
}

}  // namespace

void use_async_copies(Compilation& compilation) {
  const bool has_copies = calls_primitive(compilation.module(), Primitive::copy_ahead) ||
                          calls_primitive(compilation.module(), Primitive::load_early);
  for (Function* function : defined_functions(compilation.module())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::copy_ahead) start_copy(*call);
      if (primitive == Primitive::await_copies) await_copies(*call);
      if (primitive == Primitive::load_early) load_early(*call);
      if (primitive != Primitive::can_copy_ahead) continue;
      replace(*call, IRBuilder<>(call).CreateIntrinsic(Intrinsic::nvvm_isspacep_global,
                                                       {call->getArgOperand(0)}));
    }
  }
  if (has_copies) infer_address_spaces(compilation);
}

}  // namespace ingot::compiler
