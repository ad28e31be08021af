"""Exchanges with PyTorch, CuPy and JAX. A test is skipped, with the reason, where its library or GPU is absent."""

import runpy
from pathlib import Path

import gpu_rt
import numpy as np
import pytest

# It is slow, so that work which is not ordered after it would see the old values.
SLOW = """__global__ void slow_add(float* x, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    x[threadIdx.x] += 1;
}"""
CYCLES = 50_000_000
COPY = "__global__ void copy(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }"


@pytest.fixture
def cuda():
    if "cuda" not in gpu_rt.backends():
        pytest.skip("there is no NVIDIA GPU")
    return gpu_rt.open("cuda")


@pytest.mark.parametrize("backend", ["cpu", "check"])
def test_the_pytorch_operator_passes_gradcheck(backend, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setenv("GPU_BACKEND", backend)
    runpy.run_path(str(Path(__file__).parents[1] / "examples/torch_operator.py"), run_name="__main__")
    assert "cpu: the values and the gradient are right" in capsys.readouterr().out


def test_pytorch_shares_memory_and_openmp(cpu):
    torch = pytest.importorskip("torch")
    x = torch.ones(1 << 20)
    for _ in range(3):
        assert gpu_rt.reduce(x).item() == x.sum()
        torch.from_dlpack(cpu.asarray(x)).add_(1)
    assert x[0] == 4
    halves = cpu.asarray(x[:2].bfloat16())
    assert (halves.dtype, torch.from_dlpack(halves).tolist()) == (gpu_rt.bfloat16, [4, 4])
    assert cpu.asarray(torch.arange(4).reshape(2, 2).T).numpy().tolist() == [[0, 2], [1, 3]]


def test_a_jax_array_is_read_and_never_written():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(4, dtype="float32") * 2
    copy = gpu_rt.RawKernel(COPY, "copy")
    y = gpu_rt.open("cuda" if x.device.platform == "gpu" else "cpu").zeros(4)
    copy(1, 4, (x, y))
    assert jnp.from_dlpack(y).tolist() == [0, 2, 4, 6]
    with pytest.raises(gpu_rt.ArgumentError, match="`y`.*read-only"):
        copy(1, 4, (y, x))


def test_pytorchs_streams_keep_their_order(cuda):
    torch = pytest.importorskip("torch")
    slow_add = cuda.compile(SLOW, "slow_add")
    for stream in [torch.cuda.Stream(), torch.cuda.default_stream()]:
        with torch.cuda.stream(stream):
            x = torch.ones(32, device="cuda")
            borrowed = cuda.asarray(x)
            for array, ours in [(x, None), (borrowed, cuda.stream())]:
                torch.cuda._sleep(CYCLES)
                x.mul_(2)
                slow_add(1, 32, (array, CYCLES), stream=ours)
            assert (x * 1).tolist() == [7] * 32

            own = cuda.zeros(32)
            slow_add(1, 32, (own, CYCLES), stream=cuda.stream())
            shared = torch.from_dlpack(own)
            torch.cuda._sleep(CYCLES)
            shared.mul_(5)
            assert own.numpy().tolist() == [5] * 32


def test_cupys_streams_keep_their_order(cuda):
    cupy = pytest.importorskip("cupy")
    ours, theirs = gpu_rt.RawKernel(SLOW, "slow_add"), cupy.RawKernel('extern "C" ' + SLOW, "slow_add")
    for export in [cupy.from_dlpack, cupy.asarray]:
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.zeros(32, np.float32)
            theirs((1,), (32,), (x, CYCLES))
            x *= 3
            ours((1,), (32,), (x, CYCLES))
            assert (x * 2).get().tolist() == [8] * 32

            own = cuda.zeros(32)
            ours(1, 32, (own, CYCLES))
            assert (export(own) * 2).get().tolist() == [2] * 32


def test_a_signal_interrupts_a_wait_for_the_gpu(cuda, run_script):
    script = f"""
import gpu_rt, signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
x = gpu_rt.open("cuda").zeros(32)
gpu_rt.RawKernel({SLOW!r}, "slow_add")(1, 32, (x, 100 * {CYCLES}))
event = x.device.default_stream.record()
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    x.numpy()
except KeyboardInterrupt:
    print(event.done)"""
    assert run_script(script) == "False\n"
