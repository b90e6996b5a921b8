#include "backends/cuda/cublas.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <utility>

#include "backends/cuda/queue.hpp"
#include "backends/cuda/vendor_libraries.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cuda {
namespace {

// The part of cublasLt.h that is used here. Versions 12 and 13 agree on it.

using Handle = struct OpaqueHandle*;
using Descriptor = struct OpaqueDescriptor*;  ///< Of a layout, an operation or preferences.
using Algorithm = std::array<std::uint64_t, 8>;

enum class Status : int { success = 0, out_of_memory = 3 };
enum class DataType : int { float32 = 0, float16 = 2, bfloat16 = 14 };
enum class ComputeType : int { float32 = 68 };
enum class LayoutKey : int { batch_count = 5, batch_stride = 6 };
enum class OperationKey : int { transpose_a = 3, transpose_b = 4 };
enum class PreferenceKey : int {
  workspace_bytes = 1,
  reduction_schemes = 3,
  alignment_a = 5,
  alignment_b = 6,
  alignment_c = 7,
  alignment_d = 8,
};

/// The other schemes for splitting a sum round its parts to the result's type.
constexpr std::uint32_t kReduceInComputeType = 2;
/// What NVIDIA recommends from Hopper on. A plan takes only what its algorithm needs.
constexpr std::uint64_t kMostWorkspaceBytes = std::uint64_t{32} << 20;

struct Heuristic {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  Status status;
  float waves;
  std::array<int, 4> reserved;
};

#define INGOT_CUBLAS_SYMBOLS(X)                                                                    \
  X(create, cublasLtCreate, Handle*)                                                               \
  X(create_layout, cublasLtMatrixLayoutCreate, Descriptor*, DataType, std::uint64_t,               \
    std::uint64_t, std::int64_t)                                                                   \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, Descriptor, LayoutKey, const void*, std::size_t) \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, Descriptor)                                       \
  X(create_operation, cublasLtMatmulDescCreate, Descriptor*, ComputeType, DataType)                \
  X(set_operation, cublasLtMatmulDescSetAttribute, Descriptor, OperationKey, const void*,          \
    std::size_t)                                                                                   \
  X(destroy_operation, cublasLtMatmulDescDestroy, Descriptor)                                      \
  X(create_preferences, cublasLtMatmulPreferenceCreate, Descriptor*)                               \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute, Descriptor, PreferenceKey, const void*,  \
    std::size_t)                                                                                   \
  X(destroy_preferences, cublasLtMatmulPreferenceDestroy, Descriptor)                              \
  X(choose, cublasLtMatmulAlgoGetHeuristic, Handle, Descriptor, Descriptor, Descriptor,            \
    Descriptor, Descriptor, Descriptor, int, Heuristic*, int*)                                     \
  X(multiply, cublasLtMatmul, Handle, Descriptor, const float*, Address, Descriptor, Address,      \
    Descriptor, const float*, Address, Descriptor, Address, Descriptor, const Algorithm*, Address, \
    std::size_t, std::uintptr_t)

}  // namespace

struct CublasSession {
#define INGOT_DECLARE(name, symbol, ...) Status (*name)(__VA_ARGS__);
  INGOT_CUBLAS_SYMBOLS(INGOT_DECLARE)
#undef INGOT_DECLARE
  Context context;
  Handle handle;
};

