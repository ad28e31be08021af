"""Times a decoded token of SmolLM2 in the `generate` example beside onnxruntime on the CPU, and compares their tokens.

With --pytorch it also times PyTorch in float16 with a static cache and a CUDA graph. Build the example first:
cargo build --release -p generate-example --features folders,wgsl
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from onnx_models import open_session

# About 496 tokens, so that the context is 512 halfway through.
PROMPT = "The quick brown fox jumps over the lazy dog. " * 49 + "Once upon a time"
TOKENS = 32


def decode_with_onnxruntime(path: Path, prompt: list[int]) -> tuple[list[int], float]:
    session = open_session(path)
    caches = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float16 if "16" in port.type else np.float32)
        for port in session.get_inputs()
        if port.name.startswith("past")
    }
    text = list(prompt)
    times = []
    past = 0
    for _ in range(TOKENS):
        start = time.perf_counter()
        inputs = {
            "input_ids": np.array([text[past:]]),
            "attention_mask": np.ones((1, len(text)), np.int64),
            "position_ids": np.arange(past, len(text))[None],
        }
        logits, *presents = session.run(None, inputs | caches)
        caches = dict(zip(caches, presents, strict=True))
        past = len(text)
        text.append(int(logits[0, -1].argmax()))
        times.append(time.perf_counter() - start)
    return text[len(prompt) :], 1e3 * statistics.median(times[2:])


def time_pytorch(folder: Path, context: int) -> float:
    """With random weights, which take the same time. Each token's scores go to the host, as in the example."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, StaticCache

    config = AutoConfig.from_pretrained(folder)
    model = AutoModelForCausalLM.from_config(config).half().cuda().eval()
    cache = StaticCache(config=config, max_cache_len=context + 2 * TOKENS)
    ids = torch.zeros((1, 1), dtype=torch.long, device="cuda")
    position = torch.tensor([context], device="cuda")

    def step() -> Any:
        return model(ids, position_ids=position[None], past_key_values=cache, cache_position=position).logits

    with torch.inference_mode():
        model(ids.expand(1, context), past_key_values=cache, cache_position=torch.arange(context, device="cuda"))
        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            logits = step()
        times = []
        for _ in range(TOKENS):
            start = time.perf_counter()
            graph.replay()
            ids.fill_(int(logits.cpu().numpy().astype(np.float32).argmax()))
            position.add_(1)
            times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def generate(options: argparse.Namespace, file: str, backend: str) -> Any:
    command = [
        options.generate,
        f"--model={options.folder}",
        f"--file={file}",
        f"--tokens={TOKENS}",
        "--measure",
        PROMPT,
    ]
    done = subprocess.run(
        command, env=os.environ | {"GPU_BACKEND": backend}, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder smol that onnx_exports.py makes")
    parser.add_argument("backends", nargs="+")
    parser.add_argument("--generate", default="target/release/generate", help="the example")
    parser.add_argument("--files", default="model.onnx smol-fp16.onnx smol-q4.onnx", help="with spaces between")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--pytorch", action="store_true")
    options = parser.parse_args()
    agrees = True
    for file in options.files.split():
        for backend in options.backends:
            ours, theirs = [], []
            for _ in range(options.turns):
                report = generate(options, file, backend)
                tokens, ms = decode_with_onnxruntime(options.folder / file, report["prompt"])
                ours.append(report["median_ms"])
                theirs.append(ms)
            # Halves may turn a near tie.
            agrees &= tokens == report["tokens"] or "fp16" in file
            times = f"{min(ours):.2f} ms, onnxruntime {min(theirs):.2f} ms, {min(ours) / min(theirs):.2f}x"
            print(
                f"{file} on {backend}: {times}; same tokens: {tokens == report['tokens']}; {report['plans']} plans",
                flush=True,
            )
    if options.pytorch:
        print(f"PyTorch in float16 with a CUDA graph: {time_pytorch(options.folder, len(report['prompt'])):.2f} ms")
    return int(not agrees)


if __name__ == "__main__":
    sys.exit(main())
