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
  DenseMap<std::uint64_t, std::uint64_t> starts;
  commentary.code_start = UINT32_MAX;
  for (const object::SectionRef& section : file->sections()) {
    if (!section.isText() || section.getSize() == 0) continue;
    const std::uint32_t start = sections.lookup(cantFail(section.getName()));
    starts[section.getIndex()] = start;
    commentary.code_start = std::min(commentary.code_start, start);
    commentary.code_end = std::max<std::uint32_t>(commentary.code_end, start + section.getSize());
  }
  for (const std::unique_ptr<DWARFUnit>& unit : dwarf->compile_units()) {
    const DWARFDebugLine::LineTable* table = dwarf->getLineTableForUnit(unit.get());
    if (!table) continue;
    for (const DWARFDebugLine::Row& row : table->Rows) {
      protocol::CodeLine line{
          static_cast<std::uint32_t>(starts.lookup(row.Address.SectionIndex) + row.Address.Address),
          "", row.Line};
      if (row.Line != 0 && !row.EndSequence &&
          table->getFileNameByIndex(row.File, unit->getCompilationDir(),
                                    DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                                    line.file))
        commentary.lines.push_back(std::move(line));
    }
  }
  std::ranges::sort(commentary.lines, {}, &protocol::CodeLine::offset);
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
