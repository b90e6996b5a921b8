#include "compiler/analysis/kernel_lanes.hpp"

#include "compiler/ir/calls.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;

LaneAnalysis::Sources geometry_shapes(const protocol::LaunchShape& shape) {
  return [shape](const Value& value) -> std::optional<LaneShape> {
    const auto primitive = called_primitive(&value);
    if (!primitive || !is_geometry(*primitive)) return std::nullopt;
    const bool along_x = axis_of(cast<CallInst>(value)) == 0;
    const auto consecutive = [](unsigned run, unsigned multiple) {
      return LaneShape::consecutive(kSimdWidth, run, Log2_32(multiple));
    };
    switch (*primitive) {
      case Primitive::thread_index: return consecutive(kSimdWidth, kSimdWidth);
      case Primitive::local_id:
        return along_x ? consecutive(shape.row_lanes, shape.row_lanes)
                       : LaneShape::uniform(shape.row_lanes);
      case Primitive::position:
        return along_x
                   ? consecutive(shape.row_lanes, std::min(shape.row_lanes, shape.width_alignment))
                   : LaneShape::uniform(shape.row_lanes);
      default: return LaneShape::uniform(kSimdWidth);
    }
  };
}

KernelLanes::KernelLanes(Module& module, unsigned width, LaneAnalysis::Sources sources)
    : width_(width), sources_(std::move(sources)) {
  const SmallVector<CallGroup> groups = call_groups(module);
  for (const auto& [functions, is_recursive] : reverse(groups)) {
    // Starts from what the first calls pass. Parameters only ever lose facts, so this ends.
    for (bool again = true; again;) {
      again = false;
      for (Function* function : functions) {
        if (is_kernel(*function) || called_.contains(function)) again |= note_calls(*function);
      }
      again &= is_recursive;
    }
  }
}

LaneShape KernelLanes::shape(const Argument& parameter) const {
  if (auto known = sources_(parameter)) return *known;
  return parameters_.lookup_or(&parameter, is_kernel(*parameter.getParent())
                                               ? LaneShape::uniform(width_)
                                               : LaneShape::varying());
}

LaneAnalysis KernelLanes::analyse(Function& function) const {
  DenseMap<const Value*, LaneShape> shapes;
  for (const Argument& parameter : function.args()) shapes[&parameter] = shape(parameter);
  return {function, width_, [shapes, sources = sources_](const Value& value) {
            return isa<Argument>(value) ? std::optional(shapes.at(&value)) : sources(value);
          }};
}

bool KernelLanes::note_calls(Function& caller) {
  const SmallVector<CallInst*> calls = calls_in(caller);
  if (calls.empty()) return false;
  const LaneAnalysis analysis = analyse(caller);
  bool changed = false;
  for (const CallInst* call : calls) {
    const Function* callee = callee_of(call);
    changed |= called_.insert(callee).second;
    if (!has_all_lanes(caller) ||
        !analysis.has_all_lanes(analysis.tree().node(call->getParent()))) {
      changed |= partial_.insert(callee).second;
    }
    for (const auto [parameter, argument] : zip_equal(callee->args(), call->args())) {
      LaneShape given = analysis.shape(argument);
      const auto [known, is_new] = parameters_.try_emplace(&parameter, given);
      if (known->second != given) given = meet(known->second, given);
      if (given.run != width_ || !given.exact) given = LaneShape::varying();
      changed |= std::exchange(known->second, given) != given;
    }
  }
  return changed;
}

}  // namespace ingot::compiler
