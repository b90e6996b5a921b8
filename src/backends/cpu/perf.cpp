// The records are those of the Linux kernel's `jitdump-specification.txt`.
#include "backends/cpu/perf.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "support/fail.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cpu {
namespace {

enum class Record : std::uint32_t { code_load = 0, debug_info = 2 };

#ifdef __x86_64__
constexpr std::uint32_t kElfMachine = 62;
#else
constexpr std::uint32_t kElfMachine = 183;
#endif

std::string packed(const auto&... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof fields) + ...);
}

/// As `perf record -k 1` has it.
std::uint64_t monotonic_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string record(Record kind, const std::string& body) {
  constexpr std::size_t kHeaderBytes = 16;
  return packed(kind, static_cast<std::uint32_t>(kHeaderBytes + body.size()),
                monotonic_nanoseconds()) +
         body;
}

/// One that is written as long as the process lives. Anybody may have put a link at its path.
class PerfFile {
 public:
  explicit PerfFile(std::string path) : path_(std::move(path)) {
    unlink(path_.c_str());
    descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  }

  void append(std::string_view bytes) const {
    if (descriptor < 0 || write(descriptor, bytes.data(), bytes.size()) != std::ssize(bytes)) {
      detail::fail(ErrorKind::io, "cannot write {} for INGOT_LINES: {}", path_,
                   detail::describe_errno(errno));
    }
  }

  int descriptor;

 private:
  std::string path_;
};

struct PerfFiles {
  PerfFiles() {
    constexpr std::uint32_t kMagic = 0x4A695444;
    constexpr std::uint32_t kHeaderBytes = 40;
    dump.append(packed(kMagic, 1U, kHeaderBytes, kElfMachine, 0U, process, monotonic_nanoseconds(),
                       std::uint64_t{0}));
    // `perf` learns of the file from its being mapped as code.
    std::ignore =
        mmap(nullptr, page_bytes(), PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.descriptor, 0);
  }

  const std::uint32_t process = getpid();
  PerfFile map{fmt::format("/tmp/perf-{}.map", process)};
  PerfFile dump{fmt::format("/tmp/jit-{}.dump", process)};
  detail::ForkSafeMutex mutex;
  std::uint64_t images = 0;
};

}  // namespace

void announce_to_perf(const Image& image, const protocol::Commentary& commentary) {
  const auto& lines = commentary.lines;
  const std::size_t code_bytes = commentary.code_end - commentary.code_start;
  PerfFiles& files = detail::process_wide([] { return PerfFiles(); });
  const std::lock_guard lock(files.mutex);
  const std::uint64_t start = image.start() + commentary.code_start;
  files.map.append(fmt::format("{:x} {:x} {}\n", start, code_bytes, image.name()));
  std::string entries = packed(start, std::uint64_t{lines.size()});
  for (const auto& [offset, file, line] : lines)
    entries += packed(image.start() + offset, line, 0U) + file + '\0';
  if (!lines.empty()) files.dump.append(record(Record::debug_info, entries));
  files.dump.append(
      record(Record::code_load, packed(files.process, files.process, start, start,
                                       std::uint64_t{code_bytes}, files.images++) +
                                    image.name() + '\0' +
                                    std::string(reinterpret_cast<const char*>(start), code_bytes)));
}

}  // namespace ingot::backend::cpu
