// Hands a product to the device's BLAS.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "backends/matmul.hpp"
#include "backends/routine.hpp"
#include "ops/matmul/product.hpp"
#include "runtime/command.hpp"
#include "support/access.hpp"
#include "support/fork.hpp"
#include "support/lazy.hpp"

namespace ingot::detail {
namespace {

using backend::MatmulProblem;
using Plan = std::shared_ptr<const backend::Routine>;

constexpr std::int64_t kLargestCount = std::numeric_limits<std::int32_t>::max();
/// A library takes one batch axis, so the others become separate calls. Each must earn its launch.
constexpr double kLeastProductsPerCall = 1 << 24;
/// All that a compiled function's later inputs are sure to share with its first.
constexpr std::uint64_t kMostAlignment = 16;

class PlanCache {
 public:
  Plan get(backend::Device& device, const MatmulProblem& problem) {
    const std::lock_guard lock(mutex_);
    // A forked child cannot use the libraries that its parent has loaded.
    if (std::exchange(generation_, fork_generation()) != fork_generation()) plans_.clear();
    const Key key(&device, problem);
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    // Sizes that keep changing, as a cache's length does, must not make it grow for ever.
    if (plans_.size() == kCapacity) plans_.clear();
    return plans_[key] = device.plan_matmul(problem);
  }

 private:
  static constexpr std::size_t kCapacity = 1024;

  using Key = std::pair<const backend::Device*, MatmulProblem>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      const MatmulProblem& p = key.second;
      std::size_t hash = std::bit_cast<std::uint32_t>(p.alpha);
      for (const std::size_t part : {p.m, p.n, p.k, p.batches}) hash = hash * 1000003 + part;
      return hash;
    }
  };

  ForkSafeMutex mutex_;
  std::uint32_t generation_ = 0;
  std::unordered_map<Key, Plan, Hash> plans_;
};

Plan plan_for(const Stream& stream, const MatmulProblem& problem) {
  if (!backend::vendor_libraries_allowed()) return nullptr;
  PlanCache& plans = process_wide([] { return PlanCache(); });
  return plans.get(state_of(stream).device.backend(), problem);
}

/// The batch axis that the library steps along, and the others.
struct Batches {
  explicit Batches(std::vector<BatchAxis> axes) : outer(std::move(axes)) {
    const auto longest = std::ranges::max_element(outer, {}, &BatchAxis::length);
    inner = *longest;
    outer.erase(longest);
  }

  [[nodiscard]] std::size_t offset(const Matrix& matrix, std::int64_t BatchAxis::* stride,
                                   std::int64_t call) const {
    std::int64_t elements = 0;
    for (const BatchAxis& axis : outer) {
      elements += call % axis.length * axis.*stride;
      call /= axis.length;
    }
    return matrix.array.byte_offset() + elements * size_of(matrix.array.dtype());
  }

  BatchAxis inner{};
  std::vector<BatchAxis> outer;
};

enum class Role : std::uint8_t { factor, term, result };

std::optional<MatmulProblem::Layout> layout_of(const Matrix& matrix, Role role, std::int64_t rows,
                                               std::int64_t columns, const Batches& batches,
                                               std::int64_t BatchAxis::* stride) {
  const bool transposed = matrix.column_stride != 1 && columns != 1;
  if (transposed && role != Role::factor) return std::nullopt;
  if (transposed) std::swap(rows, columns);
  const std::int64_t step = transposed ? matrix.column_stride : matrix.row_stride;
  const std::int64_t pitch = rows == 1 ? columns : step;
  const bool repeats_a_row = role == Role::term && pitch == 0;
  if ((pitch < columns && !repeats_a_row) || pitch > kLargestCount || batches.inner.*stride < 0) {
    return std::nullopt;
  }
  std::uint64_t offsets = kMostAlignment | matrix.array.device_address();
  for (const BatchAxis& axis : batches.outer)
    offsets |= axis.*stride * size_of(matrix.array.dtype());
  return MatmulProblem::Layout{transposed, pitch, batches.inner.*stride,
                               std::uint32_t{1} << std::countr_zero(offsets)};
}

std::optional<MatmulProblem> problem_of(const Product& p, const Batches& batches) {
  const auto a = layout_of(p.a, Role::factor, p.m, p.k, batches, &BatchAxis::a);
  const auto b = layout_of(p.b, Role::factor, p.k, p.n, batches, &BatchAxis::b);
  const auto out = layout_of(p.out, Role::result, p.m, p.n, batches, &BatchAxis::out);
  const auto c = p.c ? layout_of(*p.c, Role::term, p.m, p.n, batches, &BatchAxis::c) : out;
  if (!a || !b || !c || !out || batches.inner.length > kLargestCount) return std::nullopt;
  return MatmulProblem{p.dtype(), p.m,  p.n,     p.k,   batches.inner.length, *a, *b,
                       *c,        *out, p.alpha, p.beta};
}

}  // namespace

bool vendor_multiplies(const Stream& stream, DType dtype) {
  const MatmulProblem::Layout one{.pitch = 1, .alignment = kMostAlignment};
  return plan_for(stream, {dtype, 1, 1, 1, 1, one, one, one, one, 1, 0}) != nullptr;
}

bool submit_to_vendor(const Stream& stream, Product product) {
  // A BLAS would skip the factors, and with them their NaNs.
  if (product.alpha == 0) return false;
  if (product.out.column_stride != 1) product.transpose();
  const Batches batches(product.batch);
  const std::int64_t calls = product.batches() / batches.inner.length;
  const double products_per_call =
      static_cast<double>(batches.inner.length * product.m * product.n) *
      static_cast<double>(product.k);
  if (calls > 1 && products_per_call < kLeastProductsPerCall) return false;
  const std::optional<MatmulProblem> problem = problem_of(product, batches);
  const Plan plan = problem ? plan_for(stream, *problem) : nullptr;
  if (!plan) return false;

  const std::size_t bytes = plan->workspace_bytes();
  const Array workspace = bytes == 0 ? product.out.array : empty(stream, {bytes}, DType::uint8);
  for (std::int64_t call = 0; call < calls; ++call) {
    const auto operand = [&](const Matrix& matrix, auto stride, Effect effect) {
      return Operand{&state_of(matrix.array.buffer()), batches.offset(matrix, stride, call),
                     effect};
    };
    const Operand out = operand(product.out, &BatchAxis::out, Effect::write);
    submit(state_of(stream), "matmul",
           std::array{operand(product.a, &BatchAxis::a, Effect::read),
                      operand(product.b, &BatchAxis::b, Effect::read),
                      product.c ? operand(*product.c, &BatchAxis::c, Effect::read) : out, out,
                      Operand{&state_of(workspace.buffer()), 0, Effect::write}},
           [plan](backend::Queue& queue, Addresses addresses) { plan->enqueue(queue, addresses); });
  }
  return true;
}

}  // namespace ingot::detail
