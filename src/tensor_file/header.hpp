// The safetensors format: a little-endian 64-bit length, that many bytes of JSON that describe the
// tensors, and then their data. A sharded checkpoint adds an index, which is JSON alone.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ingot/dtype.hpp"
#include "ingot/shape.hpp"
#include "ingot/tensor_file.hpp"
#include "tensor_file/open_file.hpp"

namespace ingot::detail {

struct StoredType {
  std::string_view name;
  std::size_t bits;
  std::optional<DType> dtype;
};

const StoredType& stored_type(DType dtype);

struct StoredTensor {
  const StoredType* type;
  Shape shape;
  /// The range of bytes, counted from the end of the header.
  std::size_t begin;
  std::size_t end;
};

struct Header {
  std::map<std::string, StoredTensor> tensors;
  TensorFile::Metadata metadata;
  std::size_t data_offset = 0;
};

struct ShardIndex {
  std::map<std::string, std::string> shard_of_tensor;
  TensorFile::Metadata metadata;
};

/// Guarantees that each tensor's range fits its shape and the file, and is its alone.
Header read_header(const OpenFile& file);

/// Guarantees that no shard's name leads out of the index's folder.
ShardIndex read_index(const OpenFile& file);

/// All that comes before the data, padded so that the data is aligned for any dtype.
std::string encode_header(const Header& header);

}  // namespace ingot::detail
