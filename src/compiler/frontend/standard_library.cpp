#include "compiler/frontend/standard_library.hpp"

#include <clang/Serialization/ASTWriter.h>
#include <llvm/Support/BuryPointer.h>

#include <filesystem>

#include "compiler/failure.hpp"
#include "compiler/frontend/clang_instance.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/parse.hpp"
#include "compiler/frontend/token_adapter.hpp"

namespace ingot::compiler {
using namespace clang;
using protocol::MathMode;
namespace {

class Writer final : public PCHGenerator {
 public:
  using PCHGenerator::PCHGenerator;
  bool shouldSkipFunctionBody(Decl* /*declaration*/) override { return false; }
};

/// Clang compares a precompiled header with whatever lies at its sources' paths, and nothing lies
/// here.
constexpr llvm::StringLiteral kRecordedDirectory = "/<metal>";

protocol::Files read_headers(const std::string& directory) {
  protocol::Files headers;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    const std::string path = entry.path().string();
    const auto text = llvm::MemoryBuffer::getFile(path);
    if (!text) internal_error("cannot read " + path + ": " + text.getError().message());
    headers[kRecordedDirectory.str() + path.substr(directory.size())] = (*text)->getBuffer();
  }
  return headers;
}

void precompile_for(const StandardLibrary& library, MathMode math) {
  protocol::Source source;
  source.path = kRecordedDirectory.str() + "/library";
  source.text = "#include <ingot/precompiled.h>\n";
  source.working_directory = "/";
  source.math = math;
  source.includes = read_headers(library.headers);
  std::string diagnostics;
  llvm::raw_string_ostream stream(diagnostics);
  auto clang = create_clang(source, {kRecordedDirectory.str(), library.compiler_directory},
                            Purpose::precompile_library, nullptr, stream);

  const std::string path = library.precompiled(math);
  const auto buffer = std::make_shared<PCHBuffer>();
  clang->setASTConsumer(std::make_unique<Writer>(
      clang->getPreprocessor(), clang->getModuleCache(), path, "", buffer, clang->getCodeGenOpts(),
      ArrayRef<std::shared_ptr<ModuleFileExtension>>(), /*AllowASTWithErrors=*/false,
      /*IncludeTimestamps=*/false));
  clang->createSema(TU_Prefix, nullptr);
  const FunctionConstants constants(clang->getSema(), {});
  parse_main_file(
      clang->getSema(),
      [&](const std::vector<Token>& tokens) {
        return adapt_tokens(clang->getPreprocessor(), tokens).tokens;
      },
      [] {});
  // Every request would load these, and all that they name, only to look for cycles among them.
  auto& delegating = clang->getSema().DelegatingCtorDecls;
  delegating.erase(delegating.begin(nullptr, /*LocalOnly=*/true), delegating.end());
  clang->getASTConsumer().HandleTranslationUnit(clang->getASTContext());
  if (!buffer->IsComplete) internal_error(diagnostics);
  llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream& file) {
    file << buffer->Data;
    return llvm::Error::success();
  });
  if (error) internal_error(toString(std::move(error)));
  llvm::BuryPointer(std::move(clang));
}

}  // namespace

void precompile(const StandardLibrary& library) {
  for (const MathMode math : {MathMode::fast, MathMode::relaxed, MathMode::safe}) {
    precompile_for(library, math);
  }
}

}  // namespace ingot::compiler
