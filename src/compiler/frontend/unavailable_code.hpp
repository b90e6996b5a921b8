// Lets compute kernels compile beside code for a feature that Ingot does not implement.
//
// The standard library declares that feature's types but not their members, so the code around them
// has errors that are not the user's. Clang parses all of it regardless, and this class notes what
// each declaration uses. Afterwards, an error is *excused* if its declaration leads to an
// unavailable name through those uses. That declaration is then *broken*, and so is every one that
// leads to it. Broken declarations keep their place in overload resolution, but get no code, and a
// broken kernel is refused with the name of the feature.
#pragma once

#include <clang/Basic/Diagnostic.h>

#include <string>
#include <vector>

#include "compiler/frontend/places.hpp"
#include "compiler/frontend/unavailable.hpp"
#include "compiler/frontend/use_graph.hpp"

namespace ingot::compiler {

class UnavailableCode {
 public:
  /// Watches Sema's diagnostics, which its present client prints into `printed`.
  UnavailableCode(clang::Sema& sema, std::string& printed);
  ~UnavailableCode();
  UnavailableCode(const UnavailableCode&) = delete;
  UnavailableCode& operator=(const UnavailableCode&) = delete;

  /// For the hooks into Sema. Null while the standard library is precompiled.
  static UnavailableCode* current();

  void note_use(const clang::NamedDecl& used, clang::SourceLocation location);
  /// Says that the source has keywords or attributes of an unavailable feature.
  void note_marks() { has_marks_ = true; }

  /// Call this once, after the parse. It takes the excused errors out of the printed text, and
  /// makes Clang forget them if there are no others. `instantiations` are the starts of explicit
  /// instantiations, in source order.
  void excuse_errors(llvm::ArrayRef<const clang::FunctionDecl*> kernels,
                     std::vector<clang::SourceLocation> instantiations);

  [[nodiscard]] bool has_broken_code() const { return !broken_.empty(); }
  [[nodiscard]] bool is_broken(const clang::Decl& declaration) const {
    return broken_.contains(owner_of(declaration));
  }

  /// The feature without which a kernel, or another entry point, cannot run. Empty if it can.
  [[nodiscard]] FeatureUse need_of(const clang::FunctionDecl& kernel) const;
  /// The same for an explicit instantiation that produced no kernel.
  [[nodiscard]] FeatureUse need_of_instantiation(clang::SourceLocation start);

 private:
  class Listener;
  using Features = UseGraph::Labels;

  struct Use {
    Place place;
    const clang::NamedDecl* used;
  };

  /// An error or a warning, with its notes.
  struct Message {
    Place place;
    clang::DiagnosticsEngine::Level level;
    bool is_excusable;
    std::size_t offset;  ///< In the printed text.
  };

  [[nodiscard]] bool is_meant(const Use& use) const;
  UseGraph build_graph(llvm::ArrayRef<const clang::FunctionDecl*> kernels);
  void remove_excused_messages(const Features& excused);

  clang::Sema& sema_;
  std::string& printed_;
  std::vector<Use> uses_;
  std::vector<Message> messages_;
  llvm::StringRef first_feature_;  ///< Empty unless the source names something unavailable.
  bool has_marks_ = false;
  std::optional<PlaceResolver> places_;
  Features broken_;
};

}  // namespace ingot::compiler
