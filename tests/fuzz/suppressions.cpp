// The input is a file of suppressions, whose patterns are then matched against a finding.
#include "sanitizer/suppressions.hpp"

#include "fuzz/input.hpp"

void ingot::fuzz::test(std::string_view input) try {
  Finding finding;
  finding.kind = FindingKind::data_race;
  finding.kernel = "sum";
  finding.access.stack = {{"add<float>", "/kernels/sum.metal", 12, 3, "y[i] += x;"}};
  static_cast<void>(sanitizer::Suppressions(input, "input").cover(finding));
} catch (const Error& error) {
  expect(error.kind() == ErrorKind::invalid_argument || error.kind() == ErrorKind::limit_exceeded);
}
