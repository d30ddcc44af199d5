// Each float instruction that rounds, in each of the four directions, against the host's FPU.

#ifdef __AMDGCN__
#include "prelude.h"
// A compiler assumes rounding to nearest, so the instructions are spelled out.
#define ROUNDED(T, instruction, on_host) \
  ({ T result; __asm__ volatile(instruction : "=v"(result) : "v"(a), "v"(b), "v"(c)); result; })
#define direction(mode) __builtin_amdgcn_s_setreg(1 | 3 << 11, mode * 5)
#else
#include <fenv.h>
#define ROUNDED(T, instruction, on_host) (T)(on_host)
#define direction(mode) fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[mode])
#endif

#define CHECK(T, U, A, B, instruction, on_host) {                                  \
    A a = input(A, A##s, id + round);                                              \
    B b = input(B, B##s, id + 2 * round + 200);                                    \
    T c = input(T, T##s, id + 3 * round + 400);                                    \
    output(U, slot++, id) = bits(U, ROUNDED(T, instruction, on_host));             \
  }
#define ARITHMETIC(T, U)                                                           \
  CHECK(T, U, T, T, "v_add_" #T " %0, %1, %2", a + b)                              \
  CHECK(T, U, T, T, "v_add_" #T " %0, %1, -%1", a - a)                             \
  CHECK(T, U, T, T, "v_mul_" #T " %0, %1, %2", a * b)                              \
  CHECK(T, U, T, T, "v_fma_" #T " %0, %1, %2, %3", fused(a, b, c))

enum { ROUNDS = 16, CHECKS = 20 };

KERNEL void p0(PARAMETERS) {
  u32 id = group_id() * GROUP + local_id(), slot = 0;
  for (u32 round = 0; round < ROUNDS; round++) {
    direction(round % 4);
    ARITHMETIC(f16, u16) ARITHMETIC(f32, u32) ARITHMETIC(f64, u64)
    CHECK(f32, u32, f32, f32, "v_sub_f32 %0, %1, %2", a - b)
    CHECK(f32, u32, f32, i32, "v_ldexp_f32 %0, %1, %2", __builtin_ldexpf(a, b))
    CHECK(f64, u64, f64, i32, "v_ldexp_f64 %0, %1, %2", __builtin_ldexp(a, b))
    CHECK(f32, u32, i32, i32, "v_cvt_f32_i32 %0, %1", a)
    CHECK(f32, u32, u32, u32, "v_cvt_f32_u32 %0, %1", a)
    CHECK(f32, u32, f64, f64, "v_cvt_f32_f64 %0, %1", a)
    CHECK(f16, u16, f32, f32, "v_cvt_f16_f32 %0, %1", a)
    CHECK(f16, u16, u16, u16, "v_cvt_f16_u16 %0, %1", (f32)a)
  }
}

#define PROGRAMS {p0, ROUNDS * CHECKS}
