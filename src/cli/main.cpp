// Turns the command line into a call of one verb.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/text.hpp"
#include "cli/textures.hpp"

namespace ingot::cli {
namespace {

/// Adds an option that takes one value each time. The handler throws `std::invalid_argument`
/// to say what it expected instead.
CLI::Option* add_option(CLI::App& verb, const std::string& name, const std::string& syntax,
                        const std::string& help, std::function<void(std::string_view)> handler) {
  const auto handle_all = [=, handler = std::move(handler)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      try {
        handler(value);
      } catch (const std::invalid_argument& expected) {
        throw CLI::ValidationError(fmt::format("{} {}: {}", name, value, expected.what()));
      }
    }
    return true;
  };
  return verb.add_option(name, handle_all, help)->type_name(syntax)->option_text(syntax);
}

template <class T>
T whole_number(std::string_view text) {
  if (const auto value = parse_number<T>(text)) return *value;
  throw std::invalid_argument(fmt::format("expected a whole number, got '{}'", text));
}

Size parse_size(std::string_view text) {
  std::vector<std::string_view> parts = split_at_commas(text);
  if (parts.size() > 3) throw std::invalid_argument("expected at most three sizes");
  parts.resize(3, "1");
  return {whole_number<std::uint64_t>(parts[0]), whole_number<std::uint64_t>(parts[1]),
          whole_number<std::uint64_t>(parts[2])};
}

std::pair<std::string, std::string> parse_setting(std::string_view text, std::string_view syntax) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0 || equals + 1 == text.size()) {
    throw std::invalid_argument(fmt::format("expected {}", syntax));
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

void add_indexed_option(CLI::App& verb, const std::string& name, const std::string& syntax,
                        const std::string& help,
                        std::function<void(std::uint32_t, const std::string&)> handler) {
  add_option(verb, name, syntax, help, [=, handler = std::move(handler)](std::string_view text) {
    const auto [index, value] = parse_setting(text, syntax);
    handler(whole_number<std::uint32_t>(index), value);
  })->take_all();
}

template <class Value>
void bind_once(std::map<std::uint32_t, Value>& bindings, std::uint32_t index, Value value) {
  if (!bindings.emplace(index, std::move(value)).second) {
    throw std::invalid_argument(fmt::format("index {} is given twice", index));
  }
}

MathMode parse_math_mode(std::string_view text) {
  if (text == "fast") return MathMode::fast;
  if (text == "relaxed") return MathMode::relaxed;
  if (text == "safe") return MathMode::safe;
  throw std::invalid_argument("expected fast, relaxed or safe");
}

/// Checks the spelling alone: a device that this machine lacks is not wrong usage.
std::string parse_device(std::string_view text) {
  const bool numbered = text.starts_with("gpu:") && parse_number<int>(text.substr(4)) >= 0;
  if (text == "cpu" || text == "gpu" || numbered) return std::string(text);
  throw std::invalid_argument("expected cpu, gpu or gpu:N");
}

void add_compile_options(CLI::App& verb, LibraryOptions& options) {
  const std::string group = "Compiling";
  add_option(verb, "-I", "DIR", "Look for included files here too; repeatable",
             [&](std::string_view text) { options.include_directories.emplace_back(text); })
      ->take_all()
      ->group(group);
  add_option(verb, "-D", "NAME[=VALUE]", "Define a macro; repeatable",
             [&](std::string_view text) { options.defines.emplace_back(text); })
      ->take_all()
      ->group(group);
  add_option(verb, "--math", "fast|relaxed|safe",
             fmt::format("Floating-point mode (default: {})",
                         options.math == MathMode::safe ? "safe" : "fast"),
             [&](std::string_view text) { options.math = parse_math_mode(text); })
      ->group(group);
  add_option(verb, "--language", "3.2|4.0", "Version of MSL (default: 4.0)",
             [&](std::string_view text) {
               try {
                 options.language = language_version_from_name(text);
               } catch (const Error&) {
                 throw std::invalid_argument("expected 3.2 or 4.0");
               }
             })
      ->group(group);
}

void add_geometry_options(CLI::App& verb, RunOptions& run) {
  add_option(verb, "--threads", "X[,Y[,Z]]", "The grid in threads; edge threadgroups shrink",
             [&](std::string_view text) { run.grid = Threads(parse_size(text)); });
  add_option(verb, "--threadgroups", "X[,Y[,Z]]", "Or the grid in whole threadgroups",
             [&](std::string_view text) { run.grid = Threadgroups(parse_size(text)); });
  add_option(verb, "--threadgroup", "X[,Y[,Z]]", "Threads per threadgroup, at most 1024; required",
             [&](std::string_view text) { run.threadgroup = parse_size(text); })
      ->required();
}

void add_settings_option(CLI::App& verb, const std::string& name, const std::string& syntax,
                         const std::string& help, Settings& settings) {
  add_option(verb, name, syntax, help, [syntax, &settings](std::string_view text) {
    settings.push_back(parse_setting(text, syntax));
  })->take_all();
}

void add_constant_option(CLI::App& verb, Settings& constants) {
  add_settings_option(verb, "--constant", "INDEX_OR_NAME=VALUE",
                      "Set a function constant: 3, 0.5, true or 1,2,3; repeatable", constants);
}

void add_argument_options(CLI::App& verb, RunOptions& run) {
  add_indexed_option(verb, "--buffer", "I=FILE.npy", "Bind an array to [[buffer(I)]]; repeatable",
                     [&](std::uint32_t index, const std::string& path) {
                       bind_once<std::filesystem::path>(run.buffers, index, path);
                     });
  add_indexed_option(verb, "--threadgroup-memory", "I=BYTES", "Size [[threadgroup(I)]]; repeatable",
                     [&](std::uint32_t index, const std::string& bytes) {
                       bind_once(run.threadgroup_memory, index, whole_number<std::size_t>(bytes));
                     });
  add_indexed_option(
      verb, "--save", "I=FILE.npy", "Write buffer I after the first launch; repeatable",
      [&](std::uint32_t index, const std::string& path) { run.saves.emplace_back(index, path); });
  add_indexed_option(verb, "--texture", "I=FILE",
                     "Bind a PNG or .npy to [[texture(I)]]; repeatable",
                     [&](std::uint32_t index, const std::string& path) {
                       bind_once<std::filesystem::path>(run.textures, index, path);
                     });
  add_indexed_option(verb, "--save-texture", "I=FILE", "Write texture I as PNG or .npy; repeatable",
                     [&](std::uint32_t index, const std::string& path) {
                       run.texture_saves.emplace_back(index, path);
                     });
  add_indexed_option(verb, "--sampler", "I=WORD,...",
                     "Set [[sampler(I)]], as in linear,repeat; repeatable",
                     [&](std::uint32_t index, const std::string& words) {
                       bind_once(run.samplers, index, parse_sampler(words));
                     });
  add_constant_option(verb, run.constants);
}

void add_run_options(CLI::App& verb, RunOptions& run) {
  verb.add_option("FILE.metal", run.source, "The source file, or a precompiled library")
      ->required()
      ->option_text(" ");
  verb.add_option("KERNEL", run.kernel, "A name that `ingot kernels` lists")
      ->required()
      ->option_text(" ");
  add_geometry_options(verb, run);
  add_argument_options(verb, run);
  add_option(verb, "--device", "cpu|gpu[:N]", "Where to run (default: the first GPU, else the CPU)",
             [&](std::string_view text) { run.device = parse_device(text); });
  add_option(verb, "--repeat", "N", "Launch N more times and print their median time",
             [&](std::string_view text) {
               run.repeat = whole_number<std::uint32_t>(text);
               if (run.repeat == 0) throw std::invalid_argument("expected at least 1");
             });
  verb.add_flag("--sanitize", run.sanitize, "Check for bad accesses and races, on the CPU");
  add_option(verb, "--suppressions", "FILE", "Leave out the findings that this file lists",
             [&](std::string_view text) { run.suppressions = text; })
      ->needs("--sanitize");
  add_option(verb, "--findings", "FILE", "Write the findings here too, as JSON or .sarif",
             [&](std::string_view text) { run.findings = text; })
      ->needs("--sanitize");
  add_option(verb, "--debug", "X[,Y[,Z]]",
             "Let gdb step through the thread at this position, on the CPU",
             [&](std::string_view text) {
               std::ignore = parse_size(text);
               run.debugged_thread = text;
             })
      ->excludes("--sanitize");
  add_option(verb, "--time-limit", "SECONDS", "End a CPU kernel that takes longer",
             [&](std::string_view text) {
               if (!(parse_real(text).value_or(0) > 0))
                 throw std::invalid_argument("expected a positive number");
               run.time_limit = text;
             });

  verb.callback([&] {
    if (run.sanitize || !run.debugged_thread.empty()) {
      if (run.device.starts_with("gpu")) {
        throw CLI::ValidationError(fmt::format(
            "{} runs on the CPU, not on {}", run.sanitize ? "--sanitize" : "--debug", run.device));
      }
      run.device = "cpu";
    }
    if (verb.count("--threads") + verb.count("--threadgroups") != 1) {
      throw CLI::ValidationError("give exactly one of --threads and --threadgroups");
    }
    for (const auto& [index, path] : run.saves) {
      if (!run.buffers.contains(index)) {
        throw CLI::ValidationError(fmt::format(
            "--save {0} needs --buffer {0}=FILE.npy, which gives it its dtype and shape", index));
      }
    }
  });
}

std::string parse_identifier(std::string_view text) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (text.empty() || (text[0] >= '0' && text[0] <= '9') || !std::ranges::all_of(text, allowed)) {
    throw std::invalid_argument("expected a C++ identifier");
  }
  return std::string(text);
}

