#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "support/device_test.hpp"
#include "support/platform.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(TensorFiles);

std::string length_bytes(std::uint64_t length) {
  return {reinterpret_cast<const char*>(&length), sizeof length};
}

std::string contents(const std::string& header, const std::string& data = "") {
  return length_bytes(header.size()) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& range) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + range + "]}";
}

std::string one_byte_file(const std::string& name, char value) {
  return contents("{" + entry(name, "U8", "1", "0,1") + "}", {value});
}

std::size_t count_files(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST_P(TensorFiles, EveryDtypeSurvivesSavingAndLoading) {
  TemporaryDirectory folder;
  std::mt19937 random(1);
  std::map<std::string, Array> tensors;
  for (int code = 0; code <= static_cast<int>(DType::float32); ++code) {
    const auto dtype = static_cast<DType>(code);
    for (const Shape& shape : {Shape{}, Shape{0}, Shape{2, 0, 3}, Shape{3, 5}}) {
      std::vector<std::byte> bytes(shape.elements() * size_of(dtype));
      for (std::byte& byte : bytes)
        byte = std::byte(random() % (dtype == DType::boolean ? 2 : 256));
      tensors.emplace(std::string(to_string(dtype)) + to_string(shape),
                      array_from_bytes(stream(), bytes, shape, dtype));
    }
  }
  TensorFile::save(stream(), folder.path() / "a", tensors, {{"step", "7"}});

  const TensorFile file = TensorFile::load(stream(), folder.path() / "a");
  EXPECT_EQ(file.size(), tensors.size());
  EXPECT_EQ(file.metadata(), (TensorFile::Metadata{{"step", "7"}}));
  for (const auto& [name, saved] : tensors) {
    EXPECT_EQ(file.shape(name), saved.shape());
    EXPECT_EQ(file.dtype(name), saved.dtype());
    EXPECT_EQ(file.get(name).shape(), saved.shape());
    EXPECT_EQ(stream().read_bytes(file.get(name)), stream().read_bytes(saved)) << name;
  }
}

TEST_P(TensorFiles, SavesViewsAndLargeArrays) {
  TemporaryDirectory folder;
  std::vector<int> values(2'500'001);
  std::iota(values.begin(), values.end(), 0);
  const Buffer buffer = upload(values).buffer();
  TensorFile::save(stream(), folder.path() / "a",
                   {{"tail", Array(buffer, DType::int32, {values.size() - 1}, 4)},
                    {"view", Array::strided(buffer, DType::int32, {2, 2, 2}, {-1, 0, 3}, 4)}});
  const TensorFile file = TensorFile::load(stream(), folder.path() / "a");
  EXPECT_TRUE(stream().read<int>(file.get("tail")) ==
              std::vector(values.begin() + 1, values.end()));
  EXPECT_THAT(stream().read<int>(file.get("view")), ElementsAre(1, 4, 1, 4, 0, 3, 0, 3));
}

TEST_P(TensorFiles, LoadsUnalignedTensorsAndEightBitFloats) {
  TemporaryDirectory folder;
  const std::string header = "{" + entry("a", "F8_E4M3", "1", "0,1") + "," +
                             entry("b", "F32", "", "1,5") + "," + entry("c", "BF16", "1", "6,8") +
                             "," + entry("d", "F64", "1", "8,16") + "}";
  const TensorFile file = TensorFile::load(
      stream(), folder.write("a", contents(header, "\x38\0\0\xc0\x3f?\0\xc0--------"s)));
  EXPECT_THAT(file.names(), ElementsAre("a", "b", "c", "d"));
  EXPECT_EQ(file.dtype("a"), DType::uint8);
  EXPECT_THAT(stream().read<int>(file.get("a")), ElementsAre(0x38));
  EXPECT_THAT(stream().read<float>(file.get("b")), ElementsAre(1.5f));
  EXPECT_THAT(stream().read<float>(file.get("c")), ElementsAre(-2));
  EXPECT_EQ(file.shape("d"), Shape{1});
  EXPECT_REFUSED(unsupported_dtype, "tensor 'd' is F64", file.get("d"));
  EXPECT_FALSE(file.contains("e"));
  EXPECT_REFUSED(unknown_tensor, "no tensor 'e'", file.get("e"));
}

TEST_P(TensorFiles, ALengthThatBeginsLikeAnotherFormatLoads) {
  TemporaryDirectory folder;
  for (const std::size_t length : {std::size_t{'<'}, std::size_t{0x0280}}) {
    const fs::path path = folder.write("a", contents("{}" + std::string(length - 2, ' ')));
    EXPECT_TRUE(TensorFile::load(stream(), path).empty());
  }
}

TEST_P(TensorFiles, KeepsOnlyLiveTensorsUntilEvaluated) {
  TemporaryDirectory folder;
  const auto active = [&] { return device().memory_stats().active; };
  const std::size_t idle = active();
  const TensorFile file = TensorFile::load(stream(), folder.write("a", one_byte_file("x", 5)));
  EXPECT_EQ(active(), idle);
  {
    const Buffer first = file.get("x").buffer();
    EXPECT_EQ(file.get("x").buffer(), first);
    stream().fill(first, std::byte{9});
  }
  EXPECT_EQ(active(), idle);
  file.evaluate();
  EXPECT_GT(active(), idle);
  EXPECT_THAT(stream().read<int>(file.get("x")), ElementsAre(5));
}

TEST(TensorFileMemory, DroppedTensorsDoNotStayResident) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer's shadow of the file stays resident";
#endif
  using detail::resident_bytes;
  if (resident_bytes() == 0) GTEST_SKIP() << "this system does not report resident memory";
  constexpr std::size_t kTensorBytes = 4 << 20;
  TemporaryDirectory folder;
  const Stream stream = Device::cpu().new_stream();
  std::map<std::string, Array> tensors;
  const Array tensor = zeros(stream, {kTensorBytes}, DType::uint8);
  for (int index = 0; index < 16; ++index) tensors.emplace(std::to_string(index), tensor);
  TensorFile::save(stream, folder.path() / "a", tensors);

  const std::size_t before = resident_bytes();
  const TensorFile file = TensorFile::load(stream, folder.path() / "a");
  for (const std::string& name : file.names()) copy(stream, file.get(name));
  stream.synchronize();
  EXPECT_LT(resident_bytes(), before + 4 * kTensorBytes);
}

