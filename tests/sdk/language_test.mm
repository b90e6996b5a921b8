// The Objective-C runtime and Foundation, as a program's own code meets them.
#include <Foundation/Foundation.h>
#include <gmock/gmock.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "support/temporary_directory.hpp"

namespace {

std::atomic<int> alive = 0;
int initializations = 0;

struct Wide {
  double values[5];
};

std::string text(NSString* string) { return string.UTF8String; }

}  // namespace

@protocol Named <NSObject>
- (NSString*)name;
@end

@interface Shape : NSObject <Named>
@property(copy) NSString* name;
@property(weak) Shape* parent;
@property(strong) Shape* child;
@property Wide wide;
@property(copy) int (^rule)(int);
- (double)scale:(double)factor by:(int)a and:(float)b;
@end

@implementation Shape {
  std::vector<int> sides_;
}
+ (void)initialize {
  if (self == Shape.class) ++initializations;
}
- (instancetype)init {
  self = [super init];
  sides_ = {3, 4, 5};
  ++alive;
  return self;
}
- (void)dealloc {
  --alive;
}
- (double)scale:(double)factor by:(int)a and:(float)b {
  return factor * a + b + static_cast<double>(sides_.size());
}
@end

@interface Square : Shape
@property int side;
@end

@implementation Square
- (double)scale:(double)factor by:(int)a and:(float)b {
  return [super scale:factor by:a and:b] * _side;
}
- (Wide)wide {
  Wide wide = super.wide;
  wide.values[0] = _side;
  return wide;
}
- (NSString*)description {
  return [NSString stringWithFormat:@"square of %d", _side];
}
@end

@interface NSString (Twice)
- (NSString*)twice;
@end

@implementation NSString (Twice)
- (NSString*)twice {
  return [self stringByAppendingString:self];
}
@end

namespace ingot::test {
namespace {

using ::testing::HasSubstr;

TEST(Language, MessagesCarryEveryKindOfArgumentAndResult) {
  Square* square = [Square new];
  square.side = 2;
  square.wide = {{1, 2, 3, 4, 5}};
  EXPECT_EQ([square scale:1.5 by:4 and:0.25F], 18.5);
  EXPECT_THAT(square.wide.values, testing::ElementsAre(2, 2, 3, 4, 5));
  EXPECT_EQ(initializations, 1);
  Square* nobody = nil;
  EXPECT_EQ([nobody scale:1.5 by:4 and:1], 0);
  EXPECT_EQ(nobody.wide.values[4], 0);
}

TEST(Language, ClassesKnowThemselves) {
  const id square = [NSClassFromString(@"Square") new];
  EXPECT_TRUE([square isKindOfClass:Shape.class]);
  EXPECT_FALSE([square isMemberOfClass:Shape.class]);
  EXPECT_TRUE([square conformsToProtocol:@protocol(Named)]);
  EXPECT_TRUE([square respondsToSelector:NSSelectorFromString(@"setSide:")]);
  EXPECT_EQ(@selector(setSide:), sel_registerName("setSide:"));
  EXPECT_EQ(NSClassFromString(@"Circle"), nil);
  EXPECT_EQ(text(@"ab".twice), "abab");
}

TEST(Language, ObjectsGoWithTheirLastReference) {
  __weak Shape* watcher = nil;
  @autoreleasepool {
    Shape* parent = [Shape new];
    parent.child = [Square new];
    parent.child.parent = parent;
    Shape* captured = [Shape new];
    parent.rule = ^(int x) {
      return x + (captured != nil ? 1 : 0);
    };
    objc_setAssociatedObject(parent, &alive, [Shape new], OBJC_ASSOCIATION_RETAIN);
    watcher = parent;
    EXPECT_EQ(parent.rule(1), 2);
    EXPECT_EQ(alive, 4);
  }
  EXPECT_EQ(watcher, nil);
  EXPECT_EQ(alive, 0);
}

TEST(Language, DispatchObjectsGoWithTheirLastReference) {
  dispatch_semaphore_t gone = dispatch_semaphore_create(0);
  const auto goes_within = [&](int64_t nanoseconds) {
    return dispatch_semaphore_wait(gone, dispatch_time(DISPATCH_TIME_NOW, nanoseconds)) == 0;
  };
  NSMutableArray* kept = [NSMutableArray array];
  @autoreleasepool {
    dispatch_data_t data = dispatch_data_create("bytes", 5, nullptr, ^{
      dispatch_semaphore_signal(gone);
    });
    EXPECT_TRUE([data isKindOfClass:NSObject.class]);
    EXPECT_EQ(text(NSStringFromClass(data.class)), "OS_dispatch_object");
    [kept addObjectsFromArray:@[ data, dispatch_get_main_queue(), DISPATCH_QUEUE_CONCURRENT ]];
  }
  EXPECT_FALSE(goes_within(10 * NSEC_PER_MSEC));
  @autoreleasepool {
    EXPECT_EQ(dispatch_data_get_size(kept[0]), 5);
    [kept removeAllObjects];
  }
  EXPECT_TRUE(goes_within(60 * NSEC_PER_SEC));
}

TEST(Language, AQueueReleasesWhatItsWorkAutoreleases) {
  dispatch_queue_t queue = dispatch_queue_create(
      "test", dispatch_queue_attr_make_with_autorelease_frequency(
                  DISPATCH_QUEUE_SERIAL, DISPATCH_AUTORELEASE_FREQUENCY_WORK_ITEM));
  __block __weak id watched;
  dispatch_async(queue, ^{
    __autoreleasing id object = [NSObject new];
    watched = object;
  });
  dispatch_sync(queue, ^{
    EXPECT_EQ(watched, nil);
  });
}

TEST(Language, AWeakReferenceToABlockEndsWithIt) {
  __weak int (^watched)();
  @autoreleasepool {
    const int captured = alive + 7;
    [[clang::objc_precise_lifetime]] int (^block)() = [^{
      return captured;
    } copy];
    watched = block;
    EXPECT_EQ(watched(), captured);
  }
  EXPECT_TRUE(watched == nil);
}

TEST(Language, AWeakReferenceToADispatchObjectIsRefused) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  dispatch_group_t group = dispatch_group_create();
  __weak id watched;
  EXPECT_DEATH(watched = group, "a weak reference to a dispatch object is unsupported");
}

TEST(Language, ThreadsShareAtomicPropertiesAndWeakReferences) {
  int total = 0;
  {
    Shape* shared = [Shape new];
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int turn = 0; turn < 5000; ++turn) {
          @autoreleasepool {
            shared.child = [Shape new];
            shared.parent = shared.child;
            [shared.parent scale:1 by:1 and:1];
            @synchronized(shared) {
              ++total;
            }
          }
        }
      });
    }
  }
  EXPECT_EQ(total, 20000);
  EXPECT_EQ(alive, 0);
}

