#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sdk/foundation/support.hpp"

namespace sdk = ingot::sdk;

namespace {

id not_nil(id object) {
  if (object == nil)
    sdk::raise_exception(NSInvalidArgumentException, "a collection cannot hold nil");
  return object;
}

struct ObjectHash {
  std::size_t operator()(id object) const { return [object hash]; }
};

struct ObjectsAreEqual {
  bool operator()(id one, id other) const { return one == other || [one isEqual:other]; }
};

/// Enumerates what cannot be indexed, through an array that is made at the first call.
NSUInteger enumerate_copy(NSFastEnumerationState* state, id __unsafe_unretained room[],
                          NSUInteger count, unsigned long* changes, const auto& make_copy) {
  if (state->state == 0) {
    __autoreleasing NSArray* made = make_copy();
    state->extra[0] = reinterpret_cast<unsigned long>(made);
  }
  void* address = reinterpret_cast<void*>(state->extra[0]);
  NSArray* copy = (__bridge NSArray*)address;
  const NSUInteger given = [copy countByEnumeratingWithState:state objects:room count:count];
  state->mutationsPtr = changes;
  return given;
}

}  // namespace

@implementation NSEnumerator {
 @package
  NSArray* _objects;
  NSUInteger _next;
}

- (id)nextObject {
  return _next < _objects.count ? _objects[_next++] : nil;
}

@end

@implementation NSArray {
 @protected
  std::vector<id> _objects;
  unsigned long _changes;
}

+ (instancetype)array {
  return [self new];
}
+ (instancetype)arrayWithObject:(id)object {
  return [self arrayWithObjects:&object count:1];
}
+ (instancetype)arrayWithObjects:(const id[])objects count:(NSUInteger)count {
  return [[self alloc] initWithObjects:objects count:count];
}
+ (instancetype)arrayWithArray:(NSArray*)other {
  return [[self alloc] initWithArray:other];
}

+ (instancetype)arrayWithObjects:(id)first, ... {
  NSArray* array = [self new];
  va_list rest;
  va_start(rest, first);
  for (id object = first; object != nil; object = va_arg(rest, id))
    array->_objects.push_back(object);
  va_end(rest);
  return array;
}

- (instancetype)initWithObjects:(const id[])objects count:(NSUInteger)count {
  for (NSUInteger index = 0; index < count; ++index) _objects.push_back(not_nil(objects[index]));
  return self;
}

- (instancetype)initWithArray:(NSArray*)other {
  if (other != nil) _objects = other->_objects;
  return self;
}

- (id)copyWithZone:(NSZone*)zone {
  return [[NSArray alloc] initWithArray:self];
}
- (id)mutableCopyWithZone:(NSZone*)zone {
  return [[NSMutableArray alloc] initWithArray:self];
}
- (NSUInteger)count {
  return _objects.size();
}
- (id)firstObject {
  return _objects.empty() ? nil : _objects.front();
}
- (id)lastObject {
  return _objects.empty() ? nil : _objects.back();
}
- (id)objectAtIndexedSubscript:(NSUInteger)index {
  return [self objectAtIndex:index];
}

- (id)objectAtIndex:(NSUInteger)index {
  sdk::check_range({index, 1}, _objects.size());
  return _objects[index];
}

- (NSUInteger)indexOfObject:(id)object {
  for (NSUInteger index = 0; index < _objects.size(); ++index) {
    if (ObjectsAreEqual()(_objects[index], object)) return index;
  }
  return NSNotFound;
}

- (BOOL)containsObject:(id)object {
  return [self indexOfObject:object] < _objects.size();
}
- (NSUInteger)hash {
  return _objects.size();
}
- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSArray.class] && [self isEqualToArray:other];
}
- (BOOL)isEqualToArray:(NSArray*)other {
  return other != nil && std::ranges::equal(_objects, other->_objects, ObjectsAreEqual());
}
- (NSString*)description {
  return [NSString stringWithFormat:@"(%@)", [self componentsJoinedByString:@", "]];
}

- (NSArray*)arrayByAddingObject:(id)object {
  NSArray* longer = [self copy];
  longer->_objects.push_back(not_nil(object));
  return longer;
}

- (NSString*)componentsJoinedByString:(NSString*)separator {
  std::string joined;
  for (NSUInteger index = 0; index < _objects.size(); ++index) {
    if (index > 0) joined += sdk::text_of(separator);
    joined += sdk::text_of([_objects[index] description]);
  }
  return sdk::make_string(joined);
}

