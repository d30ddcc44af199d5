"""The one wavebench process that serves this interpreter, a line of JSON each way."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# The binary states the same number, and refuses another.
_PROTOCOL = 1


def _binary() -> str:
    """The one that WAVEBENCH names, else the one installed with this package, else on PATH."""
    if named := os.environ.get("WAVEBENCH"):
        return named
    package = Path(__file__).resolve().parent
    # A prefix has its packages in lib/pythonX.Y/site-packages, and `--target` has them at its top.
    folders = [*(it / "bin" for it in list(package.parents)[:4:3]), sysconfig.get_path("scripts")]
    installed = shutil.which("wavebench", path=os.pathsep.join(map(str, folders)))
    if found := installed or shutil.which("wavebench"):
        return found
    raise FileNotFoundError("there is no `wavebench` program; set WAVEBENCH to its path")


class _Server:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, request: Mapping[str, Any]) -> Any:
        with self.lock:
            try:
                return self._exchange(json.dumps({"protocol": _PROTOCOL, **request}))
            except BaseException:
                # After Ctrl-C, the next answer would be to this question.
                self.stop()
                raise

    def _exchange(self, line: str) -> Any:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            command = [_binary(), "__worker", "python"]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()
        if not (answer := self.process.stdout.readline()):
            raise RuntimeError(f"wavebench ended with status {self.process.wait()}")
        return json.loads(answer)

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            process.communicate()


_server = _Server()
atexit.register(lambda: _server.stop())


def _start_afresh() -> None:
    """A forked child must not share its parent's conversation."""
    global _server
    _server = _Server()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)


def ask(request: Mapping[str, Any]) -> Any:
    """Sends one request, and gives its answer."""
    return _server.ask(request)
