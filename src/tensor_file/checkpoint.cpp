#include "tensor_file/checkpoint.hpp"

#include <algorithm>
#include <regex>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

Checkpoint open_file(const fs::path& path) {
  const auto file = std::make_shared<const OpenFile>(path);
  Header header = read_header(*file);
  Checkpoint checkpoint;
  checkpoint.metadata = std::move(header.metadata);
  for (auto& [name, stored] : header.tensors) {
    const std::size_t offset = header.data_offset + stored.begin;
    checkpoint.tensors.emplace(name, Checkpoint::Tensor{std::move(stored), file, offset});
  }
  return checkpoint;
}

Checkpoint open_index(const fs::path& path) {
  ShardIndex index = read_index(OpenFile(path));
  Checkpoint checkpoint;
  checkpoint.metadata = std::move(index.metadata);
  std::map<std::string, Checkpoint> shards;
  for (const auto& [name, shard_name] : index.shard_of_tensor) {
    const auto [shard, is_new] = shards.try_emplace(shard_name);
    if (is_new) {
      // Links are not resolved first: in Hugging Face's cache each leads to a folder of blobs.
      shard->second = open_file(path.parent_path() / shard_name);
      checkpoint.metadata.merge(shard->second.metadata);
    }
    auto tensor = shard->second.tensors.extract(name);
    if (tensor.empty()) {
      fail(ErrorKind::invalid_tensor_file, "{}: tensor '{}' is missing from its shard, {}",
           path.string(), name, shard_name);
    }
    checkpoint.tensors.insert(std::move(tensor));
  }
  return checkpoint;
}

std::vector<fs::path> files_ending_in(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.ends_with(suffix) && !name.starts_with('.')) paths.push_back(entry->path());
  }
  if (error) fail(ErrorKind::io, "cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(paths);
  return paths;
}

/// Without an index, only names such as `model-00001-of-00002.safetensors` tell what is missing.
void check_shards_are_complete(const std::vector<fs::path>& paths) {
  const std::regex numbered(R"((.*-)(\d{1,9})(-of-(\d{1,9})\.safetensors))");
  std::map<std::pair<std::string, int>, std::set<int>> found;
  for (const fs::path& path : paths) {
    const std::string name = path.filename().string();
    if (std::smatch parts; std::regex_match(name, parts, numbered)) {
      found[{parts[1], std::stoi(parts[4])}].insert(std::stoi(parts[2]));
    }
  }
  for (const auto& [series, numbers] : found) {
    const auto& [prefix, total] = series;
    // Some writers count from 0, and then the last number may be the total or one less.
    const int first = std::min(*numbers.begin(), 1);
    for (int number = first; number < first + total; ++number) {
      if (numbers.contains(number)) continue;
      fail(ErrorKind::invalid_tensor_file, "{} lacks shard {} of the {} named {}*.safetensors",
           paths.front().parent_path().string(), number, total, prefix);
    }
  }
}

Checkpoint open_all(const std::vector<fs::path>& paths) {
  check_shards_are_complete(paths);
  Checkpoint checkpoint;
  for (const fs::path& path : paths) {
    Checkpoint part = open_file(path);
    checkpoint.metadata.merge(part.metadata);
    checkpoint.tensors.merge(part.tensors);
    if (!part.tensors.empty()) {
      const std::string& name = part.tensors.begin()->first;
      fail(ErrorKind::invalid_tensor_file, "tensor '{}' is in both {} and {}", name,
           checkpoint.tensors.at(name).file->name(), path.string());
    }
  }
  return checkpoint;
}

Checkpoint open_folder(const fs::path& folder) {
  const std::vector<fs::path> files = files_ending_in(folder, ".safetensors");
  const std::vector<fs::path> indexes = files_ending_in(folder, ".safetensors.index.json");
  if (const fs::path usual = folder / "model.safetensors"; std::ranges::count(files, usual) != 0) {
    return open_file(usual);
  }
  if (const fs::path usual = folder / "model.safetensors.index.json";
      std::ranges::count(indexes, usual) != 0) {
    return open_index(usual);
  }
  if (indexes.size() > 1) {
    fail(ErrorKind::invalid_tensor_file, "{} has {} indexes; name one, such as {}", folder.string(),
         indexes.size(), indexes.front().filename().string());
  }
  if (!indexes.empty()) return open_index(indexes.front());
  if (files.empty()) {
    fail(ErrorKind::invalid_tensor_file, "{} has no .safetensors file", folder.string());
  }
  return open_all(files);
}

}  // namespace

Checkpoint open_checkpoint(const fs::path& path) {
  std::error_code reported_when_opened;
  if (fs::is_directory(path, reported_when_opened)) return open_folder(path);
  return path.extension() == ".json" ? open_index(path) : open_file(path);
}

Checkpoint open_ranges(const fs::path& path, List<TensorRange> ranges) {
  const auto file = std::make_shared<const OpenFile>(path);
  Checkpoint checkpoint;
  for (const auto& [name, offset, dtype, shape] : ranges) {
    if (offset > file->size() || shape.elements() > (file->size() - offset) / size_of(dtype)) {
      fail(ErrorKind::invalid_tensor_file,
           "{}: tensor '{}', a {} {} from byte {}, passes the end of the file's {} bytes",
           file->name(), name, to_string(dtype), to_string(shape), offset, file->size());
    }
    const StoredTensor stored{&stored_type(dtype), shape, 0, shape.elements() * size_of(dtype)};
    if (!checkpoint.tensors.try_emplace(name, Checkpoint::Tensor{stored, file, offset}).second) {
      fail(ErrorKind::invalid_tensor_file, "{}: two ranges are named '{}'", file->name(), name);
    }
  }
  return checkpoint;
}

}  // namespace ingot::detail
