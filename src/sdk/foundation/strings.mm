// Strings hold UTF-8, and convert to UTF-16 only where an index or a length needs that.
#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "sdk/foundation/support.hpp"

namespace ingot::sdk {
namespace {

/// Clang's mark on a literal that it has stored as UTF-16, as it does unless that is ASCII.
constexpr int kWideLiteral = 0x10;

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// Nothing unless it is valid UTF-8. Paths are the standard library's way between encodings.
std::optional<std::u16string> to_utf16(std::string_view text) try {
  return std::filesystem::path(std::u8string(text.begin(), text.end())).u16string();
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;
}

std::string to_utf8(std::u16string_view units) try {
  return std::filesystem::path(units).string();
} catch (const std::filesystem::filesystem_error&) {
  raise_exception(NSRangeException, "the range splits a surrogate pair");
}

std::string_view text_of_wide_literal(const void* units, std::size_t count) {
  static auto& converted = *new std::map<const void*, std::string>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = converted.try_emplace(units);
  if (is_new) entry->second = to_utf8({static_cast<const char16_t*>(units), count});
  return entry->second;
}

template <class Text>
Text with_case(Text text, char from, char to) {
  for (auto& letter : text) {
    if (letter >= from && letter < from + 26) letter += to - from;
  }
  return text;
}

/// Replaces what follows the first `kept` bytes. `added` may be part of the string.
void store_text(NSString* string, std::size_t kept, std::string_view added) {
  // The room is always a power of two, so that appending takes linear time.
  const std::size_t count = kept + added.size();
  if (kept != 0 && count < std::bit_ceil(kept + 1)) {
    *std::ranges::copy(added, const_cast<char*>(string->_bytes) + kept).out = '\0';
  } else {
    auto* bytes = new char[std::bit_ceil(count + 1)];
    *std::ranges::copy(added, std::copy_n(string->_bytes, kept, bytes)).out = '\0';
    delete[] std::exchange(string->_bytes, bytes);
  }
  string->_count = count;
}

}  // namespace

std::string_view text_of(NSString* string) {
  if (string == nil || string->_bytes == nullptr) return "";
  if ((string->_flags & kWideLiteral) != 0)
    return text_of_wide_literal(string->_bytes, string->_count);
  return {string->_bytes, string->_count};
}

std::u16string units_of(NSString* string) {
  const std::string_view text = text_of(string);
  return to_utf16(text).value_or(std::u16string(text.begin(), text.end()));
}

NSString* make_string(std::u16string_view units) { return make_string(to_utf8(units)); }

NSString* make_string(std::string_view text) {
  NSString* string = [NSString new];
  store_text(string, 0, text);
  return string;
}

}  // namespace ingot::sdk

using ingot::sdk::make_string;
using ingot::sdk::text_of;
namespace sdk = ingot::sdk;

// The arguments after `format`, as text.
#define INGOT_FORMATTED                                                \
  ({                                                                   \
    va_list arguments;                                                 \
    va_start(arguments, format);                                       \
    NSString* text = make_string(sdk::format_text(format, arguments)); \
    va_end(arguments);                                                 \
    text;                                                              \
  })

@implementation NSString

+ (instancetype)string {
  return [self new];
}
+ (instancetype)stringWithString:(NSString*)other {
  return [[self alloc] initWithString:other];
}
+ (instancetype)stringWithUTF8String:(const char*)text {
  return [[self alloc] initWithUTF8String:text];
}
+ (instancetype)stringWithCString:(const char*)text encoding:(NSStringEncoding)encoding {
  return [[self alloc] initWithCString:text encoding:encoding];
}
+ (instancetype)stringWithFormat:(NSString*)format, ... {
  return [self stringWithString:INGOT_FORMATTED];
}
+ (instancetype)stringWithContentsOfFile:(NSString*)path
                                encoding:(NSStringEncoding)encoding
                                   error:(NSError**)error {
  return [[self alloc] initWithContentsOfFile:path encoding:encoding error:error];
}
+ (instancetype)stringWithContentsOfURL:(NSURL*)url
                               encoding:(NSStringEncoding)encoding
                                  error:(NSError**)error {
  return [self stringWithContentsOfFile:url.path encoding:encoding error:error];
}

- (instancetype)initWithString:(NSString*)other {
  sdk::store_text(self, 0, text_of(other));
  return self;
}

- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)count
                     encoding:(NSStringEncoding)encoding {
  const std::string_view text(static_cast<const char*>(bytes), count);
  if (encoding != NSASCIIStringEncoding && encoding != NSUTF8StringEncoding) {
    sdk::raise_exception(NSInvalidArgumentException,
                         fmt::format("string encoding {} is unsupported", encoding));
  }
  // Programs pass sources with other characters in their comments as ASCII, which a Mac takes.
  if (encoding == NSUTF8StringEncoding && !sdk::is_ascii(text) && !sdk::to_utf16(text)) return nil;
  sdk::store_text(self, 0, text);
  return self;
}

