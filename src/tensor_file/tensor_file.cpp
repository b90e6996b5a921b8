#include "ingot/tensor_file.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "runtime/command.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/near_names.hpp"
#include "tensor_file/checkpoint.hpp"

namespace ingot {

using detail::Access;
using detail::Checkpoint;
using detail::fail;

class detail::TensorFileState {
 public:
  TensorFileState(Stream owner, const std::filesystem::path& location, Checkpoint contents)
      : stream(std::move(owner)), path(location.string()), checkpoint(std::move(contents)) {}

  /// `names` are those that a handle still has.
  [[nodiscard]] const Checkpoint::Tensor& find(std::string_view name,
                                               const std::vector<std::string>& names) const {
    if (std::ranges::binary_search(names, name)) return checkpoint.tensors.find(name)->second;
    if (checkpoint.tensors.contains(name)) {
      fail(ErrorKind::unknown_tensor, "tensor '{}' has been taken out of {}", name, path);
    }
    const std::vector<std::string_view> near = near_names(name, names, 1);
    fail(ErrorKind::unknown_tensor, "{} has no tensor '{}'{}", path, name,
         near.empty() ? "" : fmt::format("; did you mean '{}'?", near.front()));
  }

  const Stream stream;
  const std::string path;
  const Checkpoint checkpoint;

  std::mutex mutex;
  /// Weak, so that a weight which its model has converted and dropped takes no memory.
  std::unordered_map<const Checkpoint::Tensor*, std::weak_ptr<Storage>> loaded;
  std::map<std::string, Array, std::less<>> evaluated;
};

namespace {

Array upload(const Stream& stream, const Checkpoint::Tensor& tensor, DType dtype) {
  Array array = empty(stream, tensor.stored.shape, dtype);
  const std::size_t total = array.buffer().size();
  if (stream.device().kind() == DeviceKind::cpu) {
    // Once the block's last owner has finished with it, the file can be read straight into it.
    const std::array uses = {detail::state_of(array.buffer()).use(detail::Effect::write)};
    detail::state_of(stream).timeline.submit(uses, [](backend::Queue& /*queue*/) {});
    stream.synchronize();
    tensor.file->read(tensor.offset, {reinterpret_cast<std::byte*>(array.native_handle()), total});
    return array;
  }
  // Parts this small are still in the processor's cache when they are copied on.
  constexpr std::size_t kPartBytes = std::size_t{256} << 10;
  std::vector<std::byte> staging(std::min(total, kPartBytes));
  for (std::size_t done = 0; done < total; done += staging.size()) {
    const auto part = std::span(staging).first(std::min(staging.size(), total - done));
    tensor.file->read(tensor.offset + done, part);
    stream.write(array.buffer(), part, done);
  }
  return array;
}

}  // namespace

TensorFile::TensorFile(std::shared_ptr<detail::TensorFileState> state) : state_(std::move(state)) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : state_->checkpoint.tensors) names.push_back(name);
  names_ = std::make_shared<const std::vector<std::string>>(std::move(names));
}

TensorFile TensorFile::load(const Stream& stream, const std::filesystem::path& path) {
  return TensorFile(
      std::make_shared<detail::TensorFileState>(stream, path, detail::open_checkpoint(path)));
}

TensorFile TensorFile::load_ranges(const Stream& stream, const std::filesystem::path& path,
                                   List<TensorRange> ranges) {
  return TensorFile(
      std::make_shared<detail::TensorFileState>(stream, path, detail::open_ranges(path, ranges)));
}

bool TensorFile::contains(std::string_view name) const noexcept {
  return std::ranges::binary_search(*names_, name);
}

const std::vector<std::string>& TensorFile::names() const noexcept { return *names_; }

const TensorFile::Metadata& TensorFile::metadata() const noexcept {
  return state_->checkpoint.metadata;
}

const Shape& TensorFile::shape(std::string_view name) const {
  return state_->find(name, names()).stored.shape;
}

DType TensorFile::dtype(std::string_view name) const {
  const Checkpoint::Tensor& tensor = state_->find(name, names());
  const detail::StoredType& type = *tensor.stored.type;
  if (!type.dtype) {
    fail(ErrorKind::unsupported_dtype, "{}: tensor '{}' is {}, which arrays cannot hold",
         tensor.file->name(), name, type.name);
  }
  return *type.dtype;
}

Array TensorFile::get(std::string_view name) const {
  const Checkpoint::Tensor& tensor = state_->find(name, names());
  const DType type = dtype(name);
  detail::state_of(state_->stream).timeline.check_is_not_inherited();
  const std::lock_guard lock(state_->mutex);
  std::weak_ptr<detail::Storage>& loaded = state_->loaded[&tensor];
  if (auto storage = loaded.lock()) {
    return {Access::wrap<Buffer>(std::move(storage)), type, tensor.stored.shape};
  }
  // A function that is being traced captures the tensor, and does not load it at every call.
  const detail::RecordingScope untraced(detail::state_of(state_->stream), nullptr);
  Array array = upload(state_->stream, tensor, type);
  loaded = Access::pointer(array.buffer());
  return array;
}

Array TensorFile::take(std::string_view name) {
  Array array = get(name);
  auto rest = std::make_shared<std::vector<std::string>>(names());
  std::erase(*rest, name);
  const std::lock_guard lock(state_->mutex);
  state_->evaluated.erase(std::string(name));
  // This comes last, since `name` may be one of the old list's.
  names_ = std::move(rest);
  return array;
}

void TensorFile::evaluate() const {
  std::map<std::string, Array, std::less<>> arrays;
  for (const std::string& name : names()) arrays.emplace(name, get(name));
  const std::lock_guard lock(state_->mutex);
  state_->evaluated.merge(arrays);
}

}  // namespace ingot
