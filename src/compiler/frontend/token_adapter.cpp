#include "compiler/frontend/token_adapter.hpp"

#include <clang/Lex/LiteralSupport.h>
#include <llvm/ADT/StringSwitch.h>

#include "compiler/frontend/builtin_arguments.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/overload_hooks.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

using Tokens = ArrayRef<Token>;

enum class AttributeKind : std::uint8_t {
  foreign,   ///< C++'s or Clang's.
  constant,  ///< Its argument, if it has one, is a constant expression.
  deferred,  ///< Its argument may depend on function constants.
};

AttributeKind attribute_kind(StringRef name) {
  if (find_builtin_argument(name)) return AttributeKind::constant;
  return llvm::StringSwitch<AttributeKind>(name)
      .Cases({"kernel", "host_name", "max_total_threads_per_threadgroup"}, AttributeKind::constant)
      .Cases({"buffer", "threadgroup", "function_constant", "id"}, AttributeKind::deferred)
      .Default(AttributeKind::foreign);
}

StringRef name_of(const Token& token) {
  return token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : StringRef();
}

/// The number of tokens before the first `stop` or unmatched closing bracket at this depth.
std::size_t span_until(Tokens tokens, tok::TokenKind stop) {
  // The parser refuses this depth. Looking further, from each `[[` of many, takes quadratic time.
  constexpr unsigned kHopelessDepth = 2049;
  unsigned depth = 0;
  for (const auto [index, token] : llvm::enumerate(tokens)) {
    const bool closes = token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
    if (token.is(tok::eof) || (depth == 0 && (closes || token.is(stop)))) return index;
    if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace)) ++depth;
    if (depth == kHopelessDepth) break;
    if (closes) --depth;
  }
  return tokens.size();
}

