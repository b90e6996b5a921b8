// Between Foundation's objects and C++.
#pragma once

#include <Foundation/Foundation.h>
#include <fmt/format.h>

#include <string>
#include <string_view>

namespace ingot::sdk {

/// Empty for nil. It lasts until the string changes or goes.
std::string_view text_of(NSString* string);
/// Bytes that are not UTF-8 are kept as they are.
NSString* make_string(std::string_view text);
NSString* make_string(std::u16string_view units);
std::u16string units_of(NSString* string);
std::string format_text(NSString* format, va_list arguments);

NSError* make_error(NSErrorDomain domain, NSInteger code, std::string_view description);
/// Does nothing if the caller passed no place for it.
void set_error(NSError** place, NSErrorDomain domain, NSInteger code, std::string_view description);

/// Nil, with an error, if the file cannot be read.
NSData* read_file(NSString* path, NSError** error);

[[noreturn]] void raise_exception(NSExceptionName name, std::string_view reason);

inline void check_range(NSRange range, NSUInteger count) {
  if (range.location <= count && range.length <= count - range.location) return;
  raise_exception(NSRangeException, fmt::format("{} items from index {} do not lie among {}",
                                                range.length, range.location, count));
}

}  // namespace ingot::sdk
