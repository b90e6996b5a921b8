#include "compiler/sanitize/variables.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;
using protocol::Usage;
namespace {

constexpr StringLiteral kName = "ingot.name";

bool derives_pointer(const Value* value) {
  return isa<GetElementPtrInst, PHINode, SelectInst>(value);
}

bool is_constant(const Value* object) {
  return isa<GlobalVariable>(object) && !is_threadgroup_variable(object);
}

std::string name_of(const Value& object) {
  const auto* local = dyn_cast<Instruction>(&object);
  const MDNode* name =
      local ? local->getMetadata(kName) : cast<GlobalVariable>(object).getMetadata(kName);
  return name ? cast<MDString>(name->getOperand(0))->getString().str() : "";
}

Usage usage_of(const Extent& extent) {
  Usage usage{.kinds = Usage::bit(extent.kind)};
  if (Usage::is_write(extent.kind)) {
    usage.granule = MinAlign(MinAlign(extent.size, extent.alignment), protocol::kMaxGranule);
  }
  return usage;
}

}  // namespace

void remember_names(Module& module) {
  LLVMContext& context = module.getContext();
  const auto name = [&](auto& object, const DIVariable& variable) {
    object.setMetadata(kName, MDNode::get(context, MDString::get(context, variable.getName())));
  };
  for (GlobalVariable& global : module.globals()) {
    SmallVector<DIGlobalVariableExpression*> descriptions;
    global.getDebugInfo(descriptions);
    if (!descriptions.empty()) name(global, *descriptions.front()->getVariable());
  }
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      for (const DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange())) {
        auto* local = dyn_cast_or_null<AllocaInst>(record.getVariableLocationOp(0));
        if (local) name(*local, *record.getVariable());
      }
      instruction.dropDbgRecords();
    }
  }
}

std::uint64_t size_of(const Value& object) {
  if (const auto* global = dyn_cast<GlobalVariable>(&object)) {
    return global->getDataLayout().getTypeAllocSize(global->getValueType());
  }
  const auto& local = cast<AllocaInst>(object);
  return local.getAllocationSize(local.getDataLayout()).value_or(TypeSize::getZero());
}

const Variables::Roots& Variables::roots_of(Value* pointer) {
  while (auto* element = dyn_cast<GetElementPtrInst>(pointer)) pointer = element->getOperand(0);
  const auto [known, is_new] = roots_.try_emplace(pointer);
  if (!is_new) return known->second;
  SetVector<Value*> sources;
  sources.insert(pointer);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < sources.size(); ++next) {
    if (!derives_pointer(sources[next])) {
      known->second.push_back(sources[next]);
      continue;
    }
    for (Value* operand : cast<User>(sources[next])->operands()) {
      if (operand->getType()->isPointerTy()) sources.insert(operand);
    }
  }
  return known->second;
}

Value* Variables::origin_of(Value* pointer) {
  const Roots& roots = roots_of(pointer);
  if (roots.size() == 1) {
    Value* root = roots.front();
    return kernel_.binding_of(root) || isa<AllocaInst, GlobalVariable>(root) ? root : nullptr;
  }
  const bool alike = all_of(roots, [&](const Value* root) {
    return isa<AllocaInst>(root) && is_own(root) && size_of(*root) == size_of(*roots.front());
  });
  return alike && !roots.empty() ? roots.front() : nullptr;
}

bool Variables::is_own(const Value* origin) const {
  return origin && (isa<AllocaInst>(origin) || is_constant(origin)) && !escaped_.contains(origin);
}

bool Variables::is_safe(const Use& address) {
  const auto* user = cast<Instruction>(address.getUser());
  APInt offset(64, 0);
  const Value* base = address->stripAndAccumulateConstantOffsets(user->getDataLayout(), offset,
                                                                 /*AllowNonInbounds=*/true);
  return is_own(base) && extent_of(address)->fits(offset.getZExtValue(), size_of(*base));
}

void Variables::find_escapes() {
  for (const GlobalVariable& global : kernel_.module->globals()) {
    global.removeDeadConstantUsers();
    if (!all_of(global.users(), IsaPred<Instruction>)) escaped_.insert(&global);
  }
  const auto is_traced = [&](const Use& use) {
    const User* user = use.getUser();
    const auto extent = extent_of(use);
    // Any other call prints, and its pointers lose their tags.
    if (!extent)
      return derives_pointer(user) || (isa<ICmpInst, CallInst>(user) && !callee_of(user));
    const Value* origin = origin_of(use);
    return origin && (extent->kind == AccessKind::load ||
                      (extent->kind == AccessKind::store && !is_constant(origin)));
  };
  // One local that escapes takes with it those that it shares a pointer with.
  for (std::size_t count = -1; std::exchange(count, escaped_.size()) != escaped_.size();) {
    for (Function* function : defined_functions(*kernel_.module)) {
      for (Instruction& instruction : instructions(*function)) {
        for (const Use& use : instruction.operands()) {
          if (use->getType()->isPointerTy() && !is_traced(use))
            escaped_.insert_range(roots_of(use));
        }
      }
    }
  }
}

