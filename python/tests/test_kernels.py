import pickle

import gpu_rt
import numpy as np
import pytest

SOURCE = """
#include <cuda_fp16.h>
struct Body { float mass; double position[2]; int id; };
__constant__ Body origin;
__device__ unsigned launches;
__constant__ const int limit = 7;

__global__ void numbers(long long* whole, float* real, bool flag, signed char small, unsigned long long large,
                        __half half, float single) {
    whole[0] = flag, whole[1] = small, whole[2] = large;
    real[0] = half, real[1] = single;
}
__global__ void add(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x ? x[i] : 1;
}
__global__ void bodies(Body* all, Body extra) {
    all[threadIdx.x].mass += extra.mass + origin.mass;
    all[threadIdx.x].id = extra.id + limit;
    atomicAdd(&launches, 1);
}
__global__ void reverse(float4* x) {
    extern __shared__ float4 tile[];
    tile[threadIdx.y] = x[threadIdx.y];
    __syncthreads();
    x[threadIdx.y] = tile[blockDim.y - 1 - threadIdx.y];
}"""
BODY = np.dtype([("mass", "f4"), ("position", "f8", 2), ("id", "i4")], align=True)


def test_numbers_convert_by_the_signature(gpu_device):
    whole, real = gpu_device.zeros(3, np.int64), gpu_device.zeros(2)
    gpu_device.compile(SOURCE, "numbers")(1, 1, [whole, real, np.True_, -128, 2**64 - 2, np.float64(0.5), 3])
    assert (whole.numpy().tolist(), real.numpy().tolist()) == ([1, -128, -2], [0.5, 3])


def test_vectors_take_their_members_dtype_and_shared_memory(gpu_device):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    x = gpu_device.array(values)
    gpu_device.compile(SOURCE, "reverse")([1], (1, np.int64(3)), (x,), shared_mem=48)
    np.testing.assert_array_equal(x, values[::-1])


def test_records_and_variables(cpu):
    module = cpu.compile_module(SOURCE, ["bodies"])
    module.variable("origin", BODY).set(np.array((0.5, (0, 0), 0), BODY))
    bodies = np.zeros(4, BODY)
    module.kernel("bodies")(1, 4, (bodies, np.array((2, (0, 0), 10), BODY)[()]))
    assert (bodies["mass"].tolist(), bodies["id"].tolist()) == ([2.5] * 4, [17] * 4)
    assert module.variable("launches").item() == 4
    with pytest.raises(gpu_rt.ArgumentError, match="read-only"):
        module.variable("limit").set(0)
    assert module.variable("limit").item() == 7


def read_only(array):
    array.flags.writeable = False
    return array


FLOATS = np.zeros(8, np.float32)
SWAPPED = np.dtype([("id", "i4"), ("position", "f8", 2), ("mass", "f4")], align=True)
PACKED = np.dtype([("mass", "f4"), ("position", "f8", 2), ("id", "i4")])
NUMBERS = [np.zeros(3, np.int64), FLOATS, True, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("entry", "args", "cause"),
    [
        ("add", (FLOATS, FLOATS), "takes 3 arguments, but 2"),
        ("add", FLOATS, "are a tuple"),
        ("add", (np.zeros(8), FLOATS, 8), "`x`.*float64"),
        ("add", (FLOATS.view(np.int32), FLOATS, 8), "`x`.*int32"),
        ("add", (FLOATS.astype(">f4"), FLOATS, 8), "`x`.*big-endian"),
        ("add", (np.array([None]), FLOATS, 1), "`x`.*object"),
        ("add", ([1.0], FLOATS, 1), "`x`.*list"),
        ("add", (FLOATS, FLOATS[::2], 4), "`y`.*not contiguous"),
        ("add", (FLOATS, FLOATS.reshape(2, 4).T, 8), "`y`.*not contiguous"),
        ("add", (FLOATS, read_only(FLOATS.copy()), 8), "`y`.*read-only"),
        ("add", (FLOATS, FLOATS.view(np.uint8)[1:5].view(np.float32), 1), "`y`.*multiple of 4"),
        ("add", (FLOATS, FLOATS, 2**31), "`n`.*int cannot hold 2147483648"),
        ("add", (FLOATS, FLOATS, 8.0), "`n`.*cannot hold 8.0"),
        ("numbers", [*NUMBERS[:2], 2, *NUMBERS[3:]], "`flag`"),
        ("numbers", [*NUMBERS[:4], -1, 0, 0], "`large`"),
        ("numbers", [*NUMBERS[:5], 1e5, 0], "`half`"),
        ("numbers", [*NUMBERS[:6], "1"], "`single`"),
        ("numbers", [*NUMBERS[:6], np.complex64(1j)], "`single`"),
        ("reverse", (np.zeros(4),), "`x`.*no member of that type"),
        ("bodies", (np.zeros(1, PACKED), np.zeros((), BODY)), "`all`.*24 bytes"),
        ("bodies", (np.zeros(1, BODY), np.zeros((), SWAPPED)), "`extra`.*int32"),
        ("bodies", (np.zeros(1, BODY), bytes(8)), "`extra`.*32 bytes"),
        ("bodies", (np.zeros(1, BODY), (1, 2, 3)), "`extra`.*tuple"),
    ],
)
def test_a_wrong_argument_is_named(entry, args, cause):
    with pytest.raises(gpu_rt.ArgumentError, match=cause):
        gpu_rt.open("cpu").compile(SOURCE, entry)(1, 1, args)


