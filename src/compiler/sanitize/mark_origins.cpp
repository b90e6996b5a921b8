#include "compiler/sanitize/mark_origins.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Site;
using protocol::SiteRole;
namespace {

bool is_sound(const Value* mark) {
  return isa<Constant>(mark) && cast<Constant>(mark)->isNullValue();
}

bool may_overflow_half(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return instruction.getType()->isHalfTy() &&
         (call ? is_contained({Intrinsic::fma, Intrinsic::fmuladd}, call->getIntrinsicID())
               : is_contained<unsigned>({Instruction::FPTrunc, Instruction::FAdd, Instruction::FSub,
                                         Instruction::FMul},
                                        instruction.getOpcode()));
}

/// Kernels write infinity as a huge number, such as -1e9 or the lowest half. Those do not count.
Value* overflows_half(IRBuilderBase& builder, Instruction& instruction) {
  constexpr std::uint16_t kInfiniteHalf = 0x7c00;
  constexpr std::uint16_t kHugeHalf = 0x7bf0;
  const auto magnitude = [&](Value* half) {
    return builder.CreateAnd(builder.CreateBitCast(half, builder.getInt16Ty()), 0x7fff);
  };
  Value* overflows = builder.CreateICmpEQ(magnitude(&instruction), builder.getInt16(kInfiniteHalf));
  for (Value* operand : instruction.operands()) {
    Type* type = operand->getType();
    if (!type->isFloatingPointTy()) continue;
    overflows = builder.CreateAnd(
        overflows,
        type->isHalfTy()
            ? builder.CreateICmpULT(magnitude(operand), builder.getInt16(kHugeHalf))
            : builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, operand),
                                    ConstantFP::get(type, 9e8)));
  }
  return overflows;
}

/// An inactive lane supplies 0.
Value* reads_missing_lane(IRBuilderBase& builder, const CallInst& shuffle) {
  Value* is_missing = builder.CreateIsNull(shuffle_mark(builder, shuffle, builder.getInt8(1)));
  if (called_primitive(&shuffle) != Primitive::shuffle) return is_missing;
  return builder.CreateOr(
      is_missing,
      builder.CreateICmpUGE(shuffle.getArgOperand(1), builder.getInt32(protocol::kSimdWidth)));
}

}  // namespace

unsigned element_count(const Type* type) {
  return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
}

Value* greater_mark(IRBuilderBase& builder, Value* one, Value* other) {
  if (is_sound(one) || one == other) return other;
  return is_sound(other) ? one : builder.CreateBinaryIntrinsic(Intrinsic::umax, one, other);
}

Value* lesser_mark(IRBuilderBase& builder, Value* one, Value* other) {
  if (is_sound(one) || one == other) return one;
  return is_sound(other) ? other : builder.CreateBinaryIntrinsic(Intrinsic::umin, one, other);
}

bool is_shuffle(const Instruction& instruction) {
  const auto primitive = called_primitive(&instruction);
  return primitive && is_contained({Primitive::shuffle, Primitive::shuffle_up,
                                    Primitive::shuffle_down, Primitive::shuffle_xor},
                                   *primitive);
}

Value* shuffle_mark(IRBuilderBase& builder, const CallInst& shuffle, Value* mark) {
  Value* word = builder.CreateZExt(mark, builder.getInt32Ty());
  return builder.CreateTrunc(
      builder.CreateCall(shuffle.getCalledFunction(), {word, shuffle.getArgOperand(1)}),
      builder.getInt8Ty());
}

bool MarkOrigins::is_origin(const Instruction& instruction) const {
  const auto primitive = called_primitive(&instruction);
  if (primitive == Primitive::checked_access)
    return may_load_unwritten(cast<CallInst>(instruction));
  return primitive == Primitive::unset || primitive == Primitive::doubtful ||
         is_shuffle(instruction) || may_overflow_half(instruction);
}

bool MarkOrigins::may_load_unwritten(const CallInst& call) const {
  const Site& site = sites_.site_of(call);
  const std::uint32_t unwritten = compilation_.insight.unwritten_buffers;
  if (unwritten == 0 || site.role != SiteRole::access || site.kind != AccessKind::load)
    return false;
  if (site.variable == protocol::kAnyVariable) return true;
  const std::optional<std::uint32_t> binding = checks_.variables[site.variable].binding;
  return binding && (compilation_.kernel.bindings[*binding].overlap_bit() & unwritten) != 0;
}

