// What tools need of the object file behind a CPU image. They get nothing unless it is ELF.
#pragma once

#include "compiler/cpu/image.hpp"

namespace ingot::compiler {

void read_lines(llvm::StringRef object, const SectionOffsets& sections,
                protocol::Commentary& commentary);
void keep_object(std::string object, const SectionOffsets& sections,
                 protocol::Commentary& commentary);

}  // namespace ingot::compiler
