// The work of `suite.cl` as one would write it for the host, for -O3 -march=native -ffast-math.
// Usage: host NAME OUT INPUT... with raw files. It prints the seconds of a run with warm caches.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef _Float16 half;
typedef float floats __attribute__((ext_vector_type(8), aligned(4)));
typedef int ints __attribute__((ext_vector_type(8), aligned(4)));
#define FOR(i, end) for (long i = 0; i < (end); i++)
#define KERNEL(name, Out, In) \
  static void name(Out *restrict out, const In *restrict a, const In *restrict b, const In *restrict c)

static inline float exponential(float x) {
  float t = fmaxf(x * 1.44269504f, -126), whole = rintf(t), f = t - whole;
  float p = 1 + f * (0.693147f + f * (0.240222f + f * (0.0555034f + f * (0.00967077f + f * 0.00133953f))));
  return p * __builtin_bit_cast(float, ((int)whole + 127) << 23);
}

KERNEL(hash, uint32_t, uint32_t) {
#pragma clang loop interleave_count(4)
  FOR(i, 1 << 19) {
    uint32_t h = a[i], s = i;
    for (int round = 0; round < 16; round++) {
      h *= 0xcc9e2d51u;
      h = (h << 15 | h >> 17) ^ s;
      s += h >> 7 & 0xfff;
      h = h < s << 16 ? h + round : h - s;
      s = s > h >> 20 ? s : h >> 20;
    }
    out[i] = h ^ s;
  }
}

KERNEL(layernorm, half, half) {
  for (int row = 0; row < 1024; row++, a += 2048, out += 2048) {
    float sum = 0, squares = 0;
    FOR(i, 2048) sum += a[i], squares += (float)a[i] * a[i];
    float mean = sum / 2048, scale = 1 / sqrtf(squares / 2048 - mean * mean + 1e-5f);
    FOR(i, 2048) out[i] = (a[i] - mean) * scale * b[i];
  }
}

KERNEL(softmax, float, float) {
  for (int row = 0; row < 2048; row++, a += 1024, out += 1024) {
    float top = -1e30f, sum = 0;
    FOR(i, 1024) top = fmaxf(top, a[i]);
    FOR(i, 1024) sum += out[i] = exponential(a[i] - top);
    FOR(i, 1024) out[i] *= 1 / sum;
  }
}

KERNEL(attention, float, half) {
  FOR(query, 256) {
    const half *keys = b + query / 4 * 256 * 128, *values = c + query / 4 * 256 * 128;
    float q[128], scores[256], total[128] = {0}, top = -1e30f, sum = 0;
    FOR(d, 128) q[d] = a[query * 128 + d];
    FOR(key, 256) {
      float score = 0;
      FOR(d, 128) score += q[d] * keys[key * 128 + d];
      top = fmaxf(top, scores[key] = score);
    }
    FOR(key, 256) sum += scores[key] = exponential(scores[key] - top);
    FOR(key, 256) FOR(d, 128) total[d] += scores[key] * values[key * 128 + d];
    FOR(d, 128) out[query * 128 + d] = total[d] / sum;
  }
}

KERNEL(reduce, float, float) {
  FOR(row, 256) {
    float sum = 0;
    FOR(i, 16384) sum += a[row * 16384 + i];
    out[row] = sum;
  }
}

KERNEL(transpose, float, float) {
  FOR(down, 64) FOR(across, 64) {
    float tile[16][16];
    FOR(y, 16) memcpy(tile[y], a + (down * 16 + y) * 1024 + across * 16, sizeof tile[y]);
    FOR(x, 16) FOR(y, 16) out[(across * 16 + x) * 1024 + down * 16 + y] = tile[y][x];
  }
}

KERNEL(quantise, int8_t, uint16_t) {
  FOR(i, 1 << 22) {
    float scaled = rintf(__builtin_bit_cast(float, (uint32_t)a[i] << 16) * 100);
    out[i] = (int)fminf(fmaxf(scaled, -128), 127);
  }
}

KERNEL(gate, half, half) {
  FOR(i, 1 << 21) out[i] = (float)a[i] * (float)b[i] / (1 + exponential(-(float)a[i]));
}

// Four vectors at a time, which stop when all their lanes have left.
KERNEL(mandelbrot, int, int) {
#pragma float_control(precise, on)
#define FMA __builtin_elementwise_fma
  for (int i = 0; i < 512 * 512; i += 32) {
    floats re[4], im = i / 512 / 256.0f - 1, x[4] = {0}, y[4] = {0};
    ints n[4] = {0}, live[4] = {-1, -1, -1, -1};
    FOR(k, 32) re[k / 8][k % 8] = (i % 512 + k) / 256.0f - 1.5f;
    for (int trip = 0; trip < 100 && __builtin_reduce_or(live[0] | live[1] | live[2] | live[3]); trip++)
      FOR(k, 4) {
        live[k] &= FMA(x[k], x[k], y[k] * y[k]) < 4;
        floats next = FMA(x[k], x[k], FMA(-y[k], y[k], re[k]));
        y[k] = FMA(x[k] + x[k], y[k], im), x[k] = next, n[k] -= live[k];
      }
    memcpy(out + i, n, sizeof n);
  }
}

KERNEL(histogram, uint32_t, uint8_t) {
  memset(out, 0, 1024);
  FOR(i, 1 << 22) out[a[i]]++;
}

// Widened panels, and blocks of 4 by 16 sums that stay in registers.
KERNEL(gemm, float, half) {
  enum { N = 512 };
  static float rows[N * N], panel[N][16];
  FOR(i, N * N) rows[i] = a[i];
  FOR(across, N / 16) {
    FOR(x, 16) FOR(k, N) panel[k][x] = b[(across * 16 + x) * N + k];
    FOR(down, N / 4) {
      floats sums[4][2] = {0};
      FOR(k, N) FOR(y, 4) FOR(x, 2) sums[y][x] += rows[(down * 4 + y) * N + k] * ((floats *)panel[k])[x];
      FOR(y, 4) memcpy(out + (down * 4 + y) * N + across * 16, sums[y], sizeof sums[y]);
    }
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  void *buffers[4] = {0};
  long out_bytes = 0;
  for (int i = 2; i < argc && i < 6; i++) {
    FILE *file = fopen(argv[i], "rb");
    if (!file) return 2;
    long bytes = fread(buffers[i - 2] = aligned_alloc(64, 1 << 25), 1, 1 << 25, file);
    if (i == 2) out_bytes = bytes, memset(buffers[0], 0, bytes);
  }
  if (!out_bytes) return 2;
  double seconds;
  FOR(run, 3) {
    seconds = now();
#define RUN(name) if (!strcmp(argv[1], #name)) name(buffers[0], buffers[1], buffers[2], buffers[3]);
    RUN(hash) RUN(layernorm) RUN(softmax) RUN(attention) RUN(reduce) RUN(transpose)
    RUN(quantise) RUN(gate) RUN(mandelbrot) RUN(histogram) RUN(gemm)
    seconds = now() - seconds;
  }
  fwrite(buffers[0], 1, out_bytes, fopen(argv[2], "wb"));
  printf("%f\n", seconds);
}
