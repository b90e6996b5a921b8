#include "compiler/frontend/places.hpp"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>

namespace ingot::compiler {
using namespace clang;
namespace {

/// What a template, a friend declaration or a using-declaration stands for.
const Decl* unwrapped(const Decl* declaration) {
  if (const auto* ally = dyn_cast<FriendDecl>(declaration); ally && ally->getFriendDecl()) {
    declaration = ally->getFriendDecl();
  }
  if (const auto* shadow = dyn_cast<UsingShadowDecl>(declaration)) {
    declaration = shadow->getTargetDecl();
  }
  const auto* generic = dyn_cast<TemplateDecl>(declaration);
  return generic && generic->getTemplatedDecl() ? generic->getTemplatedDecl() : declaration;
}

}  // namespace

Place current_place(const Sema& sema, SourceLocation location) {
  using Frame = Sema::CodeSynthesisContext;
  for (const Frame& frame : llvm::reverse(sema.CodeSynthesisContexts)) {
    const bool defines = frame.Kind == Frame::TemplateInstantiation ||
                         frame.Kind == Frame::DefaultFunctionArgumentInstantiation ||
                         frame.Kind == Frame::DefiningSynthesizedFunction;
    if (defines && isa_and_nonnull<ValueDecl, TagDecl>(frame.Entity)) {
      return {frame.Entity, location};
    }
    if (frame.PointOfInstantiation.isValid()) location = frame.PointOfInstantiation;
  }
  // Substitution moves Sema into the template's own context, so only the location can be trusted.
  if (const auto* function = dyn_cast_or_null<FunctionDecl>(sema.CurContext);
      function && sema.CodeSynthesisContexts.empty() && function->getParent()->isFileContext()) {
    return {function, location};
  }
  return {sema.getASTContext().getTranslationUnitDecl(), location};
}

Owner owner_of(const Decl& declaration) {
  const Decl* owner = unwrapped(&declaration);
  if (isa<FieldDecl, IndirectFieldDecl, EnumConstantDecl>(owner)) {
    owner = cast<Decl>(owner->getDeclContext());
  }
  for (const DeclContext* scope = owner->getDeclContext(); scope; scope = scope->getParent()) {
    if (const auto* function = dyn_cast<FunctionDecl>(scope)) owner = function;
  }
  return {owner->getCanonicalDecl(), 0};
}

Owner PlaceResolver::resolve(const Place& place) {
  const auto is_before = [&](SourceLocation left, SourceLocation right) {
    return sources_.isBeforeInTranslationUnit(left, right);
  };
  const Decl* holder = place.within;
  while (place.location.isValid() &&
         isa<TranslationUnitDecl, NamespaceDecl, LinkageSpecDecl, RecordDecl>(holder)) {
    const ArrayRef<const Decl*> members = members_of(*cast<DeclContext>(holder));
    const auto* next = llvm::partition_point(members, [&](const Decl* member) {
      return is_before(member->getEndLoc(), place.location);
    });
    if (next != members.end() && !is_before(place.location, (*next)->getBeginLoc())) {
      holder = unwrapped(*next);
      continue;
    }
    const Decl* previous = next == members.begin() ? nullptr : next[-1];
    // A declaration that Clang gave up on ends early, as at an initializer that it could not read.
    if (previous && unwrapped(previous)->isInvalidDecl()) return owner_of(*previous);
    if (isa<RecordDecl>(holder)) break;
    const auto stretch = llvm::partition_point(
        boundaries_, [&](SourceLocation start) { return !is_before(place.location, start); });
    return {previous ? previous : holder, 1 + (stretch - boundaries_.begin())};
  }
  return owner_of(*holder);
}

ArrayRef<const Decl*> PlaceResolver::members_of(const DeclContext& scope) {
  const auto [found, is_new] = members_.try_emplace(&scope);
  if (is_new) {
    for (const Decl* member : scope.noload_decls()) {
      if (member->isImplicit() || member->getSourceRange().isInvalid()) continue;
      if (!member->isFromASTFile()) found->second.push_back(member);
    }
  }
  return found->second;
}

}  // namespace ingot::compiler
