"""Downloads a Llama-family checkpoint, and prints what ingot-llama answers to a prompt."""

import argparse
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/ingot-llama"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --precision=4bit, go to ingot-llama."
    )
    parser.add_argument("prompt")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub name or a folder"
    )
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments, others = parser.parse_known_args()

    # These take seconds to import.
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    folder = arguments.model
    if not Path(folder).is_dir():
        folder = snapshot_download(
            folder, allow_patterns=["*.json", "*.jinja", "model*.safetensors"]
        )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if tokenizer.chat_template:
        turn = {"role": "user", "content": arguments.prompt}
        text = tokenizer.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(text, add_special_tokens=False)
    else:
        prompt = tokenizer.encode(arguments.prompt)

    command = [arguments.program, folder, *map(str, prompt), *others]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as decoder:
        tokens: list[int] = []
        shown = 0
        for line in decoder.stdout or ():
            tokens.append(int(line))
            # A character may span tokens, so its start is held back until the rest arrives.
            text = tokenizer.decode(tokens, skip_special_tokens=True).rstrip("\ufffd")
            print(text[shown:], end="", flush=True)
            shown = len(text)
    print()
    return decoder.returncode


if __name__ == "__main__":
    sys.exit(main())
