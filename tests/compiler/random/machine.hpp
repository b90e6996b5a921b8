// The state that the reference interpreter works on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot::test::random {

inline constexpr unsigned kSimdWidth = 32;

/// An integer of any type, extended to 64 bits as its signedness demands. Floating-point values are
/// whole numbers too, so that no order of evaluation rounds them.
using Value = std::uint64_t;

/// Floating-point variables hold 0 to this. The sum of two is exact even in `bfloat`.
inline constexpr Value kLargestReal = 127;

struct Type {
  const char* name;
  unsigned bits;
  bool is_signed;
  unsigned exponent_bits = 0;

  [[nodiscard]] constexpr bool is_real() const { return exponent_bits != 0; }

  [[nodiscard]] constexpr Value wrap(Value value) const {
    const unsigned spare = is_real() ? 0 : 64 - bits;
    return is_signed ? static_cast<Value>(static_cast<std::int64_t>(value << spare) >> spare)
                     : value << spare >> spare;
  }

  [[nodiscard]] constexpr bool less(Value left, Value right) const {
    return is_signed ? static_cast<std::int64_t>(left) < static_cast<std::int64_t>(right)
                     : left < right;
  }
};

inline constexpr Type kBool{"bool", 1, false};
inline constexpr Type kChar{"char", 8, true};
inline constexpr Type kUchar{"uchar", 8, false};
inline constexpr Type kShort{"short", 16, true};
inline constexpr Type kUshort{"ushort", 16, false};
inline constexpr Type kInt{"int", 32, true};
inline constexpr Type kUint{"uint", 32, false};
inline constexpr Type kLong{"long", 64, true};
inline constexpr Type kUlong{"ulong", 64, false};
inline constexpr Type kHalf{"half", 16, false, 5};
inline constexpr Type kBfloat{"bfloat", 16, false, 8};
inline constexpr Type kFloat{"float", 32, false, 8};

using Bytes = std::vector<std::uint8_t>;

struct Thread {
  unsigned index = 0;  ///< In its threadgroup.
  std::vector<Value> variables;
  std::vector<Bytes*> objects;  ///< The buffers and arrays, as this thread sees them.
};

/// The threads of one threadgroup that run a statement together, in the order of their indices.
using Active = std::vector<Thread*>;

struct Member {
  std::string suffix;  ///< Such as `.x`; empty for a scalar element.
  Type type;
  unsigned offset;

  [[nodiscard]] Value read(const std::uint8_t* element) const;
  void write(std::uint8_t* element, Value value) const;
};

struct ElementType {
  std::string name;
  unsigned size;
  std::vector<Member> members;
  bool is_vector = false;
};

/// A pointer or array of the kernel, and the bytes that stand for it.
struct View {
  std::string name;
  ElementType element;
  std::size_t object;
  unsigned length;
  /// The variable that holds its `address`, if that is not the start of `object`.
  std::optional<std::size_t> pointer = {};

  /// The object in the upper half, and the offset in bytes in the lower.
  [[nodiscard]] Value address(const Thread& thread, Value index) const;
  [[nodiscard]] Value read(const Thread& thread, Value index, const Member& member) const;
  void write(const Thread& thread, Value index, const Member& member, Value value) const;
};

}  // namespace ingot::test::random
