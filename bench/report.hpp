// The figures of one run, beside their targets.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bench {

constexpr double kMebibyte = 1 << 20;

struct Figure {
  std::string name;
  const char* unit;
  double ingot;
  std::optional<double> reference;  ///< Missing if this machine lacks the peer.
  std::optional<double> target;     ///< For the ratio.
};

enum class Ratio : std::uint8_t {
  speed,  ///< The reference over Ingot. The target is the least.
  cost,   ///< Ingot over the reference. The target is the most.
};

struct Table {
  std::string id;  ///< As `cpu/kernels`.
  std::string hardware;
  std::string reference;  ///< What Ingot stands beside.
  Ratio ratio;
  std::optional<double> mean_target = {};  ///< For the geometric mean of the ratios.
  std::vector<Figure> figures = {};
};

class Report {
 public:
  /// The result lasts as long as the report.
  Table& add_table(Table table) { return tables_.emplace_back(std::move(table)); }

  /// Registers a benchmark of that many rounds. What it throws counts as a wrong result.
  void add_case(const std::string& name, int rounds, std::function<void(benchmark::State&)> run);
  /// Runs something now, on the same terms.
  bool attempt(const std::string& name, const std::function<void()>& action);

  [[nodiscard]] bool has_failures() const { return !failures_.empty(); }
  void print() const;
  void write_json(const std::filesystem::path& file) const;

 private:
  std::deque<Table> tables_;
  std::vector<std::string> failures_;
};

}  // namespace bench