void add_build_options(CLI::App& verb, BuildOutputs& build, std::string_view type) {
  add_option(verb, "-o,--output", "FILE", "Where to write the result",
             [&](std::string_view text) { build.output = text; });
  add_option(verb, "--embed", "NAME", fmt::format("Write C++ that defines ingot::{} NAME()", type),
             [&](std::string_view text) { build.embed = parse_identifier(text); })
      ->needs("--output");
  add_option(verb, "--depfile", "FILE", "List the included files for Make or Ninja",
             [&](std::string_view text) { build.depfile = text; })
      ->needs("--output");
}

CodeForm parse_code_form(const std::string& name, const std::vector<std::string>& targets) {
  if (targets.size() != 1) throw CLI::ValidationError("--emit", "needs exactly one --target");
  if (name == "ptx" && !targets.front().starts_with("sm_")) {
    throw CLI::ValidationError("--emit", "ptx needs a GPU target, such as sm_90; a CPU has asm");
  }
  return name == "ir" ? CodeForm::ir : CodeForm::assembly;
}

void add_precompile_options(CLI::App& verb, CompileVerbOptions& compile) {
  verb.add_option("FILE.metal", compile.sources,
                  "The source file, or several that make one library")
      ->required()
      ->option_text(" ");
  add_build_options(verb, compile.build, "Library");
  verb.get_option("--output")->required();
  add_option(verb, "--target", "NAME",
             fmt::format("A CPU level, sm_NN or none; repeatable (default: {})",
                         fmt::join(default_precompile_targets(), " and ")),
             [&](std::string_view text) {
               if (text != "none") compile.targets.emplace_back(text);
             })
      ->take_all();
  add_option(verb, "--kernel", "NAME", "Generate code for this kernel only; repeatable",
             [&](std::string_view text) { compile.kernels.emplace_back(text); })
      ->take_all();
  add_constant_option(verb, compile.constants);
  CLI::Option* emit = verb.add_option("--emit", "Write one target's code as text, and no library")
                          ->type_name("FORM")
                          ->check(CLI::IsMember({"ir", "asm", "ptx"}))
                          ->excludes("--embed");
  verb.callback([&, emit] {
    if (*emit) compile.emit = parse_code_form(emit->as<std::string>(), compile.targets);
    if (verb.count("--target") == 0) compile.targets = default_precompile_targets();
  });
}

