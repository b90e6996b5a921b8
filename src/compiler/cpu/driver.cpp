#include "compiler/cpu/driver.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/bounds/lookup.hpp"
#include "compiler/cpu/rounds.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Geometry;
namespace {

using Axes = std::array<Value*, 3>;

/// What each vector of threads keeps in scratch memory.
struct FrameSizes {
  std::uint64_t private_bytes = 0;
  std::uint64_t saved_bytes = 0;
};

/// Offsets into a core's scratch memory. It begins with threadgroup memory, between its margins.
struct ScratchLayout {
  ScratchLayout(const LaneLayout& layout, const FrameSizes& frame)
      : saved_stride(alignTo(frame.saved_bytes, 64)) {
    // Without barriers, vectors run one after another and share one frame.
    const std::uint64_t vectors =
        layout.has_barriers ? protocol::kMaxThreadsPerThreadgroup / layout.width : 1;
    private_memory = cache_offset(layout);
    if (layout.cache_bytes != 0) private_memory += kCacheMaskRoom + layout.cache_bytes;
    states = private_memory + vectors * frame.private_bytes + kScratchMargin;
    saved = alignTo(states + vectors * sizeof(std::uint32_t), protocol::kScratchAlignment);
    end = saved + vectors * saved_stride;
  }

  std::uint64_t saved_stride;
  std::uint64_t private_memory;
  std::uint64_t states;
  std::uint64_t saved;
  std::uint64_t end;
};

class DriverBuilder {
 public:
  DriverBuilder(Function& driver, Function& step, const LaneLayout& layout, const FrameSizes& frame)
      : builder_(BasicBlock::Create(driver.getContext(), "", &driver)),
        driver_(driver),
        step_(step),
        layout_(layout),
        frame_(frame),
        scratch_(layout, frame),
        arguments_(step.arg_size(), builder_.getInt32(0)) {}

  std::uint64_t build() {
    Value* block = driver_.getArg(0);
    argument(StepArgument::block) = block;
    argument(StepArgument::scratch) = driver_.getArg(3);
    threads_ = load_axes(block, offsetof(Geometry, threads));
    dispatched_ = load_axes(block, offsetof(Geometry, threadgroup));
    groups_ = load_axes(block, offsetof(Geometry, threadgroups));
    if (layout_.cache_bytes != 0) empty_cache_unless(driver_.getArg(4));

    // One pass of the outer loop takes the threadgroups of the range that share a row of the grid.
    Value* end = driver_.getArg(2);
    repeat(driver_.getArg(1), end, [&](Value* first) {
      Value* row = builder_.CreateUDiv(first, groups_[0]);
      Value* from = builder_.CreateURem(first, groups_[0]);
      Value* count = least(builder_.CreateSub(end, first), builder_.CreateSub(groups_[0], from));
      Axes group = {from, builder_.CreateURem(row, groups_[1]),
                    builder_.CreateUDiv(row, groups_[1])};
      if (layout_.merges_groups) {
        run_group(group, count);
      } else {
        count_up(from, builder_.CreateAdd(from, count), 1,
                 [&](Value* x) { run_group({x, group[1], group[2]}, builder_.getInt64(1)); });
      }
      return builder_.CreateAdd(first, count);
    });
    builder_.CreateRetVoid();
    DominatorTree dominators(driver_);
    PromoteMemToReg(collect<AllocaInst>(driver_), dominators);
    return scratch_.end;
  }

