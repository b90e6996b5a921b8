#include "compiler/ir/primitives.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <array>

#include "protocol/launch.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kPrefix = "__ingot_";

/// A name that ends in an underscore is followed by a combiner's, or by a type.
constexpr std::array kNames = std::to_array<std::pair<Primitive, StringLiteral>>({
    {Primitive::on_gpu, "on_gpu"},
    {Primitive::gpu_exp2, "gpu_exp2"},
    {Primitive::gpu_log2, "gpu_log2"},
    {Primitive::gpu_sin, "gpu_sin"},
    {Primitive::gpu_cos, "gpu_cos"},
    {Primitive::gpu_rsqrt, "gpu_rsqrt"},
    {Primitive::argument_block, "argument_block"},
    {Primitive::thread_index, "thread_index"},
    {Primitive::position, "position"},
    {Primitive::local_id, "local_id"},
    {Primitive::group_id, "group_id"},
    {Primitive::group_size, "group_size"},
    {Primitive::dispatch_size, "dispatch_size"},
    {Primitive::group_count, "group_count"},
    {Primitive::grid_size, "grid_size"},
    {Primitive::print, "print"},
    {Primitive::print_line, "print_line"},
    {Primitive::checked_access, "checked_access_"},
    {Primitive::checked_event, "checked_event"},
    {Primitive::threadgroup_barrier, "threadgroup_barrier"},
    {Primitive::simdgroup_barrier, "simdgroup_barrier"},
    {Primitive::ballot, "simd_ballot"},
    {Primitive::shuffle, "simd_shuffle"},
    {Primitive::shuffle_up, "simd_shuffle_up"},
    {Primitive::shuffle_down, "simd_shuffle_down"},
    {Primitive::shuffle_xor, "simd_shuffle_xor"},
    {Primitive::reduce, "simd_reduce_"},
    {Primitive::inclusive_scan, "simd_inclusive_"},
    {Primitive::exclusive_scan, "simd_exclusive_"},
    {Primitive::tile_product, "tile_product"},
});

