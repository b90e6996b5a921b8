#include "compiler/frontend/unsupported.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/StringSwitch.h>

namespace ingot::compiler {
using namespace clang;
namespace {

using Tokens = ArrayRef<Token>;

constexpr StringRef kTextures = "textures";
constexpr StringRef kGraphics = "graphics stages";
constexpr StringRef kRayTracing = "ray tracing";
constexpr StringRef kTensors = "Metal 4 tensors";

StringRef name_at(Tokens tokens, std::size_t index) {
  const bool named = index < tokens.size() && tokens[index].is(tok::identifier);
  return named ? tokens[index].getIdentifierInfo()->getName() : StringRef();
}

/// What a word stands for when it is followed by `next`, and so is used as a type or a namespace.
StringRef feature_of(StringRef word, const Token& next) {
  if (next.is(tok::less)) {
    return llvm::StringSwitch<StringRef>(word)
        .Cases({"texture1d", "texture1d_array", "texture2d", "texture2d_array", "texture2d_ms",
                "texture2d_ms_array", "texture3d", "texturecube", "texturecube_array",
                "texture_buffer", "depth2d", "depth2d_array", "depth2d_ms", "depth2d_ms_array",
                "depthcube", "depthcube_array"},
               kTextures)
        .Case("imageblock", kGraphics)
        .Cases({"intersector", "intersection_query", "intersection_function_table",
                "acceleration_structure"},
               kRayTracing)
        .Cases({"tensor", "cooperative_tensor"}, kTensors)
        .Default("");
  }
  if (next.isOneOf(tok::coloncolon, tok::semi)) {
    return word == "raytracing" ? kRayTracing : word == "mpp" ? kTensors : "";
  }
  if (next.isOneOf(tok::identifier, tok::kw_void, tok::kw_float)) {
    return llvm::StringSwitch<StringRef>(word)
        .Case("sampler", kTextures)
        .Cases({"vertex", "fragment"}, kGraphics)
        .Cases({"ray", "instance_acceleration_structure", "primitive_acceleration_structure"},
               kRayTracing)
        .Default("");
  }
  return "";
}

StringRef feature_of_attribute(StringRef word) {
  return llvm::StringSwitch<StringRef>(word)
      .Cases({"vertex", "fragment", "mesh", "object", "stage_in", "position", "attribute", "color"},
             kGraphics)
      .Case("intersection", kRayTracing)
      .Default("");
}

/// Up to the end of the first declaration, or of the opening or closing of a namespace.
std::size_t declaration_length(Tokens tokens) {
  const bool opens_scope =
      tokens[0].is(tok::kw_namespace) ||
      (tokens.size() > 1 && tokens[0].isOneOf(tok::kw_inline, tok::kw_extern) &&
       tokens[1].isOneOf(tok::kw_namespace, tok::string_literal));
  int depth = 0;
  for (const auto [index, token] : llvm::enumerate(tokens)) {
    if (token.is(tok::l_brace) && opens_scope) return index + 1;
    depth += token.isOneOf(tok::l_brace, tok::l_paren) - token.isOneOf(tok::r_brace, tok::r_paren);
    if (depth <= 0 && token.isOneOf(tok::semi, tok::r_brace)) return index + 1;
  }
  return tokens.size();
}

/// A variable may be called `tensor`, or share the name of something that was removed.
bool declares_variable(Tokens tokens, StringRef word) {
  return llvm::any_of(llvm::seq<std::size_t>(1, tokens.size() - 1), [&](std::size_t index) {
    return name_at(tokens, index) == word &&
           !tokens[index - 1].isOneOf(tok::kw_namespace, tok::coloncolon, tok::l_square) &&
           tokens[index + 1].isOneOf(tok::equal, tok::semi, tok::comma, tok::r_paren,
                                     tok::l_square);
  });
}

class Filter {
 public:
  std::vector<UnsupportedDeclaration> run(std::vector<Token>& tokens) {
    std::vector<Token> kept;
    for (Tokens rest = Tokens(tokens).drop_back(); !rest.empty();) {
      const Tokens declaration = rest.take_front(declaration_length(rest));
      rest = rest.drop_front(declaration.size());
      if (!remove(declaration)) llvm::append_range(kept, declaration);
    }
    kept.push_back(tokens.back());
    tokens = std::move(kept);
    return std::move(removed_);
  }

 private:
  bool remove(Tokens declaration) {
    const StringRef name = declared_name(declaration);
    for (std::size_t index = 0; index + 1 < declaration.size(); ++index) {
      const StringRef feature = feature_at(declaration, index, name);
      if (feature.empty() || declares_variable(declaration, name_at(declaration, index))) continue;
      if (!name.empty() && !own_.contains(name)) tainted_[name] = feature;
      const bool is_entry_point = llvm::any_of(llvm::seq(declaration.size()), [&](std::size_t at) {
        return llvm::is_contained({"kernel", "vertex", "fragment"}, name_at(declaration, at));
      });
      removed_.push_back({name.str(), feature, declaration[index].getLocation(), is_entry_point});
      return true;
    }
    own_.insert(name);
    tainted_.erase(name);
    return false;
  }

  StringRef feature_at(Tokens tokens, std::size_t index, StringRef declared) const {
    const StringRef word = name_at(tokens, index);
    if (word.empty() || own_.contains(word) ||
        (index > 0 && tokens[index - 1].isOneOf(tok::period, tok::arrow))) {
      return "";
    }
    if (index > 1 && tokens[index - 1].is(tok::l_square) && tokens[index - 2].is(tok::l_square)) {
      return feature_of_attribute(word);
    }
    // An explicit instantiation has the name of its template, and nothing else to tell by.
    const bool instantiates = tokens[0].is(tok::kw_template) && tokens[1].isNot(tok::less);
    if (word == declared && !instantiates) return "";
    const StringRef inherited = tainted_.lookup(word);
    return inherited.empty() ? feature_of(word, tokens[index + 1]) : inherited;
  }

  /// The last identifier before the parameters, the body or the initializer.
  static StringRef declared_name(Tokens tokens) {
    StringRef name;
    int depth = 0;
    for (const auto [index, token] : llvm::enumerate(tokens)) {
      if (depth == 0 && !name.empty() &&
          token.isOneOf(tok::l_paren, tok::l_brace, tok::equal, tok::colon)) {
        break;
      }
      depth += token.isOneOf(tok::less, tok::l_square) -
               token.isOneOf(tok::greater, tok::r_square) - 2 * token.is(tok::greatergreater);
      if (depth == 0 && token.is(tok::identifier) && name_at(tokens, index) != "kernel") {
        name = name_at(tokens, index);
      }
    }
    // A using-directive declares nothing.
    return tokens.size() > 1 && tokens[1].is(tok::kw_namespace) ? "" : name;
  }

  llvm::StringSet<> own_;  ///< The user's names, which hide Metal's.
  llvm::StringMap<StringRef> tainted_;
  std::vector<UnsupportedDeclaration> removed_;
};

}  // namespace

std::vector<UnsupportedDeclaration> remove_unsupported(std::vector<Token>& tokens) {
  return Filter().run(tokens);
}

}  // namespace ingot::compiler