 private:
  void empty_cache_unless(Value* continues) {
    BasicBlock* empty = BasicBlock::Create(driver_.getContext(), "", &driver_);
    BasicBlock* after = BasicBlock::Create(driver_.getContext(), "", &driver_);
    builder_.CreateCondBr(builder_.CreateIsNull(continues), empty, after);
    builder_.SetInsertPoint(empty);
    builder_.CreateMemSetInline(
        byte_offset(builder_, argument(StepArgument::scratch), cache_offset(layout_)),
        Align(protocol::kScratchAlignment), builder_.getInt8(0),
        builder_.getInt64(layout_.cache_mask_bytes));
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  /// Runs `count` neighbouring threadgroups as one.
  void run_group(const Axes& group, Value* count) {
    Axes size;
    for (unsigned axis = 0; axis < 3; ++axis) {
      Value* origin = builder_.CreateMul(group[axis], dispatched_[axis]);
      size[axis] = axis == 0 ? builder_.CreateMul(dispatched_[0], count) : dispatched_[axis];
      if (axis > 0 && layout_.shape.one_row) {
        size[axis] = builder_.getInt64(1);
      } else if (!layout_.shape.whole) {
        size[axis] = least(size[axis], builder_.CreateSub(threads_[axis], origin));
      }
      set(StepArgument::group_id, axis, group[axis]);
      set(StepArgument::group_origin, axis, origin);
      set(StepArgument::group_size, axis, size[axis]);
      Value* extent = argument(StepArgument::group_size, axis);
      set(StepArgument::inverse_size, axis,
          builder_.CreateAdd(
              builder_.CreateUDiv(builder_.getInt32((1U << kInverseBits) - 1), extent),
              builder_.getInt32(1)));
    }
    if (!layout_.has_barriers) {
      return for_each_vector(size,
                             [&] { call_step(builder_.getInt64(0), builder_.getInt32(kStart)); });
    }

    Value* threads = builder_.CreateMul(size[0], builder_.CreateMul(size[1], size[2]));
    run_in_rounds(builder_, step_, layout_, builder_.CreateTrunc(threads, builder_.getInt32Ty()),
                  byte_offset(builder_, argument(StepArgument::scratch), scratch_.states),
                  [&](Value* state, AroundStep around) {
                    for_each_vector(size, [&] {
                      // Here a vector is a SIMD-group, so the first thread's index gives its frame.
                      Value* frame = builder_.CreateUDiv(argument(StepArgument::first_index),
                                                         builder_.getInt32(layout_.width));
                      around(frame, [&] {
                        return call_step(builder_.CreateZExt(frame, builder_.getInt64Ty()), state);
                      });
                    });
                  });
  }

  void for_each_vector(const Axes& size, function_ref<void()> body) {
    Value* zero = builder_.getInt64(0);
    const auto along = [&](Value* length, Value* index_of_first) {
      count_up(zero, length, layout_.width, [&](Value* x) {
        Value* lanes = least(builder_.CreateSub(length, x), builder_.getInt64(layout_.width));
        Value* mask = builder_.CreateShl(builder_.getInt64(1), lanes);
        set(StepArgument::mask, 0, builder_.CreateSub(mask, builder_.getInt64(1)));
        set(StepArgument::first_id, 0, x);
        set(StepArgument::first_index, 0, builder_.CreateAdd(index_of_first, x));
        body();
      });
    };
    if (!layout_.by_rows) {
      return along(builder_.CreateMul(size[0], builder_.CreateMul(size[1], size[2])), zero);
    }
    if (layout_.has_barriers && !layout_.shape.one_row) return for_each_short_row(size, body);
    count_up(zero, size[2], 1, [&](Value* z) {
      count_up(zero, size[1], 1, [&](Value* y) {
        set(StepArgument::first_id, 1, y);
        set(StepArgument::first_id, 2, z);
        Value* row = builder_.CreateAdd(builder_.CreateMul(z, size[1]), y);
        along(size[0], builder_.CreateMul(row, size[0]));
      });
    });
  }

  /// Rows have only a vector or two. In nested loops, LLVM would prepare for many at each row's
  /// start.
  void for_each_short_row(const Axes& size, function_ref<void()> body) {
    BasicBlock* before = builder_.GetInsertBlock();
    Value* zero = builder_.getInt64(0);
    Value* threads = builder_.CreateMul(size[0], builder_.CreateMul(size[1], size[2]));
    count_up(zero, threads, layout_.width, [&](Value* index) {
      std::array<PHINode*, 3> position{};
      for (PHINode*& along : position) along = builder_.CreatePHI(zero->getType(), 2);
      for (const auto [axis, along] : enumerate(position)) set(StepArgument::first_id, axis, along);
      set(StepArgument::first_index, 0, index);
      set(StepArgument::mask, 0, builder_.getInt64(maxUIntN(layout_.width)));
      body();
      Value* carry = builder_.getInt64(layout_.width);
      for (const auto [along, length] : zip_equal(position, size)) {
        Value* next = builder_.CreateAdd(along, carry);
        Value* wraps = builder_.CreateICmpEQ(next, length);
        along->addIncoming(zero, before);
        along->addIncoming(builder_.CreateSelect(wraps, zero, next), builder_.GetInsertBlock());
        carry = builder_.CreateZExt(wraps, zero->getType());
      }
    });
  }

  Value* call_step(Value* frame, Value* state) {
    argument(StepArgument::private_memory) =
        in_scratch(scratch_.private_memory, frame, frame_.private_bytes);
    argument(StepArgument::saved) = in_scratch(scratch_.saved, frame, scratch_.saved_stride);
    argument(StepArgument::state) = state;
    return builder_.CreateCall(&step_, arguments_);
  }

  Value* in_scratch(std::uint64_t start, Value* index, std::uint64_t stride) {
    return builder_.CreatePtrAdd(byte_offset(builder_, argument(StepArgument::scratch), start),
                                 builder_.CreateMul(index, builder_.getInt64(stride)));
  }

  Value*& argument(StepArgument which, unsigned axis = 0) {
    return arguments_[position_of(which, axis)];
  }

  /// The driver counts in 64 bits, so that nothing overflows at the end of a full-sized grid.
  void set(StepArgument which, unsigned axis, Value* value) {
    argument(which, axis) = builder_.CreateTrunc(value, builder_.getInt32Ty());
  }

  Axes load_axes(Value* block, std::size_t offset) {
    Axes axes;
    for (const auto [axis, value] : enumerate(axes)) {
      value = builder_.CreateZExt(
          load_invariant(builder_, builder_.getInt32Ty(), block, offset + 4 * axis),
          builder_.getInt64Ty());
    }
    return axes;
  }

  Value* least(Value* left, Value* right) {
    return builder_.CreateBinaryIntrinsic(Intrinsic::umin, left, right);
  }

  BasicBlock* continue_in_new_block() {
    BasicBlock* block = BasicBlock::Create(driver_.getContext(), "", &driver_);
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
    return block;
  }

  void loop_back_if(Value* condition, BasicBlock* top) {
    BasicBlock* after = BasicBlock::Create(driver_.getContext(), "", &driver_);
    builder_.CreateCondBr(condition, top, after);
    builder_.SetInsertPoint(after);
  }

  /// Runs at least once. `body` returns the counter's next value.
  void repeat(Value* from, Value* end, function_ref<Value*(Value*)> body) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* top = continue_in_new_block();
    PHINode* counter = builder_.CreatePHI(from->getType(), 2);
    counter->addIncoming(from, before);
    Value* next = body(counter);
    counter->addIncoming(next, builder_.GetInsertBlock());
    loop_back_if(builder_.CreateICmpULT(next, end), top);
  }

