// The bounds of an address whose origin the compiler cannot see: it came out of an argument buffer,
// out of a struct that stayed in memory, or out of an integer. It may lead into any memory of the
// launch, and into no other.
#pragma once

#include "compiler/bounds/bounds.hpp"
#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Where the host puts a binding's `protocol::AddressRange`, or a threadgroup argument's length.
std::uint32_t bounds_field(protocol::Program& program, unsigned binding);

/// The storage that holds an address, or `no_memory`. The last two are what the primitives of those
/// names give, and are needed only once primitives have been lowered.
Bounds look_up_bounds(llvm::IRBuilderBase& builder, llvm::Value* address, bool for_writing,
                      llvm::Value* argument_block = nullptr, llvm::Value* scratch_memory = nullptr);

bool needs_lookups(const llvm::Module& module);

/// Has the host pass the bounds of every buffer, and a table of those that it was told of by `use`.
void prepare_lookups(Compilation& compilation);

/// Gives the lookup its body, if anything calls it. `own_memory` returns the bounds of the private
/// or threadgroup memory that an address may be in, given the address and the scratch memory.
void define_lookup(
    Compilation& compilation,
    llvm::function_ref<Bounds(llvm::IRBuilderBase&, llvm::Value*, llvm::Value*)> own_memory);

}  // namespace ingot::compiler
