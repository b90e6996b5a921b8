#pragma once

#include <string>
#include <vector>

#include "compiler/registry.hpp"

namespace ingot::compiler {

using Pipeline = std::vector<const Pass*>;

/// The passes that take a kernel from the front end to the code generator, but for those that the
/// target switches off. Throws `Failure` if one of them is unknown or cannot be left out.
Pipeline pipeline_for(const protocol::Target& target, const protocol::Insight& insight = {});

/// Appends the IR after each pass to the file that `INGOT_DUMP_IR` names. Throws `Failure`.
void run_pipeline(const Pipeline& pipeline, Compilation& compilation);

/// A checked kernel takes and refuses the same launches as the unchecked one. So this compiles a
/// copy without checks, as far as it takes to see which arguments, constants and threadgroup
/// variables count.
void describe_unchecked_kernel(Compilation& checked);

/// Completes the program of a kernel that has been through its target's pipeline.
void generate_code(Compilation& compilation);

/// Joins the IR of kernels that have been through their pipeline into one module, and prints it.
std::string make_listing(const protocol::Request& request, llvm::LLVMContext& context);

}  // namespace ingot::compiler
