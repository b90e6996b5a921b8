// Each thread transforms an array on the device, and the same numbers on the host. Every
// transformation is one-to-one, so a single wrong element lasts until the next comparison.
#include "workload.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <ingot/ingot.hpp>
#include <mutex>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace soak {
namespace {

using namespace ingot;

constexpr std::size_t kSide = 16;
constexpr std::size_t kLength = kSide * kSide;
using Values = std::vector<std::uint32_t>;

constexpr std::string_view kSource = R"(
  constant uint factor [[function_constant(0)]];
  kernel void advance(device uint* x, constant uint* addend, constant uint& salt,
                      uint i [[thread_position_in_grid]]) {
    x[i] = x[i] * factor + addend[i] + salt;
  })";

Function advance_kernel(const Library& library, std::uint32_t factor) {
  return library.function("advance", FunctionConstants().set("factor", factor));
}

Dispatch grid() { return {Threads(kLength), 64}; }

BodyDispatch reversal() {
  return {.outputs = {{{kLength}, DType::uint32}}, .grid = kLength, .threadgroup = 64};
}

/// An array, and what it will hold once the work enqueued so far has run.
struct Mirrored {
  Mirrored(const Stream& stream, std::uint32_t first)
      : expected(kLength), array(empty(stream, {kLength}, DType::uint32)) {
    std::iota(expected.begin(), expected.end(), first);
    stream.write(array.buffer(), std::as_bytes(std::span(expected)));
  }

  void expect_advance(std::uint32_t factor, const Values& addend, std::uint32_t salt = 0) {
    for (std::size_t i = 0; i < kLength; ++i) expected[i] = expected[i] * factor + addend[i] + salt;
  }

  Values expected;
  Array array;
};

/// Two launches after fusion, so that a GPU records them as a graph.
Compiled<1, 1> compile_step(const Stream& stream, const Function& triple, const Array& table) {
  return compile<1, 1>(stream, [=](const Stream& on, const Array& x) {
    Array y = add(on, multiply_scalar(on, x, 5), table);
    triple.dispatch(on, grid().buffer(0, y).buffer(1, table).value(2, 0U));
    return y;
  });
}

struct Shared {
  explicit Shared(const Device& device) : stream(device.new_stream()) {}

  const Stream stream;
  const Library library = Library::from_source(kSource);
  const Function triple = advance_kernel(library, 3);
  const BodyKernel reverse{{.name = "reverse",
                            .inputs = {{"x"}},
                            .outputs = {{"y"}},
                            .body = "uint i = thread_position_in_grid.x;"
                                    "y[i] = x[x_shape[0] - 1 - i];"}};
  const Mirrored table{stream, 0};
  const Array matrix = reshape(stream, astype(stream, table.array, DType::float32), {kSide, kSide});
  const Compiled<1, 1> compiled = compile_step(stream, triple, table.array);

  /// It orders the calls on the host, and leaves the order on the device to the library.
  std::mutex mutex;
  Mirrored ledger{stream, 1000};
  Mirrored parcel{stream, 2000};
  Event event = stream.record_event();
};

class Worker {
 public:
  Worker(Shared& shared, std::uint32_t seed) : shared_(shared), random_(seed) {}

