#include <numeric>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/early_exits.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Geometry;
namespace {

/// Written so that the shape rules find the pattern of each position by themselves.
class Positions {
 public:
  Positions(IRBuilderBase& builder, Function& thread, const LaneLayout& layout)
      : builder_(builder), thread_(thread) {
    Value* lane = argument(StepArgument::lane);
    index_ = builder.CreateAdd(argument(StepArgument::first_index), lane);
    if (layout.by_rows) {
      local_ = {builder.CreateAdd(argument(StepArgument::first_id), lane),
                argument(StepArgument::first_id, 1), argument(StepArgument::first_id, 2)};
      return;
    }
    const protocol::LaunchShape& shape = layout.shape;
    // Such a row is exactly one run of lanes, so each vector has the same positions along it.
    const bool is_one_run =
        shape.whole && shape.cpu.row_width == shape.row_lanes && shape.row_lanes < layout.width;
    Value* row = is_one_run ? builder.CreateLShr(index_, Log2_32(shape.row_lanes))
                            : quotient(builder.CreateAnd(index_, ~(shape.row_lanes - 1)), 0);
    Value* plane = quotient(row, 1);
    local_ = {is_one_run ? builder.CreateAnd(lane, shape.row_lanes - 1) : remainder(index_, row, 0),
              remainder(row, plane, 1), plane};
  }

  Value* lower(Primitive primitive, unsigned axis) {
    switch (primitive) {
      case Primitive::thread_index: return index_;
      case Primitive::local_id: return local_[axis];
      case Primitive::position:
        return builder_.CreateAdd(argument(StepArgument::group_origin, axis), local_[axis]);
      case Primitive::group_id: return argument(StepArgument::group_id, axis);
      case Primitive::group_size: return argument(StepArgument::group_size, axis);
      case Primitive::dispatch_size: return field(offsetof(Geometry, threadgroup), axis);
      case Primitive::group_count: return field(offsetof(Geometry, threadgroups), axis);
      default: return field(offsetof(Geometry, threads), axis);
    }
  }

 private:
  Value* argument(StepArgument which, unsigned axis = 0) {
    return argument_of(thread_, which, axis);
  }

  Value* field(std::size_t offset, unsigned axis) {
    return load_invariant(builder_, builder_.getInt32Ty(), argument(StepArgument::block),
                          offset + 4 * axis);
  }

  Value* quotient(Value* index, unsigned axis) {
    return builder_.CreateLShr(
        builder_.CreateMul(index, argument(StepArgument::inverse_size, axis)), kInverseBits);
  }

  Value* remainder(Value* index, Value* quotient, unsigned axis) {
    return builder_.CreateSub(
        index, builder_.CreateMul(quotient, argument(StepArgument::group_size, axis)));
  }

  IRBuilderBase& builder_;
  Function& thread_;
  Value* index_ = nullptr;
  std::array<Value*, 3> local_{};
};

IRBuilder<> builder_before_body(Function& thread) {
  return IRBuilder<>(thread.getEntryBlock().getTerminator());
}

Value* threadgroup_memory(IRBuilderBase& builder, Function& thread, std::uint32_t offset) {
  return byte_offset(builder, argument_of(thread, StepArgument::scratch), kScratchMargin + offset);
}

Function& move_into_thread(Function& function) {
  IRBuilder<> builder(function.getContext());
  SmallVector<Type*> parameters(position_of(StepArgument::count), builder.getInt32Ty());
  std::fill_n(parameters.begin(), position_of(StepArgument::state), builder.getPtrTy());
  if (!is_kernel(function)) append_range(parameters, function.getFunctionType()->params());
  Function& thread = *move_body(function, parameters, builder);
  for (Argument& own : drop_begin(thread.args(), position_of(StepArgument::count))) {
    function.getArg(own.getArgNo() - position_of(StepArgument::count))->replaceAllUsesWith(&own);
  }
  return thread;
}

void redirect_calls(Function& function, Function& thread) {
  for (CallInst* call : calls_of(function)) {
    SmallVector<Value*> arguments(make_pointer_range(call->getFunction()->args()));
    arguments.truncate(position_of(StepArgument::count));
    append_range(arguments, call->args());
    replace(*call, IRBuilder<>(call).CreateCall(&thread, arguments));
  }
}

void bind_arguments(const Compilation& compilation, Function& thread, std::uint32_t static_bytes) {
  const KernelModule& kernel = compilation.kernel;
  IRBuilder<> builder = builder_before_body(thread);
  Value* block = argument_of(thread, StepArgument::block);
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    if (!binding.used) continue;
    Value* pointer = nullptr;
    if (binding.argument.kind == protocol::ArgumentKind::threadgroup) {
      Value* start = threadgroup_memory(builder, thread, static_bytes);
      Value* offset = load_invariant(builder, builder.getInt32Ty(), block, binding.offset);
      pointer = builder.CreatePtrAdd(start, builder.CreateZExt(offset, builder.getInt64Ty()));
    } else if (inline_bytes_of(binding, compilation.target) != 0) {
      pointer = byte_offset(builder, block, binding.offset);
    } else {
      pointer = load_invariant(builder, builder.getPtrTy(), block, binding.offset);
    }
    argument.replaceAllUsesWith(pointer);
  }
}

