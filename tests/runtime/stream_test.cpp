#include <gmock/gmock.h>

#include <future>
#include <numeric>
#include <thread>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Streams);

std::span<const std::byte> bytes_of(const int& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Gives the stream a backlog, so that what follows is enqueued rather than done at once.
void keep_busy(const Stream& stream) {
  const Buffer large(stream.device(), std::size_t{16} << 20);
  for (int i = 0; i < 4; ++i) stream.fill(large, std::byte{1});
}

TEST_P(Streams, HaveDistinctIdentities) {
  const Stream other = device().new_stream();
  EXPECT_GE(stream().id(), 1);
  EXPECT_GT(other.id(), stream().id());
  EXPECT_NE(other.native_handle(), 0);
  EXPECT_NE(other.native_handle(), stream().native_handle());
  EXPECT_EQ(other.device(), device());
}

TEST_P(Streams, WriteAndCopyRanges) {
  const Array x = upload<int>({1, 2, 3, 4});
  stream().write(x.buffer(), bytes_of(9), 4);
  stream().copy(x.buffer(), 8, x.buffer(), 0, 8);
  EXPECT_THAT(stream().read<int>(x), ElementsAre(1, 9, 1, 9));
}

TEST_P(Streams, WritesCaptureHostDataAtTheCall) {
  for (const std::size_t count : {1, 1000, 100000}) {
    keep_busy(stream());
    std::vector<int> values(count, 5);
    const Array x = upload(values);
    std::ranges::fill(values, -1);
    EXPECT_THAT(stream().read<int>(x), Each(5));
  }
}

TEST_P(Streams, KeepOrderThroughALongBacklog) {
  constexpr int kCount = 20000;
  const Array cell = zeros(stream(), {}, DType::int32);
  const Array history = zeros(stream(), {kCount}, DType::int32);
  std::vector<int> expected(kCount);
  std::iota(expected.begin(), expected.end(), 1);
  keep_busy(stream());
  for (int i = 0; i < kCount; ++i) {
    stream().write(cell.buffer(), bytes_of(expected[i]));
    stream().copy(history.buffer(), i * sizeof(int), cell.buffer(), 0, sizeof(int));
  }
  EXPECT_EQ(stream().read<int>(history), expected);
}

TEST_P(Streams, RefuseBadRangesAndStayUsable) {
  const Array x = upload<int>({1, 2, 3, 4});
  const Buffer& buffer = x.buffer();
  EXPECT_REFUSED(invalid_argument, "offset 13", stream().write(buffer, bytes_of(0), 13));
  EXPECT_REFUSED(invalid_argument, "16 bytes", stream().copy(buffer, 0, buffer, SIZE_MAX, 2));
  EXPECT_REFUSED(invalid_argument, "overlap", stream().copy(buffer, 4, buffer, 0, 8));
  EXPECT_THAT(stream().read<int>(x), ElementsAre(1, 2, 3, 4));
}

TEST_P(Streams, CopyToAndFromTheCpuOnEitherStream) {
  const Stream host = Device::cpu().new_stream();
  std::vector<int> values(300000);
  std::iota(values.begin(), values.end(), 0);
  const std::size_t bytes = values.size() * sizeof(int);

  keep_busy(host);
  const Array pulled = copy(stream(), array<int>(host, values));
  EXPECT_EQ(pulled.device(), device());
  EXPECT_EQ(host.read<int>(copy(host, pulled)), values);

  const Array on_host = zeros(host, {values.size()}, DType::int32);
  const Array on_device = zeros(stream(), {values.size()}, DType::int32);
  stream().copy(on_host.buffer(), 0, pulled.buffer(), 0, bytes);
  host.copy(on_device.buffer(), 0, on_host.buffer(), 0, bytes);
  EXPECT_EQ(stream().read<int>(on_device), values);
}

TEST_P(Streams, RefuseAnotherDevicesMemoryAndEvents) {
  if (device() == Device::cpu()) GTEST_SKIP() << "the other device here is the CPU";
  const Stream host = Device::cpu().new_stream();
  const Array x = array<int>(host, {1});
  EXPECT_REFUSED(device_mismatch, "cpu", stream().read<int>(x));
  EXPECT_REFUSED(device_mismatch, "cpu", stream().fill(x.buffer(), std::byte{0}));
  EXPECT_REFUSED(device_mismatch, "cpu", stream().copy(x.buffer(), 0, x.buffer(), 2, 2));
  EXPECT_REFUSED(device_mismatch, "cpu", elapsed(host.record_event(), stream().record_event()));
}

TEST_P(Streams, EventsCompleteInOrderAndMeasureTime) {
  const Event start = stream().record_event();
  keep_busy(stream());
  const Event end = stream().record_event();
  end.synchronize();
  EXPECT_TRUE(start.is_complete());
  EXPECT_TRUE(end.is_complete());
  EXPECT_GT(elapsed(start, end).count(), 0);
}

TEST_P(Streams, WaitForEventsFromOtherStreams) {
  const Stream host = Device::cpu().new_stream();
  for (const auto& [first, second] : {std::pair(stream(), host), std::pair(host, stream()),
                                      std::pair(stream(), device().new_stream())}) {
    keep_busy(first);
    const Event event = first.record_event();
    second.wait(event);
    second.synchronize();
    EXPECT_TRUE(event.is_complete());
  }
}

TEST_P(Streams, FinishTheirWorkWhenDropped) {
  const Array x = zeros(stream(), {1}, DType::int32);
  const Event event = [&] {
    const Stream brief = device().new_stream();
    keep_busy(brief);
    brief.write(x.buffer(), bytes_of(7));
    return brief.record_event();
  }();
  EXPECT_TRUE(event.is_complete());
  EXPECT_THAT(stream().read<int>(x), ElementsAre(7));
}

TEST_P(Streams, ManyTakeTurnsOnOneBuffer) {
  constexpr int kStreams = 11;
  const Array chain = zeros(stream(), {kStreams + 1}, DType::int32);
  std::vector<Stream> streams;
  streams.reserve(kStreams);
  for (int i = 0; i < kStreams; ++i) streams.push_back(device().new_stream());
  for (int round = 1; round <= 3; ++round) {
    keep_busy(stream());
    stream().write(chain.buffer(), bytes_of(round));
    for (std::size_t i = 0; i < kStreams; ++i) {
      streams[i].copy(chain.buffer(), 4 * (i + 1), chain.buffer(), 4 * i, 4);
    }
    EXPECT_THAT(stream().read<int>(chain), Each(round));
  }
}

TEST_P(Streams, ThreadsShareOneBufferOnSharedAndOwnStreams) {
  constexpr int kThreads = 6;
  constexpr int kRounds = 500;
  const Array cells = zeros(stream(), {kThreads}, DType::int32);
  const auto work = [&](std::size_t id) {
    const Stream own = device().new_stream();
    const Array cell(cells.buffer(), DType::int32, {}, id * sizeof(int));
    for (int round = 1; round <= kRounds; ++round) {
      const Stream& writer = round % 2 == 0 ? own : stream();
      const Stream& reader = round % 3 == 0 ? own : stream();
      const Array value = array<int>(writer, {round});
      writer.copy(cells.buffer(), cell.byte_offset(), value.buffer(), 0, sizeof(int));
      ASSERT_THAT(reader.read<int>(cell), ElementsAre(round));
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (std::size_t id = 0; id < kThreads; ++id) threads.emplace_back(work, id);
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(stream().read<int>(cells), Each(kRounds));
}

TEST_P(Streams, CallBackInOrderOnceEarlierWorkHasFinished) {
  std::vector<int> seen;
  std::promise<void> done;
  {
    const Stream own = device().new_stream();
    for (int turn = 0; turn < 3; ++turn) {
      keep_busy(own);
      const Event event = own.record_event();
      own.on_completion([&, event, turn](const std::exception_ptr& failure) {
        seen.push_back(event.is_complete() && !failure ? turn : -1);
      });
    }
    own.on_completion([&, own](const std::exception_ptr& /*failure*/) {
      seen.push_back(own.read<int>(array<int>(own, {7}))[0]);
      done.set_value();
    });
  }
  done.get_future().wait();
  EXPECT_THAT(seen, ElementsAre(0, 1, 2, 7));
  EXPECT_REFUSED(invalid_argument, "empty", stream().on_completion({}));
}

TEST_P(Streams, CopyIntoAdoptedMemoryWhoseOwnerThenGoes) {
  std::vector<int> values = {1, 2, 3};
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watcher = owner;
  const Stream host = Device::cpu().new_stream();
  {
    const Buffer adopted =
        Buffer::adopt(std::as_writable_bytes(std::span(values)), std::move(owner));
    EXPECT_EQ(adopted.device(), Device::cpu());
    host.copy(adopted, 4, upload<int>({9}).buffer(), 0, 4);
    EXPECT_FALSE(watcher.expired());
  }
  host.synchronize();
  EXPECT_THAT(values, ElementsAre(1, 9, 3));
  EXPECT_TRUE(watcher.expired());
}

}  // namespace
}  // namespace ingot
