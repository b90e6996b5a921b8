#include "compiler/frontend/unavailable_code.hpp"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/clang_instance.hpp"
#include "compiler/frontend/reachable.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

UnavailableCode* current_unavailable_code = nullptr;

bool is_invalid(Owner owner) {
  return owner.second == 0 && llvm::any_of(owner.first->redecls(),
                                           [](const Decl* each) { return each->isInvalidDecl(); });
}

}  // namespace

class UnavailableCode::Listener final : public DiagnosticConsumer {
 public:
  Listener(UnavailableCode& code, std::unique_ptr<DiagnosticConsumer> printer)
      : code_(code), printer_(std::move(printer)) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) override {
    if (level != DiagnosticsEngine::Note) {
      // A variable that the user forgot to declare may have a name such as `filter` or `tensor`.
      const bool is_users = diagnostic.getID() == diag::err_ref_non_value ||
                            diagnostic.getID() == diag::err_template_missing_args;
      code_.messages_.push_back({current_place(code_.sema_, diagnostic.getLocation()), level,
                                 level == DiagnosticsEngine::Error && !is_users,
                                 code_.printed_.size()});
    }
    printer_->HandleDiagnostic(level, diagnostic);
  }

 private:
  UnavailableCode& code_;
  std::unique_ptr<DiagnosticConsumer> printer_;
};

UnavailableCode::UnavailableCode(Sema& sema, std::string& printed)
    : sema_(sema), printed_(printed) {
  DiagnosticsEngine& diagnostics = sema.getDiagnostics();
  diagnostics.setClient(new Listener(*this, diagnostics.takeClient()));
  current_unavailable_code = this;
}

UnavailableCode::~UnavailableCode() { current_unavailable_code = nullptr; }

UnavailableCode* UnavailableCode::current() { return current_unavailable_code; }

void UnavailableCode::note_use(const NamedDecl& used, SourceLocation location) {
  if (used.getDeclContext()->isFunctionOrMethod() && !used.isLocalExternDecl()) return;
  if (first_feature_.empty()) {
    first_feature_ = feature_declaring(used);
    // Excused errors must not end the parse. The limit is applied to the others afterwards.
    if (!first_feature_.empty()) sema_.getDiagnostics().setErrorLimit(0);
  }
  uses_.push_back({current_place(sema_, location), &used});
}

/// Clang's spelling correction may turn a misspelt `samples` into `sampler`. That error is the
/// user's, so an unavailable name counts only where it was written, or was a template's argument.
bool UnavailableCode::is_meant(const Use& use) const {
  if (feature_declaring(*use.used).empty()) return true;
  const auto* function = dyn_cast<FunctionDecl>(use.place.within);
  if (function ? function->isTemplateInstantiation()
               : !isa<TranslationUnitDecl>(use.place.within)) {
    return true;
  }
  if (use.place.location.isInvalid() || !use.used->getIdentifier()) return false;
  SmallString<32> buffer;
  const SourceLocation written = sema_.getSourceManager().getSpellingLoc(use.place.location);
  return sema_.getPreprocessor().getSpelling(written, buffer) == use.used->getName();
}

UseGraph UnavailableCode::build_graph(ArrayRef<const FunctionDecl*> kernels) {
  UseGraph graph;
  for (const FunctionDecl* kernel : kernels) graph.add(owner_of(*kernel));
  for (const Message& message : messages_) graph.add(places_->resolve(message.place));
  for (const Use& use : uses_) {
    if (is_meant(use)) graph.add_use(places_->resolve(use.place), owner_of(*use.used));
  }
  // In an explicit instantiation, Clang puts `int` for a type that it cannot read, and carries on.
  const Decl* file = sema_.getASTContext().getTranslationUnitDecl();
  for (const Owner& owner : graph.owners().vec()) {
    const auto* function = owner.second == 0 ? dyn_cast<FunctionDecl>(owner.first) : nullptr;
    if (function &&
        function->getTemplateSpecializationKind() == TSK_ExplicitInstantiationDefinition) {
      graph.add_use(owner, places_->resolve({file, function->getPointOfInstantiation()}));
    }
  }
  return graph;
}

void UnavailableCode::excuse_errors(ArrayRef<const FunctionDecl*> kernels,
                                    std::vector<SourceLocation> instantiations) {
  if (first_feature_.empty() || !sema_.getDiagnostics().hasErrorOccurred()) return;
  places_.emplace(sema_.getSourceManager(), std::move(instantiations));
  const UseGraph graph = build_graph(kernels);

  Features unavailable;
  for (const Owner& owner : graph.owners()) {
    const StringRef feature = owner.second == 0 ? feature_declaring(*owner.first) : "";
    if (!feature.empty()) unavailable[owner] = feature;
  }
  const Features related = graph.spread(std::move(unavailable));

  Features excused;
  for (const Message& message : messages_) {
    const auto found = related.find(places_->resolve(message.place));
    if (message.is_excusable && found != related.end()) excused.insert(*found);
  }
  remove_excused_messages(excused);

  // Clang says nothing about what follows from an error, and only marks it as invalid.
  for (const Owner& owner : graph.owners()) {
    if (is_invalid(owner)) excused.try_emplace(owner, related.lookup_or(owner, first_feature_));
  }
  broken_ = graph.spread(std::move(excused));
}

void UnavailableCode::remove_excused_messages(const Features& excused) {
  std::string kept;
  unsigned errors = 0;
  for (const auto [index, message] : llvm::enumerate(messages_)) {
    if (message.level != DiagnosticsEngine::Fatal &&
        excused.contains(places_->resolve(message.place))) {
      continue;
    }
    if (message.level >= DiagnosticsEngine::Error && ++errors > kMaxErrors) break;
    const bool is_last = index + 1 == messages_.size();
    kept += StringRef(printed_).slice(message.offset,
                                      is_last ? printed_.size() : messages_[index + 1].offset);
  }
  printed_ = std::move(kept);
  if (errors == 0) sema_.getDiagnostics().Reset(/*soft=*/true);
}

FeatureUse UnavailableCode::need_of(const FunctionDecl& kernel) const {
  if (first_feature_.empty() && !has_marks_) return {};
  if (const FeatureUse use = first_feature_use(kernel); !use.feature.empty()) return use;
  if (!has_broken_code()) return {};
  FeatureUse need;
  const auto note = [&](StringRef feature, SourceLocation location) {
    if (need.feature.empty()) need = {feature, location};
  };
  walk_reachable(
      kernel, [&](const Decl& each) { note(broken_.lookup(owner_of(each)), each.getLocation()); },
      [&](const Expr& each) {
        // Where Clang meets something invalid in a way that no hook sees, it leaves a stand-in.
        if (each.containsErrors()) note(first_feature_, each.getExprLoc());
      });
  return need;
}

FeatureUse UnavailableCode::need_of_instantiation(SourceLocation start) {
  if (!has_broken_code()) return {};
  const Place place{sema_.getASTContext().getTranslationUnitDecl(), start};
  return {broken_.lookup(places_->resolve(place)), start};
}

}  // namespace ingot::compiler
