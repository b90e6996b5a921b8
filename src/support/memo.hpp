#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "support/fork.hpp"

namespace ingot::detail {

/// Remembers a value for each key, for any number of threads. Those that race for a new key may
/// each compute one, and all get the same.
template <class Key, class Value, class Hash = std::hash<Key>>
class Memo {
 public:
  template <class Compute>
  const Value& get(const Key& key, const Compute& compute) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
    }
    Value value = compute();
    const std::lock_guard lock(mutex_);
    return values_.try_emplace(key, std::move(value)).first->second;
  }

 private:
  ForkSafeMutex mutex_;
  std::unordered_map<Key, Value, Hash> values_;
};

}  // namespace ingot::detail
