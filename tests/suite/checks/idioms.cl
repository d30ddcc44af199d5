// Kernels of the kinds that people write by hand, for clang to supply the waits and wait states.
// They are only ever checked, never run.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ID (GROUP * 256 + LANE)
#define KERNEL kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
#define BITS(type, value) __builtin_astype(value, type)
#define HAS(name) __has_builtin(__builtin_amdgcn_##name)
#define BARRIER()                                              \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local"); \
  __builtin_amdgcn_s_barrier();                                \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local")

typedef float float32 __attribute__((ext_vector_type(32)));

KERNEL axpy(global float4 *restrict y, global const float4 *restrict x, float a, int n) {
  for (int i = ID; i < n; i += 1024) y[i] = a * x[i] + y[i];
}

KERNEL stencil(global float *restrict out, global const float *restrict in, constant float *weights, int pitch) {
  float sum = 0;
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 3; column++) sum += weights[row * 3 + column] * in[ID + row * pitch + 2 * column];
  out[ID] = sum;
}

KERNEL gather(global double *out, global const int *rows, global const short *columns, global const double *x) {
  double sum = 0;
  for (int at = rows[ID]; at < rows[ID + 1]; at++) sum += x[columns[at]] / x[at];
  out[ID] = sum;
}

KERNEL transpose(global float *out, global const float *in, int pitch) {
  local float tile[16][17];
  tile[LANE / 16][LANE % 16] = in[LANE / 16 * pitch + LANE % 16];
  BARRIER();
  out[LANE / 16 * pitch + LANE % 16] = tile[LANE % 16][LANE / 16];
}

KERNEL tiled(global float *restrict c, global const float *a, global const float *b, int n) {
  local float left[16][16], right[16][16];
  int row = LANE / 16, column = LANE % 16;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[row][column] = a[row * n + k + column];
    right[row][column] = b[(k + row) * n + column];
    BARRIER();
    for (int i = 0; i < 16; i++) sum += left[row][i] * right[i][column];
    BARRIER();
  }
  c[ID] = sum;
}

KERNEL reduce(global float *out, global const float *in) {
  local float sums[256];
  sums[LANE] = in[ID];
  for (int half_ = 128; half_ > 0; half_ /= 4) {
    BARRIER();
    if (LANE < half_) sums[LANE] += sums[LANE + half_];
  }
  if (LANE == 0) out[GROUP] = sums[0];
}

KERNEL softmax(global half *out, global const half *in, float scale) {
  float x = __builtin_amdgcn_exp2f(in[ID] * scale), sum = x;
  sum += BITS(float, __builtin_amdgcn_update_dpp(0, BITS(int, sum), 0xb1, 15, 15, true));
  sum += BITS(float, __builtin_amdgcn_update_dpp(0, BITS(int, sum), 0x4e, 15, 15, true));
  sum += BITS(float, __builtin_amdgcn_update_dpp(0, BITS(int, sum), 0x141, 15, 15, false));
  sum += BITS(float, __builtin_amdgcn_ds_swizzle(BITS(int, sum), 0x401f));
  sum += BITS(float, __builtin_amdgcn_ds_bpermute((LANE ^ 8) * 4, BITS(int, sum)));
  out[ID] = x * __builtin_amdgcn_rcpf(BITS(float, __builtin_amdgcn_readlane(BITS(int, sum), 31)));
}

KERNEL lanes(global int *out, global const int *in) {
  int first = __builtin_amdgcn_readfirstlane(in[ID] + 1);
  int chosen = __builtin_amdgcn_readlane(in[ID + 256] * 3, first);
  global int *row = out + __builtin_amdgcn_readfirstlane(in[chosen + LANE]);
  row[LANE] = chosen > LANE ? first / (int)LANE : LANE;
}

KERNEL histogram(global uint *bins, global uint *ranks, global const uchar *in) {
  local uint counts[256];
  counts[LANE] = 0;
  BARRIER();
  uint rank = __atomic_fetch_add(&counts[in[ID]], 1, __ATOMIC_RELAXED);
  BARRIER();
  ranks[ID] = rank + __atomic_fetch_add(&bins[LANE], counts[LANE], __ATOMIC_RELAXED);
}

