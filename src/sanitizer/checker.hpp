#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <vector>

#include "backends/cpu/image.hpp"
#include "sanitizer/barriers.hpp"
#include "sanitizer/launch_state.hpp"
#include "sanitizer/threadgroup_shadow.hpp"

namespace ingot::sanitizer {

/// Runs threadgroups of one launch on one core, and answers the calls of their code.
class Checker {
 public:
  Checker(const backend::cpu::Image& image, const LaunchState& launch);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  void run_threadgroup(std::uint64_t group);
  [[nodiscard]] const Incidents& incidents() const { return incidents_; }
  [[nodiscard]] bool recursed_too_deep() const { return overflow_ != 0; }

 private:
  /// Where a variable lies on this core.
  struct Place {
    std::uint64_t begin = 0;
    std::uint64_t size = 0;
    protocol::AddressRange storage = {};  ///< What a plain run would let an access reach.
    std::uint64_t zero = 0;               ///< The address of offset 0.
    std::uint64_t tag = 0;            ///< None if nothing is bound, so that the pointer is null.
    std::uint64_t thread_stride = 0;  ///< From one thread's copy of a local to the next.
    bool is_writable = true;
    bool is_texture = false;
    const ViewElements* elements = nullptr;
    const DeviceShadow* device = nullptr;
    ThreadgroupShadow* threadgroup = nullptr;
    DeviceShadow::Recent* recent = nullptr;
    WrittenBytes* written = nullptr;
    bool overlaps = false;
  };

  void place_variables();
  void make_block();

  Stamp enter(std::uint32_t site, std::uint32_t first_thread);
  void on_access(Request&& request);
  void on_event(const protocol::Site& site, Stamp stamp, std::uint32_t lanes, std::uint32_t flags);

  void on_marked_use(const Request& request);
  void find_unwritten(const Request& request) const;
  /// Ends the launch if nothing but such loads is left to run.
  void note_spin(const Request& request);
  void stop_spinning();
  /// The checks of device memory that are not about races. They come before the access.
  void check_hazards(const Request& request, const Place& place);

  [[nodiscard]] std::int32_t variable_at(std::uint64_t pointer) const;
  void access_any_variable(const Request& request);
  void access_variable(Request& request);
  /// Takes the lanes whose access is out of bounds or misaligned out of the request.
  void refuse_bad_lanes(Request& request, const Place& place);
  /// Reports one, and moves those of its bytes that lie in the storage. They get no history.
  void refuse(const Request& request, unsigned lane, FindingKind kind, const Place& place);

  const backend::cpu::Image& image_;
  const LaunchState& launch_;
  Incidents incidents_;
  Ordering ordering_;
  BarrierWatch barriers_;

  backend::cpu::Pages scratch_;
  backend::cpu::Pages hosted_;
  std::vector<Place> places_;
  std::deque<ThreadgroupShadow> threadgroup_shadows_;
  std::map<const DeviceShadow*, DeviceShadow::Recent> recent_;
  std::vector<std::byte> block_;
  std::uint64_t spins_ = 0;  ///< Since the last access of another kind.
  std::chrono::steady_clock::time_point stuck_since_;
  std::uint32_t overflow_ = 0;
  /// What the atomic operations of refused lanes work on.
  std::array<std::uint64_t, protocol::kSimdWidth> decoys_ = {};
};

}  // namespace ingot::sanitizer
