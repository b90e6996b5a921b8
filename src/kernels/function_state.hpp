#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "ingot/reflection.hpp"
#include "kernels/pipeline.hpp"
#include "kernels/translation_unit.hpp"
#include "support/fork.hpp"
#include "support/lazy.hpp"

namespace ingot::detail {

/// One specialization of a kernel, with the code that has been compiled for it.
class FunctionState {
 public:
  /// For `is_trusted`, see `protocol::Target`.
  FunctionState(std::shared_ptr<const TranslationUnit> unit, std::string name,
                ConstantBits constants, bool is_trusted = false);

  [[nodiscard]] bool is_trusted() const { return is_trusted_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  const KernelInfo& info();
  const KernelUsage& usage();

  /// Compiles at the first call for a key. Threads that want other keys do not wait for that.
  const Pipeline& pipeline(const PipelineKey& key);

 private:
  struct Entry {
    explicit Entry(const PipelineKey& wanted)
        : key(wanted), largest_threadgroup(wanted.threadgroup) {}

    PipelineKey key;
    /// Grows once the compiler has said what it relied on, which is seldom anything.
    protocol::Extent largest_threadgroup;
    Lazy<std::unique_ptr<Pipeline>> pipeline;
  };

  Entry& entry_for(const PipelineKey& key);
  [[nodiscard]] std::unique_ptr<Pipeline> compile(const PipelineKey& key) const;

  std::shared_ptr<const TranslationUnit> unit_;
  std::string name_;
  ConstantBits constants_;
  bool is_trusted_;
  /// Every buffer counts as writable until some code has been compiled.
  std::atomic<std::uint32_t> writable_buffers_ = ~0U;
  Lazy<KernelInfo> info_;
  Lazy<Analysis> analysis_;
  std::atomic<const Analysis*> finished_analysis_ = nullptr;

  ForkSafeMutex mutex_;
  std::list<Entry> entries_;  ///< Keys are coarse, so there are few.
};

}  // namespace ingot::detail
