#include "compiler/ir/primitives.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <array>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kPrefix = "__ingot_";

constexpr StringLiteral kMostThreads = "ingot.most-threads";

enum class Kind : std::uint8_t {
  pure,
  geometry,  ///< Pure too.
  effect,
  check,
  threadgroup_wait,
  lane_barrier,
  lane_exchange,  ///< Of values, and not through memory.
};

struct Traits {
  Primitive primitive;
  /// One that ends in an underscore is followed by a combiner's, or by a type.
  StringLiteral name;
  Kind kind;
};

constexpr std::array kTraits = std::to_array<Traits>({
    {Primitive::on_gpu, "on_gpu", Kind::pure},
    {Primitive::has_tensor_cores, "has_tensor_cores", Kind::pure},
    {Primitive::has_warpgroups, "has_warpgroups", Kind::pure},
    {Primitive::has_pair_products, "has_pair_products", Kind::pure},
    {Primitive::has_matrix_unit, "has_matrix_unit", Kind::pure},
    {Primitive::is_checked, "is_checked", Kind::pure},
    {Primitive::workspace, "workspace", Kind::pure},
    {Primitive::can_copy_ahead, "can_copy_ahead", Kind::pure},
    {Primitive::copy_ahead, "copy_ahead", Kind::effect},
    {Primitive::await_copies, "await_copies", Kind::effect},
    {Primitive::load_early, "load_early_", Kind::effect},
    {Primitive::warpgroup, "warpgroup_", Kind::threadgroup_wait},
    {Primitive::gpu_exp2, "gpu_exp2", Kind::pure},
    {Primitive::gpu_log2, "gpu_log2", Kind::pure},
    {Primitive::gpu_sin, "gpu_sin", Kind::pure},
    {Primitive::gpu_cos, "gpu_cos", Kind::pure},
    {Primitive::gpu_rsqrt, "gpu_rsqrt", Kind::pure},
    {Primitive::add_pair_products, "add_pair_products", Kind::pure},
    {Primitive::matrix_unit, "matrix_unit", Kind::effect},
    {Primitive::argument_block, "argument_block", Kind::pure},
    {Primitive::scratch_memory, "scratch_memory", Kind::pure},
    {Primitive::bounded, "bounded_", Kind::pure},
    {Primitive::first_lane, "first_lane_", Kind::pure},
    {Primitive::thread_index, "thread_index", Kind::geometry},
    {Primitive::position, "position", Kind::geometry},
    {Primitive::local_id, "local_id", Kind::geometry},
    {Primitive::group_id, "group_id", Kind::geometry},
    {Primitive::group_size, "group_size", Kind::geometry},
    {Primitive::dispatch_size, "dispatch_size", Kind::geometry},
    {Primitive::group_count, "group_count", Kind::geometry},
    {Primitive::grid_size, "grid_size", Kind::geometry},
    {Primitive::print, "print", Kind::effect},
    {Primitive::print_line, "print_line", Kind::effect},
    {Primitive::call_too_deep, "call_too_deep", Kind::effect},
    {Primitive::checked_access, "checked_access_", Kind::check},
    {Primitive::checked_event, "checked_event", Kind::check},
    {Primitive::unset, "unset_", Kind::pure},
    {Primitive::doubtful, "doubtful", Kind::pure},
    {Primitive::yield, "yield", Kind::threadgroup_wait},
    {Primitive::threadgroup_barrier, "threadgroup_barrier", Kind::threadgroup_wait},
    {Primitive::simdgroup_barrier, "simdgroup_barrier", Kind::lane_barrier},
    {Primitive::order_lanes, "order_lanes", Kind::lane_barrier},
    {Primitive::ballot, "simd_ballot", Kind::lane_exchange},
    {Primitive::shuffle, "simd_shuffle", Kind::lane_exchange},
    {Primitive::shuffle_up, "simd_shuffle_up", Kind::lane_exchange},
    {Primitive::shuffle_down, "simd_shuffle_down", Kind::lane_exchange},
    {Primitive::shuffle_xor, "simd_shuffle_xor", Kind::lane_exchange},
    {Primitive::reduce, "simd_reduce_", Kind::lane_exchange},
    {Primitive::inclusive_scan, "simd_inclusive_", Kind::lane_exchange},
    {Primitive::exclusive_scan, "simd_exclusive_", Kind::lane_exchange},
    {Primitive::tile_product, "tile_product", Kind::lane_exchange},
    {Primitive::tile_transpose, "tile_transpose", Kind::lane_exchange},
});

