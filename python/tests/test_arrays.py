import gc
import weakref

import gpu_rt
import numpy as np
import pytest


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "f8", "c8", "i1,f4", gpu_rt.bfloat16])
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 5)])
def test_an_array_comes_back_as_it_went(gpu_device, dtype, shape):
    values = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(dtype)
    array = gpu_device.asarray(values.T)
    assert (array.shape, array.dtype) == (values.T.shape, values.dtype)
    np.testing.assert_array_equal(array.copy().numpy(), values.T, strict=True)


def test_bfloat16_converts_as_a_number(cpu):
    array = cpu.array([1.5, 257, 259, np.nan], "bfloat16")
    np.testing.assert_array_equal(cpu.asarray(array, np.float64), [1.5, 256, 260, np.nan])
    array[0].set(-3)
    floats = cpu.zeros(4)
    floats.set(array.numpy())
    assert (array[0].item(), floats[0].item()) == (-3, -3)


def test_views_share_memory(gpu_device):
    array = gpu_device.zeros((3, 4), np.int16)
    array[1].set([1, 2, 3, 4])
    array.reshape(-1, 2)[-1:].view(np.int32).set(-1)
    array[0].set(gpu_rt.open("check").array([5, 6, 7, 8], np.int16))
    assert array.numpy().tolist() == [[5, 6, 7, 8], [1, 2, 3, 4], [0, 0, -1, -1]]
    assert [row.shape for row in array] == [(4,)] * 3


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: x.reshape(5),
        lambda x: x.view(np.complex128),
        lambda x: x[::2],
        lambda x: x[0, 1],
        lambda x: x[2],
        lambda x: x.set(0.5),
        lambda x: x.set([1, 2]),
        lambda x: x.set(x.view(np.float32)),
        lambda x: x.item(),
        lambda x: x.device.zeros(-1),
        lambda x: x.device.zeros(1.5),
        lambda x: x.device.zeros(2**62),
        lambda x: x.device.zeros(2**50),
        lambda x: x.device.zeros(1, "nonsense"),
        lambda x: x.device.asarray([[1], [2, 3]]),
        lambda x: gpu_rt.open("cpu", 5),
        lambda x: gpu_rt.open("abacus"),
    ],
)
def test_misuse_is_an_error_of_ours(cpu, misuse):
    with pytest.raises(gpu_rt.Error):
        misuse(cpu.zeros((2, 3), np.int32))


class OnlyDLPack:
    """An array of a library from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_a_borrowed_array_is_not_copied_and_lives_while_it_is_used(cpu, wrap):
    host = np.arange(4, dtype=np.float32)
    alive = weakref.ref(host)
    array = cpu.asarray(wrap(host))
    array.set(7)
    assert host.tolist() == [7] * 4
    graph = cpu.capture(lambda array=array: array[:2].set(array[2:]))
    del host, array
    gc.collect()
    assert alive() is not None
    del graph
    cpu.synchronize()
    assert alive() is None


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDLPack])
def test_an_exported_array_is_not_copied_and_outlives_ours(cpu, wrap):
    array = cpu.zeros((2, 3), np.int16)
    host = np.from_dlpack(wrap(array))
    array.set(5)
    del array
    others = [cpu.zeros((2, 3), np.int16) for _ in range(10)]
    assert (host.tolist(), others[0].numpy().sum()) == ([[5] * 3] * 2, 0)


def test_what_is_read_only_stays_so(cpu):
    host = np.frombuffer(bytes(4), np.int32)
    array = cpu.asarray(host)
    assert array.readonly and not np.from_dlpack(array).flags.writeable
    assert not np.shares_memory(np.from_dlpack(OnlyDLPack(array)), host)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_algorithms_agree_with_numpy(gpu_device, dtype):
    host = np.random.default_rng(0).integers(-99, 99, 60).astype(dtype)
    x = gpu_device.array(host)
    if dtype is np.int32:
        assert (gpu_rt.reduce(x).item(), gpu_rt.argmin(x).item()) == (host.sum(), host.argmin())
        np.testing.assert_array_equal(gpu_rt.scan(x, exclusive=True), host.cumsum() - host)
        return
    assert gpu_rt.dot(x, x).item() == host @ host
    for a, b in [((3, 4, 5), (3, 5, 4)), ((2, 5, 6), (6, 10))]:
        np.testing.assert_array_equal(gpu_rt.matmul(x.reshape(a), x.reshape(b)), host.reshape(a) @ host.reshape(b))


def test_a_sort_works_on_numpys_own_arrays():
    keys, values = np.array([2, 7, 2, 9], np.uint32), np.arange(4, dtype=np.float32)
    gpu_rt.sort(keys, values, descending=True)
    assert (keys.tolist(), values.tolist()) == ([9, 7, 2, 2], [3, 1, 0, 2])
    for misuse in [
        lambda: gpu_rt.reduce(keys.astype(np.int8)),
        lambda: gpu_rt.reduce(keys, "mean"),
        lambda: gpu_rt.sort(keys, values[:3]),
        lambda: gpu_rt.dot(keys, values),
        lambda: gpu_rt.matmul(values.reshape(1, 4), values.reshape(1, 4)),
    ]:
        with pytest.raises(gpu_rt.ArgumentError):
            misuse()
