#pragma once

#include <string>
#include <vector>

#include "measure.hpp"

namespace bench {

struct Targets {
  double mean_speed = 0;    ///< The least geometric mean of the kernels' speeds over the peer's.
  double lowest_speed = 0;  ///< The least for any one kernel; 0 if there is no such target.
  double dispatch_time =
      0;  ///< The most that a prepared dispatch may take, over the peer's launch.
};

struct Result {
  std::string name;
  Timing timing;
};

/// Something that Ingot spends, beside what it is compared with.
struct Cost {
  std::string name;
  const char* unit;
  double spent;
  double reference;  ///< 0 if there is none on this machine.
  double limit;      ///< The most that their ratio may be.
};

/// What was measured on one device.
struct Summary {
  std::string title;
  std::string peer;
  Targets targets;
  std::vector<Result> kernels = {};
  std::vector<Result> dispatches = {};
  std::string subject_of_costs = "compiling, up to the end of the first launch";
  std::vector<Cost> costs = {};
  std::vector<std::string> failures = {};
};

/// Prints nothing if nothing was measured.
void print(const Summary& summary);

}  // namespace bench
