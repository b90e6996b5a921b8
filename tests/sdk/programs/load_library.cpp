// On metal-cpp: runs the kernel `scale` of a library file, or of the default library, on 1 to 4
// with the given number of threads.
#define NS_PRIVATE_IMPLEMENTATION
#define MTL_PRIVATE_IMPLEMENTATION
#include <Metal/Metal.hpp>
#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  const auto pool = NS::TransferPtr(NS::AutoreleasePool::alloc()->init());
  const auto device = NS::TransferPtr(MTL::CreateSystemDefaultDevice());
  if (!device) return 2;
  NS::Error* error = nullptr;
  const auto library = NS::TransferPtr(
      argc > 2 ? device->newLibrary(NS::String::string(argv[2], NS::UTF8StringEncoding), &error)
               : device->newDefaultLibrary());
  if (!library) {
    std::fprintf(stderr, "%s\n",
                 error != nullptr ? error->localizedDescription()->utf8String() : "");
    return 1;
  }
  const auto function = NS::TransferPtr(library->newFunction(MTLSTR("scale")));
  const auto pipeline = NS::TransferPtr(device->newComputePipelineState(function.get(), &error));
  const int values[] = {1, 2, 3, 4};
  const auto buffer =
      NS::TransferPtr(device->newBuffer(values, sizeof values, MTL::ResourceStorageModeShared));
  const auto queue = NS::TransferPtr(device->newCommandQueue());
  MTL::CommandBuffer* commands = queue->commandBuffer();
  MTL::ComputeCommandEncoder* encoder = commands->computeCommandEncoder();
  encoder->setComputePipelineState(pipeline.get());
  encoder->setBuffer(buffer.get(), 0, 0);
  encoder->dispatchThreads({std::strtoul(argv[1], nullptr, 10), 1, 1}, {2, 1, 1});
  encoder->endEncoding();
  commands->addCompletedHandler([&](MTL::CommandBuffer* /*done*/) {
    const auto* x = static_cast<const int*>(buffer->contents());
    std::printf("%d %d %d %d on %s\n", x[0], x[1], x[2], x[3],
                device->architecture()->name()->utf8String());
  });
  commands->commit();
  commands->waitUntilCompleted();
}
