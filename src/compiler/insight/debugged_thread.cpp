#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/calls/calls.hpp"
#include "compiler/insight/insight.hpp"
#include "compiler/insight/meetings.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"
#include "protocol/debugging.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::DebuggedThread;
namespace {

/// Moves a global into memory that a field of the thread points to. To a debugger, it becomes a
/// local of each function that uses it.
void place_global(GlobalVariable& global, std::size_t field, std::uint64_t offset) {
  Module& module = *global.getParent();
  SmallVector<DIGlobalVariableExpression*> descriptions;
  global.getDebugInfo(descriptions);
  replace_global(global, [&](Function& function) {
    IRBuilder<> builder(function.getContext());
    builder.SetInsertPoint(&function.getEntryBlock(), function.getEntryBlock().begin());
    AllocaInst* holder = builder.CreateAlloca(builder.getPtrTy());
    Value* address = byte_offset(
        builder, builder.CreateLoad(builder.getPtrTy(), thread_field(builder, field)), offset);
    builder.CreateStore(address, holder);
    if (DISubprogram* scope = function.getSubprogram(); scope && !descriptions.empty()) {
      const DIGlobalVariable& old = *descriptions.front()->getVariable();
      DIBuilder describer(module, /*AllowUnresolved=*/false, scope->getUnit());
      describer.insertDeclare(holder,
                              describer.createAutoVariable(scope, old.getName(), old.getFile(),
                                                           old.getLine(), old.getType()),
                              describer.createExpression({dwarf::DW_OP_deref}),
                              DILocation::get(module.getContext(), scope->getLine(), 0, scope),
                              builder.GetInsertPoint());
    }
    return address;
  });
  for (DICompileUnit* unit : module.debug_compile_units()) {
    SmallVector<Metadata*> others;
    copy_if(unit->getGlobalVariables(), std::back_inserter(others),
            [&](auto* each) { return !is_contained(descriptions, each); });
    unit->replaceGlobalVariables(MDTuple::get(module.getContext(), others));
  }
}

/// Unoptimized code keeps the variables that the optimizer would drop, which may pass the limit.
std::uint64_t place_threadgroup_variables(Module& module) {
  constexpr Align kVectorAlignment = Align::Constant<16>();
  std::uint64_t end = 0;
  for (GlobalVariable& global : make_early_inc_range(module.globals())) {
    if (!is_threadgroup_variable(&global)) continue;
    const std::uint64_t offset =
        alignTo(end, std::max(global.getAlign().valueOrOne(), kVectorAlignment));
    end = offset + module.getDataLayout().getTypeAllocSize(global.getValueType());
    place_global(global, offsetof(DebuggedThread, threadgroup_memory), offset);
  }
  return end;
}

/// Each thread has its own copy of those that an initializer or the entry point writes.
std::uint32_t place_written_globals(Module& module, IRBuilderBase& entry) {
  std::uint64_t end = 0;
  SmallVector<std::pair<GlobalVariable*, std::uint64_t>> places;
  for (GlobalVariable& global : module.globals()) {
    if (global.isDeclaration() || global.isConstant()) continue;
    entry.CreateStore(global.getInitializer(), &global);
    places.emplace_back(&global, alignTo(end, global.getAlign().valueOrOne()));
    end = places.back().second + module.getDataLayout().getTypeAllocSize(global.getValueType());
  }
  for (const auto& [global, offset] : places)
    place_global(*global, offsetof(DebuggedThread, globals), offset);
  return end;
}

/// Kernels misalign vectors, and the code generator would take their alignment for granted.
void allow_any_alignment(Function& function) {
  for (MemIntrinsic* copy : collect<MemIntrinsic>(function)) {
    copy->setDestAlignment(Align());
    if (auto* transfer = dyn_cast<MemTransferInst>(copy)) transfer->setSourceAlignment(Align());
  }
}

}  // namespace

void create_debugged_thread(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  Module& module = compilation.module();
  // The unchecked kernel has shown that it reads none of them.
  for (UnsetConstant& unset : kernel.unset_constants) unset.guarded = true;
  resolve_unset_constants(kernel);
  call_initializers(*kernel.function);
  for (Function* function : defined_functions(module)) {
    removeUnreachableBlocks(*function);
    allow_any_alignment(*function);
    add_stops(*function);
    function->setCallingConv(CallingConv::C);
    for (CallInst* call : collect<CallInst>(*function)) call->setCallingConv(CallingConv::C);
    function->removeFnAttr(Attribute::AlwaysInline);
    function->addFnAttr(Attribute::NoInline);
    function->addFnAttr(Attribute::OptimizeNone);
    function->addFnAttr("frame-pointer", "all");
  }

  IRBuilder<> builder(module.getContext());
  Function* entry = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                     GlobalValue::ExternalLinkage, "ingot.entry", module);
  entry->addFnAttr(kernel.function->getFnAttribute(kKernelAttribute));
  kernel.function->removeFnAttr(kKernelAttribute);
  kernel.function->setLinkage(GlobalValue::InternalLinkage);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  Value* list = builder.CreateLoad(builder.getPtrTy(),
                                   thread_field(builder, offsetof(DebuggedThread, arguments)));
  SmallVector<Value*> arguments;
  for (const unsigned position : seq<unsigned>(kernel.bindings.size())) {
    arguments.push_back(builder.CreateLoad(
        builder.getPtrTy(), builder.CreateConstGEP1_32(builder.getPtrTy(), list, position)));
  }
  compilation.program.cpu.scratch_bytes = place_threadgroup_variables(module);
  compilation.commentary.globals_bytes = place_written_globals(module, builder);
  builder.CreateCall(kernel.function, arguments);
  builder.CreateRetVoid();
  kernel.function = entry;
  compilation.machine().adopt(module);
}

}  // namespace ingot::compiler
