"""A pytest plugin, which installing the package turns on.

A test that takes the fixture `gpu_device` runs once on each backend. One that is absent is skipped with the reason,
unless `--gpu-backends` names it.
"""

from collections.abc import Iterator

import pytest

from ._device import BACKENDS, Device, usable_device
from .errors import Unavailable


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gpu-backends", help="the backends for gpu_device, with commas between; each has to be present")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "gpu_device" in metafunc.fixturenames:
        named = metafunc.config.getoption("--gpu-backends")
        metafunc.parametrize("gpu_device", named.split(",") if named else BACKENDS, indirect=True)


@pytest.fixture
def gpu_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Each backend's first device in turn. A fault of a kernel that is still running fails the test too."""
    try:
        device = usable_device(request.param)
    except Unavailable as reason:
        if request.config.getoption("--gpu-backends"):
            raise
        pytest.skip(str(reason))
    yield device
    device.synchronize()
