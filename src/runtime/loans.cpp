#include "runtime/loans.hpp"

#include <utility>

namespace ingot::detail {

void Loans::end(std::unique_ptr<Block> block, std::shared_ptr<void> owner) noexcept {
  if (!owner || block->uses.finished()) return;
  std::list<Loan> settled;
  try {
    const std::lock_guard lock(mutex_);
    // Stopping at the first busy one keeps this cheap behind a long queue.
    while (!loans_.empty() && loans_.front().block->uses.finished()) {
      settled.splice(settled.end(), loans_, loans_.begin());
    }
    loans_.emplace_back() = {std::move(block), std::move(owner)};
    has_any_.store(true);
  } catch (const std::exception&) {
    // The host has no memory in which to list the loan.
    block->uses.wait_until_finished();
  }
}

void Loans::settle() noexcept {
  if (!has_any_.load()) return;
  std::list<Loan> settled;
  const std::lock_guard lock(mutex_);
  for (auto next = loans_.begin(); next != loans_.end();) {
    const auto loan = next++;
    if (loan->block->uses.finished()) settled.splice(settled.end(), loans_, loan);
  }
  has_any_.store(!loans_.empty());
}

}  // namespace ingot::detail
