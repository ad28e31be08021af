"""Times PyTorch on a GPU beside `gpu bench halves attention`, and beside `gpu onnx` on four models at real batch sizes.

PyTorch runs under CUDA graphs, without TF32. A model has random weights, and its time is from inputs on the host to
outputs on the host. A ratio is PyTorch's time over ours. It needs torch, torchvision, transformers and onnx.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

MODELS = ["minilm", "bert", "resnet", "vit"]
# The runs in one graph, as in `gpu bench`.
RUNS = 20
REPEAT = 9
ATTENTIONS = [SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
# Of the output's largest value, beside PyTorch's in float32.
TOLERANCES = {"float32": 1e-4, "float16": 2e-2}


def median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEAT + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def capture(work: Callable[[], Any], runs: int) -> tuple[Any, Any]:
    """A graph that does the work several times, and what the work gives."""
    for _ in range(3):
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(runs):
            result = work()
    return graph, result


def ms_in_graph(work: Callable[[], Any]) -> float:
    graph, _ = capture(work, RUNS)
    return median_ms(graph.replay) / RUNS


def halves(*shape: int) -> Any:
    return torch.rand(shape, device="cuda", dtype=torch.float16) * 2 - 1


def time_operation(benchmark: str, measure: str) -> float:
    kind, shape = measure.split(",")
    sizes = [int(size) for size in re.findall(r"\d+", shape)]
    if benchmark == "halves":
        m, n, k = sizes
        return ms_in_graph(partial(torch.nn.functional.linear, halves(m, k), halves(n, k)))
    operands = [halves(*sizes) for _ in range(3)]
    attend = partial(torch.nn.functional.scaled_dot_product_attention, *operands, is_causal=kind == "causal")
    times = []
    for backend in ATTENTIONS:
        with sdpa_kernel(backend):
            times.append(ms_in_graph(attend))
    return min(times)


def report(name: str, ours: float, theirs: float, remark: str = "") -> float:
    print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f} |{remark}", flush=True)
    return theirs / ours


def compare_operations(gpu: str, benchmark: str) -> list[float]:
    results = json.loads(subprocess.check_output([gpu, "bench", benchmark, "--backend=cuda", "--json"]))["results"]
    return [report(row["measure"], row["ms"], time_operation(benchmark, row["measure"])) for row in results]


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """A model of transformers that takes its inputs in order, and gives only its last layer."""

    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: Any) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True))).last_hidden_state


def build(name: str, attention: str = "sdpa") -> tuple[Any, list[Any]]:
    """A model and its inputs."""
    torch.manual_seed(0)
    if name == "resnet":
        return torchvision.models.resnet50(), [torch.randn(32, 3, 224, 224)]
    if name == "vit":
        vit = transformers.ViTModel(transformers.ViTConfig(attn_implementation=attention), add_pooling_layer=False)
        return Encoder(vit, ["pixel_values"]), [torch.randn(8, 3, 224, 224)]
    small = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    sizes, shape = (small, (64, 128)) if name == "minilm" else ({}, (8, 512))
    ids = torch.randint(1000, 30000, shape)
    bert = transformers.BertModel(
        transformers.BertConfig(attn_implementation=attention, **sizes), add_pooling_layer=False
    )
    return Encoder(bert, ["input_ids", "attention_mask"]), [ids, torch.ones_like(ids)]


def time_model(model: Any, on_host: list[Any]) -> float:
    inputs = [tensor.cuda() for tensor in on_host]
    graph, output = capture(partial(model, *inputs), 1)

    def run() -> None:
        for tensor, source in zip(inputs, on_host, strict=True):
            tensor.copy_(source)
        graph.replay()
        output.cpu()

    return median_ms(run)


def compare_model(name: str, precision: str, options: argparse.Namespace) -> float:
    model, inputs = build(name)
    wanted = model.eval().cuda()(*(tensor.cuda() for tensor in inputs)).cpu().numpy()
    dtype = getattr(torch, precision)
    model = model.to(dtype)
    inputs = [tensor.to(dtype) if tensor.is_floating_point() else tensor for tensor in inputs]

    stem = options.folder / f"{name}-{precision}"
    ports = {f"input{index}": tensor.numpy() for index, tensor in enumerate(inputs)}
    if not stem.with_suffix(".onnx").exists():
        example = tuple(tensor.cuda() for tensor in inputs)
        # The exporter gives PyTorch's fused attention a constant in float32, and with that all the layers after it.
        plain = build(name, "eager")[0].eval().cuda().to(dtype)
        torch.onnx.export(plain, example, f"{stem}.onnx", input_names=list(ports), output_names=["out"], dynamo=False)
        np.savez(stem, allow_pickle=False, **ports)
    command = [options.gpu, "onnx", f"{stem}.onnx", f"--backend={options.backend}", f"--repeat={REPEAT}", "--json"]
    command += [f"{port}={stem}.npz:{port}" for port in ports]
    printed = subprocess.check_output([*command, f"--save=out={stem}.npy"], text=True)
    error = np.abs(np.load(f"{stem}.npy") - wanted).max() / np.abs(wanted).max()
    if not error <= TOLERANCES[precision]:
        sys.exit(f"{name} in {precision} differs by {error:.1e}")
    ours = json.loads(printed.splitlines()[-1])["run_ms"]["median"]
    return report(f"{name}, {precision}", ours, time_model(model, inputs), f" {error:.0e} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the exported models are kept")
    parser.add_argument("groups", nargs="+", choices=["halves", "attention", *TOLERANCES])
    parser.add_argument("--gpu", default="target/release/gpu", help="the command")
    parser.add_argument("--backend", default="cuda", help="of the models")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    for group in options.groups:
        if group in TOLERANCES:
            ratios = [compare_model(name, group, options) for name in MODELS]
        else:
            ratios = compare_operations(options.gpu, group)
        print(f"| geometric mean, {group} | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
