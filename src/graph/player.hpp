#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/command.hpp"

namespace ingot::detail {

/// Enqueues a fixed list of commands, whose operands lie at fixed distances from a few addresses
/// that may change. Where the device can record work, addresses that recur cost one launch.
class Player {
 public:
  struct Place {
    std::size_t base;  ///< Which of the changing addresses.
    std::size_t offset;
  };

  /// `recorder` is null if the commands cannot be recorded.
  explicit Player(backend::Device* recorder) : recorder_(recorder) {}

  void add(std::string name, decltype(Command::enqueue) enqueue, std::span<const Place> places);
  /// A profiler's `track` gets each command, or a recording as a whole.
  void play(backend::Queue& queue, Addresses bases,
            const std::shared_ptr<profiler::Track>& track = {});

  /// Another player of the same commands, which shares their code and never records.
  [[nodiscard]] std::shared_ptr<Player> plain_copy() const;

  [[nodiscard]] bool records() const { return recorder_ != nullptr && entries_.size() > 1; }

 private:
  struct Entry {
    std::string name;
    decltype(Command::enqueue) enqueue;
    std::size_t place_count;
  };

  struct Take {
    std::vector<backend::Address> bases;
    std::unique_ptr<backend::Recording> recording;  ///< Null until the addresses recur.
  };

  void enqueue_each(backend::Queue& queue, Addresses bases,
                    const std::shared_ptr<profiler::Track>& track);

  backend::Device* recorder_;
  std::vector<Entry> entries_;
  std::vector<Place> places_;  ///< Those of all entries, in order.
  std::list<Take> takes_;      ///< The latest first.
  std::vector<backend::Address> addresses_;
};

}  // namespace ingot::detail
