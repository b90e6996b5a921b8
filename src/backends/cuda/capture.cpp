#include "backends/cuda/capture.hpp"

#include <atomic>
#include <utility>

#include "support/fail.hpp"

namespace ingot::backend::cuda {
namespace {

struct Attachment {
  std::shared_ptr<const void> held;
  Attachment* next_orphan = nullptr;
};

constinit std::atomic<Attachment*> orphans = nullptr;

void orphan(void* pointer) {
  auto* attachment = static_cast<Attachment*>(pointer);
  while (!orphans.compare_exchange_weak(attachment->next_orphan, attachment)) {
  }
}

}  // namespace

bool is_capturing(StreamHandle stream) {
  // A failure shows again in the call that follows.
  CaptureStatus status = CaptureStatus::none;
  return driver().capture_status(stream, &status) == Result::success &&
         status != CaptureStatus::none;
}

void attach_to_captured_graph(StreamHandle stream, std::shared_ptr<const void> held) {
  constexpr std::string_view kAction = "add work to a captured graph";
  CaptureStatus status = CaptureStatus::none;
  GraphHandle graph = nullptr;
  check(driver().capture_graph(stream, &status, nullptr, &graph, nullptr, nullptr), kAction);
  if (status != CaptureStatus::active) {
    detail::fail(ErrorKind::invalid_operation, "cannot {}: its capture has failed", kAction);
  }
  auto attachment = std::make_unique<Attachment>(Attachment{std::move(held)});
  UserObjectHandle object = nullptr;
  check(driver().user_object_create(&object, attachment.get(), orphan, 1,
                                    kUserObjectNoDestructorSync),
        kAction);
  [[maybe_unused]] const Attachment* owned_by_driver = attachment.release();
  const Result result = driver().graph_retain(graph, object, 1, kGraphUserObjectMove);
  if (result != Result::success) driver().user_object_release(object, 1);
  check(result, kAction);
}

void release_destroyed_graphs() noexcept {
  if (orphans.load(std::memory_order_relaxed) == nullptr) return;
  for (Attachment* next = orphans.exchange(nullptr); next != nullptr;) {
    delete std::exchange(next, next->next_orphan);
  }
}

}  // namespace ingot::backend::cuda
