"""NumPy's element types, and what a launch file calls them."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_NAMES = {
    "bool": "u8",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8_ocp",
    "float8_e5m2": "bf8_ocp",
    "float8_e4m3fnuz": "fp8_fnuz",
    "float8_e5m2fnuz": "bf8_fnuz",
    "float8_e8m0fnu": "e8m0",
    "float4_e2m1fn": "fp4",
    "float6_e2m3fn": "fp6",
    "float6_e3m2fn": "bf6",
}
# NumPy gives each of these a byte, and a kernel takes them packed.
PACKED_BITS = {"fp4": 4, "fp6": 6, "bf6": 6}


def type_of(dtype: np.dtype[Any], name: str) -> str:
    """The launch file's name for the type of the argument `name`."""
    if dtype.name not in _NAMES or not dtype.isnative:
        raise TypeError(f"`{name}` is of type {dtype}, which no kernel argument has")
    return _NAMES[dtype.name]


def dtype_named(name: str) -> np.dtype[Any]:
    """One of NumPy's types, or of those that ml_dtypes adds."""
    if hasattr(np, name) or name == "bool":
        return np.dtype(name)
    import ml_dtypes

    kind: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(kind)


def repacked(codes: Array, bits_now: int, bits_wanted: int) -> Array:
    """Bytes of `bits_now` bits each, run together and cut into bytes of `bits_wanted`."""
    bits = np.unpackbits(codes.reshape(-1, 1), axis=1, count=bits_now, bitorder="little")
    return np.packbits(bits.reshape(-1, bits_wanted), axis=1, bitorder="little").reshape(-1)
