#include "compiler/frontend/expansion_limit.hpp"

#include <clang/Lex/Preprocessor.h>

#include "compiler/supervisor.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

constexpr std::uint64_t kMaxTokens = 1 << 24;
/// Clang numbers every character of every inclusion and expansion, and aborts at 2 GiB.
constexpr std::uint64_t kMaxMebibytes = 512;

class Meter final : public PPCallbacks {
 public:
  explicit Meter(const SourceManager& sources) : sources_(sources) {}

  void count(SourceLocation location) {
    if (++tokens_ > kMaxTokens) refuse(location, Twine(kMaxTokens) + " tokens");
    if (sources_.getNextLocalOffset() > kMaxMebibytes << 20) {
      refuse(location, Twine(kMaxMebibytes) + " MiB");
    }
  }

  /// A macro may expand to others that leave no token behind.
  void MacroExpands(const Token& name, const MacroDefinition& /*definition*/, SourceRange /*range*/,
                    const MacroArgs* /*arguments*/) override {
    count(name.getLocation());
  }

 private:
  [[noreturn]] void refuse(SourceLocation location, const Twine& limit) const {
    abandon_at_limit(sources_.getExpansionLoc(location).printToString(sources_) +
                     ": error: macros and includes expand the source beyond the limit of " +
                     limit.str());
  }

  const SourceManager& sources_;
  std::uint64_t tokens_ = 0;
};

}  // namespace

void limit_expansion(Preprocessor& preprocessor) {
  auto meter = std::make_unique<Meter>(preprocessor.getSourceManager());
  // A macro's arguments are expanded in full before the first token comes out.
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher(
      [&counter = *meter](const Token& token) { counter.count(token.getLocation()); });
  preprocessor.addPPCallbacks(std::move(meter));
}

}  // namespace ingot::compiler
