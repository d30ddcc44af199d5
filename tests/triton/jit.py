"""Has Triton's own JIT launch a kernel on the first GPU: `jit.py matmul` or `jit.py attention`.

Triton's driver asks torch for the device and the stream, and takes torch's tensors. This supplies
all three without it.
"""

import ctypes
import os
import sys

import kernels
import numpy as np
import triton
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

HIP = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])
COPY_EITHER_WAY = 4


class Driver(HIPDriver):
    def __init__(self):
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self):
        return 0

    def get_current_stream(self, _device):
        return 0


class Tensor:
    def __init__(self, array):
        self.array = array
        self.dtype = array.dtype.name
        self.size = ctypes.c_size_t(array.nbytes)
        self.pointer = ctypes.c_void_p()
        assert HIP.hipMalloc(ctypes.byref(self.pointer), self.size) == 0

    def data_ptr(self):
        return self.pointer.value

    def copy(self, to, source):
        assert HIP.hipMemcpy(to, source, self.size, COPY_EITHER_WAY) == 0
        return self

    def upload(self):
        return self.copy(self.pointer, self.array.ctypes)

    def download(self):
        return self.copy(self.array.ctypes, self.pointer).array


def matmul():
    m, n, k = 130, 96, 80
    random = np.random.default_rng(0)
    a = random.standard_normal((m, k)).astype(np.float16)
    b = random.standard_normal((k, n)).astype(np.float16)
    out = Tensor(np.zeros((m, n), np.float16))
    kernels.matmul[3, 2](out, Tensor(a).upload(), Tensor(b).upload(), m, n, k, TILE=64, STEP=32)
    np.testing.assert_allclose(out.download(), a.astype(float) @ b, rtol=2e-3, atol=2e-3)


def attention():
    """Prints how far the result is from NumPy's."""
    length, depth = 100, 32
    q, k, v = np.random.default_rng(0).standard_normal((3, length, depth)).astype(np.float16)
    out = Tensor(np.zeros((length, depth), np.float16))
    inputs = [Tensor(it).upload() for it in (q, k, v)]
    kernels.attention[4,](out, *inputs, length, depth**-0.5, BLOCK=32, DEPTH=depth)
    weights = np.tril(np.exp(q.astype(float) @ k.T * depth**-0.5))
    expected = weights / weights.sum(axis=1, keepdims=True) @ v
    print(f"off by {np.abs(out.download() - expected).max():.1f}")


if __name__ == "__main__":
    triton.runtime.driver.set_active(Driver())
    {"matmul": matmul, "attention": attention}[sys.argv[1]]()
