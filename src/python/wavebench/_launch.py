"""A launch in Python's terms, written out as an entry of a launch file and its data."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ._buffers import Buffer, as_array, buffers_of
from ._types import Array, type_of

Size = int | Sequence[int]
Tolerance = Mapping[str, float] | str


@dataclass(frozen=True)
class Step:
    """One kernel of a launch. Steps share an array by being given the same memory."""

    grid: Size
    """In workgroups, not work-items."""
    workgroup: Size
    args: Mapping[str, Any] = field(default_factory=dict)
    """Arrays, scalars, and None for a null pointer. A plain int is 32 bits if it fits, and a plain
    float an f32."""
    kernel: str | None = None
    lds: int = 0
    """Bytes of dynamic LDS."""
    file: str | os.PathLike[str] | None = None
    """The kernel's source, if not the one being launched."""


@dataclass(frozen=True)
class Launch:
    """Steps, with what is asked of their arrays by name."""

    name: str
    steps: Sequence[Step]
    has_steps: bool
    expect: Mapping[str, Any]
    tolerance: Tolerance | Mapping[str, Tolerance]
    outputs: Collection[str]
    variables: Mapping[str, Any]

    def write(self, folder: Path) -> tuple[dict[str, Any], list[Buffer]]:
        """Saves the data in `folder`, and gives the launch file's entry and the buffers."""
        arrays = [{key: as_array(it, key) for key, it in step.args.items()} for step in self.steps]
        named = [(key, it) for step in arrays for key, it in step.items() if it is not None]
        buffers = buffers_of(named)
        variables = [_variable(name, value) for name, value in self.variables.items()]
        named += [(it.name, it.arrays[0]) for it in variables]
        self._check_names({name for name, _ in named})
        entries = [
            self._entry(buffer, named, folder / str(index))
            for index, buffer in enumerate(buffers + variables)
        ]
        steps = [
            _step(step, found, buffers) for step, found in zip(self.steps, arrays, strict=True)
        ]
        launch = {
            "name": self.name,
            "buffers": entries[: len(buffers)],
            "variables": entries[len(buffers) :],
            **({"steps": steps} if self.has_steps else steps[0]),
        }
        return launch, buffers + variables

    def _tolerances(self) -> Mapping[str, Any]:
        """By name. One that names no array is for all that have an `expect`."""
        if isinstance(self.tolerance, Mapping):
            values = self.tolerance.values()
            if any(isinstance(value, Mapping) or value == "bits" for value in values):
                return self.tolerance
        return dict.fromkeys(self.expect, self.tolerance)

    def _check_names(self, known: set[str]) -> None:
        """A misspelt name must not pass for a check."""
        for name in [*self.expect, *self._tolerances(), *self.outputs]:
            if name not in known:
                raise ValueError(f"no array is named `{name}`; there are {sorted(known)}")

    def _entry(self, buffer: Buffer, named: list[tuple[str, Array]], stem: Path) -> dict[str, Any]:
        # Where steps use one name for several arrays, it means the last.
        own = {key: it for key, it in dict(named).items() if _holds(buffer, it)}
        is_output = buffer.is_one_array and any(name in self.outputs for name in own)
        entry = buffer.entry(None if is_output else stem.with_suffix(".npy"))
        pairs = [
            (it, _reference(self.expect[key], key)) for key, it in own.items() if key in self.expect
        ]
        if pairs:
            entry["expect"] = {"file": buffer.save_expected(stem.with_suffix(".ref.npy"), pairs)}
        for name, tolerance in self._tolerances().items():
            if name in own:
                is_word = isinstance(tolerance, str)
                entry["tolerance"] = (
                    tolerance if is_word else {k: str(v) for k, v in tolerance.items()}
                )
        return entry


def launch_of(
    name: str,
    only: Mapping[str, Any],
    steps: Sequence[Step] | None,
    **asked: Any,
) -> Launch:
    """The launch of `steps`, or else of the one step whose fields are in `only`."""
    given = {key: value for key, value in only.items() if value is not None}
    if steps is not None and given:
        raise TypeError(f"`{next(iter(given))}` cannot go with `steps`; give it in each step")
    if steps is None and not {"grid", "workgroup"} <= given.keys():
        raise TypeError("a launch needs `grid` and `workgroup`, or `steps`")
    if isinstance(asked["outputs"], str):
        asked["outputs"] = [asked["outputs"]]
    asked = {key: value or {} for key, value in asked.items()}
    return Launch(name, [Step(**given)] if steps is None else steps, steps is not None, **asked)


def _holds(buffer: Buffer, array: Array) -> bool:
    return any(array is it for it in buffer.arrays)


def _reference(value: Any, name: str) -> Array:
    array = as_array(value, name)
    return np.asarray(value) if array is None else array


def _variable(name: str, value: Any) -> Buffer:
    array = as_array(value, name)
    return buffers_of([(name, np.array(_typed(value, name)) if array is None else array)])[0]


def _step(step: Step, arrays: Mapping[str, Array | None], buffers: list[Buffer]) -> dict[str, Any]:
    args = []
    for name, array in arrays.items():
        if array is None:
            args.append({"name": name, **_scalar(step.args[name], name)})
            continue
        buffer = next(it for it in buffers if _holds(it, array))
        args.append({"name": name, "buffer": buffer.name, "at": str(buffer.index_of(array))})
    entry = {"grid": _sizes(step.grid), "workgroup": _sizes(step.workgroup), "args": args}
    optional = {
        "kernel": step.kernel,
        "lds": str(step.lds),
        "file": step.file and os.path.abspath(step.file),
    }
    return {**entry, **{key: value for key, value in optional.items() if value}}


def _sizes(size: Size) -> list[str]:
    return [str(it) for it in np.atleast_1d(size)]


def _typed(value: Any, name: str) -> np.generic:
    if isinstance(value, np.generic):
        return value
    if value is None:
        return np.uint64(0)
    if isinstance(value, bool):
        return np.uint8(value)
    if isinstance(value, float):
        return np.float32(value)
    if isinstance(value, int):
        kinds = (np.int32, np.uint32, np.int64, np.uint64)
        for kind in kinds:
            if np.iinfo(kind).min <= value <= np.iinfo(kind).max:
                return kind(value)
    raise TypeError(f"`{name}` is neither an array nor a number of up to 64 bits: {value!r}")


def _scalar(value: Any, name: str) -> dict[str, str]:
    scalar = np.array(_typed(value, name))
    kind = type_of(scalar.dtype, name)
    if scalar.dtype.kind in "iub":
        return {"type": kind, "value": str(int(scalar))}
    return {"type": kind, "value": f"{kind}_from_bits({int(scalar.view(f'u{scalar.itemsize}'))})"}
