#pragma once

#include "sanitizer/history.hpp"
#include "sanitizer/incidents.hpp"

namespace ingot::sanitizer {

/// Checks accesses to one variable against a history, and adds them to it. A span is first tried as
/// a whole, for the case that nothing in its granules is in doubt.
template <Memory kMemory>
class RaceDetector {
 public:
  /// `zero` is the address of the variable's offset 0. A texture is device memory but for the flag
  /// that its barriers need.
  RaceDetector(const Ordering& ordering, Incidents& incidents, std::int32_t variable,
               std::uint64_t zero, bool is_texture = false)
      : ordering_(ordering),
        incidents_(incidents),
        variable_(variable),
        is_texture_(is_texture),
        zero_(zero) {}

  void check_loads(const History& history, const Span& loads) const;
  void record_loads(const History& history, const Span& loads) const;
  /// Also carries them out, since a store is judged by what the one before it left.
  void store(const History& history, const Span& stores) const;
  void atomic(const History& history, const Touch& touch, bool writes) const;
  /// Reports a race unless that earlier write is ordered before the access.
  void check_order(const History& history, std::size_t granule, Stamp write,
                   const Touch& touch) const;

 private:
  [[nodiscard]] Memory memory() const {
    return kMemory == Memory::device && is_texture_ ? Memory::texture : kMemory;
  }
  [[gnu::always_inline]] bool are_settled(const Granules& granules, Stamp* stamps) const;
  [[gnu::always_inline]] bool are_past(const Granules& granules, Stamp* stamps) const;

  void store(const History& history, const Touch& store) const;
  void record(const History& history, Witnesses kind, const Touch& touch) const;
  void check(const History& history, std::size_t granule, Witnesses kind, const Touch& touch) const;
  void check(const History& history, std::size_t granule, Stamp earlier, bool was_read,
             const Touch& touch) const;
  void judge(const History& history, std::size_t granule, Stamp earlier, bool was_read,
             const Touch& touch, FindingKind if_unordered) const;
  [[nodiscard]] Stamp overwrite(const History& history, std::size_t granule,
                                const Touch& store) const;

  const Ordering& ordering_;
  Incidents& incidents_;
  std::int32_t variable_;
  bool is_texture_;
  std::uint64_t zero_;
};

extern template class RaceDetector<Memory::device>;
extern template class RaceDetector<Memory::threadgroup>;

}  // namespace ingot::sanitizer
