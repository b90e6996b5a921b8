#include "compiler/cuda/entry.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/cuda/lane_masks.hpp"
#include "compiler/cuda/lane_order.hpp"
#include "compiler/cuda/warpgroups.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Geometry;
namespace {

using Axes = std::array<Value*, 3>;

/// Everything is computed at the start, and what the kernel does not use is removed later.
class Positions {
 public:
  Positions(IRBuilderBase& builder, Value* block, const protocol::LaunchShape& shape,
            bool uses_warps, LaneOrder order)
      : builder_(builder), shape_(shape), order_(order), exists_(builder.getTrue()) {
    threads_ = load(block, offsetof(Geometry, threads));
    dispatched_ =
        shape.cuda.folded
            ? load(block, offsetof(Geometry, threadgroup))
            : read({Intrinsic::nvvm_read_ptx_sreg_ntid_x, Intrinsic::nvvm_read_ptx_sreg_ntid_y,
                    Intrinsic::nvvm_read_ptx_sreg_ntid_z});
    groups_ = load(block, offsetof(Geometry, threadgroups));
    if (shape.one_row) dispatched_[1] = dispatched_[2] = builder.getInt32(1);
    find_group();
    for (unsigned axis = 0; axis < 3; ++axis) {
      origin_[axis] = builder.CreateNUWMul(group_[axis], dispatched_[axis]);
      room_[axis] = builder.CreateSub(threads_[axis], origin_[axis]);
      size_[axis] = has_edge(axis) ? builder.CreateBinaryIntrinsic(Intrinsic::umin,
                                                                   dispatched_[axis], room_[axis])
                                   : dispatched_[axis];
    }
    // Leaving out the surplus threads of a narrow edge threadgroup would leave gaps in its warps.
    const bool warps_span_rows = shape.row_lanes < protocol::kSimdWidth;
    if (shape.cuda.folded ||
        (warps_span_rows && ((uses_warps && !shape.whole) || !order.is_natural()))) {
      renumber_threads();
    } else {
      keep_threads();
    }
  }

  [[nodiscard]] Value* exists() const { return exists_; }

  Value* lower(Primitive primitive, unsigned axis) {
    switch (primitive) {
      case Primitive::thread_index: return index_;
      case Primitive::local_id: return local_[axis];
      case Primitive::position: return builder_.CreateNUWAdd(origin_[axis], local_[axis]);
      case Primitive::group_id: return group_[axis];
      case Primitive::group_size: return size_[axis];
      case Primitive::dispatch_size: return dispatched_[axis];
      case Primitive::group_count: return groups_[axis];
      default: return threads_[axis];
    }
  }

 private:
  [[nodiscard]] bool has_edge(unsigned axis) const {
    return !shape_.whole && (axis == 0 || !shape_.one_row);
  }

  void find_group() {
    group_ = read({Intrinsic::nvvm_read_ptx_sreg_ctaid_x, Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                   Intrinsic::nvvm_read_ptx_sreg_ctaid_z});
    if (!shape_.cuda.folded) return;
    const Axes blocks =
        read({Intrinsic::nvvm_read_ptx_sreg_nctaid_x, Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
              Intrinsic::nvvm_read_ptx_sreg_nctaid_z});
    const Axes counts = widen(groups_);
    const Axes position = delinearize(linearize(widen(group_), widen(blocks)), counts);
    require(builder_.CreateICmpULT(position[2], counts[2]));
    for (unsigned axis = 0; axis < 3; ++axis) {
      group_[axis] = builder_.CreateTrunc(position[axis], builder_.getInt32Ty());
    }
  }

  Axes thread_ids() {
    Axes ids = read({Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                     Intrinsic::nvvm_read_ptx_sreg_tid_z});
    if (shape_.one_row || shape_.cuda.folded) ids[1] = ids[2] = builder_.getInt32(0);
    return ids;
  }

