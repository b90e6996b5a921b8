#include "compiler/frontend/source_lines.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

namespace ingot::compiler {
using namespace clang;
using llvm::sys::path::remove_leading_dotslash;

SourceLines::SourceLines(const SourceManager& sources) {
  for (unsigned index = 1; index < sources.local_sloc_entry_size(); ++index) {
    const SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile() || isSystem(entry.getFile().getFileCharacteristic())) continue;
    const SourceLocation start = SourceLocation::getFromRawEncoding(entry.getOffset());
    const StringRef text = sources.getBufferData(sources.getFileID(start));
    for (std::size_t at = 0; at < text.size();) {
      const StringRef line = text.slice(at, text.find_first_of("\r\n", at));
      if (!line.empty()) {
        const PresumedLoc place = sources.getPresumedLoc(start.getLocWithOffset(at));
        // After `#line`, a number can come twice, and the later line is the one that was meant.
        lines_[{remove_leading_dotslash(place.getFilename()), place.getLine()}] = line;
      }
      at += line.size() + 1;
    }
  }
}

std::optional<std::string> SourceLines::operator()(StringRef file, unsigned line) const {
  const auto found = lines_.find({remove_leading_dotslash(file), line});
  if (found == lines_.end()) return std::nullopt;
  return found->second.str();
}

}  // namespace ingot::compiler
