// The steps of the sanitizer's passes, in their order.
#pragma once

#include "compiler/compilation.hpp"
#include "compiler/sanitize/sites.hpp"
#include "compiler/sanitize/variables.hpp"

namespace ingot::compiler {

/// Turns the failing side of each guard into a call of the sanitizer.
void report_subscripts(llvm::Function& function, Variables& variables, Sites& sites);

/// Turns copies, fills and accesses of whole structs into single loads and stores of integer
/// vectors, so that each is judged, and refused, as one.
void unify_copies(llvm::Function& function, Variables& variables);

/// The addresses of the accesses that could race if they were to threadgroup memory.
llvm::DenseSet<const llvm::Use*> find_contested(llvm::Function& function, Variables& variables);

/// Gives each access its check.
void check_accesses(llvm::ArrayRef<llvm::Function*> functions, Variables& variables, Sites& sites);

/// Gives a site to each hazard that the standard library reports.
void report_hazards(llvm::Function& function, Sites& sites);
/// Follows `check_ordering`, since its tests order nothing.
void test_for_all_lanes(llvm::Function& function, Sites& sites);
/// Compares each 32-bit offset with what it would be in 64 bits.
void report_wrapped_offsets(llvm::Function& function, Sites& sites);

/// Keeps LLVM from deleting a loop that cannot end.
void allow_endless_loops(llvm::Function& function);
/// Takes the optimized kernel. A thread that finds itself in such a loop reports it, and returns.
/// `is_steady` says whether a checked access gives the same whenever it has the same address.
void end_endless_loops(llvm::Function& function, Sites& sites,
                       llvm::function_ref<bool(const llvm::CallInst&)> is_steady);

/// Takes Clang's output, and gives each local without an initializer a call of `unset` for one.
void mark_unset_locals(const KernelModule& kernel, llvm::Function& function);
/// Takes the optimized kernel, in which few of those calls are left. Computes the `protocol::Mark`
/// of each value that may have one, and tests it where the value is used.
void follow_marks(Compilation& compilation, protocol::Checks& checks, Sites& sites);
/// On the declaration of an `unset`: its variable.
inline constexpr llvm::StringLiteral kUnsetVariable = "ingot.variable";

/// Tells the sanitizer of everything that orders threads.
void check_ordering(llvm::Function& function, Sites& sites);

/// Takes the optimized kernel, in which it shows what a copy was made for.
void note_used_words(llvm::Function& function, Sites& sites);

/// Marks a load that `unify_copies` made. The second is for a piece of a long copy, and its store.
inline constexpr llvm::StringLiteral kWholeCopy = "ingot.copy";
inline constexpr llvm::StringLiteral kPieceOfCopy = "ingot.piece";

/// Gives a site to each of the standard library's reports of an index outside a texture or a
/// tensor.
void report_bad_indices(llvm::Function& function, Variables& variables, Sites& sites);

}  // namespace ingot::compiler
