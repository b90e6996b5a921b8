#include "module.hpp"

#include <ingot/version.hpp>
#include <string>

#include "casters.hpp"

NB_MODULE(_core, module) {
  using namespace ingot::python;
  // The implicit streams last as long as the process, on purpose.
  nanobind::set_leak_warnings(false);
  module.doc() = "The bindings of the C++ API. Import these names from `ingot`.";
  module.attr("__version__") = std::string(ingot::version()).c_str();
  import_numpy();
  bind_errors(module);
  bind_devices(module);
  bind_interpreter(module);
  bind_handles(module);
  bind_arrays(module);
  bind_textures(module);
  bind_dispatch(module);
  bind_libraries(module);
  bind_body_kernels(module);
  bind_metal_kernels(module);
  bind_shaders(module);
  bind_elementwise(module);
  bind_operations(module);
  bind_inference(module);
  bind_graphs(module);
  bind_tensor_files(module);
  bind_ndarrays(module);
}
