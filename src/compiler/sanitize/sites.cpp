#include "compiler/sanitize/sites.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Site;
namespace {

/// An instruction that LLVM made or merged takes the line of the next that has one.
const DILocation* location_at(IRBuilderBase& builder) {
  const DILocation* location = builder.getCurrentDebugLocation();
  for (auto next = builder.GetInsertPoint();
       (!location || location->getLine() == 0) && next != builder.GetInsertBlock()->end(); ++next) {
    if (next->getDebugLoc()) location = next->getDebugLoc();
  }
  return location;
}

}  // namespace

std::optional<Extent> extent_of(const Use& use) {
  auto* user = cast<Instruction>(use.getUser());
  if (const auto* call = dyn_cast<MemIntrinsic>(user)) {
    if (!use->getType()->isPointerTy()) return std::nullopt;
    const auto* length = dyn_cast<ConstantInt>(call->getLength());
    return Extent{length ? length->getZExtValue() : 0,
                  call->getParamAlign(use.getOperandNo()).valueOrOne().value(),
                  use.getOperandNo() == 0 ? AccessKind::store : AccessKind::load};
  }
  if (address_of(*user) != &use) return std::nullopt;
  const auto bytes = [&](Type* type) { return user->getDataLayout().getTypeStoreSize(type); };
  if (!isa<LoadInst, StoreInst>(user)) {
    const std::uint64_t size = bytes(user->getOperand(1)->getType());
    return Extent{size, size, AccessKind::atomic_update};
  }
  AccessKind kind = isa<LoadInst>(user) ? AccessKind::load : AccessKind::store;
  if (user->isAtomic()) {
    kind = isa<LoadInst>(user) ? AccessKind::atomic_load : AccessKind::atomic_store;
  }
  return Extent{bytes(getLoadStoreType(user)), getLoadStoreAlignment(user).value(), kind};
}

Site Sites::describe(protocol::SiteRole role, const Extent& extent, std::int32_t variable) {
  return {.role = role,
          .kind = extent.kind,
          .variable = variable,
          .size = static_cast<std::uint32_t>(extent.size),
          .alignment = static_cast<std::uint32_t>(extent.alignment)};
}

std::uint32_t Sites::add(IRBuilderBase& builder, Site site) {
  if (site.stack.empty()) find_stack(builder, site);
  sites_.push_back(std::move(site));
  return sites_.size() - 1;
}

void Sites::find_stack(IRBuilderBase& builder, Site& site) const {
  const auto add_frames = [&](const DILocation* at) { kernel_.add_frames(at, site.stack); };
  add_frames(location_at(builder));
  // The stack goes on for as long as there is only one way to have come here.
  for (auto calls = calls_of(*builder.GetInsertBlock()->getParent()); calls.size() == 1;
       calls = calls_of(*calls.front()->getFunction())) {
    add_frames(calls.front()->getDebugLoc());
  }
}

void Sites::report(IRBuilderBase& builder, FindingKind kind, StringRef detail) {
  call_access(builder,
              {.role = protocol::SiteRole::hazard,
               .kind = AccessKind::operation,
               .finding = kind,
               .detail = detail.str()},
              /*per_thread=*/false, builder.getInt64(0), builder.getVoidTy());
}

void enter_rare_branch(IRBuilderBase& builder, Value* condition) {
  const DebugLoc location = builder.getCurrentDebugLocation();
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), /*Unreachable=*/false,
                                MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
  builder.SetCurrentDebugLocation(location);
}

CallInst* Sites::call_access(IRBuilderBase& builder, Site site, bool per_thread, Value* pointer,
                             Type* result, Value* stored) {
  SmallVector<Value*> arguments = {builder.getInt32(add(builder, std::move(site))),
                                   builder.getInt1(per_thread), pointer};
  if (stored) arguments.push_back(stored);
  std::string form = stored ? "store " : "";
  raw_string_ostream(form) << *(stored ? stored->getType() : result);
  return create_primitive_call(builder, Primitive::checked_access, result, arguments, form);
}

void Sites::call_event(IRBuilderBase& builder, protocol::SiteRole role, Value* flags) {
  create_primitive_call(builder, Primitive::checked_event, builder.getVoidTy(),
                        {builder.getInt32(add(builder, {.role = role})), flags});
}

Site& Sites::site_of(const CallInst& call) { return sites_[number_of(call)]; }

std::uint32_t Sites::number_of(const CallInst& call) {
  return cast<ConstantInt>(call.getArgOperand(0))->getZExtValue();
}

}  // namespace ingot::compiler
