"""Greedy decoding of SmolLM2, in Python and by the `generate` example, for the benchmarks that compare the two."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

# About 496 tokens, so that the context is 512 halfway through.
PROMPT = "The quick brown fox jumps over the lazy dog. " * 49 + "Once upon a time"
TOKENS = 32


def decode(
    ports: Sequence[Any], run: Callable[[dict[str, Any]], list[Any]], prompt: list[int]
) -> tuple[list[int], float]:
    """Returns the new tokens, and the median milliseconds of one. `ports` are the inputs, in onnxruntime's form."""
    caches = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float16 if "16" in port.type else np.float32)
        for port in ports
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
        logits, *presents = run(inputs | caches)
        caches = dict(zip(caches, presents, strict=True))
        past = len(text)
        text.append(int(np.asarray(logits[0][-1], np.float32).argmax()))
        times.append(time.perf_counter() - start)
    return text[len(prompt) :], 1e3 * statistics.median(times[2:])


def generate(example: str, model: Path, backend: str) -> Any:
    """The example's report."""
    command = [example, f"--model={model.parent}", f"--file={model.name}", f"--tokens={TOKENS}", "--measure", PROMPT]
    done = subprocess.run(
        command, env=os.environ | {"GPU_BACKEND": backend}, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])
