#include "compiler/frontend/token_adapter.hpp"

#include <clang/Lex/LiteralSupport.h>

#include "compiler/frontend/attribute_kinds.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/overload_hooks.hpp"
#include "compiler/frontend/unavailable.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

using Tokens = ArrayRef<Token>;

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

bool is_qualifier(const Token& token) { return token.isOneOf(tok::kw_const, tok::kw_volatile); }

bool starts_attribute(Tokens tokens) {
  return tokens.size() > 1 && tokens[0].is(tok::l_square) && tokens[1].is(tok::l_square);
}

/// The length of the whole `[[...]]` that the tokens start with, or 0.
std::size_t attribute_length(Tokens tokens) {
  if (!starts_attribute(tokens)) return 0;
  const std::size_t end = 2 + span_until(tokens.drop_front(2), tok::r_square);
  const bool is_closed =
      end + 1 < tokens.size() && tokens[end].is(tok::r_square) && tokens[end + 1].is(tok::r_square);
  return is_closed ? end + 2 : 0;
}

/// The length of the array bounds, or of the parameter list, that the tokens start with.
std::size_t suffix_length(Tokens tokens) {
  Tokens rest = tokens;
  while (!rest.empty() && rest.front().isOneOf(tok::l_square, tok::l_paren) &&
         !starts_attribute(rest)) {
    const std::size_t close = 1 + span_until(rest.drop_front(), tok::eof);
    if (close >= rest.size() || !rest[close].isOneOf(tok::r_square, tok::r_paren)) break;
    rest = rest.drop_front(close + 1);
  }
  return tokens.size() - rest.size();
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
    } else if ((name == "vertex" || name == "fragment") && is_stage(input.drop_front())) {
      add_unavailable_mark(kGraphicsStages);
    } else if (name == "coherent" && is_coherence_scope(input.drop_front())) {
      add_word(tok::kw_volatile);
      return 4;
    } else if (name == "coherent" && is_beside_device(input.drop_front())) {
      add_word(tok::kw_volatile);
    } else if (name == "thread") {
      const Tokens rest = input.drop_front().drop_while(is_qualifier);
      if (!rest.empty()) note_thread_qualifier(rest.front().getLocation());
    } else if (const UnavailableSpace* space = find_unavailable_space(name)) {
      add_unavailable_space(*space, input.drop_front());
    } else {
      result_.tokens.push_back(input.front());
    }
    return 1;
  }

  /// The last token so far that is not `const` or `volatile`.
  [[nodiscard]] tok::TokenKind previous_kind() const {
    const auto found = llvm::find_if_not(llvm::reverse(result_.tokens), is_qualifier);
    return found == result_.tokens.rend() ? tok::unknown : found->getKind();
  }

  /// Whether `vertex` or `fragment` stands beside a return type, and so is not itself a name.
  [[nodiscard]] bool is_stage(Tokens rest) const {
    if (rest.size() < 2) return false;
    if (starts_attribute(rest)) {
      return llvm::is_contained({tok::unknown, tok::semi, tok::r_brace}, previous_kind());
    }
    if (rest[0].isNot(tok::identifier)) {
      return rest[0].isOneOf(tok::kw_void, tok::kw_float, tok::kw_int, tok::kw_unsigned,
                             tok::kw_short, tok::kw_auto, tok::kw_decltype, tok::kw_struct,
                             tok::kw_typename, tok::kw_static, tok::kw_inline);
    }
    if (rest[1].is(tok::l_paren)) {
      return llvm::is_contained({tok::identifier, tok::kw_void, tok::kw_float}, previous_kind());
    }
    return rest[1].isOneOf(tok::identifier, tok::coloncolon, tok::less);
  }

  static bool is_coherence_scope(Tokens input) {
    return input.size() > 3 && input[0].is(tok::l_paren) && input[2].is(tok::r_paren) &&
           (name_of(input[1]) == "device" || name_of(input[1]) == "system" ||
            name_of(input[1]) == "threadgroup");
  }

  /// Without a scope, `coherent` is a qualifier only of `device`, or of the type that follows it.
  [[nodiscard]] bool is_beside_device(Tokens rest) const {
    rest = rest.drop_while(is_qualifier);
    return previous_kind() == tok::kw___global ||
           (!rest.empty() && (rest.front().is(tok::identifier) || rest.front().is(tok::kw_float) ||
                              rest.front().is(tok::kw_int) || rest.front().is(tok::kw_unsigned)));
  }

  /// A method's qualifier has to be a keyword. The hook for declarators reads which one it was.
  void add_unavailable_space(const UnavailableSpace& space, Tokens rest) {
    result_.has_unavailable_marks = true;
    rest = rest.drop_while([](const Token& token) {
      return is_qualifier(token) || token.isOneOf(tok::amp, tok::ampamp);
    });
    if (previous_kind() == tok::r_paren && !rest.empty() &&
        rest.front().isOneOf(tok::l_brace, tok::semi, tok::equal, tok::arrow, tok::colon,
                             tok::l_square, tok::kw_noexcept, tok::kw___attribute)) {
      return add_word(tok::kw___private);
    }
    open_attribute("address_space");
    add_literal(tok::numeric_constant, std::to_string(space.number));
    close_attribute();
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
    if (!starts_attribute(input)) return 0;
    const bool follows_name = previous_kind() == tok::identifier;
    SmallVector<Tokens> metal;
    Tokens rest = input;
    while (const std::size_t length = attribute_length(rest)) {
      sort_attributes(rest.take_front(length), metal);
      rest = rest.drop_front(length);
    }
    if (rest.size() == input.size()) return 0;
    // C++ may have an attribute between a name and its bounds or parameters, and GNU only after.
    const Tokens suffix = rest.take_front(follows_name ? suffix_length(rest) : 0);
    adapt(suffix);
    for (const Tokens attribute : metal) adapt_attribute(attribute);
    return input.size() - rest.size() + suffix.size();
  }

  /// Passes on the foreign attributes of one `[[...]]`, and adds MSL's to `metal`.
  void sort_attributes(Tokens list, SmallVectorImpl<Tokens>& metal) {
    for (Tokens rest = list.drop_front(2).drop_back(2); !rest.empty();) {
      const Tokens attribute = rest.take_front(span_until(rest, tok::comma));
      rest = rest.drop_front(std::min(attribute.size() + 1, rest.size()));
      if (attribute.empty()) continue;
      if (attribute_kind(name_of(attribute.front())) != AttributeKind::foreign) {
        metal.push_back(attribute);
        continue;
      }
      llvm::append_range(result_.tokens, list.take_front(2));
      llvm::append_range(result_.tokens, attribute);
      llvm::append_range(result_.tokens, list.take_back(2));
    }
  }

  void adapt_attribute(Tokens attribute) {
    location_ = attribute.front().getLocation();
    const StringRef name = name_of(attribute.front());
    switch (attribute_kind(name)) {
      case AttributeKind::graphics: return add_unavailable_mark(kGraphicsStages);
      case AttributeKind::ray_tracing: return add_unavailable_mark(kRayTracing);
      case AttributeKind::ignored:
        // Such a function may have a host name, but the host cannot launch it.
        if (name == "visible" || name == "stitchable") instantiation_ = {};
        return;
      default: return add_annotation(name, attribute.drop_front());
    }
  }

  void open_attribute(StringRef name) {
    add_word(tok::kw___attribute);
    add(tok::l_paren);
    add(tok::l_paren);
    add_word(tok::identifier, name);
    add(tok::l_paren);
  }

  void close_attribute() {
    for (int open = 3; open > 0; --open) add(tok::r_paren);
  }

  void add_unavailable_mark(StringRef feature) {
    result_.has_unavailable_marks = true;
    open_attribute("annotate");
    add_string(kUnavailableMark);
    add(tok::comma);
    add_string(feature);
    close_attribute();
  }

  /// `argument` has its parentheses.
  void add_annotation(StringRef name, Tokens argument) {
    open_attribute("annotate");
    add_string(name);
    if (!argument.empty()) {
      add(tok::comma);
      // `annotate` wants a constant. `sizeof` is one, and keeps its operand in the AST.
      if (attribute_kind(name) == AttributeKind::deferred) add_word(tok::kw_sizeof);
      adapt(argument);
    }
    close_attribute();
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

  void add_string(StringRef text) { add_literal(tok::string_literal, ("\"" + text + "\"").str()); }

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
