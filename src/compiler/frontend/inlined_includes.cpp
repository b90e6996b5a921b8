#include "compiler/frontend/inlined_includes.hpp"

#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/JSON.h>

#include "compiler/frontend/clang_instance.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

class Inliner final : public PPCallbacks {
 public:
  Inliner(const SourceManager& sources, const StandardLibrary& library)
      : sources_(sources), library_(library) {}

  void InclusionDirective(SourceLocation hash, const Token& /*keyword*/, StringRef /*name*/,
                          bool /*angled*/, CharSourceRange name_range, OptionalFileEntryRef file,
                          StringRef /*search_path*/, StringRef /*relative_path*/,
                          const Module* /*module*/, bool /*imported*/,
                          SrcMgr::CharacteristicKind /*kind*/) override {
    pending_ = {};
    if (!file || is_apples(file->getName())) return;
    const auto [parent, begin] = sources_.getDecomposedLoc(hash);
    // A macro may stand for the name, so the directive is taken to the end of that line.
    const unsigned name =
        sources_.getFileOffset(sources_.getExpansionRange(name_range.getBegin()).getEnd());
    const StringRef text = sources_.getBufferData(parent);
    std::size_t end = std::min(text.find_first_of("\r\n", name), text.size());
    if (name_range.getEnd().isFileID()) end = sources_.getFileOffset(name_range.getEnd());
    includes_[parent].push_back({begin, end, {}});
    pending_ = parent;
  }

  /// A file that a guard or `#pragma once` keeps out is never entered, and so leaves no text.
  void LexedFileChanged(FileID file, LexedFileChangeReason reason,
                        SrcMgr::CharacteristicKind /*kind*/, FileID /*previous*/,
                        SourceLocation /*location*/) override {
    if (reason == LexedFileChangeReason::EnterFile && pending_.isValid()) {
      includes_[pending_].back().file = file;
    }
    pending_ = {};
  }

  void write(FileID file, llvm::raw_ostream& out) const {
    const StringRef text = sources_.getBufferData(file);
    std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    write_line(file, at, out);
    for (const Include& include : includes_.lookup(file)) {
      out << text.slice(at, include.begin) << '\n';
      if (include.file.isValid()) write(include.file, out);
      write_line(file, at = include.end, out);
    }
    // A last line that ends in a backslash swallows the next.
    out << text.substr(at) << "\n\n";
  }

 private:
  struct Include {
    std::size_t begin;
    std::size_t end;
    FileID file;
  };

  [[nodiscard]] bool is_apples(StringRef path) const {
    return path.consume_front(library_.headers) && !path.starts_with("/ingot/body");
  }

  void write_line(FileID file, std::size_t offset, llvm::raw_ostream& out) const {
    const PresumedLoc place = sources_.getPresumedLoc(sources_.getComposedLoc(file, offset));
    out << "#line " << place.getLine() << " \"";
    out.write_escaped(place.getFilename()) << "\"\n";
  }

  const SourceManager& sources_;
  const StandardLibrary& library_;
  llvm::DenseMap<FileID, std::vector<Include>> includes_;
  FileID pending_;  ///< The file whose last include is about to be entered.
};

}  // namespace

std::string inline_includes(const protocol::Source& source, const StandardLibrary& library) {
  const auto clang = create_clang(source, library, Purpose::user_source, nullptr, llvm::nulls());
  Preprocessor& preprocessor = clang->getPreprocessor();
  auto callbacks = std::make_unique<Inliner>(clang->getSourceManager(), library);
  const Inliner& inliner = *callbacks;
  preprocessor.addPPCallbacks(std::move(callbacks));
  preprocessor.EnterMainSourceFile();
  preprocessor.LexTokensUntilEOF();

  std::string text;
  llvm::raw_string_ostream out(text);
  inliner.write(clang->getSourceManager().getMainFileID(), out);
  return as_utf8(std::move(text));
}

std::string as_utf8(std::string text) {
  return llvm::json::isUTF8(text) ? std::move(text) : llvm::json::fixUTF8(text);
}

}  // namespace ingot::compiler
