// The objects that more than one part of the double knows.
#pragma once

#include <deque>
#include <functional>
#include <ingot/ingot.hpp>
#include <optional>
#include <vector>

#include "runtime.hpp"

namespace metal_double {

/// Where kernels really run.
const ingot::Stream& cpu_stream();

struct String : Body {
  static constexpr const char* kClass = "NSString";
  explicit String(std::string initial = {}) : text(std::move(initial)) {}
  std::string text;
};

struct Dictionary : Body {
  static constexpr const char* kClass = "NSMutableDictionary";
  std::map<std::string, std::string> entries;
};

/// Autoreleased.
Id make_error(NSInteger code, const std::string& text);
Id make_array(Id only_element);

struct Device : Body {
  static constexpr const char* kClass = "MTLDevice";
};

/// The same pages at two addresses. The host's faults on an access that conflicts with an
/// incomplete command's, and the GPU's faults outside a command that has declared them.
struct Buffer : Body {
  static constexpr const char* kClass = "MTLBuffer";
  explicit Buffer(std::size_t bytes);
  ~Buffer() override;

  void add_use(int change, bool writes);
  void open_to_gpu(bool is_open) const;

  std::size_t length;
  std::size_t mapped;
  std::byte* contents;
  std::byte* gpu_view;
  std::optional<ingot::Buffer> on_cpu;
  int incomplete_reads = 0;
  int incomplete_writes = 0;
};

struct Use {
  Strong<Buffer> buffer;
  bool writes = false;
};

inline constexpr NSUInteger kLinearAlignment = 16;

struct Texture : Body {
  static constexpr const char* kClass = "MTLTexture";
  Texture(ingot::Texture texels, Strong<Buffer> under)
      : on_cpu(std::move(texels)), buffer(std::move(under)) {}
  ingot::Texture on_cpu;
  Strong<Buffer> buffer;  ///< Null unless it lies over one.
};

struct SamplerState : Body {
  static constexpr const char* kClass = "MTLSamplerState";
  explicit SamplerState(const ingot::SamplerDescriptor& descriptor) : sampler(descriptor) {}
  ingot::Sampler sampler;
};

struct Pipeline : Body {
  static constexpr const char* kClass = "MTLComputePipelineState";
  Pipeline(ingot::Function kernel, NSUInteger limit)
      : function(std::move(kernel)), most_threads(limit) {}
  ingot::Function function;
  NSUInteger most_threads;
};

struct Event : Body {
  static constexpr const char* kClass = "MTLSharedEvent";
  std::uint64_t value = 0;
};

struct Queue;

/// It runs as late as Metal may: only once somebody waits for it, or has kept asking.
struct CommandBuffer : Body {
  static constexpr const char* kClass = "MTLCommandBuffer";
  explicit CommandBuffer(Id owner);
  ~CommandBuffer() override;

  void require_open_to_encoders() const;
  void add(std::vector<Use> uses, std::function<void()> run);

  struct Command {
    std::vector<Use> uses;
    std::function<void()> run;
  };

  Strong<Queue> queue;
  std::vector<Command> commands;
  std::vector<std::pair<Id, std::uint64_t>> signals;
  bool has_encoder = false;
  NSUInteger status = 0;
  int polls = 0;
  std::optional<NSInteger> error_code;
  double end_time = 0;
};

struct Queue : Body {
  static constexpr const char* kClass = "MTLCommandQueue";
  std::deque<Strong<CommandBuffer>> committed;
  bool has_residency_set = false;
};

Id make_buffer(NSUInteger length, NSUInteger options);
/// `buffer` is null for a texture with memory of its own.
Id make_texture(Id descriptor, Id buffer, NSUInteger offset, NSUInteger row_bytes);
Id make_sampler(Id descriptor);
Id make_residency_set(Id descriptor);
Id make_library(Id source, Id options, Id* error);
Id make_pipeline(Id function);
Id make_compute_encoder(Id command_buffer);
Id make_blit_encoder(Id command_buffer);

void define_foundation();
void define_device();
void define_buffers();
void define_textures();
void define_libraries();
void define_commands();
void define_encoders();
void define_matrices();

}  // namespace metal_double
