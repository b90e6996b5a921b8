#pragma once

#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "body/signature.hpp"
#include "body/source.hpp"
#include "ingot/body_kernel.hpp"
#include "support/fork.hpp"
#include "support/lazy.hpp"

namespace ingot::detail {

/// A body-only kernel under one signature.
struct BodyVariant {
  Library library;
  Function function;
  std::vector<Parameter> parameters;
};

/// A descriptor, with the variants that have been generated from it.
class BodyKernelState {
 public:
  explicit BodyKernelState(BodyKernelDescriptor descriptor);

  [[nodiscard]] const BodyKernelDescriptor& descriptor() const { return descriptor_; }

  /// Generates and parses the source at the first call for a signature. Threads that want other
  /// signatures do not wait for that.
  const BodyVariant& variant(const Signature& signature);

 private:
  struct Entry {
    explicit Entry(Signature wanted) : signature(std::move(wanted)) {}

    Signature signature;
    Lazy<BodyVariant> variant;
  };

  Entry& entry_for(const Signature& signature);
  [[nodiscard]] BodyVariant load(const Signature& signature) const;

  BodyKernelDescriptor descriptor_;
  ForkSafeMutex mutex_;
  std::list<Entry> entries_;  ///< Each costs a compile, so there are few.
};

}  // namespace ingot::detail
