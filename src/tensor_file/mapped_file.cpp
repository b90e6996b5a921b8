#include "tensor_file/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "support/fail.hpp"

namespace ingot::detail {

MappedFile::MappedFile(const std::filesystem::path& path) : name_(path.string()) {
  // Opening a pipe would wait for a writer.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    fail(ErrorKind::io, "cannot read {}: {}", name_,
         error ? error.message() : "it is not a regular file");
  }
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail(ErrorKind::io, "cannot read {}: {}", name_, describe_errno(errno));
  size_ = current_size();
  if (size_ == 0) return;
  data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
  if (data_ == MAP_FAILED) fail(ErrorKind::io, "cannot map {}: {}", name_, describe_errno(errno));
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

std::span<const std::byte> MappedFile::bytes(std::size_t offset, std::size_t count) const {
  if (const std::size_t now = current_size(); now < size_) {
    fail(ErrorKind::invalid_tensor_file, "{} has shrunk from {} to {} bytes since it was opened",
         name_, size_, now);
  }
  return {static_cast<const std::byte*>(data_) + offset, count};
}

// A fault maps its neighbours too, so releasing only the range that was read would leave some.
void MappedFile::release_pages() const {
  if (data_ != nullptr) madvise(data_, size_, MADV_DONTNEED);
}

std::size_t MappedFile::current_size() const {
  struct stat status = {};
  if (fstat(fileno(file_.get()), &status) != 0) {
    fail(ErrorKind::io, "cannot read {}: {}", name_, describe_errno(errno));
  }
  return static_cast<std::size_t>(status.st_size);
}

}  // namespace ingot::detail
