// Memory and threads run out. This file replaces the program's global allocation functions.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <new>

#include "faults/child_process.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace {

/// Once this thread has made so many more allocations, all of its others fail.
thread_local std::size_t allocations_left = SIZE_MAX;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  constexpr std::size_t kMoreThanAnyHostHas = std::size_t{1} << 46;
  if (allocations_left == 0 || bytes >= kMoreThanAnyHostHas) throw std::bad_alloc();
  --allocations_left;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes == 0 ? 1 : bytes);
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

INGOT_DEVICE_SUITE(Exhaustion);

/// Lets the process map only `bytes` more, for a scope.
class AddressSpaceLimit {
 public:
  explicit AddressSpaceLimit(std::size_t bytes) {
    getrlimit(RLIMIT_AS, &usual_);
    const rlimit tight{.rlim_cur = mapped_bytes() + bytes, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
  }
  AddressSpaceLimit(const AddressSpaceLimit&) = delete;
  AddressSpaceLimit& operator=(const AddressSpaceLimit&) = delete;
  ~AddressSpaceLimit() { setrlimit(RLIMIT_AS, &usual_); }

  /// The host compiler's sanitizers reserve terabytes, and abort when they are refused more.
  static bool is_possible() { return mapped_bytes() != 0 && mapped_bytes() < kMebibyte << 22; }

 private:
  static std::size_t mapped_bytes() {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }

  rlimit usual_{};
};

TEST_P(Exhaustion, AReadThatNoHostCouldHoldIsRefused) {
  const Array one = upload<float>({1});
  for (const int bits : {50, 61}) {
    const Array vast = Array::strided(one.buffer(), DType::float32, {std::int64_t{1} << bits}, {0});
    EXPECT_REFUSED(out_of_memory, "host", stream().read_bytes(vast));
    EXPECT_REFUSED(out_of_memory, "host", stream().read<float>(vast));
  }
  EXPECT_THAT(stream().read<float>(one), ElementsAre(1));
}

TEST_P(Exhaustion, AFullDeviceRefusesOperationsAndGraphsUntilThereIsRoom) {
  const Array x = zeros(stream(), {kMebibyte}, DType::float32);
  const auto twice =
      compile<1, 1>(stream(), [](const Stream& s, const Array& in) { return add(s, in, in); });
  const MemoryStats before = device().memory_stats();
  device().set_memory_limit(before.active + kMebibyte);
  EXPECT_REFUSED(out_of_memory, device().name(), add(stream(), x, x));
  EXPECT_REFUSED(out_of_memory, device().name(), twice(stream(), {x}));
  device().set_memory_limit(before.limit);
  EXPECT_EQ(device().memory_stats().active, before.active);
  EXPECT_THAT(stream().read<float>(twice(stream(), {x})[0]), Each(0));
}

TEST(HostExhaustion, AnyAllocationMayFailAndEveryHandleStillBeDropped) {
  in_child_process([] {
    const Stream stream = Device::cpu().new_stream();
    const Array x = array<float>(stream, {1, 2, 3});
    const auto work = [&] {
      const Stream other = Device::cpu().new_stream();
      const auto twice =
          compile<1, 1>(other, [](const Stream& s, const Array& in) { return add(s, in, in); });
      const Array y = twice(other, {add(stream, x, x)})[0];
      stream.wait(other.record_event());
      return add(stream, y, x);
    };
    work();
    for (std::size_t allowed = 0; allocations_left == SIZE_MAX; ++allowed) {
      try {
        allocations_left = allowed;
        work();
        break;
      } catch (const Error& error) {
        allocations_left = SIZE_MAX;
        ASSERT_EQ(error.kind(), ErrorKind::out_of_memory) << error.what();
      } catch (const std::bad_alloc&) {
        // The templates in the public headers allocate as the host's own code.
        allocations_left = SIZE_MAX;
      }
      ASSERT_THAT(stream.read<float>(work()), ElementsAre(5, 10, 15)) << allowed;
    }
    allocations_left = SIZE_MAX;
  });
}

TEST(HostExhaustion, SizesBeyondTheAddressSpaceLimitAreRefused) {
  if (!AddressSpaceLimit::is_possible()) GTEST_SKIP() << "the address space cannot be limited";
  in_child_process([] {
    constexpr std::size_t kLarge = 256 * kMebibyte;
    const Stream stream = Device::cpu().new_stream();
    const Array large = empty(stream, {kLarge}, DType::uint8);
    const Array ends = Array::strided(large.buffer(), DType::uint8, {2}, {kLarge - 1});
    const AddressSpaceLimit limit(kLarge / 2);
    EXPECT_REFUSED(out_of_memory, "on cpu", zeros(stream, {kLarge}, DType::uint8));
    EXPECT_REFUSED(out_of_memory, "268435456 bytes of host", stream.read_bytes(large));
    EXPECT_REFUSED(out_of_memory, "host", stream.read<float>(large));
    EXPECT_REFUSED(out_of_memory, "host", stream.read<std::uint8_t>(ends));
    EXPECT_THAT(stream.read<int>(zeros(stream, {100}, DType::int32)), Each(0));
  });
}

TEST(HostExhaustion, AStreamThatGetsNoThreadIsRefused) {
  if (!AddressSpaceLimit::is_possible()) GTEST_SKIP() << "the address space cannot be limited";
  in_child_process([] {
    std::vector<Stream> streams;
    const auto open_many = [&] {
      while (streams.size() < 1000) streams.push_back(Device::cpu().new_stream());
    };
    // The first limits leave no room for the pool, and the later ones none for a stream's own.
    for (std::size_t room = 0; room < 32; ++room) {
      const AddressSpaceLimit limit((room + 1) * kMebibyte);
      EXPECT_REFUSED(out_of_memory, "", open_many());
    }
    streams.push_back(Device::cpu().new_stream());
    for (const Stream& stream : streams) {
      EXPECT_THAT(stream.read<int>(zeros(stream, {100}, DType::int32)), Each(0));
    }
  });
}

}  // namespace
}  // namespace ingot::test
