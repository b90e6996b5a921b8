// A doubtful value is harmless until it is used: kernels compute with what only some lanes have
// set, and then choose another value. So its mark goes wherever it goes, and is tested at branches,
// at addresses, and where the value leaves the thread. Wherever one mark for a whole element is too
// coarse, the element counts as sound.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/sanitize/mark_origins.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool is_plain_access(const Value* value) {
  return isa<LoadInst, StoreInst>(value) && !getLoadStoreType(value)->isAggregateType() &&
         getLoadStoreType(value)->getScalarSizeInBits() % 8 == 0 &&
         !getLoadStoreType(value)->isPtrOrPtrVectorTy();
}

/// The loads and stores of a local in memory. Nothing unless they are all that reach it, and reach
/// nothing else.
std::optional<SmallVector<Instruction*>> accesses_of(AllocaInst& local) {
  SmallVector<Instruction*> accesses;
  SetVector<Value*> pointers;
  pointers.insert(&local);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (Use& use : pointers[next]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
        pointers.insert(user);
      } else if (address_of(*user) == &use) {
        SmallVector<const Value*> objects;
        getUnderlyingObjects(use, objects, nullptr, /*MaxLookup=*/0);
        if (objects.size() != 1) return std::nullopt;
        accesses.push_back(user);
      } else if (!isa<ICmpInst>(user)) {
        return std::nullopt;
      }
    }
  }
  return accesses;
}

/// Whether it only moves whole bytes, as LLVM does to take words apart and to fill them.
bool moves_bytes(Instruction& instruction) {
  using namespace PatternMatch;
  const APInt* constant = nullptr;
  if (match(&instruction, m_LogicalShift(m_Value(), m_APInt(constant))))
    return constant->urem(8) == 0;
  if (match(&instruction, m_Mul(m_ZExt(m_Value()), m_APInt(constant)))) {
    return constant->getBitWidth() % 8 == 0 &&
           constant->isSubsetOf(APInt::getSplat(constant->getBitWidth(), APInt(8, 1)));
  }
  return isa<FreezeInst, TruncInst, ZExtInst>(instruction) ||
         match(&instruction, m_And(m_Value(), m_ConstantInt()));
}

class MarkFollower {
 public:
  MarkFollower(Function& function, MarkOrigins& origins, const protocol::Checks& checks,
               Sites& sites)
      : function_(function),
        origins_(origins),
        checks_(checks),
        sites_(sites),
        builder_(function.getContext(), InstSimplifyFolder(function.getDataLayout())) {}

  void run() {
    find_marked();
    if (marked_.empty()) return;
    SmallVector<Instruction*> order;
    for (BasicBlock* block : ReversePostOrderTraversal(&function_))
      append_range(order, make_pointer_range(*block));
    for (AllocaInst* local : marked_locals_) add_room_for_marks(*local);
    for (Instruction* instruction : order) {
      if (marked_.contains(instruction)) define_marks(*instruction);
      if (isa<StoreInst>(instruction) && distances_.contains(instruction))
        store_marks(*cast<StoreInst>(instruction));
    }
    for (Instruction* instruction : order) {
      if (auto* phi = dyn_cast<PHINode>(instruction); phi && marked_.contains(phi)) complete(*phi);
    }
    for (Instruction* instruction : order) test_uses(*instruction);
  }

 private:
  void find_marked() {
    for (Instruction& instruction : instructions(function_)) {
      if (origins_.is_origin(instruction)) marked_.insert(&instruction);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < marked_.size(); ++next) {
      for (User* user : marked_[next]->users()) {
        auto& instruction = *cast<Instruction>(user);
        if (isa<StoreInst>(user) && user->getOperand(0) == marked_[next])
          follow_into_local(user->getOperand(1));
        if (passes_marks_on(instruction)) marked_.insert(&instruction);
      }
    }
  }

  static bool passes_marks_on(const Instruction& instruction) {
    if (instruction.getType()->isVoidTy() || instruction.getType()->isAggregateType()) return false;
    const auto primitive = called_primitive(&instruction);
    if (primitive == Primitive::doubtful) return true;
    if (primitive)
      return is_cross_lane(*primitive) && primitive != Primitive::ballot &&
             primitive != Primitive::tile_transpose;
    return !instruction.mayReadOrWriteMemory() && !callee_of(&instruction) &&
           !isa<ExtractValueInst>(instruction);
  }

