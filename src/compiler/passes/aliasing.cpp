#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;
namespace {

/// The memory that stays the same while the kernel runs, as `memory_of` names it.
DenseSet<const Value*> find_unchanging(Compilation& compilation, Origins& origins) {
  KernelModule& kernel = compilation.kernel;
  // An address from an argument buffer may lead into a buffer that is also bound.
  const bool writes_elsewhere = any_of(defined_functions(*kernel.module), [&](Function* function) {
    return any_of(instructions(*function), [&](Instruction& access) {
      const Use* address =
          isa<MemIntrinsic>(access) ? &access.getOperandUse(0) : address_of(access);
      return address && !isa<LoadInst>(access) && origins.of(*address).has_unknown;
    });
  });
  DenseSet<const Value*> unchanging;
  DenseSet<const Value*> changing;
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    // A cast can take `const` away, and the host has to know which overlaps matter.
    binding.argument.writable |= is_written_through(argument, binding.argument.writable);
    const bool changes = kernel.is_threadgroup_memory(&argument) ||
                         is_written_through(argument, binding.argument.writable) ||
                         (writes_elsewhere && binding.argument.kind != ArgumentKind::constant &&
                          !binding.is_descriptor());
    (changes ? changing : unchanging).insert(memory_of(&argument, compilation));
  }
  for (const Value* memory : changing) unchanging.erase(memory);
  return unchanging;
}

}  // namespace

const Value* memory_of(const Value* object, const Compilation& compilation) {
  const KernelModule& kernel = compilation.kernel;
  const auto set_of = [&](const Value& value) {
    const protocol::Binding* binding = kernel.binding_of(&value);
    return binding ? compilation.target.overlaps.set_of(binding->overlap_bit()) : 0;
  };
  const std::uint32_t set = set_of(*object);
  if (set == 0) return object;
  return find_if(kernel.function->args(),
                 [&](const Argument& argument) { return set_of(argument) == set; });
}

void describe_memory(Compilation& compilation) {
  SmallVector<Instruction*> accesses;
  for (Function* function : defined_functions(compilation.module())) {
    for (Instruction* access : collect(*function)) {
      const Use* address = address_of(*access);
      if (isa<LoadInst>(access) &&
          isa<ConstantPointerNull>(getUnderlyingObject(*address, /*MaxLookup=*/0))) {
        replace(*access, Constant::getNullValue(access->getType()));
      } else if (address) {
        accesses.push_back(access);
      }
    }
  }
  Origins origins;
  const DenseSet<const Value*> unchanging = find_unchanging(compilation, origins);

  // Scopes, unlike `noalias` on an argument, do not let an access move across a barrier.
  LLVMContext& context = compilation.module().getContext();
  MDBuilder metadata(context);
  MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  MapVector<const Value*, Metadata*> scopes;
  SmallVector<std::pair<Instruction*, SmallVector<const Value*, 2>>> described;
  for (Instruction* access : accesses) {
    const Origins::Objects& objects = origins.of(*address_of(*access));
    if (objects.has_unknown || objects.known.empty()) continue;
    auto& memories = described.emplace_back(access, SmallVector<const Value*, 2>()).second;
    for (const Value* object : objects.known) {
      Metadata*& scope = scopes[memories.emplace_back(memory_of(object, compilation))];
      if (!scope) scope = metadata.createAnonymousAliasScope(domain);
    }
  }
  for (const auto& [access, memories] : described) {
    SmallVector<Metadata*> own;
    SmallVector<Metadata*> others;
    for (const auto& [memory, scope] : scopes) {
      (is_contained(memories, memory) ? own : others).push_back(scope);
    }
    access->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(context, own));
    access->setMetadata(LLVMContext::MD_noalias, MDNode::get(context, others));
    const auto* load = dyn_cast<LoadInst>(access);
    if (load && load->isSimple() &&
        all_of(memories, [&](const Value* memory) { return unchanging.contains(memory); })) {
      access->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
    }
  }
}

}  // namespace ingot::compiler
