// The compiler process: one request on standard input, one response on standard output. The build
// also runs it once, to precompile the standard library.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "compiler/failure.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/inlined_includes.hpp"
#include "compiler/frontend/preprocess.hpp"
#include "compiler/ir/parsed_kernel.hpp"
#include "compiler/ir/text_form.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/supervisor.hpp"
#include "compiler/tools/library_path.hpp"
#include "protocol/metal_job.hpp"

namespace ingot::compiler {
namespace {

protocol::MetalJob metal_job(const protocol::Request& request,
                             llvm::ArrayRef<protocol::Constant> declared,
                             const StandardLibrary& library) {
  protocol::MetalJob job{inline_includes(request.source, library),
                         {},
                         request.source.math,
                         request.kernel,
                         {},
                         request.source.language};
  for (const std::string& define : request.source.defines) job.defines.push_back(as_utf8(define));
  for (const auto& [index, bits] : request.constants) {
    const auto* constant = std::ranges::find(declared, index, &protocol::Constant::index);
    if (constant != declared.end()) job.constants.push_back({*constant, bits});
  }
  return job;
}

protocol::Program compile(KernelModule kernel, const protocol::Request& request,
                          llvm::ArrayRef<protocol::Constant> constants,
                          const StandardLibrary& library, protocol::Commentary& commentary) {
  Compilation compilation(std::move(kernel), request.target, request.insight);
  annotate_kernel(compilation.kernel);
  compilation.optimizer.adopt(compilation.module());
  run_pipeline(pipeline_for(request.target, request.insight), compilation);
  if (request.output == protocol::Output::nothing) return std::move(compilation.program);
  if (request.output == protocol::Output::ir) {
    compilation.program.code = print_module(compilation.module());
  } else if (compilation.traits.compiles_source) {
    compilation.program.code = encode(metal_job(request, constants, library));
  } else {
    generate_code(compilation);
  }
  commentary = std::move(compilation.commentary);
  return std::move(compilation.program);
}

protocol::Response answer(const protocol::Request& request, const StandardLibrary& library,
                          llvm::LLVMContext& context) {
  protocol::Response response;
  try {
    if (!llvm::sys::fs::is_directory(library.headers)) {
      internal_error("the Metal standard library is missing from " + library.headers);
    }
    if (request.action == protocol::Action::join) {
      response.program.code = make_listing(request, context);
    } else if (request.action == protocol::Action::preprocess) {
      preprocess(request.source, library, response);
    } else if (!request.parsed.bitcode.empty()) {
      response.program =
          compile(unpack_kernel(request, context), request, {}, library, response.commentary);
    } else if (auto kernel = run_frontend(request, library, context, response)) {
      if (request.output == protocol::Output::nothing) response.parsed = pack_kernel(*kernel);
      response.program =
          compile(std::move(*kernel), request, response.constants, library, response.commentary);
    }
  } catch (const Failure& failure) {
    response.status = failure.status();
    response.diagnostics = failure.what();
  } catch (const std::exception& error) {
    response.status = protocol::Status::internal_error;
    response.diagnostics = error.what();
  }
  return response;
}

[[noreturn]] void serve(const protocol::Request& request, const StandardLibrary& library) {
  const std::string kernel = request.kernel.empty() ? "" : "kernel '" + request.kernel + "' of ";
  llvm::LLVMContext context;
  supervise(kernel + request.source.path, [&] { return answer(request, library, context); });
}

}  // namespace
}  // namespace ingot::compiler

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // A thread's heap otherwise grows by one system call for each page.
  mallopt(M_TOP_PAD, 32 << 20);
#endif
  const ingot::compiler::StandardLibrary library = ingot::compiler::find_library(argv[0], ".");
  if (argc == 2 && llvm::StringRef(argv[1]) == "--precompile-library") {
    try {
      precompile(library);
      return EXIT_SUCCESS;
    } catch (const std::exception& error) {
      llvm::errs() << error.what() << '\n';
      return EXIT_FAILURE;
    }
  }
  const auto input = llvm::MemoryBuffer::getSTDIN();
  if (!input) {
    llvm::errs() << "cannot read a request: " << input.getError().message() << '\n';
    return EXIT_FAILURE;
  }
  try {
    ingot::compiler::serve(ingot::protocol::decode_request((*input)->getBuffer()), library);
  } catch (const std::exception& error) {
    llvm::errs() << "cannot serve a request: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