  /// Does one random thing, and returns how many kernels that launched at the least.
  std::uint64_t step() {
    struct Action {
      void (Worker::*perform)();
      std::uint32_t per_thousand;
      std::uint64_t dispatches;
    };
    static constexpr std::array kActions = std::to_array<Action>({
        {&Worker::dispatch_prepared, 250, 1},
        {&Worker::dispatch_once, 150, 1},
        {&Worker::dispatch_with_bytes, 50, 1},
        {&Worker::dispatch_body, 50, 1},
        {&Worker::dispatch_prepared_body, 50, 1},
        {&Worker::operate, 80, 2},
        {&Worker::multiply_matrices, 30, 2},
        {&Worker::pass_through_large_array, 10, 1},
        {&Worker::call_own_compiled, 50, 2},
        {&Worker::call_shared_compiled, 30, 2},
        {&Worker::write_ledger, 50, 1},
        {&Worker::read_ledger, 50, 1},
        {&Worker::swap_parcel, 40, 0},
        {&Worker::move_to_new_buffer, 40, 0},
        {&Worker::swap_event, 40, 0},
        {&Worker::compare, 25, 0},
        {&Worker::replace_stream, 3, 0},
        {&Worker::dispatch_from_new_library, 2, 1},
    });
    std::uint32_t choice = draw() % 1000;
    const Action* action = kActions.data();
    while (choice >= action->per_thousand) choice -= action++->per_thousand;
    (this->*action->perform)();
    return action->dispatches;
  }

  /// What is still in the shared arrays has to be compared too.
  std::uint64_t finish() {
    read_ledger();
    compare();
    swap_parcel();
    compare();
    return comparisons_;
  }

 private:
  std::uint32_t draw() { return static_cast<std::uint32_t>(random_()); }

  void advance(const Function& function, std::uint32_t factor, Mirrored& x,
               const Mirrored& addend) {
    const std::uint32_t salt = draw();
    function.dispatch(stream_, grid().buffer(0, x.array).buffer(1, addend.array).value(2, salt));
    x.expect_advance(factor, addend.expected, salt);
  }

  void dispatch_once() {
    const std::uint32_t factor = draw() % 2 == 0 ? 3 : 7;
    advance(advance_kernel(shared_.library, factor), factor, x_, shared_.table);
  }

  /// Its code is dropped while the launch is in flight.
  void dispatch_from_new_library() {
    advance(advance_kernel(Library::from_source(kSource), 3), 3, x_, shared_.table);
  }

  void dispatch_prepared() {
    const std::uint32_t salt = draw();
    prepared_.bindings().buffer(0, x_.array).value(2, salt);
    prepared_.dispatch(stream_);
    x_.expect_advance(3, shared_.table.expected, salt);
  }

  /// They are too many for the argument block, so they pass through device memory.
  void dispatch_with_bytes() {
    const Values addend(1024, draw());
    shared_.triple.dispatch(
        stream_,
        grid().buffer(0, x_.array).bytes(1, std::as_bytes(std::span(addend))).value(2, 0U));
    x_.expect_advance(3, addend);
  }

  void dispatch_body() {
    x_.array = shared_.reverse.dispatch(stream_, {x_.array}, reversal()).front();
    std::ranges::reverse(x_.expected);
  }

  void dispatch_prepared_body() {
    x_.array = prepared_body_.dispatch(stream_, {x_.array}).front();
    std::ranges::reverse(x_.expected);
  }

  void operate() {
    x_.array = add(stream_, multiply_scalar(stream_, x_.array, 9), shared_.table.array);
    x_.expect_advance(9, shared_.table.expected);
  }

  void multiply_matrices() {
    const Array product = matmul(stream_, shared_.matrix, shared_.matrix);
    x_.array = add(stream_, x_.array, flatten(stream_, astype(stream_, product, DType::uint32)));
    const Values& matrix = shared_.table.expected;
    for (std::size_t i = 0; i < kLength; ++i) {
      for (std::size_t k = 0; k < kSide; ++k) {
        x_.expected[i] += matrix[i / kSide * kSide + k] * matrix[k * kSide + i % kSide];
      }
    }
  }

  /// Up to 2 MiB: enough for the CPU's pool of threads, and for each way of allocating.
  void pass_through_large_array() {
    const std::size_t rows = std::size_t{8} << draw() % 5 * 2;
    const Array large = contiguous(stream_, broadcast_to(stream_, x_.array, {rows, kLength}));
    const std::size_t bytes = kLength * sizeof(std::uint32_t);
    x_.array = empty(stream_, {kLength}, DType::uint32);
    stream_.copy(x_.array.buffer(), 0, large.buffer(), draw() % rows * bytes, bytes);
  }