@pytest.mark.parametrize(
    ("grid", "block"), [((), 1), ((1, 1, 1, 1), 1), (-1, 1), (1.0, 1), (1, 0), (1, 2048), ("1", 1)]
)
def test_a_wrong_shape_is_refused(cpu, grid, block):
    with pytest.raises(gpu_rt.ArgumentError):
        cpu.compile(SOURCE, "add")(grid, block, (FLOATS, FLOATS, 0))


def test_an_array_of_another_device_is_named(cpu):
    with pytest.raises(gpu_rt.ArgumentError, match="`y`.*another device"):
        cpu.compile(SOURCE, "add")(1, 1, (None, gpu_rt.open("check").zeros(1), 1))


def test_a_compile_error_has_its_line(cpu, tmp_path):
    path = tmp_path / "broken.cu"
    path.write_text("__global__ void k(int* x) {\n    *x = SIZE + missing;\n}")
    with pytest.raises(gpu_rt.CompileError, match=r"\*x = SIZE \+ missing") as raised:
        cpu.compile(path, "k", defines={"SIZE": 3})
    [diagnostic] = pickle.loads(pickle.dumps(raised.value)).diagnostics
    assert (diagnostic.file, diagnostic.line) == (str(path), 2)
    with pytest.raises(gpu_rt.ArgumentError, match="pathlib.Path"):
        cpu.compile(str(path), "k")
    with pytest.raises(gpu_rt.ArgumentError, match="--fmad=false"):
        cpu.compile(SOURCE, "add", options=["--fmad=false"])


def test_the_checker_raises_its_findings_at_the_launch():
    source = "__global__ void k(int* x) {\n    x[0] = threadIdx.x;\n}"
    with pytest.raises(gpu_rt.CheckError, match="race") as raised:
        gpu_rt.open("check").compile(source, "k", name="racy.cu")(1, 64, (np.zeros(1, np.int32),))
    assert raised.value.diagnostics[0][:2] == ("racy.cu", 2)


def test_the_checker_knows_when_two_arguments_are_one_array():
    source = "__global__ void shift(const int* x, int* y) { y[threadIdx.x] = x[threadIdx.x + 1]; }"
    shift = gpu_rt.open("check").compile(source, "shift")
    x, y = np.arange(65, dtype=np.int32), np.zeros(64, np.int32)
    shift(1, 64, (x, y))
    assert y[63] == 64
    with pytest.raises(gpu_rt.CheckError, match="race"):
        shift(1, 64, (x, x[:64]))


def test_streams_events_timers_and_graphs(gpu_device):
    add = gpu_device.compile(SOURCE, "add")
    x, y, other = gpu_device.zeros(100), gpu_device.zeros(100), gpu_device.zeros(100)
    first, second = gpu_device.stream(), gpu_device.stream()
    add(1, 128, (None, x, 100), stream=first)
    event = first.record()
    second.wait_event(event)
    assert second.time(lambda: add(1, 128, (x, y, 100), stream=second)) > 0
    assert event.done

    graph = gpu_device.capture(lambda: [add(1, 128, (x, y, 100)) for _ in range(2)])
    assert y[0].item() == 1
    graph.replay()
    graph.rebind(y, other)
    graph.replay(first)
    assert (y[99].item(), other[99].item()) == (3, 2)
    with pytest.raises(ZeroDivisionError):
        gpu_device.capture(lambda: 1 / 0)
    with pytest.raises(gpu_rt.Error, match="graph"):
        gpu_device.capture(lambda: (add(1, 128, (x, y, 100)), y.numpy()))


