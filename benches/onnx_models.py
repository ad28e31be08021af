"""Exports MiniLM and ResNet-18, then checks and times `gpu onnx` beside onnxruntime and, on a GPU, PyTorch.

Every time is from inputs on the host to outputs on the host, at batch 1 in float32.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
TOKENS = 128
TOLERANCE = 1e-4


def minilm(is_random: bool) -> Any:
    from transformers import BertConfig, BertModel

    config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
    if is_random:
        return BertModel(config, add_pooling_layer=False).eval()
    return BertModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False).eval()


def resnet(is_random: bool) -> Any:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=not is_random).eval()


def inputs_of(name: str) -> Arrays:
    random = np.random.default_rng(0)
    if name == "resnet18":
        return {"image": random.standard_normal((1, 3, 224, 224), dtype=np.float32)}
    ids = random.integers(1000, 30000, (1, TOKENS))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def export(name: str, path: Path, is_random: bool) -> None:
    if name == "minilm" and not is_random:
        from huggingface_hub import hf_hub_download

        path.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
        return
    import torch

    inputs = inputs_of(name)
    module, values = MODULES[name](is_random), tuple(map(torch.from_numpy, inputs.values()))
    torch.onnx.export(module, values, str(path), input_names=list(inputs), verbose=False)


MODULES = {"minilm": minilm, "resnet18": resnet}


def median_ms(run: Callable[[], object], repeat: int) -> float:
    times = []
    for _ in range(repeat + 5):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[5:])


def time_pytorch(name: str, repeat: int) -> dict[str, float]:
    """With random weights, which take the same time."""
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    module, host = MODULES[name](True).cuda(), [torch.from_numpy(value) for value in inputs_of(name).values()]
    placed = [value.cuda() for value in host]

    def forward() -> Any:
        return module(*placed)[0]

    def from_host(compute: Callable[[], Any]) -> float:
        return median_ms(lambda: ([to.copy_(x) for to, x in zip(placed, host, strict=True)], compute().cpu()), repeat)

    with torch.inference_mode():
        times = {"PyTorch eager": from_host(forward)}
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = forward()
        times["PyTorch with CUDA graphs"] = from_host(lambda: (graph.replay(), result)[1])
    return times


def compare(name: str, path: Path, options: argparse.Namespace) -> bool:
    import onnxruntime

    settings, inputs = onnxruntime.SessionOptions(), inputs_of(name)
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    wanted = dict(zip([port.name for port in session.get_outputs()], session.run(None, inputs), strict=True))
    peers = {"onnxruntime on the CPU": median_ms(lambda: session.run(None, inputs), min(options.repeat, 50))}
    # Its idle threads spin.
    session = None
    if "cuda" in options.backends:
        peers |= time_pytorch(name, options.repeat)
    print(f"{name}: " + "; ".join(f"{peer} {ms:.3f} ms" for peer, ms in peers.items()), flush=True)

    command, agrees = [options.gpu, "onnx", str(path), f"--repeat={options.repeat}", "--json"], True
    for port, value in inputs.items():
        np.save(options.folder / f"{port}.npy", value)
        command.append(f"{port}={options.folder}/{port}.npy")
    command += [f"--save={port}={options.folder}/out{index}.npy" for index, port in enumerate(wanted)]
    for backend in options.backends:
        done = subprocess.run([*command, f"--backend={backend}"], stdout=subprocess.PIPE, text=True, check=True)
        report = json.loads(done.stdout.splitlines()[-1])
        error = max(
            np.abs(np.load(options.folder / f"out{index}.npy") - theirs).max() / np.abs(theirs).max()
            for index, theirs in enumerate(wanted.values())
        )
        ms, agrees = report["run_ms"]["median"], agrees and error <= TOLERANCE
        ratios = ", ".join(f"{ms / theirs:.2f}x" for theirs in peers.values())
        print(f"  {backend}: {ms:.3f} ms ({ratios}); error {error:.1e}; prepared in {report['compile_ms']:.0f} ms")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are kept")
    parser.add_argument("backends", nargs="*", help="with none, the models are only exported")
    parser.add_argument("--gpu", default="target/release/gpu", help="the command")
    parser.add_argument("--repeat", type=int, default=50)
    parser.add_argument("--random", action="store_true", help="use random weights, and download nothing")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    agrees = True
    for name in MODULES:
        path = options.folder / f"{name}.onnx"
        if not path.exists():
            export(name, path, options.random)
        if options.backends:
            agrees &= compare(name, path, options)
    return int(not agrees)


if __name__ == "__main__":
    sys.exit(main())
