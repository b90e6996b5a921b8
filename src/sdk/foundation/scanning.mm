#include <algorithm>

#include "sdk/foundation/support.hpp"

using ingot::sdk::make_string;
using ingot::sdk::units_of;

namespace {

/// The first position from `at` on whose membership is not `inside`.
std::size_t end_of_run(std::u16string_view units, std::size_t at, NSCharacterSet* set,
                       bool inside) {
  while (at < units.size() && [set characterIsMember:units[at]] == inside) ++at;
  return at;
}

}  // namespace

@implementation NSCharacterSet {
  std::u16string _members;
  bool _isInverted;
}

+ (NSCharacterSet*)whitespaceCharacterSet {
  return [self characterSetWithCharactersInString:@" \t"];
}
+ (NSCharacterSet*)newlineCharacterSet {
  return [self characterSetWithCharactersInString:@"\n\v\f\r"];
}
+ (NSCharacterSet*)whitespaceAndNewlineCharacterSet {
  return [self characterSetWithCharactersInString:@" \t\n\v\f\r"];
}
+ (NSCharacterSet*)decimalDigitCharacterSet {
  return [self characterSetWithCharactersInString:@"0123456789"];
}

+ (NSCharacterSet*)characterSetWithCharactersInString:(NSString*)members {
  NSCharacterSet* set = [self new];
  set->_members = units_of(members);
  return set;
}

- (NSCharacterSet*)invertedSet {
  NSCharacterSet* set = [NSCharacterSet new];
  set->_members = _members;
  set->_isInverted = !_isInverted;
  return set;
}

- (BOOL)characterIsMember:(unichar)character {
  return (_members.find(character) != std::u16string::npos) != _isInverted;
}

@end

@implementation NSScanner {
  std::u16string _units;
}

+ (instancetype)scannerWithString:(NSString*)text {
  NSScanner* scanner = [self new];
  scanner->_string = [text copy];
  scanner->_units = units_of(text);
  scanner.charactersToBeSkipped = NSCharacterSet.whitespaceAndNewlineCharacterSet;
  return scanner;
}

- (std::size_t)start {
  return end_of_run(_units, std::min(_scanLocation, _units.size()), _charactersToBeSkipped, true);
}
- (BOOL)isAtEnd {
  return self.start == _units.size();
}

- (BOOL)takeUpTo:(std::size_t)end into:(NSString**)result {
  const std::size_t start = self.start;
  if (end == start) return NO;
  if (result != nullptr)
    *result = make_string(std::u16string_view(_units).substr(start, end - start));
  _scanLocation = end;
  return YES;
}

/// Where the text next occurs, or the end.
- (std::size_t)find:(NSString*)text {
  const auto folded = [&](NSString* string) {
    return units_of(_caseSensitive ? string : string.lowercaseString);
  };
  return std::min(folded(_string).find(folded(text), self.start), _units.size());
}

- (BOOL)scanString:(NSString*)expected intoString:(NSString**)result {
  return !self.atEnd && [self find:expected] == self.start &&
         [self takeUpTo:self.start + expected.length into:result];
}

- (BOOL)scanUpToString:(NSString*)stop intoString:(NSString**)result {
  return [self takeUpTo:[self find:stop] into:result];
}
- (BOOL)scanCharactersFromSet:(NSCharacterSet*)set intoString:(NSString**)result {
  return [self takeUpTo:end_of_run(_units, self.start, set, true) into:result];
}
- (BOOL)scanUpToCharactersFromSet:(NSCharacterSet*)set intoString:(NSString**)result {
  return [self takeUpTo:end_of_run(_units, self.start, set, false) into:result];
}

@end

@implementation NSString (Scanning)

- (NSString*)stringByTrimmingCharactersInSet:(NSCharacterSet*)set {
  std::u16string units = units_of(self);
  while (!units.empty() && [set characterIsMember:units.back()]) units.pop_back();
  return make_string(std::u16string_view(units).substr(end_of_run(units, 0, set, true)));
}

- (NSArray<NSString*>*)componentsSeparatedByCharactersInSet:(NSCharacterSet*)set {
  const std::u16string units = units_of(self);
  NSMutableArray* parts = [NSMutableArray array];
  for (std::size_t start = 0; start <= units.size();) {
    const std::size_t end = end_of_run(units, start, set, false);
    [parts addObject:make_string(std::u16string_view(units).substr(start, end - start))];
    start = end + 1;
  }
  return parts;
}

@end
