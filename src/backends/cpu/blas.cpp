#include "backends/cpu/blas.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>

#include "backends/cpu/executor.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/pool.hpp"
#include "backends/cpu/queue.hpp"
#include "backends/exit_gate.hpp"
#include "support/arithmetic.hpp"
#include "support/host_cpu.hpp"
#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::backend::cpu {
namespace {

// From cblas.h.
constexpr int kRowMajor = 101;
constexpr int kNotTransposed = 111;
constexpr int kTransposed = 112;
enum class Threading : int { none = 0, own_pool = 1, openmp = 2 };

/// Fewer multiplications than this finish before another core could help with them.
constexpr double kLeastTaskProducts = 1 << 19;
/// A multiple of the sides of the library's register tiles.
constexpr std::uint64_t kBlockUnit = 16;

struct OpenBlas {
  void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                const float* a, int a_pitch, const float* b, int b_pitch, float beta, float* c,
                int c_pitch);
  const char* (*configuration)();
  Threading (*threading)();
  int (*pool_threads)();
  // OpenMP's limit belongs to the calling thread, so setting it disturbs nobody else.
  int (*openmp_threads)();
  void (*set_openmp_threads)(int);
};

template <class Function>
bool resolve(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  return function != nullptr;
}

std::optional<OpenBlas> load_openblas() {
  void* library = dlopen(detail::openblas_file(), RTLD_NOW | RTLD_LOCAL);
  OpenBlas blas{};
  if (library == nullptr || !resolve(library, "cblas_sgemm", blas.sgemm) ||
      !resolve(library, "openblas_get_config", blas.configuration) ||
      !resolve(library, "openblas_get_parallel", blas.threading) ||
      !resolve(library, "openblas_get_num_threads", blas.pool_threads)) {
    return std::nullopt;
  }
  if (blas.threading() == Threading::openmp &&
      !(resolve(library, "omp_get_max_threads", blas.openmp_threads) &&
        resolve(library, "omp_set_num_threads", blas.set_openmp_threads))) {
    return std::nullopt;
  }
  const auto has = [&](std::string_view option) {
    return std::string_view(blas.configuration()).find(option) != std::string_view::npos;
  };
  // A build without threads is unsafe for two streams to call unless it has locks.
  if (has("USE64BITINT") || (blas.threading() == Threading::none && !has("USE_LOCKING"))) {
    return std::nullopt;
  }
  // A pool of its own would compete with oneTBB's. And any `fork` in the process ends that pool,
  // even under a product or while it starts, after which products hang.
  if (blas.threading() == Threading::own_pool && blas.pool_threads() > 1) return std::nullopt;
  // A CPU that is newer than the library gets kernels with narrower vectors than Ingot's own.
  if ((has("Prescott") && detail::runs_here("x86-64-v3")) ||
      ((has("Haswell") || has("Zen")) && detail::runs_here("x86-64-v4"))) {
    return std::nullopt;
  }
  return blas;
}

constinit ExitGate exit_gate;

/// OpenBLAS frees its buffers when it is finalized. That comes after this library, which comes
/// after the host's static objects, so nobody is left to want the products that this stops.
[[gnu::destructor]] void stop_multiplying() { exit_gate.shut(std::chrono::seconds(60)); }

/// Otherwise the thread stops here, rather than go on with a wrong result.
void unless_exiting(const auto& call) {
  if (const ExitGate::Visit visit(exit_gate); !exit_gate.is_shut()) return call();
  while (true) pause();
}

struct Block {
  std::int64_t rows, columns;
};

/// Every block packs its share of both factors, so the fewest and squarest are best.
Block block_for(const MatmulProblem& problem, std::int64_t blocks) {
  const auto share = [](std::int64_t length, std::int64_t parts) {
    return static_cast<std::int64_t>(
        detail::round_up(detail::divide_rounding_up<std::uint64_t>(length, parts), kBlockUnit));
  };
  Block best{problem.m, problem.n};
  for (std::int64_t bands = 1; bands <= blocks; ++bands) {
    const Block block{share(problem.m, bands), share(problem.n, blocks / bands)};
    if (blocks % bands == 0 && block.rows + block.columns < best.rows + best.columns) best = block;
  }
  return best;
}

