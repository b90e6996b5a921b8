#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InlineAsm.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/insight/insight.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kPlainProduct = "matrix product on ordinary cores";
constexpr StringLiteral kTensorProduct = "matrix product on tensor cores";

std::optional<SourceFrame> place_of(const KernelModule& kernel, const Instruction& instruction) {
  std::vector<SourceFrame> stack;
  kernel.add_frames(instruction.getDebugLoc(), stack);
  if (stack.empty()) return std::nullopt;
  stack.front().column = 0;
  return stack.front();
}

void note(Compilation& compilation, const Instruction& instruction, const Twine& text) {
  const std::optional<SourceFrame> place = place_of(compilation.kernel, instruction);
  if (!place) return;
  std::vector<protocol::LineNote>& notes = compilation.commentary.notes;
  const auto is_known = [&](const protocol::LineNote& other) {
    return other.place == *place && other.text == text.str();
  };
  if (none_of(notes, is_known)) notes.push_back({*place, text.str()});
}

/// Empty for an access that takes a few vector instructions.
std::string describe_access(const LaneAnalysis& analysis, Instruction& access) {
  constexpr std::uint64_t kWidestSpread = 4;
  const Value* address = *address_of(access);
  if (called_primitive(address) == Primitive::bounded)
    address = cast<CallInst>(address)->getArgOperand(0);
  const LaneShape shape = analysis.shape(address);
  if (analysis.is_uniform(address)) return "";
  if (access.isAtomic()) return "atomic, one lane at a time";
  const std::string kind = isa<LoadInst>(access) ? "gather" : "scatter";
  if (shape.is_varying()) return kind + ": the lanes' addresses follow no known pattern";
  if (shape.span() <= kWidestSpread * shape.run * accessed_bytes(access)) return "";
  return kind + ": the lanes' addresses are " + std::to_string(shape.span() / (shape.run - 1)) +
         " bytes apart";
}

void explain_vector_code(Compilation& compilation) {
  const KernelLanes shapes = analyse_vectors(compilation);
  for (Function* function : defined_functions(compilation.module())) {
    const LaneAnalysis analysis = shapes.analyse(*function);
    for (BasicBlock* block : analysis.tree().blocks()) {
      const ControlTree::Node& node = analysis.tree().node(block);
      for (Instruction& instruction : *block) {
        const std::string text =
            address_of(instruction) ? describe_access(analysis, instruction) : "";
        if (!text.empty()) note(compilation, instruction, text);
      }
      if (!analysis.diverges(node)) continue;
      note(compilation, *block->getTerminator(),
           node.level && node.level->isLoopExiting(block)
               ? "masked loop: it runs until its last lane has left"
               : "masked branch: where lanes part, both sides run");
    }
  }
}

bool uses_tensor_cores(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (!call) return false;
  const auto* assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
  return (assembly ? StringRef(assembly->getAsmString()) : call->getCalledOperand()->getName())
      .contains("mma.");
}

void explain_gpu_code(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    for (Instruction& instruction : instructions(*function)) {
      const Use* address = address_of(instruction);
      if (address && isa<AllocaInst>(getUnderlyingObject(*address)))
        note(compilation, instruction, "local array in memory, not in registers");
      if (!uses_tensor_cores(instruction)) continue;
      erase_if(compilation.commentary.notes, [&](const protocol::LineNote& earlier) {
        return earlier.text == kPlainProduct &&
               earlier.place == place_of(compilation.kernel, instruction);
      });
      note(compilation, instruction, kTensorProduct);
    }
  }
}

}  // namespace

void explain_lines(Compilation& compilation) {
  if (!compilation.traits.is_gpu) return explain_vector_code(compilation);
  for (Function* function : defined_functions(compilation.module())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::tile_product) note(compilation, *call, kPlainProduct);
    }
  }
}

void settle_lines(Compilation& compilation) {
  Module& module = compilation.module();
  if (compilation.traits.is_gpu) explain_gpu_code(compilation);
  compilation.program.cuda.has_lines = compilation.traits.is_gpu;
  SmallVector<std::pair<Instruction*, SourceFrame>> places;
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      if (auto place = place_of(compilation.kernel, instruction))
        places.emplace_back(&instruction, std::move(*place));
    }
  }
  StripDebugInfo(module);

  DIBuilder describer(module);
  const auto file_of = [&](const SourceFrame& place) {
    return describer.createFile(place.file, compilation.kernel.directory);
  };
  DICompileUnit* unit = nullptr;
  for (const auto& [instruction, place] : places) {
    // More than directives would make NVIDIA's assembler stop optimizing.
    if (!unit)
      unit =
          describer.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C_plus_plus),
                                      file_of(place), "Ingot", /*isOptimized=*/true, "", 0, "",
                                      compilation.traits.is_gpu ? DICompileUnit::DebugDirectivesOnly
                                                                : DICompileUnit::LineTablesOnly);
    Function& function = *instruction->getFunction();
    if (!function.getSubprogram()) {
      function.setSubprogram(describer.createFunction(
          unit, function.getName(), "", file_of(place), place.line,
          describer.createSubroutineType(describer.getOrCreateTypeArray({})), place.line,
          DINode::FlagZero, DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized));
    }
    instruction->setDebugLoc(DILocation::get(
        module.getContext(), place.line, 0,
        describer.createLexicalBlockFile(function.getSubprogram(), file_of(place))));
  }
  for (Function& function : module) {
    for (CallInst* call : collect<CallInst>(function)) {
      if (function.getSubprogram() && !call->getDebugLoc())
        call->setDebugLoc(DILocation::get(module.getContext(), 0, 0, function.getSubprogram()));
    }
  }
  describer.finalize();
}

}  // namespace ingot::compiler