Marks MarkOrigins::marks_of(IRBuilderBase& builder, Instruction& origin) {
  if (may_overflow_half(origin)) {
    return {mark_if(builder, overflows_half(builder, origin), FindingKind::half_overflow,
                    "a finite value overflows half, and the infinity is used")};
  }
  auto& call = cast<CallInst>(origin);
  if (is_shuffle(call)) {
    return {mark_if(
        builder, reads_missing_lane(builder, call), FindingKind::inactive_lane,
        "a shuffle reads a lane that is inactive or does not exist, and the result is used")};
  }
  if (called_primitive(&call) == Primitive::unset) return {of_unset(builder, call)};
  if (called_primitive(&call) == Primitive::checked_access) return of_unwritten(builder, call);
  const auto* hazard = dyn_cast<ConstantInt>(call.getArgOperand(2));
  return {mark_if(
      builder, call.getArgOperand(1), FindingKind::outside_domain,
      hazard && hazard->equalsInt(layouts::large_tanh)
          ? "fast tanh gives NaN above 44 on Apple's GPUs; clamp its argument, or call "
            "precise::tanh"
          : "fast pow is undefined for a negative base, and for 0 to the 0; call precise::pow")};
}

Marks MarkOrigins::of_unwritten(IRBuilderBase& builder, CallInst& load) {
  Site site = sites_.site_of(load);
  site.role = SiteRole::origin;
  site.finding = FindingKind::uninitialized_read;
  const protocol::Mark mark = number(builder, site) | protocol::kCopied;
  site.role = SiteRole::is_unwritten;
  site.elements = element_count(load.getType());
  Value* bits = sites_.call_access(builder, site, /*per_thread=*/false, load.getArgOperand(2),
                                   builder.getInt64Ty());
  Marks marks;
  for (const unsigned index : seq(site.elements)) {
    Value* is_unwritten = builder.CreateTrunc(builder.CreateLShr(bits, index), builder.getInt1Ty());
    marks.push_back(builder.CreateSelect(is_unwritten, builder.getInt8(mark), builder.getInt8(0)));
  }
  return marks;
}

Value* MarkOrigins::of_unset(IRBuilderBase& builder, const CallInst& call) {
  const auto& variable =
      *cast<DILocalVariable>(call.getCalledFunction()->getMetadata(kUnsetVariable));
  Site site{.role = SiteRole::origin,
            .kind = AccessKind::none,
            .finding = FindingKind::uninitialized_read,
            .detail = "the local '" + variable.getName().str() + "' is used, but is uninitialized"};
  compilation_.kernel.add_frames(
      DILocation::get(call.getContext(), variable.getLine(), 1, variable.getScope()), site.stack);
  return builder.getInt8(number(builder, std::move(site)) | protocol::kCopied);
}

Value* MarkOrigins::mark_if(IRBuilderBase& builder, Value* condition, FindingKind kind,
                            StringRef detail) {
  const protocol::Mark mark = number(builder, {.role = SiteRole::origin,
                                               .kind = AccessKind::operation,
                                               .finding = kind,
                                               .detail = detail.str()});
  return builder.CreateSelect(condition, builder.getInt8(mark), builder.getInt8(0));
}

protocol::Mark MarkOrigins::number(IRBuilderBase& builder, Site origin) {
  // The last few numbers are each kept for all the further origins of one kind.
  constexpr std::uint32_t kNumbersWithLines = protocol::kOrigins - 8;
  if (origin.stack.empty()) sites_.find_stack(builder, origin);
  const bool is_error = origin.finding == FindingKind::uninitialized_read;
  std::string key = origin.detail;
  if (!origin.stack.empty())
    key += origin.stack.front().file + std::to_string(origin.stack.front().line);
  if (!numbers_.contains(key) && numbers_.size() >= kNumbersWithLines) {
    origin.stack = checks_.declaration;
    if (is_error && !origin.detail.empty()) origin.detail = "a local is used, but is uninitialized";
    key = origin.detail;
  }
  const auto [entry, is_new] = numbers_.try_emplace(key);
  if (is_new) {
    entry->second = is_error ? protocol::kOrigins - ++errors_ : ++warnings_;
    checks_.origins.resize(protocol::kOrigins);
    checks_.origins[entry->second] = sites_.add(builder, std::move(origin));
  }
  return 2 * entry->second;
}

}  // namespace ingot::compiler
