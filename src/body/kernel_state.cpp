#include "body/kernel_state.hpp"

#include <algorithm>

#include "body/descriptor.hpp"

namespace ingot::detail {

BodyKernelState::BodyKernelState(BodyKernelDescriptor descriptor)
    : descriptor_(std::move(descriptor)) {
  check_descriptor(descriptor_);
}

const BodyVariant& BodyKernelState::variant(const Signature& signature) {
  return entry_for(signature).variant.get([&] { return load(signature); });
}

BodyKernelState::Entry& BodyKernelState::entry_for(const Signature& signature) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, signature, &Entry::signature);
  return found != entries_.end() ? *found : entries_.emplace_back(signature);
}

BodyVariant BodyKernelState::load(const Signature& signature) const {
  GeneratedSource source = generate_source(descriptor_, signature);
  Library library =
      Library::from_source(source.text, {.name = generated_file_name(descriptor_),
                                         .include_directories = descriptor_.include_directories,
                                         .defines = descriptor_.defines,
                                         .math = descriptor_.math});
  Function function = library.function(source.kernel);
  return {std::move(library), std::move(function), std::move(source.parameters)};
}

}  // namespace ingot::detail
