// What the measurements need from Ingot and from each of its peers.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "ingot/device.hpp"
#include "workload.hpp"

namespace bench {

using Seconds = std::chrono::duration<double>;

Seconds wall_time(auto action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

/// A compiled kernel with its arguments on the device. It must not outlive its platform.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual void enqueue(int launches) = 0;
  virtual void wait() = 0;
  virtual std::vector<std::byte> read(std::size_t buffer) = 0;

  /// Runs the launches to completion. A GPU times them with events instead of the host's clock.
  virtual Seconds time(int launches) {
    return wall_time([&] {
      enqueue(launches);
      wait();
    });
  }
};

class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  virtual std::unique_ptr<Runner> load(const char* kernel, const Workload& workload) = 0;
  /// As `load`, from source in the platform's own language. Throws `Unavailable` with no compiler.
  virtual std::unique_ptr<Runner> compile(const std::string& source, const char* kernel,
                                          const Workload& workload) = 0;
};

/// Why this build or this machine lacks a peer.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Which of Ingot's kinds of prepared dispatch launches the kernels.
enum class Plan : std::uint8_t {
  general,
  aliasing,
  compiled,   ///< The general kind, `kOverheadBatch` times over in a compiled function.
  sanitized,  ///< The general kind, on a stream that sanitizes.
};

/// `data` is the folder that holds the kernels. The peers throw `Unavailable`.
std::unique_ptr<Platform> open_ingot(const ingot::Device& device, Plan plan,
                                     const std::filesystem::path& data);
std::unique_ptr<Platform> open_pocl(const std::filesystem::path& data);
std::unique_ptr<Platform> open_cuda(const std::filesystem::path& data);

}  // namespace bench