  void keep_threads() {
    local_ = thread_ids();
    local_[0] = order_.simd_lane(builder_, local_[0]);
    index_ = linearize(local_, size_);
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (has_edge(axis)) require(builder_.CreateICmpULT(local_[axis], room_[axis]));
    }
  }

  void renumber_threads() {
    index_ = order_.simd_lane(builder_, linearize(thread_ids(), dispatched_));
    local_ = delinearize(index_, size_);
    require(builder_.CreateICmpULT(local_[2], size_[2]));
  }

  Value* linearize(const Axes& position, const Axes& size) {
    Value* row = builder_.CreateAdd(builder_.CreateMul(position[2], size[1]), position[1]);
    return builder_.CreateAdd(builder_.CreateMul(row, size[0]), position[0]);
  }

  Axes delinearize(Value* index, const Axes& size) {
    Value* row = builder_.CreateUDiv(index, size[0]);
    return {builder_.CreateURem(index, size[0]), builder_.CreateURem(row, size[1]),
            builder_.CreateUDiv(row, size[1])};
  }

  void require(Value* condition) { exists_ = builder_.CreateLogicalAnd(exists_, condition); }

  Axes load(Value* block, std::size_t offset) {
    Axes axes;
    for (const auto [axis, value] : enumerate(axes)) {
      value = load_invariant(builder_, builder_.getInt32Ty(), block, offset + 4 * axis);
    }
    return axes;
  }

  Axes read(const std::array<Intrinsic::ID, 3>& registers) {
    Axes axes;
    for (auto [value, id] : zip(axes, registers)) value = builder_.CreateIntrinsic(id, {});
    return axes;
  }

  Axes widen(Axes axes) {
    for (Value*& value : axes) value = builder_.CreateZExt(value, builder_.getInt64Ty());
    return axes;
  }

  IRBuilderBase& builder_;
  const protocol::LaunchShape& shape_;
  LaneOrder order_;
  Value* exists_;
  Value* index_ = nullptr;
  Axes threads_{}, dispatched_{}, groups_{}, group_{}, origin_{}, room_{}, size_{}, local_{};
};

GlobalVariable* create_shared(Module& module, Type* type, Align alignment, bool dynamic) {
  auto* shared = new GlobalVariable(
      module, type, /*isConstant=*/false,
      dynamic ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage,
      dynamic ? nullptr : UndefValue::get(type), dynamic ? "ingot_dynamic" : "ingot_shared",
      nullptr, GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_SHARED);
  shared->setAlignment(alignment);
  return shared;
}

void bind_memory(IRBuilderBase& builder, Compilation& compilation, Value* block,
                 ArrayRef<ThreadgroupVariable> variables) {
  KernelModule& kernel = compilation.kernel;
  Module& module = *kernel.module;
  const auto generic = [&](Value* pointer) {
    return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
  };
  for (const auto& [global, offset] : variables) {
    Value* shared = generic(
        create_shared(module, global->getValueType(), *global->getAlign(), /*dynamic=*/false));
    replace_global(*global, [&](Function& /*function*/) { return shared; });
  }
  Value* dynamic = &dynamic_shared_memory(module);
  if (GlobalVariable* workspace = find_workspace(module)) {
    const std::uint64_t bytes = module.getDataLayout().getTypeAllocSize(workspace->getValueType());
    // Tensor cores undo a block's swizzle by the bits of its addresses.
    if (uses_warpgroups(module)) dynamic_shared_memory(module).setAlignment(Align(1024));
    replace_global(*workspace, [&](Function& /*function*/) { return generic(dynamic); });
    dynamic = byte_offset(builder, dynamic, bytes);
    compilation.program.cuda.workspace_bytes = bytes;
  }
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    if (!binding.used) continue;
    Value* pointer = nullptr;
    if (binding.argument.kind == protocol::ArgumentKind::threadgroup) {
      pointer = generic(builder.CreateInBoundsPtrAdd(
          dynamic, load_invariant(builder, builder.getInt32Ty(), block, binding.offset)));
    } else if (inline_bytes_of(binding, compilation.target) != 0) {
      pointer = byte_offset(builder, block, binding.offset);
    } else {
      pointer = generic(load_invariant(builder, builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL),
                                       block, binding.offset));
    }
    argument.replaceAllUsesWith(pointer);
  }
}

