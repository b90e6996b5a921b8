#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "protocol/checks.hpp"
#include "sanitizer/ordering.hpp"

namespace ingot::sanitizer {

/// A finding as the checker sees it.
struct Incident {
  FindingKind kind;
  std::int32_t variable;
  Stamp access;
  std::int64_t offset = 0;
  Stamp other = 0;
  std::int64_t shared_offset = 0;  ///< Of a byte that both sides touch.
  std::uint64_t count = 1;
};

/// Counts incidents by their kind, variable and sites, and keeps the lowest thread's of each.
class Incidents {
 public:
  explicit Incidents(const StampFormat& format) : format_(format) {}

  void add(const Incident& incident) {
    const auto [entry, is_new] =
        known_.try_emplace({format_.site_of(incident.access), incident.kind, incident.variable,
                            incident.other == 0 ? 0 : format_.site_of(incident.other)},
                           incident);
    if (is_new) return;
    Incident& kept = entry->second;
    const std::uint64_t count = kept.count + incident.count;
    if (rank(incident) < rank(kept)) kept = incident;
    kept.count = count;
  }

  void for_each(const auto& visit) const {
    for (const auto& [key, incident] : known_) visit(incident);
  }

 private:
  [[nodiscard]] std::pair<std::uint64_t, std::uint32_t> rank(const Incident& incident) const {
    return {format_.group_of(incident.access), StampFormat::thread_of(incident.access)};
  }

  const StampFormat& format_;
  std::map<std::tuple<std::uint32_t, FindingKind, std::int32_t, std::uint32_t>, Incident> known_;
};

}  // namespace ingot::sanitizer
