#include "compiler/frontend/parse.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/Parse/Parser.h>

#include "compiler/frontend/expansion_limit.hpp"
#include "compiler/frontend/pragmas.hpp"

namespace ingot::compiler {
using namespace clang;

void parse_main_file(Sema& sema, llvm::function_ref<std::vector<Token>(std::vector<Token>)> adapt,
                     llvm::function_ref<void()> after_declaration) {
  Preprocessor& preprocessor = sema.getPreprocessor();
  // The parser comes first, since it owns Clang's pragma handlers.
  Parser parser(preprocessor, sema, /*SkipFunctionBodies=*/true);
  add_metal_pragmas(preprocessor);
  limit_expansion(preprocessor);
  preprocessor.EnterMainSourceFile();
  if (ExternalASTSource* library = sema.getASTContext().getExternalSource()) {
    library->StartTranslationUnit(&sema.getASTConsumer());
  }
  std::vector<Token> tokens;
  do {
    preprocessor.Lex(tokens.emplace_back());
  } while (tokens.back().isNot(tok::eof));
  preprocessor.setTokenWatcher(nullptr);
  tokens = adapt(std::move(tokens));

  // The parser may look ahead past the end, where the preprocessor has nothing left.
  constexpr std::size_t kLookahead = 64;
  const std::size_t count = tokens.size() + kLookahead;
  auto stream = std::make_unique<Token[]>(count);
  std::fill_n(llvm::copy(tokens, stream.get()), kLookahead, tokens.back());
  preprocessor.EnterTokenStream(std::move(stream), count, /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/false);
  parser.Initialize();

  Parser::DeclGroupPtrTy group;
  Sema::ModuleImportState state = Sema::ModuleImportState::NotACXX20Module;
  for (bool done = parser.ParseFirstTopLevelDecl(group, state); !done;
       done = parser.ParseTopLevelDecl(group, state)) {
    if (group) sema.getASTConsumer().HandleTopLevelDecl(group.get());
    after_declaration();
  }
}

}  // namespace ingot::compiler
