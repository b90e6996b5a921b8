#include "compiler/frontend/other_kernels.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>

namespace ingot::compiler {
using namespace clang;
namespace {

/// The tokens up to and including the bracket that closes the first; 0 if there is none.
std::size_t bracketed_length(ArrayRef<Token> tokens, tok::TokenKind open, tok::TokenKind close) {
  if (tokens.empty() || tokens.front().isNot(open)) return 0;
  std::size_t depth = 0;
  for (const auto [index, token] : llvm::enumerate(tokens)) {
    depth += token.is(open);
    if (token.is(close) && --depth == 0) return index + 1;
  }
  return 0;
}

constexpr std::size_t kNamePlace = 2;

/// The length of the definition that the tokens start with, or 0.
std::size_t plain_kernel_length(ArrayRef<Token> tokens) {
  if (tokens.size() <= kNamePlace || tokens[0].isNot(tok::identifier) ||
      !tokens[0].getIdentifierInfo()->isStr("kernel") || tokens[1].isNot(tok::kw_void) ||
      tokens[kNamePlace].isNot(tok::identifier)) {
    return 0;
  }
  const std::size_t head =
      kNamePlace + 1 +
      bracketed_length(tokens.drop_front(kNamePlace + 1), tok::l_paren, tok::r_paren);
  const std::size_t body = bracketed_length(tokens.drop_front(head), tok::l_brace, tok::r_brace);
  return body == 0 ? 0 : head + body;
}

}  // namespace

void remove_other_kernels(std::vector<Token>& tokens, StringRef wanted) {
  llvm::DenseMap<const IdentifierInfo*, unsigned> mentions;
  for (const Token& token : tokens) {
    if (token.is(tok::identifier)) ++mentions[token.getIdentifierInfo()];
  }
  std::size_t kept = 0;
  int depth = 0;
  for (ArrayRef<Token> rest = tokens; !rest.empty();) {
    // After anything else, a template header or an attribute may belong to it.
    const bool starts =
        depth == 0 && (kept == 0 || tokens[kept - 1].isOneOf(tok::semi, tok::r_brace));
    if (const std::size_t length = starts ? plain_kernel_length(rest) : 0) {
      const IdentifierInfo* name = rest[kNamePlace].getIdentifierInfo();
      if (mentions[name] == 1 && name->getName() != wanted) {
        rest = rest.drop_front(length);
        continue;
      }
    }
    depth += static_cast<int>(rest.front().is(tok::l_brace)) - rest.front().is(tok::r_brace);
    tokens[kept++] = rest.consume_front();
  }
  tokens.resize(kept);
}

}  // namespace ingot::compiler
