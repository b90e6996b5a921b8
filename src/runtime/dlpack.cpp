#include "ingot/dlpack.hpp"

#include <utility>

#include "runtime/array_state.hpp"
#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"
#include "support/access.hpp"
#include "support/dlpack_types.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::Effect;
using detail::fail;
using detail::state_of;
using detail::Storage;

DType dtype_of_tensor(DLDataType type) {
  if (const std::optional<DType> dtype = dlpack::find_dtype(type)) return *dtype;
  if (type.lanes == 1 && (type.code == kDLFloat || type.code == kDLComplex)) {
    fail(ErrorKind::unsupported_dtype, "from_dlpack: Metal has no {}{}; convert it to {}",
         type.code == kDLFloat ? "float" : "complex", type.bits,
         type.code == kDLFloat ? "float32" : "complex64");
  }
  fail(ErrorKind::unsupported_dtype, "from_dlpack: no dtype has type code {}, {} bits and {} lanes",
       static_cast<int>(type.code), type.bits, type.lanes);
}

void refuse_metal(const detail::DeviceState& device) {
  if (device.kind == DeviceKind::gpu &&
      device.backend().target().architecture == protocol::Architecture::metal) {
    fail(ErrorKind::device_mismatch, "DLPack does not reach an Apple GPU; copy through the CPU");
  }
}

void check_place(const Device& device, DLDevice place) {
  refuse_metal(state_of(device));
  if (device.kind() == DeviceKind::cpu
          ? dlpack::is_host(place)
          : dlpack::is_cuda(place) && place.device_id == device.index()) {
    return;
  }
  if (!dlpack::is_host(place) && !dlpack::is_cuda(place)) {
    fail(ErrorKind::device_mismatch, "from_dlpack: device type {} is neither the CPU nor CUDA",
         static_cast<int>(place.device_type));
  }
  fail(ErrorKind::device_mismatch, "from_dlpack: the tensor is on {}, but the stream is on {}",
       dlpack::is_host(place) ? "cpu" : "gpu:" + std::to_string(place.device_id), device.name());
}

Array view_of(const Stream& stream, const DLTensor& tensor, bool read_only,
              std::shared_ptr<void> owner) {
  check_place(stream.device(), tensor.device);
  const DType dtype = dtype_of_tensor(tensor.dtype);
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    fail(ErrorKind::invalid_shape, "from_dlpack: the tensor, of rank {}, has no shape",
         tensor.ndim);
  }
  Shape shape(std::vector(tensor.shape, tensor.shape + tensor.ndim));
  const std::vector<std::int64_t> strides =
      tensor.strides == nullptr ? detail::row_major_strides(shape)
                                : std::vector(tensor.strides, tensor.strides + tensor.ndim);
  const std::optional<detail::Reach> reach = detail::reach_of(shape, strides, dtype);
  const auto first = reinterpret_cast<backend::Address>(tensor.data) + tensor.byte_offset;
  if (!reach || reach->before > first || (tensor.data == nullptr && shape.elements() != 0)) {
    fail(ErrorKind::invalid_shape, "from_dlpack: the elements of a {} tensor have no addresses",
         to_string(shape));
  }
  if (first % size_of(dtype) != 0 && shape.elements() != 0) {
    fail(ErrorKind::invalid_argument, "from_dlpack: the elements are not aligned as {} must be",
         to_string(dtype));
  }

  const detail::StreamState& state = state_of(stream);
  auto storage = std::make_shared<Storage>(
      state.device, reach->before + reach->from,
      detail::ForeignMemory{shape.elements() == 0 ? 0 : first - reach->before, read_only,
                            std::move(owner)});
  // The producer's work is ahead of this point of the stream, so other streams have to follow it.
  if (state.device.kind != DeviceKind::cpu && !state.timeline.is_captured()) {
    state.timeline.note({&storage->uses(), Effect::write});
  }
  return Array::strided(detail::Access::wrap<Buffer>(std::move(storage)), dtype, std::move(shape),
                        strides, reach->before);
}

