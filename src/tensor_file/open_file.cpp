#include "tensor_file/open_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/fail.hpp"

namespace ingot::detail {

OpenFile::OpenFile(const std::filesystem::path& path) : name_(path.string()) {
  // Opening a pipe would wait for a writer.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    fail(ErrorKind::io, "cannot read {}: {}", name_,
         error ? error.message() : "it is not a regular file");
  }
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail(ErrorKind::io, "cannot read {}: {}", name_, describe_errno(errno));
  size_ = current_size();
}

void OpenFile::read(std::size_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = pread(fileno(file_.get()), destination.data(), destination.size(),
                                static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(ErrorKind::io, "cannot read {}: {}", name_, describe_errno(errno));
    // A file that is being rewritten in place may already hold other bytes here.
    if (const std::size_t now = count == 0 ? std::min(offset, current_size()) : current_size();
        now < size_) {
      fail(ErrorKind::invalid_tensor_file, "{} has shrunk from {} to {} bytes since it was opened",
           name_, size_, now);
    }
    offset += count;
    destination = destination.subspan(count);
  }
}

std::string OpenFile::text(std::size_t offset, std::size_t count) const {
  std::string result(std::min(count, size_ - std::min(offset, size_)), '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

std::size_t OpenFile::current_size() const {
  struct stat status = {};
  if (fstat(fileno(file_.get()), &status) != 0) {
    fail(ErrorKind::io, "cannot read {}: {}", name_, describe_errno(errno));
  }
  return static_cast<std::size_t>(status.st_size);
}

}  // namespace ingot::detail
