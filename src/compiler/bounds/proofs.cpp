#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/bounds/passes.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::uint64_t kAllBytes = std::numeric_limits<std::uint64_t>::max();

/// What holds at an address in every launch.
struct Room {
  std::uint64_t bytes = 0;  ///< That may be touched from there on.
  Align alignment;
};

class Prover {
 public:
  Prover(Function& function, const Compilation& compilation, DenseMap<const Value*, Room>& passed)
      : compilation_(compilation),
        layout_(function.getDataLayout()),
        evolution_(function),
        values_(&evolution_.assumptions, &layout_),
        passed_(passed) {}

  void prove(const MemoryAccess& access) {
    Instruction& instruction = *access.instruction;
    if (is_texel(*access.address)) {
      mark_proved(instruction, kInside);
      return mark_proved(instruction, kAligned);
    }
    const Room room = room_at(*access.address, instruction, access.bytes);
    if (room.bytes >= access.bytes || access.is_inside()) {
      mark_proved(instruction, kInside);
    } else if (isa<LoadInst>(instruction) && room.alignment >= std::bit_ceil(access.bytes)) {
      clampable.push_back(cast<LoadInst>(&instruction));
    }
    if (room.alignment >= access.alignment) {
      mark_proved(instruction, kAligned);
    } else if (compilation_.traits.takes_any_alignment && !instruction.isAtomic()) {
      // A CPU takes any address, as long as the code generator is not told otherwise.
      setLoadStoreAlignment(&instruction, room.alignment);
      mark_proved(instruction, kAligned);
    }
  }

  /// A parameter has the least of what its arguments have.
  void note(CallInst& call) {
    for (const auto [parameter, argument] : zip_equal(callee_of(&call)->args(), call.args())) {
      if (!argument->getType()->isPointerTy()) continue;
      const Room given = room_at(argument, call, kAllBytes);
      Room& room = passed_.try_emplace(&parameter, given).first->second;
      room = {std::min(room.bytes, given.bytes), std::min(room.alignment, given.alignment)};
    }
  }

  /// The bytes of a table or of an inline slot, which is only read and whose size is known.
  [[nodiscard]] std::uint64_t constant_bytes(const Value* root) const {
    if (const protocol::Binding* binding = compilation_.kernel.binding_of(root)) {
      return inline_bytes_of(*binding, compilation_.target);
    }
    const auto* table = dyn_cast<GlobalVariable>(root);
    return table && table->isConstant() ? layout_.getTypeAllocSize(table->getValueType()) : 0;
  }

  /// Loads that may lie outside, and cannot straddle the end of a page.
  SmallVector<LoadInst*> clampable;

 private:
  /// Only the standard library addresses a texture, and it keeps inside the sizes that the host has
  /// checked.
  bool is_texel(Value* pointer) {
    const Origins::Objects& objects = origins_.of(pointer);
    return !objects.has_null && objects.are_all([&](const Value* object) {
      const protocol::Binding* binding = compilation_.kernel.binding_of(object);
      return binding && binding->is_texture_memory();
    });
  }

  Room room_in(Value* root) const {
    // Threadgroup arguments and inline bytes are placed at multiples of this.
    constexpr Align kGranule = Align::Constant<16>();
    const KernelModule& kernel = compilation_.kernel;
    if (const protocol::Binding* binding = kernel.binding_of(root)) {
      const protocol::Argument& argument = binding->argument;
      if (const std::uint64_t bytes = constant_bytes(root)) return {bytes, kGranule};
      return {argument.reference ? argument.element_bytes : 0,
              kernel.is_threadgroup_memory(root) ? kGranule : Align(argument.alignment)};
    }
    if (const auto* global = dyn_cast<GlobalVariable>(root)) {
      return {layout_.getTypeAllocSize(global->getValueType()), global->getAlign().valueOrOne()};
    }
    if (const auto* local = dyn_cast<AllocaInst>(root)) {
      return {local->getAllocationSize(layout_).value_or(TypeSize::getZero()), local->getAlign()};
    }
    return passed_.lookup(root);
  }

