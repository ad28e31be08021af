"""The notebook magic `%%cuda`."""

import shlex
from typing import Any

from ._device import open
from ._raw import RawModule


def register(shell: Any) -> None:
    def cuda(line: str, cell: str) -> None:
        """Compiles the cell, and makes a variable of each of its kernels.

        The first line takes NVRTC's options, and instances of templates as in `scale32=scale<float>`.
        """
        words = shlex.split(line)
        instances = dict(word.split("=", 1) for word in words if not word.startswith("-") and "<" in word)
        options = [word for word in words if word.startswith("-") or "<" not in word]
        # The empty line stands for the magic's own, so that errors have the cell's line numbers.
        module = RawModule(code="\n" + cell, options=options, name_expressions=list(instances.values()))
        entries = module.compile(open()).entries
        plain = {entry.rpartition("::")[2]: entry for entry in entries if entry not in instances.values()}
        shell.push({name: module.get_function(entry) for name, entry in (plain | instances).items()})

    shell.register_magic_function(cuda, "cell")