KERNEL exchange(global ulong *cells, global const ulong *in) {
  ulong old = cells[LANE], factor = in[ID];
  while (!__atomic_compare_exchange_n(&cells[LANE], &old, old * factor, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

KERNEL buffers(global int *out, global int *in, int bytes, int step) {
  __amdgpu_buffer_rsrc_t from = __builtin_amdgcn_make_buffer_rsrc(in, 0, bytes, 0x20000);
  __amdgpu_buffer_rsrc_t to = __builtin_amdgcn_make_buffer_rsrc(out, 0, bytes, 0x20000);
  int offset = __builtin_amdgcn_readfirstlane(__builtin_amdgcn_raw_buffer_load_b32(from, LANE * 4, 0, 0));
  uint4 wide = __builtin_amdgcn_raw_buffer_load_b128(from, LANE * 16, offset, 0);
  uint2 pair = __builtin_amdgcn_raw_buffer_load_b64(from, LANE * 8, step, 0);
  __builtin_amdgcn_raw_buffer_store_b128(wide + pair.x, to, LANE * 16, 0, 0);
  __builtin_amdgcn_raw_buffer_store_b128(wide * pair.y, to, LANE * 16 + 4096, 0, 0);
}

KERNEL private_table(global int *out, global const int *in) {
  int table[70];
  for (int i = 0; i < 70; i++) table[i] = i * LANE;
  table[in[ID] & 63] = 5;
  out[ID] = table[in[ID + 256] & 63];
}

KERNEL either_space(global int *out, global int *in, int near) {
  local int cache[256];
  cache[LANE] = in[ID];
  BARRIER();
  int *from = near > LANE ? (int *)cache : (int *)in;
  out[ID] = from[LANE ^ 1] * from[LANE ^ 2];
}

#if HAS(fdot2)
KERNEL dots(global float *out, global const half2 *a, global const half2 *b) {
  float sum = __builtin_amdgcn_fdot2(a[ID], b[ID], 0, false);
  out[ID] = 2 * __builtin_amdgcn_fdot2(a[ID + 256], b[ID + 256], sum, false);
}
#endif

// A loop of products, a product that takes the result as its first factor, and a scaled store.
#define MATRIX(name, In, Out, product)                                                    \
  KERNEL name(global Out *restrict out, global const In *left, global const In *right, int n) { \
    local In staged[256];                                                                 \
    Out c = 0;                                                                            \
    for (int k = 0; k < n; k++) {                                                         \
      staged[LANE] = right[ID + k * 256];                                                 \
      BARRIER();                                                                          \
      In a = left[ID + k * 256], b = staged[LANE ^ 16];                                   \
      c = __builtin_amdgcn_##product;                                                     \
      BARRIER();                                                                          \
    }                                                                                     \
    out[ID] = c;                                                                          \
    In a, b = right[LANE];                                                                \
    __builtin_memcpy(&a, &c, sizeof a);                                                   \
    c = __builtin_amdgcn_##product;                                                       \
    out[ID + 256] = c * 3;                                                                \
  }

#if HAS(mfma_f32_4x4x1f32)
MATRIX(mfma_4, float, float4, mfma_f32_4x4x1f32(a, b, c, 0, 0, 0))
MATRIX(mfma_16, half4, float4, mfma_f32_16x16x16f16(a, b, c, 0, 0, 0))
MATRIX(mfma_32, float, float16, mfma_f32_32x32x2f32(a, b, c, 0, 0, 0))
MATRIX(mfma_blocks, half4, float32, mfma_f32_32x32x4f16(a, b, c, 0, 0, 0))
#endif
#if HAS(mfma_f32_4x4x1f32) && !defined(__gfx908__)
MATRIX(mfma_f64, double, double4, mfma_f64_16x16x4f64(a, b, c, 0, 0, 0))
MATRIX(mfma_f64_4, double, double, mfma_f64_4x4x4f64(a, b, c, 0, 0, 0))
#endif
#if HAS(mfma_f32_32x32x16_fp8_fp8)
MATRIX(mfma_fp8, long, float16, mfma_f32_32x32x16_fp8_fp8(a, b, c, 0, 0, 0))
MATRIX(mfma_sparse, half4, float4, smfmac_f32_16x16x32_f16(a, (half8)(b, b), c, n, 0, 0))
#endif
#if HAS(mfma_scale_f32_32x32x64_f8f6f4)
MATRIX(mfma_scaled, int8, float16, mfma_scale_f32_32x32x64_f8f6f4(a, b, c, 0, 4, 0, n, 0, n))
#endif
#if defined(__gfx1200__) || defined(__gfx1201__)
#if WAVE == 32
MATRIX(wmma, half8, float8, wmma_f32_16x16x16_f16_w32_gfx12(a, b, c))
#else
MATRIX(wmma, half4, float4, wmma_f32_16x16x16_f16_w64_gfx12(a, b, c))
#endif
#elif defined(__GFX11__) && WAVE == 32
MATRIX(wmma, half16, float8, wmma_f32_16x16x16_f16_w32(a, b, c))
#elif defined(__GFX11__)
MATRIX(wmma, int4, int4, wmma_i32_16x16x16_iu8_w64(true, a, true, b, c, false))
#endif

#if HAS(global_load_lds)
KERNEL direct_to_lds(global float *out, global float *in, int n) {
  local float staged[256];
  float sum = 0;
  for (int k = 0; k < n; k++) {
    __builtin_amdgcn_global_load_lds(in + ID + k * 256, staged + (LANE & ~63), 4, 0, 0);
    BARRIER();
    sum += staged[LANE ^ 64];
    BARRIER();
  }
  out[ID] = sum;
}
#endif

#if HAS(cvt_pk_fp8_f32)
KERNEL to_fp8(global int *out, global const float4 *in) {
  float4 x = in[ID];
  int low = __builtin_amdgcn_cvt_pk_fp8_f32(x.x, x.y, 0, false);
  out[ID] = __builtin_amdgcn_cvt_pk_fp8_f32(x.z, x.w, low, true) ^ 0x80808080;
}
#endif
