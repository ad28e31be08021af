"""How the package lives in a process, and that the manual is right."""

import re
import types
from pathlib import Path

import gpu_rt
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PRELUDE = """
import numpy as np, gpu_rt
cpu = gpu_rt.open("cpu")
fill = cpu.compile("__global__ void fill(int* x) { x[blockIdx.x] = 7; }", "fill")
"""


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_manuals_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT / "tests/onnx/models")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("".join(examples), {})


def test_the_command_is_in_the_package(run_script):
    assert "cpu" in run_script("import gpu_rt.__main__ as command, sys; sys.exit(command.main())", "devices")


def test_other_threads_run_during_a_kernel(run_script):
    script = """
import threading
wait = cpu.compile("__global__ void wait(volatile int* x) { x[0] = 1; while (x[1] == 0) {} }", "wait")
flags = np.zeros(2, np.int32)
def answer():
    while flags[0] == 0: pass
    flags[1] = 1
threading.Thread(target=answer).start()
wait(1, 1, (flags,))
print(flags)"""
    assert run_script(PRELUDE + script) == "[1 1]\n"


def test_a_signal_interrupts_a_compile(run_script, tmp_path):
    compiler = tmp_path / "stuck++"
    compiler.write_text('#!/bin/sh\nkill -INT "$PPID"\nexec sleep 60\n')
    compiler.chmod(0o700)
    script = """
import signal
import gpu_rt
# A job in the background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    gpu_rt.open("cpu").compile("__global__ void k() {}", "k")
except KeyboardInterrupt:
    print("interrupted")"""
    assert run_script(script, CXX=str(compiler), GPU_CACHE="off") == "interrupted\n"


def test_a_forked_child_works_or_is_told_why(run_script):
    script = """
import os
x = np.zeros(100_000, np.int32)
fill(len(x), 1, (x,))
others = [gpu_rt.open(name) for name in gpu_rt.backends() if name in ("cuda", "wgsl")]
arrays = [device.zeros(4) for device in others]
if os.fork() == 0:
    x[:] = 0
    fill(len(x), 1, (x,))
    refused = 0
    for array in arrays:
        try:
            array.numpy()
        except gpu_rt.Error:
            refused += 1
    print(x.min(), refused == len(arrays), flush=True)
    os._exit(0)
os.wait()"""
    assert run_script(PRELUDE + script) == "7 True\n"


@pytest.mark.parametrize(
    "enabling", ["faulthandler.enable()\nfill(1, 1, (x,))", "fill(1, 1, (x,))\nfaulthandler.enable()"]
)
def test_a_crash_is_an_exception_beside_faulthandler(run_script, enabling):
    script = f"""
import faulthandler
x = np.zeros(1, np.int32)
{enabling}
try:
    fill(1, 1, (None,))
except gpu_rt.KernelFault:
    fill(1, 1, (x,))
    print("survived")"""
    assert run_script(PRELUDE + script) == "survived\n"


def test_the_magic_makes_a_variable_of_each_kernel():
    magics, variables = [], {}
    shell = types.SimpleNamespace(register_magic_function=lambda magic, _: magics.append(magic), push=variables.update)
    gpu_rt.load_ipython_extension(shell)
    cell = "__global__ void one(int* x) { *x = ONE; }\ntemplate <int N> __global__ void add(int* x) { *x += N; }"
    magics[0]("-DONE=1 add2=add<2>", cell)
    x = np.zeros(1, np.int32)
    for name in ["one", "add2"]:
        variables[name](1, 1, (x,))
    assert x[0] == 3
    with pytest.raises(gpu_rt.CompileError) as raised:
        magics[0]("", cell)
    assert raised.value.diagnostics[0].line == 2
