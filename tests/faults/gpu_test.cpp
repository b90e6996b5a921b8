// A kernel faults on a GPU, and a host uses CUDA itself.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "faults/child_process.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

std::vector<std::string> gpu_names() {
  std::vector<std::string> names = device_names();
  std::erase(names, "cpu");
  return names;
}

using Gpus = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Gpus, ::testing::ValuesIn(gpu_names()), device_suffix);

/// Calls a function of NVIDIA's driver, and returns its error code.
template <class... Arguments>
int call_driver(const char* symbol, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, symbol))(arguments...);
}

/// Allocates, loads, launches, records a graph, multiplies, polls, waits and frees.
void use_everything(const Device& device) {
  const Stream stream = device.new_stream();
  const auto square = compile<1, 1>(
      stream, [](const Stream& s, const Array& in) { return matmul(s, add(s, in, in), in); });
  const Array x = array<float>(stream, std::vector<float>(512 * 512, 1), {512, 512});
  for (int call = 0; call < 4; ++call) {
    const Array y = square(stream, {x})[0];
    static_cast<void>(stream.record_event().is_complete());
    EXPECT_THAT(device.new_stream().read<float>(y), Each(1024));
  }
  device.clear_cache();
}

TEST_P(Gpus, AFaultFailsEveryLaterCallAndSparesTheCpu) {
  in_child_process([&] {
    const Library library = load(R"(
      kernel void innocent(device uint* y) { y[0] = 1; }
      kernel void stray(device uint* y) {
        uint state = y[0];
        for (uint i = 0; i < 30000000; ++i) state = (state ^ (state >> 7)) * 1664525u;
        // Nothing guards an address that is no argument's.
        *(device uint*)((1ul << 40) + 4ul * state) = 1;
      })");
    const Stream host = Device::cpu().new_stream();
    const Stream other = device().new_stream();
    const Array on_host = array<std::uint32_t>(host, {7});
    const Array y = copy(other, on_host);
    const Array z = zeros(stream(), {1}, DType::uint32);
    const auto launch = [&](std::string_view name) {
      static std::vector<Function> kept;
      kept.push_back(library.function(name));
      kept.back().dispatch(stream(), Dispatch(Threads(1), 1).buffer(0, z));
    };
    const auto twice =
        compile<1, 1>(stream(), [](const Stream& s, const Array& in) { return add(s, in, in); });
    for (int call = 0; call < 4; ++call) twice(stream(), {z});
    const Array square = zeros(stream(), {512, 512}, DType::float32);
    matmul(stream(), square, square);
    launch("innocent");
    stream().synchronize();

    launch("stray");
    const Event after = stream().record_event();
    host.wait(after);
    const auto expect_fault = [](const std::function<void()>& action) {
      EXPECT_REFUSED(device_failure, "(CUDA_ERROR_ILLEGAL_ADDRESS). Last launched: 'stray'. ",
                     action());
    };
    expect_fault([&] { host.synchronize(); });
    expect_fault([&] { stream().synchronize(); });
    expect_fault([&] { other.synchronize(); });
    expect_fault([&] { after.synchronize(); });
    expect_fault([&] { static_cast<void>(after.is_complete()); });
    expect_fault([&] { host.wait(after); });
    expect_fault([&] { static_cast<void>(other.read<std::uint32_t>(y)); });
    expect_fault([&] { static_cast<void>(device().new_stream()); });
    expect_fault([&] { static_cast<void>(Buffer(device(), 123456)); });
    expect_fault([&] { launch("innocent"); });
    expect_fault([&] { twice(stream(), {z}); });
    expect_fault([&] { matmul(stream(), square, square); });
    expect_fault([&] { zeros(other, {1}, DType::uint32); });
    expect_fault([&] { static_cast<void>(host.read<std::uint32_t>(copy(host, z))); });

    device().clear_cache();
    Device::cpu().clear_cache();
    // The failed GPU was the last to read this array.
    host.fill(on_host.buffer(), std::byte{0});
    EXPECT_THAT(host.read<std::uint32_t>(on_host), ElementsAre(0));
    library.function("innocent").dispatch(host, Dispatch(Threads(1), 1).buffer(0, on_host));
    EXPECT_THAT(host.read<std::uint32_t>(on_host), ElementsAre(1));
  });
}

TEST_P(Gpus, AHostsOwnContextStaysCurrent) {
  void* own = nullptr;
  ASSERT_EQ(call_driver("cuCtxCreate_v2", &own, 0U, device().index()), 0);
  use_everything(device());
  void* current = nullptr;
  call_driver("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, own);
  EXPECT_EQ(call_driver("cuCtxDestroy_v2", own), 0);
  std::jthread([&] { use_everything(device()); });
}

TEST_P(Gpus, AHostMayRecordAGraphOfItsOwnMeanwhile) {
  constexpr unsigned kNonBlocking = 1;
  constexpr int kGlobalMode = 0;
  void* own = nullptr;
  ASSERT_EQ(call_driver("cuStreamCreate", &own, kNonBlocking), 0);
  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", own, kGlobalMode), 0);
  EXPECT_NO_THROW(use_everything(device()));
  void* graph = nullptr;
  EXPECT_EQ(call_driver("cuStreamEndCapture", own, &graph), 0);
  call_driver("cuGraphDestroy", graph);
  call_driver("cuStreamDestroy_v2", own);
}

TEST_P(Gpus, AForkedChildIsRefused) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(is_refused(ErrorKind::device_failure, "fork", [&] { stream().synchronize(); }) ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  stream().synchronize();
}

}  // namespace
}  // namespace ingot::test
