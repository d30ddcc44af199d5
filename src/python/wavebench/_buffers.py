"""From arrays to a launch's buffers, and back. Arrays that overlap in memory are one buffer."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _dlpack
from ._types import PACKED_BITS, Array, repacked, type_of


def as_array(value: Any, name: str) -> Array | None:
    """The value as an array that shares its memory, unless it is not a tensor of any kind."""
    if isinstance(value, np.ndarray):
        return value
    return _dlpack.view_of(value, name) if hasattr(value, "__dlpack__") else None


def _start(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _extent(array: Array) -> tuple[int, int]:
    """The address of its lowest byte, and the one past its highest."""
    reaches = [
        (length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    if array.size == 0:
        return _start(array), _start(array)
    low = _start(array) + sum(reach for reach in reaches if reach < 0)
    return low, _start(array) + sum(reach for reach in reaches if reach > 0) + array.itemsize


@dataclass
class Buffer:
    """A stretch of the host's memory, with the arrays that lie in it."""

    name: str
    low: int
    high: int
    arrays: list[Array]

    @property
    def is_one_array(self) -> bool:
        """Whether every array in it is the whole of it, in the same order."""
        first = self.arrays[0]
        return first.flags.c_contiguous and all(
            (_start(it), it.dtype, it.shape, it.flags.c_contiguous)
            == (self.low, first.dtype, first.shape, True)
            for it in self.arrays
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its arrays if they agree, and else a byte."""
        first = self.arrays[0].dtype
        places = [self.high, *(_start(it) for it in self.arrays)]
        is_aligned = all((place - self.low) % first.itemsize == 0 for place in places)
        agree = all(it.dtype == first for it in self.arrays)
        return first if agree and is_aligned else np.dtype(np.uint8)

    def memory(self) -> Array:
        """Its bytes, in place."""
        length = self.high - self.low
        return np.ctypeslib.as_array((ctypes.c_uint8 * length).from_address(self.low))

    def index_of(self, array: Array) -> int:
        """The element at which one of its arrays starts."""
        return (_start(array) - self.low) // self.dtype.itemsize

    def entry(self, contents: Path | None) -> dict[str, Any]:
        """Its keys in a launch file. What it holds is saved as `contents`, unless there is none."""
        count = (self.high - self.low) // self.dtype.itemsize
        shape = list(self.arrays[0].shape) if self.is_one_array else [count]
        entry = {"name": self.name, "type": type_of(self.dtype, self.name), "shape": shape or [1]}
        if contents:
            entry["file"] = self._save_bits(contents, self.memory())
        return entry

    def save_expected(self, path: Path, pairs: list[tuple[Array, Array]]) -> str:
        """Saves what it should end as, given a reference for some of its arrays."""
        for array, reference in pairs:
            if reference.shape != array.shape and reference.shape != (array.size,):
                shapes = f"{reference.shape}, and the array {array.shape}"
                raise ValueError(f"what is expected of `{self.name}` has the shape {shapes}")
        array, reference = pairs[0]
        if self.is_one_array and reference.dtype != array.dtype:
            # wavebench rounds it, once.
            holds_integers = array.dtype.kind in "iub" and reference.dtype.kind in "iub"
            if holds_integers and array.itemsize == 8:
                np.save(path, reference.astype(array.dtype).reshape(-1))
            else:
                np.save(path, reference.astype(np.int64 if holds_integers else float).reshape(-1))
            return str(path)
        # What lies between the arrays must stay as it is.
        expected = self.memory().copy()
        for array, reference in pairs:
            offset = _start(array) - self.low
            place: Array = np.ndarray(array.shape, array.dtype, expected, offset, array.strides)
            place[...] = reference.reshape(array.shape)
        return self._save_bits(path, expected)

    def take(self, result: Path) -> None:
        """Gives its arrays what the kernel left."""
        if not any(array.flags.writeable for array in self.arrays):
            raise ValueError(f"the kernel changed `{self.name}`, which is read-only")
        bits = PACKED_BITS.get(type_of(self.dtype, self.name))
        after = np.load(result).reshape(-1).view(np.uint8)
        self.memory()[:] = repacked(after, 8, bits) if bits else after

    def _save_bits(self, path: Path, data: Array) -> str:
        bits = PACKED_BITS.get(type_of(self.dtype, self.name))
        if bits and data.size * bits % 8:
            raise ValueError(f"the {data.size} elements of `{self.name}` do not fill whole bytes")
        is_numpys_own = self.dtype.kind in "iub" or self.dtype in (np.half, np.single, np.double)
        stored = self.dtype if is_numpys_own else np.dtype(f"u{self.dtype.itemsize}")
        np.save(path, repacked(data, bits, 8) if bits else data.view(stored))
        return str(path)


def buffers_of(named: Iterable[tuple[str, Array]]) -> list[Buffer]:
    """The buffers that hold these arrays, each named after the first of them."""
    buffers: list[Buffer] = []
    for name, array in named:
        type_of(array.dtype, name)
        new = Buffer(name, *_extent(array), [array])
        for old in [it for it in reversed(buffers) if it.low < new.high and new.low < it.high]:
            low, high = min(old.low, new.low), max(old.high, new.high)
            new = Buffer(old.name, low, high, old.arrays + new.arrays)
            buffers = [it for it in buffers if it is not old]
        while any(it.name == new.name for it in buffers):
            new.name += "_"
        buffers.append(new)
    return buffers
