#include "compiler/ir/calls.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::SiteRole;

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
}

}  // namespace ingot::compiler
