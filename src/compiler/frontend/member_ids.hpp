#pragma once

#include <clang/AST/ASTContext.h>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Where the members of an argument buffer's struct lie, by the ids that an argument encoder takes.
/// Empty for a type that has only plain data and no `[[id]]`.
std::vector<protocol::Member> members_by_id(clang::QualType type, const clang::ASTContext& context);

}  // namespace ingot::compiler
