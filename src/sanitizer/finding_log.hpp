#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "sanitizer/suppressions.hpp"
#include "support/fork.hpp"

namespace ingot::sanitizer {

/// A finding that no thread has a part in.
Finding finding_at(std::string kernel, FindingKind kind, std::vector<SourceFrame> stack,
                   std::string detail);

/// Collects the findings of launches, each once. Any thread may use it.
class FindingLog final : public backend::Observer {
 public:
  enum class Delivery : std::uint8_t {
    thrown,   ///< By `throw_errors`. What is never thrown or taken is printed in the end.
    kept,     ///< Only by `take`, or else likewise.
    printed,  ///< At once, on standard error.
  };

  FindingLog(Suppressions suppressions, Delivery delivery)
      : suppressions_(std::move(suppressions)), delivery_(delivery) {}
  ~FindingLog() override;

  void add(std::vector<Finding> findings);
  std::vector<Finding> take();
  /// Throws a `SanitizerError` with all that is held, if any of it is an error.
  void throw_errors();

 private:
  const Suppressions suppressions_;
  const Delivery delivery_;
  detail::ForkSafeMutex mutex_;
  std::vector<Finding> findings_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace ingot::sanitizer
