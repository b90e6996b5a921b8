// Each part of the module, in an order that defines a class before the signatures that name it.
#pragma once

#include <nanobind/nanobind.h>

namespace ingot::python {

class PyArray;

void bind_errors(nanobind::module_& module);
void bind_devices(nanobind::module_& module);
void bind_interpreter(nanobind::module_& module);
void bind_handles(nanobind::module_& module);
void bind_arrays(nanobind::module_& module);
void bind_operators(nanobind::class_<PyArray>& array);
void bind_textures(nanobind::module_& module);
void bind_dlpack(nanobind::module_& module, nanobind::class_<PyArray>& array);
void bind_dispatch(nanobind::module_& module);
void bind_libraries(nanobind::module_& module);
void bind_body_kernels(nanobind::module_& module);
void bind_metal_kernels(nanobind::module_& module);
void bind_shaders(nanobind::module_& module);
void bind_elementwise(nanobind::module_& module);
void bind_operations(nanobind::module_& module);
void bind_inference(nanobind::module_& module);
void bind_graphs(nanobind::module_& module);
void bind_tensor_files(nanobind::module_& module);
void bind_ndarrays(nanobind::module_& module);

}  // namespace ingot::python
