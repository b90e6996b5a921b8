// What the library and the compiler process say to each other. The process reads one request from
// standard input, writes one response to standard output and exits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/sanitizer.hpp"
#include "protocol/launch.hpp"
#include "protocol/overlaps.hpp"
#include "protocol/resources.hpp"

namespace ingot::protocol {

enum class MathMode : std::uint8_t { fast, relaxed, safe };

/// As `__METAL_VERSION__` has it.
enum class Language : std::uint16_t { metal_3_2 = 320, metal_4_0 = 400 };

/// Text by absolute path.
using Files = std::map<std::string, std::string>;

struct Source {
  std::string path;  ///< Shown in diagnostics; quoted includes are looked up beside it.
  std::string text;
  std::string working_directory;  ///< Absolute; relative paths start here.
  std::vector<std::string> include_directories;
  std::vector<std::string> defines;  ///< `NAME` or `NAME=VALUE`.
  MathMode math = MathMode::fast;
  /// `Response::includes` of the `index` request. Only that request reads the user's files from
  /// disk, so a library stays what it was when it was loaded.
  Files includes;
  bool strict = false;  ///< Refuses what only Ingot's compiler takes.
  Language language = Language::metal_3_2;
};

enum class Scalar : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  bfloat16,  ///< No function constant has it.
};

struct Constant {
  std::string name;
  std::uint32_t index = 0;
  Scalar scalar = Scalar::boolean;
  std::uint32_t components = 1;
};

/// The sender has checked the value against the declared type.
struct ConstantValue {
  std::uint32_t index = 0;
  std::vector<std::uint64_t> bits;  ///< One per component, in the low bits.
};

enum class ArgumentKind : std::uint8_t {
  device,
  constant,
  threadgroup,
  builtin,
  texture,
  sampler,
  tensor,
};

/// As `MemberInfo`.
struct Member {
  std::uint32_t first_id = 0;
  std::uint32_t count = 1;
  std::uint32_t offset = 0;
  std::uint32_t stride = 0;
};

struct Argument {
  std::string name;
  std::string type;  ///< As MSL spells it.
  ArgumentKind kind = ArgumentKind::device;
  std::string builtin;      ///< The attribute's name, for a built-in.
  std::int32_t index = -1;  ///< Negative for a built-in, or if it depends on an unset constant.
  bool optional = false;    ///< Has `[[function_constant]]`.
  bool writable = false;    ///< Points or refers to something that is not const.
  bool reference = false;
  std::uint32_t element_bytes = 0;  ///< Of what it points or refers to; 0 for `void`.
  std::uint32_t alignment = 1;
  std::optional<Scalar> scalar;  ///< If that is made of scalars of one type, the type.
  std::optional<TextureSignature> texture;
  std::optional<TensorSignature> tensor;
  std::vector<Member> members;
};

/// How many indices Metal has for arguments of this kind.
constexpr std::uint32_t slots_for(ArgumentKind kind) {
  if (kind == ArgumentKind::texture) return kTextureSlots;
  return kind == ArgumentKind::sampler ? kSamplerSlots : kBufferSlots;
}

/// 0 if it needs none.
inline std::uint32_t descriptor_bytes_of(const Argument& argument) {
  if (argument.texture) return sizeof(layouts::texture_layout);
  if (argument.tensor) return 2 * sizeof(layouts::word) * argument.tensor->extents.size();
  return argument.kind == ArgumentKind::sampler ? sizeof(layouts::word) : 0;
}

struct Kernel {
  std::string name;
  std::vector<Argument> arguments;
  std::vector<std::uint32_t> constants;  ///< Indices of the function constants that it mentions.
  std::vector<std::uint32_t> optional_constants;  ///< Those of them that it can do without.
  std::uint32_t max_threads = kMaxThreadsPerThreadgroup;
};

/// What a kernel is passed for an argument that is present under the given constants. A texture or
/// a tensor has two: its memory, and then its descriptor. A sampler has only a descriptor.
struct Binding {
  Argument argument;
  /// For a descriptor, its size. It lies in the argument block, as `resources.hpp` lays it out.
  std::uint32_t descriptor_bytes = 0;
  bool used = false;  ///< An unused argument needs nothing bound and has no field.
  bool written = false;
  /// Where its field lies in the argument block. A buffer's field is its 64-bit address or, in an
  /// inline slot, the bytes themselves. A threadgroup argument's field is a 32-bit offset into the
  /// launch's dynamic threadgroup memory.
  std::uint32_t offset = 0;
  /// Where a buffer's `AddressRange` lies, or a threadgroup argument's 32-bit length. 0 if the code
  /// needs none.
  std::uint32_t bounds_offset = 0;
  bool has_atomics = false;  ///< Of a texture, whose format then has to suit them.