- (NSEnumerator*)objectEnumerator {
  NSEnumerator* enumerator = [NSEnumerator new];
  enumerator->_objects = self;
  return enumerator;
}

- (void)enumerateObjectsUsingBlock:(void(NS_NOESCAPE ^)(id, NSUInteger, BOOL*))visit {
  BOOL stop = NO;
  for (NSUInteger index = 0; index < _objects.size() && !stop; ++index)
    visit(_objects[index], index, &stop);
}

- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained[])room
                                    count:(NSUInteger)count {
  state->itemsPtr = room;
  state->mutationsPtr = &_changes;
  NSUInteger given = 0;
  while (given < count && state->state < _objects.size()) room[given++] = _objects[state->state++];
  return given;
}

@end

@implementation NSMutableArray

+ (instancetype)arrayWithCapacity:(NSUInteger)count {
  return [[self alloc] initWithCapacity:count];
}

- (instancetype)initWithCapacity:(NSUInteger)count {
  _objects.reserve(count);
  return self;
}

- (void)addObject:(id)object {
  [self insertObject:object atIndex:_objects.size()];
}

- (void)addObjectsFromArray:(NSArray*)other {
  for (id object in [other copy]) [self addObject:object];
}

- (void)insertObject:(id)object atIndex:(NSUInteger)index {
  sdk::check_range({index, 0}, _objects.size());
  _objects.insert(_objects.begin() + index, not_nil(object));
  ++_changes;
}

- (void)setObject:(id)object atIndexedSubscript:(NSUInteger)index {
  if (index >= _objects.size()) return [self insertObject:object atIndex:index];
  _objects[index] = not_nil(object);
  ++_changes;
}

- (void)removeObject:(id)object {
  _changes += std::erase_if(_objects, [&](id held) { return ObjectsAreEqual()(held, object); });
}

- (void)removeObjectAtIndex:(NSUInteger)index {
  sdk::check_range({index, 1}, _objects.size());
  _objects.erase(_objects.begin() + index);
  ++_changes;
}

- (void)removeLastObject {
  if (!_objects.empty()) [self removeObjectAtIndex:_objects.size() - 1];
}

- (void)removeAllObjects {
  _objects.clear();
  ++_changes;
}

@end

@implementation NSDictionary {
 @protected
  std::unordered_map<id, id, ObjectHash, ObjectsAreEqual> _entries;
  unsigned long _changes;
}

+ (instancetype)dictionary {
  return [self new];
}
+ (instancetype)dictionaryWithObject:(id)object forKey:(id<NSCopying>)key {
  return [self dictionaryWithObjects:&object forKeys:&key count:1];
}
+ (instancetype)dictionaryWithObjects:(const id[])objects
                              forKeys:(const id<NSCopying>[])keys
                                count:(NSUInteger)count {
  return [[self alloc] initWithObjects:objects forKeys:keys count:count];
}
+ (instancetype)dictionaryWithDictionary:(NSDictionary*)other {
  return [[self alloc] initWithDictionary:other];
}

- (instancetype)initWithObjects:(const id[])objects
                        forKeys:(const id<NSCopying>[])keys
                          count:(NSUInteger)count {
  for (NSUInteger index = 0; index < count; ++index)
    _entries[[not_nil(keys[index]) copy]] = not_nil(objects[index]);
  return self;
}

- (instancetype)initWithDictionary:(NSDictionary*)other {
  if (other != nil) _entries = other->_entries;
  return self;
}

- (id)copyWithZone:(NSZone*)zone {
  return [[NSDictionary alloc] initWithDictionary:self];
}
- (id)mutableCopyWithZone:(NSZone*)zone {
  return [[NSMutableDictionary alloc] initWithDictionary:self];
}
- (NSUInteger)count {
  return _entries.size();
}
- (id)objectForKeyedSubscript:(id)key {
  return [self objectForKey:key];
}
- (NSEnumerator*)keyEnumerator {
  return [self.allKeys objectEnumerator];
}
- (NSUInteger)hash {
  return _entries.size();
}

- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSDictionary.class] && [other count] == self.count &&
         std::ranges::all_of(_entries, [&](const auto& entry) {
           return [entry.second isEqual:[other objectForKey:entry.first]];
         });
}

