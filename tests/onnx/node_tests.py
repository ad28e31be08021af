"""Runs ONNX's own node tests through `gpu onnx`, and counts those that pass, are refused or are wrong.

A case counts if all its operators are supported and all its tensors are float32, integers or bool.
"""

import argparse
import collections
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

MANUAL = Path(__file__).parents[2] / "docs" / "onnx.md"
TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12}


def supported_operators() -> set[str]:
    """The names in the manual's table, so that one which it lists in vain counts against us."""
    table = MANUAL.read_text().split("## Operators")[1].split("\n## ")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("|")]
    return {name for row in rows for name in re.findall(r"\b[A-Z]\w+", row)}


def counts(model: onnx.ModelProto, operators: set[str]) -> bool:
    graph = model.graph
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    return types <= TYPES and all(node.op_type in operators and not node.domain for node in graph.node)


def array(value: Any) -> np.ndarray:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def run(case: Any, command: list[str]) -> tuple[str, str]:
    """Returns the outcome, and why."""
    inputs, outputs = case.data_sets[0]
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(case.model, f"{folder}/model.onnx")
        arguments = [f"{folder}/model.onnx"]
        for index, (port, value) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
            np.save(f"{folder}/in{index}.npy", array(value))
            arguments.append(f"{port.name}={folder}/in{index}.npy")
        arguments += [f"--save={port.name}={folder}/{index}.npy" for index, port in enumerate(case.model.graph.output)]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            is_refusal = done.returncode == 1 and "not supported" in done.stderr
            return "refused" if is_refusal else "wrong", " ".join(done.stderr.split())[:400]
        for index, value in enumerate(outputs):
            ours, theirs = np.load(f"{folder}/{index}.npy"), array(value)
            try:
                if theirs.dtype == np.float32:
                    np.testing.assert_allclose(ours, theirs, rtol=case.rtol, atol=case.atol, strict=True)
                else:
                    np.testing.assert_array_equal(ours, theirs, strict=True)
            except AssertionError as difference:
                return "wrong", " ".join(str(difference).split())[:400]
    return "passed", ""


def run_all(cases: list[Any], options: argparse.Namespace) -> int:
    """Prints what does not pass, and returns the exit status."""
    command, outcomes = [options.gpu, "onnx", f"--backend={options.backend}"], collections.Counter[str]()
    with ThreadPoolExecutor(options.jobs) as pool:
        for case, (outcome, why) in zip(cases, pool.map(lambda case: run(case, command), cases), strict=True):
            outcomes[outcome] += 1
            if why:
                print(f"{outcome}: {case.name}: {why}", flush=True)
    print(f"{options.backend}: of {len(cases)} cases, {dict(outcomes)}")
    return int(outcomes["wrong"] > 0 or outcomes["passed"] == 0)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", default="target/release/gpu", help="the command")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", default="", help="a pattern that names have to contain")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--expanded", action="store_true", help="take the functions' expansions, not single nodes")
    options = parser.parse_args()

    operators = supported_operators()
    cases = [
        case
        for case in load_model_tests(kind="node")
        if re.search(options.only, case.name)
        and ("_expanded" in case.name) == options.expanded
        and case.model is not None
        and counts(case.model, operators)
    ]
    return run_all(cases, options)


if __name__ == "__main__":
    sys.exit(main())
