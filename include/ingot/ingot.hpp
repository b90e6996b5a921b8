// Ingot runs Metal compute kernels on CPUs and GPUs. This header includes the whole API.
#pragma once

// IWYU pragma: begin_exports
#include "ingot/aliasing.hpp"
#include "ingot/array.hpp"
#include "ingot/body_kernel.hpp"
#include "ingot/buffer.hpp"
#include "ingot/device.hpp"
#include "ingot/dispatch.hpp"
#include "ingot/dtype.hpp"
#include "ingot/error.hpp"
#include "ingot/function.hpp"
#include "ingot/function_constants.hpp"
#include "ingot/geometry.hpp"
#include "ingot/library.hpp"
#include "ingot/list.hpp"
#include "ingot/ops/creation.hpp"
#include "ingot/ops/elementwise.hpp"
#include "ingot/ops/joining.hpp"
#include "ingot/ops/views.hpp"
#include "ingot/precompile.hpp"
#include "ingot/reflection.hpp"
#include "ingot/scalar.hpp"
#include "ingot/shape.hpp"
#include "ingot/stream.hpp"
#include "ingot/tensor_file.hpp"
#include "ingot/version.hpp"
// IWYU pragma: end_exports
