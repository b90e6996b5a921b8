#include "compiler/ir/narrow_stores.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>

namespace ingot::compiler {
using namespace llvm;

std::string with_integer_narrow_stores(std::string_view ptx) {
  const Regex narrow_store(
      "(@[^[:space:]]+[[:space:]]+)?st\\.[a-z.:]*[bsu](8|16)[[:space:]]+\\[[^]]*\\], "
      "*(%r(s?)[0-9]+);");
  std::string result;
  result.reserve(ptx.size());
  for (const StringRef line : split(StringRef(ptx).rtrim('\n'), '\n')) {
    SmallVector<StringRef, 5> parts;
    if (!line.contains("st.") || !narrow_store.match(line, &parts) ||
        (parts[2] == "16" && parts[4] == "s")) {
      result += line;
    } else {
      const bool is_short = parts[4] == "s";
      const auto offset = [&](const char* place) { return place - line.data(); };
      result += formatv("{0}{{ .reg .b{1} %narrow; cvt.u{1}.u{2} %narrow, {3}; {4}%narrow; }{5}",
                        line.take_front(offset(parts[0].begin())), is_short ? 32 : 16,
                        is_short ? 16 : 32, parts[3], parts[0].drop_back(parts[3].size() + 1),
                        line.drop_front(offset(parts[0].end())));
    }
    result += '\n';
  }
  return result;
}

}  // namespace ingot::compiler