  [[nodiscard]] bool is_descriptor() const { return descriptor_bytes != 0; }
  [[nodiscard]] bool is_texture_memory() const {
    return argument.kind == ArgumentKind::texture && !is_descriptor();
  }
  /// What stands for its memory in `Overlaps`, or 0 if nothing can overlap that.
  [[nodiscard]] std::uint32_t overlap_bit() const {
    if (is_descriptor() || argument.kind == ArgumentKind::threadgroup) return 0;
    return is_texture_memory() ? Overlaps::kTextures : 1U << argument.index;
  }
};

/// A buffer slot whose contents travel inside the argument block. The kernel must not write it.
struct InlineSlot {
  std::uint32_t index = 0;
  std::uint32_t capacity = 0;

  friend bool operator==(const InlineSlot&, const InlineSlot&) = default;
};

enum class Architecture : std::uint8_t { cpu, cuda, metal };

struct Target {
  Architecture architecture = Architecture::cpu;
  /// An LLVM processor name, such as `sm_90` or `x86-64-v3`. Empty means this machine's CPU.
  std::string processor;
  std::uint32_t cuda_driver_version = 0;  ///< As from `cuDriverGetVersion`; bounds the PTX version.
  LaunchShape shape;
  std::vector<InlineSlot> inline_slots;
  bool checked = false;  ///< CPU: code for the sanitizer, as `checks.hpp` describes.
  std::vector<std::string> disabled_passes;
  Overlaps overlaps;
  /// The kernel is one of Ingot's own. Those are clean under the sanitizer, and go without guards.
  bool trusted = false;
  /// The size of the launch's threadgroups, which the code may rely on to go without guards.
  Extent threadgroup = kLargestThreadgroup;
  KnownResources resources;
};

/// What code is to let a tool see. No stored library has such code.
struct Insight {
  /// For checked code, a bit for each buffer index whose memory is partly unwritten.
  std::uint32_t unwritten_buffers = 0;
  bool has_huge_buffers = false;  ///< Likewise: a 32-bit offset may be too short for some buffer.
  bool has_lines = false;         ///< The code keeps its source lines.
  bool is_debugged = false;       ///< CPU: unoptimized code for one thread, as in `debugging.hpp`.

  friend bool operator==(const Insight&, const Insight&) = default;
};

/// The code of a CPU image from this offset on.
struct CodeLine {
  std::uint32_t offset = 0;
  std::string file;
  std::uint32_t line = 0;
};

/// What the compiler made of a line.
struct LineNote {
  SourceFrame place;
  std::string text;
};

/// What comes with a program for the sake of its `Insight`.
struct Commentary {
  std::vector<CodeLine> lines;
  /// The offsets between which a CPU image has instructions. Its constants lie outside them.
  std::uint32_t code_start = 0;
  std::uint32_t code_end = 0;
  std::vector<LineNote> notes;
  /// For a debugger, the ELF file of the image, and the offsets in it of the 64-bit words to which
  /// the image's address is added.
  std::string object;
  std::vector<std::uint32_t> section_addresses;
  std::uint32_t globals_bytes = 0;  ///< That each debugged thread needs.
};

/// A 64-bit word of a CPU image to which the loader adds an address.
struct Relocation {
  std::uint32_t offset = 0;
  std::string symbol;  ///< A function of the C runtime; empty means the image's own address.
};

struct CpuProgram {
  std::vector<Relocation> relocations;
  std::uint32_t entry_offset = 0;  ///< Of the `CpuEntry` in the image.
  std::uint64_t scratch_bytes = 0;
};

struct CudaProgram {
  /// The code waits for the kernel before it, so it may be started before that has ended.
  bool starts_early = false;
  /// A bit for each buffer that it reads before that wait. It must not be started early if a kernel
  /// that may still be running writes one.
  std::uint32_t early_buffers = 0;
  /// A block can run this many threadgroups that are neighbours along x. It does so if the grid is
  /// narrower than the dispatch, and then needs a block for each batch.
  std::uint32_t threadgroups_per_block = 1;
  /// The PTX has to be assembled as an object, and then linked.
  bool is_relocatable = false;
  /// The standard library's own threadgroup memory, which does not count toward Metal's limit. It
  /// comes first in the launch's dynamic memory.
  std::uint32_t workspace_bytes = 0;
  bool has_lines = false;  ///< The driver has to be asked to keep them.
};

