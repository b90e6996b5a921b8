#include "report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

/// With a target of zero there is nothing to divide by, and the figure stands for itself.
std::optional<double> ratio_of(const Table& table, const Figure& figure) {
  if (figure.target == 0) return figure.ingot;
  if (!figure.reference) return std::nullopt;
  return table.ratio == Ratio::speed ? *figure.reference / figure.ingot
                                     : figure.ingot / *figure.reference;
}

std::optional<double> mean_ratio(const Table& table) {
  double logarithms = 0;
  for (const Figure& figure : table.figures) {
    const std::optional<double> ratio = ratio_of(table, figure);
    if (!ratio) return std::nullopt;
    logarithms += std::log(*ratio);
  }
  return std::exp(logarithms / static_cast<double>(table.figures.size()));
}

bool meets(const Table& table, double ratio, double target) {
  return table.ratio == Ratio::speed ? ratio >= target : ratio <= target;
}

std::string verdict(const Table& table, std::optional<double> ratio, std::optional<double> target) {
  if (!ratio) return "";
  if (!target) return fmt::format("{:9.3f}x", *ratio);
  return fmt::format("{:9.3f}x  at {} {}x: {}", *ratio,
                     table.ratio == Ratio::speed ? "least" : "most", *target,
                     meets(table, *ratio, *target) ? "met" : "MISSED");
}

Json verdict_json(const Table& table, std::optional<double> ratio, std::optional<double> target) {
  Json json = Json::object();
  if (ratio) json["ratio"] = *ratio;
  if (target) json["target"] = *target;
  if (ratio && target) json["met"] = meets(table, *ratio, *target);
  return json;
}

Json to_json(const Table& table) {
  Json json = {{"id", table.id},
               {"hardware", table.hardware},
               {"reference", table.reference},
               {"ratio_is", table.ratio == Ratio::speed ? "speed" : "cost"}};
  for (const Figure& figure : table.figures) {
    Json row = {{"name", figure.name}, {"unit", figure.unit}, {"ingot", figure.ingot}};
    if (figure.reference) row["reference"] = *figure.reference;
    row.update(verdict_json(table, ratio_of(table, figure), figure.target));
    json["figures"].push_back(row);
  }
  if (table.mean_target) json["mean"] = verdict_json(table, mean_ratio(table), table.mean_target);
  return json;
}

}  // namespace

bool Report::attempt(const std::string& name, const std::function<void()>& action) try {
  action();
  return true;
} catch (const std::exception& failure) {
  failures_.push_back(fmt::format("{}: {}", name, failure.what()));
  return false;
}

void Report::add_case(const std::string& name, int rounds,
                      std::function<void(benchmark::State&)> run) {
  const auto guarded = [this, name, run = std::move(run)](benchmark::State& state) {
    if (!attempt(name, [&] { run(state); })) state.SkipWithError("see the summary");
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(rounds)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void Report::print() const {
  for (const Table& table : tables_) {
    if (table.figures.empty()) continue;
    fmt::print("\n{} on {}, beside {}\n  {:42}{:>12}{:>12}{:>10}\n", table.id, table.hardware,
               table.reference, "", "Ingot", "reference",
               table.ratio == Ratio::speed ? "speed" : "cost");
    for (const Figure& figure : table.figures) {
      fmt::print("  {:37}{:>5}{:12.2f}{:>12}{}\n", figure.name, figure.unit, figure.ingot,
                 figure.reference ? fmt::format("{:.2f}", *figure.reference) : "-",
                 verdict(table, ratio_of(table, figure), figure.target));
    }
    if (table.mean_target && mean_ratio(table)) {
      fmt::print("  {:66}{}\n", fmt::format("geometric mean of {}", table.figures.size()),
                 verdict(table, mean_ratio(table), table.mean_target));
    }
  }
  for (const std::string& failure : failures_) fmt::print("FAILED {}\n", failure);
}

void Report::write_json(const std::filesystem::path& file) const {
  Json json = {{"tables", Json::array()}, {"failures", failures_}};
  for (const Table& table : tables_) {
    if (!table.figures.empty()) json["tables"].push_back(to_json(table));
  }
  if (!(std::ofstream(file) << json.dump(2) << '\n' << std::flush)) {
    throw std::runtime_error("cannot write " + file.string());
  }
}

}  // namespace bench
