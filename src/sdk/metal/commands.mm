// Queues and command buffers.
#include <condition_variable>
#include <utility>

#include "sdk/metal/objects.hpp"
#include "sdk/metal/scheduler.hpp"
#include "sdk/metal/waiting.hpp"

using namespace ingot;
using namespace ingot::sdk;

NSErrorDomain const MTLCommandBufferErrorDomain = @"MTLCommandBufferErrorDomain";

namespace {

/// A handler that waits for a later command buffer cannot also wait for that one's handlers.
thread_local bool is_in_handler = false;

MTLCommandBufferError code_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::out_of_memory: return MTLCommandBufferErrorOutOfMemory;
    case ErrorKind::invalid_dispatch: return MTLCommandBufferErrorInvalidResource;
    default: return MTLCommandBufferErrorInternal;
  }
}

}  // namespace

@implementation MTLComputePassDescriptor
+ (MTLComputePassDescriptor*)computePassDescriptor {
  return [self new];
}
@end

@implementation MTLCommandBufferDescriptor
- (instancetype)init {
  self = [super init];
  _retainedReferences = YES;
  return self;
}
@end

@implementation MTLCommandQueueDescriptor
- (instancetype)init {
  self = [super init];
  _maxCommandBufferCount = kUsualCommandBufferCount;
  return self;
}
@end

@interface IngotMTLCommandBuffer ()
- (instancetype)initIn:(IngotMTLCommandQueue*)queue retains:(BOOL)retains;
@end

@implementation IngotMTLCommandQueue {
 @public
  std::shared_ptr<Scheduler> scheduler_;
  dispatch_queue_t handlers_;
  std::atomic<int> pending_handlers_;
  std::mutex mutex_;
  std::vector<IngotMTLResidencySet*> resident_;
}

- (instancetype)initWithLimit:(NSUInteger)mostRunning {
  self = [super init];
  handlers_ = dispatch_queue_create("ingot.metal.handlers", DISPATCH_QUEUE_SERIAL);
  return try_to("make a command queue",
                [&] { scheduler_ = std::make_shared<Scheduler>(mostRunning); })
             ? self
             : nil;
}

- (id<MTLCommandBuffer>)commandBuffer {
  return [[IngotMTLCommandBuffer alloc] initIn:self retains:YES];
}
- (id<MTLCommandBuffer>)commandBufferWithUnretainedReferences {
  return [[IngotMTLCommandBuffer alloc] initIn:self retains:NO];
}

- (id<MTLCommandBuffer>)commandBufferWithDescriptor:(MTLCommandBufferDescriptor*)descriptor {
  return [[IngotMTLCommandBuffer alloc] initIn:self retains:descriptor.retainedReferences];
}

- (void)addResidencySet:(id<MTLResidencySet>)set {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(resident_, as<IngotMTLResidencySet>(set)) == 0)
    resident_.push_back(as<IngotMTLResidencySet>(set));
}

- (void)removeResidencySet:(id<MTLResidencySet>)set {
  const std::lock_guard lock(mutex_);
  std::erase(resident_, as<IngotMTLResidencySet>(set));
}

- (void)addResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self addResidencySet:sets[each]];
}

- (void)removeResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self removeResidencySet:sets[each]];
}
@end

@implementation IngotMTLCommandBuffer {
  IngotMTLCommandQueue* queue_;
  std::shared_ptr<Job> job_;
  bool has_encoder_;
  std::vector<IngotMTLResidencySet*> resident_;
  std::vector<MTLCommandBufferHandler> scheduled_handlers_;
  std::vector<MTLCommandBufferHandler> completed_handlers_;

  std::atomic<MTLCommandBufferStatus> status_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> has_handled_scheduling_;
  std::atomic<bool> has_handled_completion_;
}
@synthesize retainedReferences, error, kernelStartTime, kernelEndTime, GPUStartTime, GPUEndTime;

- (instancetype)initIn:(IngotMTLCommandQueue*)queue retains:(BOOL)retains {
  self = [super init];
  queue->scheduler_->wait_for_room();
  queue_ = queue;
  retainedReferences = retains;
  job_ = std::make_shared<Job>();
  return self;
}

- (void)dealloc {
  if (status_ == MTLCommandBufferStatusEnqueued) queue_->scheduler_->withdraw(*job_);
  if (status_ <= MTLCommandBufferStatusEnqueued) job_->release_resources();
}

- (id<MTLCommandQueue>)commandQueue {
  return queue_;
}

