"""Decoding with llama.cpp, from the same checkpoint."""

import json
import os
import subprocess
from pathlib import Path

import gguf
from safetensors.torch import load_file


def convert(checkpoint: Path, file: Path) -> None:
    """Leaves out the tokenizer and the order of rotary pairs, which do not change the speed."""
    config = json.loads((checkpoint / "config.json").read_text())
    layers = config["num_hidden_layers"]
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for shard in sorted(checkpoint.glob("*.safetensors")):
        for name, tensor in load_file(shard).items():
            if known := names.get_name(name, try_suffixes=(".weight",)):
                writer.add_tensor(known, tensor.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(checkpoint: Path, scratch: Path) -> dict[str, Path]:
    """By default llama.cpp gives the output layer more bits; Ingot gives it four too."""
    convert(checkpoint, exact := scratch / "float32.gguf")
    files = {}
    for name, options in (("Q4_0", []), ("pure Q4_0", ["--pure"])):
        files[name] = scratch / f"{name}.gguf"
        command = ["llama-quantize", *options, str(exact), str(files[name]), "Q4_0"]
        subprocess.run(command, check=True, capture_output=True)
    return files


def tokens_per_second(file: Path, prompt: int, count: int) -> float:
    """On as many threads as Ingot uses."""
    command = ["llama-bench", "--model", str(file), "--threads", str(len(os.sched_getaffinity(0)))]
    command += ["--n-prompt", "0", "--n-depth", str(prompt), "--n-gen", str(count)]
    command += ["--repetitions", "1", "--output", "json"]
    report = subprocess.run(command, check=True, capture_output=True).stdout
    return float(json.loads(report)[0]["avg_ts"])
