"""Another library's tensor as a NumPy array that shares its memory.

NumPy's own `from_dlpack` refuses bf16 and the 8-bit floats, so this reads the description itself.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ._types import Array, dtype_named

# DLPack's device types that the host can read: plain, and pinned by CUDA or by ROCm.
_ON_HOST = (1, 3, 11)
# By DLPack's type code. Where the width is left open, the tensor states it.
_TYPES = {
    0: "int{}",
    1: "uint{}",
    2: "float{}",
    4: "bfloat16",
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Borrowed:
    """What NumPy makes an array of. The capsule keeps the tensor's memory alive."""

    def __init__(self, capsule: object, interface: dict[str, Any]) -> None:
        self.capsule = capsule
        self.__array_interface__ = interface


_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def view_of(tensor: Any, name: str) -> Array:
    """The tensor's elements, in place."""
    if int(tensor.__dlpack_device__()[0]) not in _ON_HOST:
        raise TypeError(f"`{name}` is not on the CPU; move it there first")
    capsule = tensor.__dlpack__()
    about = _Tensor.from_address(_pointer_in(capsule, b"dltensor"))
    size, spare_bits = divmod(about.bits * about.lanes, 8)
    # Pairs of 4-bit floats are the bytes that a kernel takes.
    kind = "uint8" if (about.bits, about.lanes) == (4, 2) else _TYPES.get(about.code)
    if kind is None or spare_bits or (about.lanes != 1 and about.bits != 4):
        raise TypeError(f"`{name}` has elements of a type that no kernel argument has")
    strides = about.strides[: about.ndim] if about.strides else None
    interface = {
        "version": 3,
        "data": (about.data + about.byte_offset, False),
        "typestr": f"<u{size}",
        "shape": tuple(about.shape[: about.ndim]),
        "strides": strides and tuple(size * stride for stride in strides) or None,
    }
    return np.asarray(_Borrowed(capsule, interface)).view(dtype_named(kind.format(about.bits)))
