#include "compiler/frontend/program_inputs.hpp"

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/builtin_arguments.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/reachable.hpp"
#include "compiler/frontend/unavailable.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

ProgramInputs* current_inputs = nullptr;

}  // namespace

ProgramInputs::ProgramInputs() { current_inputs = this; }
ProgramInputs::~ProgramInputs() { current_inputs = nullptr; }
ProgramInputs& ProgramInputs::current() { return *current_inputs; }

bool ProgramInputs::is_input(const VarDecl& variable) {
  return !isa<ParmVarDecl>(variable) &&
         llvm::any_of(variable.specific_attrs<AnnotateAttr>(), [](const AnnotateAttr* attribute) {
           const StringRef name = attribute->getAnnotation();
           return name == "buffer" || name == "threadgroup" || name == "texture" ||
                  name == "sampler" || name == kUnavailableMark || find_builtin_argument(name);
         });
}

void ProgramInputs::declare(Sema& sema, VarDecl& variable) {
  if (!variable.getDeclContext()->getRedeclContext()->isFileContext() || variable.isTemplated() ||
      variable.getType()->isUndeducedType()) {
    report_error(sema.getDiagnostics(), variable.getLocation(),
                 "a built-in or a binding must be a kernel's argument, or a program-scope variable "
                 "of a stated type");
    return variable.setInvalidDecl();
  }
  variable.setStorageClass(SC_Extern);
  variables_.insert(variable.getCanonicalDecl());
}

std::vector<const VarDecl*> ProgramInputs::used_by(const FunctionDecl& kernel) const {
  if (variables_.empty()) return {};
  llvm::DenseSet<const Decl*> reached;
  walk_reachable(kernel, [&](const Decl& each) { reached.insert(each.getCanonicalDecl()); });
  std::vector<const VarDecl*> used;
  for (const VarDecl* variable : variables_) {
    // The last declaration has the attributes of all.
    if (reached.contains(variable)) used.push_back(variable->getMostRecentDecl());
  }
  return used;
}

}  // namespace ingot::compiler