- (MTLCommandBufferStatus)status {
  const MTLCommandBufferStatus status = status_;
  if (status >= MTLCommandBufferStatusCompleted) Flight::observe();
  return status;
}

- (void)requireUncommitted:(SEL)selector {
  if (status_ > MTLCommandBufferStatusEnqueued)
    refuse_misuse(
        fmt::format("{}: the command buffer is already committed", sel_getName(selector)));
}

- (void)requireOpen:(SEL)selector {
  [self requireUncommitted:selector];
  if (has_encoder_)
    refuse_misuse(
        fmt::format("{}: an encoder is still open; call endEncoding first", sel_getName(selector)));
}

- (Commands*)beginPass:(MTLDispatchType)type {
  has_encoder_ = true;
  if (validates()) job_->commands.passes.emplace_back(type == MTLDispatchTypeConcurrent);
  return &job_->commands;
}

- (void)endPass {
  has_encoder_ = false;
}

- (void)noteUseOf:(const std::shared_ptr<Resource>&)resource {
  if (retainedReferences) return;
  ++resource->unretained_uses;
  job_->unretained.push_back(resource);
}

- (void)failWith:(const std::string&)problem {
  if (validates()) report_misuse(problem);
  job_->commands.steps.emplace_back(
      [problem](Batch&) { throw Error(ErrorKind::invalid_dispatch, problem); });
}

- (void)encodeWork:(WorkStep)work accesses:(std::vector<Access>)accesses {
  [self requireOpen:@selector(encodeToCommandBuffer)];
  Commands& commands = *[self beginPass:MTLDispatchTypeSerial];
  if (validates()) commands.passes.back().add(std::move(accesses), commands.steps.size());
  commands.steps.emplace_back(std::move(work));
  [self endPass];
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoder {
  return [self computeCommandEncoderWithDispatchType:MTLDispatchTypeSerial];
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDescriptor:
    (MTLComputePassDescriptor*)descriptor {
  return [self computeCommandEncoderWithDispatchType:descriptor.dispatchType];
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDispatchType:(MTLDispatchType)type {
  [self requireOpen:@selector(computeCommandEncoder)];
  return [[IngotMTLComputeCommandEncoder alloc] initIn:self type:type];
}

- (id<MTLBlitCommandEncoder>)blitCommandEncoder {
  [self requireOpen:_cmd];
  return [[IngotMTLBlitCommandEncoder alloc] initIn:self type:MTLDispatchTypeSerial];
}

- (void)encodeWaitForEvent:(id<MTLEvent>)event value:(uint64_t)value {
  [self requireOpen:_cmd];
  if (event == nil) return [self failWith:"encodeWaitForEvent: the event is nil"];
  if (validates()) job_->commands.passes.emplace_back(false).follows_everything = true;
  job_->commands.steps.emplace_back(EventStep{as<IngotMTLEvent>(event)->counter_, value, false});
}

- (void)encodeSignalEvent:(id<MTLEvent>)event value:(uint64_t)value {
  [self requireOpen:_cmd];
  if (event == nil) return [self failWith:"encodeSignalEvent: the event is nil"];
  job_->commands.steps.emplace_back(EventStep{as<IngotMTLEvent>(event)->counter_, value, true});
}

- (void)useResidencySet:(id<MTLResidencySet>)set {
  resident_.push_back(as<IngotMTLResidencySet>(set));
}

- (void)useResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self useResidencySet:sets[each]];
}

- (void)addScheduledHandler:(MTLCommandBufferHandler)handler {
  [self requireUncommitted:_cmd];
  scheduled_handlers_.push_back(handler);
}

- (void)addCompletedHandler:(MTLCommandBufferHandler)handler {
  [self requireUncommitted:_cmd];
  completed_handlers_.push_back(handler);
}

- (void)enqueue {
  if (status_ != MTLCommandBufferStatusNotEnqueued)
    refuse_misuse("enqueue: the command buffer is already enqueued");
  status_ = MTLCommandBufferStatusEnqueued;
  queue_->scheduler_->enqueue(job_);
}

- (void)commit {
  [self requireOpen:_cmd];
  if (status_ == MTLCommandBufferStatusNotEnqueued) [self enqueue];
  {
    const std::lock_guard lock(queue_->mutex_);
    resident_.insert(resident_.end(), queue_->resident_.begin(), queue_->resident_.end());
  }
  for (IngotMTLResidencySet* set : std::exchange(resident_, {}))
    [set listUses:job_->commands.resident];
  job_->finish = [self](const Job& job) {
    @autoreleasepool {
      [self finish:job];
    }
  };
  kernelStartTime = kernelEndTime = seconds_now();
  // As on a Mac, that does not wait for the events that the commands do.
  status_ = MTLCommandBufferStatusScheduled;
  [self call:scheduled_handlers_ thenSet:has_handled_scheduling_];
  count_due_handlers(completed_handlers_.empty() ? 0 : 1);
  queue_->scheduler_->commit(*job_);
}

/// Handlers run in order, and on a queue of their own so that none can hold up an event.
- (void)call:(std::vector<MTLCommandBufferHandler>&)handlers thenSet:(std::atomic<bool>&)flag {
  std::atomic<bool>* done = &flag;
  const auto conclude = ^{
    const std::lock_guard lock(self->mutex_);
    *done = true;
    self->changed_.notify_all();
  };
  if (handlers.empty() && queue_->pending_handlers_ == 0) return conclude();
  ++queue_->pending_handlers_;
  std::vector<MTLCommandBufferHandler>* list = &handlers;
  dispatch_async(queue_->handlers_, ^{
    const bool completes = !list->empty() && list == &self->completed_handlers_;
    @autoreleasepool {
      if (completes) Flight::observe();
      is_in_handler = true;
      for (const auto& handler : std::exchange(*list, {})) handler(self);
      is_in_handler = false;
    }
    conclude();
    count_due_handlers(completes ? -1 : 0);
    --self->queue_->pending_handlers_;
  });
  // This keeps the queue's thread awake for the next handlers, but not the command buffer alive.
  if (!waits_by_spinning()) return;
  IngotMTLCommandQueue* queue = queue_;
  dispatch_async(queue->handlers_, ^{
    spin_for_gpu([&] { return queue->pending_handlers_ != 0; });
  });
}

- (void)finish:(const Job&)job {
  // The times of the device's clock must not lie ahead of the host's.
  GPUEndTime = job.end_time != 0 ? std::min(job.end_time, seconds_now()) : seconds_now();
  GPUStartTime = GPUEndTime - (job.end_time - job.start_time);
  if (job.failure) {
    print_problem(fmt::format("a command buffer failed: {}", job.failure->what()));
    error =
        make_error(MTLCommandBufferErrorDomain, code_for(job.failure->kind()), job.failure->what());
  }
  {
    const std::lock_guard lock(mutex_);
    status_ = job.failure ? MTLCommandBufferStatusError : MTLCommandBufferStatusCompleted;
    changed_.notify_all();
  }
  [self call:completed_handlers_ thenSet:has_handled_completion_];
}

- (void)waitUntilScheduled {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_handled_scheduling_ || is_in_handler; });
}

