#include "compiler/sanitize/sites.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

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

Value* Sites::add(IRBuilderBase& builder, Site site) {
  const auto add_frames = [&](const DILocation* at) {
    for (; at; at = at->getInlinedAt()) {
      std::optional<std::string> text = kernel_.source_line(at->getFilename(), at->getLine());
      if (!text) continue;
      site.stack.push_back({at->getScope()->getSubprogram()->getName().str(),
                            at->getFilename().str(), at->getLine(), at->getColumn(),
                            std::move(*text)});
    }
  };
  add_frames(location_at(builder));
  // The stack goes on for as long as there is only one way to have come here.
  for (auto calls = calls_of(*builder.GetInsertBlock()->getParent()); calls.size() == 1;
       calls = calls_of(*calls.front()->getFunction())) {
    add_frames(calls.front()->getDebugLoc());
  }
  sites_.push_back(std::move(site));
  return builder.getInt32(sites_.size() - 1);
}

CallInst* Sites::call_access(IRBuilderBase& builder, Site site, bool per_thread, Value* pointer,
                             Type* result, Value* stored) {
  SmallVector<Value*> arguments = {add(builder, std::move(site)), builder.getInt1(per_thread),
                                   pointer};
  if (stored) arguments.push_back(stored);
  std::string form = stored ? "store " : "";
  raw_string_ostream(form) << *(stored ? stored->getType() : result);
  return create_primitive_call(builder, Primitive::checked_access, result, arguments, form);
}

void Sites::call_event(IRBuilderBase& builder, protocol::SiteRole role, Value* flags) {
  create_primitive_call(builder, Primitive::checked_event, builder.getVoidTy(),
                        {add(builder, {.role = role}), flags});
}

Site& Sites::site_of(const CallInst& call) {
  return sites_[cast<ConstantInt>(call.getArgOperand(0))->getZExtValue()];
}

}  // namespace ingot::compiler
