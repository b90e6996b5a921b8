// The command line compiles this file too, so it uses nothing else of the library's insides.
#include "support/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "ingot/error.hpp"

namespace ingot::detail {

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  // Otherwise opening a named pipe waits for a writer, perhaps for ever.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  check_errno(descriptor >= 0);
  file_.reset(fdopen(descriptor, "rb"));
  if (!file_) close(descriptor);
  struct stat status{};
  check_errno(file_ && fstat(descriptor, &status) == 0);
  if (S_ISREG(status.st_mode)) known_size_ = static_cast<std::size_t>(status.st_size);
  if (S_ISFIFO(status.st_mode)) await_writer();
  check_errno(fcntl(descriptor, F_SETFL, 0) == 0);
}

void InputFile::await_writer() {
  constexpr int kPatienceSeconds = 2;
  pollfd pipe = {fileno(file_.get()), POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&pipe, 1, kPatienceSeconds * 1000)) < 0) check_errno(errno == EINTR);
  if (ready > 0) return;
  // A pipe whose writer is only slow gives an error here, and one without a writer its end.
  const int first = std::fgetc(file_.get());
  if (std::feof(file_.get()) != 0) {
    refuse(
        fmt::format("it is a pipe that nothing opened for writing within {} s", kPatienceSeconds));
  }
  std::clearerr(file_.get());
  if (first != EOF) std::ungetc(first, file_.get());
}

std::string InputFile::read(std::size_t count) {
  std::string bytes;
  append(bytes, count);
  return bytes;
}

std::string InputFile::read_all(std::size_t limit, std::string_view what, std::string start) {
  if (known_size_ <= limit) append(start, limit - start.size());
  if (known_size_ > limit || !read(1).empty()) {
    throw Error(ErrorKind::limit_exceeded,
                fmt::format("{} is above the limit of {} MiB for {}", name_, limit >> 20, what));
  }
  return start;
}

void InputFile::append(std::string& bytes, std::size_t count) {
  bytes.reserve(bytes.size() + std::min(count, known_size_));
  std::array<char, 16384> chunk;
  while (count > 0 && std::feof(file_.get()) == 0) {
    const std::size_t got = std::fread(chunk.data(), 1, std::min(count, chunk.size()), file_.get());
    check_errno(std::ferror(file_.get()) == 0);
    bytes.append(chunk.data(), got);
    count -= got;
  }
}

void InputFile::refuse(std::string_view reason) const {
  throw Error(ErrorKind::io, fmt::format("cannot read {}: {}", name_, reason));
}

void InputFile::check_errno(bool succeeded) const {
  if (!succeeded) refuse(std::generic_category().message(errno));
}

}  // namespace ingot::detail