struct Program {
  /// PTX text, or a CPU image to be mapped page-aligned, relocated, then made read-and-execute.
  /// For Metal, see `metal_job.hpp`.
  std::string code;
  /// Each target fills in only its own.
  CpuProgram cpu;
  CudaProgram cuda;
  std::vector<Binding> bindings;
  std::uint32_t argument_block_bytes = 0;
  std::uint32_t static_threadgroup_bytes = 0;
  std::uint32_t max_threads = kMaxThreadsPerThreadgroup;

  /// For checked code, its encoded `Checks`, which stay out of the precompiled format this way.
  std::string checks;
  std::string entry;  ///< The kernel's name, as an assembler can take it.
  /// Where the argument block has a `RangeTable`, or 0.
  std::uint32_t ranges_offset = 0;
  /// Where it has the address of a 32-bit word that the kernel sets if a recursion passes its
  /// limit, or 0. The back end fills this field in.
  std::uint32_t overflow_offset = 0;
  /// The code is only right for threadgroups that are no longer than this along any axis.
  Extent largest_threadgroup = kLargestThreadgroup;

  /// The `overlap_bit` of each argument that the kernel may write through.
  [[nodiscard]] std::uint32_t writable_buffers() const {
    std::uint32_t buffers = 0;
    for (const Binding& binding : bindings) {
      if (binding.argument.writable || binding.written) buffers |= binding.overlap_bit();
    }
    return buffers;
  }
};

enum class Action : std::uint8_t {
  index,       ///< Names the kernels and constants without instantiating kernel templates.
  reflect,     ///< Checks and describes `Request::kernel`, or every kernel if that is empty.
  compile,     ///< Generates code for `Request::kernel`.
  join,        ///< Prints `Request::modules` as one.
  preprocess,  ///< Prints the source with its macros expanded, and reads includes as `index` does.
};

/// What `Program::code` is to hold.
enum class Output : std::uint8_t {
  program,
  ir,        ///< As the code generator would take it.
  assembly,  ///< Only from `join`.
  nothing,   ///< The rest of the program still describes the kernel.
};

/// A function constant that was given no value, and so is an external global.
struct UnsetConstant {
  Constant constant;
  std::string symbol;
  bool guarded = false;  ///< The kernel asks `is_function_constant_defined` about it.
};

/// What the front end made of a kernel with no textures or tensors. It serves any target but
/// Apple's and the sanitizer's, and saves parsing the source again for each.
struct ParsedKernel {
  std::string bitcode;  ///< Empty if there is none.
  std::string symbol;
  std::vector<Binding> bindings;
  std::vector<UnsetConstant> unset_constants;
  std::uint32_t max_threads = kMaxThreadsPerThreadgroup;
};

struct Request {
  Action action = Action::index;
  Source source;
  std::string kernel;
  std::vector<ConstantValue> constants;
  Target target;
  Insight insight;
  Output output = Output::program;
  std::vector<std::string> modules;  ///< IR that `compile` gave for this target.
  ParsedKernel parsed;               ///< For `compile`, in place of the source's text.
};

enum class Status : std::uint8_t {
  ok,
  invalid_source,
  missing_constant,
  limit_exceeded,
  internal_error,
  invalid_option,
};

enum class PathKind : std::uint8_t { missing, directory, file };

/// What the search for headers found at each absolute path that it tried.
using Probes = std::map<std::string, PathKind>;

struct Inclusion {
  std::string path;
  std::uint32_t depth = 1;
};

struct Response {
  Status status = Status::ok;
  std::string diagnostics;  ///< Errors and warnings as a compiler prints them.

  std::vector<std::string> kernel_names;  ///< From `index`.
  std::vector<Constant> constants;        ///< From `index`.
  Files includes;                         ///< From `index`.
  Probes probes;                          ///< From `index`.
  std::vector<Kernel> kernels;            ///< From `reflect`.
  Program program;                        ///< From `compile`.
  Commentary commentary;                  ///< From `compile`.
  std::vector<Inclusion> inclusions;      ///< From `preprocess`.
  ParsedKernel parsed;                    ///< From `compile`, with `Output::nothing`.
};

std::string encode(const Request& request);
std::string encode(const Response& response);

/// These throw a `std::exception` if the bytes are not a whole message.
Request decode_request(std::string_view bytes);
Response decode_response(std::string_view bytes);

}  // namespace ingot::protocol