- (instancetype)initWithBytesNoCopy:(void*)bytes
                             length:(NSUInteger)count
                           encoding:(NSStringEncoding)encoding
                       freeWhenDone:(BOOL)frees {
  self = [self initWithBytes:bytes length:count encoding:encoding];
  if (self != nil && frees) std::free(bytes);
  return self;
}

- (instancetype)initWithCString:(const char*)text encoding:(NSStringEncoding)encoding {
  if (text == nullptr) sdk::raise_exception(NSInvalidArgumentException, "a C string is null");
  return [self initWithBytes:text length:std::strlen(text) encoding:encoding];
}

- (instancetype)initWithUTF8String:(const char*)text {
  return [self initWithCString:text encoding:NSUTF8StringEncoding];
}
- (instancetype)initWithData:(NSData*)data encoding:(NSStringEncoding)encoding {
  return [self initWithBytes:data.bytes length:data.length encoding:encoding];
}
- (instancetype)initWithFormat:(NSString*)format, ... {
  return [self initWithString:INGOT_FORMATTED];
}
- (instancetype)initWithFormat:(NSString*)format arguments:(va_list)arguments {
  return [self initWithString:make_string(sdk::format_text(format, arguments))];
}

- (instancetype)initWithContentsOfFile:(NSString*)path
                              encoding:(NSStringEncoding)encoding
                                 error:(NSError**)error {
  constexpr NSInteger kWrongEncoding = 261;
  NSData* data = sdk::read_file(path, error);
  if (data == nil) return nil;
  self = [self initWithData:data encoding:encoding];
  if (self == nil)
    sdk::set_error(error, NSCocoaErrorDomain, kWrongEncoding,
                   fmt::format("{} is not UTF-8", text_of(path)));
  return self;
}

- (void)dealloc {
  delete[] _bytes;
}
- (id)copyWithZone:(NSZone*)zone {
  return self;
}
- (id)mutableCopyWithZone:(NSZone*)zone {
  return [[NSMutableString alloc] initWithString:self];
}
- (NSString*)description {
  return self;
}
- (NSUInteger)hash {
  return std::hash<std::string_view>()(text_of(self));
}
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSString.class] && [self isEqualToString:other];
}
- (BOOL)isEqualToString:(NSString*)other {
  return other != nil && text_of(self) == text_of(other);
}

- (NSComparisonResult)compare:(NSString*)other {
  return static_cast<NSComparisonResult>(std::clamp(text_of(self).compare(text_of(other)), -1, 1));
}

- (NSUInteger)length {
  return sdk::is_ascii(text_of(self)) ? text_of(self).size() : sdk::units_of(self).size();
}
- (const char*)UTF8String {
  return text_of(self).data();
}
- (int)intValue {
  return static_cast<int>(self.integerValue);
}
- (NSInteger)integerValue {
  return std::strtol(self.UTF8String, nullptr, 10);
}
- (float)floatValue {
  return static_cast<float>(self.doubleValue);
}
- (double)doubleValue {
  return std::strtod(self.UTF8String, nullptr);
}
- (NSString*)lowercaseString {
  return make_string(sdk::with_case(std::string(text_of(self)), 'A', 'a'));
}
- (NSString*)uppercaseString {
  return make_string(sdk::with_case(std::string(text_of(self)), 'a', 'A'));
}

- (const char*)cStringUsingEncoding:(NSStringEncoding)encoding {
  return encoding == NSUTF8StringEncoding || sdk::is_ascii(text_of(self)) ? self.UTF8String
                                                                          : nullptr;
}

- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding {
  return [self cStringUsingEncoding:encoding] == nullptr ? 0 : text_of(self).size();
}

- (NSData*)dataUsingEncoding:(NSStringEncoding)encoding {
  const char* bytes = [self cStringUsingEncoding:encoding];
  return bytes == nullptr ? nil : [NSData dataWithBytes:bytes length:text_of(self).size()];
}

- (unichar)characterAtIndex:(NSUInteger)index {
  const std::u16string units = sdk::units_of(self);
  sdk::check_range({index, 1}, units.size());
  return units[index];
}

- (BOOL)hasPrefix:(NSString*)part {
  return !text_of(part).empty() && text_of(self).starts_with(text_of(part));
}
- (BOOL)hasSuffix:(NSString*)part {
  return !text_of(part).empty() && text_of(self).ends_with(text_of(part));
}
- (BOOL)containsString:(NSString*)part {
  return [self rangeOfString:part].length != 0;
}
- (NSRange)rangeOfString:(NSString*)part {
  return [self rangeOfString:part options:0];
}

