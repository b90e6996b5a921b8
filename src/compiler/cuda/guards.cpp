#include "compiler/cuda/guards.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/bounds/lookup.hpp"
#include "compiler/bounds/range_tests.hpp"
#include "compiler/cuda/address_spaces.hpp"
#include "compiler/cuda/entry.hpp"
#include "compiler/cuda/fallbacks.hpp"
#include "compiler/cuda/loop_tests.hpp"
#include "compiler/cuda/stretches.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Each group's address is held in registers from the test on.
constexpr std::size_t kMostGroups = 32;
constexpr std::size_t kMostWideAddresses = 8;

/// Accesses of one block whose addresses are all known before the first of them.
struct Cluster {
  Instruction* first;
  Instruction* last;
  SmallVector<AccessGroup, 2> groups = {};
};

class ClusterSearch {
 public:
  ClusterSearch(Function& function, const LoopTests& loop_tests) : loop_tests_(loop_tests) {
    BoundsTracer tracer;
    for (const MemoryAccess& access : memory_accesses(function)) {
      const auto bounds = access.is_safe() ? std::nullopt : tracer(*access.address);
      if (!bounds) continue;
      bounds_[access.instruction] = *bounds;
    }
    if (bounds_.empty()) return;
    evolution_.emplace(function);
    // In this order, a cluster comes after those that define its values.
    for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
      const auto ends = is_warp_wide(*block) ? ends_warp_wide_stretch : ends_stretch;
      for (Instruction* instruction : to_vector(make_pointer_range(*block))) {
        if (bounds_.contains(instruction)) {
          add(*memory_access_of(*instruction));
        } else if (ends(*instruction)) {
          is_open_ = false;
        }
      }
    }
    for (Cluster& cluster : clusters) {
      // LLVM merges neighbouring accesses, and the values that it unpacks would meet in phis.
      if (all_of(cluster.groups, [](const auto& group) { return group.members.size() == 1; }))
        continue;
      cluster.last = with_trailing_code(cluster.last,
                                        [&](Instruction& next) { return bounds_.contains(&next); });
    }
  }

  std::vector<Cluster> clusters;

 private:
  void add(const MemoryAccess& access) {
    if (!is_open_ || !(join_group(access) || start_group(access))) {
      clusters.push_back({access.instruction, access.instruction});
      is_open_ = true;
      start_group(access);
    }
    clusters.back().last = access.instruction;
  }

  bool join_group(const MemoryAccess& access) {
    ScalarEvolution& scalars = evolution_->scalars;
    return any_of(clusters.back().groups, [&](AccessGroup& group) {
      const SCEV* founder = scalars.getSCEV(*group.members.front().first.address);
      return group.loop_test == loop_tests_.lookup(access.instruction) &&
             group.join(
                 access, bounds_.at(access.instruction),
                 scalars.computeConstantDifference(scalars.getSCEV(*access.address), founder));
    });
  }

  bool start_group(const MemoryAccess& access) {
    Cluster& cluster = clusters.back();
    if (Value* passes = loop_tests_.lookup(access.instruction)) {
      cluster.groups.push_back({{}, bounds_.at(access.instruction), {{access, 0}}, passes});
      return true;
    }
    IndexedAddress address =
        IndexedAddress::of(*access.address, access.instruction->getDataLayout());
    // The limit takes longer to compute than a test of the address, so it has to serve several.
    const Loop* loop = evolution_->loops.getLoopFor(access.instruction->getParent());
    if (loop && !loop->isLoopInvariant(address.base)) address = {*access.address};

    const auto is_wide = [](const AccessGroup& group) {
      return !group.loop_test && !group.address.index &&
             group.address.base->getType()->getPointerAddressSpace() !=
                 NVPTXAS::ADDRESS_SPACE_SHARED;
    };
    const AccessGroup group{address, bounds_.at(access.instruction), {{access, 0}}};
    const auto is_known = [&](Value* value) {
      return !value ||
             hoist(value, *cluster.first, [&](LoadInst& load) { return !bounds_.contains(&load); });
    };
    if (cluster.groups.size() >= kMostGroups ||
        (is_wide(group) && std::cmp_equal(count_if(cluster.groups, is_wide), kMostWideAddresses)) ||
        !all_of(std::array{address.index, address.base, group.bounds.begin, group.bounds.end},
                is_known)) {
      return false;
    }
    cluster.groups.push_back(group);
    return true;
  }

  const LoopTests& loop_tests_;
  DenseMap<const Instruction*, Bounds> bounds_;
  std::optional<Evolution> evolution_;
  bool is_open_ = false;
};

