// What compiling costs, from source text to the end of a first launch.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "report.hpp"
#include "runner.hpp"

namespace bench {

constexpr int kCompileRounds = 7;

struct CompileContext {
  Scale scale;
  Platform& ingot;
  Platform* peer;  ///< May be null.
};

/// Each runs one round per iteration of `state`, or one in all if that is null.
struct CompileCase {
  const char* name;
  std::vector<Figure> (*run)(benchmark::State* state, const CompileContext& context);
};

extern const std::array<CompileCase, 3> kCompileCases;

/// A child's peak memory counts its parent's, so a fresh copy of this program starts the compiler.
constexpr std::string_view kCompilerMemoryFlag = "--compiler-memory";
void print_compiler_memory(const std::string& target);

}  // namespace bench