  void call(const Compiled<1, 1>& compiled, const Stream& stream) {
    x_.array = compiled(stream, {x_.array})[0];
    x_.expect_advance(5, shared_.table.expected);
    x_.expect_advance(3, shared_.table.expected);
  }
  void call_own_compiled() { call(compiled_, stream_); }
  void call_shared_compiled() { call(shared_.compiled, shared_.stream); }

  void write_ledger() {
    const std::lock_guard lock(shared_.mutex);
    advance(shared_.triple, 3, shared_.ledger, x_);
  }

  void read_ledger() {
    const std::lock_guard lock(shared_.mutex);
    advance(shared_.triple, 3, x_, shared_.ledger);
  }

  void swap_parcel() {
    const std::lock_guard lock(shared_.mutex);
    std::swap(x_, shared_.parcel);
  }

  void move_to_new_buffer() {
    const Buffer buffer(stream_.device(), x_.array.buffer().size());
    stream_.copy(buffer, 0, x_.array.buffer(), 0, buffer.size());
    x_.array = Array(buffer, DType::uint32, {kLength});
  }

  void swap_event() {
    Event event = stream_.record_event();
    {
      const std::lock_guard lock(shared_.mutex);
      std::swap(event, shared_.event);
    }
    if (draw() % 4 != 0) return stream_.wait(event);
    event.synchronize();
    if (!event.is_complete()) throw std::runtime_error("an awaited event is not complete");
  }

  void replace_stream() {
    stream_ = stream_.device().new_stream();
    compiled_ = compile_step(stream_, shared_.triple, shared_.table.array);
  }

  void compare() {
    const Values actual = stream_.read<std::uint32_t>(x_.array);
    const auto [got, wanted] = std::ranges::mismatch(actual, x_.expected);
    if (got != actual.end()) {
      throw std::runtime_error("element " + std::to_string(got - actual.begin()) + " is " +
                               std::to_string(*got) + ", not " + std::to_string(*wanted));
    }
    ++comparisons_;
  }

  Shared& shared_;
  std::mt19937 random_;
  Stream stream_ = shared_.stream.device().new_stream();
  Mirrored x_{stream_, draw()};
  PreparedDispatch prepared_ =
      shared_.triple.prepare(stream_.device(), grid().buffer(1, shared_.table.array).value(2, 0U));
  PreparedBodyKernel prepared_body_ =
      shared_.reverse.prepare(stream_.device(), {x_.array}, reversal());
  Compiled<1, 1> compiled_ = compile_step(stream_, shared_.triple, shared_.table.array);
  std::uint64_t comparisons_ = 0;
};

}  // namespace

std::uint64_t run(const Device& device, const Options& options, const Observer& observer) {
  Shared shared(device);
  // Relaxed, so that counting orders nothing that the library should.
  std::atomic<std::uint64_t> dispatched = 0;
  const std::uint64_t interval = std::max<std::uint64_t>(options.dispatches / options.intervals, 1);
  std::mutex observing;
  const auto work = [&](std::uint32_t thread) {
    Worker worker(shared, options.seed * options.threads + thread);
    while (dispatched.load(std::memory_order_relaxed) < options.dispatches) {
      const std::uint64_t count = worker.step();
      const std::uint64_t before = dispatched.fetch_add(count, std::memory_order_relaxed);
      if (before / interval == (before + count) / interval) continue;
      const std::lock_guard lock(observing);
      observer(before + count);
    }
    return worker.finish();
  };

  std::vector<std::future<std::uint64_t>> threads;
  threads.reserve(options.threads);
  for (std::uint32_t thread = 0; thread < options.threads; ++thread) {
    threads.push_back(std::async(std::launch::async, work, thread));
  }
  std::uint64_t comparisons = 0;
  for (auto& thread : threads) comparisons += thread.get();
  return comparisons;
}

}  // namespace soak
