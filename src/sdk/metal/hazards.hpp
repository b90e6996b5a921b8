// Validation of commands that Metal may run at the same time. Ingot runs them in order, where a
// missing barrier or fence would never show.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sdk/metal/memory.hpp"

namespace ingot::sdk {

struct Access {
  std::uint64_t resource;  ///< Its number.
  std::string name;
  bool is_tracked;
  std::shared_ptr<Memory> memory = {};  ///< Null for a texture's own.
  std::size_t offset = 0;
  std::size_t certain_bytes = 1;
  bool is_exact = false;  ///< It reaches no further than those bytes.
  bool writes = false;
  bool is_atomic = false;
  std::string user;      ///< As in "kernel 'add' at buffer 0".
  std::size_t step = 0;  ///< In its command buffer.

  [[nodiscard]] bool conflicts_with(const Access& other) const;
  [[nodiscard]] std::string describe() const;
};

Access access_to(const Place& place, bool writes, std::string user);
Access access_to(const Image& image, bool writes, std::string user);

/// One encoder's commands.
class Pass {
 public:
  explicit Pass(bool is_concurrent) : is_concurrent_(is_concurrent) {}

  /// Those of one command. Reports a conflict with an earlier one that nothing orders.
  void add(std::vector<Access> command, std::size_t step);
  /// An access that some dispatch from that step on may make.
  void declare(Access access, std::size_t step);
  void add_barrier(const std::function<bool(const Access&)>& covers);

  std::vector<Access> accesses;
  std::vector<std::uint64_t> awaited_fences;
  std::vector<std::uint64_t> updated_fences;
  bool follows_everything = false;  ///< As the wait for an event is taken to.

 private:
  bool is_concurrent_;
  std::vector<std::size_t> unordered_;  ///< Among `accesses`.
};

/// The passes of one queue that may still be running.
class PassOrder {
 public:
  /// Reports a conflict on an untracked resource with a pass that this one does not follow.
  void add(const Pass& pass, std::shared_ptr<const Flight> flight);

 private:
  struct Entry {
    std::uint64_t number;
    Pass pass;
    std::shared_ptr<const Flight> flight;
    std::set<std::uint64_t> followed;
  };

  std::list<Entry> entries_;
  std::uint64_t count_ = 0;
};

}  // namespace ingot::sdk
