"""Run AMD GPU assembly kernels on NumPy arrays, on a GPU or on wavebench's checking emulator.

    kernel = wavebench.load("saxpy.s")
    kernel.launch(grid=4, workgroup=256, args={"y": y, "x": x, "a": 2.0, "n": 1000})

A file that is given to `--launch` calls `define` and `declare` instead.
"""

from ._kernel import Kernel, load
from ._launch import Step
from ._result import Estimate, Finding, KernelError, Result
from ._script import declare, define

__all__ = [
    "Estimate",
    "Finding",
    "Kernel",
    "KernelError",
    "Result",
    "Step",
    "declare",
    "define",
    "load",
]
