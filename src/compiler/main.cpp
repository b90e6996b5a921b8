// The compiler process: one request on standard input, one response on standard output.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/thread.h>

#include <cstdlib>

#include "compiler/failure.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/pipeline.hpp"

namespace ingot::compiler {
namespace {

std::string library_directory(const char* program) {
  static int anchor = 0;
  llvm::SmallString<256> path(llvm::sys::fs::getMainExecutable(program, &anchor));
  llvm::sys::path::append(path, "../../../share/ingot/metal");
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  return std::string(path);
}

protocol::Response answer(llvm::StringRef bytes, const std::string& library,
                          llvm::LLVMContext& context) {
  protocol::Response response;
  try {
    if (!llvm::sys::fs::is_directory(library)) {
      internal_error("the Metal standard library is missing from " + library);
    }
    const protocol::Request request = protocol::decode_request(bytes);
    if (auto kernel = run_frontend(request, library, context, response)) {
      response.program = compile_kernel(*kernel, request.target);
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

}  // namespace
}  // namespace ingot::compiler

int main(int /*argc*/, char** argv) {
  const auto input = llvm::MemoryBuffer::getSTDIN();
  if (!input) {
    llvm::errs() << "cannot read a request: " << input.getError().message() << '\n';
    return EXIT_FAILURE;
  }
  // Clang and the vectorizer recurse as deep as the source nests, whatever the host's stack limit.
  constexpr std::optional<unsigned> kStackBytes = 256U << 20;
  llvm::thread worker(kStackBytes, [&] {
    llvm::LLVMContext context;
    const std::string library = ingot::compiler::library_directory(argv[0]);
    llvm::outs() << encode(ingot::compiler::answer((*input)->getBuffer(), library, context));
    llvm::outs().flush();
    std::_Exit(EXIT_SUCCESS);
  });
  worker.join();
}
