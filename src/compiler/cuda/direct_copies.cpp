#include "compiler/cuda/direct_copies.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/cuda/cuda.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::int64_t kCopyBytes = 16;
/// Each pair of stores is compared.
constexpr std::size_t kMostFillingStores = 128;

bool ignores_stores(const Instruction& instruction) {
  return instruction.hasMetadata(LLVMContext::MD_invariant_load) ||
         !(instruction.mayReadFromMemory() || instruction.mayHaveSideEffects());
}

/// A load with other work after it is meant to overlap with that, and stays as it is.
bool is_copy(StoreInst& store) {
  auto* load = dyn_cast<LoadInst>(store.getValueOperand());
  if (!load || !load->hasOneUse() || load->getParent() != store.getParent() ||
      load->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GLOBAL || !ignores_stores(*load)) {
    return false;
  }
  const auto is_call = [](const Instruction& between) {
    return isa<CallInst>(between) && !ignores_stores(between);
  };
  return none_of(make_range(load->getIterator(), store.getIterator()), is_call);
}

LoadInst* source_of(StoreInst& copy) { return cast<LoadInst>(copy.getValueOperand()); }

class Copier {
 public:
  explicit Copier(Function& function) : evolution_(function) {}

  /// Returns whether it made any, there or in blocks that lead only there, as a guard's versions
  /// do.
  bool start_copies_leading_to(Instruction& end) {
    BasicBlock* block = end.getParent();
    if (!std::all_of(block->begin(), end.getIterator(), ignores_stores))
      return start_copies_before(end);
    bool has_copies = false;
    for (BasicBlock* before : predecessors(block)) {
      if (before->getSingleSuccessor())
        has_copies |= start_copies_leading_to(*before->getTerminator());
    }
    return has_copies;
  }

 private:
  static std::int64_t size_of(const StoreInst& store) {
    return static_cast<std::int64_t>(accessed_bytes(store));
  }

  std::optional<std::int64_t> distance(Instruction& from, Instruction& to) {
    ScalarEvolution& scalars = evolution_.scalars;
    const auto bytes =
        scalars.computeConstantDifference(scalars.getSCEV(getLoadStorePointerOperand(&to)),
                                          scalars.getSCEV(getLoadStorePointerOperand(&from)));
    return bytes ? bytes->trySExtValue() : std::nullopt;
  }

  bool are_apart(StoreInst& one, StoreInst& other) {
    if (const auto bytes = distance(one, other))
      return *bytes >= size_of(one) || *bytes <= -size_of(other);
    // Threadgroup arguments have no initializer, and share their memory.
    const auto* first = dyn_cast<GlobalVariable>(getUnderlyingObject(one.getPointerOperand(), 0));
    const auto* second =
        dyn_cast<GlobalVariable>(getUnderlyingObject(other.getPointerOperand(), 0));
    return first && second && first != second && first->hasInitializer() &&
           second->hasInitializer();
  }

  /// The last stores before `end`, as far back as their order does not matter.
  SmallVector<StoreInst*> stores_before(Instruction& end) {
    SmallVector<StoreInst*> stores;
    for (Instruction* next = end.getPrevNode(); next && stores.size() < kMostFillingStores;
         next = next->getPrevNode()) {
      if (ignores_stores(*next)) continue;
      auto* store = dyn_cast<StoreInst>(next);
      if (!store || !store->isSimple() ||
          store->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED ||
          !all_of(stores, [&](StoreInst* later) { return are_apart(*store, *later); })) {
        break;
      }
      stores.push_back(store);
    }
    return stores;
  }

  /// The stores that copy 16 aligned bytes from `first` on, or none.
  SmallVector<StoreInst*> whole_copy(StoreInst& first, ArrayRef<StoreInst*> copies) {
    if (std::min(first.getAlign(), source_of(first)->getAlign()) < Align(kCopyBytes)) return {};
    SmallVector<StoreInst*> parts;
    std::int64_t bytes = 0;
    for (StoreInst* store : copies) {
      const std::int64_t place = distance(first, *store).value_or(-1);
      if (place >= 0 && place <= kCopyBytes - size_of(*store) &&
          distance(*source_of(first), *source_of(*store)) == place) {
        parts.push_back(store);
        bytes += size_of(*store);
      }
    }
    return bytes == kCopyBytes ? parts : SmallVector<StoreInst*>();
  }

  bool start_copies_before(Instruction& end) {
    SmallVector<StoreInst*> copies = stores_before(end);
    erase_if(copies, [](StoreInst* store) { return !is_copy(*store); });
    SmallVector<StoreInst*> replaced;
    for (StoreInst* first : copies) {
      const SmallVector<StoreInst*> parts = whole_copy(*first, copies);
      if (parts.empty()) continue;
      IRBuilder<>(first).CreateIntrinsic(
          Intrinsic::nvvm_cp_async_cg_shared_global_16,
          {first->getPointerOperand(), source_of(*first)->getPointerOperand()});
      append_range(replaced, parts);
    }
    for (StoreInst* store : replaced) {
      LoadInst* load = source_of(*store);
      store->eraseFromParent();
      load->eraseFromParent();
    }
    return !replaced.empty();
  }

  Evolution evolution_;
};

}  // namespace

void copy_past_registers(Compilation& compilation) {
  using namespace PatternMatch;
  // GPUs have had both since the same generation.
  if (!has_tensor_cores(compilation.target)) return;
  const auto is_barrier = [](Instruction* instruction) {
    return match(instruction, m_Intrinsic<Intrinsic::nvvm_barrier_cta_sync_aligned_all>());
  };
  const auto barriers = filter_to_vector(collect(*compilation.kernel.function), is_barrier);
  if (barriers.empty()) return;
  Copier copier(*compilation.kernel.function);
  for (Instruction* barrier : barriers) {
    if (copier.start_copies_leading_to(*barrier))
      IRBuilder<>(barrier).CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_all, {});
  }
}

}  // namespace ingot::compiler
