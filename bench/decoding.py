"""Checks ingot-llama against transformers, then measures its speed and memory beside it.

The exit status is 1 if a result is wrong; a missed target does not change it.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM, StaticCache
from transformers.utils import logging

# SmolLM2's chat template around "Tell me about the history of iron."
PROMPT = [1, 4093, 198, 31530, 549, 563, 260, 1463, 282, 4688, 30, 2, 198, 1, 520, 9531, 198]
CHECKED_TOKENS = 64
TIMED_TOKENS = 128
LONG_PROMPT = 16_384
MEBIBYTE = 2**20
PARTS = ["check", "speed", "bandwidth", "prompt", "profiling", "llama.cpp", "memory"]
# The shapes of SmolLM2-135M, Llama 3.2 1B and Llama 3 8B: vocabulary, width, inner width, layers,
# heads, heads of keys, and whether the output layer is the embedding.
RANDOM_MODELS = {
    "random": (49152, 576, 1536, 30, 9, 3, True),
    "random-1b": (128256, 2048, 8192, 16, 32, 8, True),
    "random-8b": (128256, 4096, 14336, 32, 32, 8, False),
}


@dataclass(frozen=True)
class Ingot:
    program: Path
    folder: Path
    device: str

    def tokens(self, precision: str, count: int, *options: str) -> Iterator[tuple[int, int]]:
        """Each token as it is made, with the id of the process."""
        command = [str(self.program), str(self.folder), *map(str, PROMPT), "--ignore-end", *options]
        command += [f"--precision={precision}", f"--count={count}", f"--device={self.device}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            yield from ((int(line), process.pid) for line in process.stdout or ())
        if process.returncode != 0:
            sys.exit("ingot-llama failed")


def save_random_model(name: str, folder: Path) -> None:
    torch.manual_seed(1)
    vocabulary, width, inner, layers, heads, key_heads, is_tied = RANDOM_MODELS[name]
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        tie_word_embeddings=is_tied,
        initializer_range=width**-0.5,
    )
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


def load_peer(ingot: Ingot, dtype: torch.dtype) -> Any:
    model = AutoModelForCausalLM.from_pretrained(ingot.folder, dtype=dtype)
    return model.to("cuda" if ingot.device == "gpu" else "cpu").eval()


def greedy_steps(model: Any, count: int, compiled: bool = False) -> Iterator[tuple[int, Any]]:
    """A bare loop around the model, without the work that `generate` adds to each step."""
    cache = StaticCache(model.config, len(PROMPT) + count) if compiled else None
    decode = torch.compile(model.forward, mode="reduce-overhead") if compiled else model
    step, tokens = model, torch.tensor([PROMPT], device=model.device)
    for _ in range(count):
        result = step(tokens, past_key_values=cache, use_cache=True)
        logits = result.logits[:, -1:].clone()
        step, tokens, cache = decode, logits.argmax(-1), result.past_key_values
        yield int(tokens), logits


def generated_per_second(model: Any, compiled: bool) -> float:
    """With `generate`, which compiles by itself on a GPU when it is given a static cache."""
    times: list[float] = []
    clock = SimpleNamespace(put=lambda _: times.append(time.perf_counter()), end=lambda: None)
    model.generate(
        torch.tensor([PROMPT], device=model.device),
        do_sample=False,
        min_new_tokens=TIMED_TOKENS,
        max_new_tokens=TIMED_TOKENS,
        cache_implementation="static" if compiled else None,
        streamer=clock,
    )
    return median_rate(times)


def check(ingot: Ingot, scratch: Path) -> bool:
    model = load_peer(ingot, torch.float32)
    expected_tokens = [token for token, _ in greedy_steps(model, CHECKED_TOKENS)]
    saved = scratch / "logits.bin"
    correct = True
    for precision, tolerance in (("float32", 1e-4), ("bfloat16", 0.1)):
        tokens = [
            token for token, _ in ingot.tokens(precision, CHECKED_TOKENS, f"--logits={saved}")
        ]
        sequence = torch.tensor([PROMPT + tokens[:-1]], device=model.device)
        expected = model(sequence).logits[0, -CHECKED_TOKENS:].cpu()
        error = float((load_file(saved)["logits"] - expected).abs().max() / expected.abs().max())
        same = sum(a == b for a, b in zip(tokens, expected_tokens, strict=True))
        print(
            f"{precision}: logits within {error:.1e} of the largest; {same} of 64 tokens the same"
        )
        correct &= error < tolerance and (precision != "float32" or same == CHECKED_TOKENS)
    return correct


def median_rate(times: list[float]) -> float:
    """The median step leaves out the prompt and compiling."""
    return 1 / statistics.median(end - start for start, end in pairwise(times))


def tokens_per_second(steps: Iterator[object]) -> float:
    return median_rate([time.perf_counter() for _ in steps])


def measure_speed(ingot: Ingot) -> None:
    on_gpu = ingot.device == "gpu"
    dtypes = [torch.bfloat16] if on_gpu else [torch.bfloat16, torch.float32]
    peers = {"generate": 0.0, "a bare loop": 0.0}
    for dtype in dtypes:
        model = load_peer(ingot, dtype)
        usual = generated_per_second(model, on_gpu)
        bare = tokens_per_second(greedy_steps(model, TIMED_TOKENS, on_gpu))
        for name, speed in zip(peers, (usual, bare), strict=True):
            print(f"transformers, {dtype}, {name}: {speed:.1f} tokens/s")
            peers[name] = max(peers[name], speed)
    target = 5 if on_gpu else 1.5
    for precision in ("bfloat16", "4bit"):
        speed = tokens_per_second(ingot.tokens(precision, TIMED_TOKENS))
        print(f"{precision}: {speed:.1f} tokens/s")
        for name, peer in peers.items():
            verdict = "met" if speed >= target * peer else "MISSED"
            print(f"    {speed / peer:.2f}x {name}, target {target}x: {verdict}")


def bytes_per_second(device: str) -> float:
    """What a GPU copies, reads and writes together, or what a CPU reads."""
    source = torch.ones(2**28, device="cuda" if device == "gpu" else "cpu")
    target = torch.empty_like(source)

    def passes() -> Iterator[object]:
        for _ in range(16):
            yield float(target.copy_(source)[0] if device == "gpu" else source.sum())

    return tokens_per_second(passes()) * int(source.nbytes) * (2 if device == "gpu" else 1)


def measure_bandwidth(ingot: Ingot) -> None:
    with torch.device("meta"):
        model = LlamaForCausalLM(LlamaConfig.from_pretrained(ingot.folder))
    # A step reads one row of the embedding, and all of the output layer.
    weights = model.num_parameters(exclude_embeddings=True)
    weights += model.lm_head.weight.numel() if model.config.tie_word_embeddings else 0
    for precision, bits in (("bfloat16", 16), ("4bit", 4.5)):
        speed = tokens_per_second(ingot.tokens(precision, TIMED_TOKENS // 4))
        peak = bytes_per_second(ingot.device)
        share = speed * weights * bits / 8 / peak
        print(f"{precision}: {speed:.1f} tokens/s; {share:.2f} of {peak / 1e9:.0f} GB/s")


def peer_prompt_seconds(ingot: Ingot, prompt: list[int]) -> float:
    """One pass of transformers, replayed as a CUDA graph."""
    model = load_peer(ingot, torch.bfloat16)
    tokens = torch.tensor([prompt], device="cuda")
    read = partial(model, tokens, use_cache=False, logits_to_keep=1)
    read()
    graph = torch.cuda.CUDAGraph()
    # During a capture transformers would build a mask, which keeps it from its fastest attention.
    with (
        patch("transformers.models.llama.modeling_llama.create_causal_mask", return_value=None),
        torch.cuda.graph(graph),
    ):
        logits = read().logits

    def replays() -> Iterator[float]:
        for _ in range(6):
            graph.replay()
            yield float(logits[0, 0, 0])

    return 1 / tokens_per_second(replays())


def measure_prompt(ingot: Ingot) -> None:
    if ingot.device != "gpu":
        print("Skipping the long prompt: its peer needs a GPU")
        return
    prompt = torch.randint(1000, (LONG_PROMPT,)).tolist()
    command = [str(ingot.program), str(ingot.folder), *map(str, prompt), "--device=gpu"]
    report = subprocess.run([*command, "--time-prompt=6"], check=True, capture_output=True).stdout
    own, peer = statistics.median(map(float, report.split())), peer_prompt_seconds(ingot, prompt)
    print(
        f"prompt: {LONG_PROMPT / own:.0f} tokens/s; transformers: {LONG_PROMPT / peer:.0f};",
        f"{peer / own:.2f}x, target 1x: {'met' if own <= peer else 'MISSED'}",
    )


def measure_profiling(ingot: Ingot, scratch: Path) -> None:
    def speed(trace: str) -> float:
        os.environ["INGOT_PROFILE"] = trace
        return tokens_per_second(ingot.tokens("4bit", TIMED_TOKENS // 4))

    rounds = [(speed(str(scratch / "trace.json")), speed("")) for _ in range(3)]
    profiled, plain = map(statistics.median, zip(*rounds, strict=True))
    print(f"4bit: {plain / profiled:.3f}x the time with INGOT_PROFILE, target 1.05x")


def measure_beside_llama_cpp(ingot: Ingot, scratch: Path) -> None:
    """Whole runs in turns. llama.cpp gives a mean, so Ingot's is a mean too."""
    if ingot.device == "gpu" or not shutil.which("llama-bench"):
        print("Skipping llama.cpp: it is a peer on the CPU, with llama-bench on the PATH")
        return
    import llama_cpp

    def own_speed() -> float:
        times = [time.perf_counter() for _ in ingot.tokens("4bit", TIMED_TOKENS + 2)][1:]
        return TIMED_TOKENS / (times[-1] - times[0])

    for name, file in llama_cpp.quantize(ingot.folder, scratch).items():
        rounds = [
            (own_speed(), llama_cpp.tokens_per_second(file, len(PROMPT), TIMED_TOKENS))
            for _ in range(5)
        ]
        own, peer = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"4bit: {own:.1f} tokens/s; llama.cpp, {name}: {peer:.1f};",
            f"{own / peer:.2f}x, target 1x: {'met' if own >= peer else 'MISSED'}",
        )