void guard(const Cluster& cluster) {
  const AccessGroup& sole = cluster.groups.front();
  const MemoryAccess& founder = sole.members.front().first;
  const bool needs_no_version = cluster.first == cluster.last && cluster.groups.size() == 1 &&
                                sole.members.size() == 1 && !sole.bounds.is_guess &&
                                !sole.loop_test && is_all_or_nothing(founder);
  if (needs_no_version && !sole.address.has_exact_test())
    return make_carefully(founder, sole.bounds);
  IRBuilder<> builder(cluster.first);
  RangeTests tests(builder);
  for (const AccessGroup& group : cluster.groups) tests.require(group);
  Value* is_allowed = tests.all_pass();
  if (needs_no_version) return make_only_if(founder, is_allowed);

  ValueToValueMapTy copies;
  add_version(*cluster.first, *cluster.last, is_allowed, copies)
      ->setMetadata(LLVMContext::MD_prof,
                    MDBuilder(builder.getContext()).createLikelyBranchWeights());
  for (const AccessGroup& group : cluster.groups) {
    Value* first = nullptr;
    for (const auto& [access, distance] : group.members) {
      // The addresses that are used are then the very ones that were tested.
      auto* copy = cast<Instruction>(copies[access.instruction]);
      Use& address = copy->getOperandUse(access.address->getOperandNo());
      if (!first) first = address;
      builder.SetInsertPoint(copy);
      address.set(byte_offset(builder, first, distance));
    }
  }
  for (const AccessGroup& group : cluster.groups) {
    // LLVM would otherwise arrange a loop's counters to suit the comparisons of this rare code.
    builder.SetInsertPoint(group.members.front().first.instruction);
    Value* first = builder.CreateFreeze(*group.members.front().first.address);
    for (const auto& [access, distance] : group.members) {
      builder.SetInsertPoint(access.instruction);
      access.address->set(byte_offset(builder, first, distance));
      make_carefully(access, group.bounds);
    }
  }
}

/// Private memory goes unguarded here. Shared memory ends with the launch's threadgroup arguments.
Bounds own_memory(IRBuilderBase& builder, Value* address) {
  Module& module = *builder.GetInsertBlock()->getModule();
  const auto generic = [&](Value* shared) {
    return builder.CreateAddrSpaceCast(shared, builder.getPtrTy());
  };
  Value* dynamic = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_dynamic_smem_size, {});
  Value* end = builder.CreatePtrAdd(&dynamic_shared_memory(module), dynamic);
  Value* begin = builder.CreatePtrAdd(
      end, builder.CreateNeg(builder.CreatePtrToInt(end, builder.getInt32Ty())));
  Value* is_private = builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, {address});
  const Bounds all = all_memory(builder.getPtrTy());
  Value* first = builder.CreateSelect(is_private, all.begin, generic(begin));
  return {first, builder.CreateSelect(is_private, all.end, generic(end))};
}

}  // namespace

void guard_cuda_accesses(Compilation& compilation) {
  Module& module = compilation.module();
  bool has_guards = false;
  for (Function* function : defined_functions(module)) {
    const std::vector<Cluster> clusters =
        ClusterSearch(*function, test_before_loops(*function)).clusters;
    // From the end, since a version replaces the values that later clusters use with phis.
    for (const Cluster& cluster : reverse(clusters)) guard(cluster);
    has_guards |= !clusters.empty();
    remove_bounds(*function);
  }
  pass_argument_block(*compilation.kernel.function);
  define_lookup(compilation, [](IRBuilderBase& builder, Value* address, Value* /*scratch*/) {
    return own_memory(builder, address);
  });
  if (has_guards) {
    infer_address_spaces(compilation);
    compilation.optimizer.run(module, "function(instsimplify,early-cse,loop-mssa(licm),dce)");
  }
}

}  // namespace ingot::compiler
