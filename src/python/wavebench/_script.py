"""What a Python launch file calls."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ._launch import Size, Step, Tolerance, launch_of

Value = TypeVar("Value", int, float, str)


@dataclass
class Declared:
    """All that one run of a launch file has asked for."""

    script: Path
    folder: Path
    given: Mapping[str, str]
    read: set[str] = field(default_factory=set)
    symbols: dict[str, str] = field(default_factory=dict)
    launches: list[tuple[int, dict[str, Any]]] = field(default_factory=list)


# Set while wavebench runs a launch file.
running: Declared | None = None


def define(name: str, default: Value) -> Value:
    """The value that `-D` or a sweep gives `name`, in the type of `default`.

    An integer default is defined for the kernel's source too, as by a launch file's `define`.
    """
    if running is None:
        return default
    running.read.add(name)
    if isinstance(default, int):
        running.symbols[name] = str(int(default))
    if name not in running.given:
        return default
    text = running.given[name]
    return type(default)(int(text, 0) if isinstance(default, int) else text)


def declare(
    name: str | None = None,
    *,
    grid: Size | None = None,
    workgroup: Size | None = None,
    args: Mapping[str, Any] | None = None,
    kernel: str | None = None,
    lds: int | None = None,
    steps: Sequence[Step] | None = None,
    expect: Mapping[str, Any] | None = None,
    tolerance: Tolerance | Mapping[str, Tolerance] | None = None,
    outputs: Collection[str] = (),
    variables: Mapping[str, Any] | None = None,
) -> None:
    """Adds a launch, with the arrays as they now are. The keywords are those of `Kernel.launch`."""
    if running is None:
        raise RuntimeError("`declare` is for a file that is given to `wavebench --launch`")
    number = len(running.launches) + 1
    only = {"grid": grid, "workgroup": workgroup, "args": args, "kernel": kernel, "lds": lds}
    launch = launch_of(
        f"launch{number}" if name is None else str(name),
        only,
        steps,
        expect=expect,
        tolerance=tolerance,
        outputs=outputs,
        variables=variables,
    )
    folder = running.folder / str(number)
    folder.mkdir()
    running.launches.append((_line_in(running.script), launch.write(folder)[0]))


def _line_in(script: Path) -> int:
    """The line of the launch file from which the running call came."""
    frame: Any = sys._getframe()
    while frame and os.path.abspath(frame.f_code.co_filename) != str(script):
        frame = frame.f_back
    return int(frame.f_lineno) if frame else 0
