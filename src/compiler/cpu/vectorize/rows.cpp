#include "compiler/cpu/vectorize/rows.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "compiler/cpu/vectorize/transpose.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

using Members = SmallVector<Value*, 4>;

/// Empty unless the value is put together member by member.
Members members_of(Value* original) {
  const auto* type = dyn_cast<FixedVectorType>(original->getType());
  Members members;
  for (unsigned index = 0; type && index < type->getNumElements(); ++index) {
    members.push_back(findScalarElement(original, index));
  }
  return is_contained(members, nullptr) ? Members() : members;
}

class RowBuilder {
 public:
  explicit RowBuilder(Lanes& lanes) : lanes_(lanes), builder_(lanes.builder) {}

  /// Null if the members are computed in different ways. What was emitted by then is dead code.
  Value* build(const Members& members) {
    if (const auto known = built_.find(members); known != built_.end()) return known->second;
    Value* rows = repeated(members);
    if (!rows) rows = loaded(members);
    if (!rows) rows = computed(members);
    return built_[members] = rows;
  }

 private:
  /// One value for all members, or one for all lanes.
  Value* repeated(const Members& members) {
    const unsigned count = members.size();
    if (all_equal(members)) {
      return permute(builder_, lanes_.vector(members[0]), lanes_.width * count,
                     [&](unsigned at) { return at / count; });
    }
    if (!all_of(members, [&](Value* member) { return lanes_.analysis.is_uniform(member); })) {
      return nullptr;
    }
    Members scalars;
    for (Value* member : members) scalars.push_back(lanes_.scalar(member));
    return permute(builder_,
                   lanes_.join(FixedVectorType::get(members[0]->getType(), count), scalars),
                   lanes_.width * count, [&](unsigned at) { return at % count; });
  }

  Value* loaded(const Members& members) {
    using namespace PatternMatch;
    auto* first = dyn_cast<ExtractElementInst>(members[0]);
    if (!first || leaves_of(first->getVectorOperandType()).size() != members.size()) return nullptr;
    Value* load = first->getVectorOperand();
    for (const auto [index, member] : enumerate(members)) {
      if (!match(member, m_ExtractElt(m_Specific(load), m_SpecificInt(index)))) return nullptr;
    }
    return lanes_.loaded_rows.lookup(load);
  }

  Value* computed(const Members& members) {
    auto* first = dyn_cast<Instruction>(members[0]);
    const auto* call = dyn_cast_or_null<IntrinsicInst>(first);
    const bool elementwise =
        call ? isTriviallyVectorizable(call->getIntrinsicID()) && !call->getType()->isStructTy()
             : isa_and_nonnull<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst>(first);
    // `copy_with` would turn all of these into sums if the first is one.
    const auto disjoint = [](const Value* value) {
      return isa<PossiblyDisjointInst>(value) && cast<PossiblyDisjointInst>(value)->isDisjoint();
    };
    if (!elementwise || first->isIntDivRem() || !all_of(members, [&](Value* member) {
          const auto* other = dyn_cast<Instruction>(member);
          return other && other->isSameOperationAs(first) && disjoint(other) == disjoint(first) &&
                 (!call || cast<CallInst>(other)->getCalledOperand() == call->getCalledOperand());
        })) {
      return nullptr;
    }

    SmallVector<Value*> operands;
    for (const unsigned index : seq(call ? call->arg_size() : first->getNumOperands())) {
      Members inputs;
      for (Value* member : members) inputs.push_back(cast<User>(member)->getOperand(index));
      if (inputs[0]->getType()->isVectorTy() ||
          (call && isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), index, nullptr))) {
        return nullptr;
      }
      operands.push_back(build(inputs));
      if (!operands.back()) return nullptr;
    }
    Type* type = FixedVectorType::get(first->getType(), lanes_.width * members.size());
    Value* rows = call ? builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands,
                                                  isa<FPMathOperator>(first) ? first : nullptr)
                       : lanes_.copy_with(*first, operands, type);
    if (auto* instruction = dyn_cast<Instruction>(rows); instruction && isa<FPMathOperator>(rows)) {
      for (Value* member : members) instruction->andIRFlags(member);
    }
    return rows;
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  std::map<Members, Value*> built_;
};

/// A longer transposition takes more time to compile than anything else of its size.
constexpr unsigned kMaxInlineMembers = 4;

/// Where code size matters, calls a function that has the shuffles. It takes and returns values, so
/// a call whose result nothing needs is dropped.
Parts transpose(Lanes& lanes, const Parts& inputs, ArrayRef<Type*> results,
                function_ref<Parts(IRBuilderBase&, const Parts&)> shuffle) {
  if (lanes.economy == Economy::none ||
      std::max(inputs.size(), results.size()) <= kMaxInlineMembers) {
    return shuffle(lanes.builder, inputs);
  }
  Module& module = *lanes.builder.GetInsertBlock()->getModule();
  auto* type = FunctionType::get(StructType::get(module.getContext(), results),
                                 SmallVector<Type*>(inputs.size(), inputs[0]->getType()), false);
  std::string name = "ingot.transpose.";
  raw_string_ostream(name) << inputs.size() << *inputs[0]->getType();
  Function* routine = module.getFunction(name);
  if (!routine) {
    routine = Function::Create(type, GlobalValue::InternalLinkage, name, module);
    routine->addFnAttr(kRoutineAttribute);
    routine->setDoesNotThrow();
    routine->setWillReturn();
    routine->setDoesNotAccessMemory();
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", routine));
    const Parts outputs = shuffle(builder, Parts(make_pointer_range(routine->args())));
    builder.CreateAggregateRet(outputs.data(), outputs.size());
  }
  Value* call = lanes.builder.CreateCall(routine, inputs);
  Parts outputs;
  for (const unsigned index : seq<unsigned>(results.size())) {
    outputs.push_back(lanes.builder.CreateExtractValue(call, index));
  }
  return outputs;
}

}  // namespace

Value* rows_of(Lanes& lanes, Value* original) {
  const Members members = members_of(original);
  Value* rows = members.empty() ? nullptr : RowBuilder(lanes).build(members);
  if (rows) return rows;
  const Parts parts = lanes.parts(original);
  Type* type =
      FixedVectorType::get(original->getType()->getScalarType(), lanes.width * parts.size());
  const auto shuffle = [&](IRBuilderBase& builder, const Parts& inputs) {
    return Parts{parts_to_rows(builder, lanes.unit, inputs)};
  };
  return transpose(lanes, parts, type, shuffle).front();
}

Parts parts_of(Lanes& lanes, Value* rows, unsigned members) {
  const SmallVector<Type*> types(members, lanes.vector_type(rows->getType()->getScalarType()));
  return transpose(lanes, {rows}, types, [&](IRBuilderBase& builder, const Parts& inputs) {
    return rows_to_parts(builder, lanes.unit, inputs.front(), members);
  });
}

}  // namespace ingot::compiler
