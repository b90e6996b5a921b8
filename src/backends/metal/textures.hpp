// Metal's own objects for Ingot's textures and samplers. Callers provide the `Pool`.
#pragma once

#include <map>
#include <mutex>

#include "backends/metal/memory.hpp"
#include "backends/texture.hpp"

namespace ingot::backend::metal {

/// Metal can lay a texture over a buffer only if it is flat, has one level and is aligned. Any
/// other is a mirror, which each launch fills from the buffer, and copies back if it wrote to it.
class MetalTexture final : public NativeTexture {
 public:
  MetalTexture(Id device, const Texture& texture, Place texels);

  [[nodiscard]] std::uint64_t resource_id() const override;
  [[nodiscard]] Id object() const { return object_; }
  [[nodiscard]] bool is_mirror() const { return is_mirror_; }

  void fill_mirror(Id blit_encoder) const { transfer(blit_encoder, true); }
  void copy_back(Id blit_encoder) const { transfer(blit_encoder, false); }

 private:
  void transfer(Id blit_encoder, bool to_texture) const;

  Texture texture_;
  Place texels_;
  bool is_mirror_;
  Object object_;
};

/// Programs have few, so each is kept once it is made. Any thread may use this.
class Samplers {
 public:
  explicit Samplers(Id device) : device_(device) {}

  Id state_for(std::uint64_t bits);

 private:
  Id device_;
  std::mutex mutex_;
  std::map<std::uint64_t, Object> states_;
};

}  // namespace ingot::backend::metal
