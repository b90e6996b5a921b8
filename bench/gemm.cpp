#include "gemm.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

#include "ingot/ingot.hpp"
#include "measure.hpp"
#include "shared_library.hpp"

namespace bench {
namespace {

using ingot::BFloat16;

struct GemmCase {
  const char* kernel;
  std::uint32_t size;
  std::uint32_t rows, columns, threads;  ///< Of a threadgroup.
  double least_share_of_cublas;
};

constexpr std::array kGemmCases = {GemmCase{"gemm", 4096, 128, 128, 128, 0.35},
                                   GemmCase{"matmul2d_gemm", 4096, 128, 256, 256, 0.85},
                                   GemmCase{"matmul2d_gemm", 8192, 128, 256, 256, 0.85}};

/// The factors, on the host and on the device, and one side's result.
class Product : public Runner {
 public:
  Product(const ingot::Device& gpu, std::uint32_t size)
      : size_(size),
        stream_(gpu.new_stream()),
        a_(ingot::array<BFloat16>(stream_, host_a_)),
        b_(ingot::array<BFloat16>(stream_, host_b_)),
        c_(ingot::zeros(stream_, {host_a_.size()}, ingot::DType::bfloat16)) {
    stream_.synchronize();
  }

  std::vector<std::byte> read(std::size_t /*buffer*/) override { return stream_.read_bytes(c_); }

  void verify(const char* side) {
    enqueue(1);
    wait();
    const std::vector<BFloat16> c = stream_.read<BFloat16>(c_);
    for (int sample = 0; sample < 2048; ++sample) {
      const std::size_t at = random_() % c.size();
      double sum = 0;
      for (std::size_t k = 0; k < size_; ++k) {
        sum += static_cast<double>(static_cast<float>(host_a_[at - at % size_ + k])) *
               static_cast<float>(host_b_[k * size_ + at % size_]);
      }
      const auto got = static_cast<float>(c[at]);
      if (!(std::abs(got - sum) <= std::abs(sum) / 128 + 0.01)) {
        throw std::runtime_error(fmt::format("{} gave {} for {} at {}", side, got, sum, at));
      }
    }
  }

 protected:
  const std::uint32_t size_;

 private:
  std::vector<BFloat16> random_matrix() {
    std::vector<BFloat16> values(std::size_t{size_} * size_);
    for (BFloat16& value : values)
      value = BFloat16(std::uniform_real_distribution(-1.F, 1.F)(random_));
    return values;
  }

  std::mt19937 random_{std::random_device()()};
  std::vector<BFloat16> host_a_ = random_matrix();
  std::vector<BFloat16> host_b_ = random_matrix();

 protected:
  ingot::Stream stream_;
  ingot::Array a_, b_, c_;
};

class MetalProduct final : public Product {
 public:
  MetalProduct(const ingot::Device& gpu, const std::filesystem::path& data, const GemmCase& subject)
      : Product(gpu, subject.size),
        plan_(ingot::Library::from_file(data / "gemm.metal")
                  .function(subject.kernel)
                  .prepare(gpu, ingot::Dispatch(ingot::Threadgroups(size_ / subject.columns,
                                                                    size_ / subject.rows),
                                                subject.threads)
                                    .buffer(0, a_)
                                    .buffer(1, b_)
                                    .buffer(2, c_)
                                    .value(3, size_))) {}

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) plan_.dispatch(stream_);
  }
  void wait() override { stream_.synchronize(); }

 private:
  ingot::PreparedDispatch plan_;
};

/// Runs on Ingot's own CUDA stream. The declarations follow cublas_api.h.
class CublasProduct final : public Product {
 public:
  CublasProduct(const ingot::Device& gpu, std::uint32_t size) : Product(gpu, size) {
    check(library_.find<int (*)(void**)>("cublasCreate_v2")(&handle_));
    check(library_.find<int (*)(void*, std::uintptr_t)>("cublasSetStream_v2")(
        handle_, stream_.native_handle()));
  }

  void enqueue(int launches) override {
    constexpr int kBfloat = 14;
    constexpr int kComputeFloat = 68;
    constexpr int kAnyAlgorithm = -1;
    const auto n = static_cast<int>(size_);
    const float one = 1;
    const float zero = 0;
    // cuBLAS is column-major, so B A there is A B here.
    for (int i = 0; i < launches; ++i) {
      check(gemm_(handle_, 0, 0, n, n, n, &one, b_.native_handle(), kBfloat, n, a_.native_handle(),
                  kBfloat, n, &zero, c_.native_handle(), kBfloat, n, kComputeFloat, kAnyAlgorithm));
    }
  }

  void wait() override { stream_.record_event().synchronize(); }

 private:
  using Gemm = int (*)(void*, int, int, int, int, int, const float*, std::uintptr_t, int, int,
                       std::uintptr_t, int, int, const float*, std::uintptr_t, int, int, int, int);

  static void check(int status) {
    if (status != 0) throw std::runtime_error(fmt::format("cuBLAS status {}", status));
  }

  SharedLibrary library_{"libcublas.so"};
  Gemm gemm_ = library_.find<Gemm>("cublasGemmEx");
  void* handle_ = nullptr;
};

}  // namespace

void register_gemm(const ingot::Device& gpu, const std::filesystem::path& data, Report& report) {
  Table& table = report.add_table({"gpu/gemm", gpu.description(), "cuBLAS", Ratio::speed});
  for (const GemmCase subject : kGemmCases) {
    const std::string name = fmt::format("{}_{}", subject.kernel, subject.size);
    report.add_case(
        "gpu/" + name, kRounds, [gpu, data, subject, name, &table](benchmark::State& state) {
          MetalProduct ours(gpu, data, subject);
          ours.verify("Ingot");
          std::optional<CublasProduct> theirs;
          try {
            theirs.emplace(gpu, subject.size).verify("cuBLAS");
          } catch (const Unavailable& reason) {
            fmt::print("Skipping cuBLAS: {}\n", reason.what());
          }
          table.figures.push_back(
              measure(state, Measure::kernel, Scale::gpu, ours, theirs ? &*theirs : nullptr)
                  .figure(name, subject.least_share_of_cublas));
        });
  }
}

}  // namespace bench
