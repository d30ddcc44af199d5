// What the test programs share. It compiles for the GPU and for the host, and leaves no operation
// undefined on either. host.c has the host's side of the work-item functions.

#define TYPES(name, base)                                       \
  typedef base name;                                            \
  typedef base name##x2 __attribute__((ext_vector_type(2)));    \
  typedef base name##x4 __attribute__((ext_vector_type(4)));
TYPES(i8, signed char) TYPES(u8, unsigned char) TYPES(i16, short) TYPES(u16, unsigned short)
TYPES(i32, int) TYPES(u32, unsigned) TYPES(i64, long) TYPES(u64, unsigned long)
TYPES(f16, _Float16) TYPES(f32, float) TYPES(f64, double)

// One and a half waves of 64, so that a partial wave is always there.
enum { GROUP = 96, GROUPS = 2, ITEMS = GROUP * GROUPS, VALUES = 1024 };

typedef struct {
#define TABLE(T) _Alignas(16) T T##s[VALUES];
  TABLE(i8) TABLE(u8) TABLE(i16) TABLE(u16) TABLE(i32) TABLE(u32) TABLE(i64) TABLE(u64)
  TABLE(f16) TABLE(f32) TABLE(f64)
} Input;

#define INLINE static inline __attribute__((always_inline, overloadable))
#define CALLED static __attribute__((noinline))
#define PARAMETERS                                                                          \
  GLOBAL u32x4 *restrict out, const GLOBAL Input *restrict in, u32 arg_u32, f32 arg_f32,    \
      i64 arg_i64, i16 arg_i16

#ifdef __AMDGCN__
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"), amdgpu_flat_work_group_size(GROUP, GROUP)))
// Together these leave so few registers that values go to AGPRs, to lanes and to scratch.
#define FEW_REGISTERS __attribute__((amdgpu_num_vgpr(48)))
#define TEN(r) r "0", r "1", r "2", r "3", r "4", r "5", r "6", r "7", r "8", r "9"
#define spill() \
  __asm__ volatile("" ::: TEN("v"), TEN("v1"), TEN("v2"), TEN("v3"), TEN("s1"), TEN("s2"), TEN("s4"), \
                   TEN("s5"), TEN("s6"), TEN("s7"), TEN("s8"), TEN("s9"))
#define GLOBAL __attribute__((address_space(1)))
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#define local_id __builtin_amdgcn_workitem_id_x
#define group_id __builtin_amdgcn_workgroup_id_x
#define barrier()                                                                           \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),     \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define read_lane(x, lane) __builtin_amdgcn_readlane(x, lane)
#define shuffle(x, lane) __builtin_amdgcn_ds_bpermute((local_id() % WAVE & 32 | (lane) & 31) * 4, x)
#define swizzle(x, keep, set, flip) __builtin_amdgcn_ds_swizzle(x, keep | set << 5 | flip << 10)
#define dpp(old, x, control, rows, banks, zero) __builtin_amdgcn_update_dpp(old, x, control, rows, banks, zero)
#if WAVE == 64
#define ballot __builtin_amdgcn_ballot_w64
#else
#define ballot __builtin_amdgcn_ballot_w32
#endif
#define fused __builtin_elementwise_fma
#define through_bf16(x) (f32)(__bf16)(x)
#endif

#define each(name, ...) __builtin_elementwise_##name(__VA_ARGS__)
#define as __builtin_bit_cast
#define cast(T, ...) ((T)(__VA_ARGS__))
#define cast_each(T, ...) __builtin_convertvector(__VA_ARGS__, T)
#define atomic(operation, scope, place, ...) \
  __scoped_atomic_fetch_##operation(&place, __VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_##scope)

// Which NaN an operation gives is the machine's choice, so no program may see a NaN's bits. Nor
// may it have a signaling one, which compilers do not always quiet before a minimum or maximum.
#define bits(U, ...) ({ __auto_type x = __VA_ARGS__; x != x ? (U)-1 : as(U, x); })
#define quiet(T, ...) ({ T x = __VA_ARGS__; x != x ? (T)__builtin_nan("") : x; })
#define number(T, ...) ({ T x = __VA_ARGS__; x != x ? (T)0 : x; })
#define within(low, high, ...) \
  ({ __auto_type x = __VA_ARGS__; typedef typeof(x) F; (x > (F)low) & (x < (F)high) ? x : (F)0; })
#define divisor(T, ...) ({ T x = __VA_ARGS__; (x == (T)0) | (x == (T)-1) ? (T)7 : x; })

// A function may take `in` as a flat pointer, and then defines SPACE as nothing.
#define SPACE GLOBAL
#define input(T, table, index) ((const SPACE T *)in->table)[index]
#define output(T, slot, item) (*(GLOBAL T *)&out[(slot) * ITEMS + (item)])

INLINE i32 low24(i32 a) { return a << 8 >> 8; }
INLINE u32 low24(u32 a) { return a & 0xffffff; }

