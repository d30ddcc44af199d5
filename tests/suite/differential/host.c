// Runs the programs on the host. Each work-item is a coroutine that yields at a barrier.
// Reads input.bin, and writes what program pN must give to pN.bin.

#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define KERNEL static
#define FEW_REGISTERS
#define spill()
#define GLOBAL
#define SHARED static
#include "prelude.h"

static ucontext_t scheduler, items[GROUP];
static u32 item_now, group_now, finished;

static u32 local_id(void) { return item_now; }
static u32 group_id(void) { return group_now; }
static void barrier(void) { swapcontext(&items[item_now], &scheduler); }

// What every lane of this wave passes as `x`.
static const u32 *of_lanes(u32 x) {
  static u32 values[GROUP + WAVE];
  barrier();
  values[item_now] = x;
  barrier();
  return &values[item_now / WAVE * WAVE];
}

static u32 read_lane(u32 x, u32 lane) { return of_lanes(x)[lane]; }
static u32 shuffle(u32 x, u32 lane) { return read_lane(x, item_now % WAVE & 32 | lane & 31); }
static u32 swizzle(u32 x, u32 keep, u32 set, u32 flip) { return shuffle(x, (item_now & keep | set) ^ flip); }

static u64 ballot(_Bool x) {
  const u32 *votes = of_lanes(x);
  return SUM(WAVE, (u64)votes[n] << n);
}

// The controls that every target has: quad_perm, row_shl, row_shr, row_ror and the mirrors.
static u32 dpp(u32 old, u32 x, u32 control, u32 rows, u32 banks, _Bool zero) {
  u32 lane = item_now % WAVE, at = lane % 16, count = control % 16;
  u32 from = control < 0x100    ? at & 12 | control >> at % 4 * 2 & 3
             : control < 0x110  ? at + count
             : control < 0x120  ? at - count
             : control < 0x130  ? (at - count) % 16
             : control == 0x140 ? 15 - at
                                : at & 8 | 7 - at % 8;
  u32 value = read_lane(x, lane - at + from % 16);
  if (!(rows >> lane / 16 & banks >> at / 4 & 1)) return old;
  return from < 16 ? value : zero ? 0 : old;
}

// The host has no f16 multiply-add. In f64 it is near enough to exact to round only once.
#define FUSED(T, Wide, cast) \
  INLINE T fused(T a, T b, T c) { return cast(T, each(fma, cast(Wide, a), cast(Wide, b), cast(Wide, c))); }
FUSED(f16, f64, cast) FUSED(f16x2, f64x2, cast_each) FUSED(f16x4, f64x4, cast_each)
FUSED(f32, f32, cast) FUSED(f32x2, f32x2, cast) FUSED(f32x4, f32x4, cast)
FUSED(f64, f64, cast) FUSED(f64x2, f64x2, cast)

static f32 through_bf16(f32 x) {
  u32 word = as(u32, x);
  return x != x ? x : as(f32, word + 0x7fff + (word >> 16 & 1) & 0xffff0000);
}

#include "programs.c"

static const struct { void (*kernel)(PARAMETERS); u32 slots; } programs[] = {PROGRAMS};
static Input values;
static u32x4 *results;

static void run_item(int program) {
  programs[program].kernel(results, &values, ARGUMENTS);
  finished++;
}

int main(void) {
  static char stacks[GROUP][1 << 16];
  FILE *file = fopen("input.bin", "rb");
  if (!file || fread(&values, sizeof values, 1, file) != 1) return 1;
  for (int program = 0; program < sizeof programs / sizeof *programs; program++) {
    u32 cells = programs[program].slots * ITEMS;
    results = calloc(cells, sizeof *results);
    for (group_now = 0; group_now < GROUPS; group_now++) {
      for (int item = 0; item < GROUP; item++) {
        getcontext(&items[item]);
        items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof *stacks};
        items[item].uc_link = &scheduler;
        makecontext(&items[item], (void (*)(void))run_item, 1, program);
      }
      // All work-items pass the same barriers, so they finish in the same round.
      for (finished = 0; !finished;)
        for (item_now = 0; item_now < GROUP; item_now++) swapcontext(&scheduler, &items[item_now]);
    }
    char name[32];
    snprintf(name, sizeof name, "p%d.bin", program);
    file = fopen(name, "wb");
    if (!file || fwrite(results, sizeof *results, cells, file) != cells || fclose(file)) return 1;
  }
}
