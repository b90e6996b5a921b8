// The textures and samplers of `ingot run`.
#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/npy.hpp"

namespace ingot::cli {

/// Takes words such as `linear,repeat`. Throws `std::invalid_argument`.
SamplerDescriptor parse_sampler(std::string_view words);

class RunTextures {
 public:
  /// Reads the files. Each texture takes the type that the kernel declares for its index.
  RunTextures(const RunOptions& run, const Stream& stream, const KernelInfo& kernel);

  void bind(Dispatch& dispatch) const;
  /// Gets the texels that `save` writes.
  void download();
  void save() const;

 private:
  struct Loaded {
    Texture texture;
    NpyArray file;  ///< With the texture's channels, which may be one more than the file's.
    bool added_alpha = false;
  };

  [[nodiscard]] Loaded upload(NpyArray file, const ArgumentInfo* declared) const;

  const RunOptions& run_;
  const Stream& stream_;
  const KernelInfo& kernel_;
  std::map<std::uint32_t, Loaded> loaded_;
};

}  // namespace ingot::cli