void add_body_options(CLI::App& verb, BodyOptions& body) {
  verb.add_option("FILE", body.source, "The statements of a body-only kernel")
      ->required()
      ->option_text(" ");
  add_settings_option(verb, "--in", "NAME=DTYPE[,FORM]",
                      "An input; FORM is scalar, in_place or atomic; repeatable", body.inputs);
  add_settings_option(verb, "--out", "NAME=DTYPE", "An output; repeatable", body.outputs);
  add_settings_option(verb, "--template", "NAME=VALUE",
                      "A template parameter, and a value to check it with; repeatable",
                      body.templates);
  add_option(verb, "--header", "FILE", "Declarations that go before the kernel",
             [&](std::string_view text) { body.header = text; });
  verb.add_flag("--atomic-outputs", body.atomic_outputs, "Declare the outputs as atomics");
  verb.add_flag("--strided-inputs", body.strided_inputs, "Never copy inputs into row-major order");
  add_build_options(verb, body.build, "BodyKernel");
  verb.callback([&] {
    if (!body.build.output.empty() && body.build.embed.empty())
      throw CLI::ValidationError("--output requires --embed");
  });
}

void add_explain_options(CLI::App& verb, ExplainOptions& explain) {
  verb.add_option("FILE.metal", explain.source, "The source file")->required()->option_text(" ");
  add_option(verb, "--target", "NAME",
             fmt::format("A CPU level or sm_NN (default: {})", explain.target),
             [&](std::string_view text) { explain.target = text; });
  add_option(verb, "--kernel", "NAME", "Explain this kernel only; repeatable",
             [&](std::string_view text) { explain.kernels.emplace_back(text); })
      ->take_all();
  add_constant_option(verb, explain.constants);
}

