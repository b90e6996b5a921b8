#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include "compiler/insight/insight.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A vector's empty base classes would bury its components in what a debugger prints.
void tidy_library_types(const KernelModule& kernel) {
  DebugInfoFinder finder;
  finder.processModule(*kernel.module);
  for (DIType* type : finder.types()) {
    auto* record = dyn_cast<DICompositeType>(type);
    if (!record || !record->getRawElements() ||
        !(record->getName().starts_with("vec<") || record->getName().starts_with("packed_vec<")))
      continue;
    SmallVector<Metadata*> members;
    copy_if(record->getElements(), std::back_inserter(members),
            [](const DINode* each) { return each->getTag() == dwarf::DW_TAG_member; });
    // `replaceElements` only lets the list grow.
    const auto* elements = find(record->operands(), record->getRawElements());
    record->replaceOperandWith(elements - record->op_begin(),
                               MDTuple::get(type->getContext(), members));
  }
}

/// Clang was told no directory, so that the lines' paths are those of its diagnostics.
void find_sources(const KernelModule& kernel) {
  constexpr unsigned kDirectoryOperand = 1;
  DebugInfoFinder finder;
  finder.processModule(*kernel.module);
  SetVector<DIFile*> files;
  for (const DICompileUnit* unit : finder.compile_units()) files.insert(unit->getFile());
  for (const DISubprogram* function : finder.subprograms()) files.insert(function->getFile());
  for (const DIScope* scope : finder.scopes()) files.insert(scope->getFile());
  for (DIFile* file : files) {
    if (file && file->getDirectory() == "/")
      file->replaceOperandWith(kDirectoryOperand,
                               MDString::get(file->getContext(), kernel.directory));
  }
}

}  // namespace

void inline_library(Compilation& compilation) {
  const KernelModule& kernel = compilation.kernel;
  for (Function* function : defined_functions(*kernel.module)) {
    DISubprogram* described = function->getSubprogram();
    if (described && kernel.source_line(described->getFilename(), described->getLine())) {
      // A debugger would spell the mangled name's address spaces as OpenCL does.
      described->replaceLinkageName(nullptr);
      continue;
    }
    stripDebugInfo(*function);
    if (!is_kernel(*function) && !function->hasFnAttribute(Attribute::NoInline))
      function->addFnAttr(Attribute::AlwaysInline);
  }
  const auto optimize = [](Function& function, FunctionAnalysisManager& analyses) {
    if (function.getSubprogram()) return;
    FunctionPassManager passes;
    passes.addPass(SROAPass(SROAOptions::ModifyCFG));
    passes.addPass(EarlyCSEPass());
    passes.addPass(SimplifyCFGPass());
    passes.run(function, analyses);
  };
  compilation.optimizer.run(*kernel.module,
                            "globaldce,cgscc(inline<only-mandatory>,function(library)),globaldce",
                            {{"library", optimize}});
  tidy_library_types(kernel);
  find_sources(kernel);
}

}  // namespace ingot::compiler
