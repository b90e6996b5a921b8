#include <fstream>
#include <iterator>
#include <system_error>
#include <variant>

#include "sdk/foundation/support.hpp"

namespace sdk = ingot::sdk;

NSErrorDomain const NSCocoaErrorDomain = @"NSCocoaErrorDomain";
NSErrorDomain const NSPOSIXErrorDomain = @"NSPOSIXErrorDomain";
NSErrorUserInfoKey const NSLocalizedDescriptionKey = @"NSLocalizedDescription";
NSErrorUserInfoKey const NSLocalizedFailureReasonErrorKey = @"NSLocalizedFailureReason";
NSErrorUserInfoKey const NSLocalizedRecoverySuggestionErrorKey = @"NSLocalizedRecoverySuggestion";
NSExceptionName const NSGenericException = @"NSGenericException";
NSExceptionName const NSRangeException = @"NSRangeException";
NSExceptionName const NSInvalidArgumentException = @"NSInvalidArgumentException";
NSExceptionName const NSInternalInconsistencyException = @"NSInternalInconsistencyException";

NSError* sdk::make_error(NSErrorDomain domain, NSInteger code, std::string_view description) {
  return [NSError errorWithDomain:domain
                             code:code
                         userInfo:@{NSLocalizedDescriptionKey : make_string(description)}];
}

void sdk::set_error(NSError** place, NSErrorDomain domain, NSInteger code,
                    std::string_view description) {
  if (place != nullptr) *place = make_error(domain, code, description);
}

void sdk::raise_exception(NSExceptionName name, std::string_view reason) {
  @throw [NSException exceptionWithName:name reason:make_string(reason) userInfo:nil];
}

NSData* sdk::read_file(NSString* path, NSError** error) try {
  std::ifstream file(path == nil ? "" : path.UTF8String, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category());
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  return [NSData dataWithBytes:bytes.data() length:bytes.size()];
} catch (const std::system_error& failure) {
  constexpr NSInteger kUnknownReadError = 256;
  constexpr NSInteger kNoSuchFile = 260;
  set_error(error, NSCocoaErrorDomain,
            failure.code().value() == ENOENT ? kNoSuchFile : kUnknownReadError,
            fmt::format("cannot read {}: {}", text_of(path), failure.code().message()));
  return nil;
}

namespace {

using Number = std::variant<long, unsigned long, float, double>;

template <class Type>
Number to_number(Type value) {
  if constexpr (std::is_floating_point_v<Type>) return value;
  if constexpr (std::is_signed_v<Type>) return static_cast<long>(value);
  return static_cast<unsigned long>(value);
}

template <class Type>
Type number_as(const Number& number) {
  return std::visit([](auto held) { return static_cast<Type>(held); }, number);
}

}  // namespace

@implementation NSNumber {
  Number _value;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): these are methods.
#define INGOT_DEFINE_NUMBER(Name, name, Type)                                                  \
  + (NSNumber*)numberWith##Name:(Type)value { return [[self alloc] initWith##Name:value]; }    \
  - (instancetype)initWith##Name:(Type)value { return _value = to_number(value), self; }       \
  - (Type)name##Value { return number_as<Type>(_value); }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
INGOT_NUMBER_TYPES(INGOT_DEFINE_NUMBER)

- (id)copyWithZone:(NSZone*)zone {
  return self;
}
- (NSString*)stringValue {
  return sdk::make_string(std::visit([](auto held) { return fmt::to_string(held); }, _value));
}
- (NSString*)description {
  return self.stringValue;
}
- (NSUInteger)hash {
  return std::hash<double>()(self.doubleValue);
}
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSNumber.class] && [self isEqualToNumber:other];
}
- (BOOL)isEqualToNumber:(NSNumber*)other {
  return other != nil && [self compare:other] == NSOrderedSame;
}

- (NSComparisonResult)compare:(NSNumber*)other {
  // This type holds every 64-bit integer.
  const auto own = number_as<long double>(_value);
  const auto others = number_as<long double>(other->_value);
  return own == others ? NSOrderedSame : own < others ? NSOrderedAscending : NSOrderedDescending;
}

@end

@implementation NSData {
 @protected
  std::string _contents;
}