const Traits& traits_of(Primitive primitive) {
  return *std::ranges::find(kTraits, primitive, &Traits::primitive);
}

std::optional<ConstantRange> range_of(Primitive primitive, const Module& module) {
  const std::uint32_t known = fact(module, kMostThreads);
  const std::uint32_t limit = known != 0 ? known : protocol::kMaxThreadsPerThreadgroup;
  switch (primitive) {
    case Primitive::thread_index:
    case Primitive::local_id: return ConstantRange(APInt(32, 0), APInt(32, limit));
    case Primitive::group_size:
    case Primitive::dispatch_size: return ConstantRange(APInt(32, 1), APInt(32, limit + 1));
    default: return std::nullopt;
  }
}

void describe(Function& function, Primitive primitive) {
  function.setAttributes({});
  function.setDoesNotThrow();
  function.setWillReturn();
  const Kind kind = traits_of(primitive).kind;
  if (kind == Kind::pure || kind == Kind::geometry) {
    function.setDoesNotAccessMemory();
    // A call that is moved loses its source line.
    if (primitive != Primitive::doubtful) function.setSpeculatable();
    if (kind == Kind::geometry) function.addRetAttr(Attribute::NoUndef);
    if (const auto range = range_of(primitive, *function.getParent())) {
      function.addRangeRetAttr(*range);
    }
  } else if (kind != Kind::effect) {
    function.setConvergent();
  }
  // A hidden side effect keeps equal calls under different masks from being merged or moved.
  // An event touches all memory: loads checked in place must not pass it.
  if (kind == Kind::lane_exchange || primitive == Primitive::checked_access ||
      primitive == Primitive::call_too_deep) {
    function.setOnlyAccessesInaccessibleMemory();
  }
  // A site, or a count of pending work, has to stay a constant.
  if (kind == Kind::check || primitive == Primitive::warpgroup ||
      primitive == Primitive::await_copies)
    function.addFnAttr(Attribute::NoMerge);
}

}  // namespace

std::optional<Primitive> primitive_of(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration() || !name.consume_front(kPrefix)) return std::nullopt;
  for (const auto& [primitive, known, kind] : kTraits) {
    if (known.ends_with("_") ? name.starts_with(known) : name == known) return primitive;
  }
  return std::nullopt;
}

std::optional<Primitive> called_primitive(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee ? primitive_of(*callee) : std::nullopt;
}

bool is_geometry(Primitive primitive) { return traits_of(primitive).kind == Kind::geometry; }

bool is_check(Primitive primitive) { return traits_of(primitive).kind == Kind::check; }

bool is_cross_lane(Primitive primitive) {
  return is_lane_barrier(primitive) || traits_of(primitive).kind == Kind::lane_exchange;
}

bool is_lane_barrier(Primitive primitive) {
  return traits_of(primitive).kind == Kind::lane_barrier;
}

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
  auto* type = FunctionType::get(
      result, map_to_vector(arguments, [](const Value* value) { return value->getType(); }), false);
  const std::string name = (kPrefix + traits_of(primitive).name + suffix).str();
  if (!module.getFunction(name)) {
    describe(*Function::Create(type, GlobalValue::ExternalLinkage, name, module), primitive);
  }
  return builder.CreateCall(type, module.getFunction(name), arguments);
}

Value* load_argument_field(IRBuilderBase& builder, Type* type, std::uint32_t offset) {
  Value* block = create_primitive_call(builder, Primitive::argument_block, builder.getPtrTy(), {});
  return load_invariant(builder, type, block, offset);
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
    for (User* user : function.users()) {
      if (auto* call = dyn_cast<CallInst>(user)) call->setAttributes({});
    }
    describe(function, *primitive);
  }
}

bool calls_primitive(const Module& module, Primitive primitive) {
  return any_of(module, [&](const Function& function) {
    return !function.use_empty() && primitive_of(function) == primitive;
  });
}

void limit_threadgroup_size(Module& module, std::uint32_t threads) {
  set_fact(module, kMostThreads, threads);
  describe_primitives(module);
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
