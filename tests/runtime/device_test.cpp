#include <gtest/gtest.h>

#include <ingot/ingot.hpp>

#include "support/refusal.hpp"

namespace ingot {
namespace {

TEST(Devices, TheCpuComesFirst) {
  const Device cpu = Device::all().front();
  EXPECT_EQ(cpu, Device::cpu());
  EXPECT_EQ(cpu.kind(), DeviceKind::cpu);
  EXPECT_EQ(cpu.name(), "cpu");
  EXPECT_NE(cpu.description(), "");
}

TEST(Devices, EachListedOneOpensOrSaysWhyNot) {
  const std::vector<DeviceStatus> statuses = list_devices();
  ASSERT_GE(statuses.size(), 2);
  for (const DeviceStatus& status : statuses) {
    if (status.available) {
      EXPECT_EQ(Device::from_name(status.name).name(), status.name);
    } else {
      EXPECT_NE(status.reason, "");
      EXPECT_REFUSED(device_unavailable, status.reason, Device::from_name(status.name));
    }
  }
}

TEST(Devices, TheBestIsAGpuIfThereIsOne) {
  EXPECT_EQ(Device::best().kind(), Device::all().back().kind());
}

TEST(Devices, RefusesOnesThatDoNotExist) {
  EXPECT_REFUSED(device_unavailable, "gpu:999", Device::gpu(999));
  EXPECT_REFUSED(device_unavailable, "gpu:-1", Device::gpu(-1));
  for (const char* name : {"", "tpu", "gpu:", "gpu:-1", "gpu:1x", "cpu:0"}) {
    EXPECT_REFUSED(invalid_argument, "names no device", Device::from_name(name));
  }
}

}  // namespace
}  // namespace ingot