class Adapter {
 public:
  explicit Adapter(Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  AdaptedSource run(Tokens input) {
    adapt(input);
    return std::move(result_);
  }

 private:
  void adapt(Tokens input) {
    while (!input.empty()) {
      location_ = input.front().getLocation();
      input = input.drop_front(adapt_next(input));
    }
  }

  /// Returns how many tokens it took.
  std::size_t adapt_next(Tokens input) {
    const Token& token = input.front();
    switch (token.getKind()) {
      case tok::identifier: return adapt_identifier(input);
      case tok::numeric_constant: adapt_number(token); return 1;
      case tok::l_square:
        if (const std::size_t taken = adapt_attributes(input)) return taken;
        break;
      case tok::kw_double:
        if (!preprocessor_.getSourceManager().isInSystemHeader(location_)) {
          report_error(preprocessor_.getDiagnostics(), location_,
                       "'double' is not supported in Metal");
        }
        break;
      case tok::kw_template:
        instantiation_ = {};
        if (input.size() > 1 && input[1].isNot(tok::less) && starts_declaration()) {
          instantiation_ = NamedInstantiation{"", location_, result_.tokens.size()};
        }
        break;
      case tok::semi:
        if (instantiation_ && !instantiation_->name.empty()) {
          instantiation_->end = result_.tokens.size() + 1;
          result_.instantiations.push_back(*instantiation_);
        }
        instantiation_ = {};
        break;
      default: break;
    }
    result_.tokens.push_back(token);
    return 1;
  }

  [[nodiscard]] bool starts_declaration() const {
    return result_.tokens.empty() ||
           !result_.tokens.back().isOneOf(tok::period, tok::arrow, tok::coloncolon, tok::kw_extern);
  }

  /// Clang's parser takes OpenCL's address spaces wherever MSL has its own, in any language mode.
  std::size_t adapt_identifier(Tokens input) {
    const StringRef name = name_of(input.front());
    if (name == "device") {
      add_word(tok::kw___global);
    } else if (name == "threadgroup") {
      add_word(tok::kw___local);
    } else if (name == "constant") {
      add_word(tok::kw_const);
      add_word(tok::kw___constant);
    } else if (name == "kernel") {
      add_annotation(name, {});
    } else if (name == "coherent" && is_coherence_scope(input.drop_front())) {
      add_word(tok::kw_volatile);
      return 4;
    } else if (name == "thread") {
      const Tokens rest = input.drop_front().drop_while(
          [](const Token& token) { return token.isOneOf(tok::kw_const, tok::kw_volatile); });
      if (!rest.empty()) note_thread_qualifier(rest.front().getLocation());
    } else {
      result_.tokens.push_back(input.front());
    }
    return 1;
  }

  static bool is_coherence_scope(Tokens input) {
    return input.size() > 3 && input[0].is(tok::l_paren) && input[2].is(tok::r_paren) &&
           (name_of(input[1]) == "device" || name_of(input[1]) == "system");
  }

  void adapt_number(const Token& token) {
    SmallString<32> buffer;
    StringRef digits = preprocessor_.getSpelling(token, buffer);
    const bool hexadecimal = digits.starts_with_insensitive("0x");
    const bool may_be_real = !hexadecimal || digits.contains_insensitive('p');
    const bool is_half = may_be_real && digits.consume_back_insensitive("h");
    const bool is_bfloat = may_be_real && !is_half && digits.consume_back_insensitive("bf");
    if (!is_half && !is_bfloat) {
      result_.tokens.push_back(token);
      return;
    }
    const bool whole = digits.find_first_of(".eEpP") == StringRef::npos;
    const std::string real = digits.str() + (whole ? ".0" : "");
    if (is_half) {
      add_literal(tok::numeric_constant, real + "f16");
      return;
    }
    add(tok::l_paren);
    add(tok::l_paren);
    add_word(tok::kw___bf16);
    add(tok::r_paren);
    add_literal(tok::numeric_constant, real + "f");
    add(tok::r_paren);
  }

  /// GNU attributes may stand in more places than C++'s, explicit instantiations among them.
  /// Returns 0 unless `input` starts with a whole `[[...]]`.
  std::size_t adapt_attributes(Tokens input) {
    if (input.size() < 2 || input[1].isNot(tok::l_square)) return 0;
    const std::size_t end = 2 + span_until(input.drop_front(2), tok::r_square);
    if (end + 1 >= input.size() || input[end].isNot(tok::r_square) ||
        input[end + 1].isNot(tok::r_square)) {
      return 0;
    }
    SmallVector<Tokens> metal;
    for (Tokens rest = input.slice(2, end - 2); !rest.empty();) {
      const Tokens attribute = rest.take_front(span_until(rest, tok::comma));
      rest = rest.drop_front(std::min(attribute.size() + 1, rest.size()));
      if (attribute.empty()) continue;
      if (attribute_kind(name_of(attribute.front())) != AttributeKind::foreign) {
        metal.push_back(attribute);
        continue;
      }
      llvm::append_range(result_.tokens, input.take_front(2));
      llvm::append_range(result_.tokens, attribute);
      llvm::append_range(result_.tokens, input.slice(end, 2));
    }
    for (const Tokens attribute : metal) {
      location_ = attribute.front().getLocation();
      add_annotation(name_of(attribute.front()), attribute.drop_front());
    }
    return end + 2;
  }

  /// `argument` has its parentheses.
  void add_annotation(StringRef name, Tokens argument) {
    add_word(tok::kw___attribute);
    add(tok::l_paren);
    add(tok::l_paren);
    add_word(tok::identifier, "annotate");
    add(tok::l_paren);
    add_literal(tok::string_literal, ("\"" + name + "\"").str());
    if (!argument.empty()) {
      add(tok::comma);
      // `annotate` wants a constant. `sizeof` is one, and keeps its operand in the AST.
      if (attribute_kind(name) == AttributeKind::deferred) add_word(tok::kw_sizeof);
      adapt(argument);
    }
    for (int open = 3; open > 0; --open) add(tok::r_paren);
    if (name == "host_name" && argument.size() > 2) {
      name_instantiation(argument.drop_front().drop_back());
    }
  }

  void name_instantiation(Tokens name) {
    const auto is_string = [](const Token& token) { return token.is(tok::string_literal); };
    if (!instantiation_ || !llvm::all_of(name, is_string)) return;
    const StringLiteralParser parser(name, preprocessor_);
    if (!parser.hadError) instantiation_->name = parser.GetString();
  }

  Token& add(tok::TokenKind kind) {
    Token& token = result_.tokens.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(location_);
    return token;
  }

  void add_word(tok::TokenKind kind, StringRef spelling = {}) {
    if (spelling.empty()) spelling = tok::getKeywordSpelling(kind);
    // This also makes the word a keyword, in case the language mode has not.
    add(kind).setIdentifierInfo(&preprocessor_.getIdentifierTable().get(spelling, kind));
  }

  void add_literal(tok::TokenKind kind, const std::string& spelling) {
    preprocessor_.CreateString(spelling, add(kind), location_, location_);
  }

  Preprocessor& preprocessor_;
  AdaptedSource result_;
  SourceLocation location_;
  std::optional<NamedInstantiation> instantiation_;
};

}  // namespace

AdaptedSource adapt_tokens(Preprocessor& preprocessor, ArrayRef<Token> input) {
  return Adapter(preprocessor).run(input);
}

}  // namespace ingot::compiler
