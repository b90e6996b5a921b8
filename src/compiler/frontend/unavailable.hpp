// The parts of Metal that Ingot does not implement, such as ray tracing. The standard library
// declares their types without members, in namespaces marked `annotate("unavailable", FEATURE)`,
// and the token adapter puts the same mark in place of their attributes. Each function here returns
// the name of a feature, which is empty if none is involved.
#pragma once

#include <clang/AST/Decl.h>

#include <array>

namespace ingot::compiler {

inline constexpr llvm::StringLiteral kUnavailableMark = "unavailable";
inline constexpr llvm::StringLiteral kGraphicsStages = "graphics stages";
inline constexpr llvm::StringLiteral kRayTracing = "ray tracing";
/// Unavailable only to a source in an older version of the language.
inline constexpr llvm::StringLiteral kTensors = "Metal 4 tensors";

/// An address space that no compute kernel has, though code that it shares may mention it.
struct UnavailableSpace {
  llvm::StringLiteral keyword;
  unsigned number;  ///< For Clang's `address_space` attribute.
  llvm::StringLiteral feature;
};

inline constexpr std::array kUnavailableSpaces = std::to_array<UnavailableSpace>({
    {"threadgroup_imageblock", 201, kGraphicsStages},
    {"object_data", 202, kGraphicsStages},
    {"ray_data", 203, kRayTracing},
});

inline const UnavailableSpace* find_unavailable_space(llvm::StringRef keyword) {
  const auto* found = std::ranges::find(kUnavailableSpaces, keyword, &UnavailableSpace::keyword);
  return found == kUnavailableSpaces.end() ? nullptr : found;
}

/// The feature that the standard library declares this for.
llvm::StringRef feature_declaring(const clang::Decl& declaration);

/// The feature that the user's own declaration is marked with, as a `vertex` function is.
llvm::StringRef feature_marked_on(const clang::Decl& declaration);

struct FeatureUse {
  llvm::StringRef feature;
  clang::SourceLocation location;
};

/// Where the code that a kernel can run first handles a value of an unavailable type, or calls an
/// unavailable function. Naming such a type, as a trait does, is not a use.
FeatureUse first_feature_use(const clang::FunctionDecl& kernel);

}  // namespace ingot::compiler