void add_sdk_options(CLI::App& verb, SdkOptions& sdk) {
  CLI::Option* cflags = verb.add_flag("--cflags", sdk.cflags, "Clang's options for compiling");
  CLI::Option* libs =
      verb.add_flag("--libs", sdk.libs, "Its options for linking, with the run path");
  CLI::Option* cmake = verb.add_flag("--cmake", sdk.cmake, "The path of a toolchain file for CMake")
                           ->excludes(cflags, libs);
  verb.add_flag("--bin", sdk.bin, "The folder of xcrun, metal, metallib and clang")
      ->excludes(cflags, libs, cmake);
  verb.require_option(1, 2);
}

int execute(int argc, char** argv) {
  CLI::App app("Runs Metal compute kernels on CPUs and NVIDIA GPUs.", "ingot");
  app.get_formatter()->column_width(35);
  app.set_version_flag("--version", fmt::format("ingot {}", version()));
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* root, const CLI::Error& error) {
    const auto verbs = root->get_subcommands();
    return fmt::format("ingot: error: {}\nSee `ingot {}--help`.\n", error.what(),
                       verbs.empty() ? "" : verbs.front()->get_name() + " ");
  });

  LibraryOptions options;
  CLI::App& devices = *app.add_subcommand("devices", "List devices, and why any is unavailable");

  std::vector<std::string> sources;
  CLI::App& check = *app.add_subcommand("check", "Print errors and warnings, and nothing else");
  check.add_option("FILE.metal", sources, "The source files")->required()->option_text("...");
  add_compile_options(check, options);
  check.add_flag("--strict", options.strict,
                 "Refuse what Ingot takes and Apple's compiler does not");

  BodyOptions body_options;
  LibraryOptions body_library{.math = MathMode::safe};
  CLI::App& body = *app.add_subcommand("check-body", "Check a body-only kernel");
  add_body_options(body, body_options);
  add_compile_options(body, body_library);

  std::string source;
  CLI::App& kernels = *app.add_subcommand("kernels", "List kernels, arguments and constants");
  kernels.add_option("FILE.metal", source, "The source file")->required()->option_text(" ");
  add_compile_options(kernels, options);

  CompileVerbOptions compile_options;
  CLI::App& compile = *app.add_subcommand("compile", "Write a library that loads with no compiler");
  add_precompile_options(compile, compile_options);
  add_compile_options(compile, options);

  RunOptions run_options;
  CLI::App& run = *app.add_subcommand("run", "Launch a kernel on arrays from .npy files");
  add_run_options(run, run_options);
  add_compile_options(run, options);
  run.footer(
      "Example:\n"
      "  ingot run add.metal add --threads 1000 --threadgroup 256 \\\n"
      "      --buffer 0=x.npy --buffer 1=y.npy --save 1=sum.npy");

  ExplainOptions explain_options;
  CLI::App& explain = *app.add_subcommand("explain", "Say what the compiler made of each line");
  add_explain_options(explain, explain_options);
  add_compile_options(explain, options);

  SdkOptions sdk_options;
  CLI::App& sdk = *app.add_subcommand("sdk", "Say how to build a whole Metal program");
  add_sdk_options(sdk, sdk_options);

  // Set last, or the verbs would inherit it.
  app.footer(
      "`ingot SUBCOMMAND --help` lists a subcommand's options.\n"
      "Exit status: 0 success, 1 compile or launch error, 2 wrong usage,\n"
      "3 sanitizer finding.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kWrongUsage;
  }
  if (devices.parsed()) return print_devices();
  if (sdk.parsed()) return print_sdk(sdk_options);
  if (check.parsed()) return check_files(sources, options);
  if (body.parsed()) return check_body(body_options, body_library);
  if (kernels.parsed()) return print_kernels(source, options);
  if (compile.parsed()) return compile_library(compile_options, options);
  if (explain.parsed()) return explain_kernels(explain_options, options);
  if (run.parsed()) return run_kernel(run_options, options);
  fmt::print(stderr, "{}", app.help());
  return kWrongUsage;
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) try {
  const int status = ingot::cli::execute(argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
  return status;
} catch (const ingot::cli::WrongUsage& failure) {
  ingot::cli::report(failure);
  return ingot::cli::kWrongUsage;
} catch (const std::exception& failure) {
  ingot::cli::report(failure);
  return ingot::cli::kFailure;
}
