// Taking text apart.
#pragma once

#include <Foundation/NSStrings.h>

/// The named sets hold only ASCII.
INGOT_SDK_CLASS
@interface NSCharacterSet : NSObject
@property(class, readonly) NSCharacterSet* whitespaceCharacterSet;
@property(class, readonly) NSCharacterSet* newlineCharacterSet;
@property(class, readonly) NSCharacterSet* whitespaceAndNewlineCharacterSet;
@property(class, readonly) NSCharacterSet* decimalDigitCharacterSet;
+ (NSCharacterSet*)characterSetWithCharactersInString:(NSString*)members;
@property(readonly) NSCharacterSet* invertedSet;
- (BOOL)characterIsMember:(unichar)character;
@end

INGOT_SDK_CLASS
@interface NSScanner : NSObject
+ (instancetype)scannerWithString:(NSString*)text;
@property(readonly, copy) NSString* string;
@property NSUInteger scanLocation;
@property BOOL caseSensitive;
@property(strong) NSCharacterSet* charactersToBeSkipped;
@property(readonly, getter=isAtEnd) BOOL atEnd;
- (BOOL)scanString:(NSString*)expected intoString:(NSString**)result;
- (BOOL)scanUpToString:(NSString*)stop intoString:(NSString**)result;
- (BOOL)scanCharactersFromSet:(NSCharacterSet*)set intoString:(NSString**)result;
- (BOOL)scanUpToCharactersFromSet:(NSCharacterSet*)set intoString:(NSString**)result;
@end

@interface NSString (Scanning)
- (NSString*)stringByTrimmingCharactersInSet:(NSCharacterSet*)set;
- (NSArray<NSString*>*)componentsSeparatedByCharactersInSet:(NSCharacterSet*)set;
@end
