#include <cstring>

#include "classes.hpp"

namespace metal_double {

const ingot::Stream& cpu_stream() {
  static const auto& stream = *new ingot::Stream(ingot::Device::cpu().new_stream());
  return stream;
}

void define_device() {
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
      .method("newCommandQueue", [](Device& /*self*/) { return make<Queue>(); })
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
