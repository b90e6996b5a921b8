// Ingot's own limits on a source and its compilation. Metal's are in launch.hpp.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace ingot::protocol {

/// Of a source together with the files that it includes.
inline constexpr std::uint64_t kMaxSourceBytes = std::uint64_t{64} << 20;
/// NVIDIA's limit, which holds on every device.
inline constexpr std::uint64_t kMaxPrivateBytes = 512 << 10;
/// Calls of one function, or of several that call each other, that are under way at once.
inline constexpr std::uint32_t kMaxRecursionDepth = 32;
/// Of the tables and other program-scope constants that one kernel uses.
inline constexpr std::uint64_t kMaxConstantDataBytes = std::uint64_t{64} << 20;

/// A limit that an environment variable can change, or lift with 0.
struct AdjustableLimit {
  const char* variable;
  std::uint32_t usual;

  /// Nothing if the variable is set to something other than a whole number.
  [[nodiscard]] std::optional<std::uint32_t> value() const {
    const char* setting = std::getenv(variable);
    if (setting == nullptr || *setting == '\0') return usual;
    const char* end = setting + std::string_view(setting).size();
    std::uint32_t number = 0;
    const auto [stop, error] = std::from_chars(setting, end, number);
    if (error != std::errc() || stop != end) return std::nullopt;
    return number;
  }
};

inline constexpr AdjustableLimit kCompileSeconds = {"INGOT_COMPILE_SECONDS", 120};
inline constexpr AdjustableLimit kCompileMebibytes = {"INGOT_COMPILE_MIB", 4096};

}  // namespace ingot::protocol
