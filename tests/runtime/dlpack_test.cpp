// Ownership and refusals. The Python tests check the layouts against NumPy and PyTorch.
#include <gmock/gmock.h>

#include "../../src/support/dlpack_types.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Dlpack);

/// Six floats on the host, as a producer would lend them.
struct Lender {
  std::array<float, 7> values = {0, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape = {2, 3};
  int releases = 0;
  DLManagedTensorVersioned managed{
      .version = dlpack::kVersion,
      .manager_ctx = this,
      .deleter =
          [](DLManagedTensorVersioned* self) {
            ++static_cast<Lender*>(self->manager_ctx)->releases;
          },
      .flags = 0,
      .dl_tensor = {
          values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, sizeof(float)}};

  Array lend(const Stream& stream) { return from_dlpack(stream, &managed); }
};

TEST_P(Dlpack, AViewMakesARoundTripWithoutACopy) {
  if (is_metal()) GTEST_SKIP() << "DLPack does not reach an Apple GPU";
  const Array all = array<std::int16_t>(stream(), {1, 2, 3, 4, 5, 6});
  const Array view = Array::strided(all.buffer(), all.dtype(), {2, 2}, {-3, 1}, 8);
  for (const Array& back :
       {from_dlpack(stream(), to_dlpack(view)), from_dlpack(stream(), to_legacy_dlpack(view))}) {
    EXPECT_EQ(back.native_handle(), view.native_handle());
    EXPECT_THAT(stream().read<int>(back), ElementsAre(5, 6, 2, 3));
  }
}

TEST(DlpackOwnership, TheDeleterRunsOnceAfterTheLastViewAndItsWork) {
  Lender lender;
  const Stream stream = Device::cpu().new_stream();
  std::optional<Array> view = transpose(stream, lender.lend(stream));
  const Array sums = sum(stream, *view, 1);
  EXPECT_EQ(lender.releases, 0);
  view.reset();
  EXPECT_THAT(stream.read<float>(sums), ElementsAre(5, 7, 9));
  EXPECT_EQ(lender.releases, 1);
}

TEST(DlpackOwnership, ARefusedTensorIsReleased) {
  const Stream stream = Device::cpu().new_stream();
  const auto refused = [&](ErrorKind kind, std::string_view text, const auto& spoil) {
    Lender lender;
    spoil(lender.managed);
    EXPECT_TRUE(is_refused(kind, text, [&] { lender.lend(stream); }));
    EXPECT_EQ(lender.releases, 1);
  };
  using Managed = DLManagedTensorVersioned;
  std::array<std::int64_t, 2> far = {std::int64_t{1} << 62, 1};
  refused(ErrorKind::unsupported_version, "DLPack 2", [](Managed& it) { it.version.major = 2; });
  refused(ErrorKind::unsupported_dtype, "4 lanes",
          [](Managed& it) { it.dl_tensor.dtype.lanes = 4; });
  refused(ErrorKind::device_mismatch, "gpu:3",
          [](Managed& it) { it.dl_tensor.device = {kDLCUDA, 3}; });
  refused(ErrorKind::invalid_shape, "rank -1", [](Managed& it) { it.dl_tensor.ndim = -1; });
  refused(ErrorKind::invalid_shape, "no addresses",
          [](Managed& it) { it.dl_tensor.data = nullptr; });
  refused(ErrorKind::invalid_shape, "no addresses",
          [&](Managed& it) { it.dl_tensor.strides = far.data(); });
  refused(ErrorKind::invalid_argument, "not aligned",
          [](Managed& it) { it.dl_tensor.byte_offset = 1; });
}

TEST(DlpackOwnership, ReadOnlyMemoryStaysSo) {
  Lender lender;
  lender.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const Stream stream = Device::cpu().new_stream();
  const Array view = from_dlpack(stream, to_dlpack(lender.lend(stream)));
  EXPECT_REFUSED(read_only, "read-only", stream.fill(view.buffer(), std::byte{0}));
  EXPECT_REFUSED(read_only, "DLPack 1.0", to_legacy_dlpack(view));
  EXPECT_THAT(stream.read<float>(view), ElementsAre(1, 2, 3, 4, 5, 6));
}

}  // namespace
}  // namespace ingot::test
