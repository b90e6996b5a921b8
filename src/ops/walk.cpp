#include "ops/walk.hpp"

namespace ingot::detail {

Walk::Walk(std::span<const std::int64_t> lengths, List<Strides> views) : row_(views.size() + 1) {
  words_.reserve(row_ * (lengths.size() + 1));
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] == 1) continue;
    bool continues = !words_.empty();
    for (std::size_t view = 0; continues && view < views.size(); ++view) {
      continues = stride(rank() - 1, view) == lengths[axis] * views[view][axis];
    }
    const std::int64_t outer = continues ? length(rank() - 1) : 1;
    if (continues) words_.resize(words_.size() - row_);
    words_.push_back(outer * lengths[axis]);
    for (const Strides& strides : views) words_.push_back(strides[axis]);
  }
  if (words_.empty()) words_.assign(row_, 1);
}

}  // namespace ingot::detail
