#include <cstring>

#include "classes.hpp"

namespace metal_double {

const ingot::Stream& cpu_stream() {
  static const auto& stream = *new ingot::Stream(ingot::Device::cpu().new_stream());
  return stream;
}

namespace {

struct LogStateDescriptor : Body {
  static constexpr const char* kClass = "MTLLogStateDescriptor";
  NSInteger level = 3;
  NSInteger bytes = 0;
};

struct LogState : Body {
  static constexpr const char* kClass = "MTLLogState";
  const LogHandler* handler = nullptr;
};

struct QueueDescriptor : Body {
  static constexpr const char* kClass = "MTLCommandQueueDescriptor";
  const LogHandler* handler = nullptr;
};

const LogHandler* latest_handler = nullptr;

void define_logging() {
  Define<LogStateDescriptor>()
      .creatable("new")
      .method("setLevel:", [](LogStateDescriptor& self, NSInteger level) { self.level = level; })
      .method("setBufferSize:",
              [](LogStateDescriptor& self, NSInteger bytes) { self.bytes = bytes; });
  Define<LogState>().method("addLogHandler:", [](LogState& self, const LogHandler* handler) {
    require(handler->isa != nullptr && (handler->flags & 1 << 28) != 0, "that is no global block");
    self.handler = handler;
  });
  Define<QueueDescriptor>().creatable("new").method(
      "setLogState:",
      [](QueueDescriptor& self, Id state) { self.handler = body_of<LogState>(state).handler; });
}

}  // namespace

void deliver_log_line(const std::string& text) {
  const std::lock_guard lock(world());
  Id message = make<String>(text);
  latest_handler->invoke(latest_handler, nullptr, nullptr, 1, message);
  release(message);
}

extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the ABI's name.
DOUBLE_API void* _NSConcreteGlobalBlock = nullptr;
}

void define_device() {
  define_logging();
  Define<Device>(Lifetime::lasting)
      .method("respondsToSelector:",
              [](Id self, Selector name) { return self->isa->methods.contains(*name); })
      .method("name",
              [](Device& /*self*/) { return autorelease(make<String>("Metal test double")); })
      .method("supportsFamily:",
              [](Device& /*self*/, NSInteger family) { return family >= 1001 && family <= 1007; })
      .method("recommendedMaxWorkingSetSize", [](Device& /*self*/) { return NSUInteger{12} << 30; })
      .method("maxBufferLength", [](Device& /*self*/) { return NSUInteger{8} << 30; })
      .method("newBufferWithLength:options:",
              [](Device& /*self*/, NSUInteger length, NSUInteger options) {
                return make_buffer(length, options);
              })
      .method("newBufferWithBytes:length:options:",
              [](Device& /*self*/, const void* bytes, NSUInteger length, NSUInteger options) {
                Id buffer = make_buffer(length, options);
                std::memcpy(body_of<Buffer>(buffer).contents, bytes, length);
                return buffer;
              })
      .method("newResidencySetWithDescriptor:error:",
              [](Device& /*self*/, Id descriptor, Id* /*error*/) {
                return make_residency_set(descriptor);
              })
      .method("newLogStateWithDescriptor:error:",
              [](Device& /*self*/, Id descriptor, Id* /*error*/) {
                const auto& wanted = body_of<LogStateDescriptor>(descriptor);
                require(wanted.level == 1 && wanted.bytes >= 1024, "the log would drop lines");
                return make<LogState>();
              })
      .method("newCommandQueueWithDescriptor:",
              [](Device& /*self*/, Id descriptor) {
                latest_handler = body_of<QueueDescriptor>(descriptor).handler;
                return make<Queue>();
              })
      .method(
          "newTextureWithDescriptor:",
          [](Device& /*self*/, Id descriptor) { return make_texture(descriptor, nullptr, 0, 0); })
      .method("newSamplerStateWithDescriptor:",
              [](Device& /*self*/, Id descriptor) { return make_sampler(descriptor); })
      .method("minimumLinearTextureAlignmentForPixelFormat:",
              [](Device& /*self*/, NSUInteger /*format*/) { return kLinearAlignment; })
      .method("minimumTextureBufferAlignmentForPixelFormat:",
              [](Device& /*self*/, NSUInteger /*format*/) { return kLinearAlignment; })
      .method("newSharedEvent", [](Device& /*self*/) { return make<Event>(); })
      .method("newLibraryWithSource:options:error:",
              [](Device& /*self*/, Id source, Id options, Id* error) {
                return make_library(source, options, error);
              })
      .method("newComputePipelineStateWithFunction:error:",
              [](Device& /*self*/, Id function, Id* /*error*/) { return make_pipeline(function); });
}

extern "C" DOUBLE_API Id MTLCopyAllDevices() {
  const std::lock_guard lock(world());
  static Id device = make<Device>();
  return make_array(device);
}

}  // namespace metal_double
