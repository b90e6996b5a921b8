#include "tensor_file/header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kJsonBytesLimit = 100'000'000;
constexpr std::size_t kDeepestNesting = 16;
constexpr const char* kMetadataKey = "__metadata__";

// A dtype is saved as the first type that has it.
constexpr auto kStoredTypes = std::to_array<StoredType>({
    {"BOOL", 8, DType::boolean},   {"I8", 8, DType::int8},
    {"U8", 8, DType::uint8},       {"I16", 16, DType::int16},
    {"U16", 16, DType::uint16},    {"I32", 32, DType::int32},
    {"U32", 32, DType::uint32},    {"I64", 64, DType::int64},
    {"U64", 64, DType::uint64},    {"F16", 16, DType::float16},
    {"BF16", 16, DType::bfloat16}, {"F32", 32, DType::float32},
    {"F8_E4M3", 8, DType::uint8},  {"F8_E4M3FNUZ", 8, DType::uint8},
    {"F8_E5M2", 8, DType::uint8},  {"F8_E5M2FNUZ", 8, DType::uint8},
    {"F8_E8M0", 8, DType::uint8},  {"F4", 4, std::nullopt},
    {"F6_E2M3", 6, std::nullopt},  {"F6_E3M2", 6, std::nullopt},
    {"F64", 64, std::nullopt},     {"C64", 64, DType::complex64},
});

template <class... Values>
[[noreturn]] void refuse(const OpenFile& file, fmt::format_string<const Values&...> format,
                         const Values&... values) {
  fail(ErrorKind::invalid_tensor_file, "{}: {}", file.name(),
       fmt::vformat(format, fmt::make_format_args(values...)));
}

void check_json_size(std::string_view owner, std::string_view part, std::size_t bytes) {
  if (bytes < kJsonBytesLimit) return;
  fail(ErrorKind::limit_exceeded, "{}: the {} has {} bytes; the limit is {}", owner, part, bytes,
       kJsonBytesLimit - 1);
}

/// Names the files that are commonly mistaken for a checkpoint.
void refuse_other_formats(const OpenFile& file) {
  static constexpr auto kSignatures = std::to_array<std::pair<std::string_view, const char*>>({
      {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file"},
      {"PK\3\4", "a zip archive, as from torch.save or numpy.savez, not safetensors"},
      {"\x80\2", "a Python pickle, not safetensors"},
      {"\x80\3", "a Python pickle, not safetensors"},
      {"\x80\4", "a Python pickle, not safetensors"},
      {"\x80\5", "a Python pickle, not safetensors"},
      {"\x93NUMPY", "a NumPy .npy file, not safetensors"},
      {"GGUF", "a GGUF file, not safetensors"},
      {"<", "an HTML or XML page, as a failed download leaves, not safetensors"},
  });
  const std::string opening = file.text(0, 256);
  std::string_view start = opening;
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  for (const auto& [signature, description] : kSignatures) {
    if (start.starts_with(signature)) refuse(file, "this is {}", description);
  }
}

/// Refuses what the parser would let through: repeated keys, of which it keeps the last, and
/// nesting deep enough to exhaust the stack later.
class JsonChecker final : public nlohmann::json_sax<Json> {
 public:
  JsonChecker(const OpenFile& file, std::string_view part) : file_(file), part_(part) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) refuse(file_, "the {} names '{}' twice", part_, name);
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    refuse(file_, "the {} is not valid JSON at its byte {}", part_, position);
  }

 private:
  bool enter() {
    if (keys_.size() == kDeepestNesting) {
      refuse(file_, "the {} is nested more than {} deep", part_, kDeepestNesting);
    }
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  const OpenFile& file_;
  std::string_view part_;
  std::vector<std::set<std::string>> keys_;
};

Json parse_object(const OpenFile& file, std::string_view part, std::string_view text) {
  JsonChecker checker(file, part);
  Json::sax_parse(text, &checker);
  Json value = Json::parse(text);
  if (!value.is_object()) refuse(file, "the {} is not a JSON object", part);
  return value;
}

/// Null unless `object` is one and has the key.
const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::optional<std::vector<std::int64_t>> read_counts(const Json& list) {
  if (!list.is_array()) return std::nullopt;
  std::vector<std::int64_t> counts;
  for (const Json& count : list) {
    if (!count.is_number_unsigned() || count.get<std::int64_t>() < 0) return std::nullopt;
    counts.push_back(count.get<std::int64_t>());
  }
  return counts;
}

TensorFile::Metadata read_metadata(const OpenFile& file, const Json& object) {
  TensorFile::Metadata metadata;
  if (object.is_null()) return metadata;
  if (!object.is_object()) refuse(file, "the metadata is not a JSON object");
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return metadata;
}

const StoredType& read_type(const OpenFile& file, const std::string& name, const Json& text) {
  if (!text.is_string()) refuse(file, "tensor '{}' has no dtype", name);
  const std::string_view spelling = text.get_ref<const std::string&>();
  const auto found = std::ranges::find(kStoredTypes, spelling, &StoredType::name);
  if (found == kStoredTypes.end()) {
    refuse(file, "tensor '{}' has the unknown dtype '{:.32}'", name, spelling);
  }
  return *found;
}

Shape read_shape(const OpenFile& file, const std::string& name, const Json& list) {
  auto lengths = read_counts(list);
  if (!lengths) refuse(file, "the shape of tensor '{}' is not a list of lengths", name);
  try {
    return {std::move(*lengths)};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::limit_exceeded) {
      fail(error.kind(), "{}: tensor '{}': {}", file.name(), name, error.what());
    }
    refuse(file, "tensor '{}' has too many elements to count", name);
  }
}