+ (instancetype)data {
  return [self new];
}
+ (instancetype)dataWithBytes:(const void*)bytes length:(NSUInteger)count {
  return [[self alloc] initWithBytes:bytes length:count];
}
+ (instancetype)dataWithContentsOfURL:(NSURL*)url {
  return [self dataWithContentsOfFile:url.path];
}

+ (instancetype)dataWithContentsOfFile:(NSString*)path {
  NSData* read = sdk::read_file(path, nullptr);
  return read == nil || self == NSData.class ? read
                                             : [self dataWithBytes:read.bytes length:read.length];
}

- (instancetype)initWithBytes:(const void*)bytes length:(NSUInteger)count {
  _contents.assign(static_cast<const char*>(bytes), count);
  return self;
}

- (id)copyWithZone:(NSZone*)zone {
  return [NSData dataWithBytes:self.bytes length:self.length];
}
- (id)mutableCopyWithZone:(NSZone*)zone {
  return [NSMutableData dataWithBytes:self.bytes length:self.length];
}
- (NSUInteger)length {
  return _contents.size();
}
- (const void*)bytes {
  return _contents.data();
}
- (void)getBytes:(void*)destination length:(NSUInteger)count {
  _contents.copy(static_cast<char*>(destination), count);
}
- (NSUInteger)hash {
  return std::hash<std::string>()(_contents);
}
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSData.class] && [self isEqualToData:other];
}
- (BOOL)isEqualToData:(NSData*)other {
  return other != nil && _contents == other->_contents;
}

- (BOOL)writeToFile:(NSString*)path atomically:(BOOL)atomically {
  const std::string written = std::string(sdk::text_of(path)) +
                              (atomically ? fmt::format(".{}.{}", getpid(), pthread_self()) : "");
  std::ofstream file(written, std::ios::binary);
  file << _contents;
  file.close();
  if (file && (!atomically || std::rename(written.c_str(), path.UTF8String) == 0)) return YES;
  if (atomically) std::remove(written.c_str());
  return NO;
}

@end

@implementation NSMutableData
@dynamic length;

+ (instancetype)dataWithLength:(NSUInteger)count {
  NSMutableData* data = [self new];
  data.length = count;
  return data;
}

- (void)setLength:(NSUInteger)count {
  _contents.resize(count);
}
- (void*)mutableBytes {
  return _contents.data();
}
- (void)appendBytes:(const void*)bytes length:(NSUInteger)count {
  _contents.append(static_cast<const char*>(bytes), count);
}

@end

@implementation NSError

+ (instancetype)errorWithDomain:(NSErrorDomain)domain
                           code:(NSInteger)code
                       userInfo:(NSDictionary*)details {
  return [[self alloc] initWithDomain:domain code:code userInfo:details];
}

- (instancetype)initWithDomain:(NSErrorDomain)domain
                          code:(NSInteger)code
                      userInfo:(NSDictionary*)details {
  _domain = [domain copy];
  _code = code;
  _userInfo = details == nil ? @{} : [details copy];
  return self;
}

- (NSString*)localizedDescription {
  NSString* given = _userInfo[NSLocalizedDescriptionKey];
  return given != nil ? given : [NSString stringWithFormat:@"%@ error %ld", _domain, _code];
}

- (NSString*)localizedFailureReason {
  return _userInfo[NSLocalizedFailureReasonErrorKey];
}
- (NSString*)localizedRecoverySuggestion {
  return _userInfo[NSLocalizedRecoverySuggestionErrorKey];
}
- (NSString*)description {
  return [NSString stringWithFormat:@"Error Domain=%@ Code=%ld \"%@\"", _domain, _code,
                                    self.localizedDescription];
}

@end

@implementation NSException

+ (NSException*)exceptionWithName:(NSExceptionName)name
                           reason:(NSString*)reason
                         userInfo:(NSDictionary*)details {
  NSException* exception = [self new];
  exception->_name = [name copy];
  exception->_reason = [reason copy];
  exception->_userInfo = [details copy];
  return exception;
}

- (void)raise {
  @throw self;
}
- (NSString*)description {
  return _reason != nil ? _reason : _name;
}

@end
