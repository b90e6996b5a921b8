#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot::detail {

/// Differs between CPUs that cannot run each other's native code, as in a shared home directory.
const std::string& host_cpu_identity();

struct PortableCpu {
  std::string name;  ///< As LLVM spells it.
  bool runs_here = false;
  bool common = false;  ///< Most machines in use run it.
};

/// The levels of this machine's instruction set, oldest first.
const std::vector<PortableCpu>& portable_cpus();
bool runs_here(std::string_view level);

/// Whether one instruction multiplies pairs of bfloats and adds them to floats.
bool has_pair_products();

/// Whether it has Intel's AMX, for bfloats.
bool has_matrix_unit();
/// Comes before any use of that unit, and returns false if the system refuses. It is put off until
/// then, since the whole process needs larger signal stacks afterwards.
bool enable_matrix_unit();

}  // namespace ingot::detail
