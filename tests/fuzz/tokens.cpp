// The input is MSL, which goes through Clang's preprocessor and our token passes, but is not
// parsed.
#include <clang/Basic/TargetInfo.h>
#include <clang/Basic/TargetOptions.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/frontend/overload_hooks.hpp"
#include "compiler/frontend/pragmas.hpp"
#include "compiler/frontend/token_adapter.hpp"
#include "fuzz/input.hpp"

/// LLVM's archives are not instrumented, so they would not undo the marks that its headers make.
/// Clang also leaves a little behind when a source ends in the middle of a macro.
extern "C" const char* __asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0:detect_leaks=0";
}

void ingot::compiler::note_thread_qualifier(clang::SourceLocation /*location*/) {}

namespace ingot::fuzz {
using namespace clang;
namespace {

void adapt(Preprocessor& preprocessor) {
  constexpr std::size_t kMostTokens = 1 << 16;
  compiler::add_metal_pragmas(preprocessor);
  preprocessor.EnterMainSourceFile();
  std::vector<Token> tokens;
  do {
    if (tokens.size() == kMostTokens) return;
    preprocessor.Lex(tokens.emplace_back());
  } while (tokens.back().isNot(tok::eof));
  const compiler::AdaptedSource source = compiler::adapt_tokens(preprocessor, tokens);

  expect(source.tokens.back().is(tok::eof));
  std::size_t previous_end = 0;
  for (const compiler::NamedInstantiation& instantiation : source.instantiations) {
    expect(previous_end <= instantiation.begin && instantiation.begin < instantiation.end &&
           instantiation.end < source.tokens.size());
    previous_end = instantiation.end;
  }
}

}  // namespace

void test(std::string_view input) {
  DiagnosticOptions diagnostic_options;
  IgnoringDiagConsumer ignore;
  DiagnosticsEngine diagnostics(DiagnosticIDs::create(), diagnostic_options, &ignore,
                                /*ShouldOwnClient=*/false);
  TargetOptions target_options;
  target_options.Triple = "nvptx64-nvidia-cuda";
  const IntrusiveRefCntPtr target = TargetInfo::CreateTargetInfo(diagnostics, target_options);
  LangOptions language;
  std::vector<std::string> includes;
  LangOptions::setLangDefaults(language, Language::CXX, target->getTriple(), includes,
                               LangStandard::lang_cxx17);

  FileManager files({}, llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>());
  SourceManager sources(diagnostics, files);
  sources.setMainFileID(sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(input)));
  const HeaderSearchOptions search_options;
  HeaderSearch search(search_options, sources, diagnostics, language, target.get());
  PreprocessorOptions options;
  options.DisablePragmaDebugCrash = true;
  TrivialModuleLoader modules;
  Preprocessor preprocessor(options, diagnostics, language, sources, search, modules);
  preprocessor.Initialize(*target);
  adapt(preprocessor);
}

}  // namespace ingot::fuzz
