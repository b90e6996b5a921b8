// `printf`, with `%@` for an object.
#include <cstdio>
#include <memory>

#include "sdk/foundation/support.hpp"

namespace ingot::sdk {
namespace {

template <class Value>
std::string formatted(const std::string& specifier, Value value) {
  char* text = nullptr;
  const int count = asprintf(&text, specifier.c_str(), value);
  if (count < 0) raise_exception(NSInvalidArgumentException, "cannot format " + specifier);
  const std::unique_ptr<char, void (*)(void*)> owned(text, std::free);
  return {text, static_cast<std::size_t>(count)};
}

}  // namespace

std::string format_text(NSString* format, va_list arguments) {
  std::string result;
  const std::string_view text = text_of(format);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      result += text[at];
      continue;
    }
    const std::size_t end = text.find_first_not_of("0123456789.*+-# 'hlLqztj", at + 1);
    if (end == std::string_view::npos) break;
    std::string specifier;
    for (const char letter : text.substr(at, end + 1 - at)) {
      specifier += letter == '*' ? std::to_string(va_arg(arguments, int)) : std::string(1, letter);
    }
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(text[end]) != letters.npos;
    };
    if (is_one_of("%")) {
      result += '%';
    } else if (is_one_of("@")) {
      specifier.back() = 's';
      NSObject* object = va_arg(arguments, id);
      result += formatted(specifier, object == nil ? "(null)" : object.description.UTF8String);
    } else if (is_one_of("diouxXc")) {
      result += specifier.find_first_of("lqztj") == std::string::npos
                    ? formatted(specifier, va_arg(arguments, int))
                    : formatted(specifier, va_arg(arguments, long));
    } else if (is_one_of("aAeEfFgG")) {
      result += specifier.find('L') == std::string::npos
                    ? formatted(specifier, va_arg(arguments, double))
                    : formatted(specifier, va_arg(arguments, long double));
    } else if (is_one_of("sp")) {
      result += formatted(specifier, va_arg(arguments, void*));
    } else {
      raise_exception(NSInvalidArgumentException, "the format " + specifier + " is unsupported");
    }
    at = end;
  }
  return result;
}

}  // namespace ingot::sdk