  void count_up(Value* from, Value* end, unsigned step, function_ref<void(Value*)> body) {
    repeat(from, end, [&](Value* counter) {
      body(counter);
      return builder_.CreateNUWAdd(counter, builder_.getInt64(step));
    });
  }

  IRBuilder<> builder_;
  Function& driver_;
  Function& step_;
  const LaneLayout& layout_;
  const FrameSizes& frame_;
  ScratchLayout scratch_;
  SmallVector<Value*> arguments_;
  Axes threads_{};
  Axes dispatched_{};
  Axes groups_{};
};

}  // namespace

void create_driver(Compilation& compilation) {
  Function& step = *compilation.kernel.function;
  const LaneLayout layout = lane_layout_of(compilation);
  const auto stack_of = [&](StringRef bytes) {
    return deepest_stack(compilation.module(), [&](Function& one) { return fact(one, bytes); });
  };
  const FrameSizes frame{stack_of(kPrivateBytes), stack_of(kSavedBytes)};
  define_lookup(compilation, [&](IRBuilderBase& builder, Value* /*address*/, Value* scratch) {
    const std::uint64_t end = ScratchLayout(layout, frame).states - kScratchMargin;
    return Bounds{byte_offset(builder, scratch, kScratchMargin),
                  byte_offset(builder, scratch, end)};
  });
  IRBuilder<> types(step.getContext());
  auto* type = FunctionType::get(types.getVoidTy(),
                                 {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty(),
                                  types.getPtrTy(), types.getInt32Ty()},
                                 false);
  Function& driver =
      *Function::Create(type, GlobalValue::ExternalLinkage, "ingot.driver", step.getParent());
  driver.setDoesNotThrow();
  // With these, LLVM loads the bounds of a buffer once, and not wherever they are tested.
  if (!compilation.target.checked)
    driver.addDereferenceableParamAttr(0, compilation.program.argument_block_bytes);
  driver.addParamAttr(
      0, Attribute::getWithAlignment(step.getContext(), Align(alignof(std::uint64_t))));
  driver.addParamAttr(
      3, Attribute::getWithAlignment(step.getContext(), Align(protocol::kScratchAlignment)));
  SmallVector<Function*> functions = defined_functions(compilation.module());
  functions.push_back(&driver);
  for (Function* function : functions) {
    function->addFnAttr("prefer-vector-width", "512");
    // LLVM's refined estimates give NaN at zero and infinity.
    function->addFnAttr("reciprocal-estimates", "none");
  }
  step.setLinkage(GlobalValue::InternalLinkage);
  step.addFnAttr(Attribute::AlwaysInline);
  driver.addFnAttr(step.getFnAttribute(kKernelAttribute));
  step.removeFnAttr(kKernelAttribute);
  compilation.kernel.function = &driver;
  compilation.program.cpu.scratch_bytes = DriverBuilder(driver, step, layout, frame).build();
}

}  // namespace ingot::compiler
