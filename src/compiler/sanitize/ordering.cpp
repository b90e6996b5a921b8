#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::SiteRole;

namespace {

/// Tells each write which barriers a thread has left behind for good once it gets there.
void note_passed_barriers(Function& function, Sites& sites) {
  const auto calls = primitive_calls(function);
  for (const auto& [barrier, primitive] : calls) {
    if (primitive != Primitive::checked_event ||
        sites.site_of(*barrier).role != SiteRole::threadgroup_barrier)
      continue;
    const DenseSet<const BasicBlock*> before(from_range, inverse_depth_first(barrier->getParent()));
    const DenseSet<const BasicBlock*> after(from_range, depth_first(barrier->getParent()));
    for (const auto& [call, kind] : calls) {
      if (kind != Primitive::checked_access || before.contains(call->getParent()) ||
          !after.contains(call->getParent()))
        continue;
      protocol::Site& site = sites.site_of(*call);
      if (site.role == SiteRole::access && protocol::Usage::is_write(site.kind)) {
        site.passed_barriers.push_back(Sites::number_of(*barrier));
      }
    }
  }
}

}  // namespace

void check_ordering(Function& function, Sites& sites) {
  for (BasicBlock& block : function) {
    // Of several SIMD-group functions with no access between them, the first says it all.
    bool is_ordered = false;
    for (Instruction& instruction : block) {
      IRBuilder<> builder(&instruction);
      const auto primitive = called_primitive(&instruction);
      if (isa<FenceInst>(instruction)) {
        sites.call_event(builder, SiteRole::fence, builder.getInt32(0));
      } else if (primitive == Primitive::threadgroup_barrier) {
        sites.call_event(builder, SiteRole::threadgroup_barrier, instruction.getOperand(0));
      } else if (primitive == Primitive::simdgroup_barrier) {
        sites.call_event(builder, SiteRole::simdgroup_barrier, instruction.getOperand(0));
      } else if (primitive && is_cross_lane(*primitive) && !is_lane_barrier(*primitive)) {
        if (std::exchange(is_ordered, true)) continue;
        sites.call_event(builder, SiteRole::simdgroup_function, builder.getInt32(0));
      } else if (primitive == Primitive::checked_access || callee_of(&instruction)) {
        is_ordered = false;
      }
    }
  }
  note_passed_barriers(function, sites);
}

}  // namespace ingot::compiler
