#include "compiler/insight/object_file.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>

namespace ingot::compiler {
using namespace llvm;

void read_lines(StringRef object, const SectionOffsets& sections,
                protocol::Commentary& commentary) {
  auto file =
      expectedToOptional(object::ELF64LEObjectFile::create(MemoryBufferRef(object, "kernel")));
  if (!file) return;
  const std::unique_ptr<DWARFContext> dwarf = DWARFContext::create(*file);
  for (const object::SectionRef& section : file->sections()) {
    if (!section.isText()) continue;
    const std::uint64_t start = sections.lookup(cantFail(section.getName()));
    const DILineInfoSpecifier wanted(DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath);
    for (const auto& [address, place] :
         dwarf->getLineInfoForAddressRange({0, section.getIndex()}, section.getSize(), wanted)) {
      if (place.Line != 0)
        commentary.lines.push_back(
            {static_cast<std::uint32_t>(start + address), place.FileName, place.Line});
    }
  }
}

void keep_object(std::string object, const SectionOffsets& sections,
                 protocol::Commentary& commentary) {
  const auto file = expectedToOptional(object::ELF64LEFile::create(object));
  if (!file) return;
  for (const object::ELF64LE::Shdr& header : cantFail(file->sections())) {
    const auto placed = sections.find(cantFail(file->getSectionName(header)));
    if (placed == sections.end()) continue;
    const std::uint32_t word = reinterpret_cast<const char*>(&header.sh_addr) - object.data();
    support::endian::write64le(&object[word], placed->second);
    commentary.section_addresses.push_back(word);
  }
  commentary.object = std::move(object);
}

}  // namespace ingot::compiler
