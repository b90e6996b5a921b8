// Which declaration a point in the parse belongs to. Clang has not made a declaration yet while it
// reads the type or the initializer, so a place is taken at once and resolved after the parse.
#pragma once

#include <clang/Sema/Sema.h>

#include <vector>

namespace ingot::compiler {

struct Place {
  /// The function or variable that holds the place, or the class or file to search for it.
  const clang::Decl* within = nullptr;
  clang::SourceLocation location;
};

/// Where Sema is at work now, given the location that it is looking at. What it does to try out a
/// template's arguments counts as done by the code that names the template.
Place current_place(const clang::Sema& sema, clang::SourceLocation location);

/// A function, variable, class, enumeration or alias, with all that is local to it, and the number
/// 0. Or text that left no declaration, such as an explicit instantiation: then the declaration or
/// scope before it, and a number that tells apart the stretches of text that follow that.
using Owner = std::pair<const clang::Decl*, unsigned>;

Owner owner_of(const clang::Decl& declaration);

class PlaceResolver {
 public:
  /// A new stretch of text starts at each of `boundaries`, which are in source order.
  PlaceResolver(const clang::SourceManager& sources, std::vector<clang::SourceLocation> boundaries)
      : sources_(sources), boundaries_(std::move(boundaries)) {}

  Owner resolve(const Place& place);

 private:
  llvm::ArrayRef<const clang::Decl*> members_of(const clang::DeclContext& scope);

  const clang::SourceManager& sources_;
  std::vector<clang::SourceLocation> boundaries_;
  llvm::DenseMap<const clang::DeclContext*, std::vector<const clang::Decl*>> members_;
};

}  // namespace ingot::compiler
