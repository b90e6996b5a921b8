#include "sanitizer/checker.hpp"

#include "support/arithmetic.hpp"

namespace ingot::sanitizer {
using protocol::kSimdWidth;
using protocol::SiteRole;

Checker::Checker(const backend::cpu::Image& image, const LaunchState& launch)
    : image_(image),
      launch_(launch),
      incidents_(launch.format),
      ordering_(launch.format, reinterpret_cast<std::atomic<Stamp>*>(launch.published.data())),
      barriers_(launch.format, launch.checks.sites, incidents_),
      scratch_(image.scratch_bytes()) {
  place_variables();
  make_block();
  ++launch_.started_cores;
}

Checker::~Checker() {
  stop_spinning();
  --launch_.started_cores;
}

void Checker::place_variables() {
  // The gap lets an address one past a variable's end be told from the next variable.
  const auto room_for = [](const LaunchVariable& variable) {
    return detail::round_up<std::uint64_t>(variable.declared.size + 1, protocol::kMaxAccessBytes);
  };
  const auto copies_of = [&](const LaunchVariable& variable) {
    const bool is_local = variable.declared.space == AddressSpace::thread;
    return is_local ? backend::threads_per_threadgroup(launch_.geometry) : 1;
  };
  std::uint64_t bytes = 0;
  for (const LaunchVariable& variable : launch_.variables) {
    if (variable.hosted) bytes += room_for(variable) * copies_of(variable);
  }
  if (bytes != 0) hosted_ = backend::cpu::Pages(bytes);

  auto next = reinterpret_cast<std::uint64_t>(hosted_.data());
  for (const LaunchVariable& variable : launch_.variables) {
    const auto number = static_cast<std::int32_t>(places_.size());
    const BoundMemory memory = variable.hosted
                                   ? BoundMemory{.address = next,
                                                 .size = variable.declared.size,
                                                 .storage_above = variable.declared.size}
                                   : variable.memory;
    Place& place = places_.emplace_back(Place{
        .begin = memory.begin(),
        .size = memory.end() - memory.begin(),
        .storage = {memory.address - memory.storage_below, memory.address + memory.storage_above},
        .zero = memory.address,
        .tag = memory.address == 0 && !memory.is_bound ? 0 : protocol::tag_of(number),
        .elements = variable.memory.elements ? &*variable.memory.elements : nullptr,
        .device = variable.shadow});
    if (variable.shadow != nullptr) place.recent = &recent_[variable.shadow];
    place.written = variable.memory.written.get();
    place.overlaps = variable.overlaps;
    place.is_texture = variable.memory.texture.has_value();
    if (!variable.hosted) continue;
    next += room_for(variable) * copies_of(variable);
    if (variable.declared.space == AddressSpace::thread) {
      place.thread_stride = room_for(variable);
    } else {
      place.threadgroup = &threadgroup_shadows_.emplace_back(
          ordering_, incidents_, number, place.begin, place.size, variable.usage);
    }
  }
}

void Checker::make_block() {
  const protocol::CheckedBlock header{
      .geometry = launch_.geometry,
      .checker = this,
      .overflow = &overflow_,
      .access =
          [](void* checker, std::uint32_t site, std::uint32_t first_thread, std::uint32_t lanes,
             const protocol::LanePointers* pointers, std::byte* values) noexcept {
            Checker& self = *static_cast<Checker*>(checker);
            self.on_access({self.launch_.checks.sites[site], self.enter(site, first_thread), lanes,
                            *pointers, values});
          },
      .event =
          [](void* checker, std::uint32_t site, std::uint32_t first_thread, std::uint32_t lanes,
             std::uint32_t flags) noexcept {
            Checker& self = *static_cast<Checker*>(checker);
            self.on_event(self.launch_.checks.sites[site], self.enter(site, first_thread), lanes,
                          flags);
          }};
  const auto append = [&](const auto& part) {
    const auto bytes = std::as_bytes(std::span(&part, 1));
    block_.insert(block_.end(), bytes.begin(), bytes.end());
  };
  append(header);
  for (const Place& place : places_) {
    const bool is_plain = place.device == nullptr && place.elements == nullptr;
    append(protocol::Window{
        place.tag + place.zero, place.zero, is_plain ? place.begin + place.size - place.zero : 0,
        place.threadgroup != nullptr ? place.threadgroup->initialized_bytes() : nullptr});
  }
}

void Checker::run_threadgroup(std::uint64_t group) {
  ordering_.begin_threadgroup(group);
  barriers_.begin_threadgroup();
  for (ThreadgroupShadow& shadow : threadgroup_shadows_) shadow.begin_threadgroup();
  image_.run(block_.data(), group, group + 1, scratch_.data());
}

Stamp Checker::enter(std::uint32_t site, std::uint32_t first_thread) {
  if (barriers_.is_waiting(first_thread / kSimdWidth)) {
    const std::uint32_t flags = barriers_.release();
    ordering_.pass_threadgroup_barrier(flags);
    if ((flags & protocol::kThreadgroupFlag) != 0) {
      for (ThreadgroupShadow& shadow : threadgroup_shadows_) shadow.forget_loads();
    }
  }
  return ordering_.now() + StampFormat::at_site(site) + first_thread;
}

void Checker::on_event(const protocol::Site& site, Stamp stamp, std::uint32_t lanes,
                       std::uint32_t flags) {
  const std::uint32_t simdgroup = StampFormat::simdgroup_of(stamp);
  switch (site.role) {
    case SiteRole::threadgroup_barrier: return barriers_.arrive(stamp, lanes, flags);
    case SiteRole::simdgroup_barrier: return ordering_.pass_simdgroup_barrier(simdgroup, flags);
    case SiteRole::simdgroup_function: return ordering_.pass_simdgroup_function(simdgroup);
    default: return ordering_.pass_fence();
  }
}

void Checker::on_access(Request&& request) {
  const protocol::Site& site = request.site;
  request.variable = site.variable;
  if (site.role == SiteRole::access) {
    if (site.is_awaited) [[unlikely]] {
      note_spin(request);
    } else if (spins_ != 0) [[unlikely]] {
      stop_spinning();
    }
    if (!site.passed_barriers.empty()) barriers_.note_write(request.stamp, request.lanes);
    if (request.is_atomic()) {
      ordering_.note_atomic(site.kind != AccessKind::atomic_store,
                            site.kind != AccessKind::atomic_load);
    }
    if (site.variable == protocol::kAnyVariable) return access_any_variable(request);
    request.tag = places_[site.variable].tag;
    return access_variable(request);
  }

  if (site.role == SiteRole::marked_use) return on_marked_use(request);
  if (site.role == SiteRole::is_unwritten) return find_unwritten(request);
  if (site.role == SiteRole::hazard) {
    return for_each_bit(request.lanes, [&](unsigned lane) {
      incidents_.add({site.finding, protocol::kAnyVariable, request.stamp + lane});
    });
  }
  if (site.role == SiteRole::outside) {
    return for_each_bit(request.lanes, [&](unsigned lane) {
      std::array<std::int64_t, 2> facts{};
      std::memcpy(facts.data(), request.values + lane * sizeof facts, sizeof facts);
      const bool is_known = site.variable != protocol::kAnyVariable;
      Incident incident{FindingKind::out_of_bounds,
                        is_known ? site.variable : variable_at(request.pointer(lane)),
                        request.stamp + lane, facts[0]};
      incident.shared_offset = facts[1];
      incidents_.add(incident);
    });
  }
  const std::uint64_t size = launch_.variables[site.variable].declared.size;
  if (site.role == SiteRole::definition) {
    const std::uint64_t address =
        request.pointer(std::countr_zero(request.lanes)) & protocol::kAddressMask;
    places_[site.variable] = {.begin = address,
                              .size = size,
                              .storage = {address, address + size},
                              .zero = address,
                              .tag = protocol::tag_of(site.variable),
                              .is_writable = false};
    return;
  }
  for_each_bit(request.lanes, [&](unsigned lane) {
    const std::uint64_t offset = request.pointer(lane);
    const bool is_inside = offset < size && site.size <= size - offset && site.alignment > 1;
    incidents_.add({is_inside ? FindingKind::misaligned : FindingKind::out_of_bounds, site.variable,
                    request.stamp + lane, static_cast<std::int64_t>(offset)});
  });
}

std::int32_t Checker::variable_at(std::uint64_t pointer) const {
  const std::uint64_t tag = pointer >> protocol::kTagShift;
  if (tag != 0) {
    return tag <= places_.size() ? static_cast<std::int32_t>(tag - 1) : protocol::kAnyVariable;
  }
  // Of views that overlap here, the one that reaches furthest allows the most.
  std::int32_t found = protocol::kAnyVariable;
  std::uint64_t end = 0;
  for (std::size_t number = 0; number < places_.size(); ++number) {
    const Place& place = places_[number];
    if (place.size != 0 && pointer - place.begin <= place.size && place.begin + place.size > end) {
      found = static_cast<std::int32_t>(number);
      end = place.begin + place.size;
    }
  }
  return found;
}

void Checker::access_any_variable(const Request& request) {
  for (std::uint32_t rest = request.lanes; rest != 0;) {
    const unsigned leader = std::countr_zero(rest);
    const std::uint64_t pointer = request.pointer(leader);
    Request part = request;
    part.variable = variable_at(pointer);
    part.tag = pointer & ~protocol::kAddressMask;
    part.lanes = 1U << leader;
    if (part.variable == protocol::kAnyVariable) {
      part.tag = 0;
      refuse(part, leader, FindingKind::out_of_bounds, Place());
    } else {
      const Place& place = places_[part.variable];
      for_each_bit(rest, [&](unsigned lane) {
        if (part.address(lane) - place.begin < place.size) part.lanes |= 1U << lane;
      });
      rest &= ~part.lanes;
      access_variable(part);
    }
    rest &= ~(1U << leader);
  }
}

[[gnu::noinline]] void Checker::refuse_bad_lanes(Request& request, const Place& place) {
  const protocol::Site& site = request.site;
  const bool is_allowed = place.is_writable || !protocol::Usage::is_write(site.kind);
  for_each_bit(request.lanes, [&](unsigned lane) {
    const std::uint64_t address = request.address(lane);
    const std::uint64_t offset = address - place.begin;
    const bool is_inside =
        is_allowed && offset < place.size && site.size <= place.size - offset &&
        (place.elements == nullptr || place.elements->contain(offset, site.size));
    if (is_inside && address % site.alignment == 0) return;
    refuse(request, lane, is_inside ? FindingKind::misaligned : FindingKind::out_of_bounds, place);
    request.lanes &= ~(1U << lane);
  });
}

[[gnu::always_inline]] inline void Checker::access_variable(Request& request) {
  const Place& place = places_[request.variable];
  const protocol::Site& site = request.site;
  std::uint64_t farthest = 0;
  std::uint64_t bits = request.pointers.stride;
  request.for_each_span([&, begin = place.begin](Span span) {
    farthest = std::max({farthest, span.address - begin, span[span.count - 1].address - begin});
    bits |= span.address;
  });
  if (farthest >= place.size || site.size > place.size - farthest ||
      (bits & (site.alignment - 1)) != 0 || !place.is_writable || place.elements != nullptr)
      [[unlikely]] {
    refuse_bad_lanes(request, place);
  }

  if (place.threadgroup != nullptr) return place.threadgroup->perform(request);
  if (place.device != nullptr) {
    if (place.written != nullptr || place.overlaps || site.is_awaited)
      check_hazards(request, place);
    return place.device->perform(
        request, {ordering_, incidents_, request.variable, place.zero, place.is_texture},
        *place.recent);
  }
  if (place.thread_stride == 0) return request.perform();
  for_each_bit(request.lanes, [&](unsigned lane) {
    Request own = request;
    own.lanes = 1U << lane;
    own.tag -= StampFormat::thread_of(request.stamp + lane) * place.thread_stride;
    own.perform();
  });
}

void Checker::refuse(const Request& request, unsigned lane, FindingKind kind, const Place& place) {
  const protocol::Site& site = request.site;
  const std::uint64_t address = request.address(lane);
  incidents_.add({kind, request.variable, request.stamp + lane,
                  static_cast<std::int64_t>(address - place.zero)});

  // An address near the top wraps around, and then has no bytes to move either.
  const std::uint64_t begin = std::max(address, place.storage.begin);
  const std::uint64_t end = std::min(address + site.size, place.storage.end);
  const bool is_allowed = place.is_writable || !protocol::Usage::is_write(site.kind);
  const std::uint64_t bytes = is_allowed && begin < end ? end - begin : 0;
  const std::uint64_t own =
      begin + StampFormat::thread_of(request.stamp + lane) * place.thread_stride;
  if (place.threadgroup != nullptr && bytes != 0 && site.kind == AccessKind::store) {
    place.threadgroup->count_as_written(
        {request.stamp + lane, own, static_cast<std::uint32_t>(bytes)});
  }
  if (place.written != nullptr && protocol::Usage::is_write(site.kind))
    place.written->set(own, bytes);
  if (request.is_atomic()) {
    decoys_[lane] = 0;
    const bool is_possible = bytes == site.size && address % site.size == 0;
    return request.direct(lane,
                          is_possible ? own : reinterpret_cast<std::uint64_t>(&decoys_[lane]));
  }
  std::byte* value = request.values + std::size_t{lane} * site.size;
  if (site.kind == AccessKind::load) std::memset(value, 0, site.size);
  if (bytes == 0) return;
  std::byte* memory = backend::cpu::to_pointer(own);
  value += begin - address;
  const bool is_load = site.kind == AccessKind::load;
  std::memcpy(is_load ? value : memory, is_load ? memory : value, bytes);
}

}  // namespace ingot::sanitizer
