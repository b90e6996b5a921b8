#include "compiler/pipeline.hpp"
#include "compiler/failure.hpp"
namespace ingot::compiler {
protocol::Program compile_kernel(KernelModule&, const protocol::Target&) { internal_error("no back end"); }
}
