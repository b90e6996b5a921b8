#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "cli/commands.hpp"
#include "cli/constants.hpp"
#include "cli/files.hpp"
#include "cli/last_words.hpp"
#include "cli/npy.hpp"
#include "cli/textures.hpp"

namespace ingot::cli {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::size_t kMaxBytesArgument = 4096;
constexpr std::size_t kLaunchesPerBatch = 256;

bool is_constant_slot(const KernelInfo& kernel, std::uint32_t index) {
  bool constant = false;
  for (const ArgumentInfo& argument : kernel.arguments) {
    if (argument.index != index) continue;
    if (argument.kind == ArgumentKind::device || argument.kind == ArgumentKind::tensor)
      return false;
    constant |= argument.kind == ArgumentKind::constant;
  }
  return constant;
}

/// A tensor argument needs the shape and the dtype. NumPy has no bfloat16, so a file holds those as
/// any other two bytes, and only the kernel can say that they are meant.
void bind_file(Dispatch& dispatch, std::uint32_t index, const Buffer& buffer, const NpyArray& file,
               const Function& function) {
  std::optional<DType> dtype = dtype_of_npy(file);
  const auto is_bfloat_tensor = [&](const ArgumentInfo& argument) {
    return argument.kind == ArgumentKind::tensor && argument.index == index &&
           argument.scalar == DType::bfloat16;
  };
  if (file.element.bytes == 2 && dtype != DType::float16 &&
      std::ranges::any_of(function.info().arguments, is_bfloat_tensor)) {
    dtype = DType::bfloat16;
  }
  if (dtype) {
    dispatch.buffer(index, Array(buffer, *dtype, shape_of_npy(file)));
  } else {
    dispatch.buffer(index, buffer);
  }
}

Microseconds median_time(const Stream& stream, PreparedDispatch& plan, std::size_t launches,
                         bool sanitize) {
  std::vector<Microseconds> times;
  while (times.size() < launches) {
    // Queueing a batch keeps the device busy, so that the times leave out the host's latency.
    std::vector<Event> events{stream.record_event()};
    while (events.size() <= std::min(kLaunchesPerBatch, launches - times.size())) {
      plan.dispatch(stream);
      events.push_back(stream.record_event());
    }
    // Those of the first launch have been reported.
    if (sanitize) std::ignore = stream.take_findings();
    stream.synchronize();
    for (std::size_t i = 1; i < events.size(); ++i) {
      times.emplace_back(elapsed(events[i - 1], events[i]));
    }
  }
  std::ranges::sort(times);
  return (times[(launches - 1) / 2] + times[launches / 2]) / 2;
}

int report_findings(const Stream& stream, const std::filesystem::path& file) {
  const std::vector<Finding> findings = stream.take_findings();
  for (const Finding& finding : findings) fmt::print(stderr, "{}\n", to_string(finding));
  if (!file.empty())
    replace_file(file, file.extension() == ".sarif" ? to_sarif(findings) : to_json(findings));
  return std::ranges::all_of(findings, &Finding::is_warning) ? kSuccess : kFinding;
}

/// `--save` and `--save-texture` may replace an input's file, as an update in place.
void check_outputs(const RunOptions& run, const Library& library) {
  std::vector<std::filesystem::path> kept = library.included_files();
  kept.insert(kept.end(), {run.source, run.suppressions});
  for (const auto& [index, path] : run.saves) refuse_overwriting("--save", path, kept);
  for (const auto& [index, path] : run.texture_saves)
    refuse_overwriting("--save-texture", path, kept);
  for (const auto& [index, path] : run.buffers) kept.push_back(path);
  for (const auto& [index, path] : run.textures) kept.push_back(path);
  for (const auto& [index, path] : run.texture_saves) kept.push_back(path);
  for (const auto& [index, path] : run.saves) kept.push_back(path);
  refuse_overwriting("--findings", run.findings, kept);
}

}  // namespace

int run_kernel(const RunOptions& run, const LibraryOptions& options) {
  Dispatch dispatch =
      std::visit([&](auto grid) { return Dispatch(grid, run.threadgroup); }, run.grid);
  for (const auto& [index, bytes] : run.threadgroup_memory) {
    dispatch.threadgroup_memory(index, bytes);
  }
  std::map<std::uint32_t, NpyArray> arrays;
  for (const auto& [index, path] : run.buffers) arrays[index] = load_npy(path);

  // One stream needs one hardware queue, and NVIDIA's driver spends a third of a warm run on
  // setting up and closing its default eight.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", /*overwrite=*/0);
  if (!run.time_limit.empty())
    setenv("INGOT_KERNEL_SECONDS", run.time_limit.c_str(), /*overwrite=*/1);
  if (!run.debugged_thread.empty()) {
    setenv("INGOT_DEBUG", "1", /*overwrite=*/1);
    setenv("INGOT_DEBUG_THREAD", run.debugged_thread.c_str(), /*overwrite=*/1);
  }
  const Device device = run.device.empty() ? Device::best() : Device::from_name(run.device);
  const Stream stream = device.new_stream({run.sanitize, run.suppressions});
  const Library library = Library::from_file(run.source, options);
  check_outputs(run, library);
  const Function function = library.function(run.kernel, parse_constants(run.constants, library));

  std::map<std::uint32_t, Buffer> buffers;
  for (const auto& [index, array] : arrays) {
    // Programs pass small constant arguments as bytes, which is faster. Finding those arguments
    // costs a run of the compiler, which is worth it only when the launch is timed.
    if (run.repeat > 0 && !array.data.empty() && array.data.size() <= kMaxBytesArgument &&
        is_constant_slot(function.info(), index)) {
      dispatch.bytes(index, array.data);
      continue;
    }
    const Buffer& buffer = buffers.emplace(index, Buffer(device, array.data.size())).first->second;
    stream.write(buffer, array.data);
    bind_file(dispatch, index, buffer, array, function);
  }
  std::optional<RunTextures> textures;
  if (!run.textures.empty() || !run.texture_saves.empty() || !run.samplers.empty()) {
    textures.emplace(run, stream, function.info()).bind(dispatch);
  }

  PreparedDispatch plan = function.prepare(device, std::move(dispatch));
  if (!run.sanitize) prepare_last_words(run.kernel, device);
  name_kernel_if_interrupted(run.kernel);
  plan.dispatch(stream);
  const int status = run.sanitize ? report_findings(stream, run.findings) : kSuccess;
  stream.synchronize();
  for (const auto& [index, path] : run.saves) {
    if (buffers.contains(index)) arrays.at(index).data = stream.read_bytes(buffers.at(index));
  }

  if (textures) textures->download();
  std::optional<Microseconds> median;
  if (run.repeat > 0) median = median_time(stream, plan, run.repeat, run.sanitize);
  for (const auto& [index, path] : run.saves) save_npy(path, arrays.at(index));
  if (textures) textures->save();
  if (median) fmt::print("median {:.1f} us\n", median->count());
  return status;
}

}  // namespace ingot::cli
