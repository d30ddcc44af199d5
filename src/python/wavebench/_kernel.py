"""A source or a binary, and its launches from a running Python program."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _server
from ._launch import Size, Step, Tolerance, launch_of
from ._result import KernelError, Result


def load(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    define: Mapping[str, object] | None = None,
    include: Sequence[str | os.PathLike[str]] = (),
    kernel: str | None = None,
    device: str = "auto",
    gpu: str | None = None,
    options: Sequence[str] = (),
) -> Kernel:
    """Builds a file, or raises `KernelError`. It is built again whenever it has changed.

    The keywords are the command line's flags, and `options` any others of `wavebench run`, such as
    `["--timeout=600"]`. A launch file beside the source is not read.
    """
    named = {"target": target, "kernel": kernel, "device": device, "gpu": gpu}
    flags = [f"--{flag}={value}" for flag, value in named.items() if value is not None]
    for name, value in (define or {}).items():
        flags.append(f"-D{name}={int(value) if isinstance(value, bool) else value}")
    flags += [f"-I{os.path.abspath(folder)}" for folder in include]
    loaded = Kernel((os.path.abspath(path), *flags, *options))
    text, result = loaded._ask({})
    if result.report["status"] != "ok":
        raise KernelError(text, result)
    return loaded


@dataclass(frozen=True)
class Kernel:
    """A file that `load` has built."""

    _arguments: tuple[str, ...]

    def launch(
        self,
        grid: Size | None = None,
        workgroup: Size | None = None,
        args: Mapping[str, Any] | None = None,
        *,
        kernel: str | None = None,
        lds: int | None = None,
        steps: Sequence[Step] | None = None,
        expect: Mapping[str, Any] | None = None,
        tolerance: Tolerance | Mapping[str, Tolerance] | None = None,
        outputs: Collection[str] = (),
        variables: Mapping[str, Any] | None = None,
        timed: bool = False,
    ) -> Result:
        """Runs the kernel with every check. Arrays change in place.

        `expect` gives references by the arrays' names, and `tolerance` the launch file's keys, for
        them all or by name. `outputs` are arrays whose contents mean nothing, so that reading one
        or leaving it unwritten is found. `variables` are device variables by symbol. With `timed`,
        a GPU repeats the launch until its time is steady.

        Raises `KernelError` on any error, and if there is an `expect` but no `pass`.
        """
        only = {"grid": grid, "workgroup": workgroup, "args": args, "kernel": kernel, "lds": lds}
        launch = launch_of(
            "python",
            only,
            steps,
            expect=expect,
            tolerance=tolerance,
            outputs=outputs,
            variables=variables,
        )
        caller = sys._getframe(1)
        with tempfile.TemporaryDirectory(prefix="wavebench-") as name:
            folder = Path(name)
            entry, buffers = launch.write(folder)
            request = {
                "text": json.dumps({"launches": [entry]}, ensure_ascii=False),
                "file": caller.f_code.co_filename,
                "line": caller.f_lineno or 0,
                "results": name,
                "timed": timed,
            }
            text, result = self._ask({"launch": request})
            for index, buffer in enumerate(buffers):
                if (path := folder / f"{index}.out.npy").exists():
                    buffer.take(path)
        has_run = result.verdict == "pass" or (result.verdict == "unchecked" and not expect)
        if result.report["status"] != "ok" or not has_run:
            raise KernelError(text, result)
        return result

    def _ask(self, request: Mapping[str, Any]) -> tuple[str, Result]:
        answer = _server.ask({"arguments": self._arguments, **request})
        return answer["text"], Result.of(answer)
