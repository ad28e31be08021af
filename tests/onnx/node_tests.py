"""Runs ONNX's own node tests through `gpu onnx`, and counts those that pass, are refused or are wrong.

Every case counts. One whose results are random cannot be compared, and so does not pass. Nor does one that is
"disputed": it expects what ONNX's own reference does not compute from its graph, and we agree with the reference.
"""

import argparse
import collections
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

RANDOM = re.compile("Random|Bernoulli")
BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
# The least tolerance of bfloat16 in ONNX's own runner.
BFLOAT16_RTOL = 2**-6


def array(value: Any) -> np.ndarray:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def save(path: str, value: Any) -> None:
    """What has no .npy form is left out, and the model is refused before its inputs are read."""
    if value is not None and not isinstance(value, list) and array(value).dtype != object:
        np.save(path, array(value))


def compare(ours: np.ndarray, theirs: np.ndarray, case: Any) -> None:
    if theirs.dtype == BFLOAT16:
        ours, theirs = (x.view(BFLOAT16).astype(np.float32) for x in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=max(case.rtol, BFLOAT16_RTOL), atol=case.atol, strict=True)
    elif theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=case.rtol, atol=case.atol, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def agrees_with_reference(ours: list[np.ndarray], case: Any) -> bool:
    """In the case's own precision, or in doubles, where what it expects is a rounding error."""
    given = {port.name: array(x) for port, x in zip(case.model.graph.input, case.data_sets[0][0], strict=True)}
    doubles = {name: x.astype(np.float64) if x.dtype.kind == "f" else x for name, x in given.items()}
    for inputs in (given, doubles):
        try:
            for mine, theirs in zip(ours, ReferenceEvaluator(case.model).run(None, inputs), strict=True):
                compare(mine, theirs.astype(mine.dtype), case)
        except Exception:  # noqa: BLE001, S112 (the reference's errors have no common class)
            continue
        return True
    return False


def run(case: Any, command: list[str]) -> tuple[str, str]:
    """Returns the outcome, and why."""
    inputs, outputs = case.data_sets[0]
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(case.model, f"{folder}/model.onnx")
        arguments = [f"{folder}/model.onnx"]
        for index, (port, value) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
            save(f"{folder}/in{index}.npy", value)
            arguments.append(f"{port.name}={folder}/in{index}.npy")
        arguments += [f"--save={port.name}={folder}/{index}.npy" for index, port in enumerate(case.model.graph.output)]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            is_refusal = done.returncode == 1 and "not supported" in done.stderr
            return "refused" if is_refusal else "wrong", " ".join(done.stderr.split())[:400]
        if any(RANDOM.match(node.op_type) for node in case.model.graph.node):
            return "random", ""
        ours = [np.load(f"{folder}/{index}.npy") for index in range(len(outputs))]
    try:
        for mine, theirs in zip(ours, outputs, strict=True):
            compare(mine, array(theirs), case)
    except AssertionError as difference:
        return "disputed" if agrees_with_reference(ours, case) else "wrong", " ".join(str(difference).split())[:400]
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
    options = parser.parse_args()
    cases = [case for case in load_model_tests(kind="node") if re.search(options.only, case.name)]
    return run_all(cases, options)


if __name__ == "__main__":
    sys.exit(main())
