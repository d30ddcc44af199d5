// Kernels of many kinds, for any target and wave size. `host.c` does the same work on the host,
// and `suite.launch.yaml` gives the sizes. Each takes one output and up to three inputs.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(size) kernel __attribute__((reqd_work_group_size(size, 1, 1))) void
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define GROUP_Y __builtin_amdgcn_workgroup_id_y()
#define LANE (ITEM % WAVE)
#define IN global const

static void barrier_lds(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

#define DPP(x, control) as_float(__builtin_amdgcn_mov_dpp(as_int(x), control, 15, 15, true))
#define FROM_LANE(x, lane) as_float(__builtin_amdgcn_ds_bpermute((lane) * 4, as_int(x)))
// DPP within each 16 lanes, and the LDS crossbar between them.
#define ACROSS_ROW(x, op) x = op(x, DPP(x, 0xb1)), x = op(x, DPP(x, 0x4e)), \
  x = op(x, DPP(x, 0x141)), x = op(x, DPP(x, 0x140))
#define ACROSS_WAVE(x, op) ACROSS_ROW(x, op); \
  for (int d = 16; d < WAVE; d *= 2) x = op(x, FROM_LANE(x, LANE ^ d))
#define ADD(a, b) ((a) + (b))
#define MAX __builtin_fmaxf
#define EXP(x) __builtin_amdgcn_exp2f((x) * 1.44269504f)
#define WIDEN(x, type) __builtin_convertvector(x, type)

// Sixteen rounds of multiplies, rotations, bit fields and choices.
KERNEL(256) hash(global uint *out, IN uint *in) {
  uint i = GROUP * 256 + ITEM, h = in[i], s = i;
  for (int round = 0; round < 16; round++) {
    h *= 0xcc9e2d51u;
    h = (h << 15 | h >> 17) ^ s;
    s += h >> 7 & 0xfff;
    h = h < s << 16 ? h + round : h - s;
    s = s > h >> 20 ? s : h >> 20;
  }
  out[i] = h ^ s;
}

// A wave for each row of 2048.
KERNEL(256) layernorm(global half8 *out, IN half8 *in, IN half8 *weight) {
  uint row = (GROUP * 256 + ITEM) / WAVE * 256;
  float8 x[256 / WAVE];
  float sum = 0, squares = 0;
  for (int j = 0; j < 256 / WAVE; j++) {
    x[j] = WIDEN(in[row + j * WAVE + LANE], float8);
    for (int k = 0; k < 8; k++) sum += x[j][k], squares += x[j][k] * x[j][k];
  }
  ACROSS_WAVE(sum, ADD);
  ACROSS_WAVE(squares, ADD);
  float mean = sum / 2048, scale = __builtin_amdgcn_rsqf(squares / 2048 - mean * mean + 1e-5f);
  for (int j = 0; j < 256 / WAVE; j++) {
    float8 w = WIDEN(weight[j * WAVE + LANE], float8);
    out[row + j * WAVE + LANE] = WIDEN((x[j] - mean) * scale * w, half8);
  }
}

// A wave for each row of 1024.
KERNEL(256) softmax(global float *out, IN float *in) {
  uint first = (GROUP * 256 + ITEM) / WAVE * 1024 + LANE;
  float x[1024 / WAVE], top = -1e30f, sum = 0;
  for (int j = 0; j < 1024 / WAVE; j++) top = MAX(top, x[j] = in[first + j * WAVE]);
  ACROSS_WAVE(top, MAX);
  for (int j = 0; j < 1024 / WAVE; j++) sum += x[j] = EXP(x[j] - top);
  ACROSS_WAVE(sum, ADD);
  for (int j = 0; j < 1024 / WAVE; j++) out[first + j * WAVE] = x[j] * __builtin_amdgcn_rcpf(sum);
}

// Decoding: 16 lanes take one query of 128 through 256 keys, with a running maximum.
KERNEL(64) attention(global float8 *out, IN half8 *q, IN half8 *k, IN half8 *v) {
  uint i = GROUP * 64 + ITEM, first = i / 64 * 256 * 16 + i % 16;
  float8 query = WIDEN(q[i], float8), total = 0;
  float top = -1e30f, sum = 0;
  for (int key = 0; key < 256; key++) {
    float8 row = WIDEN(k[first + key * 16], float8);
    float score = 0;
    for (int d = 0; d < 8; d++) score += query[d] * row[d];
    ACROSS_ROW(score, ADD);
    float next = MAX(top, score), old = EXP(top - next), weight = EXP(score - next);
    total = total * old + weight * WIDEN(v[first + key * 16], float8);
    sum = sum * old + weight, top = next;
  }
  out[i] = total * __builtin_amdgcn_rcpf(sum);
}

// The sum of each 16384, ending in a tree through LDS.
KERNEL(256) reduce(global float *out, IN float4 *in) {
  local float part[256];
  float4 sum = 0;
  for (int j = 0; j < 16; j++) sum += in[GROUP * 4096 + j * 256 + ITEM];
  part[ITEM] = sum.x + sum.y + sum.z + sum.w;
  for (uint width = 128; width > 0; width /= 2) {
    barrier_lds();
    if (ITEM < width) part[ITEM] += part[ITEM + width];
  }
  if (ITEM == 0) out[GROUP] = part[0];
}

// 1024 by 1024, in padded tiles of 64.
KERNEL(256) transpose(global float *out, IN float *in) {
  local float tile[64][65];
  uint x = ITEM % 64, y = ITEM / 64;
  for (int j = 0; j < 64; j += 4) tile[y + j][x] = in[(GROUP_Y * 64 + y + j) * 1024 + GROUP * 64 + x];
  barrier_lds();
  for (int j = 0; j < 64; j += 4) out[(GROUP * 64 + y + j) * 1024 + GROUP_Y * 64 + x] = tile[x][y + j];
}

// bf16 to bytes, scaled, rounded and clamped.
KERNEL(256) quantise(global char8 *out, IN ushort8 *in) {
  uint i = GROUP * 256 + ITEM;
  ushort8 x = in[i];
  char8 y;
  for (int k = 0; k < 8; k++) {
    float scaled = __builtin_rintf(as_float((uint)x[k] << 16) * 100);
    y[k] = (int)__builtin_fminf(MAX(scaled, -128.0f), 127.0f);
  }
  out[i] = y;
}

// SiLU of one input times the other, with packed f16 for the products.
KERNEL(256) gate(global half2 *out, IN half2 *a, IN half2 *b) {
  for (int j = 0; j < 4; j++) {
    uint i = GROUP * 1024 + j * 256 + ITEM;
    float2 x = WIDEN(a[i], float2);
    float2 s = {__builtin_amdgcn_rcpf(1 + EXP(-x.x)), __builtin_amdgcn_rcpf(1 + EXP(-x.y))};
    out[i] = WIDEN(s, half2) * a[i] * b[i];
  }
}

// Lanes leave the loop one by one. The image is 512 by 512.
KERNEL(256) mandelbrot(global uint *out) {
  uint i = GROUP * 256 + ITEM, n = 0;
  float a = i % 512 / 256.0f - 1.5f, b = i / 512 / 256.0f - 1, x = 0, y = 0;
  for (; n < 100 && __builtin_fmaf(x, x, y * y) < 4; n++) {
    float next = __builtin_fmaf(x, x, __builtin_fmaf(-y, y, a));
    y = __builtin_fmaf(x + x, y, b), x = next;
  }
  out[i] = n;
}

// Bytes are counted with atomics in LDS, and then in global memory.
KERNEL(256) histogram(global uint *out, IN uint *in) {
  local uint counts[256];
  counts[ITEM] = 0;
  barrier_lds();
  for (int j = 0; j < 16; j++) {
    uint bytes = in[GROUP * 4096 + j * 256 + ITEM];
    for (int k = 0; k < 4; k++) __atomic_fetch_add(&counts[bytes >> 8 * k & 255], 1, __ATOMIC_RELAXED);
  }
  barrier_lds();
  __atomic_fetch_add(&out[ITEM], counts[ITEM], __ATOMIC_RELAXED);
}

// C = A * B' in f16, by tiles of 128 by 128 that go through LDS 32 columns at a time.
#if defined(__gfx942__)
typedef half4 fragment;
typedef float4 sums;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#define COLUMN (LANE / 16 * 4)
#define ROW(j) (LANE / 16 * 4 + j)
#elif defined(__GFX11__)
typedef half16 fragment;
typedef float8 sums;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define COLUMN 0
#define ROW(j) (2 * j + LANE / 16)
#else
typedef half8 fragment;
typedef float8 sums;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define COLUMN (LANE / 16 * 8)
#define ROW(j) (LANE / 16 * 8 + j)
#endif
KERNEL(4 * WAVE) gemm(global float *out, IN half8 *a, IN half8 *b, uint n) {
  local half tiles[2][128][48] __attribute__((aligned(32)));
  uint down = ITEM / WAVE / 2 * 64, across = ITEM / WAVE % 2 * 64;
  sums c[4][4] = {0};
  for (uint k = 0; k < n / 8; k += 4) {
    for (uint i = ITEM; i < 512; i += 4 * WAVE) {
      *(local half8 *)&tiles[0][i / 4][i % 4 * 8] = a[(GROUP_Y * 128 + i / 4) * (n / 8) + k + i % 4];
      *(local half8 *)&tiles[1][i / 4][i % 4 * 8] = b[(GROUP * 128 + i / 4) * (n / 8) + k + i % 4];
    }
    barrier_lds();
#define FRAGMENT(side, first) *(local fragment *)&tiles[side][first + LANE % 16][step + COLUMN]
    for (int step = 0; step < 32; step += 16)
#pragma unroll
      for (int i = 0; i < 16; i++)
        c[i / 4][i % 4] =
            MULTIPLY(FRAGMENT(0, down + i / 4 * 16), FRAGMENT(1, across + i % 4 * 16), c[i / 4][i % 4]);
    barrier_lds();
  }
  out += (GROUP_Y * 128 + down) * n + GROUP * 128 + across + LANE % 16;
#pragma unroll
  for (int i = 0; i < 16; i++)
    for (int j = 0; j < 256 / WAVE; j++) out[(i / 4 * 16 + ROW(j)) * n + i % 4 * 16] = c[i / 4][i % 4][j];
}
