#pragma once

#include <string_view>

#include "runner.hpp"
#include "workload.hpp"

namespace bench {

/// Makes the runner's first launch. Throws, naming `who`, unless the results are as expected.
void verify(Runner& runner, const Workload& workload, std::string_view who);

}  // namespace bench