  /// The search ends as soon as it has found the bytes that are `needed`.
  Room room_at(Value* pointer, Instruction& user, std::uint64_t needed, unsigned depth = 0) {
    constexpr unsigned kMaxChoices = 3;
    ScalarEvolution& scalars = evolution_.scalars;
    const SCEV* address = scalars.getSCEV(pointer);
    const auto* base = dyn_cast<SCEVUnknown>(scalars.getPointerBase(address));
    if (!base) return {};
    Room room = room_in(base->getValue());
    if (auto* choice = dyn_cast<Instruction>(base->getValue());
        isa_and_nonnull<PHINode, SelectInst>(choice)) {
      room = depth < kMaxChoices ? room_in_choice(*choice, depth) : Room();
    }
    const SCEV* offset = scalars.removePointerBase(address);
    room.alignment = commonAlignment(
        room.alignment, std::uint64_t{1} << std::min(scalars.getMinTrailingZeros(offset), 32U));
    if (room.bytes == 0) return room;
    std::uint64_t most = scalars.getUnsignedRangeMax(offset).getZExtValue();
    if (!isa<SCEVConstant>(offset) && SaturatingAdd(most, needed) > room.bytes) {
      most = std::min(most, greatest_offset(pointer, base->getValue(), user));
    }
    room.bytes -= std::min(room.bytes, most);
    return room;
  }

  /// A pointer that a loop moves in a way of its own keeps the alignment of all its steps.
  Room room_in_choice(Instruction& choice, unsigned depth) {
    Room least{kAllBytes, Align(Value::MaximumAlignment)};
    const bool is_open = !open_.insert(&choice).second;
    if (is_open) return {0, least.alignment};
    for (Value* source : pointer_sources(&choice)) {
      if (isa<ConstantPointerNull, UndefValue>(source)) {
        least.bytes = 0;
        continue;
      }
      Instruction* definition = dyn_cast<Instruction>(source);
      const Room room = room_at(source, definition ? *definition : choice, kAllBytes, depth + 1);
      least = {std::min(least.bytes, room.bytes), std::min(least.alignment, room.alignment)};
    }
    open_.erase(&choice);
    return least;
  }

  /// Unlike scalar evolution, this knows the conditions under which the user runs.
  std::uint64_t greatest_offset(Value* pointer, const Value* base, Instruction& user) {
    ConstantRange offsets(APInt(64, 0));
    while (auto* element = dyn_cast<GEPOperator>(pointer)) {
      SmallMapVector<Value*, APInt, 4> indices;
      APInt fixed(64, 0);
      if (!element->collectOffset(layout_, 64, indices, fixed)) break;
      offsets = offsets.add(fixed);
      for (const auto& [index, scale] : indices) {
        offsets = offsets.add(range_of(index, user).sextOrTrunc(64).multiply(scale));
      }
      pointer = element->getPointerOperand();
    }
    return pointer == base ? offsets.getUnsignedMax().getZExtValue() : kAllBytes;
  }

  ConstantRange range_of(Value* value, Instruction& user, unsigned depth = 0) {
    constexpr unsigned kMaxDepth = 4;
    ConstantRange range = evolution_.scalars.getUnsignedRange(evolution_.scalars.getSCEV(value));
    range = range.intersectWith(values_.getConstantRange(value, &user, /*UndefAllowed=*/false));
    if (depth == kMaxDepth || !isa<BinaryOperator, ZExtInst, SExtInst>(value)) return range;
    const auto* step = cast<Instruction>(value);
    const ConstantRange first = range_of(step->getOperand(0), user, depth + 1);
    if (const auto* widening = dyn_cast<CastInst>(step)) {
      return range.intersectWith(first.castOp(widening->getOpcode(), range.getBitWidth()));
    }
    return range.intersectWith(first.binaryOp(cast<BinaryOperator>(step)->getOpcode(),
                                              range_of(step->getOperand(1), user, depth + 1)));
  }

  const Compilation& compilation_;
  const DataLayout& layout_;
  Evolution evolution_;
  LazyValueInfo values_;
  Origins origins_;
  DenseMap<const Value*, Room>& passed_;
  SmallPtrSet<const Instruction*, 4> open_;
};

/// Only through indexing, so that the offset can be computed without the pointers' values.
Value* sole_variable_of(Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return objects.size() == 1 ? const_cast<Value*>(objects.front()) : nullptr;
}

