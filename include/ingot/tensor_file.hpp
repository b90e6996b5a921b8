#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/shape.hpp"
#include "ingot/stream.hpp"

namespace ingot {

namespace detail {
class TensorFileState;
}  // namespace detail

/// Where a row-major tensor lies in a file of any format.
struct TensorRange {
  std::string name;
  std::uint64_t offset;  ///< In bytes from the start of the file.
  DType dtype;           ///< `uint8` leaves blocks of a quantized type as they are.
  Shape shape;
};

/// Named tensors in the safetensors format, which reach a stream's device when they are asked for.
/// Copies name the same file, and any thread may use them. Arrays may outlive it.
///
/// A call that takes a name throws `unknown_tensor` if there is no such tensor.
class INGOT_API TensorFile {
 public:
  using Metadata = std::map<std::string, std::string>;

  /// Opens a `.safetensors` file, a sharded checkpoint's `.index.json`, or a folder that holds
  /// either. Reads and checks the headers only. Throws `io` or `invalid_tensor_file`.
  static TensorFile load(const Stream& stream, const std::filesystem::path& path);

  /// For a file whose header the caller has read, such as GGUF. Throws `invalid_tensor_file` if a
  /// name is repeated or a range passes the end of the file.
  static TensorFile load_ranges(const Stream& stream, const std::filesystem::path& path,
                                List<TensorRange> ranges);

  /// Waits for the arrays and writes them in row-major order. The file at `path` is replaced in one
  /// step, or not at all; a `TensorFile` that has it open goes on reading the old contents.
  static void save(const Stream& stream, const std::filesystem::path& path,
                   const std::map<std::string, Array>& tensors, const Metadata& metadata = {});

  /// The number of tensors.
  [[nodiscard]] std::size_t size() const noexcept { return names().size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] bool contains(std::string_view name) const noexcept;
  /// In sorted order.
  [[nodiscard]] const std::vector<std::string>& names() const noexcept;
  [[nodiscard]] const Metadata& metadata() const noexcept;

  [[nodiscard]] const Shape& shape(std::string_view name) const;
  /// 8-bit floats are `uint8`. Throws `unsupported_dtype` for a type that arrays cannot hold.
  [[nodiscard]] DType dtype(std::string_view name) const;

  /// Copies a tensor to the device, which may wait for the stream's earlier work. While an earlier
  /// result or a view of it is alive, this returns the same memory instead. Writing to that memory
  /// never changes the file.
  [[nodiscard]] Array get(std::string_view name) const;

  /// As `get`, and then the file no longer keeps the array alive, and this handle no longer has the
  /// name. Other copies of the handle keep the name.
  [[nodiscard]] Array take(std::string_view name);

  /// Loads every tensor now, and keeps them for as long as this file is open.
  void evaluate() const;

 private:
  friend struct detail::Access;
  explicit TensorFile(std::shared_ptr<detail::TensorFileState> state);

  std::shared_ptr<detail::TensorFileState> state_;
  std::shared_ptr<const std::vector<std::string>> names_;
};

}  // namespace ingot
