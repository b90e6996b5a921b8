#include <cstdio>
#include <ingot/ingot.hpp>
#include <vector>

int main() {
  const ingot::Library library = ingot::Library::from_source(R"(
    #include <metal_stdlib>
    kernel void magnitude(device float* x, uint i [[thread_position_in_grid]]) {
      x[i] = metal::abs(x[i]);
    })");
  for (const ingot::Device& device : ingot::Device::all()) {
    const ingot::Stream stream = device.new_stream();
    const auto [result] = library.function("magnitude")
                              .dispatch_aliasing<1>(stream, {ingot::array<float>(stream, {-3, 7})},
                                                    ingot::AliasingDispatch({0}).grid({2}));
    if (stream.read<float>(result) != std::vector<float>{3, 7}) {
      std::fprintf(stderr, "wrong result on %s\n", device.name().c_str());
      return 1;
    }
  }
  return 0;
}
