#include <algorithm>
#include <chrono>
#include <future>
#include <set>

#include "classes.hpp"
#include "controls.hpp"

namespace metal_double {
namespace {

enum Status : NSUInteger { kNotEnqueued = 0, kCommitted = 2, kCompleted = 4, kError = 5 };

/// A host that only polls has to get there too.
constexpr int kPollsBeforeRunning = 8;

std::set<CommandBuffer*>& incomplete() {
  static auto& buffers = *new std::set<CommandBuffer*>;
  return buffers;
}

void run(CommandBuffer& buffer) {
  for (const auto& [uses, action] : std::exchange(buffer.commands, {})) {
    if (!buffer.error_code) {
      for (const Use& use : uses) use.buffer->open_to_gpu(true);
      try {
        // Ingot must not take this for work of the thread that waits, which may be tracing.
        std::async(std::launch::async, action).get();
      } catch (const ingot::Error& error) {
        fail(std::string("a command is invalid: ") + error.what());
      }
      for (const Use& use : uses) use.buffer->open_to_gpu(false);
    }
    for (const Use& use : uses) use.buffer->add_use(-1, use.writes);
  }
  buffer.end_time =
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  buffer.status = buffer.error_code ? kError : kCompleted;
  incomplete().erase(&buffer);
}

void complete(CommandBuffer& buffer) {
  const Strong<Queue> queue = buffer.queue;
  while (buffer.status < kCompleted) {
    require(!queue->committed.empty(), "two queues wait for each other");
    const Strong<CommandBuffer> oldest = queue->committed.front();
    queue->committed.pop_front();
    run(*oldest.operator->());
  }
}

void wait_for_event(const Strong<Event>& event, std::uint64_t value) {
  if (event->value >= value) return;
  const auto signaller = std::ranges::find_if(incomplete(), [&](const CommandBuffer* buffer) {
    return std::ranges::count(buffer->signals, std::pair(event.id(), value)) != 0;
  });
  require(signaller != incomplete().end(), "no committed buffer signals an awaited event");
  complete(**signaller);
}

void commit(Id self) {
  auto& buffer = body_of<CommandBuffer>(self);
  buffer.require_open_to_encoders();
  buffer.status = kCommitted;
  buffer.error_code = std::exchange(controls().next_command_error, std::nullopt);
  buffer.queue->committed.emplace_back(self);
  incomplete().insert(&buffer);
}

}  // namespace

CommandBuffer::CommandBuffer(Id owner) : queue(owner) {}

CommandBuffer::~CommandBuffer() { require(commands.empty(), "encoded work was never committed"); }

void CommandBuffer::require_open_to_encoders() const {
  require(status == kNotEnqueued, "a command buffer was committed already");
  require(!has_encoder, "an encoder was left open");
}

void CommandBuffer::add(std::vector<Use> uses, std::function<void()> run) {
  for (const Use& use : uses) use.buffer->add_use(1, use.writes);
  commands.push_back({std::move(uses), std::move(run)});
}

void define_commands() {
  Define<Event>()
      .method("signaledValue", [](Event& self) { return NSUInteger{self.value}; })
      .method("setSignaledValue:", [](Event& self, NSUInteger value) {
        require(value >= self.value, "an event went backwards");
        self.value = value;
      });

  Define<Queue>()
      .method("addResidencySet:",
              [](Queue& self, Id set) {
                require(set != nullptr && set->isa->name == "MTLResidencySet",
                        "that is no residency set");
                self.has_residency_set = true;
              })
      .method("commandBuffer", [](Id self) {
        require(body_of<Queue>(self).has_residency_set, "a queue has no residency set");
        return autorelease(make<CommandBuffer>(self));
      });

  Define<CommandBuffer>()
      .method("computeCommandEncoder",
              [](Id self) { return autorelease(make_compute_encoder(self)); })
      .method("blitCommandEncoder", [](Id self) { return autorelease(make_blit_encoder(self)); })
      .method("encodeSignalEvent:value:",
              [](CommandBuffer& self, Id event, NSUInteger value) {
                self.require_open_to_encoders();
                self.signals.emplace_back(event, value);
                self.add({}, [held = Strong<Event>(event), value] { held->value = value; });
              })
      .method("encodeWaitForEvent:value:",
              [](CommandBuffer& self, Id event, NSUInteger value) {
                self.require_open_to_encoders();
                self.add({}, [held = Strong<Event>(event), value] { wait_for_event(held, value); });
              })
      .method("commit", [](Id self) { commit(self); })
      .method("waitUntilCompleted",
              [](CommandBuffer& self) {
                require(self.status != kNotEnqueued,
                        "a wait for an uncommitted buffer would never end");
                complete(self);
              })
      .method("status",
              [](CommandBuffer& self) {
                if (self.status == kCommitted && ++self.polls > kPollsBeforeRunning) complete(self);
                return self.status;
              })
      .method("error",
              [](CommandBuffer& self) -> Id {
                return self.status == kError ? make_error(*self.error_code, "as the test asked")
                                             : nullptr;
              })
      .method("GPUEndTime", [](CommandBuffer& self) { return self.end_time; });
}

}  // namespace metal_double
