// What a kernel does with its memory arguments.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;
namespace {

/// Follows every pointer that derives from the argument. Where one is lost from sight, its declared
/// type decides.
bool is_written(Argument& argument, bool writable) {
  SetVector<Value*> pointers;
  pointers.insert(&argument);
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (Use& use : pointers[next]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(user)) {
        pointers.insert(user);
      } else if (address_of(*user) == &use) {
        if (!isa<LoadInst>(user)) return true;
      } else if (isa<MemIntrinsic>(user)) {
        if (use.getOperandNo() == 0) return true;
      } else if (!isa<ICmpInst>(user) && writable) {
        return true;
      }
    }
  }
  return false;
}

using Objects = SmallVector<const Value*, 2>;

/// Empty if the access may touch something that has no name here.
Objects objects_of(Instruction& access) {
  Objects objects;
  getUnderlyingObjects(address_of(access)->get(), objects, nullptr, /*MaxLookup=*/0);
  if (!all_of(objects, IsaPred<Argument, AllocaInst, GlobalVariable>)) objects.clear();
  return objects;
}

}  // namespace

void describe_memory(KernelModule& kernel) {
  DenseSet<const Value*> unchanging;
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    if (binding.argument.kind != ArgumentKind::threadgroup &&
        !is_written(argument, binding.argument.writable)) {
      unchanging.insert(&argument);
    }
  }

  // Scopes, unlike `noalias` on an argument, do not let an access move across a barrier.
  LLVMContext& context = kernel.module->getContext();
  MDBuilder metadata(context);
  MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  MapVector<const Value*, Metadata*> scopes;
  SmallVector<std::pair<Instruction*, Objects>> accesses;
  for (Instruction* access : collect(*kernel.function)) {
    if (!address_of(*access)) continue;
    if (isa<LoadInst>(access) && isa<ConstantPointerNull>(getUnderlyingObject(
                                     address_of(*access)->get(), /*MaxLookup=*/0))) {
      replace(*access, Constant::getNullValue(access->getType()));
      continue;
    }
    const Objects objects = objects_of(*access);
    if (objects.empty()) continue;
    accesses.emplace_back(access, objects);
    for (const Value* object : objects) {
      if (!scopes.contains(object)) scopes[object] = metadata.createAnonymousAliasScope(domain);
    }
  }
  for (const auto& [access, objects] : accesses) {
    SmallVector<Metadata*> own;
    SmallVector<Metadata*> others;
    for (const auto& [object, scope] : scopes) {
      (is_contained(objects, object) ? own : others).push_back(scope);
    }
    access->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(context, own));
    access->setMetadata(LLVMContext::MD_noalias, MDNode::get(context, others));
    const auto* load = dyn_cast<LoadInst>(access);
    if (load && load->isSimple() &&
        all_of(objects, [&](const Value* object) { return unchanging.contains(object); })) {
      access->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
    }
  }
}

const protocol::InlineSlot* inline_slot_of(const protocol::Binding& binding,
                                           const protocol::Target& target) {
  // The runtime refuses bytes for a written argument once it has seen the bindings.
  if (binding.written || binding.argument.kind == ArgumentKind::threadgroup) return nullptr;
  const auto slot = find_if(target.inline_slots, [&](const protocol::InlineSlot& candidate) {
    return std::cmp_equal(candidate.index, binding.argument.index);
  });
  return slot == target.inline_slots.end() ? nullptr : &*slot;
}

void lay_out_arguments(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const protocol::Target& target = compilation.target;
  protocol::Program& program = compilation.program;
  // Inline bytes may be read as any vector, whatever type the argument declares.
  constexpr std::uint32_t kInlineAlignment = 16;
  std::uint32_t end = sizeof(protocol::Geometry);
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    binding.used = !argument.use_empty();
    if (!binding.used) continue;
    binding.written = is_written(argument, binding.argument.writable);
    std::uint32_t bytes = binding.argument.kind == ArgumentKind::threadgroup ? 4 : 8;
    std::uint32_t alignment = bytes;
    if (const protocol::InlineSlot* slot = inline_slot_of(binding, target)) {
      bytes = slot->capacity;
      alignment = std::clamp(binding.argument.alignment, kInlineAlignment,
                             protocol::kArgumentBlockAlignment);
    }
    binding.offset = alignTo(end, alignment);
    end = binding.offset + bytes;
  }
  program.bindings = kernel.bindings;
  program.argument_block_bytes = alignTo(end, protocol::kArgumentBlockAlignment);
  program.max_threads = kernel.max_threads;
}

}  // namespace ingot::compiler