def resident_bytes(process: int) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024


def gpu_bytes(_process: int) -> int:
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


def memory_at(ingot: Ingot, precision: str, steps: int, marks: Container[int]) -> list[int]:
    """The run goes on a little past the last step, so that the process is still there."""
    read = gpu_bytes if ingot.device == "gpu" else resident_bytes
    read(os.getpid())  # The first reading is slow.
    readings = []
    for step, (_, process) in enumerate(ingot.tokens(precision, steps + steps // 10)):
        if step in marks:
            os.kill(process, signal.SIGSTOP)
            resident_bytes(process)  # It fails if the process has ended.
            readings.append(read(process))
            os.kill(process, signal.SIGCONT)
    return readings


def measure_memory(ingot: Ingot, steps: int, scratch: Path) -> None:
    # The idle process: the same program with next to no weights.
    tiny = LlamaConfig(
        vocab_size=max(PROMPT) + 1,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=1,
        tie_word_embeddings=True,
    )
    LlamaForCausalLM(tiny).save_pretrained(scratch / "tiny")
    idle = memory_at(Ingot(ingot.program, scratch / "tiny", ingot.device), "4bit", 1000, {10})[0]

    config = json.loads((ingot.folder / "config.json").read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    slots = config["num_hidden_layers"] * config["num_key_value_heads"] * 2 * head_size
    cache = 2 * slots * (len(PROMPT) + steps + steps // 10)
    # Not on the GPU, where the peer would count as Ingot's memory.
    parameters = AutoModelForCausalLM.from_pretrained(ingot.folder).num_parameters()
    for precision, bits in (("bfloat16", 16), ("4bit", 4.5)):
        readings = memory_at(ingot, precision, steps, {min(100, steps // 2), steps})
        early, late = (used - idle for used in readings)
        ratio = max(early, late) / (parameters * bits / 8 + cache)
        print(
            f"{precision}: {early / MEBIBYTE:.1f} MiB early, {late / MEBIBYTE:.1f} at the end;",
            f"{ratio:.2f}x weights and cache, target 1.2x: {'met' if ratio <= 1.2 else 'MISSED'}",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, the GPU if any")
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help=f"a hub name, a folder, or random weights of a shape: {', '.join(RANDOM_MODELS)}",
    )
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--steps", type=int, default=10_000, help="of the run that memory is for")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).parents[1] / "build/bin/ingot-llama"
    )
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    parts = arguments.only or PARTS
    device = arguments.device or ("gpu" if torch.cuda.is_available() else "cpu")

    with tempfile.TemporaryDirectory() as name, torch.no_grad():
        scratch, folder = Path(name), Path(arguments.model)
        if arguments.model in RANDOM_MODELS:
            save_random_model(arguments.model, folder := scratch / "model")
        elif not folder.is_dir():
            patterns = ["*.json", "model*.safetensors"]
            folder = Path(snapshot_download(arguments.model, allow_patterns=patterns))
        ingot = Ingot(arguments.program, folder, device)
        if "check" in parts and not check(ingot, scratch):
            return 1
        if "speed" in parts:
            measure_speed(ingot)
        if "bandwidth" in parts:
            measure_bandwidth(ingot)
        if "prompt" in parts:
            measure_prompt(ingot)
        if "profiling" in parts:
            measure_profiling(ingot, scratch)
        if "llama.cpp" in parts:
            measure_beside_llama_cpp(ingot, scratch)
        if "memory" in parts:
            measure_memory(ingot, arguments.steps, scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main())
