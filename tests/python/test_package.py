"""The package, as a user's tests would use it. `.ci/run` runs these against the installed wheel."""

import ctypes
import os
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import wavebench
from wavebench import _dlpack, _server

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
BF16 = ml_dtypes.bfloat16


@pytest.fixture(scope="module")
def scale():
    return wavebench.load(HERE / "scale.s")


def normal(*shape, dtype=BF16):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def run(kernel, y, x, n, **keywords):
    return kernel.launch(-(-n // 64), 64, {"y": y, "x": x, "a": 1.5, "n": n}, **keywords)


def test_a_bf16_kernel_agrees_with_numpy(scale):
    x, y = normal(10, 20), np.zeros((10, 20), BF16)
    result = run(scale, y, x, 200)
    np.testing.assert_array_equal(y, (1.5 * x.astype(np.float32)).astype(BF16))
    assert (result.verdict, result.device, result.findings) == ("unchecked", "emu", [])
    assert result.estimate.gpu == "mi350x" and result.estimate.seconds > 0
    assert result.gpu_seconds is None


def test_a_missing_wait_raises_with_its_line_once_the_file_is_saved(tmp_path):
    path = Path(shutil.copy(HERE / "scale.s", tmp_path))
    kernel = wavebench.load(path)
    x = normal(64)
    run(kernel, x, x, 64)
    path.write_text(path.read_text().replace("s_waitcnt vmcnt(0)", "s_nop 0           "))
    line = 1 + path.read_text().splitlines().index("  v_lshlrev_b32 v1, 16, v1")
    with pytest.raises(wavebench.KernelError, match=f"scale.s:{line}") as raised:
        run(kernel, x, x, 64)
    assert [(it.code, it.line) for it in raised.value.findings] == [("missing-wait", line)]


def test_a_source_that_does_not_build_raises_at_once(tmp_path):
    (tmp_path / "k.s").write_text("v_nonsense v0\n")
    with pytest.raises(wavebench.KernelError, match="k.s:1"):
        wavebench.load(tmp_path / "k.s")


def test_a_wider_reference_is_compared_and_a_mismatch_is_at_the_callers_line(scale):
    x, y = normal(100), np.empty(100, BF16)
    reference = 1.5 * x.astype(float)
    assert run(scale, y, x, 100, expect={"y": reference}, outputs=["y"]).verdict == "pass"
    with pytest.raises(wavebench.KernelError, match="scaled by 0.5") as raised:
        run(scale, y, x, 100, expect={"y": 2 * reference}, tolerance={"ulp": 1}, outputs=["y"])
    assert raised.value.findings[0].file == __file__
    with pytest.raises(wavebench.KernelError, match="never written"):
        run(scale, y, x, 90, expect={"y": reference}, outputs=["y"])


def test_a_check_that_proves_nothing_raises(scale):
    x, y = normal(64), np.zeros(64, BF16)
    with pytest.raises(wavebench.KernelError, match="proves nothing"):
        run(scale, y, x, 64, expect={"y": 1.5 * x.astype(float)}, tolerance={"y": {"abs": 100}})
    with pytest.raises(ValueError, match="no array is named `z`"):
        run(scale, y, x, 64, expect={"z": x})
    with pytest.raises(wavebench.KernelError, match="did you mean `abs`"):
        run(scale, y, x, 64, expect={"y": x}, tolerance={"atol": 1})


def test_views_of_one_array_are_one_buffer_and_keep_their_bounds(scale):
    both = np.arange(128).astype(BF16)
    reference = 1.5 * np.arange(64.0)
    assert run(scale, both[64:], both[:96], 64, expect={"y": reference}).verdict == "pass"
    np.testing.assert_array_equal(both, np.concatenate([np.arange(64), reference]).astype(BF16))
    with pytest.raises(wavebench.KernelError, match="out-of-bounds"):
        run(scale, both[:32], normal(64), 64)


def test_a_transposed_array_is_passed_as_it_lies_in_memory(scale):
    x, y = normal(8, 8), np.zeros((8, 8), BF16)
    run(scale, y.T, x, 64, expect={"y": 1.5 * x.astype(float).T})
    assert y[0, 1] == BF16(1.5 * float(x[0, 1]))


def test_packed_floats_go_there_and_back(scale):
    x = normal(256, dtype=ml_dtypes.float4_e2m1fn)
    # As the upper half of a bf16, these are normal numbers, which 1.0 leaves as they are.
    x[3::4] = 2
    y = np.zeros_like(x)
    scale.launch(1, 64, {"y": y, "x": x, "a": 1.0, "n": 64}, expect={"y": x.astype(float)})
    np.testing.assert_array_equal(y.view(np.uint8), x.view(np.uint8))


class Foreign:
    """A bf16 tensor of another library, which shows nothing but DLPack."""

    def __init__(self, array):
        self.bits = array.view(np.uint16)

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self):
        capsule = self.bits.__dlpack__()
        # The type's code follows a pointer, the device and the number of dimensions.
        ctypes.c_uint8.from_address(_dlpack._pointer_in(capsule, b"dltensor") + 20).value = 4
        return capsule


def test_a_tensor_with_dlpack_changes_in_place(scale):
    x, y = normal(4, 16), np.zeros((4, 16), BF16)
    result = run(scale, Foreign(y), Foreign(x), 64)
    assert result.report["launches"][0]["buffers"][0]["type"] == "bf16"
    np.testing.assert_array_equal(y, (1.5 * x.astype(np.float32)).astype(BF16))


def test_steps_share_their_arrays():
    a, b = normal(16, 32, dtype=np.float32), normal(32, 16, dtype=np.float32)
    ws, c = np.empty((2, 16, 16), np.float32), np.empty((16, 16), np.float32)
    steps = [
        wavebench.Step(2, 256, {"ws": ws, "a": a, "b": b, "depth": 32, "slice": 16}, "part"),
        wavebench.Step(4, 64, {"out": c, "in": ws, "slices": 2}, "reduce"),
    ]
    wavebench.load(ROOT / "samples/split_k.s").launch(steps=steps, outputs=["ws", "out"])
    np.testing.assert_allclose(c, a @ b, atol=1e-4)


def test_what_cannot_be_passed_is_refused_by_name(scale):
    x = normal(64)
    with pytest.raises(TypeError, match="`x` is neither"):
        run(scale, x, [1, 2], 64)
    with pytest.raises(TypeError, match="`x` is of type complex"):
        run(scale, x, np.zeros(64, complex), 64)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        run(scale, x, x, 64)


def test_one_process_serves_every_launch_and_a_fork_has_its_own(scale):
    x = normal(64)
    run(scale, x, x, 64)
    process = _server._server.process
    if (child := os.fork()) == 0:
        run(scale, x, x, 64)
        os._exit(_server._server.process.pid == process.pid)
    assert os.waitpid(child, 0)[1] == 0
    run(scale, x, x, 64)
    assert _server._server.process is process
