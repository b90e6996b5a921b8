// The passes that decide which calls stay calls, in their order. After them every call is direct,
// no recursion is deeper than its limit, and no global variable is written.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Inlines the functions that are small once their own calls are inlined, which is most of the
/// standard library and of any template. `noinline` is obeyed.
void inline_small_calls(Compilation& compilation);

/// Computes what it can of the initializers of program-scope variables, and runs the rest at the
/// kernel's start.
void evaluate_initializers(Compilation& compilation);
/// The second half of that.
void call_initializers(llvm::Function& kernel);

/// Makes each function's address a small number, and a call through a pointer a choice among the
/// functions of its type. Lanes that choose differently then part as at any other branch, and a
/// pointer that names no such function calls nothing.
///
///     %y = call float %f(float %x)    becomes    if (f == 16) y = square(x);
///                                                else if (f == 32) y = cube(x);
void lower_function_pointers(Compilation& compilation);

/// Only an initializer or the entry point writes a program-scope variable. So each thread gets its
/// own, which a function that uses it takes as a parameter.
void localize_globals(KernelModule& kernel);

/// Removes a recursion that goes one level deep at most, as in `x < 0 ? -f(-x) : g(x)`, by inlining
/// the function into itself.
void peel_recursion(Compilation& compilation);

/// Inlines all other calls, as far as a budget allows. Inlining lets private arrays live in
/// registers, and both back ends see a thread's whole control flow, so most kernels end up as one
/// function. In one that would grow too large, the functions whose copies add the most stay calls.
void inline_large_calls(Compilation& compilation);

/// Inlines the standard library's functions for textures wherever their first argument, a pixel
/// format or a sampler's mode, has turned out to be constant. Only the code for that is copied. The
/// other calls stay, so that a kernel has one copy of the code for every format.
void specialize_calls(Compilation& compilation);
bool awaits_specialization(const llvm::Function& function);

/// Counts the depth of each recursion. A call past the limit is left out and gives zero, and the
/// host is told, so that the launch fails.
void limit_recursion(Compilation& compilation);

/// Makes one function of those that call each other. NVIDIA's linker follows every path through the
/// calls, and with a choice at each level of an unrolled recursion it would never finish.
void merge_mutual_recursion(Compilation& compilation);

/// Copies recursive functions once for each level. A GPU's stack is sized from a call graph without
/// cycles, and the sanitizer keeps one instance of each local.
void unroll_recursion(Compilation& compilation);

/// The passes that run on a function before it is inlined. They leave accesses in their order, and
/// in checked code they leave faults in place.
void clean_up_functions(Compilation& compilation);

/// Has each function copy the structs that it takes by value, so that all parameters are plain.
void copy_by_value_parameters(llvm::Module& module);

}  // namespace ingot::compiler
