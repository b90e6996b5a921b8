#pragma once

#include <utility>

#include "handles.hpp"

namespace ingot::python {

/// A texture, and the stream that arrays of its texels use. Copying one needs the GIL.
class PyTexture : public Texture {
 public:
  PyTexture(const PyStream& stream, Texture texture)
      : Texture(std::move(texture)), first_level_(stream, texels()) {}

  [[nodiscard]] const PyStream& stream() const { return first_level_.stream(); }
  [[nodiscard]] const PyStream& work_stream() const { return first_level_.work_stream(); }

 private:
  PyArray first_level_;
};

}  // namespace ingot::python