namespace {

using OwnedDescriptor = std::unique_ptr<OpaqueDescriptor, Status (*)(Descriptor)>;

void check(Status status, std::string_view action) {
  if (status == Status::success) return;
  check_no_kernel_faulted(action);
  detail::fail(
      status == Status::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::device_failure,
      "cannot {} on the GPU: cuBLASLt's status is {}", action, static_cast<int>(status));
}

OwnedDescriptor create(auto construct, Status (*destroy)(Descriptor), auto... arguments) {
  Descriptor descriptor = nullptr;
  check(construct(&descriptor, arguments...), "describe a matrix product");
  return {descriptor, destroy};
}

template <class Value>
void set(auto setter, const OwnedDescriptor& descriptor, auto key, Value value) {
  check(setter(descriptor.get(), key, &value, sizeof value), "describe a matrix product");
}

/// A version that is newer than the driver loads, and then fails to make a handle.
std::shared_ptr<const CublasSession> open_session(Context context) {
  for (const char* file : {"libcublasLt.so.13", "libcublasLt.so.12"}) {
    void* library = open_vendor_library(file);
    if (library == nullptr) continue;
    CublasSession session{};
    session.context = context;
    bool whole = true;
#define INGOT_RESOLVE(name, symbol, ...)                                            \
  session.name = reinterpret_cast<decltype(session.name)>(dlsym(library, #symbol)); \
  whole = whole && session.name != nullptr;
    INGOT_CUBLAS_SYMBOLS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
    if (whole && session.create(&session.handle) == Status::success) {
      return std::make_shared<const CublasSession>(session);
    }
  }
  return nullptr;
}

DataType data_type(DType dtype) {
  if (dtype == DType::float32) return DataType::float32;
  return dtype == DType::float16 ? DataType::float16 : DataType::bfloat16;
}

/// The library reads columns where we write rows, and so is asked for the transposed product: its
/// first factor is our second.
class Multiplication final : public Routine {
 public:
  Multiplication(const CublasSession& library, const MatmulProblem& problem)
      : library_(library),
        problem_(problem),
        operation_(create(library.create_operation, library.destroy_operation, ComputeType::float32,
                          DataType::float32)),
        a_(layout(problem.a, problem.m, problem.k)),
        b_(layout(problem.b, problem.k, problem.n)),
        c_(layout(problem.c, problem.m, problem.n)),
        out_(layout(problem.out, problem.m, problem.n)) {
    set<int>(library.set_operation, operation_, OperationKey::transpose_a, problem.b.transposed);
    set<int>(library.set_operation, operation_, OperationKey::transpose_b, problem.a.transposed);
  }

  bool choose_algorithm() {
    const OwnedDescriptor wanted =
        create(library_.create_preferences, library_.destroy_preferences);
    const auto prefer = [&](PreferenceKey key, auto value) {
      set(library_.set_preference, wanted, key, value);
    };
    prefer(PreferenceKey::workspace_bytes, kMostWorkspaceBytes);
    prefer(PreferenceKey::reduction_schemes, kReduceInComputeType);
    prefer(PreferenceKey::alignment_a, problem_.b.alignment);
    prefer(PreferenceKey::alignment_b, problem_.a.alignment);
    prefer(PreferenceKey::alignment_c, problem_.c.alignment);
    prefer(PreferenceKey::alignment_d, problem_.out.alignment);
    int found = 0;
    return library_.choose(library_.handle, operation_.get(), b_.get(), a_.get(), c_.get(),
                           out_.get(), wanted.get(), 1, &choice_, &found) == Status::success &&
           found == 1 && choice_.status == Status::success;
  }

  [[nodiscard]] std::size_t workspace_bytes() const override { return choice_.workspace_bytes; }

  void enqueue(Queue& queue, std::span<const Address> addresses) const override {
    const ContextScope scope(library_.context);
    const VendorCall call;
    const Address workspace = workspace_bytes() == 0 ? 0 : addresses.back();
    check(library_.multiply(library_.handle, operation_.get(), &problem_.alpha, addresses[1],
                            b_.get(), addresses[0], a_.get(), &problem_.beta, addresses[2],
                            c_.get(), addresses[3], out_.get(), &choice_.algorithm, workspace,
                            workspace_bytes(),
                            reinterpret_cast<std::uintptr_t>(stream_for_work(queue))),
          "multiply matrices");
  }

 private:
  [[nodiscard]] OwnedDescriptor layout(const MatmulProblem::Layout& matrix, std::int64_t rows,
                                       std::int64_t columns) const {
    if (!matrix.transposed) std::swap(rows, columns);
    OwnedDescriptor result = create(library_.create_layout, library_.destroy_layout,
                                    data_type(problem_.dtype), rows, columns, matrix.pitch);
    set(library_.set_layout, result, LayoutKey::batch_count, static_cast<int>(problem_.batches));
    set(library_.set_layout, result, LayoutKey::batch_stride, matrix.batch_stride);
    return result;
  }

  const CublasSession& library_;
  MatmulProblem problem_;
  OwnedDescriptor operation_, a_, b_, c_, out_;
  Heuristic choice_{};
};

}  // namespace

std::shared_ptr<const Routine> Cublas::plan(Context context, const MatmulProblem& problem) {
  const RelaxedScope scope(context);
  const VendorCall call;
  const auto& session = session_.get([&] { return open_session(context); });
  if (!session) return nullptr;
  auto multiplication = std::make_shared<Multiplication>(*session, problem);
  return multiplication->choose_algorithm() ? multiplication : nullptr;
}

}  // namespace ingot::backend::cuda
