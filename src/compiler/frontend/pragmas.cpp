#include "compiler/frontend/pragmas.hpp"

#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringSwitch.h>

#include "compiler/frontend/diagnostics.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

StringRef clang_pragma_for(StringRef setting) {
  return llvm::StringSwitch<StringRef>(setting)
      .Case("math_mode(safe)", "float_control(precise, on)")
      .Cases({"math_mode(relaxed)", "math_mode(fast)"},
             "clang fp reassociate(on) reciprocal(on) contract(fast)")
      .Case("contract(off)", "clang fp contract(off)")
      .Case("contract(on)", "clang fp contract(on)")
      .Case("contract(fast)", "clang fp contract(fast)")
      .Default("");
}

class FloatingPointPragma final : public PragmaHandler {
 public:
  FloatingPointPragma() : PragmaHandler("fp") {}

  void HandlePragma(Preprocessor& preprocessor, PragmaIntroducer /*introducer*/,
                    Token& token) override {
    const SourceLocation location = token.getLocation();
    std::string setting;
    for (preprocessor.Lex(token); token.isNot(tok::eod); preprocessor.Lex(token)) {
      setting += preprocessor.getSpelling(token);
    }
    const StringRef replacement = clang_pragma_for(setting);
    if (replacement.empty()) {
      return report_error(preprocessor.getDiagnostics(), location,
                          "expected math_mode(safe|relaxed|fast) or contract(off|on|fast)");
    }

    constexpr std::array kKinds = {tok::identifier, tok::l_paren, tok::string_literal,
                                   tok::r_paren};
    auto tokens = std::make_unique<Token[]>(kKinds.size());
    for (const auto [index, kind] : llvm::enumerate(kKinds)) {
      tokens[index].startToken();
      tokens[index].setKind(kind);
      tokens[index].setLocation(location);
    }
    tokens[0].setIdentifierInfo(preprocessor.getIdentifierInfo("_Pragma"));
    preprocessor.CreateString(("\"" + replacement + "\"").str(), tokens[2], location, location);
    preprocessor.EnterTokenStream(std::move(tokens), kKinds.size(),
                                  /*DisableMacroExpansion=*/false, /*IsReinject=*/false);
  }
};

}  // namespace

void add_metal_pragmas(Preprocessor& preprocessor) {
  preprocessor.AddPragmaHandler("METAL", new FloatingPointPragma);
}

}  // namespace ingot::compiler
