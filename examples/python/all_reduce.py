"""Each rank counts its share of the data with a Metal kernel, and all-reduces the counts in place.

torchrun --standalone --nproc-per-node 2 examples/python/all_reduce.py
"""

import os

import torch
import torch.distributed as dist

import ingot

SOURCE = """
#include <metal_stdlib>
using namespace metal;

kernel void histogram(device const uchar* values, device atomic_int* counts,
                      uint i [[thread_position_in_grid]]) {
  atomic_fetch_add_explicit(counts + values[i], 1, memory_order_relaxed);
}
"""


def share_of(rank: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(256, (1_000_000,), generator=generator, dtype=torch.uint8)


def count(values: torch.Tensor) -> torch.Tensor:
    counts = torch.zeros(256, dtype=torch.int32, device=values.device)
    ingot.compile_shader(SOURCE).histogram(values, counts)
    return counts


def main() -> None:
    local_rank, gpus = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
    device = torch.device(f"cuda:{local_rank % gpus}" if gpus else "cpu")
    if gpus:
        torch.cuda.set_device(device)
    # NCCL needs a GPU for each rank, while Gloo takes tensors from anywhere.
    backend = "nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo"
    dist.init_process_group(backend)
    rank, ranks = dist.get_rank(), dist.get_world_size()

    # Ranks may fill the kernel cache at once, but taking turns compiles once for each machine.
    if local_rank != 0:
        dist.barrier()
    counts = count(share_of(rank).to(device))
    if local_rank == 0:
        dist.barrier()

    # The kernel is on PyTorch's current stream, so this follows it with no wait on the host.
    dist.all_reduce(counts)

    expected = torch.cat([share_of(each) for each in range(ranks)]).bincount()
    torch.testing.assert_close(counts.cpu().long(), expected)
    total = counts.sum().item()
    line = f"rank {rank} of {ranks} ({backend}, {device}): {total} values, counted correctly\n"
    print(line, end="")  # One write keeps the ranks' lines apart.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
