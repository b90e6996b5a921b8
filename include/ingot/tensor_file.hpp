#pragma once

#include <cstddef>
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
#include "ingot/shape.hpp"
#include "ingot/stream.hpp"

namespace ingot {

namespace detail {
class TensorFileState;
}  // namespace detail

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

  /// Loads every tensor now, and keeps them for as long as this file is open.
  void evaluate() const;

 private:
  friend struct detail::Access;
  explicit TensorFile(std::shared_ptr<detail::TensorFileState> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<detail::TensorFileState> state_;
};

}  // namespace ingot