// Instructions that C has no operator for. A target that lacks one computes as the host does.
#define BYTE(x, n) ((x) >> 8 * (n) & 0xff)
#define SUM(count, ...) ({ i64 sum = 0; for (int n = 0; n < count; n++) sum += __VA_ARGS__; sum; })
#define SATURATED(low, high, ...) each(min, each(max, (i64)(__VA_ARGS__), (i64)low), (i64)high)

#if __has_builtin(__builtin_amdgcn_perm)
#define permute __builtin_amdgcn_perm
#define align_bytes __builtin_amdgcn_alignbyte
#define average __builtin_amdgcn_lerp
#define differences __builtin_amdgcn_sad_u8
#define differences_high __builtin_amdgcn_sad_hi_u8
#define differences_16 __builtin_amdgcn_sad_u16
#define differences_masked __builtin_amdgcn_msad_u8
#define pack_saturated __builtin_amdgcn_cvt_pk_i16
#define pack_toward_zero(a, b) as(f16x2, __builtin_amdgcn_cvt_pkrtz(a, b))
#define mantissa __builtin_amdgcn_frexp_mantf
#define exponent __builtin_amdgcn_frexp_exp
#else
INLINE u32 permute(u32 a, u32 b, u32 c) {
  u64 both = (u64)a << 32 | b;
  return SUM(4, ({
    u32 pick = BYTE(c, n);
    pick < 8 ? BYTE(both, pick) : pick < 12 ? BYTE(both, 2 * pick - 15) / 128 * 255 : pick > 12 ? 255 : 0;
  }) << 8 * n);
}
INLINE u32 align_bytes(u32 a, u32 b, u32 c) { return ((u64)a << 32 | b) >> c % 4 * 8; }
INLINE u32 average(u32 a, u32 b, u32 c) { return SUM(4, (BYTE(a, n) + BYTE(b, n) + BYTE(c, n) % 2) / 2 << 8 * n); }
INLINE u32 differences(u32 a, u32 b, u32 c) { return c + SUM(4, __builtin_abs(BYTE(a, n) - BYTE(b, n))); }
INLINE u32 differences_high(u32 a, u32 b, u32 c) { return c + (differences(a, b, 0) << 16); }
INLINE u32 differences_16(u32 a, u32 b, u32 c) { return c + SUM(2, __builtin_abs(as(u16x2, a)[n] - as(u16x2, b)[n])); }
INLINE u32 differences_masked(u32 a, u32 b, u32 c) { return c + SUM(4, BYTE(b, n) ? __builtin_abs(BYTE(a, n) - BYTE(b, n)) : 0); }
INLINE i16x2 pack_saturated(i32 a, i32 b) { return (i16x2){SATURATED(-32768, 32767, a), SATURATED(-32768, 32767, b)}; }
INLINE f16 toward_zero(f32 a) { return as(f16, (u16)(as(u16, (f16)a) - (each(abs, (f32)(f16)a) > each(abs, a)))); }
INLINE f16x2 pack_toward_zero(f32 a, f32 b) { return (f16x2){toward_zero(a), toward_zero(b)}; }
INLINE f32 mantissa(f32 a) { int e; return __builtin_frexpf(a, &e); }
INLINE i32 exponent(f64 a) { int e = 0; if (__builtin_isfinite(a)) __builtin_frexp(a, &e); return e; }
#endif

#define DOT(name, T, element, count, low, high)                                              \
  INLINE T name(u32 a, u32 b, T c, int clamp) {                                              \
    i64 sum = c + SUM(count, (i64)(element)(a >> 32 / count * n) * (element)(b >> 32 / count * n)); \
    return clamp ? SATURATED(low, high, sum) : sum;                                          \
  }
#if __has_builtin(__builtin_amdgcn_udot4)
#define dot4_unsigned __builtin_amdgcn_udot4
#define dot8_unsigned __builtin_amdgcn_udot8
#else
DOT(dot4_unsigned, u32, u8, 4, 0, ~0u)
DOT(dot8_unsigned, u32, unsigned _BitInt(4), 8, 0, ~0u)
#endif
#if __has_builtin(__builtin_amdgcn_sudot4)
#define dot4_signed(a, b, c, clamp) __builtin_amdgcn_sudot4(1, a, 1, b, c, clamp)
#define dot8_signed(a, b, c, clamp) __builtin_amdgcn_sudot8(1, a, 1, b, c, clamp)
#elif __has_builtin(__builtin_amdgcn_sdot4)
#define dot4_signed __builtin_amdgcn_sdot4
#define dot8_signed __builtin_amdgcn_sdot8
#else
DOT(dot4_signed, i32, i8, 4, -0x80000000l, 0x7fffffff)
DOT(dot8_signed, i32, _BitInt(4), 8, -0x80000000l, 0x7fffffff)
#endif
#if __has_builtin(__builtin_amdgcn_sdot2)
#define dot2_signed(a, b, c, clamp) __builtin_amdgcn_sdot2(as(i16x2, a), as(i16x2, b), c, clamp)
#else
DOT(dot2_signed, i32, i16, 2, -0x80000000l, 0x7fffffff)
#endif
