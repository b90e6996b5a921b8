"""The example, on a small random checkpoint, beside the same model in NumPy's float64."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

BUILT = Path(__file__).parent / "../../build/bin/ingot-llama"
PROGRAM = os.environ.get("INGOT_LLAMA", BUILT)
WIDTH, HEADS, KEY_HEADS, SIZE, INNER, VOCABULARY, LAYERS = 128, 4, 2, 32, 192, 97, 2
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KEY_HEADS,
    "num_hidden_layers": LAYERS,
    "vocab_size": VOCABULARY,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500,
    "rope_scaling": None,
}
PROMPT = [5, 96, 0, 17, 17]


def random_weights():
    generator = np.random.default_rng(1)

    # Every group spans sixteen evenly spaced values, so that 4 bits hold it exactly.
    def matrix(rows, columns):
        codes = generator.integers(0, 16, (rows, columns))
        codes[:, 0::64], codes[:, 1::64] = 0, 15
        return (codes - 8) / 64

    def gain():
        return generator.integers(8, 24, WIDTH) / 16

    weights = {
        "model.embed_tokens": matrix(VOCABULARY, WIDTH),
        "lm_head": matrix(VOCABULARY, WIDTH),
        "model.norm": gain(),
    }
    for index in range(LAYERS):
        layer = {
            "input_layernorm": gain(),
            "post_attention_layernorm": gain(),
            "self_attn.q_proj": matrix(HEADS * SIZE, WIDTH),
            "self_attn.k_proj": matrix(KEY_HEADS * SIZE, WIDTH),
            "self_attn.v_proj": matrix(KEY_HEADS * SIZE, WIDTH),
            "self_attn.o_proj": matrix(WIDTH, HEADS * SIZE),
            "mlp.gate_proj": matrix(INNER, WIDTH),
            "mlp.up_proj": matrix(INNER, WIDTH),
            "mlp.down_proj": matrix(WIDTH, INNER),
        }
        weights |= {f"model.layers.{index}.{name}": value for name, value in layer.items()}
    return weights


WEIGHTS = random_weights()


def reference_logits(tokens):
    count = len(tokens)
    angles = np.arange(count)[:, None] / CONFIG["rope_theta"] ** (np.arange(0, SIZE, 2) / SIZE)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * WEIGHTS[name]

    def heads(x, name):
        each = (x @ WEIGHTS[name].T).reshape(count, -1, SIZE).swapaxes(0, 1)
        return each.repeat(HEADS // len(each), axis=0)

    def turned(x):
        pairs = (x[..., : SIZE // 2] + 1j * x[..., SIZE // 2 :]) * np.exp(1j * angles)
        return np.concatenate([pairs.real, pairs.imag], -1)

    x = WEIGHTS["model.embed_tokens"][tokens]
    for layer in (f"model.layers.{index}." for index in range(LAYERS)):
        y = norm(x, layer + "input_layernorm")
        q, k, v = (heads(y, f"{layer}self_attn.{name}_proj") for name in "qkv")
        scores = np.tril(np.exp(turned(q) @ turned(k).swapaxes(1, 2) / SIZE**0.5))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + mixed @ WEIGHTS[layer + "self_attn.o_proj"].T
        y = norm(x, layer + "post_attention_layernorm")
        gate, up = (y @ WEIGHTS[f"{layer}mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ WEIGHTS[layer + "mlp.down_proj"].T
    return norm(x, "model.norm") @ WEIGHTS["lm_head"].T


@pytest.fixture
def run(tmp_path):
    tensors = {f"{name}.weight": value.astype(np.float32) for name, value in WEIGHTS.items()}
    save_file(tensors, tmp_path / "model.safetensors")

    def run(*arguments, **settings):
        (tmp_path / "config.json").write_text(json.dumps(CONFIG | settings))
        command = [PROGRAM, tmp_path, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("precision", "prompt", "tolerance"),
    [("float32", PROMPT * 52, 1e-4), ("bfloat16", PROMPT, 0.08), ("4bit", PROMPT, 0.08)],
    ids=["float32", "bfloat16", "4bit"],
)
def test_logits_match(run, tmp_path, device, precision, prompt, tolerance):
    saved = tmp_path / "logits.bin"
    options = ["--count=12", f"--precision={precision}", f"--device={device}", f"--logits={saved}"]
    result = run(*prompt, *options)
    if "gpu:0 is not available" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    tokens = [int(line) for line in result.stdout.split()]
    logits = load_file(saved)["logits"]
    assert tokens == list(logits.argmax(-1))
    expected = reference_logits(prompt + tokens[:-1])[-12:]
    np.testing.assert_allclose(logits, expected, atol=tolerance, rtol=0)


def test_it_stops_at_the_end_of_the_text(run):
    first = int(reference_logits(PROMPT)[-1].argmax())
    assert run(*PROMPT, eos_token_id=[1, first]).stdout == f"{first}\n"


@pytest.mark.parametrize(
    ("token", "settings", "cause"),
    [
        (VOCABULARY, {}, "beyond the vocabulary"),
        (1, {"model_type": "gpt2"}, "models of type gpt2"),
        (1, {"rope_scaling": {"rope_type": "yarn"}}, "yarn"),
        (1, {"num_hidden_layers": 3}, "model.layers.2"),
    ],
)
def test_what_it_cannot_run_is_refused(run, token, settings, cause):
    result = run(token, **settings)
    assert result.returncode == 1
    assert cause in result.stderr