- (void)waitUntilCompleted {
  // Another thread may be about to commit one that is enqueued.
  expect(status_ != MTLCommandBufferStatusNotEnqueued,
         "waitUntilCompleted: the command buffer is not committed");
  spin_for_gpu([&] { return has_handled_completion_ || is_in_handler; });
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return has_handled_completion_ ||
             (is_in_handler && status_ >= MTLCommandBufferStatusCompleted);
    });
  }
  Flight::observe();
}

- (void)pushDebugGroup:(NSString*)name {
}
- (void)popDebugGroup {
}
@end

@implementation IngotMTLCommandEncoder {
  Commands* commands_;  ///< Null once it has ended.
}

- (instancetype)initIn:(IngotMTLCommandBuffer*)owner type:(MTLDispatchType)type {
  self = [super init];
  owner_ = owner;
  _dispatchType = type;
  commands_ = [owner beginPass:type];
  return self;
}

- (void)dealloc {
  expect(commands_ == nullptr, "an encoder was released without endEncoding");
}

- (Commands&)commands {
  if (commands_ == nullptr) refuse_misuse("the encoder has ended");
  return *commands_;
}

- (void)endEncoding {
  [self commands];
  commands_ = nullptr;
  [owner_ endPass];
  owner_ = nil;
}

// Commands run in order, so only validation has a use for fences.

- (void)updateFence:(id<MTLFence>)fence {
  if (validates() && fence != nil)
    self.commands.passes.back().updated_fences.push_back(as<IngotMTLFence>(fence)->number_);
}

- (void)waitForFence:(id<MTLFence>)fence {
  if (validates() && fence != nil)
    self.commands.passes.back().awaited_fences.push_back(as<IngotMTLFence>(fence)->number_);
}

- (void)insertDebugSignpost:(NSString*)text {
}
- (void)pushDebugGroup:(NSString*)name {
}
- (void)popDebugGroup {
}
@end
