#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "runtime/allocator.hpp"
#include "support/fork.hpp"

namespace ingot::detail {

/// Holds other libraries' memory from when its last handle is dropped until work on it has
/// finished. An owner may do anything as it is released, such as take Python's lock, so that
/// happens only on the host's threads and with none of the runtime's locks held.
class Loans {
 public:
  void end(std::unique_ptr<Block> block, std::shared_ptr<void> owner) noexcept;
  /// Releases every owner whose memory is idle. It never waits.
  void settle() noexcept;

 private:
  struct Loan {
    std::unique_ptr<Block> block;
    std::shared_ptr<void> owner;
  };

  ForkSafeMutex mutex_;
  std::list<Loan> loans_;  ///< Oldest first.
  std::atomic<bool> has_any_ = false;
};

}  // namespace ingot::detail
