#include "compiler/bounds/lookup.hpp"

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::AddressRange;
using protocol::DeclaredRange;
using protocol::RangeTable;
namespace {

constexpr StringLiteral kLookup = "ingot.look_up_bounds";

class LookupBuilder {
 public:
  explicit LookupBuilder(Function& lookup)
      : builder(BasicBlock::Create(lookup.getContext(), "", &lookup)), lookup_(lookup) {}

  /// Returns these bounds if the address is in them.
  void offer(const Bounds& bounds, Value* is_writable) {
    BasicBlock* found = create_block();
    BasicBlock* next = create_block();
    Value* is_allowed = builder.CreateOr(is_writable, builder.CreateNot(lookup_.getArg(1)));
    builder.CreateCondBr(
        builder.CreateAnd(create_inside_test(builder, address(), 1, bounds), is_allowed), found,
        next);
    builder.SetInsertPoint(found);
    give(bounds);
    builder.SetInsertPoint(next);
  }

  Bounds load_range(Value* range, std::int64_t offset) {
    const auto limit = [&](std::size_t member) {
      return load_invariant(builder, builder.getPtrTy(), range, offset + member);
    };
    Value* begin = limit(offsetof(AddressRange, begin));
    return {begin, limit(offsetof(AddressRange, end))};
  }

  /// The table is sorted and has no overlaps, so the last range
  /// that starts at or before the address is the only one that can hold it.
  void search_table(std::uint32_t field) {
    Value* table =
        load_invariant(builder, builder.getPtrTy(), block(), field + offsetof(RangeTable, address));
    Value* size =
        load_invariant(builder, builder.getInt64Ty(), block(), field + offsetof(RangeTable, count));
    BasicBlock* before = builder.GetInsertBlock();
    BasicBlock* halve = create_block();
    BasicBlock* narrowed = create_block();
    BasicBlock* after = create_block();
    builder.CreateCondBr(builder.CreateIsNull(size), after, halve);

    builder.SetInsertPoint(halve);
    PHINode* first = builder.CreatePHI(table->getType(), 2);
    PHINode* count = builder.CreatePHI(size->getType(), 2);
    Value* half = builder.CreateLShr(count, 1);
    Value* middle = builder.CreatePtrAdd(
        first, builder.CreateMul(half, builder.getInt64(sizeof(DeclaredRange))));
    Value* chosen = builder.CreateSelect(
        builder.CreateICmpULE(load_range(middle, 0).begin, address()), middle, first);
    Value* rest = builder.CreateSub(count, half);
    first->addIncoming(table, before);
    first->addIncoming(chosen, halve);
    count->addIncoming(size, before);
    count->addIncoming(rest, halve);
    builder.CreateCondBr(builder.CreateICmpUGT(rest, builder.getInt64(1)), halve, narrowed);

    builder.SetInsertPoint(narrowed);
    const Bounds bounds = load_range(chosen, 0);
    offer(bounds, builder.CreateIsNotNull(load_invariant(builder, builder.getInt64Ty(), chosen,
                                                         offsetof(DeclaredRange, is_writable))));
    builder.CreateBr(after);
    builder.SetInsertPoint(after);
  }

  void give(const Bounds& bounds) {
    const std::array pair = {bounds.begin, bounds.end};
    builder.CreateAggregateRet(pair.data(), pair.size());
  }

  [[nodiscard]] Value* address() const { return lookup_.getArg(0); }
  [[nodiscard]] Value* block() const { return lookup_.getArg(2); }
  [[nodiscard]] Value* scratch() const { return lookup_.getArg(3); }

  IRBuilder<> builder;

 private:
  BasicBlock* create_block() { return BasicBlock::Create(lookup_.getContext(), "", &lookup_); }

  Function& lookup_;
};

}  // namespace

std::uint32_t bounds_field(protocol::Program& program, unsigned binding) {
  protocol::Binding& bound = program.bindings[binding];
  const bool is_threadgroup = bound.argument.kind == protocol::ArgumentKind::threadgroup;
  if (bound.bounds_offset == 0) {
    bound.bounds_offset =
        append_field(program, is_threadgroup ? sizeof(std::uint32_t) : sizeof(AddressRange));
  }
  return bound.bounds_offset;
}

Bounds look_up_bounds(IRBuilderBase& builder, Value* address, bool for_writing,
                      Value* argument_block, Value* scratch_memory) {
  Module& module = *builder.GetInsertBlock()->getModule();
  PointerType* pointer = builder.getPtrTy();
  FunctionCallee lookup = module.getOrInsertFunction(
      kLookup, StructType::get(pointer, pointer), pointer, builder.getInt1Ty(), pointer, pointer);
  // All that it reads stays the same during the launch.
  auto& function = *cast<Function>(lookup.getCallee());
  if (function.isDeclaration()) function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.addFnAttr(kRoutineAttribute);
  if (!argument_block) {
    argument_block = create_primitive_call(builder, Primitive::argument_block, pointer, {});
    scratch_memory = create_primitive_call(builder, Primitive::scratch_memory, pointer, {});
  }
  Value* pair =
      builder.CreateCall(lookup, {builder.CreateAddrSpaceCast(address, pointer),
                                  builder.getInt1(for_writing), argument_block, scratch_memory});
  const auto limit = [&](unsigned index) {
    return builder.CreateAddrSpaceCast(builder.CreateExtractValue(pair, index), address->getType());
  };
  Value* begin = limit(0);
  return {begin, limit(1)};
}

bool needs_lookups(const Module& module) { return module.getFunction(kLookup); }

void prepare_lookups(Compilation& compilation) {
  protocol::Program& program = compilation.program;
  for (const auto [index, binding] : enumerate(program.bindings)) {
    if (binding.used && binding.argument.kind != protocol::ArgumentKind::threadgroup &&
        inline_bytes_of(binding, compilation.target) == 0) {
      bounds_field(program, index);
    }
  }
  program.ranges_offset = append_field(program, sizeof(RangeTable));
}

void define_lookup(Compilation& compilation,
                   function_ref<Bounds(IRBuilderBase&, Value*, Value*)> own_memory) {
  Function* function = compilation.module().getFunction(kLookup);
  if (!function) return;
  function->setLinkage(GlobalValue::InternalLinkage);
  function->addFnAttr(Attribute::NoInline);
  function->setMemoryEffects(MemoryEffects::readOnly());
  LookupBuilder lookup(*function);
  IRBuilder<>& builder = lookup.builder;
  const auto offer_constant = [&](Value* start, std::uint64_t bytes) {
    start = builder.CreateAddrSpaceCast(start, builder.getPtrTy());
    lookup.offer({start, byte_offset(builder, start, bytes)}, builder.getFalse());
  };

  const protocol::Program& program = compilation.program;
  lookup.search_table(program.ranges_offset);
  for (const protocol::Binding& binding : program.bindings) {
    if (binding.bounds_offset == 0 ||
        binding.argument.kind == protocol::ArgumentKind::threadgroup) {
      continue;
    }
    lookup.offer(lookup.load_range(lookup.block(), binding.bounds_offset),
                 builder.getInt1(binding.written));
  }
  lookup.offer(own_memory(builder, lookup.address(), lookup.scratch()), builder.getTrue());
  offer_constant(lookup.block(), program.argument_block_bytes);
  for (GlobalVariable& global : compilation.module().globals()) {
    if (!global.isConstant() || global.use_empty()) continue;
    offer_constant(&global, global.getDataLayout().getTypeAllocSize(global.getValueType()));
  }
  lookup.give(no_memory(builder.getPtrTy()));
}

}  // namespace ingot::compiler
