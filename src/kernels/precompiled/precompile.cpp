#include "ingot/precompile.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <set>
#include <span>

#include "ingot/error.hpp"
#include "kernels/compiler_client.hpp"
#include "kernels/library_state.hpp"
#include "kernels/precompiled/file_format.hpp"
#include "kernels/precompiled/targets.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::ConstantBits;
using detail::TranslationUnit;
using protocol::Action;

struct Job {
  std::size_t function;  ///< In `Archive::functions`.
  protocol::StoredProgram result;
  std::string omission;
  std::vector<protocol::LineNote> notes = {};
};

std::vector<protocol::StoredFunction> list_functions(const TranslationUnit& unit,
                                                     const protocol::Archive& archive,
                                                     const PrecompileOptions& options) {
  std::vector<protocol::StoredFunction> functions;
  std::set<std::pair<std::string, ConstantBits>> seen;
  const auto add_kernels = [&](const ConstantBits& values) {
    const std::vector<protocol::Kernel> kernels =
        values.empty() ? archive.kernels
                       : detail::run_compiler(unit.request(Action::reflect, "", values)).kernels;
    for (const protocol::Kernel& kernel : kernels) {
      if (!options.kernels.empty() && std::ranges::count(options.kernels, kernel.name) == 0)
        continue;
      const ConstantBits mentioned = detail::mentioned_by(kernel, values);
      if (!seen.emplace(kernel.name, mentioned).second) continue;
      functions.push_back({kernel, detail::to_protocol(mentioned), {}});
    }
  };
  if (options.constants.empty()) add_kernels({});
  for (const FunctionConstants& constants : options.constants) add_kernels(unit.resolve(constants));
  return functions;
}

void compile(const TranslationUnit& unit, const protocol::StoredFunction& function,
             protocol::Output output, bool has_lines, Job& job) try {
  protocol::Request request = unit.request(Action::compile, function.kernel.name, {});
  request.constants = function.constants;
  request.target = job.result.target;
  request.output = output;
  request.insight.has_lines = has_lines;
  protocol::Response response = detail::run_compiler(request);
  job.result.program = std::move(response.program);
  job.notes = std::move(response.commentary.notes);
} catch (const Error& error) {
  if (output != protocol::Output::program || has_lines) throw;
  if (error.kind() != ErrorKind::missing_constant && error.kind() != ErrorKind::limit_exceeded)
    throw;
  job.omission = error.what();
}

/// These threads mostly wait for processes, so they are not taken from the pool that runs kernels.
void for_each_in_parallel(std::span<Job> jobs, const std::function<void(Job&)>& action) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < jobs.size(); index = next++) action(jobs[index]);
    } catch (...) {
      next = jobs.size();
      throw;
    }
  };
  if (jobs.empty()) return;
  std::vector<std::future<void>> workers(
      std::min<std::size_t>(tbb::info::default_concurrency(), jobs.size()) - 1);
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async | std::launch::deferred, work);
  }
  // The host may interrupt only its own thread, so that one takes part.
  work();
  for (std::future<void>& worker : workers) worker.get();
}

/// Errors are best reported with the files' real names.
const TranslationUnit& checked_unit(const Library& library, const PrecompileOptions& options) {
  for (const std::string& kernel : options.kernels) static_cast<void>(library.function(kernel));
  library.check();
  return detail::state_of(library).unit();
}

protocol::Archive plan_archive(const TranslationUnit& unit, const PrecompileOptions& options) {
  protocol::Archive archive = unit.archive_without_code();
  archive.functions = list_functions(unit, archive, options);
  return archive;
}

std::vector<Job> compile_all(const TranslationUnit& unit, const protocol::Archive& archive,
                             std::span<const protocol::Target> targets, protocol::Output output,
                             const PrecompileOptions& options, bool has_lines = false) {
  std::vector<Job> jobs;
  for (std::size_t function = 0; function < archive.functions.size(); ++function) {
    for (const protocol::Target& target : targets) jobs.push_back({function, {target, {}}, {}});
  }
  std::mutex mutex;
  std::size_t done = 0;
  for_each_in_parallel(jobs, [&](Job& job) {
    compile(unit, archive.functions[job.function], output, has_lines, job);
    const std::lock_guard lock(mutex);
    if (options.progress) options.progress(++done, jobs.size());
  });
  return jobs;
}

protocol::Target only_target(std::string_view caller, const PrecompileOptions& options) {
  if (options.targets.size() != 1 || options.constants.size() > 1) {
    detail::fail(ErrorKind::invalid_argument,
                 "{} needs one target and at most one set of constants, not {} and {}", caller,
                 options.targets.size(), options.constants.size());
  }
  return detail::portable_targets(options.targets).front();
}

}  // namespace

std::vector<Explanation> explain(const Library& library, const PrecompileOptions& options) {
  const protocol::Target target = only_target("explain", options);
  const TranslationUnit& unit = checked_unit(library, options);
  const protocol::Archive archive = plan_archive(unit, options);
  std::vector<Explanation> explanations;
  for (Job& job : compile_all(unit, archive, {&target, 1}, protocol::Output::program, options,
                              /*has_lines=*/true)) {
    Explanation& explanation =
        explanations.emplace_back(Explanation{archive.functions[job.function].kernel.name, {}, {}});
    for (auto& [place, text] : job.notes)
      explanation.notes.push_back({std::move(place), std::move(text)});
    std::ranges::sort(explanation.notes, {}, [](const LineNote& note) {
      return std::tie(note.place.file, note.place.line, note.text);
    });
    if (target.architecture == protocol::Architecture::cuda)
      explanation.ptx = std::move(job.result.program.code);
  }
  return explanations;
}

std::string generated_code(const Library& library, CodeForm form,
                           const PrecompileOptions& options) {
  protocol::Request request;
  request.action = Action::join;
  request.source.path = library.name();
  request.target = only_target("generated_code", options);
  request.output = form == CodeForm::ir ? protocol::Output::ir : protocol::Output::assembly;
  const TranslationUnit& unit = checked_unit(library, options);
  for (Job& job : compile_all(unit, plan_archive(unit, options), {&request.target, 1},
                              protocol::Output::ir, options)) {
    request.modules.push_back(std::move(job.result.program.code));
  }
  return detail::run_compiler(std::move(request)).program.code;
}

Precompiled precompile(const Library& library, const PrecompileOptions& options) {
  const std::vector<protocol::Target> targets = detail::portable_targets(options.targets);
  const TranslationUnit unit = checked_unit(library, options).without_local_paths();
  protocol::Archive archive = plan_archive(unit, options);
  Precompiled result;
  for (Job& job : compile_all(unit, archive, targets, protocol::Output::program, options)) {
    if (job.omission.empty()) {
      archive.functions[job.function].programs.push_back(std::move(job.result));
    } else if (result.omissions.empty() || result.omissions.back() != job.omission) {
      result.omissions.push_back(job.omission);
    }
  }
  const std::string packed = detail::pack_archive(archive);
  const std::span bytes = std::as_bytes(std::span(packed));
  result.bytes.assign(bytes.begin(), bytes.end());
  return result;
}

}  // namespace ingot
