#include "compiler/frontend/clang_instance.hpp"

#include <clang/Basic/Builtins.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "compiler/failure.hpp"
#include "compiler/frontend/source_files.hpp"
#include "compiler/frontend/target.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

std::vector<const char*> language_flags(protocol::MathMode math) {
  std::vector<const char*> flags = {
      "-triple=nvptx64-nvidia-cuda",
      "-xc++",
      "-std=c++17",
      "-ffreestanding",
      "-fno-builtin",
      "-nostdsysteminc",
      "-nobuiltininc",
      "-fno-rtti",
      "-fno-threadsafe-statics",
      "-fdeclspec",
      "-fconvergent-functions",
      "-ffloat16-excess-precision=none",
      "-fbfloat16-excess-precision=none",
      "-fno-strict-float-cast-overflow",
      "-fno-strict-return",
      // Kernels reinterpret pointers freely.
      "-relaxed-aliasing",
      "-O2",
      "-fpch-instantiate-templates",
      "-funroll-loops",
      "-disable-lifetime-markers",
      // MSL's vectors are plain data, but ours have constructors. Later versions of the ABI do not
      // pack such members of a packed struct.
      "-fclang-abi-compat=15",
      "-Wno-c++11-narrowing",
      "-Wno-c++20-extensions",
      "-Wno-c99-designator",
      "-Wno-pragma-once-outside-header",
      // `const constant` has two after adaptation.
      "-Wno-duplicate-decl-specifier",
      // A function constant without a value.
      "-Wno-undefined-internal",
      // The operand of an attribute's `sizeof`, and kernels that are annotated like declarations.
      "-Wno-unevaluated-expression",
      "-Wno-gcc-compat",
  };
  // Real kernels use infinities under fast math, so no mode assumes that values are finite.
  if (math == protocol::MathMode::safe) {
    flags.push_back("-ffp-contract=on");
  } else {
    flags.insert(flags.end(), {"-ffp-contract=fast", "-mreassociate", "-freciprocal-math",
                               "-fapprox-func", "-fno-signed-zeros"});
  }
  if (math == protocol::MathMode::fast) flags.push_back("-D__FAST_MATH__");
  return flags;
}

/// One precompiled library serves every version, so it must not see these.
void define_language(CompilerInstance& clang, protocol::Language language) {
  PreprocessorOptions& options = clang.getPreprocessorOpts();
  options.addMacroDef("__METAL_VERSION__=" + std::to_string(static_cast<int>(language)));
  if (language == protocol::Language::metal_3_2) return;
  for (const char* feature : {"__HAVE_TENSOR__", "__HAVE_INT4B_FORMAT_TYPE__"}) {
    options.addMacroDef(feature);
  }
}

/// The user's own strings go in as options, never as flags that Clang would interpret.
void add_search_paths_and_macros(CompilerInstance& clang, const protocol::Source& source,
                                 const std::string& library_directory) {
  for (const std::string& directory : source.include_directories) {
    clang.getHeaderSearchOpts().AddPath(directory, frontend::Angled, false, true);
  }
  clang.getHeaderSearchOpts().AddPath(library_directory, frontend::System, false, true);
  for (const std::string& define : source.defines) clang.getPreprocessorOpts().addMacroDef(define);
}

}  // namespace

std::unique_ptr<CompilerInstance> create_clang(const protocol::Source& source,
                                               const StandardLibrary& library, Purpose purpose,
                                               protocol::Response* recorded,
                                               llvm::raw_ostream& diagnostics) {
  auto invocation = std::make_shared<CompilerInvocation>();
  DiagnosticOptions flag_options;
  DiagnosticsEngine flag_diagnostics(DiagnosticIDs::create(), flag_options,
                                     new TextDiagnosticPrinter(llvm::errs(), flag_options));
  if (!CompilerInvocation::CreateFromArgs(*invocation, language_flags(source.math),
                                          flag_diagnostics)) {
    internal_error("Clang refused its flags");
  }

  auto clang = std::make_unique<CompilerInstance>(std::move(invocation));
  if (purpose != Purpose::precompile_library) {
    define_language(*clang, source.language);
    clang->getPreprocessorOpts().addMacroDef(purpose == Purpose::checked_source
                                                 ? "__INGOT_ASSERT=__INGOT_CHECKED_ASSERT"
                                                 : "__INGOT_ASSERT(...)=((void)0)");
  }
  add_search_paths_and_macros(*clang, source, library.headers);
  clang->setVirtualFileSystem(create_source_files(source, library, recorded));
  clang->createDiagnostics(new TextDiagnosticPrinter(diagnostics, clang->getDiagnosticOpts()));
  clang->getDiagnostics().setErrorLimit(kMaxErrors);
  if (!clang->createTarget()) internal_error("Clang has no NVPTX target");
  clang->setTarget(create_metal_target(clang->getTarget()));
  clang->createFileManager();
  clang->createSourceManager();
  // The headers' text goes in too, so that diagnostics work wherever the tree is moved.
  clang->getSourceManager().setAllFilesAreTransient(purpose == Purpose::precompile_library);
  if (!clang->InitializeSourceManager(FrontendInputFile(source.path, Language::CXX))) {
    throw Failure(protocol::Status::invalid_source, "cannot name a source '" + source.path + "'");
  }
  clang->createPreprocessor(purpose == Purpose::precompile_library ? TU_Prefix : TU_Complete);
  Preprocessor& preprocessor = clang->getPreprocessor();
  clang->getDiagnosticClient().BeginSourceFile(clang->getLangOpts(), &preprocessor);
  clang->createASTContext();
  if (purpose == Purpose::precompile_library) {
    preprocessor.getBuiltinInfo().initializeBuiltins(preprocessor.getIdentifierTable(),
                                                     clang->getLangOpts());
    return clang;
  }
  // It was built with this very program, and has its headers' text in it.
  const std::string precompiled = library.precompiled(source.math);
  clang->createPCHExternalASTSource(precompiled, DisableValidationForModuleKind::PCH,
                                    /*AllowPCHWithCompilerErrors=*/false, nullptr, false);
  if (!clang->getASTContext().getExternalSource()) {
    internal_error("cannot load the precompiled standard library " + precompiled);
  }
  return clang;
}

}  // namespace ingot::compiler