void lower_launch_primitives(Function& thread, const LaneLayout& layout) {
  IRBuilder<> builder = builder_before_body(thread);
  Positions positions(builder, thread, layout);
  for (const auto& [call, primitive] : primitive_calls(thread)) {
    if (is_geometry(primitive)) {
      replace(*call, positions.lower(primitive, axis_of(*call)));
    } else if (primitive == Primitive::argument_block) {
      replace(*call, argument_of(thread, StepArgument::block));
    } else if (primitive == Primitive::scratch_memory) {
      replace(*call, argument_of(thread, StepArgument::scratch));
    }
  }
}

}  // namespace

void create_thread_function(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const LaneLayout layout = choose_lane_layout(kernel, compilation.target.shape,
                                               describe_vector_unit(compilation.machine()));
  store_lane_layout(*kernel.module, layout);
  // Checked code leaves threadgroup memory to the sanitizer, and has counted it already.
  protocol::Program unused;
  protocol::Program& program = compilation.target.checked ? unused : compilation.program;
  SmallVector<ThreadgroupVariable> variables = lay_out_threadgroup_memory(kernel, program);
  if (GlobalVariable* workspace = find_workspace(*kernel.module)) {
    variables.push_back({workspace, protocol::kMaxThreadgroupBytes});
  }
  lower_depth_reports(compilation);

  MapVector<Function*, Function*> threads;
  for (Function* function : defined_functions(*kernel.module)) {
    threads[function] = &move_into_thread(*function);
  }
  for (const auto& [global, offset] : variables) {
    replace_global(*global, [&](Function& thread) {
      IRBuilder<> builder = builder_before_body(thread);
      return threadgroup_memory(builder, thread, offset);
    });
  }
  bind_arguments(compilation, *threads[kernel.function], program.static_threadgroup_bytes);
  kernel.function = threads[kernel.function];
  for (const auto [function, thread] : threads) {
    redirect_calls(*function, *thread);
    function->eraseFromParent();
    lower_launch_primitives(*thread, layout);
  }
}

KernelLanes analyse_vectors(const Compilation& compilation) {
  const LaneLayout layout = lane_layout_of(compilation);
  LLVMContext& context = compilation.module().getContext();
  SmallVector<std::uint32_t> numbers(layout.width);
  std::iota(numbers.begin(), numbers.end(), 0);
  const LaneShape lane = LaneShape::of_constant(ConstantDataVector::get(context, numbers));

  const auto sources = [layout, lane](const Value& value) -> std::optional<LaneShape> {
    const auto* argument = dyn_cast<Argument>(&value);
    if (!argument || argument->getArgNo() >= position_of(StepArgument::count)) return std::nullopt;
    const auto multiple_of = [&](unsigned factor) {
      return LaneShape::uniform(layout.width, Log2_32(factor));
    };
    const protocol::LaunchShape& shape = layout.shape;
    switch (static_cast<StepArgument>(argument->getArgNo())) {
      case StepArgument::lane: return lane;
      case StepArgument::first_id: return multiple_of(layout.width);
      case StepArgument::first_index:
        return multiple_of(layout.by_rows ? std::min(layout.width, shape.row_lanes) : layout.width);
      case StepArgument::group_origin: return multiple_of(shape.width_alignment);
      case StepArgument::group_size:
        if (shape.whole) return multiple_of(shape.width_alignment);
        return multiple_of(layout.by_rows ? 1 : shape.row_lanes);
      default: return multiple_of(1);
    }
  };
  return {compilation.module(), layout.width, sources};
}

void separate_cpu_exits(Compilation& compilation) {
  const LaneLayout layout = lane_layout_of(compilation);
  if (!layout.has_barriers) return;
  Function& thread = *compilation.kernel.function;
  separate_early_exits(thread, analyse_vectors(compilation).analyse(thread));
  canonicalize_control_flow(thread, compilation.optimizer);
}

}  // namespace ingot::compiler
