// `ingot-opt` runs any of the compiler's passes on a file of IR or of MSL, and prints the result.
// docs/passes.md describes it.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/InterleavedRange.h>
#include <llvm/Support/MemoryBuffer.h>

#include <CLI/CLI.hpp>

#include "compiler/failure.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/ir/text_form.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/tools/library_path.hpp"
#include "protocol/checks.hpp"
#include "support/pixel_formats.hpp"

namespace ingot::compiler {
namespace {

struct Options {
  std::string file;
  std::vector<std::string> passes;
  std::string stop_before;
  std::string stop_after;
  std::string math = "fast";
  std::vector<std::uint32_t> threadgroup = {256};
  std::vector<std::uint32_t> threadgroups = {64};
  std::vector<std::uint32_t> overlap;
  bool ragged = false;
  bool assembly = false;
  protocol::Request request;
};

void add_options(CLI::App& app, Options& options) {
  protocol::Request& request = options.request;
  const auto add_list = [&](const char* name, auto& values, const char* help) {
    return app.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  app.add_option("FILE", options.file, "LLVM IR, or MSL if it ends in .metal")
      ->check(CLI::ExistingFile);
  CLI::Option* passes = add_list("--passes", options.passes, "Run these, and not the pipeline");
  app.add_option("--stop-after", options.stop_after, "End the pipeline after this pass's last run")
      ->excludes(passes);
  app.add_option("--stop-before", options.stop_before, "End it before this pass's first run")
      ->excludes(passes);
  add_list("--disable", request.target.disabled_passes, "Leave these out of the pipeline");
  app.add_flag("--asm", options.assembly, "Print PTX or assembly, and not IR")->excludes(passes);

  request.target.processor = "x86-64-v3";
  request.kernel = "test";
  request.source.language = protocol::Language::metal_4_0;
  app.add_option("--target", request.target.processor, "A CPU level or sm_NN")
      ->capture_default_str();
  app.add_option("--kernel", request.kernel, "Of an MSL file")->capture_default_str();
  add_list("-I", request.source.include_directories, "Search here for includes");
  app.add_option("--math", options.math)->check(CLI::IsMember({"fast", "relaxed", "safe"}));
  app.add_flag("--sanitize", request.target.checked, "Compile for the sanitizer");
  add_list("--threadgroup", options.threadgroup, "X[,Y[,Z]] of the launch (default: 256)")
      ->check(CLI::Range(1U, protocol::kMaxThreadsPerThreadgroup));
  add_list("--threadgroups", options.threadgroups, "X[,Y[,Z]] of the launch (default: 64)");
  app.add_flag("--lines", request.insight.has_lines, "Keep source lines");
  app.add_flag("--debug", request.insight.is_debugged, "Compile for a debugger");
  app.add_flag("--ragged", options.ragged, "The grid's last threadgroup is not whole");
  add_list("--overlap", options.overlap, "The indices of buffers that share storage")
      ->check(CLI::Range(0U, protocol::kBufferSlots - 1));
  app.add_option_function<std::string>(
      "--pixel-format",
      [&](const std::string& name) {
        const std::uint64_t format = detail::traits_of(pixel_format_from_name(name)).layout;
        for (std::uint32_t index = 0; index < protocol::kTextureSlots; ++index) {
          request.target.resources.formats.push_back({index, format});
        }
      },
      "Of every texture (default: known only at run time)");
}

protocol::Target target_of(Options options) {
  options.threadgroup.resize(3, 1);
  options.threadgroups.resize(3, 1);
  protocol::Geometry geometry{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    geometry.threadgroup[axis] = options.threadgroup[axis];
    geometry.threadgroups[axis] = options.threadgroups[axis];
    geometry.threads[axis] = geometry.threadgroup[axis] * geometry.threadgroups[axis];
  }
  geometry.threads[0] -= options.ragged ? 1 : 0;

  protocol::Target target = options.request.target;
  const bool is_gpu = target.processor.starts_with("sm_");
  target.architecture = is_gpu ? protocol::Architecture::cuda : protocol::Architecture::cpu;
  target.cuda_driver_version = std::numeric_limits<std::uint32_t>::max();
  target.shape = is_gpu ? cuda_launch_shape(geometry) : cpu_launch_shape(geometry);
  target.threadgroup = geometry.threadgroup;
  for (const std::uint32_t index : options.overlap) target.overlaps.sets[0] |= 1U << index;
  return target;
}

KernelModule read_kernel(const Options& options, const StandardLibrary& library,
                         llvm::LLVMContext& context) {
  const auto text = llvm::MemoryBuffer::getFile(options.file);
  if (!text) throw std::system_error(text.getError(), "cannot read '" + options.file + "'");
  if (!options.file.ends_with(".metal")) return parse_kernel(**text, context);

  protocol::Request request = options.request;
  request.source.path = options.file;
  request.source.text = (*text)->getBuffer();
  request.source.working_directory = std::filesystem::current_path();
  if (options.math == "relaxed") request.source.math = protocol::MathMode::relaxed;
  if (options.math == "safe") request.source.math = protocol::MathMode::safe;
  // Only the first kind of request reads included files.
  protocol::Response response;
  run_frontend(request, library, context, response);
  request.source.includes = std::exchange(response, {}).includes;
  request.action = protocol::Action::compile;
  std::optional<KernelModule> kernel = run_frontend(request, library, context, response);
  if (!kernel) throw Failure(response.status, response.diagnostics);
  annotate_kernel(*kernel);
  return std::move(*kernel);
}

Pipeline choose_passes(const Options& options, const protocol::Target& target) {
  Pipeline pipeline;
  for (const std::string& name : options.passes) pipeline.push_back(&find_pass(name));
  if (!pipeline.empty()) return pipeline;
  pipeline = pipeline_for(target, options.request.insight);
  const auto find_in = [](auto&& passes, const std::string& name) {
    const auto found = std::ranges::find(passes, &find_pass(name));
    if (found != passes.end()) return found;
    throw std::invalid_argument("this pipeline has no pass '" + name + "'");
  };
  if (!options.stop_after.empty()) {
    pipeline.erase(find_in(llvm::reverse(pipeline), options.stop_after).base(), pipeline.end());
  }
  if (!options.stop_before.empty()) {
    pipeline.erase(find_in(pipeline, options.stop_before), pipeline.end());
  }
  return pipeline;
}

/// Prints, as comments, what the passes have found out for the host.
void describe_program(const protocol::Program& program) {
  for (const protocol::Binding& binding : program.bindings) {
    llvm::outs() << (binding.is_descriptor() ? "; descriptor " : "; argument ")
                 << binding.argument.name << ": ";
    if (binding.used) {
      llvm::outs() << (binding.written ? "written" : "read") << ", at " << binding.offset << '\n';
    } else {
      llvm::outs() << "unused\n";
    }
  }
  if (program.largest_threadgroup != protocol::kLargestThreadgroup) {
    llvm::outs() << "; for threadgroups up to " << llvm::interleaved(program.largest_threadgroup)
                 << '\n';
  }
  if (program.cuda.is_relocatable) llvm::outs() << "; relocatable\n";
  if (program.checks.empty()) return;
  for (const protocol::Site& site : protocol::decode_checks(program.checks).sites) {
    if (!site.used_words) continue;
    llvm::outs() << "; a copy of " << site.size << " bytes uses the words "
                 << llvm::format_hex(*site.used_words, 0) << '\n';
  }
}

void optimize(const Options& options, const StandardLibrary& library) {
  llvm::LLVMContext context;
  Compilation compilation(read_kernel(options, library, context), target_of(options),
                          options.request.insight);
  if (options.file.ends_with(".metal") || compilation.module().getTargetTriple().empty()) {
    compilation.optimizer.adopt(compilation.module());
  }
  for (const Pass* pass : choose_passes(options, compilation.target)) {
    run_pipeline({pass}, compilation);
  }
  if (options.assembly) {
    llvm::outs() << compilation.device.assembly(compilation);
  } else {
    llvm::outs() << print_module(compilation.module());
    describe_program(compilation.program);
    for (const auto& [place, text] : compilation.commentary.notes) {
      llvm::outs() << "; line " << place.line << ": " << text << '\n';
    }
  }
}

void list_passes() {
  constexpr std::array kRoles = {"optimization", "guarantee", "lowering"};
  for (const Pass& pass : all_passes()) {
    llvm::outs() << pass.name << ' ' << kRoles.at(static_cast<std::size_t>(pass.role)) << '\n';
  }
}

}  // namespace
}  // namespace ingot::compiler

int main(int argc, char** argv) try {
  using namespace ingot::compiler;
  CLI::App app("Runs passes of Ingot's compiler on one kernel.", "ingot-opt");
  Options options;
  add_options(app, options);
  bool list = false;
  app.add_flag("--list", list, "Print each pass with its role");
  CLI11_PARSE(app, argc, argv);
  if (list) {
    list_passes();
  } else {
    optimize(options, find_library(argv[0], "../libexec/ingot"));
  }
} catch (const std::exception& error) {
  llvm::errs() << "ingot-opt: " << error.what() << '\n';
  return EXIT_FAILURE;
}
