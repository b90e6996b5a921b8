#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace ingot::compiler {

/// LLVM's scalar evolution, with the analyses that it stands on.
struct Evolution {
  explicit Evolution(llvm::Function& function)
      : library(function.getParent()->getTargetTriple()),
        library_info(library),
        assumptions(function),
        dominators(function),
        loops(dominators),
        scalars(function, library_info, assumptions, dominators, loops) {}

  llvm::TargetLibraryInfoImpl library;
  llvm::TargetLibraryInfo library_info;
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution scalars;
};

}  // namespace ingot::compiler
