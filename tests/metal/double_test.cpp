// That the double refuses each misuse. Otherwise its silence would prove nothing.
#include <gtest/gtest.h>

#include <ingot/ingot.hpp>
#include <thread>

#include "backends/metal/api.hpp"
#include "support/refusal.hpp"

namespace ingot::backend::metal {
namespace {

class MetalDouble : public ::testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  [[nodiscard]] Object new_buffer() const {
    return device::new_buffer(device_, 16, ResourceOptions::shared);
  }
  [[nodiscard]] Object begin() const {
    const Object queue = device::new_queue(device_, create("MTLCommandQueueDescriptor"));
    residency::attach(
        queue, device::new_residency_set(device_, create("MTLResidencySetDescriptor"), nullptr));
    return commands::begin(queue);
  }

  const Pool pool_;
  const Object device_ = ns::at(Object::adopt(runtime().copy_all_devices()), 0);
};

TEST_F(MetalDouble, RefusesAnUnknownSelector) {
  const Method<Object()> misspelled("newComandQueue");
  EXPECT_DEATH(misspelled(device_), "does not know the selector newComandQueue");
}

TEST_F(MetalDouble, RefusesAWrongType) {
  const Method<Object(std::uint32_t, Count)> narrow("newBufferWithLength:options:");
  EXPECT_REFUSED(internal, "has the types @@:QQ, but was called with @@:IQ", narrow(device_, 1, 0));
  EXPECT_DEATH(commands::signal(begin(), new_buffer(), 1),
               "expected MTLSharedEvent, not MTLBuffer");
}

TEST_F(MetalDouble, RefusesALeak) {
  EXPECT_DEATH(std::exit(device::new_event(device_).surrender() == nullptr),
               "1 of MTLSharedEvent leaked");
}

TEST_F(MetalDouble, RefusesAnOverRelease) {
  EXPECT_DEATH(runtime().release(new_buffer()), "MTLBuffer was over-released");
}

TEST_F(MetalDouble, RefusesAnEncoderLeftOpen) {
  const Object command_buffer = begin();
  EXPECT_DEATH((commands::blit_encoder(command_buffer), commands::commit(command_buffer)),
               "an encoder was left open");
}

TEST_F(MetalDouble, RefusesAReadBeforeCompletion) {
  const Object target = new_buffer();
  const Object command_buffer = begin();
  const Object blits = commands::blit_encoder(command_buffer);
  encoder::fill(blits, target, {0, 16}, 9);
  encoder::end(blits);
  commands::commit(command_buffer);
  const auto* contents = static_cast<const volatile char*>(buffer::contents(target));
  EXPECT_DEATH(std::exit(*contents), "before its commands completed");
  commands::wait(command_buffer);
  EXPECT_EQ(char{*contents}, 9);
}

TEST_F(MetalDouble, RefusesACallOutsideAPool) {
  EXPECT_DEATH(std::thread([&] { device::working_set(device_); }).join(),
               "outside any autorelease pool");
}

TEST_F(MetalDouble, NativeHandlesAreMetalsObjects) {
  const Stream stream = ingot::Device::gpu().new_stream();
  const Array tail = slice(stream, array<std::uint8_t>(stream, {4, 5, 6}), {2}, {3});
  const auto handle = reinterpret_cast<Id>(tail.native_handle());
  EXPECT_EQ(static_cast<const std::uint8_t*>(buffer::contents(handle))[tail.byte_offset()], 6);
  EXPECT_EQ(buffer::address(handle) + 2, tail.device_address());
  EXPECT_NE(commands::begin(reinterpret_cast<Id>(stream.native_handle())), nullptr);
}

}  // namespace
}  // namespace ingot::backend::metal