void clamp(LoadInst& load, Value* root, std::uint64_t size, PointerOffsets& offsets) {
  IRBuilder<> builder(&load);
  Value* offset = offsets(load.getPointerOperand());
  Value* is_inside = builder.CreateICmpULT(offset, builder.getInt64(size));
  Instruction* clamped = load.clone();
  clamped->setOperand(
      0, builder.CreatePtrAdd(root, builder.CreateSelect(is_inside, offset, builder.getInt64(0))));
  mark_proved(*builder.Insert(clamped), kInside);
  replace(load, builder.CreateSelect(is_inside, clamped, Constant::getNullValue(load.getType())));
}

void prove_in_module(Compilation& compilation) {
  DenseMap<const Value*, Room> passed;
  const SmallVector<CallGroup> groups = call_groups(compilation.module());
  for (const auto& [functions, is_recursive] : reverse(groups)) {
    for (Function* function : functions) {
      // Not all the calls of a recursive function have been seen yet.
      for (const Argument& parameter : function->args()) {
        if (is_recursive) passed[&parameter] = {};
      }
      SmallVector<std::tuple<LoadInst*, Value*, std::uint64_t>> clamps;
      {
        Prover prover(*function, compilation, passed);
        for (const MemoryAccess& access : memory_accesses(*function)) {
          if (!access.is_safe()) prover.prove(access);
        }
        for (CallInst* call : calls_in(*function)) prover.note(*call);
        for (LoadInst* load : prover.clampable) {
          Value* root = sole_variable_of(load->getPointerOperand());
          const std::uint64_t size = root ? prover.constant_bytes(root) : 0;
          if (size != 0 && !load->getType()->isPointerTy()) clamps.emplace_back(load, root, size);
        }
      }
      PointerOffsets offsets(function->getDataLayout());
      for (const auto [load, root, size] : clamps) clamp(*load, root, size, offsets);
    }
  }
}

std::size_t count_accesses(const Compilation& compilation,
                           function_ref<bool(const MemoryAccess&)> counts) {
  std::size_t count = 0;
  for (Function* function : defined_functions(compilation.module())) {
    count += count_if(memory_accesses(*function), counts);
  }
  return count;
}

/// Nothing but the proofs may rely on the size.
void prove_for_threadgroups(Compilation& compilation, const protocol::Extent& largest) {
  SmallVector<CallInst*> positions;
  for (Function* function : defined_functions(compilation.module())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::local_id && primitive != Primitive::thread_index) continue;
      const std::uint32_t limit = primitive == Primitive::local_id
                                      ? largest.at(axis_of(*call))
                                      : largest[0] * largest[1] * largest[2];
      call->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, limit)));
      positions.push_back(call);
    }
  }
  prove_in_module(compilation);
  for (CallInst* call : positions) call->removeRetAttr(Attribute::Range);
}

}  // namespace

void prove_accesses(Compilation& compilation) {
  // This also gives threadgroup variables their final alignment.
  count_threadgroup_memory(compilation);
  prove_in_module(compilation);
  if (compilation.program.static_threadgroup_bytes == 0) return;

  // Rounded sizes come first, so that a kernel which is launched with many needs few versions.
  const protocol::Extent& exact = compilation.target.threadgroup;
  protocol::Extent rounded{};
  std::ranges::transform(exact, rounded.begin(), std::bit_ceil<std::uint32_t>);
  const auto may_gain = [&](const MemoryAccess& access) {
    const Value* object = getUnderlyingObject(*access.address, /*MaxLookup=*/0);
    return !access.is_inside() && !compilation.kernel.binding_of(object);
  };
  const auto is_inside = [](const MemoryAccess& access) { return access.is_inside(); };
  protocol::Extent tried = protocol::kLargestThreadgroup;
  for (const protocol::Extent& size : {rounded, exact}) {
    if (std::exchange(tried, size) == size || count_accesses(compilation, may_gain) == 0) break;
    const std::size_t before = count_accesses(compilation, is_inside);
    prove_for_threadgroups(compilation, size);
    if (count_accesses(compilation, is_inside) != before) {
      compilation.program.largest_threadgroup = size;
    }
  }
}

}  // namespace ingot::compiler
