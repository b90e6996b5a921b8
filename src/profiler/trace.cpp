#include "profiler/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <vector>

#include "support/fail.hpp"

namespace ingot::profiler {
namespace {

std::string as_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Trace::Trace(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "we")) {
  if (!file_)
    detail::fail(ErrorKind::io, "cannot write INGOT_PROFILE, {}: {}", path_,
                 detail::describe_errno(errno));
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  pending_ += R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"Ingot"}})";
}

void Trace::write(std::string_view event) {
  constexpr std::size_t kWrittenAtOnce = std::size_t{64} << 10;
  if (!file_ || generation_ != detail::fork_generation()) return;
  pending_.append(",\n").append(event);
  if (pending_.size() >= kWrittenAtOnce)
    std::fputs(std::exchange(pending_, {}).c_str(), file_.get());
}

int Trace::add_row(std::string_view name) {
  const std::lock_guard lock(mutex_);
  write(fmt::format(R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                    ++rows_, as_json(name)));
  return rows_;
}

void Trace::add(int row, Work work, std::string_view name,
                std::chrono::steady_clock::time_point start, Seconds length) {
  const std::string event =
      fmt::format(R"({{"ph":"X","pid":1,"tid":{},"cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f}}})",
                  row, work == Work::device ? "device" : "compiler", as_json(name),
                  std::max(Seconds(start - start_).count(), 0.0) * 1e6, length.count() * 1e6);
  const std::lock_guard lock(mutex_);
  write(event);
  auto found = totals_.find(name);
  if (found == totals_.end()) found = totals_.emplace(name, Totals()).first;
  (work == Work::device ? found->second.device : found->second.compiler) += length;
  if (work == Work::device) ++found->second.calls;
}

void Trace::close() {
  if (generation_ != detail::fork_generation()) return;
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<std::string, Totals>> rows(totals_.begin(), totals_.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) {
    return std::pair(row.second.device, row.second.compiler);
  });
  std::string table =
      fmt::format("{:>10} {:>12} {:>12}  {}\n", "calls", "device ms", "compile ms", "kernel");
  for (const auto& [name, totals] : rows) {
    table += fmt::format("{:>10} {:>12.3f} {:>12.1f}  {}\n", totals.calls,
                         totals.device.count() * 1e3, totals.compiler.count() * 1e3, name);
  }
  std::fputs((pending_ + "]\n").c_str(), file_.get());
  table += std::ferror(file_.get()) == 0 ? fmt::format("ingot: the trace is in {}\n", path_)
                                         : fmt::format("ingot: cannot write all of {}\n", path_);
  file_.reset();
  std::fputs(table.c_str(), stderr);
}

}  // namespace ingot::profiler
