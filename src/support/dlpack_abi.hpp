// The layouts that DLPack 1 fixes. Distributions still ship a header from before that version, and
// the names here differ from its own so that a program may include both.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "ingot/dtype.hpp"

namespace ingot::dlpack {

struct Version {
  std::uint32_t major = 1;
  std::uint32_t minor = 0;
};

enum class DeviceType : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

struct Device {
  DeviceType type = DeviceType::cpu;
  std::int32_t index = 0;

  [[nodiscard]] bool is_host() const {
    return type == DeviceType::cpu || type == DeviceType::cuda_host;
  }
  [[nodiscard]] bool is_cuda() const {
    return type == DeviceType::cuda || type == DeviceType::cuda_managed;
  }
};

enum class TypeCode : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
};

struct Type {
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  friend bool operator==(const Type&, const Type&) = default;
};

inline constexpr auto kTypes = std::to_array<std::pair<DType, Type>>({
    {DType::boolean, {TypeCode::boolean, 8}},
    {DType::int8, {TypeCode::signed_integer, 8}},
    {DType::uint8, {TypeCode::unsigned_integer, 8}},
    {DType::int16, {TypeCode::signed_integer, 16}},
    {DType::uint16, {TypeCode::unsigned_integer, 16}},
    {DType::int32, {TypeCode::signed_integer, 32}},
    {DType::uint32, {TypeCode::unsigned_integer, 32}},
    {DType::int64, {TypeCode::signed_integer, 64}},
    {DType::uint64, {TypeCode::unsigned_integer, 64}},
    {DType::float16, {TypeCode::floating, 16}},
    {DType::bfloat16, {TypeCode::bfloat, 16}},
    {DType::float32, {TypeCode::floating, 32}},
    {DType::complex64, {TypeCode::complex, 64}},
});

inline std::optional<DType> find_dtype(Type type) {
  const auto found = std::ranges::find(kTypes, type, &std::pair<DType, Type>::second);
  return found == kTypes.end() ? std::nullopt : std::optional(found->first);
}

inline Type type_of(DType dtype) {
  return std::ranges::find(kTypes, dtype, &std::pair<DType, Type>::first)->second;
}

struct Tensor {
  void* data;
  Device device;
  std::int32_t rank;
  Type type;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Null means row-major order.
  std::uint64_t byte_offset;
};

/// `DLManagedTensor`
struct LegacyManaged {
  Tensor tensor;
  void* context;
  void (*deleter)(LegacyManaged*);
};

inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kIsCopy = 2;

/// `DLManagedTensorVersioned`. Under another major version, only the deleter may be used.
struct Managed {
  Version version;
  void* context;
  void (*deleter)(Managed*);
  std::uint64_t flags;
  Tensor tensor;
};

/// What a Python type offers as `__dlpack_c_exchange_api__`. Its functions return 0, or set a
/// Python exception, and none of them orders any stream.
struct ExchangeApi {
  Version version;
  const void* older;
  const void* allocate;
  int (*lend)(void* object, Managed** result);
  const void* wrap;
  const void* describe;
  int (*current_stream)(DeviceType type, std::int32_t index, void** result);
};

}  // namespace ingot::dlpack