def test_a_raw_module_runs_where_its_arrays_are():
    code = """#include <cupy/complex.cuh>
    __constant__ float gain;
    extern "C" __global__ void turn(complex<float>* z, complex<float> by) { z[threadIdx.x] *= gain * by / conj(by); }
    template <class T> __global__ void halve(T* x) { x[threadIdx.x] /= 2; }"""
    module = gpu_rt.RawModule(code=code, options=("-std=c++11",), name_expressions=["halve<int>"])
    numbers = np.array([4, 9], np.int32)
    module.get_function("halve<int>")((1,), (2,), (numbers,))
    module.get_global("gain").set(3)
    z = np.array([1, 2j], np.complex64)
    module.get_function("turn")((1,), (2,), (z, 1 + 1j))
    assert (numbers.tolist(), z.tolist()) == ([2, 4], [3j, -6])
    with pytest.raises(gpu_rt.CompileError, match="halve<float>"):
        module.get_function("halve<float>")(1, 1, (FLOATS,))


def test_a_texture_is_read_and_a_surface_written(gpu_device):
    kernel = gpu_device.compile(
        """__global__ void k(cudaTextureObject_t from, cudaSurfaceObject_t to) {
            surf1Dwrite(tex1D<float>(from, threadIdx.x + 1.0f), to, 4 * threadIdx.x);
        }""",
        "k",
    )
    ramp = gpu_device.texture(np.array([0, 2, 6], np.float32), "linear,border")
    blends = gpu_device.texture(gpu_device.zeros(3))
    kernel(1, 3, (ramp, blends.surface))
    assert blends.numpy().tolist() == [1, 4, 3]
    with pytest.raises(gpu_rt.Error, match="bilinear"):
        gpu_device.texture(np.zeros(3, np.float32), "bilinear")


def test_an_array_fills_a_packed_accessor(gpu_device):
    kernel = gpu_device.compile(
        """#include <torch/extension.h>
        __global__ void k(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> from,
                          torch::PackedTensorAccessor64<at::Half, 1> to) {
            to[threadIdx.x] = from[threadIdx.x][from.size(1) - 1];
        }""",
        "k",
    )
    table = gpu_device.array(np.arange(6, dtype=np.float32).reshape(2, 3))
    last = gpu_device.zeros(2, np.float16)
    kernel(1, 2, (table, last))
    assert last.numpy().tolist() == [2, 5]
    with pytest.raises(gpu_rt.ArgumentError, match="2 axes of float32"):
        kernel(1, 2, (gpu_device.zeros(6), last))


def test_tuning_gives_the_fastest_candidate_and_leaves_the_arrays(gpu_device):
    source = """__global__ void bump(unsigned* x) {
        for (unsigned i = 0; i < ROUNDS; i++) x[threadIdx.x] = x[threadIdx.x] * 3 % 1024;
        x[threadIdx.x] += STEP;
    }"""
    # 3 to the power of 256 is 1, modulo 1,024.
    rounds = [256, "", 0]
    candidates = [gpu_rt.Candidate(1, 32, {"ROUNDS": count, "STEP": 1}) for count in rounds]
    x = gpu_device.asarray(np.arange(32, dtype=np.uint32))
    tuned = gpu_device.tune(source, "bump", candidates, (x,), afresh=True)
    assert "error" in tuned.times[1]
    assert tuned.times[candidates.index(tuned.candidate)] == min(tuned.times[0], tuned.times[2])
    tuned((x,))
    assert x.numpy().tolist() == list(range(1, 33))
    with pytest.raises(gpu_rt.Error, match="candidates 0 and 1 disagree on `x`"):
        gpu_device.tune(source, "bump", [candidates[2], gpu_rt.Candidate(1, 32, {"ROUNDS": 0, "STEP": 2})], (x,))
