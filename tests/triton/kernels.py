"""Triton kernels of the usual kinds. Each masks its edges, so no size need fill a block."""

import triton
import triton.language as tl


@triton.jit
def softmax(out, x, columns, BLOCK: tl.constexpr):
    """One row for each program."""
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = tl.program_id(0) * columns + column
    values = tl.load(x + at, mask=inside, other=-float("inf"))
    weights = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=inside)


@triton.jit
def layer_norm(out, x, gain, bias, columns, epsilon, BLOCK: tl.constexpr):
    """One row of f16 for each program, with the sums in f32."""
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = tl.program_id(0) * columns + column
    values = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values, axis=0) / columns, 0.0)
    variance = tl.sum(centred * centred, axis=0) / columns
    scaled = centred / tl.sqrt(variance + epsilon) * tl.load(gain + column, mask=inside)
    tl.store(out + at, scaled + tl.load(bias + column, mask=inside), mask=inside)


@triton.jit
def matmul(out, a, b, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """One square tile of an f16 product for each program."""
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, k, STEP):
        across = start + tl.arange(0, STEP)[None, :]
        down = start + tl.arange(0, STEP)[:, None]
        left = tl.load(a + row * k + across, mask=(row < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + column, mask=(down < k) & (column < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(out + row * n + column, total.to(tl.float16), mask=(row < m) & (column < n))


@triton.jit
def attention(out, q, k, v, length, scale, BLOCK: tl.constexpr, DEPTH: tl.constexpr):
    """Causal attention for one block of queries, with a running softmax over the keys."""
    query = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    depth = tl.arange(0, DEPTH)[None, :]
    queries = tl.load(q + query * DEPTH + depth, mask=query < length, other=0.0)
    peak = tl.full((BLOCK,), -float("inf"), dtype=tl.float32)
    weight = tl.zeros((BLOCK,), dtype=tl.float32)
    total = tl.zeros((BLOCK, DEPTH), dtype=tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        key = start + tl.arange(0, BLOCK)
        at = key[:, None] * DEPTH + depth
        keys = tl.load(k + at, mask=key[:, None] < length, other=0.0)
        values = tl.load(v + at, mask=key[:, None] < length, other=0.0)
        scores = tl.dot(queries, tl.trans(keys)) * scale
        scores = tl.where(key[None, :] <= query, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp(scores - new_peak[:, None])
        # What was summed so far was scaled by the old peak.
        decay = tl.exp(peak - new_peak)
        weight = weight * decay + tl.sum(weights, axis=1)
        total = tl.dot(weights.to(tl.float16), values, total * decay[:, None])
        peak = new_peak
    result = (total / weight[:, None]).to(tl.float16)
    tl.store(out + query * DEPTH + depth, result, mask=query < length)


@triton.jit
def matmul_fp8(out, a, b, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """One tile of a product of fp8 matrices, which come as bytes."""
    line = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, k, STEP):
        depth = start + tl.arange(0, STEP)
        left = tl.load(a + line[:, None] * k + depth[None, :]).to(tl.float8e4nv, bitcast=True)
        right = tl.load(b + depth[:, None] * TILE + line[None, :]).to(tl.float8e4nv, bitcast=True)
        total = tl.dot(left, right, total)
    tl.store(out + line[:, None] * TILE + line[None, :], total)


@triton.jit
def matmul_fp4(out, a, a_scales, b, b_scales, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """One tile of a * transpose(b), with two fp4 to a byte and a scale for every 32."""
    line = tl.arange(0, TILE)[:, None]
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, k, STEP):
        pairs = line * (k // 2) + start // 2 + tl.arange(0, STEP // 2)[None, :]
        blocks = line * (k // 32) + start // 32 + tl.arange(0, STEP // 32)[None, :]
        left = tl.load(a + pairs)
        right = tl.load(b + pairs).T
        left_scales = tl.load(a_scales + blocks)
        right_scales = tl.load(b_scales + blocks)
        total = tl.dot_scaled(left, left_scales, "e2m1", right, right_scales, "e2m1", total)
    tl.store(out + line * TILE + tl.arange(0, TILE)[None, :], total)


@triton.jit
def matmul_tiles(out, a, b, m, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    """The f16 product again, through tensor descriptors."""
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, STEP])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [STEP, TILE])
    result = tl.make_tensor_descriptor(out, [m, n], [n, 1], [TILE, TILE])
    row = tl.program_id(0) * TILE
    column = tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, k, STEP):
        total = tl.dot(left.load([row, start]), right.load([start, column]), total)
    result.store([row, column], total.to(tl.float16))
