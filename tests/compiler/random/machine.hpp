// The state that the reference interpreter works on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/random/type.hpp"

namespace ingot::test::random {

inline constexpr unsigned kSimdWidth = 32;

using Bytes = std::vector<std::uint8_t>;

enum class Space : std::uint8_t {
  bytes,                 ///< An argument that is passed by value.
  input,                 //
  output,                //
  threadgroup_argument,  //
  threadgroup,           ///< This and the rest are no arguments.
  thread,
  constant,
};

/// The address space in MSL, with `const` for an input.
std::string qualifier(Space space);

struct Thread {
  unsigned index = 0;  ///< In its threadgroup.
  std::vector<Value> variables;
  /// The buffers and arrays as this thread sees them, and then the stack of its local ones.
  std::vector<std::shared_ptr<Bytes>> objects;
};

/// The threads of one threadgroup that run a statement together, in the order of their indices.
using Active = std::vector<Thread*>;

/// An address has the object's number in its upper half, and an offset in bytes in its lower.
constexpr Value start_of(std::size_t object) { return Value{object} << 32; }

/// A scalar in an element, however deeply it is nested.
struct Member {
  std::string suffix;  ///< Such as `.x`; empty for a scalar element.
  Type type;
  unsigned offset;

  [[nodiscard]] Value read(const std::uint8_t* element) const;
  void write(std::uint8_t* element, Value value) const;
};

struct ElementType;

/// A data member of a struct, as it is declared.
struct Field {
  std::string name;
  std::shared_ptr<const ElementType> element;
  unsigned offset;
  unsigned length;  ///< It is an array if this is more than 1.
};

struct ElementType {
  std::string name;
  unsigned size;
  std::vector<Member> members;
  bool is_vector = false;
  std::vector<Field> fields = {};  ///< Only a struct with methods lists them.
};

enum class Form : std::uint8_t {
  array,       ///< An array or a pointer.
  single,      ///< A variable or a reference, which is its own only element.
  components,  ///< A vector, which takes a subscript but no pointer can lead into.
};

/// Memory that the kernel can name, and the bytes that stand for it.
struct View {
  std::string name;
  ElementType element;
  Space space;
  unsigned length;
  std::function<Value(const Thread&)> origin;  ///< Gives the address of the first element.
  Form form = Form::array;
  /// The variable that `origin` reads, if that is all it does.
  std::optional<std::size_t> pointer = {};

  /// The MSL of an element.
  [[nodiscard]] std::string subscript(const std::string& index) const;
  /// Declares a pointer or reference of this name that can take this memory. `type` stands for the
  /// element's name.
  [[nodiscard]] std::string parameter(const std::string& type) const;

  [[nodiscard]] Value address(const Thread& thread, Value index) const;
  /// Throws `std::logic_error` for an index out of range, which is the generator's fault.
  [[nodiscard]] std::uint8_t* locate(const Thread& thread, Value index) const;
  [[nodiscard]] Value read(const Thread& thread, Value index, const Member& member) const;
  void write(const Thread& thread, Value index, const Member& member, Value value) const;
};

}  // namespace ingot::test::random