std::optional<ConstantRange> range_of(Primitive primitive) {
  constexpr unsigned kLimit = protocol::kMaxThreadsPerThreadgroup;
  switch (primitive) {
    case Primitive::thread_index:
    case Primitive::local_id: return ConstantRange(APInt(32, 0), APInt(32, kLimit));
    case Primitive::group_size:
    case Primitive::dispatch_size: return ConstantRange(APInt(32, 1), APInt(32, kLimit + 1));
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Primitive> primitive_of(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration() || !name.consume_front(kPrefix)) return std::nullopt;
  for (const auto& [primitive, known] : kNames) {
    if (known.ends_with("_") ? name.starts_with(known) : name == known) return primitive;
  }
  return std::nullopt;
}

std::optional<Primitive> called_primitive(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee ? primitive_of(*callee) : std::nullopt;
}

bool is_geometry(Primitive primitive) {
  return primitive >= Primitive::thread_index && primitive <= Primitive::grid_size;
}

bool is_check(Primitive primitive) {
  return primitive == Primitive::checked_access || primitive == Primitive::checked_event;
}

bool is_cross_lane(Primitive primitive) { return primitive >= Primitive::simdgroup_barrier; }

unsigned axis_of(const CallInst& call) {
  return call.arg_empty() ? 0 : cast<ConstantInt>(call.getArgOperand(0))->getZExtValue();
}

Value* create_primitive_call(IRBuilderBase& builder, Primitive primitive,
                             ArrayRef<Value*> arguments) {
  return create_primitive_call(builder, primitive, builder.getInt32Ty(), arguments);
}

CallInst* create_primitive_call(IRBuilderBase& builder, Primitive primitive, Type* result,
                                ArrayRef<Value*> arguments, const Twine& suffix) {
  Module& module = *builder.GetInsertBlock()->getModule();
  const auto* entry = find_if(kNames, [&](const auto& known) { return known.first == primitive; });
  auto* type = FunctionType::get(
      result, map_to_vector(arguments, [](const Value* value) { return value->getType(); }), false);
  return builder.CreateCall(
      module.getOrInsertFunction((kPrefix + entry->second + suffix).str(), type), arguments);
}

Value* create_geometry_call(IRBuilderBase& builder, Primitive primitive, unsigned axis) {
  if (primitive == Primitive::thread_index) return create_primitive_call(builder, primitive, {});
  return create_primitive_call(builder, primitive, {builder.getInt32(axis)});
}

Value* create_thread_count(IRBuilderBase& builder) {
  Value* threads = builder.getInt32(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    threads =
        builder.CreateMul(threads, create_geometry_call(builder, Primitive::group_size, axis));
  }
  return threads;
}

Combiner combiner_of(const CallInst& call) {
  return StringSwitch<Combiner>(call.getCalledFunction()->getName().rsplit('_').second)
      .Case("fadd", Combiner::fadd)
      .Case("fmul", Combiner::fmul)
      .Case("fmin", Combiner::fmin)
      .Case("fmax", Combiner::fmax)
      .Case("mul", Combiner::mul)
      .Case("and", Combiner::bit_and)
      .Case("or", Combiner::bit_or)
      .Case("xor", Combiner::bit_xor)
      .Case("umin", Combiner::umin)
      .Case("umax", Combiner::umax)
      .Case("smin", Combiner::smin)
      .Case("smax", Combiner::smax)
      .Default(Combiner::add);
}

Value* combine(IRBuilderBase& builder, Combiner combiner, Value* left, Value* right) {
  switch (combiner) {
    case Combiner::fadd: return builder.CreateFAdd(left, right);
    case Combiner::fmul: return builder.CreateFMul(left, right);
    case Combiner::fmin: return builder.CreateMinNum(left, right);
    case Combiner::fmax: return builder.CreateMaxNum(left, right);
    case Combiner::add: return builder.CreateAdd(left, right);
    case Combiner::mul: return builder.CreateMul(left, right);
    case Combiner::bit_and: return builder.CreateAnd(left, right);
    case Combiner::bit_or: return builder.CreateOr(left, right);
    case Combiner::bit_xor: return builder.CreateXor(left, right);
    case Combiner::umin: return builder.CreateBinaryIntrinsic(Intrinsic::umin, left, right);
    case Combiner::umax: return builder.CreateBinaryIntrinsic(Intrinsic::umax, left, right);
    case Combiner::smin: return builder.CreateBinaryIntrinsic(Intrinsic::smin, left, right);
    case Combiner::smax: return builder.CreateBinaryIntrinsic(Intrinsic::smax, left, right);
  }
  llvm_unreachable("unknown combiner");
}

Constant* identity_of(Combiner combiner, Type* type) {
  const unsigned bits = type->getScalarSizeInBits();
  switch (combiner) {
    case Combiner::fmul: return ConstantFP::get(type, 1.0);
    case Combiner::fmin:
    case Combiner::fmax: return ConstantFP::getQNaN(type);
    case Combiner::mul: return ConstantInt::get(type, 1);
    case Combiner::bit_and:
    case Combiner::umin: return Constant::getAllOnesValue(type);
    case Combiner::smin: return ConstantInt::get(type, APInt::getSignedMaxValue(bits));
    case Combiner::smax: return ConstantInt::get(type, APInt::getSignedMinValue(bits));
    default: return Constant::getNullValue(type);
  }
}

void describe_primitives(Module& module) {
  for (Function& function : module) {
    const auto primitive = primitive_of(function);
    if (!primitive) continue;
    // Clang's `noundef` would make it undefined to shuffle a value that only some lanes have set.
    function.setAttributes({});
    for (User* user : function.users()) {
      if (auto* call = dyn_cast<CallInst>(user)) call->setAttributes({});
    }
    function.setDoesNotThrow();
    function.setWillReturn();
    if (*primitive == Primitive::print || *primitive == Primitive::print_line) continue;
    if (*primitive < Primitive::print) {
      function.setDoesNotAccessMemory();
      function.setSpeculatable();
      if (is_geometry(*primitive)) function.addRetAttr(Attribute::NoUndef);
      if (const auto range = range_of(*primitive)) function.addRangeRetAttr(*range);
      continue;
    }
    function.setConvergent();
    // A hidden side effect keeps equal calls under different masks from being merged or moved.
    // An event touches all memory: loads checked in place must not pass it.
    if (*primitive >= Primitive::ballot || *primitive == Primitive::checked_access) {
      function.setOnlyAccessesInaccessibleMemory();
    }
    // A site has to stay a constant.
    if (is_check(*primitive)) function.addFnAttr(Attribute::NoMerge);
  }
}

SmallVector<std::pair<CallInst*, Primitive>> primitive_calls(Function& function) {
  SmallVector<std::pair<CallInst*, Primitive>> calls;
  for (Instruction& instruction : instructions(function)) {
    if (const auto primitive = called_primitive(&instruction)) {
      calls.emplace_back(cast<CallInst>(&instruction), *primitive);
    }
  }
  return calls;
}

}  // namespace ingot::compiler
