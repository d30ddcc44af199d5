// c = a * b for one 16x16 tile, through each family's matrix builtin. Both inputs run along the
// depth. Which lane takes which element is written here afresh, from the ISA guides.

#include "prelude.h"

typedef f16 f16x8 __attribute__((ext_vector_type(8)));
typedef f16 f16x16 __attribute__((ext_vector_type(16)));
typedef f32 f32x8 __attribute__((ext_vector_type(8)));

// A lane's inputs, the depth of one step, where in it they start, the lane's sums, the row of sum n,
// and the builtin.
#if defined(__gfx950__)
#define TILE(use) use(f16x8, 32, 8 * q, f32x4, 4 * q + n, mfma_f32_16x16x32_f16, 0, 0, 0)
#elif defined(__GFX9__)
#define TILE(use) use(f16x4, 16, 4 * q, f32x4, 4 * q + n, mfma_f32_16x16x16f16, 0, 0, 0)
#elif defined(__GFX11__) && WAVE == 32
#define TILE(use) use(f16x16, 16, 0, f32x8, 2 * n + q, wmma_f32_16x16x16_f16_w32)
#elif defined(__GFX11__)
#define TILE(use) use(f16x16, 16, 0, f32x4, 4 * n + q, wmma_f32_16x16x16_f16_w64)
#elif WAVE == 32
#define TILE(use) use(f16x8, 16, 8 * q, f32x8, 8 * q + n, wmma_f32_16x16x16_f16_w32_gfx12)
#else
#define TILE(use) use(f16x4, 16, 4 * q, f32x4, q % 2 * 8 + q / 2 * 4 + n, wmma_f32_16x16x16_f16_w64_gfx12)
#endif

#define MULTIPLY(Inputs, step, first, Sums, row, builtin, ...)                              \
  Sums sums = 0;                                                                            \
  for (u32 k = 0, at = r * depth + first; k < depth; k += step, at += step)                 \
    sums = __builtin_amdgcn_##builtin(*(GLOBAL Inputs *)&a[at], *(GLOBAL Inputs *)&b[at],   \
                                      sums __VA_OPT__(, __VA_ARGS__));                      \
  for (u32 n = 0; n < sizeof sums / 4; n++) c[(row) * 16 + r] = sums[n];

__attribute__((amdgpu_kernel)) void tile(GLOBAL f32 *c, GLOBAL f16 *a, GLOBAL f16 *b, u32 depth) {
  u32 r = local_id() % 16, q = local_id() / 16;
  TILE(MULTIPLY)
}
