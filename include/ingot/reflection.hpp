#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/function_constants.hpp"
#include "ingot/texture_types.hpp"

namespace ingot {

enum class ArgumentKind : std::uint8_t {
  device,
  constant,
  threadgroup,
  builtin,
  texture,
  sampler,
  tensor,  ///< It takes a buffer index.
};

/// Members of an argument buffer with consecutive `[[id]]`s, such as the elements of an array.
struct MemberInfo {
  std::uint32_t first_id = 0;
  std::uint32_t count = 1;
  std::uint32_t offset = 0;  ///< In bytes, like the stride.
  std::uint32_t stride = 0;
};

struct ArgumentInfo {
  std::string name;
  std::string type;  ///< As MSL spells it.
  ArgumentKind kind = ArgumentKind::device;
  std::string builtin;  ///< A built-in's attribute, such as `thread_position_in_grid`.
  /// The index in its attribute. A built-in has none, and neither has an argument whose index
  /// depends on a function constant with no value. An array of textures is listed element by
  /// element.
  std::optional<std::uint32_t> index;
  bool optional = false;            ///< A function constant decides whether it is present.
  bool writable = false;            ///< It points or refers to something that is not const.
  bool reference = false;           ///< It is a reference rather than a pointer.
  std::uint32_t element_bytes = 0;  ///< Of what it points or refers to; 0 for `void`.
  std::uint32_t alignment = 1;
  /// If what it points or refers to is made of scalars of one type, as a `float4` is, that type.
  std::optional<DType> scalar;
  std::optional<TextureType> texture_type;
  std::optional<TextureAccess> texture_access;
  std::optional<std::uint32_t> tensor_rank;
  /// Empty unless it is a struct with pointers, textures, samplers or `[[id]]`s.
  std::vector<MemberInfo> members;
};

struct ConstantInfo {
  std::string name;
  std::uint32_t index = 0;
  ConstantType type;
  /// Among a kernel's constants: it asks `is_function_constant_defined` about this one.
  bool optional = false;
};

struct KernelInfo {
  std::string name;
  std::vector<ArgumentInfo> arguments;
  std::vector<ConstantInfo> constants;  ///< The function constants that the kernel mentions.
  std::uint32_t max_threads_per_threadgroup = 0;
};

struct ArgumentUsage {
  ArgumentInfo argument;
  bool used = false;
  bool written = false;
};

struct KernelUsage {
  std::vector<ArgumentUsage> arguments;  ///< Those that are present, and that the host binds.
  std::size_t static_threadgroup_bytes = 0;
  std::uint32_t max_threads_per_threadgroup = 0;
};

}  // namespace ingot