  void follow_into_local(Value* pointer) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    auto* local = const_cast<AllocaInst*>(dyn_cast<AllocaInst>(objects.front()));
    if (!local || !seen_locals_.insert(local).second) return;
    const auto accesses = accesses_of(*local);
    if (!accesses || !all_of(*accesses, is_plain_access)) return;
    marked_locals_.push_back(local);
    for (Instruction* access : *accesses) {
      distances_[access] = alignTo(size_of(*local), local->getAlign());
      if (isa<LoadInst>(access)) marked_.insert(access);
    }
  }

  /// A local's marks follow it, one for each byte.
  void add_room_for_marks(AllocaInst& local) {
    const std::uint64_t bytes = alignTo(size_of(local), local.getAlign());
    local.setAllocatedType(ArrayType::get(builder_.getInt8Ty(), 2 * bytes));
    local.setOperand(0, builder_.getInt32(1));
    local.moveBefore(function_.getEntryBlock().begin());
    builder_.SetInsertPoint(start_of(function_));
    builder_.CreateMemSet(byte_offset(builder_, &local, bytes), builder_.getInt8(0), bytes,
                          local.getAlign());
  }

  /// Where the marks of one element of an access lie, and their type.
  std::tuple<Value*, IntegerType*, Align> place_of_marks(Instruction& access, unsigned index) {
    IntegerType* type = builder_.getIntNTy(getLoadStoreType(&access)->getScalarSizeInBits());
    const std::uint64_t offset = distances_.at(&access) + index * type->getBitWidth() / 8;
    return {byte_offset(builder_, *address_of(access), offset), type,
            commonAlignment(getLoadStoreAlignment(&access), offset)};
  }

  void store_marks(StoreInst& store) {
    builder_.SetInsertPoint(&store);
    for (const auto [index, mark] : enumerate(marks_of(store.getValueOperand()))) {
      const auto [address, type, alignment] = place_of_marks(store, index);
      Value* ones = ConstantInt::get(type, APInt::getSplat(type->getBitWidth(), APInt(8, 1)));
      builder_.CreateAlignedStore(builder_.CreateMul(builder_.CreateZExt(mark, type), ones),
                                  address, alignment);
    }
  }

  Value* load_mark(LoadInst& load, unsigned index) {
    const auto [address, type, alignment] = place_of_marks(load, index);
    Value* bytes = builder_.CreateAlignedLoad(type, address, alignment);
    Value* last = builder_.CreateLShr(bytes, type->getBitWidth() - 8);
    return lesser_mark(builder_, builder_.CreateTrunc(bytes, builder_.getInt8Ty()),
                       builder_.CreateTrunc(last, builder_.getInt8Ty()));
  }

  Marks marks_of(Value* value) {
    const auto found = marks_.find(value);
    return found != marks_.end() ? found->second
                                 : Marks(element_count(value->getType()), builder_.getInt8(0));
  }

  /// A scalar stands for every element.
  Value* mark_of(Value* value, unsigned index = 0) {
    return marks_of(value)[value->getType()->isVectorTy() ? index : 0];
  }

  Value* greatest_of(ArrayRef<Value*> marks) {
    Value* greatest = builder_.getInt8(0);
    for (Value* mark : marks) greatest = greater_mark(builder_, greatest, mark);
    return greatest;
  }

  Value* least_of(ArrayRef<Value*> marks) {
    Value* least = marks.front();
    for (Value* mark : marks) least = lesser_mark(builder_, least, mark);
    return least;
  }

  Value* computed(Value* mark) {
    if (computed_.contains(mark)) return mark;
    return *computed_
                .insert(builder_.CreateAnd(mark, static_cast<protocol::Mark>(~protocol::kCopied)))
                .first;
  }

  void define_marks(Instruction& instruction) {
    const unsigned count = element_count(instruction.getType());
    Marks marks;
    builder_.SetInsertPoint(isa<PHINode>(instruction) ? &instruction : instruction.getNextNode());
    builder_.SetCurrentDebugLocation(instruction.getDebugLoc());
    for (const unsigned index : seq(count)) marks.push_back(inherited_mark(instruction, index));
    if (origins_.is_origin(instruction)) {
      const Marks own = origins_.marks_of(builder_, instruction);
      for (auto [mark, fresh] : zip_equal(marks, own)) mark = greater_mark(builder_, mark, fresh);
    }
    marks_[&instruction] = std::move(marks);
  }

  void complete(PHINode& phi) {
    for (const auto [index, mark] : enumerate(marks_of(&phi))) {
      for (const auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
        cast<PHINode>(mark)->addIncoming(mark_of(value, index), block);
      }
    }
  }

  Value* inherited_mark(Instruction& instruction, unsigned index) {
    if (isa<PHINode>(instruction))
      return builder_.CreatePHI(builder_.getInt8Ty(), instruction.getNumOperands());
    if (auto* load = dyn_cast<LoadInst>(&instruction)) return load_mark(*load, index);
    if (const auto primitive = called_primitive(&instruction))
      return from_primitive(cast<CallInst>(instruction), *primitive, index);
    if (Value* moved = moved_mark(instruction, index)) return moved;
    if (auto* choice = dyn_cast<SelectInst>(&instruction)) {
      Value* condition = choice->getCondition();
      Value* own = condition->getType()->isVectorTy()
                       ? builder_.CreateExtractElement(condition, index)
                       : condition;
      Value* chosen = builder_.CreateSelect(own, mark_of(choice->getTrueValue(), index),
                                            mark_of(choice->getFalseValue(), index));
      return greater_mark(builder_, chosen, computed(mark_of(condition, index)));
    }
    Marks operands;
    for (Value* operand : instruction.operands()) {
      if (element_count(operand->getType()) == element_count(instruction.getType())) {
        operands.push_back(mark_of(operand, index));
      } else {
        append_range(operands, marks_of(operand));
      }
    }
    if (instruction.getType()->isIntegerTy() && (instruction.getOpcode() == Instruction::And ||
                                                 instruction.getOpcode() == Instruction::Or)) {
      drop_overruled(instruction, operands);
    }
    return computed(greatest_of(operands));
  }

  /// In `false && x` and `true || x`, it does not matter what `x` is.
  void drop_overruled(Instruction& logic, Marks& operands) {
    Type* type = logic.getType();
    Value* decisive = logic.getOpcode() == Instruction::And ? Constant::getNullValue(type)
                                                            : Constant::getAllOnesValue(type);
    const Marks given = operands;
    for (const unsigned side : {0, 1}) {
      Value* overrules = builder_.CreateAnd(builder_.CreateICmpEQ(logic.getOperand(side), decisive),
                                            builder_.CreateIsNull(given[side]));
      operands[1 - side] = builder_.CreateSelect(overrules, builder_.getInt8(0), given[1 - side]);
    }
  }

  /// Null unless the instruction leaves the element as it is.
  Value* moved_mark(Instruction& instruction, unsigned index) {
    const auto operand = [&](unsigned number) { return instruction.getOperand(number); };
    if (moves_bytes(instruction)) return mark_of(operand(0), index);
    if (const auto* packing = dyn_cast<PossiblyDisjointInst>(&instruction);
        packing && packing->isDisjoint()) {
      return lesser_mark(builder_, mark_of(operand(0), index), mark_of(operand(1), index));
    }
    if (isa<BitCastInst>(instruction)) {
      const Marks source = marks_of(operand(0));
      const unsigned count = element_count(instruction.getType());
      return least_of(ArrayRef(source).slice(index * source.size() / count,
                                             std::max<std::size_t>(source.size() / count, 1)));
    }
    if (const auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      const int source = shuffle->getMaskValue(index);
      const int count = static_cast<int>(element_count(operand(0)->getType()));
      return source < 0 ? builder_.getInt8(0) : mark_of(operand(source / count), source % count);
    }
    if (!isa<ExtractElementInst, InsertElementInst>(instruction)) return nullptr;
    const auto* place = dyn_cast<ConstantInt>(instruction.operands().end()[-1]);
    if (!place || place->uge(element_count(operand(0)->getType())))
      return least_of(marks_of(operand(0)));
    if (isa<ExtractElementInst>(instruction)) return mark_of(operand(0), place->getZExtValue());
    return place->equalsInt(index) ? mark_of(operand(1)) : mark_of(operand(0), index);
  }

  Value* across_lanes(StringRef combiner, Value* mark) {
    if (isa<Constant>(mark)) return mark;
    Value* word = builder_.CreateZExt(mark, builder_.getInt32Ty());
    return builder_.CreateTrunc(
        create_primitive_call(builder_, Primitive::reduce, word->getType(), {word}, combiner),
        mark->getType());
  }

  Value* from_primitive(CallInst& call, Primitive primitive, unsigned index) {
    if (call.arg_empty() || primitive == Primitive::checked_access) return builder_.getInt8(0);
    Value* first = mark_of(call.getArgOperand(0));
    if (is_shuffle(call)) {
      return greater_mark(builder_,
                          isa<Constant>(first) ? first : shuffle_mark(builder_, call, first),
                          computed(mark_of(call.getArgOperand(1))));
    }
    if (primitive == Primitive::reduce) return computed(across_lanes("umax", first));
    if (primitive == Primitive::exclusive_scan) return builder_.getInt8(0);
    if (primitive != Primitive::tile_product) return computed(first);
    // Rows and columns that are never stored often hold anything.
    constexpr unsigned kRightFactor = 2;
    constexpr unsigned kSum = 4;
    return computed(greatest_of({across_lanes("umin", first),
                                 across_lanes("umin", mark_of(call.getArgOperand(kRightFactor))),
                                 mark_of(call.getArgOperand(kSum + index))}));
  }

  void test_uses(Instruction& instruction) {
    builder_.SetInsertPoint(&instruction);
    protocol::Site site{.role = protocol::SiteRole::marked_use, .kind = AccessKind::operation};
    if (called_primitive(&instruction) == Primitive::checked_access) {
      auto& call = cast<CallInst>(instruction);
      const protocol::Site access = sites_.site_of(call);
      if (access.role != protocol::SiteRole::access) return;
      site.stack = access.stack;
      test(site, computed(mark_of(call.getArgOperand(2))), builder_.getInt64(0));
      if (access.kind == AccessKind::store) test_store(call, access);
    } else if (isa<BranchInst, SwitchInst>(instruction) || instruction.isAtomic()) {
      Marks operands;
      for (Value* operand : instruction.operands()) operands.push_back(mark_of(operand));
      test(site, computed(greatest_of(operands)), builder_.getInt64(0));
    }
  }

  /// A copy may hold padding, or elements that nobody will want.
  void test_store(CallInst& call, protocol::Site site) {
    if (site.variable != protocol::kAnyVariable &&
        checks_.variables[site.variable].declared.space == AddressSpace::thread)
      return;
    const Marks marks = marks_of(call.getArgOperand(3));
    builder_.SetInsertPoint(call.getNextNode());
    Value* worst = least_of(marks);
    if (marks.size() > 1) {
      Marks spoiled;
      for (Value* mark : marks) {
        Value* is_copied = builder_.CreateTrunc(mark, builder_.getInt1Ty());
        spoiled.push_back(builder_.CreateSelect(is_copied, builder_.getInt8(0), mark));
      }
      Value* computed_with = greatest_of(spoiled);
      worst = builder_.CreateSelect(builder_.CreateIsNull(computed_with), worst, computed_with);
    }
    site.role = protocol::SiteRole::marked_use;
    test(site, worst, call.getArgOperand(2));
  }

  void test(const protocol::Site& site, Value* mark, Value* address) {
    if (mark == builder_.getInt8(0)) return;
    Instruction* next = &*builder_.GetInsertPoint();
    enter_rare_branch(builder_, builder_.CreateIsNotNull(mark));
    sites_.call_access(builder_, site, /*per_thread=*/false, address, builder_.getVoidTy(), mark);
    builder_.SetInsertPoint(next);
  }

  Function& function_;
  MarkOrigins& origins_;
  const protocol::Checks& checks_;
  Sites& sites_;
  IRBuilder<InstSimplifyFolder> builder_;
  SetVector<Instruction*> marked_;
  DenseSet<const AllocaInst*> seen_locals_;
  SmallVector<AllocaInst*> marked_locals_;
  DenseMap<const Instruction*, std::uint64_t> distances_;  ///< From an access to its marks.
  DenseMap<const Value*, Marks> marks_;
  DenseSet<Value*> computed_;
};

}  // namespace

void follow_marks(Compilation& compilation, protocol::Checks& checks, Sites& sites) {
  MarkOrigins origins(compilation, checks, sites);
  for (Function* function : defined_functions(compilation.module())) {
    const unsigned before = function->getInstructionCount();
    MarkFollower(*function, origins, checks, sites).run();
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::unset) replace(*call, Constant::getNullValue(call->getType()));
      if (primitive == Primitive::doubtful) replace(*call, call->getArgOperand(0));
    }
    if (function->getInstructionCount() == before) continue;
    expand_copies(*function);
    compilation.optimizer.run(*function, "early-cse,sccp,adce");
  }
  for (Function& function : make_early_inc_range(compilation.module())) {
    if (primitive_of(function) == Primitive::unset) function.eraseFromParent();
  }
}

}  // namespace ingot::compiler