/// Null if there is no deleter.
template <class Managed>
std::shared_ptr<void> owner_of(Managed* managed) {
  if (managed == nullptr) fail(ErrorKind::invalid_argument, "from_dlpack: the tensor is null");
  if (managed->deleter == nullptr) return nullptr;
  return std::shared_ptr<Managed>(managed, managed->deleter);
}

void order_consumer(const Storage& storage, std::optional<std::intptr_t> consumer_stream) {
  storage.check_is_real();
  if (consumer_stream == kUnorderedConsumer) return;
  const std::unique_ptr<backend::Queue> consumer =
      consumer_stream ? storage.device.backend().adopt_queue(*consumer_stream) : nullptr;
  storage.uses().for_each([&](detail::Timeline& timeline, const detail::Uses::Entry& entry) {
    if (consumer && timeline.enqueues_on(consumer->native_handle())) return;
    if (auto marker = timeline.marker_after(entry.last_use.load())) {
      consumer ? consumer->wait(std::move(marker)) : detail::await(*marker);
    }
  });
}

template <class Managed>
struct Export {
  Array array;
  detail::Timeline* outside;
  Managed managed = {};  // NOLINT(bugprone-invalid-enum-default-initialization): it is set later.

  static void release(Managed* managed) noexcept {
    const std::unique_ptr<Export> self(static_cast<Export*>(managed->manager_ctx));
    if (self->outside == nullptr) return;
    // Consumers let go as soon as their work is enqueued, on streams that may be gone by now.
    self->outside->note({&state_of(self->array.buffer()).uses(), Effect::write});
  }
};

template <class Managed>
Managed* lend(const Array& array, std::optional<std::intptr_t> consumer_stream) {
  const Storage& storage = state_of(array.buffer());
  refuse_metal(storage.device);
  order_consumer(storage, consumer_stream);
  detail::Timeline* outside = storage.device.outside_timeline();
  // Claiming an entry may allocate, which the deleter must not.
  if (outside != nullptr) outside->claim(storage.uses());

  auto* lent = new Export<Managed>{array, outside};
  Managed& managed = lent->managed;
  managed.manager_ctx = lent;
  managed.deleter = Export<Managed>::release;
  managed.dl_tensor = {
      .data = array.empty() ? nullptr : reinterpret_cast<void*>(array.native_handle()),
      .device = {storage.device.kind == DeviceKind::cpu ? kDLCPU : kDLCUDA, storage.device.index},
      .ndim = static_cast<std::int32_t>(array.rank()),
      .dtype = dlpack::type_of(array.dtype()),
      .shape = const_cast<std::int64_t*>(array.shape().lengths().data()),
      .strides = const_cast<std::int64_t*>(array.strides().data()),
      .byte_offset = 0};
  return &managed;
}

}  // namespace

Array from_dlpack(const Stream& stream, DLManagedTensorVersioned* tensor) {
  std::shared_ptr<void> owner = owner_of(tensor);
  if (tensor->version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorKind::unsupported_version, "from_dlpack: the tensor is of DLPack {}, not 1",
         tensor->version.major);
  }
  return view_of(stream, tensor->dl_tensor, (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0,
                 std::move(owner));
}

Array from_dlpack(const Stream& stream, DLManagedTensor* tensor) {
  std::shared_ptr<void> owner = owner_of(tensor);
  return view_of(stream, tensor->dl_tensor, /*read_only=*/false, std::move(owner));
}

DLManagedTensorVersioned* to_dlpack(const Array& array,
                                    std::optional<std::intptr_t> consumer_stream) {
  auto* managed = lend<DLManagedTensorVersioned>(array, consumer_stream);
  managed->version = dlpack::kVersion;
  if (array.buffer().is_read_only()) managed->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  return managed;
}

DLManagedTensor* to_legacy_dlpack(const Array& array,
                                  std::optional<std::intptr_t> consumer_stream) {
  if (array.buffer().is_read_only()) {
    fail(ErrorKind::read_only, "a read-only array needs a consumer that knows DLPack 1.0");
  }
  return lend<DLManagedTensor>(array, consumer_stream);
}

}  // namespace ingot
