#include "support/device_test.hpp"

#include <cstdlib>

namespace ingot::test {

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const DeviceStatus& status : list_devices()) names.push_back(status.name);
  return names;
}

std::string device_suffix(const ::testing::TestParamInfo<std::string>& info) {
  std::string suffix = info.param;
  std::erase(suffix, ':');
  return suffix;
}

Library load(std::string_view source, const LibraryOptions& options) {
  return Library::from_source(
      "#include <metal_stdlib>\nusing namespace metal;\n#line 1\n" + std::string(source), options);
}

std::string ptx_of(std::string_view source, const std::string& target) {
  const std::vector<std::byte> bytes = precompile(load(source), {.targets = {target}}).bytes;
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void DeviceTest::SetUp() {
  for (const DeviceStatus& status : list_devices()) {
    if (status.name != GetParam() || status.available) continue;
    const char* required = std::getenv("INGOT_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") FAIL() << status.reason;
    GTEST_SKIP() << status.reason;
  }
  stream_ = Device::from_name(GetParam()).new_stream();
}

Array DeviceTest::launch(const Library& library, const RunOptions& options, List<Array> inputs,
                         DType output) const {
  const auto [x, y, z] = options.threads;
  const auto threads = static_cast<std::size_t>(x * y * z);
  Array result = zeros(stream(), {options.outputs.value_or(threads)}, output);
  Dispatch dispatch(Threads(options.threads), options.threadgroup);
  std::uint32_t index = 0;
  for (const Array& input : inputs) dispatch.buffer(index++, input);
  dispatch.buffer(index, result);
  library.function(options.kernel, options.constants).dispatch(stream(), dispatch);
  return result;
}

Array DeviceTest::launch(std::string_view source, const RunOptions& options, List<Array> inputs,
                         DType output) const {
  return launch(load(source, {.math = options.math}), options, inputs, output);
}

}  // namespace ingot::test
