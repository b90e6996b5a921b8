#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <random>
#include <span>
#include <vector>

#include "ingot/tensor_file.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "tensor_file/checkpoint.hpp"
#include "tensor_file/header.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;
using detail::fail;

/// A temporary file beside `path`, which takes its place on `commit` and is otherwise removed.
class Replacement {
 public:
  explicit Replacement(const fs::path& path)
      : path_(path), folder_(path.has_parent_path() ? path.parent_path() : ".") {
    struct stat old = {};
    const bool exists = stat(path.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
      fail(ErrorKind::io, "cannot write {}: it is not a regular file", path.string());
    }
    std::random_device random;
    temporary_ = folder_ / fmt::format(".ingot-{:08x}{:08x}.tmp", random(), random());
    file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
    check(file_ != nullptr);
    // Some file systems have no permissions to keep.
    if (exists) fchmod(fileno(file_.get()), old.st_mode & 0777);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!committed_) unlink(temporary_.c_str());
  }

  void append(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }

  void commit() {
    check(std::fflush(file_.get()) == 0);
    check(fsync(fileno(file_.get())) == 0);
    check(std::fclose(file_.release()) == 0);
    check(std::rename(temporary_.c_str(), path_.c_str()) == 0);
    committed_ = true;
    // The old file is gone by now, so failing to make the new name durable is not reported.
    if (const detail::File folder{std::fopen(folder_.c_str(), "re")}) fsync(fileno(folder.get()));
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const std::string reason = detail::describe_errno(errno);
    fail(ErrorKind::io, "cannot write {}: {}", path_.string(), reason);
  }

  fs::path path_;
  fs::path folder_;
  fs::path temporary_;
  detail::File file_;
  bool committed_ = false;
};

std::size_t byte_count(const Array& array) { return array.size() * size_of(array.dtype()); }

void append_elements(Replacement& file, const Stream& stream, const Array& array) {
  if (!array.is_contiguous()) return file.append(stream.read_bytes(array));
  const std::size_t total = byte_count(array);
  std::vector<std::byte> staging(std::min(total, detail::kTransferBytes));
  for (std::size_t done = 0; done < total; done += staging.size()) {
    const auto part = std::span(staging).first(std::min(staging.size(), total - done));
    const Array bytes(array.buffer(), DType::uint8, {part.size()}, array.byte_offset() + done);
    stream.read_into(part, bytes, DType::uint8);
    file.append(part);
  }
}

}  // namespace

void TensorFile::save(const Stream& stream, const fs::path& path,
                      const std::map<std::string, Array>& tensors, const Metadata& metadata) {
  // With the widest elements first, every tensor is aligned without gaps, which the format forbids.
  std::vector<std::pair<std::string, Array>> in_file_order(tensors.begin(), tensors.end());
  std::ranges::sort(in_file_order, {}, [](const auto& entry) {
    return std::pair(-static_cast<int>(size_of(entry.second.dtype())),
                     std::string_view(entry.first));
  });

  detail::Header header;
  header.metadata = metadata;
  std::size_t offset = 0;
  for (const auto& [name, array] : in_file_order) {
    if (array.device() != stream.device()) {
      fail(ErrorKind::device_mismatch, "save: tensor '{}' is on {}, but the stream is on {}", name,
           array.device().name(), stream.device().name());
    }
    const std::size_t begin = std::exchange(offset, offset + byte_count(array));
    header.tensors.emplace(name, detail::StoredTensor{&detail::stored_type(array.dtype()),
                                                      array.shape(), begin, offset});
  }
  const std::string prefix = encode_header(header);

  Replacement file(path);
  file.append(std::as_bytes(std::span(prefix)));
  for (const auto& [name, array] : in_file_order) append_elements(file, stream, array);
  file.commit();
}

}  // namespace ingot
