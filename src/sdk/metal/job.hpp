// What a command buffer has recorded.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/error.hpp"
#include "ingot/function.hpp"
#include "sdk/metal/batch.hpp"
#include "sdk/metal/counter.hpp"
#include "sdk/metal/hazards.hpp"

namespace ingot::sdk {

/// They lie in the job's `bytes`.
struct InlineBytes {
  std::size_t offset;
  std::size_t size;
};

struct ThreadgroupLength {
  std::size_t bytes;
};

using Binding = std::variant<std::monostate, Place, InlineBytes, ThreadgroupLength,
                             std::shared_ptr<const Image>, Sampler>;

/// What a kernel reaches through an argument buffer: one of the two.
struct IndirectUse {
  std::shared_ptr<Memory> memory;
  std::shared_ptr<const Image> image;
  bool writes = true;

  [[nodiscard]] Resource& resource() const { return memory ? *memory : *image->resource; }
};

using IndirectUses = std::vector<IndirectUse>;

struct DispatchStep {
  /// Threads, threadgroups, or where the counts of threadgroups lie.
  using Grid = std::variant<Threads, Threadgroups, Place>;

  Function function;
  Grid grid;
  Size threadgroup;
  std::size_t first_binding;  ///< The job has one for each argument in the function's `usage`.
  std::shared_ptr<const IndirectUses> uses;
  /// It follows another in a concurrent encoder, with no barrier between.
  bool is_beside_last = false;
};

using WorkStep = std::function<void(Batch&)>;

struct EventStep {
  std::shared_ptr<Counter> counter;
  std::uint64_t value;
  bool signals;
};

using Step = std::variant<DispatchStep, WorkStep, EventStep>;

struct Commands {
  std::vector<Step> steps;
  std::vector<Binding> bindings;
  std::vector<std::byte> bytes;
  IndirectUses resident;
  std::vector<Pass> passes;  ///< Only under validation.
};

struct Job {
  /// Comes before the host is told of the end, as it may then expect its buffers to be freed.
  void release_resources() {
    for (const auto& resource : std::exchange(unretained, {})) --resource->unretained_uses;
    commands = {};
  }

  Commands commands;
  std::shared_ptr<Flight> flight = std::make_shared<Flight>();
  /// Under validation, those that a command buffer with unretained references needs.
  std::vector<std::shared_ptr<Resource>> unretained;
  bool is_committed = false;
  bool has_begun = false;
  bool is_abandoned = false;  ///< A step could not be launched, so only events remain.
  std::size_t next_step = 0;

  // The queue fills these in before it calls `finish`.
  std::optional<Error> failure;
  double start_time = 0;
  double end_time = 0;
  std::function<void(const Job&)> finish;
};

/// Enqueues those steps, none of which is an event's.
void enqueue_steps(Batch& batch, const Commands& commands, std::size_t first, std::size_t end);

}  // namespace ingot::sdk