/// Replaces a primitive, in every function, with a value that the entry point has from its start.
void replace_everywhere(Function& entry, Primitive primitive, unsigned axis,
                        function_ref<Value*()> compute) {
  const auto asks = [&](Instruction& call) {
    return called_primitive(&call) == primitive && axis_of(cast<CallInst>(call)) == axis;
  };
  const FunctionSet asking = functions_reaching(*entry.getParent(), asks);
  if (asking.empty()) return;
  for (const auto [function, value] : hand_down(entry, *compute(), asking)) {
    for (Instruction* call : collect(*function)) {
      if (asks(*call)) replace(*call, value);
    }
  }
}

}  // namespace

GlobalVariable& dynamic_shared_memory(Module& module) {
  if (GlobalVariable* known = module.getNamedGlobal("ingot_dynamic")) return *known;
  Type* bytes = ArrayType::get(Type::getInt8Ty(module.getContext()), 0);
  return *create_shared(module, bytes, Align(32), /*dynamic=*/true);
}

void pass_argument_block(Function& entry) {
  replace_everywhere(entry, Primitive::argument_block, 0, [&] { return entry.getArg(0); });
  for (Function* function : defined_functions(*entry.getParent())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      // The GPU's lookup tells its own memory from the address alone.
      if (primitive == Primitive::scratch_memory) {
        replace(*call, Constant::getNullValue(call->getType()));
      }
    }
  }
}

void create_cuda_entry(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const protocol::Target& target = compilation.target;
  protocol::Program& program = compilation.program;
  LLVMContext& context = kernel.module->getContext();
  IRBuilder<> builder(context);
  lower_depth_reports(compilation);
  const SmallVector<ThreadgroupVariable> variables = lay_out_threadgroup_memory(kernel, program);
  Function& entry = *move_body(*kernel.function, {builder.getPtrTy()}, builder);
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.addFnAttr("nvvm.maxntid",
                  std::to_string(std::min(target.shape.cuda.max_threads, kernel.max_threads)));
  Argument* block = entry.getArg(0);
  block->addAttr(Attribute::getWithByValType(
      context, ArrayType::get(builder.getInt8Ty(), program.argument_block_bytes)));
  // A parameter's address is never more aligned than this, whatever it asks for. Given more, LLVM
  // would add an index to it by setting bits.
  block->addAttr(Attribute::getWithAlignment(context, Align(16)));
  // Inline bytes can then be indexed where they are, and not in a copy for each thread.
  block->addAttr(Attribute::get(context, "nvvm.grid_constant"));

  bind_memory(builder, compilation, block, variables);
  std::exchange(kernel.function, &entry)->eraseFromParent();
  Positions positions(builder, block, target.shape, uses_warps(*kernel.module),
                      LaneOrder(*kernel.module));
  for (const Primitive primitive :
       {Primitive::thread_index, Primitive::position, Primitive::local_id, Primitive::group_id,
        Primitive::group_size, Primitive::dispatch_size, Primitive::group_count,
        Primitive::grid_size}) {
    for (const unsigned axis : {0, 1, 2}) {
      replace_everywhere(entry, primitive, axis, [&] { return positions.lower(primitive, axis); });
    }
  }
  pass_argument_block(entry);

  auto* proceed = cast<BranchInst>(entry.getEntryBlock().getTerminator());
  BasicBlock* leave = BasicBlock::Create(context, "", &entry);
  builder.CreateCondBr(positions.exists(), proceed->getSuccessor(0), leave);
  proceed->eraseFromParent();
  ReturnInst::Create(context, leave);
}

}  // namespace ingot::compiler
