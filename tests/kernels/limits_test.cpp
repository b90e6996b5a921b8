// The limits that the command line's tests cannot reach, and the kinds of their errors.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/device_test.hpp"
#include "support/digest.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot {
namespace {

using Json = nlohmann::json;

TEST(Limits, Rank) {
  EXPECT_EQ(Shape(std::vector<std::int64_t>(64, 1)).rank(), 64);
  EXPECT_REFUSED(limit_exceeded, "65 axes; the limit is 64",
                 Shape(std::vector<std::int64_t>(65, 1)));
}

TEST(Limits, SourceSize) {
  EXPECT_REFUSED(limit_exceeded, "64 MiB", Library::from_source(std::string((64 << 20) + 1, ' ')));
  EXPECT_REFUSED(limit_exceeded, "64 MiB", Library::from_file("/dev/zero"));
}

TEST(Limits, OneThatEndsTheCompilerIsNotACrash) {
  EXPECT_REFUSED(limit_exceeded, "too deeply",
                 Library::from_source("constant bool b = " + std::string(2'000'000, '!') + "1;"));
}

TEST(Limits, TensorFiles) {
  constexpr std::uint64_t kTooLong = 100'000'000;
  const Stream stream = Device::cpu().new_stream();
  test::TemporaryDirectory folder;
  const auto load = [&](const char* name, const std::string& start, std::uint64_t size) {
    const std::filesystem::path path = folder.write(name, start);
    std::filesystem::resize_file(path, size);
    return TensorFile::load(stream, path);
  };
  const auto load_header = [&](const std::string& start, std::uint64_t length) {
    const std::string field(reinterpret_cast<const char*>(&length), sizeof length);
    return load("a.safetensors", field + start, sizeof length + length);
  };
  EXPECT_REFUSED(limit_exceeded, "header has 100000000 bytes; the limit is 99999999",
                 load_header("{", kTooLong));
  EXPECT_REFUSED(limit_exceeded, "index has 100000000 bytes", load("a.json", "{", kTooLong));

  const std::string header = Json{{"x", {{"dtype", "U8"}, {"shape", std::vector(65, 0)}}}}.dump();
  EXPECT_REFUSED(limit_exceeded, "tensor 'x': a shape has 65 axes",
                 load_header(header, header.size()));
}

constexpr std::size_t kFrameBytes = 40;

/// Loads the payload under a frame whose checksum is right.
Library load_payload(std::string_view payload) {
  const std::uint64_t version_and_length[] = {2, payload.size()};
  std::string file = "\x89INGOT\r\n";
  file.append(reinterpret_cast<const char*>(version_and_length), sizeof version_and_length);
  file.append(detail::digest(payload)).append(payload);
  return Library::from_precompiled(std::as_bytes(std::span(file)));
}

TEST(MalformedLibrary, DeepValuesDoNotExhaustTheStack) {
  constexpr std::size_t kDepth = 1'000'000;
  // Lists, and then lists, strings and maps of unstated length, and tags.
  for (const char opening : {'\x81', '\x9f', '\x7f', '\x5f', '\xbf', '\xc6'}) {
    EXPECT_REFUSED(invalid_library, "damaged", load_payload(std::string(kDepth, opening)));
  }
  EXPECT_REFUSED(invalid_library, "ends inside",
                 load_payload("\x9b\x7f\xff\xff\xff\xff\xff\xff\xff"));
}

TEST(MalformedLibrary, NumbersThatTheHostWouldTrustAreChecked) {
  const Library source = test::load(R"(
    constant int kUnused [[function_constant(0)]];
    kernel void test(device int* y) { y[0] = 7; })");
  const std::vector<std::byte> bytes =
      precompile(source, {.targets = {default_precompile_targets().front()}}).bytes;
  const Json archive = Json::from_cbor(std::string_view(
      reinterpret_cast<const char*>(bytes.data()) + kFrameBytes, bytes.size() - kFrameBytes));
  const auto load_with = [&](const std::string& field, const Json& value) {
    Json changed = archive;
    changed.at(Json::json_pointer(field)) = value;
    std::string payload;
    Json::to_cbor(changed, payload);
    return load_payload(payload);
  };
  EXPECT_EQ(load_with("/warnings", "none").check(), "none");

  const std::string code = "/functions/0/programs/0/program/";
  const Json object = Json::object();
  for (const auto& [field, value, problem] :
       std::vector<std::tuple<std::string, Json, const char*>>{
           {"/source/math", 3, "math mode"},
           {"/constants/0/scalar", 99, "unknown type"},
           {"/constants/0/components", 5, "unknown type"},
           {"/kernels/0/arguments/0/kind", 99, "unknown kind"},
           {"/functions/0/programs/0/target/inline_slots", Json::array({object}), "as bytes"},
           {code + "checks", "x", "for the sanitizer"},
           {code + "cpu/entry_offset", -1, "entry point"},
           {code + "cpu/relocations", Json::array({Json{{"offset", -4}}}), "relocation"},
           {code + "cpu/scratch_bytes", -1, "private memory"},
           {code + "static_threadgroup_bytes", -1, "threadgroup memory"},
           {code + "argument_block_bytes", 0, "impossible size"},
           {code + "argument_block_bytes", 4097, "impossible size"},
           {code + "bindings/0/offset", 0, "outside its argument block"},
           {code + "bindings/0/offset", -4, "outside its argument block"},
           {code + "bindings/0/argument/index", -1, "no slot"},
           {code + "bindings/0/argument/index", 31, "too high"},
           {code + "bindings/0/argument/alignment", 0, "power of two"},
       }) {
    EXPECT_REFUSED(invalid_library, problem, load_with(field, value)) << field;
  }
}

}  // namespace
}  // namespace ingot
