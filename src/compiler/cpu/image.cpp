#include "compiler/cpu/image.hpp"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/Support/Endian.h>

#include "compiler/failure.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::jitlink;
namespace {

// Far from zero and from each other, so that the linker never shortens a reference to an absolute
// or a direct one.
constexpr std::uint64_t kImageAddress = 1ULL << 40;
constexpr std::uint64_t kImportAddress = 1ULL << 46;

/// Lays all segments out in the program's code.
class ImageMemory final : public JITLinkMemoryManager {
 public:
  explicit ImageMemory(std::string& image) : image_(image) {}

  void allocate(const JITLinkDylib* /*library*/, LinkGraph& graph,
                OnAllocatedFunction done) override {
    BasicLayout layout(graph);
    std::uint64_t end = 0;
    for (auto& [group, segment] : layout.segments()) {
      end = alignTo(end, segment.Alignment);
      segment.Addr = orc::ExecutorAddr(kImageAddress + end);
      end += segment.ContentSize + segment.ZeroFillSize;
    }
    image_.resize(end);
    for (auto& [group, segment] : layout.segments()) {
      segment.WorkingMem = image_.data() + (segment.Addr.getValue() - kImageAddress);
    }
    if (llvm::Error error = layout.apply()) return done(std::move(error));
    done(std::make_unique<Allocation>());
  }

  void deallocate(std::vector<FinalizedAlloc> allocations, OnDeallocatedFunction done) override {
    for (FinalizedAlloc& allocation : allocations) allocation.release();
    done(llvm::Error::success());
  }

 private:
  struct Allocation final : InFlightAlloc {
    void abandon(OnAbandonedFunction done) override { done(llvm::Error::success()); }
    void finalize(OnFinalizedFunction done) override {
      done(FinalizedAlloc(orc::ExecutorAddr(kImageAddress)));
    }
  };

  std::string& image_;
};

class ImageLinker final : public JITLinkContext {
 public:
  ImageLinker(protocol::Program& program, SectionOffsets& sections, std::string& problem)
      : JITLinkContext(nullptr),
        program_(program),
        sections_(sections),
        problem_(problem),
        memory_(program.code) {}

  JITLinkMemoryManager& getMemoryManager() override { return memory_; }
  void notifyFailed(llvm::Error error) override { problem_ = toString(std::move(error)); }
  llvm::Error notifyResolved(LinkGraph& /*graph*/) override { return llvm::Error::success(); }
  void notifyFinalized(JITLinkMemoryManager::FinalizedAlloc allocation) override {
    allocation.release();
  }

  void lookup(const LookupMap& symbols,
              std::unique_ptr<JITLinkAsyncLookupContinuation> continuation) override {
    AsyncLookupResult addresses;
    for (const auto& [name, flags] : symbols) {
      addresses[name] = {orc::ExecutorAddr(kImportAddress), JITSymbolFlags::Exported};
    }
    continuation->run(std::move(addresses));
  }

  llvm::Error modifyPassConfig(LinkGraph& /*graph*/, PassConfiguration& passes) override {
    passes.PostFixupPasses.emplace_back([this](LinkGraph& graph) {
      record(graph);
      return llvm::Error::success();
    });
    return llvm::Error::success();
  }

 private:
  void record(LinkGraph& graph) {
    // Mach-O puts an underscore before C names.
    const std::size_t prefix = graph.getTargetTriple().isOSBinFormatMachO() ? 1 : 0;
    for (const Symbol* symbol : graph.defined_symbols()) {
      if (symbol->hasName() && (*symbol->getName()).substr(prefix) == program_.entry) {
        program_.cpu.entry_offset = symbol->getAddress().getValue() - kImageAddress;
      }
    }
    for (Block* block : graph.blocks()) {
      // Debug information is no part of the image.
      if (block->getSection().getMemLifetime() == orc::MemLifetime::NoAlloc) continue;
      sections_.try_emplace(
          block->getSection().getName(),
          SectionRange(block->getSection()).getStart().getValue() - kImageAddress);
      for (const Edge& edge : block->edges()) {
        if (StringRef(graph.getEdgeKindName(edge.getKind())) != "Pointer64") continue;
        const bool imported = edge.getTarget().isExternal();
        protocol::Relocation& relocation = program_.cpu.relocations.emplace_back();
        relocation.offset = block->getFixupAddress(edge).getValue() - kImageAddress;
        if (imported) relocation.symbol = (*edge.getTarget().getName()).substr(prefix);
        char* word = &program_.code[relocation.offset];
        support::endian::write64le(
            word, support::endian::read64le(word) - (imported ? kImportAddress : kImageAddress));
      }
    }
  }

  protocol::Program& program_;
  SectionOffsets& sections_;
  std::string& problem_;
  ImageMemory memory_;
};

}  // namespace

SectionOffsets link_image(StringRef object, protocol::Program& program) {
  auto graph = createLinkGraphFromObject(MemoryBufferRef(object, "kernel"),
                                         std::make_shared<orc::SymbolStringPool>());
  if (!graph) internal_error("cannot read the object file: " + toString(graph.takeError()));
  std::string problem;
  SectionOffsets sections;
  jitlink::link(std::move(*graph), std::make_unique<ImageLinker>(program, sections, problem));
  if (!problem.empty()) internal_error("cannot link the kernel: " + problem);
  return sections;
}

}  // namespace ingot::compiler