- (id)objectForKey:(id)key {
  const auto found = _entries.find(key);
  return found == _entries.end() ? nil : found->second;
}

- (NSArray*)allKeys {
  NSMutableArray* keys = [NSMutableArray new];
  for (const auto& entry : _entries) [keys addObject:entry.first];
  return keys;
}

- (NSArray*)allValues {
  NSMutableArray* values = [NSMutableArray new];
  for (const auto& entry : _entries) [values addObject:entry.second];
  return values;
}

- (NSString*)description {
  NSMutableString* text = [NSMutableString stringWithString:@"{"];
  for (const auto& entry : _entries) [text appendFormat:@" %@ = %@;", entry.first, entry.second];
  return [text stringByAppendingString:@" }"];
}

- (void)enumerateKeysAndObjectsUsingBlock:(void(NS_NOESCAPE ^)(id, id, BOOL*))visit {
  BOOL stop = NO;
  for (id key in self) {
    if (!stop) visit(key, self[key], &stop);
  }
}

- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained[])room
                                    count:(NSUInteger)count {
  return enumerate_copy(state, room, count, &_changes, [&] { return self.allKeys; });
}

@end

@implementation NSMutableDictionary

+ (instancetype)dictionaryWithCapacity:(NSUInteger)count {
  return [self new];
}
- (void)setObject:(id)object forKey:(id<NSCopying>)key {
  self[key] = not_nil(object);
}
- (void)setValue:(id)object forKey:(NSString*)key {
  self[key] = object;
}
- (void)removeObjectForKey:(id)key {
  _changes += _entries.erase(key);
}

- (void)setObject:(id)object forKeyedSubscript:(id<NSCopying>)key {
  if (object == nil) return [self removeObjectForKey:key];
  _entries[[not_nil(key) copy]] = object;
  ++_changes;
}

- (void)removeAllObjects {
  _entries.clear();
  ++_changes;
}

@end

@implementation NSSet {
 @protected
  std::unordered_set<id, ObjectHash, ObjectsAreEqual> _members;
  unsigned long _changes;
}

+ (instancetype)set {
  return [self new];
}
+ (instancetype)setWithObject:(id)object {
  return [self setWithArray:@[ object ]];
}
+ (instancetype)setWithArray:(NSArray*)objects {
  return [[self alloc] initWithArray:objects];
}

- (instancetype)initWithArray:(NSArray*)objects {
  for (id object in objects) _members.insert(object);
  return self;
}

- (id)copyWithZone:(NSZone*)zone {
  return [NSSet setWithArray:self.allObjects];
}
- (id)mutableCopyWithZone:(NSZone*)zone {
  return [NSMutableSet setWithArray:self.allObjects];
}
- (NSUInteger)count {
  return _members.size();
}
- (NSUInteger)hash {
  return _members.size();
}
- (id)anyObject {
  return _members.empty() ? nil : *_members.begin();
}
- (BOOL)containsObject:(id)object {
  return _members.contains(object);
}

- (BOOL)isEqual:(id)other {
  return [other isKindOfClass:NSSet.class] && [other count] == self.count &&
         std::ranges::all_of(_members, [&](id member) { return [other containsObject:member]; });
}

- (NSArray*)allObjects {
  NSMutableArray* objects = [NSMutableArray new];
  for (id member : _members) [objects addObject:member];
  return objects;
}

- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained[])room
                                    count:(NSUInteger)count {
  return enumerate_copy(state, room, count, &_changes, [&] { return self.allObjects; });
}

@end

@implementation NSMutableSet

+ (instancetype)setWithCapacity:(NSUInteger)count {
  return [self new];
}
- (void)addObject:(id)object {
  _changes += _members.insert(not_nil(object)).second;
}
- (void)removeObject:(id)object {
  _changes += _members.erase(object);
}

- (void)addObjectsFromArray:(NSArray*)objects {
  for (id object in objects) [self addObject:object];
}

- (void)removeAllObjects {
  _members.clear();
  ++_changes;
}

@end

// Clang reads these for `@[]` and `@{}`. They are set before any program's initializers run.
extern "C" {
[[gnu::visibility("default"), clang::no_destroy]] id __NSArray0__ = [NSArray new];
[[gnu::visibility("default"), clang::no_destroy]] id __NSDictionary0__ = [NSDictionary new];
}