/// One call of a plan.
class Multiplication {
 public:
  Multiplication(const OpenBlas& blas, const MatmulProblem& problem,
                 std::span<const Address> addresses)
      : blas_(blas), problem_(problem) {
    std::ranges::copy(addresses.first(addresses_.size()), addresses_.begin());
  }

  void operator()() const {
    const MatmulProblem& p = problem_;
    const double products = static_cast<double>(p.batches * p.m * p.n) * static_cast<double>(p.k);
    const auto threads = static_cast<std::int64_t>(
        std::clamp<double>(products / kLeastTaskProducts, 1, thread_count()));
    if (threads == 1) {
      for (std::int64_t matrix = 0; matrix < p.batches; ++matrix)
        multiply(matrix, 0, 0, {p.m, p.n});
      return;
    }

    const Block block =
        block_for(p, p.batches >= 4 * threads ? 1 : threads / std::gcd(threads, p.batches));
    const std::int64_t bands = (p.m - 1) / block.rows + 1;
    const std::int64_t strips = (p.n - 1) / block.columns + 1;
    share_range(0, p.batches * bands * strips, 1, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t task = first; task < end; ++task) {
        multiply(task / strips / bands, task / strips % bands * block.rows,
                 task % strips * block.columns, block);
      }
    });
  }

 private:
  void multiply(std::int64_t matrix, std::int64_t row, std::int64_t column, Block block) const {
    const MatmulProblem& p = problem_;
    const auto at = [&](Address first, const MatmulProblem::Layout& layout, std::int64_t i,
                        std::int64_t j) {
      return reinterpret_cast<float*>(to_pointer(first)) + matrix * layout.batch_stride +
             (layout.transposed ? j * layout.pitch + i : i * layout.pitch + j);
    };
    const auto rows = static_cast<int>(std::min(block.rows, p.m - row));
    const auto columns = static_cast<int>(std::min(block.columns, p.n - column));
    const float* c = at(addresses_[2], p.c, row, column);
    float* out = at(addresses_[3], p.out, row, column);
    for (int i = 0; c != out && i < rows; ++i) {
      std::copy_n(c + i * p.c.pitch, columns, out + i * p.out.pitch);
    }

    unless_exiting([&] {
      const int previous = blas_.openmp_threads != nullptr ? blas_.openmp_threads() : 1;
      if (previous > 1) blas_.set_openmp_threads(1);
      blas_.sgemm(kRowMajor, p.a.transposed ? kTransposed : kNotTransposed,
                  p.b.transposed ? kTransposed : kNotTransposed, rows, columns,
                  static_cast<int>(p.k), p.alpha, at(addresses_[0], p.a, row, 0),
                  static_cast<int>(p.a.pitch), at(addresses_[1], p.b, 0, column),
                  static_cast<int>(p.b.pitch), p.beta, out, static_cast<int>(p.out.pitch));
      if (previous > 1) blas_.set_openmp_threads(previous);
    });
  }

  const OpenBlas& blas_;
  MatmulProblem problem_;
  std::array<Address, 4> addresses_{};
};

class BlasMatmul final : public Routine {
 public:
  BlasMatmul(const OpenBlas& blas, const MatmulProblem& problem) : blas_(blas), problem_(problem) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return 0; }
  void enqueue(Queue& queue, std::span<const Address> addresses) const override {
    enqueue_call(queue, Multiplication(blas_, problem_, addresses));
  }

 private:
  const OpenBlas& blas_;
  MatmulProblem problem_;
};

}  // namespace

std::shared_ptr<const Routine> plan_blas_matmul(const MatmulProblem& problem) {
  if (problem.dtype != DType::float32) return nullptr;
  const auto& [blas, generation] =
      detail::process_wide([] { return std::pair(load_openblas(), detail::fork_generation()); });
  // A thread of the parent may have been inside the library, with its locks.
  if (!blas || generation != detail::fork_generation()) return nullptr;
  return std::make_shared<BlasMatmul>(*blas, problem);
}

}  // namespace ingot::backend::cpu
