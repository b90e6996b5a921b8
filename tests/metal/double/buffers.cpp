#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "classes.hpp"
#include "controls.hpp"
#include "support/dlpack_types.hpp"

namespace metal_double {
namespace {

/// The CPU's kernels may read this far past a buffer.
constexpr std::size_t kSlackBytes = 1 << 16;

struct ResidencySetDescriptor : Body {
  static constexpr const char* kClass = "MTLResidencySetDescriptor";
};

struct ResidencySet : Body {
  static constexpr const char* kClass = "MTLResidencySet";
  std::map<Id, Strong<Buffer>> allocations;
  bool is_requested = false;
};

void explain_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  constexpr std::string_view kWords =
      "Metal double: the host touched a buffer before its commands completed, or a kernel touched "
      "one that is not resident\n";
  if (fault->si_code == SEGV_ACCERR && write(STDERR_FILENO, kWords.data(), kWords.size()) > 0)
    std::abort();
  std::signal(SIGSEGV, SIG_DFL);
}

std::byte* map(int file, std::size_t bytes, int protection) {
  void* pages = mmap(nullptr, bytes, protection, MAP_SHARED, file, 0);
  require(pages != MAP_FAILED, "the system has no room for a buffer");
  return static_cast<std::byte*>(pages);
}

}  // namespace

Buffer::Buffer(std::size_t bytes) : length(bytes), mapped(bytes + kSlackBytes) {
  const int file = memfd_create("MTLBuffer", MFD_CLOEXEC);
  require(ftruncate(file, static_cast<off_t>(mapped)) == 0, "the system has no room for a buffer");
  contents = map(file, mapped, PROT_READ | PROT_WRITE);
  gpu_view = map(file, mapped, PROT_NONE);
  close(file);

  auto size = static_cast<std::int64_t>(bytes);
  DLManagedTensorVersioned lent{ingot::dlpack::kVersion,
                                nullptr,
                                nullptr,
                                0,
                                {gpu_view, {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, &size, nullptr, 0}};
  on_cpu = from_dlpack(cpu_stream(), &lent).buffer();
}

Buffer::~Buffer() {
  munmap(contents, mapped);
  munmap(gpu_view, mapped);
}

void Buffer::add_use(int change, bool writes) {
  const auto protection = [&] {
    if (incomplete_writes != 0) return PROT_NONE;
    return incomplete_reads != 0 ? PROT_READ : PROT_READ | PROT_WRITE;
  };
  const int before = protection();
  (writes ? incomplete_writes : incomplete_reads) += change;
  if (protection() != before) mprotect(contents, mapped, protection());
}

void Buffer::open_to_gpu(bool is_open) const {
  mprotect(gpu_view, mapped, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

Id make_buffer(NSUInteger length, NSUInteger options) {
  require(length > 0 && length <= NSUInteger{8} << 30,
          "a buffer is empty, or longer than maxBufferLength");
  require(options == 0, "a buffer is not shared, or does not track hazards");
  return make<Buffer>(length);
}

Id make_residency_set(Id descriptor) {
  body_of<ResidencySetDescriptor>(descriptor);
  return make<ResidencySet>();
}

void define_buffers() {
  struct sigaction action{};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);

  Define<Buffer>(Lifetime::lasting)
      .method("contents", [](Buffer& self) -> void* { return self.contents; })
      .method("length", [](Buffer& self) -> NSUInteger { return self.length; })
      .method("newTextureWithDescriptor:offset:bytesPerRow:",
              [](Buffer& self, Id descriptor, NSUInteger offset, NSUInteger row_bytes) {
                return make_texture(descriptor, self.id, offset, row_bytes);
              })
      .method("gpuAddress",
              [](Buffer& self) { return reinterpret_cast<NSUInteger>(self.gpu_view); });

  Define<ResidencySetDescriptor>().creatable("new");
  Define<ResidencySet>(Lifetime::lasting)
      .method("addAllocation:",
              [](ResidencySet& self, Id buffer) { self.allocations.try_emplace(buffer, buffer); })
      .method("removeAllocation:",
              [](ResidencySet& self, Id buffer) {
                require(self.allocations.erase(buffer) == 1,
                        "a buffer is not in the residency set");
              })
      .method("requestResidency", [](ResidencySet& self) { self.is_requested = true; })
      .method("commit", [](ResidencySet& self) {
        controls().wired_bytes = 0;
        for (const auto& [id, buffer] : self.allocations)
          controls().wired_bytes += self.is_requested ? buffer->length : 0;
      });
}

}  // namespace metal_double