KernelVariable Variables::describe(const Value& object) const {
  if (const auto* parameter = dyn_cast<Argument>(&object)) {
    const protocol::Argument& argument = kernel_.bindings[parameter->getArgNo()].argument;
    AddressSpace space = AddressSpace::device;
    if (argument.kind == ArgumentKind::constant) space = AddressSpace::constant;
    if (argument.kind == ArgumentKind::threadgroup) space = AddressSpace::threadgroup;
    if (argument.kind == ArgumentKind::texture) space = AddressSpace::texture;
    return {argument.name, space, 0, argument.index};
  }
  const AddressSpace space = isa<AllocaInst>(object)            ? AddressSpace::thread
                             : is_threadgroup_variable(&object) ? AddressSpace::threadgroup
                                                                : AddressSpace::constant;
  return {name_of(object), space, size_of(object), std::nullopt};
}

std::int32_t Variables::number_of(Value* origin) {
  if (!origin) return protocol::kAnyVariable;
  const auto [entry, is_new] = numbers_.try_emplace(origin, checks_.variables.size());
  if (is_new) {
    const KernelVariable declared = describe(*origin);
    checks_.variables.push_back(
        {.declared = declared,
         .hosted = declared.space == AddressSpace::threadgroup ||
                   (declared.space == AddressSpace::thread && !is_own(origin))});
    if (const auto* parameter = dyn_cast<Argument>(origin)) {
      checks_.variables.back().binding = parameter->getArgNo();
    }
  }
  return entry->second;
}

std::int32_t Variables::add_part(Value* pointer, StringRef path, std::uint64_t size) {
  const Value* origin = origin_of(pointer);
  KernelVariable part = origin ? describe(*origin) : KernelVariable();
  part.name += part.name.empty() ? path.ltrim('.') : path;
  part.size = size;
  part.index.reset();
  checks_.variables.push_back({.declared = part});
  return checks_.variables.size() - 1;
}

void Variables::note_usage(ArrayRef<Use*> addresses) {
  for (Argument& argument : kernel_.function->args()) number_of(&argument);
  for (GlobalVariable& global : kernel_.module->globals()) {
    if (!is_own(&global) && !global.use_empty()) number_of(&global);
  }
  for (Function* function : defined_functions(*kernel_.module)) {
    for (AllocaInst* local : collect<AllocaInst>(*function)) {
      if (!is_own(local)) number_of(local);
    }
  }
  for (const Use* address : addresses) {
    const std::int32_t number = number_of(origin_of(*address));
    (number < 0 ? checks_.indirect : checks_.variables[number].usage)
        .include(usage_of(*extent_of(*address)));
  }
  const Usage reads{checks_.indirect.kinds &
                    (Usage::bit(AccessKind::load) | Usage::bit(AccessKind::atomic_load))};
  for (const auto& [object, number] : numbers_) {
    // An address in memory may point into a buffer that is also an argument.
    const auto* parameter = dyn_cast<Argument>(object);
    const protocol::Argument* argument =
        parameter ? &kernel_.bindings[parameter->getArgNo()].argument : nullptr;
    const bool is_buffer = argument && argument->kind != ArgumentKind::threadgroup;
    if (!is_buffer && !escaped_.contains(object)) continue;
    checks_.variables[number].usage.include(is_buffer && !argument->writable ? reads
                                                                             : checks_.indirect);
  }
}

Value* Variables::window_field(Function& function, std::int32_t number, std::size_t field,
                               Type* type) {
  IRBuilder<> builder(start_of(function));
  return load_argument_field(
      builder, type, sizeof(protocol::CheckedBlock) + number * sizeof(protocol::Window) + field);
}

void Variables::tag_pointers(Sites& sites) {
  for (const auto& [object, number] : numbers_) {
    if (is_own(object)) continue;
    if (auto* global = dyn_cast<Constant>(object)) convertUsersOfConstantsToInstructions({global});
    const auto tagged_in = [&](Function& function) -> Value* {
      if (!is_constant(object)) {
        return window_field(function, number, offsetof(protocol::Window, pointer),
                            object->getType());
      }
      IRBuilder<> builder(start_of(function));
      return builder.Insert(GetElementPtrInst::Create(builder.getInt8Ty(), object,
                                                      builder.getInt64(protocol::tag_of(number))));
    };
    DenseMap<Function*, Value*> tagged;
    for (Use* use : SmallVector<Use*>(make_pointer_range(object->uses()))) {
      auto* user = dyn_cast<Instruction>(use->getUser());
      if (!user) continue;
      Value*& pointer = tagged[user->getFunction()];
      if (!pointer) pointer = tagged_in(*user->getFunction());
      use->set(pointer);
    }
    if (!is_constant(object)) continue;
    auto* pointer = cast<Instruction>(tagged_in(*kernel_.function));
    IRBuilder<> builder(pointer->getNextNode());
    sites.call_access(builder, {.role = protocol::SiteRole::definition, .variable = number},
                      /*per_thread=*/false, builder.CreatePtrToInt(pointer, builder.getInt64Ty()),
                      builder.getVoidTy());
  }
}

}  // namespace ingot::compiler
