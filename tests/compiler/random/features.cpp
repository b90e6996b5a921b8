#include "compiler/random/features.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace ingot::test::random {
namespace {

struct FeatureTraits {
  Feature feature;
  std::string_view name;
  unsigned percent;  ///< Of the kernels that have what it needs.
  std::optional<Feature> needs = {};
};

/// A feature comes after the one that it needs.
constexpr auto kFeatureTraits = std::to_array<FeatureTraits>({
    {Feature::group_builtins, "group_builtins", 75},
    {Feature::simd_calls, "simd_calls", 55, Feature::group_builtins},
    {Feature::shared_arrays, "shared_arrays", 50, Feature::group_builtins},
    {Feature::tiles, "tiles", 20, Feature::simd_calls},
    {Feature::early_returns, "early_returns", 45},
    {Feature::private_arrays, "private_arrays", 45},
    {Feature::aggregates, "aggregates", 45},
    {Feature::pointers, "pointers", 35},
    {Feature::atomics, "atomics", 30},
    {Feature::hidden_uniformity, "hidden_uniformity", 35},
    {Feature::large_kernel, "large_kernel", 0},
    {Feature::floats, "floats", 25},
    {Feature::template_literals, "template_literals", 40, Feature::floats},
    {Feature::structs, "structs", 20},
    {Feature::constants, "constants", 25},
    {Feature::function_constants, "function_constants", 50, Feature::constants},
    {Feature::wide_shifts, "wide_shifts", 25},
    {Feature::zero_divisors, "zero_divisors", 20},
    {Feature::lambdas, "lambdas", 35},
    {Feature::captures, "captures", 50, Feature::lambdas},
    {Feature::lambda_arguments, "lambda_arguments", 40, Feature::lambdas},
    {Feature::calls, "calls", 40},
    {Feature::templates, "templates", 40, Feature::calls},
    {Feature::noinline, "noinline", 60, Feature::calls},
    {Feature::large_functions, "large_functions", 12, Feature::calls},
    {Feature::barriers_in_calls, "barriers_in_calls", 50, Feature::calls},
    {Feature::recursion, "recursion", 30, Feature::calls},
    {Feature::function_pointers, "function_pointers", 30, Feature::calls},
    {Feature::overlapping_arguments, "overlapping_arguments", 18},
    {Feature::stray_loads, "stray_loads", 15},
    {Feature::stray_stores, "stray_stores", 15},
    {Feature::misaligned_vectors, "misaligned_vectors", 15},
    {Feature::inactive_lanes, "inactive_lanes", 40, Feature::simd_calls},
    {Feature::lockstep, "lockstep", 22, Feature::group_builtins},
});
static_assert(kFeatureTraits.size() == static_cast<std::size_t>(Feature::count));

const FeatureTraits& traits_of(Feature feature) {
  return *std::ranges::find(kFeatureTraits, feature, &FeatureTraits::feature);
}

}  // namespace

FeatureSwitches FeatureSwitches::from_environment() {
  const auto read = [](const char* variable) {
    const char* names = std::getenv(variable);
    return parse_features(names != nullptr ? names : "");
  };
  return {read("INGOT_TEST_WITH"), read("INGOT_TEST_WITHOUT")};
}

Features choose_features(Dice& dice, std::uint64_t seed, const FeatureSwitches& switches) {
  Features wanted;
  if (seed % 100 == 0) wanted.insert(Feature::large_kernel);
  for (const Feature feature : switches.with) {
    for (std::optional next = feature; next; next = traits_of(*next).needs) wanted.insert(*next);
  }
  Features chosen;
  for (const auto& [feature, name, percent, needs] : kFeatureTraits) {
    // Every feature gets its roll, so that switching one does not change the choice of the others.
    const bool is_wanted = dice.chance(percent) || wanted.contains(feature);
    if (is_wanted && !switches.without.contains(feature) && (!needs || chosen.contains(*needs))) {
      chosen.insert(feature);
    }
  }
  // A tile product needs every lane.
  if (chosen.contains(Feature::tiles)) chosen.erase(Feature::early_returns);
  return chosen;
}

std::string feature_names(const Features& features) {
  std::string names;
  for (const Feature feature : features) {
    if (!names.empty()) names += ',';
    names += traits_of(feature).name;
  }
  return names;
}

Features parse_features(std::string_view names) {
  Features features;
  std::istringstream list{std::string(names)};
  for (std::string name; std::getline(list, name, ',');) {
    const auto* found = std::ranges::find(kFeatureTraits, name, &FeatureTraits::name);
    if (found == kFeatureTraits.end()) {
      throw std::invalid_argument("random kernels have no feature named '" + name + "'");
    }
    features.insert(found->feature);
  }
  return features;
}

}  // namespace ingot::test::random
