#include "compiler/frontend/preprocess.hpp"

#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/clang_instance.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

class InclusionLister final : public PPCallbacks {
 public:
  InclusionLister(const SourceManager& sources, const StandardLibrary& library,
                  std::vector<protocol::Inclusion>& list)
      : sources_(sources), library_(library), list_(list) {}

  void LexedFileChanged(FileID file, LexedFileChangeReason reason,
                        SrcMgr::CharacteristicKind /*kind*/, FileID /*previous*/,
                        SourceLocation /*location*/) override {
    const OptionalFileEntryRef entry = sources_.getFileEntryRefForID(file);
    if (reason != LexedFileChangeReason::EnterFile || !entry ||
        entry->getName().starts_with(library_.headers)) {
      return;
    }
    std::uint32_t depth = 0;
    for (SourceLocation from = sources_.getIncludeLoc(file); from.isValid();
         from = sources_.getIncludeLoc(sources_.getFileID(from))) {
      ++depth;
    }
    if (depth != 0) list_.push_back({entry->getName().str(), depth});
  }

 private:
  const SourceManager& sources_;
  const StandardLibrary& library_;
  std::vector<protocol::Inclusion>& list_;
};

}  // namespace

void preprocess(const protocol::Source& source, const StandardLibrary& library,
                protocol::Response& response) {
  llvm::raw_string_ostream diagnostics(response.diagnostics);
  const auto clang = create_clang(source, library, Purpose::user_source, &response, diagnostics);
  Preprocessor& preprocessor = clang->getPreprocessor();
  preprocessor.addPPCallbacks(
      std::make_unique<InclusionLister>(clang->getSourceManager(), library, response.inclusions));
  PreprocessorOutputOptions options;
  options.ShowCPP = true;
  options.ShowLineMarkers = false;
  llvm::raw_string_ostream text(response.program.code);
  DoPrintPreprocessedInput(preprocessor, &text, options);
  if (clang->getDiagnostics().hasErrorOccurred())
    response.status = protocol::Status::invalid_source;
}

}  // namespace ingot::compiler
