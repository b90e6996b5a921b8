#include "measure.hpp"

#include <algorithm>
#include <vector>

#include "allocations.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr int kOverheadBatchesPerRound = 8;
constexpr int kMaxKernelBatch = 500;

Seconds overhead_of_batch(Runner& runner, Measure what) {
  if (what == Measure::round_trip) {
    return wall_time([&] {
      for (int i = 0; i < kOverheadBatch; ++i) {
        runner.enqueue(1);
        runner.wait();
      }
    });
  }
  const Seconds calls = wall_time([&] { runner.enqueue(kOverheadBatch); });
  const Seconds rest = wall_time([&] { runner.wait(); });
  return what == Measure::call ? calls : calls + rest;
}

class Sampler {
 public:
  /// Warms the runner up and chooses how many launches make a round.
  Sampler(Runner& runner, Measure what, Scale scale) : runner_(runner), what_(what) {
    if (what == Measure::kernel) {
      const Seconds round = scale == Scale::cpu ? 40ms : 10ms;
      launches_ = static_cast<int>(std::clamp<double>(round / runner.time(1), 1, kMaxKernelBatch));
    }
    time_round();
    times_.reserve(kRounds);
  }

  Seconds sample() {
    const std::size_t before = allocation_count();
    const Seconds time = time_round() / launches_;
    allocations_ += allocation_count() - before;
    return times_.emplace_back(time);
  }

  Seconds median() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2];
  }

  [[nodiscard]] double allocations_per_launch() const {
    return static_cast<double>(allocations_) / static_cast<double>(times_.size() * launches_);
  }

 private:
  Seconds time_round() {
    if (what_ == Measure::kernel) return runner_.time(launches_);
    Seconds total{};
    for (int i = 0; i < kOverheadBatchesPerRound; ++i) total += overhead_of_batch(runner_, what_);
    return total;
  }

  Runner& runner_;
  Measure what_;
  int launches_ = kOverheadBatch * kOverheadBatchesPerRound;
  std::vector<Seconds> times_;
  std::size_t allocations_ = 0;
};

}  // namespace

Figure Timing::figure(std::string name, double target) const {
  return {std::move(name), "us", ingot / 1us, peer ? std::optional(*peer / 1us) : std::nullopt,
          target};
}

Timing measure(benchmark::State& state, Measure what, Scale scale, Runner& ingot, Runner* peer) {
  Sampler ours(ingot, what, scale);
  std::optional<Sampler> theirs;
  if (peer != nullptr) theirs.emplace(*peer, what, scale);

  while (state.KeepRunning()) {
    state.SetIterationTime(ours.sample().count());
    if (theirs) theirs->sample();
  }

  Timing timing;
  timing.ingot = ours.median();
  state.counters["ingot_us"] = timing.ingot / 1us;
  if (theirs) {
    timing.peer = theirs->median();
    state.counters["peer_us"] = *timing.peer / 1us;
  }
  if (what != Measure::kernel) {
    timing.allocations = ours.allocations_per_launch();
    state.counters["allocations"] = timing.allocations;
  }
  return timing;
}

}  // namespace bench
