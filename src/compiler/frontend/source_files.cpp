#include "compiler/frontend/source_files.hpp"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include <map>
#include <string_view>

#include "compiler/failure.hpp"
#include "compiler/supervisor.hpp"
#include "protocol/limits.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Clang puts an error's text in its diagnostic, at the `#include`.
class NotRegular final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "include"; }
  [[nodiscard]] std::string message(int /*code*/) const override {
    return "it is not a regular file";
  }
};

class Disk final : public vfs::ProxyFileSystem {
 public:
  Disk(StandardLibrary library, protocol::Response* recorded, std::uint64_t source_bytes)
      : ProxyFileSystem(vfs::createPhysicalFileSystem()),
        library_(std::move(library)),
        recorded_(recorded),
        source_bytes_(source_bytes) {}

  ErrorOr<vfs::Status> status(const Twine& path) override {
    if (in_library(path)) return ProxyFileSystem::status(path);
    if (!recorded_) return hidden();
    ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
    using protocol::PathKind;
    recorded_->probes[absolute(path)] = !found                 ? PathKind::missing
                                        : found->isDirectory() ? PathKind::directory
                                                               : PathKind::file;
    return found;
  }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine& path) override {
    if (in_library(path)) return ProxyFileSystem::openFileForRead(path);
    if (!recorded_) return hidden();
    if (const std::error_code error = record(path)) return error;
    return ProxyFileSystem::openFileForRead(path);
  }

  /// The directory may be gone by the time a kernel is compiled, and nothing needs it then.
  std::error_code setCurrentWorkingDirectory(const Twine& path) override {
    working_directory_ = path.str();
    return recorded_ ? ProxyFileSystem::setCurrentWorkingDirectory(path) : std::error_code();
  }

  /// The process's own may have been removed, which LLVM's overlay does not expect.
  ErrorOr<std::string> getCurrentWorkingDirectory() const override { return working_directory_; }

 private:
  static std::error_code hidden() {
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }

  [[nodiscard]] std::string absolute(const Twine& path) const {
    SmallString<256> text;
    path.toVector(text);
    sys::path::make_absolute(working_directory_, text);
    return std::string(text);
  }

  std::error_code record(const Twine& path) {
    const ErrorOr<vfs::Status> file = status(path);
    if (!file || file->isDirectory()) return file.getError();
    // A pipe would block, and a device may never end.
    static const NotRegular not_regular;
    if (!file->isRegularFile()) return {1, not_regular};
    if (recorded_->includes.contains(absolute(path))) return {};
    source_bytes_ += file->getSize();
    if (source_bytes_ > protocol::kMaxSourceBytes) {
      abandon_at_limit("including " + path.str() + " passes the limit of " +
                       std::to_string(protocol::kMaxSourceBytes >> 20) +
                       " MiB for a source and its includes");
    }
    const auto contents = getUnderlyingFS().getBufferForFile(path);
    if (contents) recorded_->includes.emplace(absolute(path), (*contents)->getBuffer());
    return contents.getError();
  }

  [[nodiscard]] bool in_library(const Twine& path) const {
    SmallString<256> text;
    path.toVector(text);
    sys::path::remove_dots(text, /*remove_dot_dot=*/true);
    return text.starts_with(library_.headers) || text.starts_with(library_.compiler_directory);
  }

  StandardLibrary library_;
  protocol::Response* recorded_;
  std::string working_directory_ = "/";
  std::uint64_t source_bytes_;  ///< Of the main file and those recorded so far.
};

}  // namespace

IntrusiveRefCntPtr<vfs::FileSystem> create_source_files(const protocol::Source& source,
                                                        const StandardLibrary& library,
                                                        protocol::Response* recorded) {
  auto memory = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  auto files = makeIntrusiveRefCnt<vfs::OverlayFileSystem>(
      makeIntrusiveRefCnt<Disk>(library, recorded, source.text.size()));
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
