#include "sdk/metal/objects.hpp"

using namespace ingot::sdk;

@implementation IngotMTLFence
- (instancetype)init {
  self = [super init];
  number_ = ++Resource::last_number;
  return self;
}
@end

@implementation MTLSharedEventListener
- (instancetype)init {
  return [self
      initWithDispatchQueue:dispatch_queue_create("ingot.metal.listener", DISPATCH_QUEUE_SERIAL)];
}

- (instancetype)initWithDispatchQueue:(dispatch_queue_t)queue {
  self = [super init];
  _dispatchQueue = queue;
  return self;
}
@end

@implementation IngotMTLEvent
- (instancetype)init {
  self = [super init];
  counter_ = std::make_shared<Counter>();
  return self;
}

- (uint64_t)signaledValue {
  const uint64_t value = counter_->value();
  Flight::observe();
  return value;
}

- (void)setSignaledValue:(uint64_t)value {
  counter_->set(value, true);
}

- (BOOL)waitUntilSignaledValue:(uint64_t)value timeoutMS:(uint64_t)milliseconds {
  const bool is_reached = counter_->wait(value, milliseconds);
  Flight::observe();
  return is_reached;
}

- (void)notifyListener:(MTLSharedEventListener*)listener
               atValue:(uint64_t)value
                 block:(MTLSharedEventNotificationBlock)block {
  const auto notify = [self, listener, value, block] {
    IngotMTLEvent* event = self;
    dispatch_async(listener.dispatchQueue, ^{
      @autoreleasepool {
        Flight::observe();
        block(event, value);
      }
    });
  };
  if (!counter_->call_later(value, notify)) notify();
}
@end
