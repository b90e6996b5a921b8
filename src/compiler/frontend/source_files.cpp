#include "compiler/frontend/source_files.hpp"

#include <llvm/Support/MemoryBuffer.h>

#include <map>
#include <string_view>

#include "compiler/failure.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

class Disk final : public vfs::ProxyFileSystem {
 public:
  Disk(StandardLibrary library, protocol::Files* recorded)
      : ProxyFileSystem(vfs::createPhysicalFileSystem()),
        library_(std::move(library)),
        recorded_(recorded) {}

  ErrorOr<vfs::Status> status(const Twine& path) override {
    if (!recorded_ && !in_library(path)) return hidden();
    return ProxyFileSystem::status(path);
  }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine& path) override {
    if (in_library(path)) return ProxyFileSystem::openFileForRead(path);
    if (!recorded_) return hidden();
    if (const auto contents = getUnderlyingFS().getBufferForFile(path)) {
      SmallString<256> absolute;
      path.toVector(absolute);
      if (const std::error_code error = makeAbsolute(absolute)) return error;
      recorded_->emplace(absolute.str(), (*contents)->getBuffer());
    }
    return ProxyFileSystem::openFileForRead(path);
  }

  /// The directory may be gone by the time a kernel is compiled, and nothing needs it then.
  std::error_code setCurrentWorkingDirectory(const Twine& path) override {
    return recorded_ ? ProxyFileSystem::setCurrentWorkingDirectory(path) : std::error_code();
  }

 private:
  static std::error_code hidden() {
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }

  [[nodiscard]] bool in_library(const Twine& path) const {
    const std::string text = path.str();
    return text.starts_with(library_.headers) || text.starts_with(library_.compiler_directory);
  }

  StandardLibrary library_;
  protocol::Files* recorded_;
};

}  // namespace

IntrusiveRefCntPtr<vfs::FileSystem> create_source_files(const protocol::Source& source,
                                                        const StandardLibrary& library,
                                                        protocol::Files* recorded) {
  auto memory = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  auto files =
      makeIntrusiveRefCnt<vfs::OverlayFileSystem>(makeIntrusiveRefCnt<Disk>(library, recorded));
  files->pushOverlay(memory);
  if (const std::error_code error = files->setCurrentWorkingDirectory(source.working_directory)) {
    throw Failure(protocol::Status::invalid_source,
                  "cannot work in " + source.working_directory + ": " + error.message());
  }

  // Clang takes for granted that this exists.
  if (source.working_directory != "/") {
    memory->addFile(source.working_directory, 0, MemoryBuffer::getMemBuffer(""), {}, {},
                    sys::fs::file_type::directory_file);
  }
  memory->addFile(source.path, 0, MemoryBuffer::getMemBuffer(source.text));
  // `#pragma once` has to recognize a header that was reached through two paths.
  std::map<std::string_view, std::string_view> first_path;
  for (const auto& [path, text] : source.includes) {
    const auto [first, is_new] = first_path.emplace(text, path);
    if (is_new) {
      memory->addFile(path, 0, MemoryBuffer::getMemBuffer(text));
    } else {
      memory->addHardLink(path, first->second);
    }
  }
  return files;
}

}  // namespace ingot::compiler
