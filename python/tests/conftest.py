import os
import subprocess
import sys
import textwrap

import gpu_rt
import pytest


@pytest.fixture
def cpu():
    return gpu_rt.open("cpu")


@pytest.fixture
def run_script():
    """Runs Python in a process of its own, and returns what that printed."""

    def run(script, *arguments, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