StoredTensor read_tensor(const OpenFile& file, const std::string& name, const Json& entry) {
  const StoredType& type = read_type(file, name, member(entry, "dtype"));
  Shape shape = read_shape(file, name, member(entry, "shape"));
  const auto range = read_counts(member(entry, "data_offsets"));
  if (!range || range->size() != 2 || range->front() > range->back()) {
    refuse(file, "the data_offsets of tensor '{}' are not a start and an end", name);
  }
  const auto begin = static_cast<std::size_t>(range->front());
  const auto end = static_cast<std::size_t>(range->back());
  std::size_t bits = 0;
  if (__builtin_mul_overflow(shape.elements(), type.bits, &bits)) {
    refuse(file, "tensor '{}' has too many bytes to count", name);
  }
  if (const std::size_t needed = divide_rounding_up(bits, 8); end - begin != needed) {
    refuse(file, "tensor '{}', {} of shape {}, needs {} bytes, but its range has {}", name,
           type.name, to_string(shape), needed, end - begin);
  }
  return {&type, std::move(shape), begin, end};
}

void check_ranges(const OpenFile& file, const Header& header) {
  using Entry = const std::pair<const std::string, StoredTensor>*;
  std::vector<Entry> in_file_order;
  in_file_order.reserve(header.tensors.size());
  for (const auto& entry : header.tensors) in_file_order.push_back(&entry);
  std::ranges::sort(in_file_order, {},
                    [](Entry entry) { return std::tie(entry->second.begin, entry->first); });

  Entry previous = nullptr;
  for (const Entry entry : in_file_order) {
    const auto& [name, tensor] = *entry;
    if (tensor.end > file.size() - header.data_offset) {
      refuse(file, "the file is truncated: tensor '{}' ends at byte {}, but there are only {}",
             name, header.data_offset + tensor.end, file.size());
    }
    if (tensor.begin == tensor.end) continue;
    if (previous != nullptr && tensor.begin < previous->second.end) {
      refuse(file, "tensors '{}' and '{}' overlap", previous->first, name);
    }
    previous = entry;
  }
}

std::size_t read_header_length(const OpenFile& file) {
  if (file.size() < kLengthBytes) {
    refuse_other_formats(file);
    refuse(file, "the file is truncated: {} bytes cannot hold a header", file.size());
  }
  std::uint64_t length = 0;
  std::memcpy(&length, file.text(0, kLengthBytes).data(), kLengthBytes);
  // A real length may begin like a signature, so those count only once the length is absurd.
  if (length == 0 || length >= kJsonBytesLimit) {
    refuse_other_formats(file);
    if (length <= file.size() - kLengthBytes) check_json_size(file.name(), "header", length);
    refuse(file, "this is not safetensors: the header's length is {}, not 1 to {}", length,
           kJsonBytesLimit - 1);
  }
  if (length > file.size() - kLengthBytes) {
    refuse(file, "the file is truncated: the header ends at byte {}, but there are only {}",
           kLengthBytes + length, file.size());
  }
  return length;
}

bool stays_in_folder(const std::string& name) {
  const std::filesystem::path path = name;
  return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

}  // namespace

const StoredType& stored_type(DType dtype) {
  return *std::ranges::find(kStoredTypes, dtype, &StoredType::dtype);
}

Header read_header(const OpenFile& file) {
  const std::size_t length = read_header_length(file);
  const Json root = parse_object(file, "header", file.text(kLengthBytes, length));
  Header header;
  header.data_offset = kLengthBytes + length;
  header.metadata = read_metadata(file, member(root, kMetadataKey));
  for (const auto& [name, entry] : root.get_ref<const Json::object_t&>()) {
    if (name != kMetadataKey) header.tensors.emplace(name, read_tensor(file, name, entry));
  }
  check_ranges(file, header);
  return header;
}

ShardIndex read_index(const OpenFile& file) {
  refuse_other_formats(file);
  check_json_size(file.name(), "index", file.size());
  const Json root = parse_object(file, "index", file.text(0, file.size()));
  const Json& weight_map = member(root, "weight_map");
  if (!weight_map.is_object()) refuse(file, "this is not an index: it has no weight_map");
  ShardIndex index;
  index.metadata = read_metadata(file, member(root, "metadata"));
  for (const auto& [name, shard] : weight_map.get_ref<const Json::object_t&>()) {
    if (!shard.is_string() || !stays_in_folder(shard.get<std::string>())) {
      refuse(file, "the shard of tensor '{}', {:.200}, is not a file in the index's folder", name,
             shard.dump());
    }
    index.shard_of_tensor.emplace(name, shard.get<std::string>());
  }
  return index;
}

std::string encode_header(const Header& header) {
  Json root = Json::object();
  for (const auto& [name, tensor] : header.tensors) {
    if (name == kMetadataKey) {
      fail(ErrorKind::invalid_argument, "save: the format reserves the name '{}'", name);
    }
    const auto lengths = tensor.shape.lengths();
    root[name] = {{"dtype", tensor.type->name},
                  {"shape", std::vector(lengths.begin(), lengths.end())},
                  {"data_offsets", {tensor.begin, tensor.end}}};
  }
  if (!header.metadata.empty()) root[kMetadataKey] = header.metadata;

  std::string text;
  try {
    text = root.dump();
  } catch (const Json::type_error&) {
    fail(ErrorKind::invalid_argument, "save: names and metadata must be UTF-8");
  }
  const std::uint64_t length = round_up(text.size(), kLengthBytes);
  check_json_size("save", "header", length);
  text.resize(length, ' ');
  return text.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes);
}

}  // namespace ingot::detail
