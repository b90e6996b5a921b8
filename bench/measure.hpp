// Times Ingot and a peer in turns, so that a noisy machine slows both alike.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <optional>

#include "report.hpp"
#include "runner.hpp"

namespace bench {

constexpr int kRounds = 21;

enum class Measure : std::uint8_t {
  kernel,      ///< The device's time per launch, in a batch.
  call,        ///< The caller's time per launch, in a batch, leaving out the wait that follows.
  throughput,  ///< The same with that wait.
  round_trip,  ///< One launch and its wait.
};

/// Medians over the rounds, per launch.
struct Timing {
  Seconds ingot{};
  std::optional<Seconds> peer;
  double allocations = 0;  ///< By Ingot, on average. Not counted for `Measure::kernel`.

  [[nodiscard]] Figure figure(std::string name, double target) const;
};

/// Runs one round per iteration of `state`. `peer` may be null.
Timing measure(benchmark::State& state, Measure what, Scale scale, Runner& ingot, Runner* peer);

}  // namespace bench