- (NSRange)rangeOfString:(NSString*)part options:(NSStringCompareOptions)options {
  const bool ignores_case = (options & NSCaseInsensitiveSearch) != 0;
  const std::u16string whole = sdk::units_of(ignores_case ? self.lowercaseString : self);
  const std::u16string sought = sdk::units_of(ignores_case ? part.lowercaseString : part);
  const std::size_t at =
      (options & NSBackwardsSearch) != 0 ? whole.rfind(sought) : whole.find(sought);
  return sought.empty() || at == std::u16string::npos ? NSRange{NSNotFound, 0}
                                                      : NSRange{at, sought.size()};
}

- (NSString*)substringFromIndex:(NSUInteger)index {
  return [self substringWithRange:{index, self.length - index}];
}
- (NSString*)substringToIndex:(NSUInteger)index {
  return [self substringWithRange:{0, index}];
}

- (NSString*)substringWithRange:(NSRange)range {
  const std::u16string units = sdk::units_of(self);
  sdk::check_range(range, units.size());
  return make_string(sdk::to_utf8(units.substr(range.location, range.length)));
}

- (NSString*)stringByAppendingString:(NSString*)other {
  return make_string(std::string(text_of(self)).append(text_of(other)));
}
- (NSString*)stringByAppendingFormat:(NSString*)format, ... {
  return [self stringByAppendingString:INGOT_FORMATTED];
}

- (NSString*)stringByReplacingOccurrencesOfString:(NSString*)part
                                       withString:(NSString*)replacement {
  return [[self componentsSeparatedByString:part] componentsJoinedByString:replacement];
}

- (NSArray<NSString*>*)componentsSeparatedByString:(NSString*)separator {
  NSMutableArray<NSString*>* parts = [NSMutableArray new];
  std::string_view rest = text_of(self);
  const std::string_view between = text_of(separator);
  for (std::size_t at = 0; !between.empty() && (at = rest.find(between)) != rest.npos;) {
    [parts addObject:make_string(rest.substr(0, at))];
    rest.remove_prefix(at + between.size());
  }
  [parts addObject:make_string(rest)];
  return parts;
}

@end

namespace {

/// Without the slashes at its end.
std::filesystem::path path_in(NSString* string) {
  const std::filesystem::path path = text_of(string);
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

}  // namespace

@implementation NSString (Paths)

- (NSString*)stringByStandardizingPath {
  std::string path = std::filesystem::path(text_of(self)).lexically_normal();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return make_string(path);
}

+ (NSString*)pathWithComponents:(NSArray<NSString*>*)components {
  NSString* path = @"";
  for (NSString* component in components) path = [path stringByAppendingPathComponent:component];
  return path;
}

- (const char*)fileSystemRepresentation {
  return self.UTF8String;
}
- (NSString*)lastPathComponent {
  return [self isEqualToString:@"/"] ? self : make_string(path_in(self).filename().native());
}
- (NSString*)stringByDeletingLastPathComponent {
  return make_string(path_in(self).parent_path().native());
}
- (NSString*)stringByDeletingPathExtension {
  return make_string(path_in(self).replace_extension().native());
}
- (NSString*)stringByAppendingPathExtension:(NSString*)extension {
  return make_string(fmt::format("{}.{}", path_in(self).native(), text_of(extension)));
}

- (NSString*)pathExtension {
  const std::string extension = path_in(self).extension();
  return make_string(extension.empty() ? "" : extension.substr(1));
}

- (NSString*)stringByAppendingPathComponent:(NSString*)component {
  if (self.length == 0) return [component copy];
  return make_string(
      path_in(make_string((path_in(self) / path_in(component).relative_path()).native())).native());
}

@end

@implementation NSMutableString
- (id)copyWithZone:(NSZone*)zone {
  return make_string(text_of(self));
}
- (void)appendString:(NSString*)other {
  sdk::store_text(self, _count, text_of(other));
}
- (void)appendFormat:(NSString*)format, ... {
  [self appendString:INGOT_FORMATTED];
}
- (void)setString:(NSString*)other {
  sdk::store_text(self, 0, text_of(other));
}
@end

void NSLog(NSString* format, ...) {
  NSString* line = INGOT_FORMATTED;
  std::fprintf(stderr, "%s[%d] %s%s", program_invocation_short_name, getpid(), line.UTF8String,
               [line hasSuffix:@"\n"] ? "" : "\n");
}

@implementation NSException (Formatting)
+ (void)raise:(NSExceptionName)name format:(NSString*)format, ... {
  [[self exceptionWithName:name reason:INGOT_FORMATTED userInfo:nil] raise];
}
@end