TEST(Language, ExceptionsAreCaughtByClass) {
  std::string seen;
  @try {
    (void)@[][2];
  } @catch (NSString* wrong) {
    seen = "a string";
  } @catch (NSException* exception) {
    seen = text(exception.name);
  } @finally {
    seen += ", finally";
  }
  EXPECT_EQ(seen, "NSRangeException, finally");
}

TEST(Language, AnUnknownSelectorNamesItself) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto send = reinterpret_cast<void (*)(id, SEL)>(
      [[Shape new] methodForSelector:sel_registerName("explode")]);
  EXPECT_DEATH(std::thread(send, [Shape new], sel_registerName("explode")).join(),
               "Shape explode. is an unrecognized selector");
}

TEST(Foundation, StringsFormatAndCountAsOnAMac) {
  Square* square = [Square new];
  EXPECT_EQ(text([NSString
                stringWithFormat:@"%@|%5.2f|%-3d|%lu|%s|%%|%@", square, 1.5, 7, 9UL, "c", nil]),
            "square of 0| 1.50|7  |9|c|%|(null)");
  NSString* wide = @"né😀";
  EXPECT_EQ(wide.length, 4);
  EXPECT_EQ(text([wide substringFromIndex:2]), "😀");
  EXPECT_TRUE([wide isEqual:[NSString stringWithUTF8String:"né😀"]]);
  EXPECT_EQ([NSString stringWithUTF8String:"\xff"], nil);
  EXPECT_EQ(
      text([[@"a/b" stringByAppendingPathComponent:@"c.metal"] stringByDeletingPathExtension]),
      "a/b/c");
}

TEST(Foundation, CollectionsHoldLiterals) {
  NSMutableDictionary* table = [@{@"one" : @1, @2 : @[ @2.5, @YES ]} mutableCopy];
  table[[NSString stringWithFormat:@"%s", "one"]] = @11;
  EXPECT_EQ(table.count, 2);
  EXPECT_EQ([table[@"one"] intValue], 11);
  double sum = 0;
  for (NSNumber* number in table[@2.0]) sum += number.doubleValue;
  EXPECT_EQ(sum, 3.5);
  EXPECT_EQ(@{}.count, 0);
  NSMutableSet* set = [NSMutableSet setWithArray:@[ @1, @"a", @1.0 ]];
  [set addObject:@"a".twice];
  EXPECT_TRUE([set isEqual:([NSSet setWithArray:@[ @"aa", @"a", @1 ]])]);
}

TEST(Foundation, TextIsBuiltAndScanned) {
  NSMutableString* line = [NSMutableString string];
  for (NSString* part in @[ @" #", @" Include", @" \"é", @".h\"", @"\t" ]) [line appendString:part];
  NSScanner* scanner = [NSScanner scannerWithString:line];
  NSString* name = nil;
  EXPECT_FALSE([scanner scanString:@"include" intoString:nil]);
  for (NSString* word in @[ @"#", @"include", @"\"" ])
    EXPECT_TRUE([scanner scanString:word intoString:nil]);
  EXPECT_TRUE([scanner scanUpToString:@"\"" intoString:&name]);
  EXPECT_EQ(text(name), "é.h");
  NSCharacterSet* blanks = NSCharacterSet.whitespaceCharacterSet;
  NSArray* words =
      [[line stringByTrimmingCharactersInSet:blanks] componentsSeparatedByCharactersInSet:blanks];
  EXPECT_EQ(text([words componentsJoinedByString:@"|"]), "#|Include|\"é.h\"");
}

TEST(Foundation, FilesAreReadOrSayWhyNot) {
  TemporaryDirectory folder;
  NSString* path = @(folder.write("k.metal", "caf\xc3\xa9").c_str());
  NSBundle* bundle = [NSBundle bundleWithPath:path.stringByDeletingLastPathComponent];
  NSError* error = nil;
  EXPECT_EQ(text([NSString stringWithContentsOfFile:[bundle pathForResource:@"k" ofType:@"metal"]
                                           encoding:NSUTF8StringEncoding
                                              error:&error]),
            "café");
  EXPECT_EQ([NSString stringWithContentsOfFile:path.twice
                                      encoding:NSUTF8StringEncoding
                                         error:&error],
            nil);
  EXPECT_THAT(text(error.localizedDescription), HasSubstr("k.metal"));
}

}  // namespace
}  // namespace ingot::test
