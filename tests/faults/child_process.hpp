#pragma once

#include <functional>

namespace ingot::test {

/// Runs the current test afresh in a new process, where it calls `body` and then `exit`. Expects
/// that process to meet its expectations, write nothing to standard error, and neither crash nor
/// hang.
void in_child_process(const std::function<void()>& body);

}  // namespace ingot::test
