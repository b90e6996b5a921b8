#include "backends/metal/mps.hpp"

#include <mutex>

#include "backends/matmul.hpp"
#include "backends/metal/queue.hpp"
#include "backends/routine.hpp"

namespace ingot::backend::metal {
namespace {

/// Apple states no rule for offsets, so only those of whole vectors are risked.
constexpr std::uint32_t kLeastAlignment = 16;

/// Null if MPS has no way to describe the layout.
Object describe(const MatmulProblem& problem, const MatmulProblem::Layout& layout,
                std::int64_t rows, std::int64_t columns) {
  if (layout.transposed) std::swap(rows, columns);
  const std::int64_t stride = problem.batches == 1 ? rows * layout.pitch : layout.batch_stride;
  if (layout.alignment < kLeastAlignment || stride % layout.pitch != 0 ||
      stride < rows * layout.pitch) {
    return {};
  }
  const std::size_t bytes = size_of(problem.dtype);
  return mps::describe(runtime().find_class("MPSMatrixDescriptor"), rows, columns, problem.batches,
                       layout.pitch * bytes, stride * bytes,
                       problem.dtype == DType::float32 ? MatrixType::float32 : MatrixType::float16);
}

class Multiplication final : public Routine {
 public:
  Multiplication(const Memory& memory, Object kernel, Object a, Object b, Object out)
      : memory_(memory),
        kernel_(std::move(kernel)),
        a_(std::move(a)),
        b_(std::move(b)),
        out_(std::move(out)) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return 0; }

  void enqueue(Queue& queue, std::span<const Address> addresses) const override {
    encode_into(queue, [&](Id command_buffer) {
      const std::lock_guard lock(mutex_);
      mps::encode(kernel_, command_buffer, matrix(addresses[0], a_), matrix(addresses[1], b_),
                  matrix(addresses[3], out_));
    });
  }

 private:
  [[nodiscard]] Object matrix(Address address, Id descriptor) const {
    const Place place = memory_.find(address);
    return mps::init_matrix(allocate("MPSMatrix"), place.buffer, place.offset, descriptor);
  }

  const Memory& memory_;
  mutable std::mutex mutex_;  ///< One thread at a time may use an MPS kernel.
  Object kernel_, a_, b_, out_;
};

}  // namespace

std::shared_ptr<const Routine> plan_mps_matmul(Id device, const Memory& memory,
                                               const MatmulProblem& problem) {
  // MPS adds only what is in the result already, and has no bfloat product.
  if (!vendor_libraries_allowed() || problem.beta != 0 ||
      (problem.dtype != DType::float32 && problem.dtype != DType::float16) ||
      runtime().find_class("MPSMatrixMultiplication") == nullptr) {
    return nullptr;
  }
  Object a = describe(problem, problem.a, problem.m, problem.k);
  Object b = describe(problem, problem.b, problem.k, problem.n);
  Object out = describe(problem, problem.out, problem.m, problem.n);
  if (a == nullptr || b == nullptr || out == nullptr) return nullptr;
  Object kernel =
      mps::init_product(allocate("MPSMatrixMultiplication"), device, problem.a.transposed,
                        problem.b.transposed, problem.m, problem.n, problem.k, problem.alpha, 0);
  if (kernel == nullptr) return nullptr;
  return std::make_shared<Multiplication>(memory, std::move(kernel), std::move(a), std::move(b),
                                          std::move(out));
}

}  // namespace ingot::backend::metal