TEST_P(TensorFiles, SavesOverTheFileThatIsOpen) {
  TemporaryDirectory folder;
  const fs::path path = folder.write("a", one_byte_file("x", 5));
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  const TensorFile old = TensorFile::load(stream(), path);
  TensorFile::save(stream(), path, {{"y", old.get("x")}, {"x", upload<int>({1, 2})}});
  EXPECT_THAT(stream().read<int>(old.get("x")), ElementsAre(5));
  EXPECT_THAT(stream().read<int>(TensorFile::load(stream(), path).get("x")), ElementsAre(1, 2));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(count_files(folder.path()), 1);
}

TEST_P(TensorFiles, AFailedSaveKeepsTheOldFile) {
  TemporaryDirectory folder;
  const fs::path path = folder.write("a", one_byte_file("x", 5));
  const Array large = zeros(stream(), {100'000}, DType::uint8);
  const auto save = [&](const fs::path& where, const std::string& name) {
    TensorFile::save(stream(), where, {{name, large}});
  };
  EXPECT_REFUSED(invalid_argument, "reserves", save(path, "__metadata__"));
  EXPECT_REFUSED(invalid_argument, "UTF-8", save(path, "\xff"));
  EXPECT_REFUSED(io, "No such file", save(folder.path() / "absent/a", "x"));
  EXPECT_REFUSED(io, "not a regular file", save(folder.path(), "x"));

  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto refused = is_refused(ErrorKind::io, "too large", [&] { save(path, "x"); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);

  EXPECT_THAT(stream().read<int>(TensorFile::load(stream(), path).get("x")), ElementsAre(5));
  EXPECT_EQ(count_files(folder.path()), 1);
}

TEST_P(TensorFiles, LoadsShardsThroughLinks) {
  TemporaryDirectory folder;
  const fs::path snapshot = folder.path() / "snapshots/main";
  fs::create_directories(snapshot);
  const auto add = [&](const std::string& name, const std::string& blob, const std::string& text) {
    folder.write("blobs/" + blob, text);
    fs::create_symlink("../../blobs/" + blob, snapshot / name);
  };
  add("one.safetensors", "1", one_byte_file("x", 1));
  add("two.safetensors", "2", one_byte_file("y", 2));
  EXPECT_THAT(TensorFile::load(stream(), snapshot).names(), ElementsAre("x", "y"));
  add("stale.safetensors", "3", one_byte_file("y", 3));
  EXPECT_REFUSED(invalid_tensor_file, "'y' is in both", TensorFile::load(stream(), snapshot));

  add("model.safetensors.index.json", "4", R"({"metadata": {"total_size": 2},
      "weight_map": {"x": "one.safetensors", "y": "two.safetensors"}})");
  for (const fs::path& path : {snapshot, snapshot / "model.safetensors.index.json"}) {
    const TensorFile file = TensorFile::load(stream(), path);
    EXPECT_THAT(stream().read<int>(file.get("x")), ElementsAre(1));
    EXPECT_THAT(stream().read<int>(file.get("y")), ElementsAre(2));
    EXPECT_EQ(file.metadata().at("total_size"), "2");
  }
}

TEST_P(TensorFiles, RefusesABadIndexOrFolder) {
  TemporaryDirectory folder;
  EXPECT_REFUSED(invalid_tensor_file, "no .safetensors", TensorFile::load(stream(), folder.path()));
  EXPECT_REFUSED(io, "No such file", TensorFile::load(stream(), folder.path() / "absent"));
  const fs::path outside = folder.write("outside", one_byte_file("x", 1));
  folder.write("model/other", one_byte_file("y", 1));
  const auto load = [&](const std::string& shard) {
    return TensorFile::load(
        stream(), folder.write("model/a.index.json", R"({"weight_map": {"x": ")" + shard + "\"}}"));
  };
  EXPECT_REFUSED(invalid_tensor_file, "not a file in the index's folder", load("../outside"));
  EXPECT_REFUSED(invalid_tensor_file, "not a file in the index's folder", load(outside));
  EXPECT_REFUSED(invalid_tensor_file, "'x' is missing from its shard", load("other"));
  EXPECT_REFUSED(io, "absent", load("absent"));
  EXPECT_REFUSED(invalid_tensor_file, "no weight_map",
                 TensorFile::load(stream(), folder.write("config.json", "{}")));
}

TEST_P(TensorFiles, RefusesADamagedFileAtOpen) {
  const auto with = [](const std::string& entries) {
    return contents("{" + entries + "}", "12345678");
  };
  const std::string x = entry("x", "F32", "1", "0,4");
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "truncated"},
      {with(x).substr(0, 20), "truncated: the header"},
      {with(entry("x", "F32", "3", "0,12")), "truncated: tensor 'x'"},
      {with(entry("x", "F32", "3", "0,8")), "'x', F32 of shape [3], needs 12 bytes"},
      {with(entry("x", "F32", "1", "4,0")), "data_offsets of tensor 'x'"},
      {with(entry("x", "F32", "1", "18446744073709551611,18446744073709551615")), "data_offsets"},
      {with(entry("x", "F32", "-1", "0,4")), "shape of tensor 'x'"},
      {with(entry("x", "F32", "1.5", "0,4")), "shape of tensor 'x'"},
      {with(entry("x", "F32", "4294967296,4294967296", "0,0")), "'x' has too many"},
      {with(entry("x", "F32", "4611686018427387904", "0,0")), "'x' has too many"},
      {with(entry("x", "F33", "1", "0,4")), "'x' has the unknown dtype 'F33'"},
      {with(R"("x":3)"), "'x' has no dtype"},
      {with(x + "," + entry("y", "F32", "1", "3,7")), "'x' and 'y' overlap"},
      {with(x + "," + entry("x", "F32", "1", "4,8")), "names 'x' twice"},
      {with(R"("__metadata__":[])"), "metadata"},
      {with(x + ","), "not valid JSON"},
      {contents("[]"), "not a JSON object"},
      {contents(std::string(1'000'000, '[')), "nested"},
      {length_bytes(0) + "{}", "header's length is 0"},
      {length_bytes(100'000'000) + "{}", "header's length is 100000000"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS"},
      {"PK\3\4\0\0\x08\x08\0\0"s, "zip"},
      {"\x80\2\x8a\x0al\xfc\x9c\x46", "pickle"},
      {"GGUF\3\0\0\0\0"s, "GGUF"},
      {"\n<!DOCTYPE html><html>", "HTML"},
  };
  TemporaryDirectory folder;
  for (const auto& [text, cause] : files) {
    EXPECT_REFUSED(invalid_tensor_file, cause, TensorFile::load(stream(), folder.write("a", text)));
  }
}

TEST_P(TensorFiles, AFileThatShrinksIsAnError) {
  TemporaryDirectory folder;
  const fs::path path = folder.path() / "a";
  TensorFile::save(stream(), path, {{"x", zeros(stream(), {100'000}, DType::uint8)}});
  const TensorFile file = TensorFile::load(stream(), path);
  fs::resize_file(path, 100);
  EXPECT_REFUSED(invalid_tensor_file, "has shrunk", file.get("x"));
}

TEST_P(TensorFiles, AFileThatShrinksWhileItIsReadIsAnError) {
  TemporaryDirectory folder;
  const fs::path path = folder.path() / "a";
  TensorFile::save(stream(), path, {{"x", zeros(stream(), {16 << 20}, DType::uint8)}});
  const TensorFile file = TensorFile::load(stream(), path);
  std::atomic<int> loads = 0;
  const std::jthread truncator([&] {
    loads.wait(0);
    fs::resize_file(path, 100);
  });
  const auto load_for_ever = [&] {
    for (;; ++loads, loads.notify_one()) static_cast<void>(file.get("x"));
  };
  EXPECT_REFUSED(invalid_tensor_file, "has shrunk", load_for_ever());
}

}  // namespace
}  // namespace ingot::test
