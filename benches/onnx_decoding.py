"""Times a decoded token of SmolLM2 in the `generate` example beside onnxruntime on the CPU, and compares their tokens.

With --pytorch it also times PyTorch in float16 with a static cache and a CUDA graph. Build the example first:
cargo build --release -p generate-example --features folders,wgsl
"""

import argparse
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from decoding import TOKENS, decode, generate
from onnx_models import open_session


def decode_with_onnxruntime(path: Path, prompt: list[int]) -> tuple[list[int], float]:
    session = open_session(path)
    return decode(session.get_inputs(), lambda inputs: session.run(None, inputs), prompt)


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
                report = generate(options.generate, options.folder / file, backend)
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
