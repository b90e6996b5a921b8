// The state that the reference interpreter works on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ingot::test::random {

inline constexpr unsigned kSimdWidth = 32;

/// An integer of any type, extended to 64 bits as its signedness demands.
using Value = std::uint64_t;

struct Type {
  const char* name;
  unsigned bits;
  bool is_signed;

  [[nodiscard]] constexpr Value wrap(Value value) const {
    const unsigned spare = 64 - bits;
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

enum class Space : std::uint8_t { input, output, threadgroup, thread };

using Bytes = std::vector<std::uint8_t>;

struct Thread {
  unsigned index = 0;  ///< In its threadgroup.
  std::vector<Value> variables;
  std::array<Bytes*, 4> memory = {};  ///< By `Space`.
};

/// The threads of one threadgroup that run a statement together, in the order of their indices.
using Active = std::vector<Thread*>;

struct Member {
  std::string suffix;  ///< Such as `.x`; empty for a scalar element.
  Type type;
  unsigned offset;
};

struct ElementType {
  std::string name;
  unsigned size;
  std::vector<Member> members;
};

/// A pointer or array of the kernel, and the bytes that stand for it.
struct View {
  std::string name;
  ElementType element;
  Space space;
  std::size_t offset;
  unsigned length;

  [[nodiscard]] Value read(const Thread& thread, Value index, const Member& member) const;
  void write(const Thread& thread, Value index, const Member& member, Value value) const;
};

}  // namespace ingot::test::random
