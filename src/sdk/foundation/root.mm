// The classes that count references themselves, and so are compiled without ARC.
#include <cstring>

#include "sdk/foundation/support.hpp"
#include "sdk/objc/runtime.hpp"

namespace objc = ingot::objc;
namespace sdk = ingot::sdk;

@interface NSMethodSignature : NSObject
@end

/// Only its presence is asked for.
@implementation NSMethodSignature
@end

// A class answers these too, as an instance of a metaclass that descends from this root.
@implementation NSObject

+ (void)initialize {
}
+ (instancetype)allocWithZone:(NSZone*)zone {
  return objc::create_instance(self);
}
+ (instancetype)alloc {
  return [self allocWithZone:nullptr];
}
+ (instancetype)new {
  return [[self alloc] init];
}
+ (Class)class {
  return self;
}
+ (Class)superclass {
  return class_getSuperclass(self);
}
+ (NSString*)description {
  return NSStringFromClass(self);
}
+ (BOOL)isSubclassOfClass:(Class)cls {
  return objc::is_subclass(self, cls);
}
+ (BOOL)instancesRespondToSelector:(SEL)selector {
  return class_respondsToSelector(self, selector);
}
+ (id)copyWithZone:(NSZone*)zone {
  return self;
}
+ (id)retain {
  return self;
}
+ (oneway void)release {
}
+ (NSUInteger)retainCount {
  return NSUIntegerMax;
}

+ (BOOL)conformsToProtocol:(Protocol*)protocol {
  return class_conformsToProtocol(self, protocol) ||
         [[self superclass] conformsToProtocol:protocol];
}

- (instancetype)init {
  return self;
}
#pragma clang diagnostic ignored "-Wobjc-missing-super-calls"
- (void)dealloc {
  objc::destroy_instance(self);
}
- (id)copy {
  return [(id<NSCopying>)self copyWithZone:nullptr];
}
- (id)mutableCopy {
  return [(id<NSMutableCopying>)self mutableCopyWithZone:nullptr];
}

- (instancetype)retain {
  objc::retain_plainly(self);
  return self;
}

- (oneway void)release {
  objc::release_plainly(self);
}

- (instancetype)autorelease {
  objc::add_to_pool(self);
  return self;
}

- (NSUInteger)retainCount {
  return objc::retain_count(self);
}
- (NSUInteger)hash {
  return reinterpret_cast<NSUInteger>(self);
}
- (BOOL)isEqual:(id)other {
  return self == other;
}
- (Class)class {
  return object_getClass(self);
}
- (Class)superclass {
  return [[self class] superclass];
}
- (instancetype)self {
  return self;
}
- (BOOL)isKindOfClass:(Class)cls {
  return objc::is_subclass(object_getClass(self), cls);
}
- (BOOL)isMemberOfClass:(Class)cls {
  return object_getClass(self) == cls;
}
- (BOOL)conformsToProtocol:(Protocol*)protocol {
  return [[self class] conformsToProtocol:protocol];
}
- (BOOL)respondsToSelector:(SEL)selector {
  return class_respondsToSelector(object_getClass(self), selector);
}
- (IMP)methodForSelector:(SEL)selector {
  return class_getMethodImplementation(object_getClass(self), selector);
}
- (id)performSelector:(SEL)selector {
  return objc::send<id>(self, selector);
}
- (id)performSelector:(SEL)selector withObject:(id)argument {
  return objc::send<id>(self, selector, argument);
}
- (NSString*)description {
  return [NSString stringWithFormat:@"<%s: %p>", object_getClassName(self), self];
}
- (NSString*)debugDescription {
  return self.description;
}

- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [self respondsToSelector:selector] ? [[NSMethodSignature new] autorelease] : nil;
}

- (void)doesNotRecognizeSelector:(SEL)selector {
  const std::string_view name = object_getClassName(self);
  const bool is_apples = name.starts_with("Ingot") || name.starts_with("MTL") ||
                         name.starts_with("MPS") || name.starts_with("NS");
  sdk::raise_exception(
      NSInvalidArgumentException,
      fmt::format("{}[{} {}] {}", class_isMetaClass(object_getClass(self)) ? '+' : '-', name,
                  sel_getName(selector),
                  is_apples ? "is unsupported: Ingot has Metal's compute API, and the part of "
                              "Foundation that compute programs use"
                            : "is an unrecognized selector"));
}

@end

/// With `NSZombieEnabled=YES`, what an object becomes in place of being freed.
__attribute__((objc_root_class))
@interface DeallocatedObject
@end

@implementation DeallocatedObject
@end

@interface NSConstantString : NSString
@end

@implementation NSConstantString
- (instancetype)retain {
  return self;
}
- (oneway void)release {
}
- (NSUInteger)retainCount {
  return NSUIntegerMax;
}
@end

// Each literal has this for its class.
asm(R"(
.globl __CFConstantStringClassReference
.set __CFConstantStringClassReference, "OBJC_CLASS_$_NSConstantString"
)");

@implementation NSAutoreleasePool {
  void* _token;
}

- (instancetype)init {
  _token = objc::objc_autoreleasePoolPush();
  return self;
}

- (void)drain {
  [self release];
}

- (void)dealloc {
  objc::objc_autoreleasePoolPop(_token);
  [super dealloc];
}

@end

struct BlockCallbacks {
  std::size_t size;
  void (*retain)(const void*);
  void (*release)(const void*);
  void (*destroy)(const void*);
};

extern "C" void _Block_use_RR2(const BlockCallbacks* callbacks);
extern "C" void* _NSConcreteMallocBlock[32];

@interface NSBlock : NSObject
@end

@implementation NSBlock

+ (void)load {
  for (void* marker : {_NSConcreteGlobalBlock, _NSConcreteStackBlock, _NSConcreteMallocBlock}) {
    objc::adopt_block_class(marker, self);
  }
  const BlockCallbacks callbacks{sizeof callbacks, [](const void* object) { CFRetain(object); },
                                 CFRelease, objc::clear_side_data_of_block};
  _Block_use_RR2(&callbacks);
}

- (id)copyWithZone:(NSZone*)zone {
  return static_cast<id>(_Block_copy(self));
}
- (oneway void)release {
  _Block_release(self);
}

- (instancetype)retain {
  // Only a copy may move a block off the stack.
  if (objc::is_heap_block(self)) _Block_copy(self);
  return self;
}

@end

CFTypeRef CFRetain(CFTypeRef object) {
  return objc::objc_retain(static_cast<id>(const_cast<void*>(object)));
}
void CFRelease(CFTypeRef object) { objc::objc_release(static_cast<id>(const_cast<void*>(object))); }

NSString* NSStringFromClass(Class cls) { return cls == Nil ? nil : @(class_getName(cls)); }
NSString* NSStringFromSelector(SEL selector) { return @(sel_getName(selector)); }
Class NSClassFromString(NSString* name) {
  return name == nil ? Nil : objc_lookUpClass(name.UTF8String);
}
SEL NSSelectorFromString(NSString* name) {
  return name == nil ? nullptr : sel_registerName(name.UTF8String);
}
